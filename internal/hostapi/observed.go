package hostapi

import (
	"github.com/orchd/orchd/internal/hostapi/wire"
	"github.com/orchd/orchd/internal/spec"
)

// State is the supervisor's view of a daemon's process.
type State = wire.State

// The states, which package wire explains.
const (
	Running  = wire.Running
	Changing = wire.Changing
	Crashed  = wire.Crashed
	Dead     = wire.Dead
	Stopped  = wire.Stopped
)

// Attempt is the latest start of a job's daemon.
type Attempt = wire.Attempt

// Observed is one daemon on its host.
type Observed struct {
	ID        spec.DaemonID
	Service   string
	Ordinal   int
	Stateless bool
	Revision  int
	Epoch     int
	Slot      int
	// Format is that of its manifest, and so of its Digest.
	Format int
	Digest Digest
	// Inputs and Settings are as it was last installed. StartedInputs is set if its process is older than that.
	Inputs, StartedInputs, Settings string
	// Guard is the history that a start checks its data folder against.
	Guard spec.DataHistory
	// Enabled daemons are meant to run.
	Enabled bool
	// Drift lists the files that are not as they were written, those in its folder by their path there.
	Drift []string

	State  State
	PID    int
	Health Health
	// Deaths counts the times that the process has ended since orchd last stopped it.
	Deaths int
	// Ended says how the process ended, if it has: "exited with status 1".
	Ended   string
	Log     []string
	Attempt Attempt
}

// Health is the outcome of a daemon's own check. The zero value is for one that could not be made.
type Health struct {
	Known  bool
	Passed bool
	Detail string
}

// FolderState is what a data folder holds. It is empty if the disk did not answer.
type FolderState string

// The states.
const (
	FolderMissing = FolderState(wire.FolderMissing)
	FolderEmpty   = FolderState(wire.FolderEmpty)
	FolderFilled  = FolderState(wire.FolderFilled)
)

// Lacks reports whether a folder with that history has lost its data.
func (s FolderState) Lacks(history spec.DataHistory) bool {
	return s == FolderMissing && history != spec.DataUnclaimed || s == FolderEmpty && history == spec.DataHeld
}

// Digest tells what a daemon was given from what it would be given now.
type Digest struct {
	// All is empty if an install is not whole.
	All string
	// Restart and Reload cover the files with that on_change.
	Restart string
	Reload  string
}
