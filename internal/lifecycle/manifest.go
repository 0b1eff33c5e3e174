package lifecycle

import (
	"cmp"

	"github.com/orchd/orchd/internal/hostapi"
)

// These compare the manifest on a daemon's host with what is wanted.

// whole reports whether the host has the install that the assignment calls for.
func (d *Daemon) whole() bool {
	sameRevision := d.seen.Revision == d.Revision || d.seen.Revision == d.Found || d.Reloading
	return d.seen.Digest.All != "" && sameRevision && d.seen.Epoch == d.Epoch
}

// awaitsReload reports whether the daemon has yet to get the files of a revision that needs no restart.
func (d *Daemon) awaitsReload() bool { return d.Reloading && d.seen.Revision != d.Revision }

func (d *Daemon) rendered() bool { return d.wanted.Failure == "" }

// digest is that of what is wanted, in the format of the manifest on the host.
func (d *Daemon) digest() hostapi.Digest { return d.wanted.Digest(d.seen.Format) }

// filesChanged reports whether the daemon renders to something else than it has on its host.
// A manifest of format 1 cannot tell for a provisioned daemon, since its digest covers the keys too.
func (d *Daemon) filesChanged() bool {
	canTell := d.rendered() && (!d.policy.Provisions || d.seen.Format > 1)
	return canTell && d.digest().All != d.seen.Digest.All
}

// Diverged reports whether the daemon runs an install that the state knows nothing of, as it may after a restore.
func (d *Daemon) Diverged() bool {
	if d.Found == 0 || d.seen.Revision != d.Found || !d.whole() {
		return false
	}
	if d.policy.Provisions {
		// Two revisions may differ only in what the driver adds.
		return d.Found != d.Revision
	}
	return d.seen.Digest.All != d.digest().All
}

// restartDue reports whether the daemon runs with an older text of a file that asks for a restart, or has diverged.
func (d *Daemon) restartDue() bool {
	if d.Diverged() {
		return true
	}
	return !d.policy.RunsToEnd && d.rendered() && d.whole() && d.running() && d.seen.Digest.Restart != d.digest().Restart
}

// InputsChanged reports whether the daemon's process started with another secret, address or rack than it would now.
func (d *Daemon) InputsChanged() bool {
	known := !d.policy.RunsToEnd && d.running() && d.seen.Inputs != "" && d.rendered() && d.whole()
	return known && cmp.Or(d.seen.StartedInputs, d.seen.Inputs) != d.wanted.Inputs
}

// recordsBehind reports whether the manifest lacks something that orchd itself needs.
func (d *Daemon) recordsBehind() bool {
	return d.seen.Format < d.wanted.Format || d.seen.Inputs == "" || d.seen.Guard != d.wanted.DataHistory
}
