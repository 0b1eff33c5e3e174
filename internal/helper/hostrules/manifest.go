// Package hostrules has the helper's rules that do no I/O, so that the simulated host can follow the very same.
package hostrules

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Manifest is what the helper needs of a daemon's. The leader writes it, and reads the rest.
type Manifest struct {
	Text     string
	Cluster  string
	ID       uint64
	User     string
	Inputs   string
	Confined bool
	// CheckTimeout is set if the daemon has a health command.
	CheckTimeout time.Duration
	OpenFiles    int
	StopSignal   string
	StopSeconds  int
}

// ParseManifest leaves a value that does not parse at zero, which no assignment has.
func ParseManifest(text string) Manifest {
	m := Manifest{Text: text}
	for line := range strings.Lines(text) {
		switch key, value, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "="); key {
		case "cluster":
			m.Cluster = value
		case "id":
			m.ID, _ = strconv.ParseUint(value, 10, 64)
		case "user":
			m.User = value
		case "inputs":
			m.Inputs = value
		case "confined":
			m.Confined = true
		case "check":
			m.CheckTimeout, _ = time.ParseDuration(value + "s")
		case "limits":
			_, _ = fmt.Sscan(value, &m.OpenFiles, &m.StopSignal, &m.StopSeconds)
		}
	}
	return m
}

// IsOf reports whether the manifest is that of the cluster's assignment.
func (m Manifest) IsOf(cluster string, id uint64) bool { return m.Cluster == cluster && m.ID == id }
