package simhost

import (
	"fmt"
	"path"
	"slices"
	"time"
)

// program returns nil for one that is not installed.
func (m *Machine) program(name string) Program {
	switch name = path.Base(name); name {
	case "sh":
		return sh
	case "find":
		return find
	case "sleep":
		return sleepTool
	}
	return m.cfg.Programs[name]
}

// find lists what is right below a folder. Of its options, it heeds only "! -name NAME".
func find(c *Call) int {
	for _, name := range c.Machine.Files.List(c.Path(c.Args[1])) {
		if at := slices.Index(c.Args, "-name"); at < 0 || c.Args[at+1] != name {
			fmt.Fprintln(c.Stdout, path.Join(c.Args[1], name))
		}
	}
	return 0
}

func sleepTool(c *Call) int {
	length, err := time.ParseDuration(c.Args[len(c.Args)-1] + "s")
	if err != nil {
		fmt.Fprintln(c.Stderr, "sleep:", err)
		return 1
	}
	c.Sleep(length)
	return 0
}
