package simhost

import (
	"path"
	"strings"
)

// maxLinks is the kernel's own limit for one path.
const maxLinks = 40

// find returns nil if there is no such file.
func (f *Files) find(file string) *node {
	found, _ := f.walk(file, true)
	return found
}

// walk follows the links on the way, and one at the end if it is told to. It also returns the path without them.
func (f *Files) walk(file string, followsLast bool) (found *node, realPath string) {
	file = path.Clean(file)
	for range maxLinks {
		at, rest := f.descend(file)
		if !at.isLink() || rest == "" && !followsLast {
			return at, file
		}
		link := path.Clean(strings.TrimSuffix(file, rest))
		file = path.Join(resolve(path.Dir(link), string(at.data)), rest)
	}
	return nil, file
}

// descend stops at the first link, and returns what is left of the path.
func (f *Files) descend(file string) (at *node, rest string) {
	at, rest = f.root, strings.TrimPrefix(file, "/")
	for rest != "" && at != nil && !at.isLink() {
		var name string
		name, rest, _ = strings.Cut(rest, "/")
		if at = at.children[name]; at != nil && at.view != nil {
			at = at.view()
		}
	}
	return at, rest
}

func (f *Files) realPath(file string) string {
	f.mu.Lock()
	defer f.mu.Unlock()
	_, realPath := f.walk(file, true)
	return realPath
}

func resolve(dir, file string) string {
	if path.IsAbs(file) {
		return path.Clean(file)
	}
	return path.Join(dir, file)
}
