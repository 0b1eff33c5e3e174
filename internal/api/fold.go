package api

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/status"
)

// longestGathering bounds the wait for the rest of a burst.
const longestGathering = time.Second

// folds gathers edits of labels and taints, which come in bursts, so that a burst is planned and committed once.
type folds struct {
	mu      sync.Mutex
	waiting []*folded
	// turn is held by whoever commits for the others.
	turn sync.Mutex
}

// folded is one request in a burst. Whoever holds the turn sets the last three.
type folded struct {
	ctx  context.Context
	yes  bool
	edit func(*draft) error

	taken, made bool
	out         apiv1.Change
}

// fold is change for an edit that sets nothing of the draft but its subject. If a burst cannot be made as
// a whole, each of its edits is made alone, and so gets its own question or error.
func (a *API) fold(ctx context.Context, params ChangeParams, edit func(*draft) error) (apiv1.Change, error) {
	if params.DryRun || params.AcceptDowntime {
		return a.change(ctx, params, edit)
	}
	mine := &folded{ctx: ctx, yes: params.Yes, edit: edit}
	a.folds.mu.Lock()
	a.folds.waiting = append(a.folds.waiting, mine)
	a.folds.mu.Unlock()

	if a.awaitBurst(ctx, mine); mine.made {
		return mine.out, nil
	}
	return a.change(ctx, params, edit)
}

func (a *API) awaitBurst(ctx context.Context, mine *folded) {
	a.folds.turn.Lock()
	defer a.folds.turn.Unlock()
	if !mine.taken {
		a.commitBurst(ctx)
	}
}

// commitBurst waits for more edits for as long as a plan takes, which in a small fleet is no time at all.
func (a *API) commitBurst(ctx context.Context) {
	view, err := callOf(ctx).fleet.View(ctx)
	if err == nil {
		time.Sleep(min(view.Cost, longestGathering))
	}
	a.folds.mu.Lock()
	burst := a.folds.waiting
	a.folds.waiting = nil
	a.folds.mu.Unlock()
	committed := false
	defer func() {
		for _, f := range burst {
			f.taken, f.made = true, f.made && committed
		}
	}()
	if err == nil {
		err = a.update(ctx, func(l *ledger) error {
			return a.draftBurst(ctx, view, l, burst)
		})
	}
	committed = err == nil
}

func (a *API) draftBurst(ctx context.Context, view *status.View, l *ledger, burst []*folded) error {
	params := ChangeParams{Yes: !slices.ContainsFunc(burst, func(f *folded) bool { return !f.yes })}
	whole, err := a.newDraft(ctx, params, view, l.state).run(func(d *draft) error {
		requests := map[string]bool{}
		for _, f := range burst {
			c := callOf(f.ctx)
			_, done := replayed(f.ctx, *l.state)
			if f.made = !done && f.ctx.Err() == nil && (c.request == "" || !requests[c.request]); !f.made {
				continue
			}
			base := *l.state
			d.actor, requests[c.request] = c.actor, true
			if err := f.edit(d); err != nil {
				return err
			}
			f.out = apiv1.Change{Subject: d.subject, Changed: l.audit(c, base, d.subject)}
		}
		return nil
	})
	for _, f := range burst {
		if f.made && err == nil {
			f.out.Services, f.out.Rollouts, f.out.Plan = whole.Services, whole.Rollouts, whole.Plan
			l.remember(callOf(f.ctx), f.out)
		}
	}
	return err
}
