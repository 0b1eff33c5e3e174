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
	shared := &board{draw: a.drawMap}
	huma.Register(a.routes, op, func(ctx context.Context, in *mapQuery) (*mapResponse, error) {
		c, patience := callOf(ctx), mapPoll
		if _, leaderless := c.fleet.(staleFleet); leaderless || !in.Wait {
			patience = 0
		}
		s, err := shared.await(ctx, c.fleet, in.Seen, patience)
		if err != nil {
			return nil, toHTTP(err)
		}
		out := &mapResponse{Status: http.StatusOK, Tag: s.tag, Type: "application/json", Cache: "no-store", Body: s.plain}
		switch _, live := liveToken(a.cfg.Store.State(), c.token, time.Now()); {
		case !c.trusted && !live:
			return nil, huma.Error401Unauthorized("the token has just expired or been revoked")
		case s.tag == in.Seen:
			out.Status, out.Body = http.StatusNotModified, nil
		case strings.Contains(in.Encoding, "gzip"):
			out.Encoding, out.Body = "gzip", s.gzip
		}
		return out, nil
	})
}

func (a *API) drawMap(ctx context.Context, view *status.View) apiv1.Map {
	// A leader knows from its heartbeats, and need not wait for a probe of a frozen server.
	cluster := apiv1.Cluster{Leader: a.cfg.Name, Format: view.State.Format(), Servers: list(a.cfg.Store.Members(), func(m store.Member) apiv1.Server {
		return apiv1.Server{Name: m.Name, Address: m.Address, Voter: m.Voter, Healthy: a.cfg.Store.SilentSince(m.Name).IsZero()}
	})}
	if view.Leaderless {
		cluster = a.probeCluster(ctx)
	}
	summary := a.sumUp(view, cluster)
	return apiv1.Map{
		Cluster: cluster, Racks: drawRacks(view), Problems: summary.Problems, Warnings: summary.Warnings, Events: newestEvents(view.State),
		Services: list(summary.Services, func(svc apiv1.Service) apiv1.MapService {
			stored, _ := view.State.Services.Get(svc.Name)
			plan := view.Plan.For(svc.Name)
			return apiv1.MapService{Service: svc, Pending: apiv1.PendingOf(plan), Warnings: notNil(plan.Warnings), RolledBack: stored.RolledBack}
		}),
	}
}

func drawRacks(view *status.View) []apiv1.MapRack {
	daemons := map[string][]apiv1.MapDaemon{}
	for svc := range view.State.Services.All() {
		for _, d := range view.Services[svc.Name()].Members {
			seen := view.Daemons[d.ID]
			daemons[d.Host] = append(daemons[d.Host], apiv1.MapDaemon{
				Name: d.Name, Service: d.Service, Ordinal: d.Ordinal, State: seen.State, Reason: seen.Reason, Role: seen.Health.Role, Revision: d.Revision,
			})
		}
	}
	racks := map[inventory.RackID][]apiv1.MapHost{}
	for h := range view.State.Hosts.All() {
		seen := view.Hosts[h.Name]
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
	return list(events, func(e store.Event) apiv1.Event { return apiv1.Event(e) })
}
