package reconciler

import (
	"cmp"
	"time"

	"github.com/orchd/orchd/internal/scheduler"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
)

// maxSteps keeps one log entry well under the size that Raft handles best.
const maxSteps = 400

// record writes what the view calls for. It writes nothing for a fleet at rest.
func (r *Reconciler) record(state *store.State, view *status.View) {
	now := time.Now().UTC()
	r.recordOutages(state, now)
	r.recordDaemons(state, view, now)
	budget := maxSteps
	for svc := range view.State.Services.All() {
		recordStatus(state, svc, view.Services[svc.Name()], now)
		plan := view.Plan.For(svc.Name())
		for _, step := range plan.Steps {
			switch {
			case budget == 0:
				continue
			case step.Action == scheduler.Add:
				state.Assign(now, step.Daemon, step.Reason)
			case plan.Wanted == 0: // no daemon is to survive, so there is nothing for the gate to protect
				d, _ := state.Daemons.Get(step.Daemon.Key())
				state.Dismiss(now, d, step.Reason)
			default:
				continue
			}
			budget--
		}
	}
	for _, event := range r.events {
		state.Record(now, event)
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
		case d.released:
			state.Daemons.Delete(d.Key())
			state.Record(now, store.DaemonEvent(assigned, "DaemonRemoved", "nothing is left of it"))
		case seen.State == spec.DaemonRunning && (assigned.Phase == spec.PhaseAssigned || d.reported):
			assigned.Phase, d.reported = spec.PhaseDeployed, false
			state.Daemons.Put(assigned)
			state.Record(now, store.DaemonEvent(assigned, "DaemonReady", seen.Reason))
		case seen.Progress == spec.Failed && !d.reported:
			d.reported = true
			state.Record(now, store.DaemonEvent(assigned, "DaemonFailed", seen.Reason))
		}
	}
}

// recordStatus takes one step of the lifecycle; the next pass takes another if one is needed.
func recordStatus(state *store.State, svc spec.Service, summary status.Service, now time.Time) {
	name := svc.Name()
	stored, _ := state.Statuses.Get(name)
	from := cmp.Or(stored.State, spec.ServiceNew)
	if from == spec.ServiceDeleting && len(summary.Members) == 0 {
		state.Services.Delete(name)
		state.Statuses.Delete(name)
		state.Record(now, store.Event{Type: "ServiceDeleted", Service: name, Message: "its daemons are gone"})
	} else if to := from.Toward(summary.Target); to != from {
		state.SetStatus(now, name, to, summary.Reason)
	}
}
