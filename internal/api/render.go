package api

import (
	"cmp"
	"maps"
	"slices"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/pki"
	"github.com/orchd/orchd/internal/scheduler"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
)

func newPlan() apiv1.Plan {
	return apiv1.Plan{Steps: []apiv1.Step{}, Daemons: []apiv1.Placed{}, Pending: []apiv1.Pending{}, Warnings: []string{}}
}

// renderPlan starts with the assignments that the write itself made or dismissed.
func renderPlan(base, state store.State, plan scheduler.Plan, show func(service string) bool) apiv1.Plan {
	out := newPlan()
	step := func(action scheduler.Action, d spec.Daemon, reason string) {
		out.Steps = append(out.Steps, apiv1.Step{Action: string(action), Service: d.Service, Daemon: d.Name, Host: d.Host, Reason: reason})
	}
	for d := range state.Daemons.All() {
		if old, existed := base.Daemons.Get(d.Key()); !existed {
			step(scheduler.Add, d, "requested")
		} else if old.Phase != d.Phase {
			step(scheduler.Remove, d, "requested")
		}
	}
	out.Warnings = append(out.Warnings, plan.Warnings...)
	for _, svc := range plan.Services {
		if !show(svc.Service) {
			continue
		}
		for _, s := range svc.Steps {
			step(s.Action, s.Daemon, s.Reason)
		}
		for _, d := range svc.Daemons {
			out.Daemons = append(out.Daemons, renderPlaced(state, d))
		}
		out.Pending = append(out.Pending, renderPending(svc)...)
		out.Warnings = append(out.Warnings, svc.Warnings...)
	}
	return out
}

func renderPending(plan scheduler.ServicePlan) []apiv1.Pending {
	if plan.Pending == 0 {
		return []apiv1.Pending{}
	}
	return []apiv1.Pending{{Service: plan.Service, Count: plan.Pending, Reasons: plan.PendingReasons}}
}

func renderPlaced(state store.State, d spec.Daemon) apiv1.Placed {
	host, _ := state.Hosts.Get(d.Host)
	return apiv1.Placed{Name: d.Name, Service: d.Service, Ordinal: d.Ordinal, Host: d.Host, Rack: host.RackID().Name}
}

// renderDaemons sorts by service and ordinal.
func renderDaemons(view *status.View, daemons []spec.Daemon) []apiv1.Daemon {
	out := list(daemons, func(d spec.Daemon) apiv1.Daemon {
		seen := view.Daemons[d.ID]
		svc, _ := view.State.Services.Get(d.Service)
		return apiv1.Daemon{
			Placed: renderPlaced(view.State, d), State: seen.State, Reason: seen.Reason, Progress: seen.Progress,
			Role: seen.Health.Role, PID: seen.PID, Revision: svc.Revision, Log: notNil(seen.Log),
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
		labels := map[string]string{}
		maps.Copy(labels, h.Labels)
		return apiv1.Host{
			Name: h.Name, Addr: h.Addr, Rack: h.Rack, Datacenter: h.Datacenter,
			Labels: labels, Taints: list(h.Taints, inventory.Taint.String),
			SSH:    apiv1.SSH{User: h.SSH.User, Port: h.SSH.Port, Fingerprint: pki.Fingerprint(h.SSH.HostKey)},
			Status: string(view.Hosts[h.Name].State), Reason: view.Hosts[h.Name].Reason, Daemons: notNil(daemons[h.Name]),
		}
	})
}
