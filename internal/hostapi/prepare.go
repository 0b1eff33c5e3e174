package hostapi

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/orchd/orchd/internal/hostapi/wire"
	"github.com/orchd/orchd/internal/spec"
)

// Outcome is zero if a host has all that a service requires.
type Outcome struct {
	// Missing lists the packages that have yet to be installed, and LockHolder who keeps that from being done now.
	Missing    []string
	LockHolder string
	Failure    error
}

// Unpack makes a root from an image's layers.
type Unpack = wire.Unpack

// RootDrift stands in a daemon's Drift for a root that is gone.
const RootDrift = wire.RootDrift

// RootName tells a daemon's root from that of another revision or assignment, even one whose numbers a restore has given out again.
func RootName(d spec.Daemon, revision int, layers []string) string {
	return fmt.Sprintf("%s@%d-%d-%.6x", d.Name, d.ID, revision, sha256.Sum256([]byte(strings.Join(layers, " "))))
}
