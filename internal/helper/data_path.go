package helper

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

// The folder above a data folder may belong to the daemon's user, who could swap what is in it at any moment.
// So a path is walked one open folder at a time, and all work is done on the last of those.

// maxLinks is the kernel's own limit for one path.
const maxLinks = 40

// dataPlace is where a data folder is, or is to be.
type dataPlace struct {
	parent *os.Root
	leaf   string
	// realPath is the folder's path with no links.
	realPath string
}

// errNoParent means that a folder on the way is missing.
var errNoParent = errors.New("a folder above it is missing")

// openPlace follows only the links that root or the login has made. With create, it makes the folders that are missing.
func openPlace(folder string, create bool) (dataPlace, error) {
	w := walk{fd: -1}
	defer func() { _ = unix.Close(w.fd) }()
	if err := w.follow(path.Dir(folder), create); err != nil {
		return dataPlace{}, err
	}
	parent, err := os.OpenRoot(fmt.Sprint("/proc/self/fd/", w.fd))
	if err != nil {
		return dataPlace{}, fmt.Errorf("cannot open %s: %w", w.realPath, errors.Unwrap(err))
	}
	return dataPlace{parent: parent, leaf: path.Base(folder), realPath: path.Join(w.realPath, path.Base(folder))}, nil
}

// walk is a position in the tree. It needs no right to list the folders that it passes.
type walk struct {
	fd       int
	realPath string
	links    int
}

func (w *walk) moveTo(fd int, realPath string) {
	_ = unix.Close(w.fd)
	w.fd, w.realPath = fd, realPath
}

// follow takes a path that is absolute, or relative to the position.
func (w *walk) follow(folder string, create bool) error {
	if path.IsAbs(folder) {
		top, err := unix.Open("/", unix.O_PATH|unix.O_CLOEXEC, 0)
		if err != nil {
			return err
		}
		w.moveTo(top, "/")
	}
	for _, part := range slices.DeleteFunc(strings.Split(folder, "/"), func(part string) bool { return part == "" }) {
		if err := w.step(part, create); err != nil {
			return err
		}
	}
	return nil
}

func (w *walk) step(part string, create bool) error {
	below := path.Join(w.realPath, part)
	open := func() (int, error) { return unix.Openat(w.fd, part, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0) }
	fd, err := open()
	if errors.Is(err, fs.ErrNotExist) && create {
		if err = unlessPresent(unix.Mkdirat(w.fd, part, 0o755)); err == nil {
			fd, err = open()
		}
	}
	if errors.Is(err, fs.ErrNotExist) {
		return errNoParent
	}
	if err != nil {
		return fmt.Errorf("%s: %w", below, err)
	}
	var info unix.Stat_t
	err = unix.Fstat(fd, &info)
	if err == nil && info.Mode&unix.S_IFMT == unix.S_IFDIR {
		w.moveTo(fd, below)
		return nil
	}
	defer unix.Close(fd)
	switch {
	case err != nil:
		return fmt.Errorf("%s: %w", below, err)
	case info.Mode&unix.S_IFMT != unix.S_IFLNK:
		return fmt.Errorf("%s is not a folder", below)
	case info.Uid != 0 && int(info.Uid) != os.Getuid():
		return fmt.Errorf("%s is a link of another user's, which orchd does not follow", below)
	}
	return w.followLink(fd, below)
}

// followLink reads the very link whose owner has been checked.
func (w *walk) followLink(fd int, link string) error {
	target := make([]byte, unix.PathMax)
	length, err := unix.Readlinkat(fd, "", target)
	if err != nil {
		return fmt.Errorf("%s: %w", link, err)
	}
	w.links++
	if w.links > maxLinks {
		return fmt.Errorf("%s is a link that leads nowhere", link)
	}
	err = w.follow(string(target[:length]), false)
	if errors.Is(err, errNoParent) {
		return fmt.Errorf("%s is a link that leads nowhere", link)
	}
	return err
}

func (p dataPlace) close() { p.parent.Close() }

// lstat returns nil if there is nothing in the place.
func (p dataPlace) lstat() fs.FileInfo {
	info, err := p.parent.Lstat(p.leaf)
	if err != nil {
		return nil
	}
	return info
}

func (p dataPlace) refuseLink(advice string) error {
	if info := p.lstat(); info != nil && info.Mode()&fs.ModeSymlink != 0 {
		return fmt.Errorf("%s is a link, which orchd does not follow; %s", p.realPath, advice)
	}
	return nil
}

// openBelow goes down one level, and not through a link.
func openBelow(parent *os.Root, name string) (*os.Root, error) {
	folder, err := parent.OpenRoot(name)
	if err != nil {
		return nil, err
	}
	opened, openedErr := folder.Stat(".")
	named, namedErr := parent.Lstat(name)
	if err := errors.Join(openedErr, namedErr); err != nil || !os.SameFile(opened, named) {
		folder.Close()
		return nil, errors.Join(fmt.Errorf("%s was replaced while orchd opened it", name), err)
	}
	return folder, nil
}
