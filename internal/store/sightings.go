package store

import "github.com/orchd/orchd/internal/spec"

// Stray is a daemon with no assignment that may hold data or is newer than the state, as its manifest has it.
type Stray struct {
	spec.Volume
	Revision int  `json:"revision"`
	Epoch    int  `json:"epoch,omitempty"`
	Slot     int  `json:"slot,omitempty"`
	Stateful bool `json:"stateful,omitempty"`
}

// Sighting has the strays that were last seen on a host, so that they keep their ordinals under a leader that has not reached it.
type Sighting struct {
	Host   string  `json:"host"`
	Strays []Stray `json:"strays"`
}

// Key implements Row.
func (s Sighting) Key() string { return s.Host }
