package store

import "github.com/orchd/orchd/internal/spec"

// Orphan is a daemon with no assignment that may hold data or is newer than the state, as its manifest has it.
type Orphan struct {
	spec.Volume
	Revision int  `json:"revision"`
	Epoch    int  `json:"epoch,omitempty"`
	Slot     int  `json:"slot,omitempty"`
	Stateful bool `json:"stateful,omitempty"`
}

// HostOrphans are those that were last seen on a host, so that they keep their ordinals under a leader that has not reached it.
type HostOrphans struct {
	Host    string   `json:"host"`
	Orphans []Orphan `json:"strays"`
}

// Key implements Row.
func (h HostOrphans) Key() string { return h.Host }
