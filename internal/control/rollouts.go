package control

import (
	"context"
	"slices"

	"github.com/orchd/orchd/internal/disruption"
	"github.com/orchd/orchd/internal/scheduler"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
)

// Rollouts lists a service's kept rollouts, oldest first. With no name, it lists those of every service.
func Rollouts(state store.State, service string) ([]spec.Rollout, error) {
	if service == "" {
		return slices.Collect(state.Rollouts.All()), nil
	}
	if _, err := FindService(state, service); err != nil {
		return nil, err
	}
	return state.RolloutsOf(service), nil
}

// changeService runs an edit of a stored service that is not being deleted.
func (c *Control) changeService(ctx context.Context, caller Caller, opts Options, name string, edit func(*transaction, spec.Service) error) (Result, error) {
	return c.changeAndRetry(ctx, caller, opts, func(tx *transaction) error {
		stored, err := FindService(*tx.State, name)
		if err != nil {
			return err
		}
		svc, err := tx.openService(stored)
		if err != nil {
			return err
		}
		tx.subject = name
		return edit(tx, svc)
	})
}

// RollBack takes a service back to a kept revision, or if that is 0, to the last good one other than the current.
func (c *Control) RollBack(ctx context.Context, caller Caller, opts Options, service string, revision int) (Result, error) {
	return c.changeService(ctx, caller, opts, service, func(tx *transaction, svc spec.Service) error {
		target, err := tx.rollbackTarget(svc, revision)
		if err != nil {
			return err
		}
		if err := tx.putSpecAndRetryHook(svc.Running(target)); err != nil {
			return err
		}
		if !target.Good.IsZero() {
			tx.skipCanaries(service)
		}
		return nil
	})
}

func (tx *transaction) rollbackTarget(svc spec.Service, number int) (target spec.Revision, err error) {
	if number != 0 {
		target, kept := tx.Revision(svc.Name(), number)
		if !kept {
			return target, invalidf("%s has no revision %d to go back to; see orchctl service history %[1]s", svc.Name(), number)
		}
		return target, nil
	}
	for _, r := range tx.RevisionsOf(svc.Name()) {
		if r.Number != svc.Revision && r.Good.After(target.Good) {
			target = r
		}
	}
	if target.Number == 0 {
		return target, invalidf("%s has no other revision that was ever good; see orchctl service history %[1]s", svc.Name())
	}
	return target, nil
}

// RestartService restarts a service's daemons in turn. It asks the gate about the first,
// so that a restart which cannot begin is refused, and not left waiting.
func (c *Control) RestartService(ctx context.Context, caller Caller, opts Options, service string) (Result, error) {
	view, err := c.fleet.View(ctx)
	if err != nil {
		return Result{}, err
	}
	request := disruption.Stop(disruption.Rollout, firstToRestart(view, service)...)
	return c.gated(ctx, caller, opts, request, func(*status.View) (Result, error) {
		return c.changeService(ctx, caller, opts, service, func(tx *transaction, svc spec.Service) error {
			if svc.Job != nil {
				return errIsJob(svc)
			}
			if svc.Stopped {
				return invalidf("%s is stopped; orchctl service start %[1]s starts it", service)
			}
			tx.restartService(svc, "every daemon")
			return nil
		})
	})
}

// firstToRestart prefers a standby. It is empty unless every daemon is ready, since one that is down goes first and needs no gate.
func firstToRestart(view *status.View, service string) []spec.Daemon {
	summary := view.Service(service)
	if summary.Ready == 0 || summary.Ready < len(summary.Members) {
		return nil
	}
	for _, d := range summary.Members {
		if !view.Daemon(d).Health.Active {
			return []spec.Daemon{d}
		}
	}
	return summary.Members[:1]
}

// restartService asks for a restart of every daemon, which the reconciler takes through the gate in turn.
func (tx *transaction) restartService(svc spec.Service, why string) {
	svc.RestartRequest++
	tx.Services.Put(svc)
	tx.record(store.Event{Type: "RestartRequested", Service: svc.Name(), Message: why})
}

// Rebalance makes the fewest moves that give a service the best balance.
func (c *Control) Rebalance(ctx context.Context, caller Caller, opts Options, service string) (Result, error) {
	if err := c.refresh(ctx, spec.TypeOf(service)); err != nil {
		return Result{}, err
	}
	return c.changeService(ctx, caller, opts, service, func(tx *transaction, svc spec.Service) error {
		if err := checkPlacedByScheduler(svc); err != nil {
			return err
		}
		successors, err := scheduler.Rebalance(tx.schedulerInput(), service)
		if err != nil {
			return invalid(err)
		}
		for _, successor := range successors {
			if err := tx.assignSuccessor(successor); err != nil {
				return err
			}
		}
		return nil
	})
}

func (tx *transaction) assignSuccessor(d spec.Daemon) error {
	_, err := tx.assign(d, d.Why+", by "+tx.actor)
	return err
}
