//go:build linux

package rootfs

import (
	"archive/tar"
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// mostClimbs is how often an input may say "..". The root is deeper than that in the test's folder, so even an escape stays in there.
const mostClimbs = 6

// layerIn takes entries as layerOf does, and "NAME!" for a pipe. It leaves out those that tar cannot hold,
// and starts each absolute path at top, which is so the worst that a link could reach.
func layerIn(top, entries string) []byte {
	confine := func(name string) string {
		if strings.HasPrefix(name, "/") {
			return top + name
		}
		return name
	}
	var layer bytes.Buffer
	archive := tar.NewWriter(&layer)
	for entry := range strings.FieldsSeq(entries) {
		header := tar.Header{Name: entry, Typeflag: tar.TypeReg, Mode: 0o751, Uid: os.Getuid(), Gid: os.Getgid(), ModTime: time.Unix(1, 0)}
		if name, target, isLink := strings.Cut(entry, "->"); isLink {
			header.Typeflag, header.Name, header.Linkname = tar.TypeSymlink, name, target
		} else if name, target, isLink := strings.Cut(entry, "=>"); isLink {
			header.Typeflag, header.Name, header.Linkname = tar.TypeLink, name, target
		} else if name, isPipe := strings.CutSuffix(entry, "!"); isPipe {
			header.Typeflag, header.Name = tar.TypeFifo, name
		} else if strings.HasSuffix(entry, "/") {
			header.Typeflag = tar.TypeDir
		}
		header.Name, header.Linkname = confine(header.Name), confine(header.Linkname)
		_ = archive.WriteHeader(&header)
	}
	_ = archive.Close()
	return layer.Bytes()
}

// surroundings describes everything below top but what is inside the root.
func surroundings(t *testing.T, top string, root Root) (found []string) {
	require.NoError(t, filepath.Walk(top, func(file string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		if file == string(root) && info.IsDir() {
			found = append(found, file)
			return fs.SkipDir
		}
		stat := info.Sys().(*syscall.Stat_t)
		found = append(found, fmt.Sprint(file, info.Mode(), info.ModTime(), stat.Ino, stat.Nlink, stat.Uid, stat.Gid))
		return nil
	}))
	return found
}

func FuzzLayers(f *testing.F) {
	f.Add("a/ a/f l->../kept up->.. abs->/", "l up/kept abs/kept h=>up/kept p!", "up/kept/x")
	f.Add("a->/ b->../..", "a/.wh.kept b/.wh..wh..opq a/", "a/kept")
	f.Add("a->b b->a c/d->../../kept", "e=>c/d e/ c/.wh... ../kept", "c/d")
	f.Add("a->x/../.. a/x", ".wh..wh..opq a/.", "a")
	f.Fuzz(func(t *testing.T, lower, upper, mountPoint string) {
		if all := lower + upper + mountPoint; strings.Count(all, "..") > mostClimbs || len(all) > 500 {
			return
		}
		top := t.TempDir()
		folder := top
		for range mostClimbs + 1 {
			require.NoError(t, os.WriteFile(folder+"/kept", nil, 0o600))
			folder += "/r"
			require.NoError(t, os.Mkdir(folder, 0o700))
		}
		root := Root(folder)
		before := surroundings(t, top, root)
		// A layer may be refused, as may a mount point. Neither may have reached outside by then.
		_ = root.Apply(t.Context(), bytes.NewReader(layerIn(top, lower)))
		_ = root.Apply(t.Context(), bytes.NewReader(layerIn(top, upper)))
		mountPoint = strings.TrimLeft(mountPoint, "/")
		_ = root.Pin(mountPoint, User{UID: os.Getuid(), GID: os.Getgid()})
		require.Equal(t, before, surroundings(t, top, root))
		if file, err := root.Resolve(mountPoint); err == nil {
			require.True(t, strings.HasPrefix(file+"/", folder+"/"), file)
		}
	})
}
