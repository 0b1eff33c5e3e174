package control

import (
	"fmt"
	"slices"
	"time"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/waves"
)

func (dg *diagnoser) checkHost(h inventory.Host, names *hostNames) {
	seen := dg.view.Host(h.Name)
	subject := "host " + h.Name
	outage, _ := dg.view.State.Outages.Get(h.Name)
	firstName := names.byMachine[seen.Machine]
	if inMaintenance(h) && !dg.view.Leaderless {
		dg.checkMaintenance(h)
	}
	switch {
	case dg.view.Leaderless:
	case seen.State != status.HostOnline && !inMaintenance(h):
		next := "orchctl host add " + h.Name + ", which checks it again"
		if seen.State == status.HostOffline {
			next = dg.adviseOffline(h.Name)
		}
		dg.add(Problem{Subject: subject, Message: seen.Reason, Since: outage.Since, Next: next, Affected: dg.explain(dg.view.State.DaemonsOn(h.Name))})
	case seen.Machine != "" && firstName != h.Name:
		next := fmt.Sprintf("orchctl host drain %s, and then orchctl host rm %[1]s", h.Name)
		dg.add(Problem{Subject: subject, Message: "it is the same machine as " + firstName, Next: next})
	case seen.CleanupFailure != "":
		dg.add(Problem{Subject: subject, Message: seen.CleanupFailure, Next: "orchctl host show " + h.Name})
	}
	for _, orphan := range seen.Orphans {
		dg.add(Problem{
			Subject: subject,
			Message: orphan.Daemon + " is there with no assignment: it may hold data, or is newer than the state",
			Next:    fmt.Sprintf("orchctl daemon adopt %s, or orchctl daemon rm %[1]s", orphan.Daemon),
		})
	}
}

func (dg *diagnoser) adviseOffline(host string) string {
	next := "bring it back, or if it is gone for good, orchctl host rm --offline " + host
	isStateful := func(d spec.Daemon) bool { return dg.view.State.ServiceOf(d).Traits().Stateful }
	if slices.ContainsFunc(dg.view.State.DaemonsOn(host), isStateful) {
		next += " --host-is-fenced"
	}
	return next
}

// checkMaintenance leaves a daemon that has yet to stop, or cannot, to its service's problem.
func (dg *diagnoser) checkMaintenance(h inventory.Host) {
	resting := filter(dg.view.State.DaemonsOn(h.Name), func(d spec.Daemon) bool {
		seen := dg.view.Daemon(d)
		return !d.StopDeferred && !d.Stopped && !d.Going() && seen.Progress != spec.Failed
	})
	if len(resting) == 0 {
		return
	}
	p := Problem{Subject: "host " + h.Name, Message: "it is in maintenance", Next: "orchctl host maintenance exit " + h.Name, Affected: dg.explain(resting)}
	if task, found := waves.RebootOf(dg.view.State, h.Name); found {
		p.Since = task.Since
		p.Next = fmt.Sprintf("orchctl operation show %d, which is at work on it", task.Operation)
	}
	dg.add(p)
}

// explain puts the daemons' trouble down to one problem, so that their services do not repeat it.
func (dg *diagnoser) explain(daemons []spec.Daemon) []Affected {
	return mapSlice(daemons, func(d spec.Daemon) Affected {
		dg.explained[d.ID] = true
		return Affected{Daemon: d.Name, Service: d.Service, Next: dg.adviseUnreachable(d)}
	})
}

// adviseUnreachable returns "" unless something can be done about the daemon alone.
func (dg *diagnoser) adviseUnreachable(d spec.Daemon) string {
	if dg.view.Host(d.Host).State != status.HostOffline || inMaintenance(hostOf(dg.view.State, d)) || d.Going() {
		return ""
	}
	svc, _ := dg.view.State.Service(d.Service)
	seen := dg.view.Daemon(d)
	grace, graceEnds := svc.Grace()
	// A driver whose cluster has no quorum takes every member for alive, and none for ready.
	isAlive := seen.Health.Ready || seen.Health.Alive && !svc.Traits().Stateful
	switch {
	case isAlive:
		// A cluster takes some seconds to notice a death.
		return "its cluster still counts it as alive, so it is not replaced; if that lasts, mend SSH on " + d.Host
	case !mayBeReplaced(svc):
		return ""
	case svc.Traits().Stateful:
		return "orchctl daemon replace " + d.Name + " --host-is-fenced, once " + d.Host + " is sure to stay down"
	case seen.Lost:
		return "orchctl service explain " + d.Service + ", which says what holds up its replacement"
	case graceEnds && !dg.view.MostLost && !svc.Unmanaged:
		// In minutes, or the web page would be sent a new map every second.
		outage, _ := dg.view.State.Outages.Get(d.Host)
		minutes := max(time.Until(outage.Since.Add(grace)).Minutes(), 1)
		return fmt.Sprintf("wait about %.0f min, or orchctl daemon replace %s", minutes, d.Name)
	}
	return "orchctl daemon replace " + d.Name
}

// mayBeReplaced is false where each daemon belongs to its host, so that no other host could take one.
func mayBeReplaced(svc spec.Service) bool {
	return !svc.Placement.OnEveryHost() && svc.Traits().PlacedByDriver == "" && !svc.Stopped
}
