package api

import (
	"context"
	"time"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/store"
)

// ledger adds to a log entry what has to commit together with the writes in it.
type ledger struct {
	api     *API
	state   *store.State
	entries []store.AuditEntry
}

// audit records what a call has written since base, and reports whether there was anything.
func (l *ledger) audit(c call, base store.State, subject string) (changed bool) {
	if changed = l.state.Differs(base); changed {
		l.entries = append(l.entries, l.state.Audit(time.Now(), store.AuditEntry{
			Actor: c.actor, Token: c.token, Action: c.action, Request: c.line, Subject: subject, Changes: l.api.changesSince(base, *l.state, c.actor),
		}))
	}
	return changed
}

func (l *ledger) remember(c call, out apiv1.Change) {
	if c.request != "" && (out.Changed || c.retried) {
		l.state.Remember(store.Receipt{Request: c.request, Subject: out.Subject, Services: out.Services, Rollouts: out.Rollouts, Idle: !out.Changed})
	}
}

// update is the one way from a request to the store.
func (a *API) update(ctx context.Context, edit func(*ledger) error) error {
	var l ledger
	err := a.cfg.Store.Update(ctx, func(state *store.State) error {
		l = ledger{api: a, state: state}
		return edit(&l)
	})
	for _, e := range l.entries {
		if err == nil {
			a.cfg.Log.Info("audit", "seq", e.Seq, "actor", e.Actor, "token", e.Token, "action", e.Action, "subject", e.Subject, "request", e.Request)
		}
	}
	return err
}

// commit runs edit once, however often the request is sent.
func (a *API) commit(ctx context.Context, edit func(*store.State) (apiv1.Change, error)) (out apiv1.Change, err error) {
	err = a.update(ctx, func(l *ledger) (err error) {
		var done bool
		if out, done = replayed(ctx, *l.state); done {
			return nil
		}
		base := *l.state
		if out, err = edit(l.state); err == nil {
			out.Changed = l.audit(callOf(ctx), base, out.Subject)
			l.remember(callOf(ctx), out)
		}
		return err
	})
	return out, err
}
