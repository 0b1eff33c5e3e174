package reconciler

import (
	"slices"
	"time"

	"github.com/orchd/orchd/internal/backoff"
	"github.com/orchd/orchd/internal/disruption"
	"github.com/orchd/orchd/internal/lifecycle"
	"github.com/orchd/orchd/internal/scheduler"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
)

// gateAttempt is the memory of a service's attempts at the gate, for the stops that its plan or a maintenance calls for.
type gateAttempt struct {
	busy     bool
	attempts backoff.Backoff
}

// refusal is the gate's last answer, if it holds the service up.
func (g gateAttempt) refusal() string {
	if g.attempts.Err == nil {
		return ""
	}
	return g.attempts.Err.Error()
}

func (r *Reconciler) dispatchGate(svc *service, now time.Time) {
	summary := r.view.Service(svc.name)
	switch {
	case svc.gate.busy:
	case !summary.AtGate():
		if svc.gate.refusal() != "" {
			r.serviceQueue.add(svc.name)
		}
		svc.gate = gateAttempt{}
	case svc.gate.attempts.Due(now):
		r.tryGate(svc, dependsOnPeers(svc, summary))
	default:
		r.serviceQueue.addAt(svc.name, svc.gate.attempts.At)
	}
}

// dependsOnPeers is false for a daemon that is simply surplus. That one waits for none of the others' hosts.
func dependsOnPeers(svc *service, summary status.Service) bool {
	if svc.policy.HasQuorum() || summary.DeferredStop != nil {
		return true
	}
	return summary.Gated[0].Action == scheduler.Update || summary.Gated[0].Exclusive
}

func (r *Reconciler) tryGate(svc *service, pollHosts bool) {
	svc.gate.busy = true
	r.spawn(func() func() {
		err := r.atGate(r.term, []string{svc.name}, pollHosts, func(view *status.View) error {
			return r.passNext(view, svc.name, pollHosts)
		})
		return func() {
			if err != nil && err.Error() != svc.gate.refusal() {
				r.emit(store.Event{Type: "GateRefused", Service: svc.name, Message: err.Error()})
			}
			svc.gate.busy = false
			svc.gate.attempts.Record(err, time.Now(), lifecycle.IdlePoll)
			r.serviceQueue.add(svc.name)
		}
	})
}

// passNext commits the service's next stop, if it may be made. One that is left undone with no error is tried again at once.
func (r *Reconciler) passNext(view *status.View, service string, polledHosts bool) error {
	switch summary := view.Service(service); {
	case !summary.AtGate():
		return nil
	case !polledHosts && (summary.DeferredStop != nil || summary.Gated[0].Action == scheduler.Update):
		// The plan has changed to one that needs the peers' health as of now.
		return nil
	case summary.DeferredStop != nil:
		return r.passDeferredStop(view, *summary.DeferredStop)
	}
	steps, err := r.agreedSteps(view, service)
	if err != nil {
		return err
	}
	return r.commitGated(service, steps)
}

// passDeferredStop lets a daemon that has run on in maintenance stop, if the gate agrees now.
func (r *Reconciler) passDeferredStop(view *status.View, d spec.Daemon) error {
	if err := r.judge(r.term, view, disruption.Stop(disruption.Maintenance, d)); err != nil {
		return err
	}
	return r.cfg.Store.Update(r.term, func(state *store.State) error {
		if stored, found := state.Daemons.Get(d.Key()); found {
			stored.StopDeferred = false
			state.Daemons.Put(stored)
		}
		return nil
	})
}

// agreedSteps returns all of a service's gated steps if its driver lets their daemons stop together, or else the first.
func (r *Reconciler) agreedSteps(view *status.View, service string) ([]scheduler.Step, error) {
	svc, _ := view.State.Service(service)
	steps := view.Service(service).Gated
	steps = steps[:min(len(steps), maxDriverBatch)]
	if svc.Traits().StopCheck == spec.CheckEachStop {
		steps = steps[:1]
	}
	if svc.Ungated && steps[0].Action == scheduler.Update {
		return steps, nil
	}
	var daemons []spec.Daemon
	for _, step := range steps {
		daemons = append(daemons, step.Daemon)
	}
	cause := disruption.Removal
	if steps[0].Action == scheduler.Update {
		cause = disruption.Rollout
	}
	err := r.okToStop(r.term, view, cause, daemons, nil)
	if err != nil && len(steps) > 1 {
		return steps[:1], r.okToStop(r.term, view, cause, daemons[:1], nil)
	}
	return steps, err
}

// commitGated takes those of the agreed steps that the plan still has. The driver's answer may have taken a while.
func (r *Reconciler) commitGated(service string, agreed []scheduler.Step) error {
	view, err := r.View(r.term)
	if err != nil {
		return err
	}
	steps := slices.DeleteFunc(slices.Clone(view.Service(service).Gated), func(step scheduler.Step) bool {
		return !slices.ContainsFunc(agreed, func(asked scheduler.Step) bool { return asked.Action == step.Action && asked.Daemon == step.Daemon })
	})
	return r.cfg.Store.Update(r.term, func(state *store.State) error {
		if overtaken(view, service, steps, state.ChangesSince(view.State)) {
			return nil
		}
		for _, step := range steps {
			takeStep(state, view, step, time.Now())
		}
		return nil
	})
}
