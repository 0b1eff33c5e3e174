package api

import (
	"context"
	"net/http"
	"time"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
)

type eventQuery struct {
	Service string `query:"service"`
	Host    string `query:"host"`
	Daemon  string `query:"daemon"`
	Last    int    `query:"last" minimum:"0" doc:"Only this many, the newest; 0 for all."`
	After   uint64 `query:"after" doc:"Only events with a higher seq."`
	Wait    bool   `query:"wait" doc:"If there are none, wait a while for one."`
}

func (a *API) routeStatus() {
	route(a, http.MethodGet, "/v1/status", "get-status", "Sum up servers, hosts, services and problems", a.getStatus)
	route(a, http.MethodGet, "/v1/events", "list-events", "List the events, oldest first", a.listEvents)
}

func (a *API) getStatus(ctx context.Context, c call, _ *struct{}) (apiv1.Status, error) {
	view, err := c.fleet.View(ctx)
	if err != nil {
		return apiv1.Status{}, err
	}
	servers := c.control.AskAboutBackups(ctx, c.control.ProbeServers(ctx))
	diagnosis := c.control.Diagnose(view, servers)
	out := apiv1.Status{
		Cluster:       a.renderCluster(servers),
		Hosts:         view.State.Hosts.Len(),
		HostsByStatus: map[string]int{},
		Services:      renderServices(view),
		Storage:       list(view.Storage, renderStorage),
		Operations:    renderOperations(view.State, view.State.OpenOperations()),
		Problems:      list(diagnosis.Problems, renderProblem),
		Warnings:      notNil(diagnosis.Warnings),
	}
	for h := range view.State.Hosts.All() {
		if view.Host(h.Name).State == status.HostOnline {
			out.HostsOnline++
		}
		if h.Status != "" {
			out.HostsByStatus[string(h.Status)]++
		}
	}
	return out, nil
}

func (a *API) listEvents(ctx context.Context, _ call, in *eventQuery) ([]apiv1.Event, error) {
	wanted := func(e store.Event) bool {
		return e.Seq > in.After && matches(in.Service, e.Service) && matches(in.Host, e.Host) && matches(in.Daemon, e.Daemon)
	}
	timeout := time.After(longPoll)
	for {
		state, changed := a.cfg.Store.Watch()
		events := list(lastOf(state.Events.Where(wanted), in.Last), renderEvent)
		if len(events) > 0 || !in.Wait {
			return events, nil
		}
		select {
		case <-changed:
		case <-timeout:
			return events, nil
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}
