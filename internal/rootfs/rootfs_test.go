//go:build linux

package rootfs

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// layerOf takes "NAME/" for a folder, "NAME->TARGET" and "NAME=>TARGET" for a symbolic and a hard link, and "NAME=TEXT" or "NAME" for a file.
func layerOf(t testing.TB, entries string) []byte {
	var layer bytes.Buffer
	archive := tar.NewWriter(&layer)
	for entry := range strings.FieldsSeq(entries) {
		name, text, _ := strings.Cut(entry, "=")
		header := tar.Header{Name: name, Typeflag: tar.TypeReg, Mode: 0o755, Uid: os.Getuid(), Gid: os.Getgid()}
		switch {
		case strings.Contains(entry, "->"):
			header.Typeflag = tar.TypeSymlink
			header.Name, header.Linkname, _ = strings.Cut(entry, "->")
		case strings.HasPrefix(text, ">"):
			header.Typeflag, header.Linkname = tar.TypeLink, text[1:]
		case strings.HasSuffix(name, "/"):
			header.Typeflag = tar.TypeDir
		default:
			header.Size = int64(len(text))
		}
		require.NoError(t, archive.WriteHeader(&header))
		_, err := archive.Write([]byte(text[:header.Size]))
		require.NoError(t, err)
	}
	require.NoError(t, archive.Close())
	return layer.Bytes()
}

// listing has the files and links below a folder, as layerOf takes them.
func listing(t testing.TB, folder string) string {
	var found []string
	require.NoError(t, filepath.WalkDir(folder, func(file string, _ fs.DirEntry, err error) error {
		name := strings.TrimPrefix(file, folder+"/")
		if target, notLink := os.Readlink(file); notLink == nil {
			found = append(found, name+"->"+target)
		} else if text, notFile := os.ReadFile(file); notFile == nil { //nolint:gosec // the folder is the test's own
			found = append(found, strings.TrimSuffix(name+"="+string(text), "="))
		}
		return err
	}))
	return strings.Join(found, " ")
}

// newRoot is beside a folder "outside", which the test checks to be untouched at its end.
func newRoot(t testing.TB) (root Root, outside string) {
	top := t.TempDir()
	root, outside = Root(top+"/root"), top+"/outside"
	require.NoError(t, errors.Join(os.Mkdir(string(root), 0o700), os.Mkdir(outside, 0o700), os.WriteFile(outside+"/kept", []byte("safe"), 0o600)))
	t.Cleanup(func() {
		assert.Equal(t, "kept=safe", listing(t, outside))
		info, err := os.Stat(outside + "/kept")
		require.NoError(t, err)
		assert.Equal(t, fs.FileMode(0o600), info.Mode())
		assert.EqualValues(t, 1, info.Sys().(*syscall.Stat_t).Nlink)
		beside, _ := os.ReadDir(top)
		assert.Len(t, beside, 2)
	})
	return root, outside
}

func TestLayersAddUp(t *testing.T) {
	for name, c := range map[string]struct{ lower, upper, want string }{
		"a file is replaced":            {"a=1 b=1", "a=2", "a=2 b=1"},
		"folders are merged":            {"d/ d/a", "d/ d/b", "d/a d/b"},
		"a file replaces a folder":      {"d/a", "d=1", "d=1"},
		"a folder replaces a file":      {"d=1", "d/ d/a", "d/a"},
		"a whiteout":                    {"a d/a d/e/f", ".wh.d", "a"},
		"one of nothing":                {"a", "d/.wh.x a/.wh.y", "a"},
		"one spares its own layer":      {"d/old", "d/new .wh.d", "d/new"},
		"an opaque folder":              {"d/old d/e/old x", "d/e/new d/.wh..wh..opq d/z", "d/e/new d/z x"},
		"a hard link":                   {"a=1", "b=>/a", "a=1 b=1"},
		"a new file leaves its link":    {"a=1 b=>a", "a=2", "a=2 b=1"},
		"a link is not written through": {"a=1 b->a", "b=2", "a=1 b=2"},
		"a link to a folder is":         {"run/ var/run->/run", "var/run/pid", "run/pid var/run->/run"},
		"names from the top":            {"/a ./b", "./ c/../d", "a b d"},
		"a link upward ends at the top": {"up->../..", "up/outside/kept=changed", "outside/kept=changed up->../.."},
		"so does a whiteout through it": {"up->../outside", "up/.wh.kept up/.wh..wh..opq", "up->../outside"},
	} {
		t.Run(name, func(t *testing.T) {
			root, _ := newRoot(t)
			require.NoError(t, root.Apply(t.Context(), bytes.NewReader(layerOf(t, c.lower))))
			require.NoError(t, root.Apply(t.Context(), bytes.NewReader(layerOf(t, c.upper))))
			assert.Equal(t, c.want, listing(t, string(root)))
		})
	}
}

func TestAPathThatLeavesTheRootIsRefused(t *testing.T) {
	for entries, want := range map[string]string{
		"../outside/kept=changed": `"../outside/kept": the path leaves the image's root`,
		"/a/../../outside/new":    "leaves the image's root",
		"a=>../outside/kept":      `it is a link to "../outside/kept": the path leaves`,
		"l->OUTSIDE a=>l/kept":    "no such file",
		".wh...":                  "names no file",
	} {
		root, outside := newRoot(t)
		assert.ErrorContains(t, root.Apply(t.Context(), bytes.NewReader(layerOf(t, strings.ReplaceAll(entries, "OUTSIDE", outside)))), want)
	}
}

func TestOwnersModesAndTimesAreKept(t *testing.T) {
	if os.Getuid() != 0 {
		t.Skip("only root can give files away")
	}
	var layer bytes.Buffer
	archive := tar.NewWriter(&layer)
	made := time.Unix(1e9, 0)
	require.NoError(t, archive.WriteHeader(&tar.Header{Name: "tool", Mode: 0o4750, Uid: 101, Gid: 102, ModTime: made}))
	require.NoError(t, archive.WriteHeader(&tar.Header{Name: "disk", Typeflag: tar.TypeBlock, Mode: 0o666, Devmajor: 8}))
	require.NoError(t, archive.Close())
	root, _ := newRoot(t)
	require.NoError(t, root.Apply(t.Context(), &layer))
	info, err := os.Stat(string(root) + "/tool")
	require.NoError(t, err)
	owner := info.Sys().(*syscall.Stat_t)
	assert.Equal(t, []any{fs.ModeSetuid | 0o750, uint32(101), uint32(102), made}, []any{info.Mode(), owner.Uid, owner.Gid, info.ModTime()})
	assert.NoFileExists(t, string(root)+"/disk")
}

func TestACompressedLayerIsCheckedToItsEnd(t *testing.T) {
	var zipped, packed bytes.Buffer
	packer, err := zstd.NewWriter(&packed)
	require.NoError(t, err)
	for layer, compressor := range map[*bytes.Buffer]io.WriteCloser{&zipped: gzip.NewWriter(&zipped), &packed: packer} {
		_, err := compressor.Write(layerOf(t, "a=1"))
		require.NoError(t, errors.Join(err, compressor.Close()))
		root, _ := newRoot(t)
		require.NoError(t, root.Apply(t.Context(), bytes.NewReader(layer.Bytes())))
		assert.Equal(t, "a=1", listing(t, string(root)))
		assert.ErrorContains(t, root.Apply(t.Context(), bytes.NewReader(layer.Bytes()[:layer.Len()-2])), "damaged")
	}
}

func TestPropertyNoLayerTouchesWhatIsOutside(t *testing.T) {
	for seed := range uint64(150) {
		random := rand.New(rand.NewPCG(seed, 0))
		root, outside := newRoot(t)
		pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
		for range 12 {
			name := pick("", "a/", "b/", "a/b/") + pick("a", "b", "kept", "outside", ".wh.kept", ".wh.a", ".wh..wh..opq")
			target := pick("a", "b", "a/kept", "..", "../outside", "../../outside/kept", outside, outside+"/kept")
			entry := name + pick("/", "=changed", "->"+target, "->"+target, "=>"+target)
			_ = root.Apply(t.Context(), bytes.NewReader(layerOf(t, entry))) // many are refused
		}
	}
}
