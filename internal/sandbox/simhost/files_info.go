package simhost

import (
	"io/fs"
	"path"
	"time"
)

// Stat describes a file, or the one to which a link leads.
func (f *Files) Stat(file string) (fs.FileInfo, error) { return f.describe(file, true) }

// Lstat describes a link itself.
func (f *Files) Lstat(file string) (fs.FileInfo, error) { return f.describe(file, false) }

func (f *Files) describe(file string, followsLink bool) (fileInfo, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	found, _ := f.walk(file, followsLink)
	if found == nil {
		return fileInfo{}, notFound(file)
	}
	return fileInfo{name: path.Base(file), node: *found}, nil
}

// Exists reports whether there is a file, a folder or a link.
func (f *Files) Exists(file string) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	found, _ := f.walk(file, false)
	return found != nil
}

func (f *Files) isFolder(file string) bool {
	info, err := f.describe(file, true)
	return err == nil && info.IsDir()
}

func (f *Files) readlink(file string) (target string, isLink bool) {
	if info, err := f.describe(file, false); err == nil && info.isLink() {
		return string(info.data), true
	}
	return "", false
}

// fileInfo implements fs.FileInfo with a copy of a node, whose children it must not use.
type fileInfo struct {
	name string
	node
}

func (i fileInfo) Name() string       { return i.name }
func (i fileInfo) Size() int64        { return int64(len(i.data)) }
func (i fileInfo) Mode() fs.FileMode  { return i.mode }
func (i fileInfo) ModTime() time.Time { return i.modified }
func (i fileInfo) IsDir() bool        { return i.mode.IsDir() }
func (fileInfo) Sys() any             { return nil }
