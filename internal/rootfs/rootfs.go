//go:build linux

// Package rootfs puts an image's layers together in a folder.
//
// Every path is resolved as a process would see it that has the folder for its root, so no link leads outside.
// That is safe only while nothing else can write there: keep the folder below one that is closed to others.
package rootfs

import (
	"archive/tar"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"syscall"

	securejoin "github.com/cyphar/filepath-securejoin"
	"golang.org/x/sys/unix"

	"github.com/orchd/orchd/internal/decompress"
)

// A whiteout deletes what lower layers have under its name, and an opaque one all that they have in its folder.
const (
	whiteoutPrefix = ".wh."
	opaqueWhiteout = whiteoutPrefix + whiteoutPrefix + ".opq"
)

// Reserve is the room that unpacking leaves on the disk, for the daemons that run.
const Reserve = 32 << 20

// ErrFull means that the disk has no room for the image.
var ErrFull = errors.New("the disk is full")

// Root is a folder, by its absolute path.
type Root string

// Resolve returns where a path of the image is on the host, with every link followed.
func (r Root) Resolve(name string) (string, error) { return securejoin.SecureJoin(string(r), name) }

// Name returns the image's own path for a file that Resolve has returned.
func (r Root) Name(file string) string { return path.Join("/", strings.TrimPrefix(file, string(r))) }

// place is Resolve that does not follow a link in the last part.
func (r Root) place(name string) (string, error) {
	folder, err := r.Resolve(path.Dir(name))
	return path.Join(folder, path.Base(name)), err
}

// Clear deletes whatever has the name, makes the folders above it, and returns where it is on the host.
func (r Root) Clear(name string) (string, error) {
	file, err := r.place(name)
	if err != nil {
		return "", err
	}
	return file, cmp.Or(os.MkdirAll(path.Dir(file), 0o755), os.RemoveAll(file)) //nolint:gosec // as an image has them
}

// Link puts a symbolic link in the place of whatever has the name.
func (r Root) Link(name, target string) error {
	file, err := r.Clear(name)
	if err != nil {
		return explain(err)
	}
	return explain(os.Symlink(target, file))
}

// MakeFolder leaves one that is there as it is.
func (r Root) MakeFolder(name string) error {
	folder, err := r.Resolve(name)
	if err != nil {
		return explain(err)
	}
	return explain(os.MkdirAll(folder, 0o755)) //nolint:gosec // as an image has them
}

// Apply unpacks one layer over those before it. It leaves out devices and extended attributes.
func (r Root) Apply(ctx context.Context, stream io.Reader) error {
	content, err := decompress.NewReader(stream)
	if err != nil {
		return damaged(err)
	}
	defer content.Close()
	l := layer{root: r, added: map[string]bool{}}
	entries := tar.NewReader(content)
	for ctx.Err() == nil {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			// A checksum comes at the very end.
			_, err = io.Copy(io.Discard, content)
			return damaged(err)
		}
		if err != nil {
			return damaged(err)
		}
		if err := l.add(header, entries); err != nil {
			return fmt.Errorf("%q: %w", header.Name, explain(err))
		}
	}
	return context.Cause(ctx)
}

func damaged(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("it is damaged: %w", err)
}

// explain drops the path on the host, which says nothing to the image's author.
func explain(err error) error {
	switch errno, _ := errors.AsType[syscall.Errno](err); {
	case errno == syscall.ENOSPC || errno == syscall.EDQUOT:
		return ErrFull
	case errno != 0:
		return errno
	case errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("the layer is damaged: it ends too soon")
	}
	return err
}

// layer is one being unpacked.
type layer struct {
	root Root
	// added has, by their paths on the host, what the layer has put there and the folders above that. No whiteout of its own applies to those.
	added map[string]bool
}

// inRoot returns a name as an absolute path of the image.
func inRoot(name string) (string, error) {
	clean := path.Clean(strings.TrimLeft(name, "/"))
	if !filepath.IsLocal(clean) {
		return "", errors.New("the path leaves the image's root")
	}
	return path.Join("/", clean), nil
}

func (l layer) add(header *tar.Header, content io.Reader) error {
	name, err := inRoot(header.Name)
	if err != nil || name == "/" || header.Typeflag == tar.TypeXGlobalHeader {
		return err
	}
	file, err := l.root.place(name)
	if err != nil {
		return err
	}
	if strings.HasPrefix(path.Base(file), whiteoutPrefix) {
		return l.whiteOut(file)
	}
	if err := l.makeRoomFor(file, header); err != nil {
		return err
	}
	switch header.Typeflag {
	case tar.TypeDir:
		err = os.MkdirAll(file, 0o700)
	case tar.TypeReg, tar.TypeGNUSparse:
		err = writeFile(file, content)
	case tar.TypeSymlink:
		return cmp.Or(os.Symlink(header.Linkname, file), os.Lchown(file, header.Uid, header.Gid))
	case tar.TypeLink:
		return l.hardLink(file, header.Linkname)
	case tar.TypeFifo:
		err = unix.Mkfifo(file, 0o600)
	default:
		return nil
	}
	if err != nil {
		return err
	}
	// A change of owner clears the set-user-ID bit, so the mode comes after it.
	return cmp.Or(os.Lchown(file, header.Uid, header.Gid), os.Chmod(file, header.FileInfo().Mode()), os.Chtimes(file, header.ModTime, header.ModTime))
}

// makeRoomFor deletes what is in an entry's place, unless both are folders.
func (l layer) makeRoomFor(file string, header *tar.Header) error {
	var disk unix.Statfs_t
	if err := unix.Statfs(string(l.root), &disk); err != nil {
		return err
	}
	if free := disk.Bavail * uint64(disk.Frsize); free < Reserve || free-Reserve < uint64(header.Size) { //nolint:gosec // neither size is negative
		return ErrFull
	}
	if err := os.MkdirAll(path.Dir(file), 0o755); err != nil { //nolint:gosec // as an image has them
		return err
	}
	for above := file; above != string(l.root) && !l.added[above]; above = path.Dir(above) {
		l.added[above] = true
	}
	if old, err := os.Lstat(file); err != nil || old.IsDir() && header.Typeflag == tar.TypeDir {
		return nil //nolint:nilerr // making the entry reports any error but that nothing is there
	}
	return os.RemoveAll(file)
}

func writeFile(file string, content io.Reader) error {
	opened, err := os.OpenFile(file, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(opened, content)
	return cmp.Or(err, opened.Close())
}

// hardLink changes no owner or mode, since the target may be a symbolic link.
func (l layer) hardLink(file, target string) error {
	name, err := inRoot(target)
	if err != nil {
		return fmt.Errorf("it is a link to %q: %w", target, err)
	}
	existing, err := l.root.place(name)
	if err != nil {
		return err
	}
	return os.Link(existing, file)
}

func (l layer) whiteOut(marker string) error {
	folder, name := path.Split(marker)
	if name == opaqueWhiteout {
		return l.deleteLowerIn(folder)
	}
	name = strings.TrimPrefix(name, whiteoutPrefix)
	if name == "" || name == "." || name == ".." {
		return errors.New("the whiteout names no file")
	}
	return l.deleteLower(path.Join(folder, name))
}

func (l layer) deleteLower(file string) error {
	if !l.added[file] {
		return unlessAbsent(os.RemoveAll(file))
	}
	if info, err := os.Lstat(file); err != nil || !info.IsDir() {
		return unlessAbsent(err)
	}
	return l.deleteLowerIn(file)
}

func (l layer) deleteLowerIn(folder string) error {
	entries, err := os.ReadDir(folder)
	for _, entry := range entries {
		err = cmp.Or(err, l.deleteLower(path.Join(folder, entry.Name())))
	}
	return unlessAbsent(err)
}

// unlessAbsent drops the error for a whiteout that has nothing to delete.
func unlessAbsent(err error) error {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil
	}
	return err
}
