package control

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
)

// change is the path of every write that may change daemons. It runs edit on the latest state, plans and judges the
// result, and commits it unless this is a dry run. edit may run more than once, and must not wait for anything.
func (c *Control) change(ctx context.Context, caller Caller, opts Options, edit func(*transaction) error) (result Result, err error) {
	// Most writes concern nothing that the leader is still working out, and so need not wait for it.
	result, err = c.changeOn(ctx, caller, opts, c.fleet.LatestView, func(tx *transaction) error {
		err := edit(tx)
		if tx.viewLags(err != nil) {
			return errViewLags
		}
		return err
	})
	if errors.Is(err, errViewLags) {
		return c.changeOn(ctx, caller, opts, c.fleet.View, edit)
	}
	return result, err
}

// changeOn is change, with the observations of one view.
func (c *Control) changeOn(ctx context.Context, caller Caller, opts Options,
	getView func(context.Context) (*status.View, error), edit func(*transaction) error) (result Result, err error) {
	view, err := getView(ctx)
	if err != nil {
		return Result{}, err
	}
	attempt := func(found inspections) (err error) {
		result, err = c.commitOrDryRun(ctx, caller, opts, func(state *store.State) (Result, error) {
			return c.begin(caller, opts, view, state).run(edit, found)
		})
		return err
	}
	err = c.withNewestFormat(ctx, func() error { return c.withInspections(ctx, attempt) })
	return result, err
}

// changeAndRetry is change, after which whatever had failed in the affected services is tried again at once.
func (c *Control) changeAndRetry(ctx context.Context, caller Caller, opts Options, edit func(*transaction) error) (Result, error) {
	result, err := c.change(ctx, caller, opts, edit)
	if err != nil {
		return Result{}, err
	}
	return result, c.retryFailures(ctx, opts, result)
}

func (c *Control) retryFailures(ctx context.Context, opts Options, result Result) error {
	if opts.DryRun {
		return nil
	}
	return c.fleet.Retry(ctx, result.Services)
}

// commitOrDryRun gives a dry run a copy of the state, so that it takes the same path as a commit.
func (c *Control) commitOrDryRun(ctx context.Context, caller Caller, opts Options, edit func(*store.State) (Result, error)) (Result, error) {
	if !opts.DryRun {
		return c.commit(ctx, caller, edit)
	}
	state := c.cfg.Store.State()
	result, err := edit(&state)
	return result, cmp.Or(err, state.CheckFormat())
}

// write commits an edit that concerns no daemon, and so needs no plan. It returns the subject that the edit named.
func (c *Control) write(ctx context.Context, caller Caller, edit func(*transaction) error) (subject string, err error) {
	result, err := c.commit(ctx, caller, func(state *store.State) (Result, error) {
		tx := &transaction{State: state, actor: caller.Actor, now: time.Now(), keyring: c.cfg.Sealing}
		err := edit(tx)
		return Result{Subject: tx.subject}, err
	})
	return result.Subject, err
}

// hostsOnly is the name for which Fleet.Refresh observes hosts and asks no driver.
const hostsOnly = ""

// refresh renews the observations that a plan is most likely to have wrong, including those of the drivers.
func (c *Control) refresh(ctx context.Context, drivers ...string) error {
	for _, driver := range spec.SortedSet(drivers) {
		if err := c.fleet.Refresh(ctx, driver); err != nil {
			return err
		}
	}
	return nil
}
