package hostapi

import (
	"fmt"
	"time"

	"github.com/orchd/orchd/internal/spec"
)

// Batch is the work for one host. Removals come first.
type Batch struct {
	// Format is that of the cluster's state.
	Format int
	// Remove takes daemons away, and does with their data what its Fate says.
	Remove []spec.Volume
	// Purge deletes the data of daemons that are long gone. A failure is reported under PurgeName.
	Purge []spec.Volume
	// Disable stops the named daemons, and keeps them from starting at boot.
	Disable []string
	Install []Install
	// Prune deletes artifacts, and PruneRoots the roots that no daemon is going to run in.
	Prune, PruneRoots []string
}

// Empty reports whether there is nothing to do.
func (b Batch) Empty() bool {
	return len(b.Remove)+len(b.Purge)+len(b.Disable)+len(b.Install)+len(b.Prune)+len(b.PruneRoots) == 0
}

// PurgeName stands for a volume in a Report's Failures.
func PurgeName(v spec.Volume) string { return fmt.Sprint("volume:", v.ID) }

// Install writes a daemon's files. Its flags add the steps before and after.
type Install struct {
	Daemon  spec.Daemon
	Process spec.Process
	// Digest and Inputs go in the manifest, which has this Format.
	Digest Digest
	Inputs string
	Format int
	// Data is the history of its data folder.
	Data spec.DataHistory
	// Ports are those that it is going to listen on, at Addr.
	Ports []int
	Addr  string

	// Job is set for a job's daemon, which is never started but by a Start with a token.
	Job *Job

	// Validate has the process's own command pass on the new files before anything else is done.
	Validate bool
	// StartAnyway has a daemon whose new files do not pass started with those that it has.
	StartAnyway bool
	// Stop comes first, and also takes away the files of earlier installs. It needs Unpack.
	Stop bool
	// IfDown puts the install off if the daemon has a process by now. Its Stop is only meant to end a back-off.
	IfDown bool
	// Unpack copies the artifacts, which the host has to have.
	Unpack bool
	Reload bool
	// Start leaves a daemon that runs as it is.
	Start bool
	// Reread has systemd read its units again before the start, since someone has changed this one.
	Reread bool
}

// Job is how a job's daemon is run.
type Job struct {
	// Token names the attempt that Start begins. The host begins each at most once.
	Token string
	// Timeout is zero for no limit. The host keeps to it with no leader there.
	Timeout time.Duration
}
