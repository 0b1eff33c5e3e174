package api

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/scheduler"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
)

// renderPlan starts with the assignments that the write itself made, restarted or dismissed.
func renderPlan(base, state store.State, plan scheduler.Plan, show func(service string) bool) apiv1.Plan {
	out := apiv1.NewPlan()
	edited := state.Daemons.ChangedFrom(base.Daemons)
	if slices.ContainsFunc(state.Hosts.ChangedFrom(base.Hosts), func(h inventory.Host) bool { return h.Status == inventory.Maintenance }) {
		edited = slices.Collect(state.Daemons.All())
	}
	for _, d := range edited {
		switch old, existed := base.Daemons.Get(d.Key()); {
		case !existed && d.Deployed(): // adopted
		case !existed:
			out.AddStep(scheduler.Add, d, d.Why)
		case d.Going() && !old.Going():
			out.AddStep(scheduler.Remove, d, "requested")
		case d.Epoch != old.Epoch:
			out.AddStep(scheduler.Update, d, "requested")
		case hostOf(state, d).Status == inventory.Maintenance && hostOf(base, d).Status != inventory.Maintenance:
			out.AddStep(scheduler.Update, d, "it stops for maintenance")
		case d.Restarting() && !old.Restarting():
			out.AddStep(scheduler.Update, d, "it starts after maintenance")
		}
	}
	out.Warnings = append(out.Warnings, plan.Warnings...)
	for _, svc := range plan.Services {
		if show(svc.Service) {
			out.AddService(svc, func(host string) string { return hostOf(state, spec.Daemon{Host: host}).RackID().Name })
		}
	}
	return out
}

func hostOf(state store.State, d spec.Daemon) inventory.Host {
	host, _ := state.Hosts.Get(d.Host)
	return host
}

// renderDaemons sorts by service and ordinal.
func renderDaemons(ctx context.Context, view *status.View, daemons []spec.Daemon) []apiv1.Daemon {
	out := list(daemons, func(d spec.Daemon) apiv1.Daemon {
		seen := view.Daemons[d.ID]
		if len(seen.Log) > 0 && !mayReadOutput(ctx, view.State, d) {
			seen.Log = nil
		}
		return apiv1.Daemon{
			Placed: apiv1.NewPlaced(d, hostOf(view.State, d).RackID().Name), State: seen.State, Reason: seen.Reason, Progress: seen.Progress,
			Role: seen.Health.Role, PID: seen.PID, Stale: seen.Outdated || seen.Stale, Revision: d.Revision, Log: notNil(seen.Log),
			Ports: view.State.ServiceOf(d).Traits().PortsAt(d.Slot), Why: d.Why, HookError: d.HookError, Misplaced: view.Plan.For(d.Service).Misplaced[d.Ordinal],
		}
	})
	slices.SortStableFunc(out, func(a, b apiv1.Daemon) int {
		return cmp.Or(cmp.Compare(a.Service, b.Service), cmp.Compare(a.Ordinal, b.Ordinal))
	})
	return out
}

func renderService(view *status.View, svc spec.Service) apiv1.Service {
	summary := view.Services[svc.Name()]
	stored, _ := view.State.Statuses.Get(svc.Name())
	return apiv1.Service{
		Name: svc.Name(), State: stored.State, Since: stored.Since, Reason: summary.Reason, Progress: summary.Progress,
		Wanted: view.Plan.For(svc.Name()).Wanted, Ready: summary.Ready, Revision: svc.Revision, Placement: svc.Placement.String(),
		Paused: svc.Paused,
	}
}

func renderServices(view *status.View) []apiv1.Service {
	return list(slices.Collect(view.State.Services.All()), func(svc spec.Service) apiv1.Service { return renderService(view, svc) })
}

func renderHosts(view *status.View, hosts []inventory.Host) []apiv1.Host {
	daemons := map[string][]string{}
	for d := range view.State.Daemons.All() {
		daemons[d.Host] = append(daemons[d.Host], d.Name)
	}
	return list(hosts, func(h inventory.Host) apiv1.Host {
		out := apiv1.NewHost(h, string(view.Hosts[h.Name].State))
		out.Reason, out.Daemons = view.Hosts[h.Name].Reason, notNil(daemons[h.Name])
		return out
	})
}

// renderForeign lists the daemons of a type that orchd did not start, if its driver tells their roles.
func renderForeign(view *status.View, kind string) (daemons []apiv1.Daemon) {
	for _, name := range slices.Sorted(maps.Keys(view.Foreign[kind])) {
		health := view.Foreign[kind][name]
		d := apiv1.Daemon{
			Placed: apiv1.Placed{Name: name, Ordinal: -1}, Foreign: true, State: spec.DaemonUnknown, Progress: spec.Done,
			Role: health.Role, Reason: health.Detail + "; not started by orchd", Ports: map[string]int{}, Log: []string{},
		}
		if health.Ready {
			d.State = spec.DaemonRunning
		}
		if health.Group != "" {
			d.Service = kind + "." + health.Group
		}
		if health.Role != "" {
			daemons = append(daemons, d)
		}
	}
	return daemons
}
