package reconciler

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/orchd/orchd/internal/scheduler"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
)

// gateAttempt is the loop's memory of one service's turn at the gate.
type gateAttempt struct {
	busy    bool
	refusal string
	tries   int
	retryAt time.Time
}

// Gate calls commit if the daemons, all of one service, may stop now. No other
// stop is decided in between. It returns a *status.Refusal if they may not.
func (r *Reconciler) Gate(ctx context.Context, daemons []spec.Daemon, commit func() error) error {
	return r.atGate(ctx, daemons[0].Service, func(view *status.View) error {
		if err := r.okToStop(ctx, view, daemons); err != nil {
			return err
		}
		return commit()
	})
}

// atGate holds the gate and calls decide with the driver's view as of now, since roles may have changed.
func (r *Reconciler) atGate(ctx context.Context, service string, decide func(*status.View) error) error {
	select {
	case r.gate <- struct{}{}:
		defer func() { <-r.gate }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	if err := r.observeNow(ctx, spec.TypeOf(service)); err != nil {
		return err
	}
	view, err := r.View(ctx)
	if err != nil {
		return err
	}
	return decide(view)
}

// okToStop asks about the daemons together with those that have passed the gate but may not have stopped yet.
func (r *Reconciler) okToStop(ctx context.Context, view *status.View, daemons []spec.Daemon) error {
	kind := spec.TypeOf(daemons[0].Service)
	var serving []spec.Daemon
	var names []string
	for _, d := range daemons {
		if why := view.WhyOutOfReach(d); why != "" {
			return &status.Refusal{Reason: why}
		}
		if seen := view.Daemons[d.ID]; seen.Health.Alive || seen.Installed && !seen.HealthKnown {
			serving, names = append(serving, d), append(names, d.Name)
		}
	}
	if len(serving) == 0 {
		return nil
	}
	stopping := view.State.Daemons.Where(func(d spec.Daemon) bool {
		return d.Phase == spec.PhaseRemoving && spec.TypeOf(d.Service) == kind
	})
	if err := r.cfg.Drivers[kind].OkToStop(ctx, r.fleet, append(serving, stopping...)); err != nil {
		return &status.Refusal{Reason: fmt.Sprintf("%s may not stop: %v", strings.Join(names, ", "), err)}
	}
	return nil
}

func (r *Reconciler) dispatchGates(view *status.View) {
	for service, attempt := range r.gates {
		if !attempt.busy && len(view.Services[service].Leaving) == 0 {
			delete(r.gates, service)
		}
	}
	for service, summary := range view.Services {
		if len(summary.Leaving) == 0 {
			continue
		}
		if r.gates[service] == nil {
			r.gates[service] = &gateAttempt{}
		}
		if attempt := r.gates[service]; !attempt.busy && r.due(attempt.retryAt) {
			r.tryGate(service, attempt)
		}
	}
}

func (r *Reconciler) tryGate(service string, attempt *gateAttempt) {
	attempt.busy = true
	r.spawn(func() func() {
		err := r.atGate(r.term, service, func(view *status.View) error { return r.dismissLeaving(view, service) })
		return func() {
			if err == nil {
				*attempt = gateAttempt{}
				return
			}
			tries := attempt.tries + 1
			if attempt.refusal != err.Error() {
				r.events = append(r.events, store.Event{Type: "GateRefused", Service: service, Message: err.Error()})
			}
			*attempt = gateAttempt{refusal: err.Error(), tries: tries, retryAt: time.Now().Add(backoff(tries, idlePoll))}
		}
	})
}

// dismissLeaving lets all of a service's leaving daemons go if they may, or else the first.
func (r *Reconciler) dismissLeaving(view *status.View, service string) error {
	var daemons []spec.Daemon
	for _, step := range view.Services[service].Leaving {
		daemons = append(daemons, step.Daemon)
	}
	if len(daemons) == 0 {
		return nil
	}
	daemons = daemons[:min(len(daemons), maxDriverBatch)]
	err := r.okToStop(r.term, view, daemons)
	if err != nil && len(daemons) > 1 {
		daemons = daemons[:1]
		err = r.okToStop(r.term, view, daemons)
	}
	if err != nil {
		return err
	}
	return r.cfg.Store.Update(r.term, func(state *store.State) error {
		// An operator may have asked for something else while the gate was deciding.
		plan := scheduler.Schedule(view.Input(*state)).For(service)
		for i, d := range daemons {
			if current, ok := state.Daemons.Get(d.Key()); ok && plan.Removes(d.ID) {
				state.Dismiss(time.Now(), current, view.Services[service].Leaving[i].Reason)
			}
		}
		return nil
	})
}
