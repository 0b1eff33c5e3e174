package reconciler

import (
	"slices"
	"time"

	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
)

// monitorRevision takes "good" away from a revision of which a daemon turns out unhealthy within update.monitor.
// It returns the service with the latest good revision that can still run, if there is any.
func (r *Reconciler) monitorRevision(state *store.State, view *status.View, svc spec.Service, now time.Time) spec.Service {
	revision, kept := state.Revision(svc.Name(), svc.Revision)
	if !kept || svc.Good != svc.Revision || svc.Deleting || svc.Unmanaged || !now.Before(revision.Good.Add(svc.Update.MonitorFor())) {
		return svc
	}
	d, found := view.Unhealthy(svc)
	if !found || r.hasNewerSecret(*state, d, revision.Good) {
		return svc
	}
	revision.Good, revision.Failure = time.Time{}, d.Name+": "+view.Daemons[d.ID].Reason
	state.Revisions.Put(revision)
	state.Record(now, store.Event{Type: "RevisionFailed", Service: svc.Name(), Message: revision.Failure})

	var latest spec.Revision
	for _, earlier := range state.RevisionsOf(svc.Name()) {
		if earlier.Good.After(latest.Good) && hasItsSecrets(*state, svc.Running(earlier)) {
			latest = earlier
		}
	}
	svc.Good = latest.Number
	return svc
}

func hasItsSecrets(state store.State, svc spec.Service) bool {
	return !slices.ContainsFunc(svc.Secrets(), func(name string) bool {
		_, stored := state.Secrets.Get(name)
		return !stored
	})
}

// hasNewerSecret reports whether a secret of the daemon's has been set since then, and so may be the cause.
func (r *Reconciler) hasNewerSecret(state store.State, d spec.Daemon, since time.Time) bool {
	return slices.ContainsFunc(r.daemons[d.ID].inputs.secrets, func(name string) bool {
		secret, _ := state.Secrets.Get(name)
		return secret.Updated.After(since)
	})
}
