package control

import (
	"context"
	"errors"

	"github.com/orchd/orchd/internal/store"
)

// update is the one way from a verb to the store. What edit adds to the audit log is also logged, once it has committed.
func (c *Control) update(ctx context.Context, edit func(*store.State) error) error {
	var audited []store.AuditEntry
	err := c.updateOutsideLock(ctx, func(state *store.State) error {
		base := state.Trail
		err := edit(state)
		audited = state.Trail.ChangedFrom(base)
		return err
	})
	if err != nil {
		return err
	}
	for _, e := range audited {
		c.cfg.Log.Info("audit", "seq", e.Seq, "actor", e.Actor, "token", e.Token, "action", e.Action, "subject", e.Subject, "request", e.Request)
	}
	return nil
}

// optimisticAttempts is how often a write is worked out beside the others before it makes them wait.
const optimisticAttempts = 3

var errOvertaken = errors.New("another write came first")

// updateOutsideLock runs edit, with its plan, on a copy of the state, and takes the store's lock only to commit the result.
// It starts over if another write has landed meanwhile. One that keeps being overtaken runs under the lock, so that it ends.
func (c *Control) updateOutsideLock(ctx context.Context, edit func(*store.State) error) error {
	for range optimisticAttempts {
		edited := c.cfg.Store.State()
		if err := edit(&edited); err != nil {
			return err
		}
		err := c.cfg.Store.Update(ctx, func(state *store.State) error {
			if state.Version != edited.Version {
				return errOvertaken
			}
			*state = edited
			return nil
		})
		if !errors.Is(err, errOvertaken) {
			return err
		}
	}
	return c.cfg.Store.Update(ctx, edit)
}

// commit applies edit once, however often the request is sent. The audit entry and the receipt commit with it.
func (c *Control) commit(ctx context.Context, caller Caller, edit func(*store.State) (Result, error)) (result Result, err error) {
	err = c.update(ctx, func(state *store.State) (err error) {
		if earlier, done := replayed(*state, caller); done {
			result = earlier
			return nil
		}
		base := *state
		result, err = edit(state)
		if err != nil {
			return err
		}
		result.Changed = c.audit(state, base, caller, result.Subject)
		keepReceipt(state, caller, result)
		return nil
	})
	return result, err
}

// replayed returns the answer to a write that has been applied already.
// A verb calls it before any check that its own earlier write would now make fail.
func replayed(state store.State, caller Caller) (result Result, done bool) {
	receipt, done := state.Receipts.Get(caller.Receipt)
	if !done {
		return Result{}, false
	}
	return Result{Changed: !receipt.Idle, Subject: receipt.Subject, Services: receipt.Services, Rollouts: receipt.Rollouts, Replayed: true, acts: receipt.Acts}, true
}

// keepReceipt also remembers a retry that changed nothing, so that an earlier copy which arrives late does nothing either.
func keepReceipt(state *store.State, caller Caller, result Result) {
	if caller.Receipt == "" || !result.Changed && !caller.Retried {
		return
	}
	state.Remember(store.Receipt{
		Request: caller.Receipt, Subject: result.Subject, Services: result.Services, Rollouts: result.Rollouts,
		Idle: !result.Changed, Acts: result.acts,
	})
}
