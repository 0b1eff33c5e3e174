package api

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
)

type eventQuery struct {
	Service string `query:"service"`
	Host    string `query:"host"`
	Last    int    `query:"last" minimum:"0" doc:"Only this many, the newest; 0 for all."`
	After   uint64 `query:"after" doc:"Only events with a higher seq."`
	Wait    bool   `query:"wait" doc:"If there are none, wait a while for one."`
}

func (a *API) routeStatus() {
	route(a, http.MethodGet, "/v1/status", "get-status", "Sum up servers, hosts, services and problems", a.getStatus)
	route(a, http.MethodGet, "/v1/events", "list-events", "List the events, oldest first", a.listEvents)
}

func (a *API) getStatus(ctx context.Context, _ *struct{}) (out apiv1.Status, err error) {
	view, err := callOf(ctx).fleet.View(ctx)
	if err != nil {
		return out, err
	}
	return a.sumUp(view, a.probeCluster(ctx)), nil
}

func (a *API) sumUp(view *status.View, cluster apiv1.Cluster) apiv1.Status {
	out := apiv1.Status{
		Cluster: cluster, Hosts: view.State.Hosts.Len(), HostsByStatus: map[string]int{},
		Services: renderServices(view), Warnings: notNil(view.Plan.Warnings),
	}
	out.Warnings = append(out.Warnings, formatWarnings(view.State, cluster)...)
	found := problems{view: view, silentSince: a.cfg.Store.SilentSince}
	found.ofFleet(out.Cluster)
	found.names = namesIn(view.State, view.Facts)
	for h := range view.State.Hosts.All() {
		if found.ofHost(h); view.Hosts[h.Name].State == status.HostOnline {
			out.HostsOnline++
		}
		if h.Status != "" {
			out.HostsByStatus[string(h.Status)]++
		}
	}
	for _, svc := range out.Services {
		found.ofService(svc)
		out.Warnings = append(out.Warnings, view.Plan.For(svc.Name).Warnings...)
		stored, _ := view.State.Services.Get(svc.Name)
		if rack, held, members := view.RackMajority(stored); held > 0 {
			out.Warnings = append(out.Warnings, fmt.Sprintf("%s: rack %s holds a majority, %d of its %d members, so the loss of that rack could cost it its quorum", svc.Name, rack, held, members))
		}
		if stored.RolledBack != nil {
			out.Warnings = append(out.Warnings, fmt.Sprintf("%s: revision %d was rolled back: %s", svc.Name, stored.RolledBack.Revision, stored.RolledBack.Cause))
		}
	}
	out.Problems = notNil(found.list)
	return out
}

func (a *API) listEvents(ctx context.Context, in *eventQuery) ([]apiv1.Event, error) {
	timeout := time.After(longPoll)
	for {
		state, changed := a.cfg.Store.Watch()
		events := list(
			state.Events.Where(func(e store.Event) bool {
				return e.Seq > in.After && (in.Service == "" || e.Service == in.Service) && (in.Host == "" || e.Host == in.Host)
			}),
			func(e store.Event) apiv1.Event { return apiv1.Event(e) },
		)
		if in.Last > 0 {
			events = events[max(0, len(events)-in.Last):]
		}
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
