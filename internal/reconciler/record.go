package reconciler

import (
	"cmp"
	"slices"
	"time"

	"github.com/orchd/orchd/internal/lifecycle"
	"github.com/orchd/orchd/internal/scheduler"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
	"github.com/orchd/orchd/internal/supervisor"
)

// maxSteps keeps one log entry well under the size that Raft handles best.
const maxSteps = 400

// record writes what the view calls for. It writes nothing for a fleet at rest.
func (r *Reconciler) record(state *store.State, view *status.View) {
	now := time.Now().UTC()
	r.recordOutages(state, now)
	r.recordDaemons(state, view, now)
	r.recordDisposed(state, now)
	r.recordGivenSecrets(state)
	recordSightings(state, view)
	budget := maxSteps
	for svc := range view.State.Services.All() {
		summary := view.Services[svc.Name()]
		if recordStatus(state, view, svc, now) || r.recordRollout(state, view, svc, now) {
			continue
		}
		for _, step := range summary.Due[:min(budget, len(summary.Due))] {
			takeStep(state, view, step, now)
			budget--
		}
	}
	recordRetired(state, now)
	for _, event := range r.events {
		state.Record(now, event)
	}
}

// takeStep commits a step that has passed the gate, or needs none.
func takeStep(state *store.State, view *status.View, step scheduler.Step, now time.Time) {
	d, _ := state.Daemons.Get(step.Daemon.Key())
	svc, _ := state.Services.Get(step.Daemon.Service)
	switch step.Action {
	case scheduler.Add:
		state.Assign(now, step.Daemon, step.Reason)
	case scheduler.Update:
		state.Restart(now, d, step.Reason)
	case scheduler.Remove:
		state.Dismiss(now, d, lifecycle.Removal{
			Reason: step.Reason, Last: view.Plan.For(d.Service).Wanted == 0, Abandoned: view.Daemons[d.ID].Lost && !svc.Traits().Stateful,
		})
	}
}

func (r *Reconciler) recordOutages(state *store.State, now time.Time) {
	for _, name := range state.Hosts.Keys() {
		h := r.hosts[name]
		outage, down := state.Outages.Get(h.Name)
		switch {
		case down && h.usable():
			state.Outages.Delete(h.Name)
			state.Record(now, store.Event{Type: "HostOnline", Host: h.Name, Message: "it answers again"})
		case h.err != nil && (!down || outage.Lost != h.lost()):
			kind := "HostError"
			if h.lost() {
				kind = "HostOffline"
			}
			state.Outages.Put(store.Outage{Host: h.Name, Since: now, Lost: h.lost()})
			state.Record(now, store.Event{Type: kind, Host: h.Name, Message: h.status().Reason})
		}
	}
}

func (r *Reconciler) recordDaemons(state *store.State, view *status.View, now time.Time) {
	for assigned := range view.State.Daemons.All() {
		d, seen := r.daemons[assigned.ID], view.Daemons[assigned.ID]
		switch {
		case d.released || d.gone && !d.provisioned:
			if d.data.found == supervisor.FolderFilled && assigned.Data == spec.DataMade {
				assigned.Data = spec.DataHeld // it wrote its first files as it stopped
			}
			state.Forget(now, assigned)
		case r.recordFound(state, d) || recordData(state, d) || recordLoss(state, seen, d, now) || r.recordMember(state, view, d, now):
		case seen.State == spec.DaemonRunning && (assigned.Starting() || d.reported && seen.Progress != spec.Failed):
			assigned, d.reported = lifecycle.Fire(assigned, lifecycle.Ready), false
			state.Daemons.Put(assigned)
			state.Record(now, store.DaemonEvent(assigned, "DaemonReady", cmp.Or(seen.Reason, "it is ready")))
		case seen.Progress == spec.Failed && !d.reported:
			d.reported = true
			state.Record(now, store.DaemonEvent(assigned, "DaemonFailed", seen.Reason))
		}
	}
}

// recordStatus takes one step of the lifecycle; the next pass takes another if one is needed.
func recordStatus(state *store.State, view *status.View, svc spec.Service, now time.Time) (deleted bool) {
	name := svc.Name()
	summary := view.Services[name]
	_, dismantling := view.Setups[name]
	stored, _ := state.Statuses.Get(name)
	from := cmp.Or(stored.State, spec.ServiceNew)
	purging := slices.ContainsFunc(state.VolumesOf(name), func(v spec.Volume) bool { return v.Fate == spec.Purge })
	if deleted = from == spec.ServiceDeleting && len(summary.Members) == 0 && !purging && !dismantling; deleted {
		for _, revision := range state.RevisionsOf(name) {
			state.Revisions.Delete(revision.Key())
		}
		state.Services.Delete(name)
		state.Statuses.Delete(name)
		state.Record(now, store.Event{Type: "ServiceDeleted", Service: name, Message: "its daemons are gone"})
	} else if to := from.Toward(summary.Target); to != from {
		state.SetStatus(now, name, to, summary.Reason)
	}
	return deleted
}
