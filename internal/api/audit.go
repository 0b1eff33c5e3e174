package api

import (
	"context"
	"net/http"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/store"
)

type auditQuery struct {
	After uint64 `query:"after" doc:"Only entries with a higher seq."`
	Last  int    `query:"last" minimum:"0" doc:"Only this many, the newest; 0 for all."`
}

func (a *API) routeAudit() {
	route(a, http.MethodGet, "/v1/audit", "list-audit", "List who changed what, oldest first", a.listAudit)
}

func (a *API) listAudit(_ context.Context, _ call, in *auditQuery) ([]apiv1.AuditEntry, error) {
	entries := a.cfg.Store.State().Trail.Where(func(e store.AuditEntry) bool { return e.Seq > in.After })
	return list(lastOf(entries, in.Last), func(e store.AuditEntry) apiv1.AuditEntry {
		e.Changes = notNil(e.Changes)
		return apiv1.AuditEntry(e)
	}), nil
}
