package api

import (
	"cmp"
	"context"
	"net/http"
	"strings"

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
