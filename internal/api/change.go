package api

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/scheduler"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
)

// ChangeParams are taken by every write that may change daemons.
type ChangeParams struct {
	WriteParams
	DryRun         bool `query:"dry_run" doc:"Return the plan and change nothing."`
	Yes            bool `query:"yes" doc:"Go ahead where the answer would be 428."`
	AcceptDowntime bool `query:"accept_downtime" doc:"Stop daemons without asking the gate."`
}

// WriteParams are taken by every write.
type WriteParams struct {
	IdempotencyKey string `header:"Idempotency-Key" maxLength:"200" doc:"A write that is sent again with the same key is applied once."`
}

// NamedWrite is a write about the one thing in its path, which concerns no daemon.
type NamedWrite struct {
	NameParam
	WriteParams
}

// NamedChange is a write about the one thing in its path.
type NamedChange struct {
	NameParam
	ChangeParams
}

// replayed returns the answer to a write that has been applied already. A
// handler asks before any check that the write itself would now make fail.
func replayed(ctx context.Context, state store.State) (apiv1.Change, bool) {
	receipt, done := state.Receipts.Get(callOf(ctx).request)
	return apiv1.Change{Changed: !receipt.Idle, Subject: receipt.Subject, Services: notNil(receipt.Services), Rollouts: notNil(receipt.Rollouts), Plan: apiv1.NewPlan()}, done
}

// change runs edit on the latest state, plans the result, and commits it unless this is a dry run.
func (a *API) change(ctx context.Context, params ChangeParams, edit func(*draft) error) (out apiv1.Change, err error) {
	view, err := callOf(ctx).fleet.View(ctx)
	if err != nil {
		return out, err
	}
	write := func(found inspections) (err error) {
		apply := func(state *store.State) (apiv1.Change, error) {
			return a.runWithFolders(ctx, a.newDraft(ctx, params, view, state), edit, found)
		}
		if !params.DryRun {
			out, err = a.commit(ctx, apply)
			return err
		}
		state := a.cfg.Store.State()
		out, err = apply(&state)
		return cmp.Or(err, state.CheckFormat())
	}
	err = a.withNewestFormat(ctx, func() error { return withInspections(ctx, write) })
	return out, err
}

func (a *API) newDraft(ctx context.Context, params ChangeParams, view *status.View, state *store.State) *draft {
	d := &draft{
		State: state, params: params, view: view, facts: view.Facts, sealing: a.cfg.Sealing, vault: a.vaultOf(state), vaultBefore: a.cfg.Vault,
		before: view.Plan, actor: callOf(ctx).actor, now: time.Now(),
	}
	if state.Version != view.State.Version {
		d.before = scheduler.Schedule(view.Input(*state))
	}
	return d
}

// vaultOf has the secrets of a state that is still being written.
func (a *API) vaultOf(state *store.State) *store.Vault {
	return store.NewVault(a.cfg.Sealing, func() (store.State, <-chan struct{}) { return *state, nil })
}

// gated runs a change that stops the daemons once the gate agrees. A refusal leaves nothing to happen later.
func (a *API) gated(ctx context.Context, params ChangeParams, daemons []spec.Daemon, whyNot func(*status.View, []spec.Daemon) string,
	change func() (apiv1.Change, error)) (out apiv1.Change, err error) {
	if _, done := replayed(ctx, a.cfg.Store.State()); done || params.AcceptDowntime || len(daemons) == 0 {
		return change()
	}
	passed := false
	err = callOf(ctx).fleet.Gate(ctx, daemons, whyNot, func() (err error) {
		passed = true
		out, err = change()
		return err
	})
	if _, refused := errors.AsType[*status.Refusal](err); refused && !passed {
		err = overridable(err)
	}
	return out, err
}

func overridable(why error) error {
	return &status.Refusal{Reason: why.Error() + "\n  --accept-downtime overrides this"}
}

// retry follows a change that has been made: what had failed in its services is tried again at once.
func retry(ctx context.Context, params ChangeParams, out apiv1.Change, err error) error {
	if err != nil || params.DryRun {
		return err
	}
	return callOf(ctx).fleet.Retry(ctx, out.Services)
}

// write commits an edit that concerns no daemon, once, and returns the subject that the edit named.
func (a *API) write(ctx context.Context, edit func(*draft) error) (subject string, err error) {
	out, err := a.commit(ctx, func(state *store.State) (apiv1.Change, error) {
		d := &draft{State: state, actor: callOf(ctx).actor, now: time.Now()}
		err := edit(d)
		return apiv1.Change{Subject: d.subject}, err
	})
	return out.Subject, err
}

// refresh has the facts looked at again, those of each of the types included.
func refresh(ctx context.Context, kinds ...string) error {
	for _, kind := range kinds {
		if err := callOf(ctx).fleet.Refresh(ctx, kind); err != nil {
			return err
		}
	}
	return nil
}
