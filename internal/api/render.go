package api

import (
	"cmp"
	"slices"
	"time"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/control"
	"github.com/orchd/orchd/internal/hostapi"
	"github.com/orchd/orchd/internal/hostapi/wire"
	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/quantity"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
)

func renderChange(result control.Result) apiv1.Change {
	return apiv1.Change{
		Changed:   result.Changed,
		Subject:   result.Subject,
		Services:  notNil(result.Services),
		Rollouts:  notNil(result.Rollouts),
		Plan:      renderPlan(result.Plan),
		Claims:    list(result.Claims, func(c control.Claim) apiv1.Claim { return apiv1.Claim(c) }),
		LastEvent: result.LastEvent,
		Output:    (*apiv1.Output)(result.Output),
	}
}

func renderPlan(plan control.Plan) apiv1.Plan {
	out := apiv1.Plan{
		Steps: list(plan.Steps, func(s control.Step) apiv1.Step {
			return apiv1.Step{Action: string(s.Action), Service: s.Service, Daemon: s.Daemon, Host: s.Host, Reason: s.Reason}
		}),
		Daemons: list(plan.Daemons, func(d control.Placed) apiv1.Placed { return apiv1.Placed(d) }),
		Pending: list(plan.Pending, func(p control.Pending) apiv1.Pending {
			p.Fixes = notNil(p.Fixes)
			return apiv1.Pending(p)
		}),
		Warnings: notNil(plan.Warnings),
		Diff:     plan.Diff,
		Notes:    plan.Notes,
	}
	for _, r := range plan.Requires {
		out.AddRequirement(r.Service, r.Hosts, r.Requires)
	}
	return out
}

// latestStart, in seconds since 1970, keeps a host from reporting a time that has no form in JSON.
const latestStart = 1 << 37

// renderDaemons appends those of one service, by ordinal. It leaves out the logs that the caller may not read.
func renderDaemons(out []apiv1.Daemon, c call, view *status.View, service string, daemons []spec.Daemon) []apiv1.Daemon {
	statuses, misplaced := view.ServiceFacts(service).Daemons, view.PlanOf(service).Misplaced
	traitsByRevision := map[int]spec.Traits{}
	first := len(out)
	for _, d := range daemons {
		seen := statuses[d.ID]
		if len(seen.Log) > 0 && !mayReadOutput(c.role, view.State, d) {
			seen.Log = nil
		}
		traits, known := traitsByRevision[d.Revision]
		if !known {
			traits = view.State.ServiceOf(d).Traits()
			traitsByRevision[d.Revision] = traits
		}
		host, _ := view.State.Hosts.Get(d.Host)
		out = append(out, withUsage(c.fleet, apiv1.Daemon{
			Placed:    apiv1.NewPlaced(d, host.RackID().Name),
			State:     seen.State,
			Reason:    seen.Reason,
			Progress:  seen.Progress,
			Role:      seen.Health.Role,
			PID:       seen.PID,
			Restarts:  seen.Restarts,
			Revision:  d.Revision,
			Stale:     seen.Stale(),
			Ports:     traits.PortsAt(d.Slot),
			Why:       d.Why,
			HookError: d.HookError,
			Misplaced: misplaced[d.Ordinal],
			Log:       notNil(seen.Log),
			Job:       traits.RunsToEnd,
			Stopped:   d.Stopped,
		}))
	}
	slices.SortStableFunc(out[first:], func(a, b apiv1.Daemon) int { return cmp.Compare(a.Ordinal, b.Ordinal) })
	return out
}

func withUsage(fleet Fleet, d apiv1.Daemon) apiv1.Daemon {
	if usage, known := fleet.Usage(d.Host, d.PID); known && d.PID != 0 {
		d.Started = new(time.Unix(min(max(usage.Started, 0), latestStart), 0).UTC())
		d.CPU, d.Memory = float64(usage.MilliCPU)/1000, usage.Memory
	}
	return d
}

func renderForeign(d control.ForeignDaemon) apiv1.Daemon {
	state := spec.DaemonUnknown
	if d.Health.Ready {
		state = spec.DaemonRunning
	}
	return apiv1.Daemon{
		Placed:   apiv1.Placed{Name: d.Name, Service: d.Service, Ordinal: -1},
		State:    state,
		Reason:   d.Reason,
		Progress: spec.Done,
		Foreign:  true,
		Role:     d.Health.Role,
		Ports:    map[string]int{},
		Log:      []string{},
	}
}

func renderService(view *status.View, svc spec.Service) apiv1.Service {
	summary := view.Service(svc.Name())
	stored, _ := view.State.Statuses.Get(svc.Name())
	return apiv1.Service{
		Name:      svc.Name(),
		Driver:    svc.DriverName(),
		State:     stored.State,
		Reason:    summary.Reason,
		Since:     stored.Since,
		Progress:  summary.Progress,
		Wanted:    view.PlanOf(svc.Name()).Wanted,
		Ready:     summary.Ready,
		Revision:  svc.Revision,
		Placement: svc.Placement.String(),
		PlacedBy:  placerOf(svc),
		Paused:    svc.Paused,
		Job:       svc.Job != nil,
		Set:       svc.Set,
		Stopped:   svc.Stopped,

		StaysThroughDrain: svc.StaysThroughDrain(),
	}
}

func placerOf(svc spec.Service) apiv1.Placer {
	switch {
	case svc.StandsForCluster():
		return apiv1.PlacedByNobody
	case svc.Traits().PlacedByDriver != "":
		return apiv1.PlacedByDriver
	}
	return apiv1.PlacedByScheduler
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
		seen := view.Host(h.Name)
		out := apiv1.NewHost(h, string(seen.State))
		out.Reason = seen.Reason
		out.Facts = renderFacts(seen.Facts)
		out.Reserved = renderResources(h.Reserved)
		if capacity, free, known := view.Free(h); known {
			out.Capacity, out.Free = new(renderResources(capacity)), new(renderResources(free))
		}
		out.Daemons = notNil(daemons[h.Name])
		return out
	})
}

func renderResources(r quantity.Resources) apiv1.Resources {
	return apiv1.Resources{CPU: r.CPU.Whole(), Memory: int64(r.Memory)}
}

func renderFacts(f *hostapi.Facts) *apiv1.Facts {
	if f == nil {
		return nil
	}
	return &apiv1.Facts{
		OS: f.OS, OSID: f.OSID, OSVersion: f.OSVersion, Kernel: f.Kernel, Arch: f.Arch, CPUs: f.CPUs, Memory: f.Memory,
		Disks: list(f.Disks, func(d wire.Disk) apiv1.Disk { return apiv1.Disk(d) }),
	}
}

func renderProblem(p control.Problem) apiv1.Problem {
	affected := list(p.Affected, func(a control.Affected) apiv1.Affected { return apiv1.Affected(a) })
	return apiv1.Problem{Subject: p.Subject, Message: p.Message, Since: p.Since, Next: p.Next, Affected: affected}
}

func renderEvent(e store.Event) apiv1.Event { return apiv1.Event(e) }
