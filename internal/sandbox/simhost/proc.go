package simhost

import (
	"cmp"
	"fmt"
	"io/fs"
	"path"
	"strconv"
)

const defaultOpenFiles = 1024

// procFolder is /proc as it is at this moment.
func (t *processTable) procFolder() *node {
	folder := newFolder(0o555)
	for _, p := range t.living() {
		folder.children[strconv.Itoa(p.PID)] = &node{view: p.procFolder}
	}
	return folder
}

func (p *Process) procFolder() *node {
	p.mu.Lock()
	defer p.mu.Unlock()
	name := path.Base(p.args[0])
	file := func(data []byte) *node { return &node{mode: 0o444, data: data} }
	folder := newFolder(0o555)
	folder.children = map[string]*node{
		"cmdline": file(nulEnded(p.args)),
		"environ": file(nulEnded(p.env)),
		"comm":    file([]byte(name + "\n")),
		"status":  file(fmt.Appendf(nil, "Name:\t%s\nState:\tS (sleeping)\nPid:\t%d\n", name, p.PID)),
		"limits":  file(fmt.Appendf(nil, "Max open files  %[1]d  %[1]d  files\n", cmp.Or(p.group.openFiles, defaultOpenFiles))),
		"cwd":     {mode: fs.ModeSymlink | fs.ModePerm, data: []byte(p.dir)},
	}
	return folder
}

func nulEnded(words []string) (text []byte) {
	for _, word := range words {
		text = append(append(text, word...), 0)
	}
	return text
}
