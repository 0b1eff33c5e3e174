package api

import (
	"cmp"
	"context"
	"net/http"
	"strings"
	"time"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/spec/specfile"
	"github.com/orchd/orchd/internal/store"
)

type auditQuery struct {
	After uint64 `query:"after" doc:"Only entries with a higher seq."`
	Last  int    `query:"last" minimum:"0" doc:"Only this many, the newest; 0 for all."`
}

func (a *API) routeAudit() {
	route(a, http.MethodGet, "/v1/audit", "list-audit", "List who changed what, oldest first",
		func(_ context.Context, in *auditQuery) ([]apiv1.AuditEntry, error) {
			entries := a.cfg.Store.State().Trail.Where(func(e store.AuditEntry) bool { return e.Seq > in.After })
			if in.Last > 0 {
				entries = entries[max(0, len(entries)-in.Last):]
			}
			return list(entries, func(e store.AuditEntry) apiv1.AuditEntry {
				e.Changes = notNil(e.Changes)
				return apiv1.AuditEntry(e)
			}), nil
		})
}

// commit is the one way from a request to the store. It runs edit once, however often the request is
// sent, and puts its receipt and its audit entry in the same log entry as what it has written.
func (a *API) commit(ctx context.Context, edit func(*store.State) (apiv1.Change, error)) (out apiv1.Change, err error) {
	c := callOf(ctx)
	var entry store.AuditEntry
	err = a.cfg.Store.Update(ctx, func(state *store.State) (err error) {
		var done bool
		entry = store.AuditEntry{}
		if out, done = replayed(ctx, *state); done {
			return nil
		}
		base := *state
		if out, err = edit(state); err != nil {
			return err
		}
		changed := state.Differs(base)
		if changed {
			entry = state.Audit(time.Now(), store.AuditEntry{
				Actor: c.actor, Token: c.token, Action: c.action, Request: c.line, Subject: out.Subject, Changes: a.changesSince(base, *state, c.actor),
			})
		}
		if c.request != "" && (changed || c.retried) {
			state.Remember(store.Receipt{Request: c.request, Subject: out.Subject, Services: out.Services, Rollouts: out.Rollouts, Idle: !changed})
		}
		return nil
	})
	if err == nil && entry.Seq != 0 {
		a.cfg.Log.Info("audit", "seq", entry.Seq, "actor", entry.Actor, "token", entry.Token, "action", entry.Action, "subject", entry.Subject, "request", entry.Request)
	}
	return out, err
}

// changesSince has a write's events, and the lines that it changed in the services' specs.
func (a *API) changesSince(base, state store.State, actor string) (lines []string) {
	for seq := base.Counters.Event + 1; seq <= state.Counters.Event; seq++ {
		if e, kept := state.Events.Get(store.Event{Seq: seq}.Key()); kept {
			lines = append(lines, strings.TrimSpace(e.Type+" "+cmp.Or(e.Daemon, e.Service, e.Host))+": "+strings.TrimSuffix(e.Message, ", by "+actor))
		}
	}
	vault := a.vaultOf(&state)
	for _, line := range diffTable("", base.Services, state.Services, specfile.ForService) {
		if (line[0] == '+' || line[0] == '-') && !strings.HasPrefix(line, "--- ") {
			lines = append(lines, vault.Mask(line))
		}
	}
	return lines
}
