package control

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
)

// maxBatchWait bounds the wait for the rest of a batch.
const maxBatchWait = time.Second

// batcher gathers edits of labels and taints, which scripts send many at a time, so that they are planned and committed once.
type batcher struct {
	mu      sync.Mutex
	waiting []*batchedEdit
	// committing is held by the request that commits a batch for the others.
	committing sync.Mutex
}

// batchedEdit is one request in a batch.
type batchedEdit struct {
	ctx    context.Context
	caller Caller
	yes    bool
	edit   func(*transaction) error

	// These are guarded by batcher.committing. A batch has taken the edit if tried is set, and committed it if applied is.
	tried, applied bool
	result         Result
}

// changeInBatch is change for an edit that sets nothing of the transaction but its subject. If a batch cannot be
// committed as a whole, each of its edits is made alone, and so gets its own question or error.
func (c *Control) changeInBatch(ctx context.Context, caller Caller, opts Options, edit func(*transaction) error) (Result, error) {
	if opts.DryRun || opts.AcceptDowntime || opts.Confirms != "" {
		return c.change(ctx, caller, opts, edit)
	}
	mine := &batchedEdit{ctx: ctx, caller: caller, yes: opts.Yes, edit: edit}
	c.batcher.add(mine)
	c.awaitBatch(ctx, mine)
	if mine.applied {
		return mine.result, nil
	}
	return c.change(ctx, caller, opts, edit)
}

func (b *batcher) add(edit *batchedEdit) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.waiting = append(b.waiting, edit)
}

func (b *batcher) take() []*batchedEdit {
	b.mu.Lock()
	defer b.mu.Unlock()
	batch := b.waiting
	b.waiting = nil
	return batch
}

// awaitBatch returns once a batch has taken the edit and ended. If no other request has committed one, this one does.
func (c *Control) awaitBatch(ctx context.Context, mine *batchedEdit) {
	c.batcher.committing.Lock()
	defer c.batcher.committing.Unlock()
	if !mine.tried {
		c.commitBatch(ctx)
	}
}

// commitBatch waits for more edits for as long as a plan takes, which in a small fleet is no time at all.
func (c *Control) commitBatch(ctx context.Context) {
	view, err := c.fleet.View(ctx)
	if err == nil {
		time.Sleep(min(view.FleetPlanCost, maxBatchWait))
	}
	batch := c.batcher.take()
	for _, b := range batch {
		b.tried = true
	}
	if err != nil {
		return
	}
	var included []*batchedEdit
	err = c.update(ctx, func(state *store.State) (err error) {
		included = stillWanted(*state, batch)
		return c.runBatch(view, state, included)
	})
	for _, b := range included {
		b.applied = err == nil
	}
}

// stillWanted leaves out the edits whose caller has gone, and the retries of one that is applied or in the batch already.
func stillWanted(state store.State, batch []*batchedEdit) (wanted []*batchedEdit) {
	receipts := map[string]bool{}
	for _, b := range batch {
		_, done := replayed(state, b.caller)
		repeated := b.caller.Receipt != "" && receipts[b.caller.Receipt]
		if !done && !repeated && b.ctx.Err() == nil {
			receipts[b.caller.Receipt] = true
			wanted = append(wanted, b)
		}
	}
	return wanted
}

// runBatch makes the edits in one transaction. Each has its own audit entry and receipt, and all share the plan.
func (c *Control) runBatch(view *status.View, state *store.State, batch []*batchedEdit) error {
	allSayYes := !slices.ContainsFunc(batch, func(b *batchedEdit) bool { return !b.yes })
	tx := c.begin(Caller{}, Options{Yes: allSayYes}, view, state)
	for _, b := range batch {
		base := *state
		tx.actor = b.caller.Actor
		if err := b.edit(tx); err != nil {
			return err
		}
		b.result = Result{Subject: tx.subject, Changed: c.audit(state, base, b.caller, tx.subject)}
	}
	if err := tx.judge(); err != nil {
		return err
	}
	plan := tx.describePlan()
	plan.Warnings = append(plan.Warnings, tx.warnings...)
	for _, b := range batch {
		b.result.Services = tx.affected
		b.result.Plan = plan
		keepReceipt(state, b.caller, b.result)
	}
	return tx.unanswered()
}
