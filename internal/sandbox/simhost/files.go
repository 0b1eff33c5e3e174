package simhost

import (
	"io/fs"
	"maps"
	"path"
	"slices"
	"sync"
	"syscall"
	"time"
)

// Files is a machine's file system. Paths are absolute, and each write is synced at once.
type Files struct {
	onChange func(file string)

	// proc makes the folder /proc.
	proc func() *node

	mu        sync.Mutex
	root      *node
	lastInode int
}

// node is a file, a link whose data is its target, or with children, a folder. Its data is replaced or appended to, and never changed in place.
type node struct {
	mode     fs.FileMode
	inode    int
	modified time.Time
	data     []byte
	children map[string]*node
	// view, if it is set, makes the node anew for each look at it.
	view func() *node
}

func newFolder(mode fs.FileMode) *node {
	return &node{mode: fs.ModeDir | mode, children: map[string]*node{}}
}

func (n *node) isLink() bool { return n != nil && n.mode&fs.ModeSymlink != 0 }

// born gives a new node its inode and its time.
func (f *Files) born(n *node) *node {
	f.lastInode++
	n.inode, n.modified = f.lastInode, time.Now()
	return n
}

// format leaves nothing but these folders.
func (f *Files) format(folders ...string) {
	f.mu.Lock()
	f.root = newFolder(0o755)
	f.root.children["proc"] = &node{view: f.proc}
	f.mu.Unlock()
	for _, folder := range folders {
		_ = f.MkdirAll(folder, 0o755) // nothing is in the way
	}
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

// update changes a file that is there.
func (f *Files) update(file string, change func(*node)) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	found, realPath := f.walk(file, true)
	if found == nil {
		return notFound(file)
	}
	change(found)
	f.onChange(realPath)
	return nil
}

// create fails if the name is taken.
func (f *Files) create(file string, made *node) error {
	return f.edit(file, func(folder *node, name string) error {
		if folder.children[name] != nil {
			return syscall.EEXIST
		}
		folder.children[name] = f.born(made)
		return nil
	})
}

func pathError(file string, cause syscall.Errno) error {
	return &fs.PathError{Op: "open", Path: file, Err: cause}
}

func notFound(file string) error { return pathError(file, syscall.ENOENT) }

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
		folder.children[name] = f.born(&node{mode: mode, data: slices.Clip(data)})
		return nil
	})
}

// Append adds to a file that is there.
func (f *Files) Append(file string, data []byte) error {
	return f.update(file, func(n *node) { n.data, n.modified = append(n.data, data...), time.Now() })
}

// Chmod sets a file's permissions.
func (f *Files) Chmod(file string, mode fs.FileMode) error {
	return f.update(file, func(n *node) { n.mode = n.mode.Type() | mode })
}

// Symlink makes a link.
func (f *Files) Symlink(target, link string) error {
	return f.create(link, &node{mode: fs.ModeSymlink | fs.ModePerm, data: []byte(target)})
}

// MkdirAll gives the mode to each folder that it makes.
func (f *Files) MkdirAll(folder string, mode fs.FileMode) error {
	if f.isFolder(folder) {
		return nil
	}
	if err := f.MkdirAll(path.Dir(folder), mode); err != nil {
		return err
	}
	// Another may have made it meanwhile.
	if err := f.create(folder, newFolder(mode)); err != nil && !f.isFolder(folder) {
		return err
	}
	return nil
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

// remove leaves a folder that is not empty.
func (f *Files) remove(file string) {
	if info, err := f.Lstat(file); err == nil && (!info.IsDir() || len(f.List(file)) == 0) {
		f.RemoveAll(file)
	}
}

// Rename replaces a file or an empty folder.
func (f *Files) Rename(from, to string) error {
	defer f.onChange(from)
	return f.edit(to, func(folder *node, name string) error {
		moved, _ := f.walk(from, false)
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
