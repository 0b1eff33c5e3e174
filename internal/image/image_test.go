package image

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/fstest"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/spec"
)

// imageFor takes OS/ARCH[/VARIANT], which is also the image's command.
func imageFor(t *testing.T, platform string) mutate.IndexAddendum {
	parsed, err := v1.ParsePlatform(platform)
	require.NoError(t, err)
	image, err := random.Image(4096, 2)
	require.NoError(t, err)
	config, err := image.ConfigFile()
	require.NoError(t, err)
	config.OS, config.Architecture = parsed.OS, parsed.Architecture
	config.Config = v1.Config{Cmd: []string{platform}, Entrypoint: []string{}, StopSignal: "SIGQUIT", User: "101"}
	image, err = mutate.ConfigFile(image, config)
	require.NoError(t, err)
	return mutate.IndexAddendum{Add: image, Descriptor: v1.Descriptor{Platform: parsed}}
}

func indexFor(t *testing.T, platforms ...string) (index v1.ImageIndex) {
	index = empty.Index
	for _, platform := range platforms {
		index = mutate.AppendManifests(index, imageFor(t, platform))
	}
	return index
}

func ociArchiveOf(t *testing.T, platforms ...string) []byte {
	folder := t.TempDir()
	_, err := layout.Write(folder, mutate.AppendManifests(empty.Index, mutate.IndexAddendum{Add: indexFor(t, platforms...)}))
	require.NoError(t, err)
	return tarOf(t, os.DirFS(folder))
}

func tarOf(t *testing.T, files fs.FS) []byte {
	var archive bytes.Buffer
	entries := tar.NewWriter(&archive)
	require.NoError(t, errors.Join(entries.AddFS(files), entries.Close()))
	return archive.Bytes()
}

func dockerArchiveOf(t *testing.T, platform string) []byte {
	var archive bytes.Buffer
	require.NoError(t, tarball.Write(name.MustParseReference("web"), imageFor(t, platform).Add.(v1.Image), &archive))
	return archive.Bytes()
}

func zipped(t *testing.T, content []byte) []byte {
	var zipped bytes.Buffer
	zipper := gzip.NewWriter(&zipped)
	_, err := zipper.Write(content)
	require.NoError(t, errors.Join(err, zipper.Close()))
	return zipped.Bytes()
}

func read(t *testing.T, archive []byte, architectures ...string) (Image, error) {
	file := filepath.Join(t.TempDir(), "web.tar")
	require.NoError(t, os.WriteFile(file, archive, 0o600))
	image, err := ReadArchive(file, architectures)
	t.Cleanup(image.Close)
	return image, err
}

// requireWhole returns each platform's command.
func requireWhole(t *testing.T, image Image) (commands []string) {
	require.NoError(t, image.Validate())
	require.Len(t, image.Layers, 2*len(image.Platforms))
	for _, p := range image.Platforms {
		assert.Equal(t, spec.Platform{Arch: p.Arch, Layers: p.Layers, Cmd: p.Cmd, User: "101", StopSignal: "QUIT"}, p)
		for _, layer := range p.Layers {
			hash, err := hashOf(image.Layers[layer], copyAsItIs)
			require.NoError(t, err)
			assert.Equal(t, layer, hash)
		}
		commands = append(commands, p.Cmd...)
	}
	return commands
}

func TestEachKindOfArchiveIsRead(t *testing.T) {
	many := ociArchiveOf(t, "linux/arm64/v8", "linux/arm/v7", "linux/amd64", "linux/arm/v6", "linux/386", "windows/amd64", "unknown/unknown")
	for name, c := range map[string]struct {
		archive     []byte
		asked, want []string
	}{
		"docker save":   {dockerArchiveOf(t, "linux/amd64"), nil, []string{"linux/amd64"}},
		"compressed":    {zipped(t, dockerArchiveOf(t, "linux/arm64")), nil, []string{"linux/arm64"}},
		"OCI":           {many, nil, []string{"linux/amd64", "linux/arm/v6", "linux/arm64/v8"}},
		"OCI, narrowed": {many, []string{"arm64"}, []string{"linux/arm64/v8"}},
	} {
		image, err := read(t, c.archive, c.asked...)
		require.NoError(t, err, name)
		assert.Equal(t, c.want, requireWhole(t, image), name)
	}
}

func TestABadArchiveSaysWhatIsWrongWithIt(t *testing.T) {
	docker, oci := dockerArchiveOf(t, "linux/amd64"), ociArchiveOf(t, "linux/amd64")
	withBadLayer := func(archive []byte) []byte {
		changed := slices.Clone(archive)
		changed[bytes.Index(changed, []byte{0x1f, 0x8b, 8})+1000] ^= 1
		return changed
	}
	for _, c := range []struct {
		archive []byte
		want    string
	}{
		{nil, "it is no image archive"},
		{[]byte(strings.Repeat("text ", 200)), "it is no image archive"},
		{tarOf(t, fstest.MapFS{"bin/sh": {}}), "not with docker export"},
		{docker[:len(docker)/2], "it is damaged"},
		{zipped(t, docker)[:500], "may be damaged"},
		{withBadLayer(docker), "it is damaged: layer"},
		{withBadLayer(oci), "it is damaged: layer"},
		{bytes.Replace(oci, []byte("SIGQUIT"), []byte("SIGKILL"), 1), "does not have that digest"},
		{dockerArchiveOf(t, "windows/amd64"), "it is only for windows/amd64"},
		{ociArchiveOf(t, "linux/amd64", "linux/amd64"), "more than one image for amd64"},
	} {
		_, err := read(t, c.archive)
		assert.ErrorContains(t, err, c.want)
		assert.ErrorContains(t, err, "web.tar")
	}
	_, err := read(t, oci, "arm64")
	assert.ErrorContains(t, err, "it has no image for arm64, only for linux/amd64")
}

func TestAPullIsPinnedAndFetchesNoLayerUntilItIsOpened(t *testing.T) {
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	store := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	var blobs atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet && strings.Contains(r.URL.Path, "/blobs/") {
			blobs.Add(1)
		}
		store.ServeHTTP(w, r)
	}))
	defer server.Close()
	tag := server.Listener.Addr().String() + "/web:1"
	ref, err := name.ParseReference(tag)
	require.NoError(t, err)
	index := indexFor(t, "linux/amd64", "linux/arm64")
	require.NoError(t, remote.WriteIndex(ref, index))

	first, err := Pull(t.Context(), tag, nil)
	require.NoError(t, err)
	assert.EqualValues(t, 2, blobs.Load(), "the configs")
	assert.Equal(t, []string{"linux/amd64", "linux/arm64"}, requireWhole(t, first))
	digest, err := index.Digest()
	require.NoError(t, err)
	assert.Equal(t, tag+"@"+digest.String(), first.Ref)

	require.NoError(t, remote.WriteIndex(ref, indexFor(t, "linux/s390x")))
	again, err := Pull(t.Context(), first.Ref, nil)
	require.NoError(t, err)
	assert.Equal(t, first.Image, again.Image)
	_, err = Pull(t.Context(), tag+"0", nil)
	assert.ErrorContains(t, err, "the registry has no such image or tag")
}

func TestPlainHTTPGoesOnlyToThisMachine(t *testing.T) {
	// With nothing below it, the transport can reach no address.
	_, err := onlyTLS{}.RoundTrip(httptest.NewRequest(http.MethodGet, "http://192.168.0.1/v2/", nil)) //nolint:bodyclose // there is no answer
	assert.ErrorContains(t, err, "needs TLS")
}
