// Package hostapi has the typed messages between the leader and a host: what to change, what to observe, and what was found.
// Package supervisor turns them into those of package wire, which the helper speaks.
package hostapi

import (
	"github.com/orchd/orchd/internal/hostapi/wire"
	"github.com/orchd/orchd/internal/quantity"
	"github.com/orchd/orchd/internal/spec"
)

// Query says what to observe besides the state of the daemons.
type Query struct {
	Programs []string
	// Logs names the daemons whose log is wanted. That of a crashed daemon always is.
	Logs []string
	// Checks has every daemon that is assigned to the host, by name; what is reported of others is limited.
	// A health command is not taken from here, but from the daemon's folder.
	Checks map[string]spec.Check
	// Data has the data folders to observe, by daemon.
	Data map[string]string
	// Recheck names the daemons whose check is to be made now. For others, the report has the latest that the host has made.
	Recheck []string
}

// Report is what was found on a host.
type Report struct {
	// Daemons has those with a manifest of this cluster, by name.
	Daemons map[string]Observed
	// Failures has the step that failed for a daemon of the batch, by name.
	Failures map[string]Failure
	// PutOff has those whose work was left undone and has to be decided anew: their stop is taking a while, or IfDown did not hold.
	PutOff map[string]bool
	// Data has the folders of the query, whether or not their daemons are on the host.
	Data map[string]FolderState
	// Machine is the same for two names of one machine, until that boots again.
	Machine string
	// Lacks lists the queried programs that the host does not have.
	Lacks []string
	// Artifacts has the hashes in its cache.
	Artifacts map[string]bool
	// Roots names those that are unpacked, and that no daemon runs in yet.
	Roots []string
	// OwnAddr is set if the host takes its own name for loopback. It is the address at which the servers reach it.
	OwnAddr string
	// Facts stay the same pointer until they change.
	Facts *Facts
}

// Facts describe a machine.
type Facts = wire.Facts

// SizeOf is the machine's CPUs and memory. It bounds what a host may claim, so that no sum overflows.
func SizeOf(f Facts) quantity.Resources {
	const maxCPUs, maxMemory = 1 << 20, 1 << 50
	return quantity.Resources{CPU: quantity.CPU(min(max(f.CPUs, 0), maxCPUs)) * quantity.OneCPU, Memory: quantity.Bytes(min(f.Memory, maxMemory))}
}

// Usage is what a running daemon and its children take.
type Usage = wire.Usage

// Find returns what was seen of this very assignment.
func (r Report) Find(d spec.Daemon) (Observed, bool) {
	if seen, ok := r.Daemons[d.Name]; ok && seen.ID == d.ID {
		return seen, true
	}
	return Observed{}, false
}

// Failure is the step at which work on a daemon stopped.
type Failure struct {
	Step    string
	Message string
}

func (f Failure) String() string { return "cannot " + f.Step + ": " + f.Message }
