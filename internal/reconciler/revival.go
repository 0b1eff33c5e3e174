package reconciler

import (
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/store"
	"github.com/orchd/orchd/internal/supervisor"
)

// After a restore or recovery the hosts may be ahead of the state. Nothing of a daemon is changed until
// its manifest has been compared, and one that runs something else is then restarted only through the gate.

// diverged reports whether the daemon runs an install that the state knows nothing of.
func (d *daemon) diverged() bool {
	if d.Found == 0 || d.seen.Revision != d.Found || !d.whole() {
		return false
	}
	if d.provisioned {
		return d.Found != d.Revision
	}
	return d.seen.Digest.All != d.digest().All
}

// recordFound brings an assignment in line with its manifest as far as that restarts nothing, and reports whether it has written.
func (r *Reconciler) recordFound(state *store.State, d *daemon) bool {
	next, seen := d.Daemon, d.seen
	switch {
	case !d.Unverified && d.Found == 0:
		return false
	case !r.hosts[d.Host].usable() || d.seenAt.IsZero():
	case d.Unverified:
		// A lower epoch is a restart that had passed the gate already.
		if next.Unverified = false; seen.Digest.All != "" && seen.Epoch >= d.Epoch {
			if next.Epoch = seen.Epoch; seen.Revision != d.Revision {
				next.Found = seen.Revision
			}
		}
	case !d.diverged() && seen.Revision == d.Revision:
		next.Found = 0
	case !d.provisioned && d.Revision != d.svc.Revision && d.whole():
		// An operator may have applied the spec that it runs.
		current := next
		current.Revision, current.Round = d.svc.Revision, d.svc.Round
		if supervisor.DigestOf(r.world.Render(r.driverOf(current).Driver, current, nil).Process, seen.Format).All == seen.Digest.All {
			next = current
		}
	}
	state.Daemons.Put(next)
	return next != d.Daemon
}

// strayIndex finds the daemons with no assignment that an assignment would collide with.
type strayIndex struct {
	byName    map[string]store.Stray
	byOrdinal map[ordinalOf]store.Stray
	services  map[string]bool
}

func indexStrays(strays []store.Stray) strayIndex {
	index := strayIndex{map[string]store.Stray{}, map[ordinalOf]store.Stray{}, map[string]bool{}}
	for _, s := range strays {
		index.byName[s.Daemon], index.byOrdinal[ordinalOf{s.Service, s.Ordinal}], index.services[s.Service] = s, s, true
	}
	return index
}

// usurper returns the stray that has the daemon's name or ordinal.
func (index strayIndex) usurper(d spec.Daemon) (store.Stray, bool) {
	if stray, found := index.byName[d.Name]; found {
		return stray, true
	}
	stray, found := index.byOrdinal[ordinalOf{d.Service, d.Ordinal}]
	return stray, found
}

// awaitsOthers says why a daemon that is not on its host is not installed there: a successor may run elsewhere.
func (r *Reconciler) awaitsOthers(d *daemon) string {
	if stray, found := r.strays.usurper(d.Daemon); found && d.seen.ID == 0 {
		return stray.Daemon + " on " + stray.Host + " has its place and no assignment; orchctl daemon adopt or rm settles that"
	}
	if d.Unverified {
		return "it has not been compared with its host"
	}
	return ""
}
