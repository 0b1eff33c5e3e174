package reconciler

import (
	"fmt"
	"slices"
	"time"

	"github.com/orchd/orchd/internal/mask"
	"github.com/orchd/orchd/internal/scheduler"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
)

// recordRollout notes the end of a rollout: that its revision is good, or that it is taken back.
func (r *Reconciler) recordRollout(state *store.State, view *status.View, svc spec.Service, now time.Time) (rolledBack bool) {
	name := svc.Name()
	summary := view.Services[name]
	restarts := slices.ContainsFunc(view.Plan.For(name).Steps, func(s scheduler.Step) bool { return s.Action == scheduler.Update })
	underway := restarts || slices.ContainsFunc(summary.Members, func(d spec.Daemon) bool { return d.Restarting() && !d.Going() })
	_, suspect := view.Suspect(svc, summary.Members)
	underway = underway || suspect
	svc = r.monitorRevision(state, view, svc, now)
	revision, kept := state.Revision(name, svc.Revision)
	// A revision that has failed is on trial for as long as any of its daemons is in trouble.
	_, unhealthy := view.Unhealthy(svc)
	shaky := slices.ContainsFunc(summary.Members, func(d spec.Daemon) bool { return view.Daemons[d.ID].Shaky })
	underway = underway || revision.Failure != "" && svc.Good != svc.Revision && (unhealthy || shaky)
	switch {
	case svc.Ungated && !underway:
		svc.Ungated = false
	case !kept || svc.Good == svc.Revision || svc.Deleting || svc.Unmanaged:
	case !underway && summary.Ready > 0 && !slices.ContainsFunc(summary.Members, func(d spec.Daemon) bool { return d.Starting() && !d.Going() }):
		svc.Good, revision.Good, revision.Failure = svc.Revision, now, ""
		state.Revisions.Put(revision)
	case underway && svc.Good != 0 && svc.RollsBack() && !state.Paused(name):
		i := slices.IndexFunc(summary.Members, func(d spec.Daemon) bool {
			return d.Revision == svc.Revision && !d.Going() && view.Daemons[d.ID].State == spec.DaemonFailed
		})
		if rolledBack = i >= 0; rolledBack {
			seen := view.Daemons[summary.Members[i].ID]
			revision.Failure = summary.Members[i].Name + ": " + seen.Reason
			state.Revisions.Put(revision)
			good, _ := state.Revision(name, svc.Good)
			svc = svc.Running(good)
			svc.RolledBack = &spec.Rollback{Revision: revision.Number, Cause: revision.Failure, Log: append([]string{}, seen.Log...)}
			if state.HasSecrets(name) {
				svc.RolledBack.Log = mask.PrivateLines(seen.Log)
			}
			message := fmt.Sprintf("from revision %d to %d: %s", revision.Number, good.Number, revision.Failure)
			state.Record(now, store.Event{Type: "RolledBack", Service: name, Message: message})
		}
	}
	state.Services.Put(svc)
	return rolledBack
}
