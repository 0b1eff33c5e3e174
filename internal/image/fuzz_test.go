package image

import (
	"archive/tar"
	"bytes"
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/spec"
)

const (
	seedConfig   = `{"os": "linux", "architecture": "amd64", "config": {"Cmd": ["x"], "StopSignal": "9"}, "rootfs": {"diff_ids": ["sha256:LAYER"]}}`
	seedManifest = `{"config": {"digest": "sha256:CONFIG"}, "layers": [{"digest": "sha256:LAYER"}]}`
	seedIndex    = `{"manifests": [{"mediaType": "application/vnd.oci.image.manifest.v1+json", "digest": "sha256:MANIFEST", "platform": {"os": "linux", "architecture": "amd64"}}]}`
	seedDocker   = `[{"Config": "blobs/sha256/CONFIG", "Layers": ["a"]}]`
)

// archiveOf writes each document's hash where a later one has LAYER, CONFIG or MANIFEST. links has NAME=TARGET for each symbolic link.
// An index that is a list is docker's.
func archiveOf(t testing.TB, config, manifest, index, links string) []byte {
	var archive bytes.Buffer
	entries := tar.NewWriter(&archive)
	add := func(name, text string) {
		require.NoError(t, entries.WriteHeader(&tar.Header{Name: name, Size: int64(len(text))}))
		_, err := entries.Write([]byte(text))
		require.NoError(t, err)
	}
	var hashes []string
	withHashes := func(text string) string { return strings.NewReplacer(hashes...).Replace(text) }
	for _, blob := range [][2]string{{"LAYER", "a layer"}, {"CONFIG", config}, {"MANIFEST", manifest}} {
		text := withHashes(blob[1])
		hash := fmt.Sprintf("%x", sha256.Sum256([]byte(text)))
		add("blobs/sha256/"+hash, text)
		hashes = append(hashes, blob[0], hash)
	}
	if strings.HasPrefix(index, "[") {
		add(dockerManifest, withHashes(index))
	} else {
		add(ociIndex, withHashes(index))
	}
	for link := range strings.FieldsSeq(withHashes(links)) {
		name, target, _ := strings.Cut(link, "=")
		_ = entries.WriteHeader(&tar.Header{Typeflag: tar.TypeSymlink, Name: name, Linkname: target}) // tar cannot hold every name
	}
	require.NoError(t, entries.Close())
	return archive.Bytes()
}

// checkArchive requires that an archive is refused, or has every layer that it lists under that layer's hash, and the same each time.
func checkArchive(t *testing.T, archive []byte) {
	image, err := read(t, archive)
	again, againErr := read(t, archive)
	require.Equal(t, fmt.Sprint(err == nil, image.Image), fmt.Sprint(againErr == nil, again.Image))
	if err != nil {
		return
	}
	require.NotEmpty(t, image.Platforms)
	for _, platform := range image.Platforms {
		require.Contains(t, spec.Architectures, platform.Arch)
		for _, layer := range platform.Layers {
			hash, err := hashOf(image.Layers[layer], copyAsItIs)
			require.NoError(t, err)
			require.Equal(t, layer, hash)
		}
	}
}

// FuzzDocuments gets past the checksums of tar and the digests, which stop most of FuzzArchive's inputs.
func FuzzDocuments(f *testing.F) {
	f.Add(seedConfig, seedManifest, seedIndex, "")
	f.Add(seedConfig, "", seedDocker, "a=blobs/sha256/LAYER")
	f.Add(seedConfig, "", seedDocker, "a=b b=blobs/sha256/LAYER c=c d=../../x")
	f.Fuzz(func(t *testing.T, config, manifest, index, links string) {
		checkArchive(t, archiveOf(t, config, manifest, index, links))
	})
}

func TestALayerMayBeBehindSeveralLinks(t *testing.T) {
	_, err := read(t, archiveOf(t, seedConfig, "", seedDocker, "a=b b=c c=d d=e e=f f=g g=h h=i i=j j=blobs/sha256/LAYER"))
	require.NoError(t, err)
	_, err = read(t, archiveOf(t, seedConfig, "", seedDocker, "a=b b=a"))
	require.ErrorIs(t, err, errAbsent)
}

func FuzzArchive(f *testing.F) {
	f.Add(archiveOf(f, seedConfig, seedManifest, seedIndex, ""))
	f.Add(archiveOf(f, seedConfig, "", seedDocker, "a=blobs/sha256/LAYER"))
	f.Fuzz(checkArchive)
}
