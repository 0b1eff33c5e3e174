package api

import (
	"context"
	"net/http"
	"time"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
)

type eventQuery struct {
	Service string `query:"service"`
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
	out = apiv1.Status{
		Cluster: a.probeCluster(ctx), Hosts: view.State.Hosts.Len(), Services: renderServices(view),
		Problems: []apiv1.Problem{}, Warnings: notNil(view.Plan.Warnings),
	}
	problem := func(subject, message string, since time.Time) {
		out.Problems = append(out.Problems, apiv1.Problem{Subject: subject, Message: message, Since: since})
	}
	for _, server := range out.Cluster.Servers {
		if !server.Healthy {
			problem("server "+server.Name, "it does not answer at "+server.Address+", or has lost the leader", time.Time{})
		}
	}
	for _, name := range view.State.Hosts.Keys() {
		if seen := view.Hosts[name]; seen.State == status.HostOnline {
			out.HostsOnline++
		} else {
			outage, _ := view.State.Outages.Get(name)
			problem("host "+name, seen.Reason, outage.Since)
		}
	}
	for _, svc := range out.Services {
		if svc.Progress == spec.Blocked || svc.Progress == spec.Failed || svc.State == spec.ServiceDegraded || svc.State == spec.ServiceFailed {
			problem("service "+svc.Name, svc.Reason, svc.Since)
		}
		out.Warnings = append(out.Warnings, view.Plan.For(svc.Name).Warnings...)
	}
	return out, nil
}

func (a *API) listEvents(ctx context.Context, in *eventQuery) ([]apiv1.Event, error) {
	timeout := time.After(longPoll)
	for {
		state, changed := a.cfg.Store.Watch()
		events := list(
			state.Events.Where(func(e store.Event) bool { return e.Seq > in.After && (in.Service == "" || e.Service == in.Service) }),
			func(e store.Event) apiv1.Event { return apiv1.Event(e) },
		)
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
