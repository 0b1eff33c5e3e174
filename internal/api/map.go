package api

import (
	"context"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
)

const (
	// mapPoll is below longPoll, since its answer is how the page knows that the server is still there.
	mapPoll   = 10 * time.Second
	mapEvents = 40
)

type mapQuery struct {
	Seen     string `header:"If-None-Match" doc:"The ETag of the last answer."`
	Encoding string `header:"Accept-Encoding"`
	Wait     bool   `query:"wait" doc:"If the map still has that ETag, wait a while for it to change."`
}

type mapResponse struct {
	Status   int
	Tag      string `header:"ETag"`
	Type     string `header:"Content-Type"`
	Encoding string `header:"Content-Encoding"`
	Cache    string `header:"Cache-Control"`
	Body     []byte
}

func (a *API) routeMap() {
	op := a.describe(http.MethodGet, "/v1/map", "get-map", "Show racks, hosts, daemons, services and problems, as the web page does")
	schema := a.routes.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[apiv1.Map](), true, "")
	op.Responses = map[string]*huma.Response{
		"200": {Description: "OK", Content: map[string]*huma.MediaType{"application/json": {Schema: schema}}},
		"304": {Description: "It has not changed."},
	}
	cache := &mapCache{render: a.renderMap}
	huma.Register(a.routes, op, func(ctx context.Context, in *mapQuery) (*mapResponse, error) {
		return a.getMap(ctx, callOf(ctx), cache, in)
	})
}

func (a *API) getMap(ctx context.Context, c call, cache *mapCache, in *mapQuery) (*mapResponse, error) {
	timeout := mapPoll
	if c.leaderless() || !in.Wait {
		timeout = 0
	}
	m, err := cache.await(ctx, c.fleet, in.Seen, timeout)
	if err != nil {
		return nil, toHTTP(err)
	}
	if _, live := liveToken(a.cfg.Store.State(), c.caller.Token, time.Now()); !live && !c.caller.Trusted {
		return nil, huma.Error401Unauthorized("the token has just expired or been revoked")
	}
	out := &mapResponse{Status: http.StatusOK, Tag: m.tag, Type: "application/json", Cache: "no-store"}
	switch {
	case m.tag == in.Seen:
		out.Status = http.StatusNotModified
	case strings.Contains(in.Encoding, "gzip"):
		out.Encoding = "gzip"
		out.Body = m.gzip
	default:
		out.Body = m.plain
	}
	return out, nil
}

func (a *API) renderMap(ctx context.Context, view *status.View) apiv1.Map {
	servers := a.cfg.Control.ServersByHeartbeat()
	cluster := apiv1.Cluster{Leader: a.cfg.Name, Format: view.State.Format(), Servers: list(servers, renderServer)}
	if view.Leaderless {
		servers = a.cfg.Control.AskAboutBackups(ctx, a.cfg.Control.ProbeServers(ctx))
		cluster = a.renderCluster(servers)
	}
	diagnosis := a.cfg.Control.Diagnose(view, servers)
	return apiv1.Map{
		Cluster:    cluster,
		Racks:      renderRacks(view),
		Services:   list(slices.Collect(view.State.Services.All()), func(svc spec.Service) apiv1.MapService { return renderMapService(view, svc) }),
		Storage:    list(view.Storage, renderMapStorage),
		Operations: renderOperations(view.State, view.State.OpenOperations()),
		Problems:   list(diagnosis.Problems, renderProblem),
		Warnings:   notNil(diagnosis.Warnings),
		Events:     newestEvents(view.State),
	}
}

func renderMapService(view *status.View, svc spec.Service) apiv1.MapService {
	plan := view.PlanOf(svc.Name())
	return apiv1.MapService{
		Service: renderService(view, svc), Pending: apiv1.PendingOf(plan), Warnings: notNil(plan.Warnings),
		RolledBack: svc.RolledBack, Canaries: view.Service(svc.Name()).Release.Canaries,
	}
}

func renderRacks(view *status.View) []apiv1.MapRack {
	daemons := map[string][]apiv1.MapDaemon{}
	for svc := range view.State.Services.All() {
		for _, d := range view.Service(svc.Name()).Members {
			seen := view.Daemon(d)
			daemons[d.Host] = append(daemons[d.Host], apiv1.MapDaemon{
				Name: d.Name, Service: d.Service, Ordinal: d.Ordinal, State: seen.State, Reason: seen.Reason, Role: seen.Health.Role, Revision: d.Revision,
			})
		}
	}
	racks := map[inventory.RackID][]apiv1.MapHost{}
	for h := range view.State.Hosts.All() {
		seen := view.Host(h.Name)
		racks[h.RackID()] = append(racks[h.RackID()], apiv1.MapHost{
			Name: h.Name, Addr: h.Addr, Reach: string(seen.State), Status: string(h.Status), Reason: seen.Reason, Daemons: notNil(daemons[h.Name]),
		})
	}
	return list(slices.SortedFunc(maps.Keys(racks), inventory.RackID.Compare), func(id inventory.RackID) apiv1.MapRack {
		return apiv1.MapRack{Name: id.String(), Hosts: racks[id]}
	})
}

func newestEvents(state store.State) []apiv1.Event {
	events := state.Events.Where(func(e store.Event) bool { return e.Seq+mapEvents > state.Counters.Event })
	return list(events, renderEvent)
}
