package control

import (
	"context"
	"errors"
	"slices"

	"github.com/orchd/orchd/internal/scheduler"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
)

var errNeedsObservations = errors.New("the write has to wait for the hosts' answers")

// changeEarly is change for a new leader that has yet to hear from its hosts, which takes seconds if one is slow or gone.
// It is for an edit that writes only what is wanted, and reads no observation. The reconciler acts on that no sooner than on any other.
//
// If done is false, the caller has to take the usual path. So only that path refuses a write, or asks about it.
func (c *Control) changeEarly(ctx context.Context, caller Caller, opts Options, edit func(*transaction) error) (result Result, done bool) {
	if opts.DryRun || opts.AcceptDowntime || !c.fleet.WarmingUp() {
		return Result{}, false
	}
	// Each plans the whole fleet, so they take turns, and those that are left when the leader has its own plan use that.
	c.early.Lock()
	defer c.early.Unlock()
	if !c.fleet.WarmingUp() {
		return Result{}, false
	}
	view := status.Presumed(c.cfg.Store.State())
	result, err := c.commit(ctx, caller, func(state *store.State) (Result, error) {
		tx := c.begin(caller, opts, view, state)
		// With no inspections, a write that would give a daemon a data folder fails here.
		result, err := tx.run(edit, inspections{})
		if err == nil && tx.needsObservations() {
			err = errNeedsObservations
		}
		return result, err
	})
	return result, err == nil
}

// needsObservations reports whether the hosts' answers might make a planned write cost daemons unasked, or concern other services.
func (tx *transaction) needsObservations() bool {
	if len(tx.questions) > 0 || tx.viewLags(false) {
		return true
	}
	// There may be room for these on a host whose size is not known yet.
	if slices.ContainsFunc(tx.after.Replanned, func(name string) bool { return tx.after.PlanOf(name).Pending > 0 }) {
		return true
	}
	isRemoval := func(step scheduler.Step) bool { return step.Action == scheduler.Remove }
	for _, name := range tx.affected {
		svc, _ := tx.Service(name)
		// A move is a loss if the new host turns out to be unfit.
		mayLose := !tx.losses.intended && slices.ContainsFunc(tx.after.PlanOf(name).Steps, isRemoval)
		if mayLose || !svc.Traits().SelfContained {
			return true
		}
	}
	return false
}
