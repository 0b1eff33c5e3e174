package simhost

import (
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

// Files is a machine's file system. Paths are absolute, and each write is synced at once.
type Files struct {
	onChange func(file string)

	mu   sync.Mutex
	root *node
}

// node is a file, or with children, a folder. Its data is replaced or appended to, and never changed in place.
type node struct {
	mode     fs.FileMode
	data     []byte
	children map[string]*node
}

func newFolder(mode fs.FileMode) *node {
	return &node{mode: fs.ModeDir | mode, children: map[string]*node{}}
}

// format leaves nothing but these folders.
func (f *Files) format(folders ...string) {
	f.mu.Lock()
	f.root = newFolder(0o755)
	f.mu.Unlock()
	for _, folder := range folders {
		_ = f.MkdirAll(folder, 0o755) // nothing is in the way
	}
}

// find returns nil if there is no such file.
func (f *Files) find(file string) *node {
	at := f.root
	for name := range strings.SplitSeq(path.Clean(file), "/") {
		if name != "" && at != nil {
			at = at.children[name]
		}
	}
	return at
}

// edit runs a change of one name in its folder, which has to be there.
func (f *Files) edit(file string, change func(folder *node, name string) error) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	var err error = syscall.ENOENT
	if folder := f.find(path.Dir(file)); folder != nil && folder.mode.IsDir() {
		err = change(folder, path.Base(file))
	}
	if err != nil {
		return &fs.PathError{Op: "write", Path: file, Err: err}
	}
	f.onChange(file)
	return nil
}

func notFound(file string) error { return &fs.PathError{Op: "open", Path: file, Err: syscall.ENOENT} }

// Stat describes a file.
func (f *Files) Stat(file string) (fs.FileInfo, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	found := f.find(file)
	if found == nil {
		return nil, notFound(file)
	}
	return fileInfo{name: path.Base(file), mode: found.mode, size: len(found.data)}, nil
}

// Exists reports whether there is a file or a folder.
func (f *Files) Exists(file string) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.find(file) != nil
}

// ReadFile returns bytes that the caller must not change.
func (f *Files) ReadFile(file string) ([]byte, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	found := f.find(file)
	if found == nil || found.mode.IsDir() {
		return nil, notFound(file)
	}
	return found.data, nil
}

// Text returns a file, or "" if there is none.
func (f *Files) Text(file string) string {
	data, _ := f.ReadFile(file)
	return string(data)
}

// List returns the names in a folder, in order. One that is not there has none.
func (f *Files) List(folder string) []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	if found := f.find(folder); found != nil {
		return slices.Sorted(maps.Keys(found.children))
	}
	return nil
}

// WriteFile replaces a file. It keeps the data, which the caller must not change.
func (f *Files) WriteFile(file string, data []byte, mode fs.FileMode) error {
	return f.edit(file, func(folder *node, name string) error {
		if old := folder.children[name]; old != nil && old.mode.IsDir() {
			return syscall.EISDIR
		}
		folder.children[name] = &node{mode: mode, data: slices.Clip(data)}
		return nil
	})
}

// Append adds to a file that is there.
func (f *Files) Append(file string, data []byte) error {
	return f.edit(file, func(folder *node, name string) error {
		found := folder.children[name]
		if found == nil {
			return syscall.ENOENT
		}
		found.data = append(found.data, data...)
		return nil
	})
}

// MkdirAll gives the mode to each folder that it makes.
func (f *Files) MkdirAll(folder string, mode fs.FileMode) error {
	if info, err := f.Stat(folder); err == nil && info.IsDir() {
		return nil
	}
	if err := f.MkdirAll(path.Dir(folder), mode); err != nil {
		return err
	}
	return f.edit(folder, func(parent *node, name string) error {
		if parent.children[name] != nil {
			return syscall.ENOTDIR
		}
		parent.children[name] = newFolder(mode)
		return nil
	})
}

// put is WriteFile for a file whose folders may have yet to be made.
func (f *Files) put(file string, data []byte, mode fs.FileMode) error {
	if err := f.MkdirAll(path.Dir(file), 0o755); err != nil {
		return err
	}
	return f.WriteFile(file, data, mode)
}

// RemoveAll does nothing if there is no such file.
func (f *Files) RemoveAll(file string) {
	if f.Exists(file) {
		_ = f.edit(file, func(folder *node, name string) error { // it fails only if another has removed the folder
			delete(folder.children, name)
			return nil
		})
	}
}

// Rename replaces a file or an empty folder.
func (f *Files) Rename(from, to string) error {
	defer f.onChange(from)
	return f.edit(to, func(folder *node, name string) error {
		moved := f.find(from)
		if moved == nil {
			return syscall.ENOENT
		}
		if old := folder.children[name]; old != nil && len(old.children) > 0 {
			return syscall.ENOTEMPTY
		}
		delete(f.find(path.Dir(from)).children, path.Base(from))
		folder.children[name] = moved
		return nil
	})
}

// Unmount leaves an empty folder in the place of one with a disk of its own. Mounting the disk again hides whatever was put there meanwhile.
func (f *Files) Unmount(point string) (mount func(), err error) {
	var disk *node
	err = f.edit(point, func(folder *node, name string) error {
		if disk = folder.children[name]; disk == nil {
			return syscall.ENOENT
		}
		folder.children[name] = newFolder(0o755)
		return nil
	})
	return func() {
		_ = f.edit(point, func(folder *node, name string) error { // with no folder to mount it in, the disk stays away
			folder.children[name] = disk
			return nil
		})
	}, err
}

// fileInfo implements fs.FileInfo.
type fileInfo struct {
	name string
	mode fs.FileMode
	size int
}

func (i fileInfo) Name() string      { return i.name }
func (i fileInfo) Size() int64       { return int64(i.size) }
func (i fileInfo) Mode() fs.FileMode { return i.mode }
func (fileInfo) ModTime() time.Time  { return time.Time{} }
func (i fileInfo) IsDir() bool       { return i.mode.IsDir() }
func (fileInfo) Sys() any            { return nil }
