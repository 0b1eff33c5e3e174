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
)

// serviceWrite is the placement controller. It stores the transitions of a service's
// daemons, the service's own state, its rollout, and the steps of its plan that need no gate.
func (r *Reconciler) serviceWrite(svc *service, steps []scheduler.Step, now time.Time) write {
	view := r.view
	summary := view.Service(svc.name)
	transitions := make([]lifecycle.Transition, len(svc.daemons))
	for i, standing := range r.standings(svc) {
		transitions[i] = svc.daemons[i].Advance(svc.daemons[i].decision, standing)
	}
	daemons := svc.daemons
	runs := r.planRuns(svc, now)
	r.queueServiceAt(svc.name, promotionTime(view, svc.name))
	return write{
		edit: func(state *store.State) {
			for _, t := range transitions {
				recordTransition(state, t, now)
			}
			if isFinished(state, view, svc.name) {
				state.ForgetService(svc.name)
				state.Record(now, store.Event{Type: "ServiceDeleted", Service: svc.name, Message: "its daemons are gone"})
				return
			}
			recordStatus(state, summary, now)
			if rolledBack := recordRollout(state, view, svc.name, now); rolledBack {
				return
			}
			if ended := recordHookJob(state, view, svc.name, now); ended {
				return
			}
			runs.record(state, now)
			for _, step := range steps {
				takeStep(state, view, step, now)
			}
		},
		outdated: func(late store.Changes) bool { return overtaken(view, svc.name, steps, late) },
		done: func(stored bool) {
			if !stored {
				r.serviceQueue.add(svc.name)
				return
			}
			for i, t := range transitions {
				daemons[i].Committed(t)
			}
			// An event alone changes no row that would queue it.
			r.uncommitted.services.Add(svc.name)
		},
	}
}

// overtaken reports whether a write since the view concerns the service, a host of its daemons, or what any of its steps was chosen for.
func overtaken(view *status.View, service string, steps []scheduler.Step, late store.Changes) bool {
	if late.Everything || late.Services[service] {
		return true
	}
	// Such a host may be why a daemon moves or is given up, and its rack counts in where the next one goes.
	if slices.ContainsFunc(view.Service(service).Members, func(d spec.Daemon) bool { return late.Inventory[d.Host] }) {
		return true
	}
	for _, step := range steps {
		// An edit of any host may mean that the daemon is wanted after all.
		if step.Action != scheduler.Add && len(late.Inventory) > 0 {
			return true
		}
		if step.Action == scheduler.Add && hostChanged(view, step.Daemon.Host, late) {
			return true
		}
	}
	return false
}

// hostChanged reports whether the host, or any service that has a daemon on it, has been written.
func hostChanged(view *status.View, host string, late store.Changes) bool {
	if late.Inventory[host] || late.Hosts[host] {
		return true
	}
	return len(late.Services) > 0 && slices.ContainsFunc(view.State.DaemonsOn(host), func(d spec.Daemon) bool { return late.Services[d.Service] })
}

// standings returns where each of the service's daemons stands, in their order.
func (r *Reconciler) standings(svc *service) []lifecycle.Standing {
	summary := r.view.Service(svc.name)
	deployed := 0
	for _, d := range svc.daemons {
		if d.Deployed() {
			deployed++
		}
	}
	standings := make([]lifecycle.Standing, len(svc.daemons))
	for i, d := range svc.daemons {
		next := summary.NextToJoin != nil && summary.NextToJoin.ID == d.ID
		standings[i] = lifecycle.Standing{
			Unwanted: summary.Plan.Removes(d.ID), NoneWanted: summary.Plan.Wanted == 0,
			NextToJoin: next, First: next && r.hasNoMember(svc),
			PeerDeployed: deployed > 1 || deployed == 1 && !d.Deployed(),
			HasSite:      d.decision.Status.Present || summary.Ready > 0,
			RunsCurrent:  r.runsCurrent(d), Revision: svc.spec.Revision, RestartRequest: svc.spec.RestartRequest,
		}
	}
	return standings
}

// hasNoMember reports whether a service has none, running or waiting on a disk.
func (r *Reconciler) hasNoMember(svc *service) bool {
	isMember := func(d *daemon) bool { return d.Peer() || d.Fate == spec.Retire }
	holdsMember := func(v spec.Volume) bool { return v.Fate == spec.Retire || v.Fate == spec.Released }
	return !slices.ContainsFunc(svc.daemons, isMember) && !slices.ContainsFunc(r.state.VolumesOf(svc.name), holdsMember)
}

// runsCurrent is as lifecycle.Standing has it. What a driver provisions cannot be compared.
func (r *Reconciler) runsCurrent(d *daemon) bool {
	svc := d.service
	if d.Found == 0 || d.Revision == svc.spec.Revision || svc.policy.Provisions {
		return false
	}
	current := d.assignment()
	current.Revision, current.RestartRequest = svc.spec.Revision, svc.spec.RestartRequest
	digest := digestsOf(r.world.Render(svc.driver.Driver, current, nil).Process)
	return digest(d.Seen().Format).All == d.Seen().Digest.All
}

func recordTransition(state *store.State, t lifecycle.Transition, now time.Time) {
	switch t.Kind {
	case lifecycle.Forget:
		state.Forget(now, t.Next)
	case lifecycle.Abandon:
		state.Dismiss(now, t.Next, lifecycle.Removal{Reason: t.Message, Abandoned: true})
	case lifecycle.Store:
		state.Daemons.Put(t.Next)
		if t.Event != "" {
			state.Record(now, store.DaemonEvent(t.Next, t.Event, t.Message))
		}
	}
}

// isFinished reports whether a deleted service has nothing left: no daemon, no run, no data to purge, and nothing to dismantle.
func isFinished(state *store.State, view *status.View, service string) bool {
	stored, _ := state.Statuses.Get(service)
	if stored.State != spec.ServiceDeleting || len(view.Service(service).Members) > 0 || view.ServiceFacts(service).Setup != nil {
		return false
	}
	if _, hookRuns := state.HookJobOf(service); hookRuns || state.LastRun(service).Active() {
		return false
	}
	return !slices.ContainsFunc(state.VolumesOf(service), func(v spec.Volume) bool { return v.Fate == spec.Purge })
}

// recordStatus takes the service one state toward its target. The next sync takes another if one is needed.
func recordStatus(state *store.State, summary status.Service, now time.Time) {
	stored, _ := state.Statuses.Get(summary.Plan.Service)
	from := cmp.Or(stored.State, spec.ServiceNew)
	if to := from.Toward(summary.Target); to != from {
		state.SetStatus(now, summary.Plan.Service, to, summary.Reason)
	}
}

// takeStep commits a step that has passed the gate, or needs none.
func takeStep(state *store.State, view *status.View, step scheduler.Step, now time.Time) {
	if step.Action == scheduler.Add {
		state.Assign(now, step.Daemon, step.Reason)
		return
	}
	d, _ := state.Daemons.Get(step.Daemon.Key())
	if step.KeepsRevision {
		state.RestartAs(now, d, d.Revision, step.Reason)
		return
	}
	if step.Action == scheduler.Update {
		state.Restart(now, d, step.Reason)
		return
	}
	svc, _ := state.Service(d.Service)
	state.Dismiss(now, d, lifecycle.Removal{
		Reason:    step.Reason,
		Last:      view.PlanOf(d.Service).Wanted == 0,
		Abandoned: view.Daemon(d).Lost && !svc.Traits().Stateful,
	})
}

// secretsWrite stores which secrets a service is given before any host gets them, so that its output is masked from the first line.
// It is never put off, since the daemons are installed whether or not the service's other writes are.
func (r *Reconciler) secretsWrite(svc *service) write {
	return write{edit: func(state *store.State) {
		if state.Format() == 1 {
			return
		}
		newest := map[string]spec.DaemonID{}
		for _, d := range svc.daemons {
			if d.Diverged() {
				state.GiveUnknownSecret(d.assignment())
			}
			for _, name := range d.Wanted().Secrets {
				newest[name] = d.ID
			}
		}
		for name, id := range newest {
			state.GiveSecret(svc.name, name, id)
		}
		state.ForgetGivenSecrets(svc.name)
	}}
}
