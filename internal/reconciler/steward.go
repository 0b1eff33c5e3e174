package reconciler

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/orchd/orchd/internal/disruption"
	"github.com/orchd/orchd/internal/lifecycle"
	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
)

// steward implements services.Steward. Any goroutine may use it.
type steward struct {
	*fleet
	r      *Reconciler
	driver *driver
	// tending ends with the term, or with the driver's service.
	tending context.Context
}

func (s steward) Go(job func(ctx context.Context)) {
	s.r.spawn(func() func() {
		job(s.tending)
		return func() { s.r.askTender(s.driver) }
	})
}

func (s steward) Paused(service string) bool { return s.state().Paused(service) }

func (s steward) Progress(service string) (spec.Progress, string) {
	summary := s.view().Service(service)
	if summary.Progress == "" {
		return spec.Working, "it has yet to be planned"
	}
	return summary.Progress, summary.Reason
}

func (s steward) Require(ctx context.Context, host string, required spec.Requires) error {
	machine, err := s.machine(host)
	if err != nil {
		return err
	}
	outcomes, err := machine.Require(ctx, []spec.Requires{required}, true)
	switch {
	case err != nil:
		return err
	case outcomes[0].LockHolder != "":
		return fmt.Errorf("%s holds the package lock: %w", outcomes[0].LockHolder, spec.ErrUnavailable)
	}
	return outcomes[0].Failure
}

func (s steward) Note(ctx context.Context, e services.Event) error {
	return s.cfg.Store.Update(ctx, func(state *store.State) error {
		state.Record(time.Now(), store.DriverEvent(e))
		return nil
	})
}

func (s steward) Assign(ctx context.Context, d spec.Daemon, reason string) error {
	// A newer assignment could not start beside the orphan, and would keep that from being adopted.
	if slices.ContainsFunc(s.view().Host(d.Host).Orphans, func(o store.Orphan) bool { return o.Daemon == d.Name }) {
		return fmt.Errorf("the name %s is %w, since a daemon with no assignment has it on %s; run orchctl daemon adopt %[1]s", d.Name, spec.ErrUnavailable, d.Host)
	}
	return s.cfg.Store.Update(ctx, func(state *store.State) error {
		svc, exists := state.Service(d.Service)
		_, enrolled := state.Host(d.Host)
		switch {
		case !exists || svc.Deleting:
			return fmt.Errorf("service %s is deleted", d.Service)
		case !enrolled:
			return fmt.Errorf("%s is not enrolled", d.Host)
		case len(state.DaemonsNamed(d.Name)) > 0:
			return nil
		}
		d.Revision, d.RestartRequest = svc.Revision, svc.RestartRequest
		d.Why = reason
		state.Assign(time.Now(), d, reason)
		return nil
	})
}

func (s steward) TakeOver(ctx context.Context, d spec.Daemon, acceptDowntime bool) error {
	return s.r.atGate(ctx, []string{d.Service}, false, func(view *status.View) error {
		group := view.Group(d.Service)
		if !acceptDowntime {
			if err := s.r.askDriver(ctx, view, group, disruption.Restart, []spec.Daemon{d}, nil); err != nil {
				return &disruption.Refusal{Reason: fmt.Sprintf("%s may not stop: %v", d.Name, err)}
			}
		}
		return s.Assign(ctx, lifecycle.TakenOver(d, group.Traits), "it ran there already")
	})
}

func (s steward) Dismiss(ctx context.Context, d spec.Daemon, reason string) error {
	return s.r.Gate(ctx, disruption.Stop(disruption.Removal, d), func(*status.View) error {
		return s.cfg.Store.Update(ctx, func(state *store.State) error {
			if stored, exists := state.Daemons.Get(d.Key()); exists && !stored.Going() {
				state.Dismiss(time.Now(), stored, lifecycle.Removal{Reason: reason})
			}
			return nil
		})
	})
}

func (s steward) Manage(ctx context.Context, service string) error {
	return s.cfg.Store.Update(ctx, func(state *store.State) error {
		if svc, exists := state.Service(service); exists && svc.Unmanaged {
			svc.Unmanaged = false
			state.Services.Put(svc)
			state.Record(time.Now(), store.Event{Type: "ServiceManaged", Service: service, Message: "its daemons have been taken over"})
		}
		return nil
	})
}
