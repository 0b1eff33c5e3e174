package status

import (
	"fmt"
	"slices"
	"strings"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/spec"
)

// WhyNotPark refuses maintenance that would leave a service with no ready daemon, or
// a quorum with more members down than max_unavailable. The daemons are all of one service.
func (v *View) WhyNotPark(daemons []spec.Daemon) string {
	svc, _ := v.State.Services.Get(daemons[0].Service)
	ready := 0
	for _, d := range daemons {
		if v.Daemons[d.ID].State == spec.DaemonRunning {
			ready++
		}
	}
	if ready > 0 && ready >= v.Services[svc.Name()].Ready {
		return svc.Name() + " would have no ready daemon left"
	}
	if svc.Traits().HasQuorum() {
		return v.whyOverBudget(svc, daemons)
	}
	return ""
}

// whyOverBudget judges the stop of the daemons as a whole, with the members that are down already.
func (v *View) whyOverBudget(svc spec.Service, stopping []spec.Daemon) string {
	if !slices.ContainsFunc(stopping, v.MayServe) {
		return ""
	}
	var taken, others []string
	for _, d := range stopping {
		if d.Introduced() {
			taken = append(taken, d.Name)
		}
	}
	for _, d := range v.down(svc, v.Services[svc.Name()].Members) {
		if !slices.Contains(taken, d.Name) {
			others = append(others, v.whyDown(d))
		}
	}
	if len(taken)+len(others) <= svc.Update.Budget() {
		return ""
	}
	why := fmt.Sprintf("max_unavailable of %s is %d, and this would stop %s", svc.Name(), svc.Update.Budget(), strings.Join(taken, " and "))
	if len(others) > 0 {
		why += " while " + strings.Join(others, ", and ")
	}
	return why
}

// MayServe is false only for a daemon that is known to have no process.
func (v *View) MayServe(d spec.Daemon) bool {
	seen := v.Daemons[d.ID]
	return d.Joined() && (seen.PID != 0 || seen.State == spec.DaemonUnknown)
}

// WhyNotAsk says why ok_to_stop cannot be asked about a daemon yet: it would count on another that is about to be gone.
func (v *View) WhyNotAsk(members []spec.Daemon, d spec.Daemon) string {
	for _, other := range members {
		if other.ID != d.ID && v.Daemons[other.ID].Stopping {
			return other.Name + " is still stopping"
		}
	}
	return ""
}

// InMaintenance reports whether the daemon is to be stopped for its host's maintenance by now.
func InMaintenance(d spec.Daemon, host inventory.Host) bool {
	return host.Status == inventory.Maintenance && !d.StopDeferred
}

// sortDeferredStops finds the daemon whose turn it is to be asked about, and returns what holds that up.
func (v *View) sortDeferredStops(s *Service, service string) (obstacle string) {
	i := slices.IndexFunc(s.Members, func(d spec.Daemon) bool { return d.StopDeferred && !d.Going() && v.Hosts[d.Host].State == HostOnline })
	if i < 0 {
		return ""
	}
	progress := spec.Working
	obstacle = v.WhyNotAsk(s.Members, s.Members[i])
	if obstacle == "" {
		s.NextToPark = &s.Members[i]
		if obstacle = v.Refusals[service]; obstacle != "" {
			progress = spec.Blocked
		}
	}
	s.Progress = s.Progress.And(progress)
	return obstacle
}

// RackMajority returns the rack that holds most of a stateful service's members, if it has several and one does.
func (v *View) RackMajority(svc spec.Service) (rack inventory.RackID, held, members int) {
	counts := map[inventory.RackID]int{}
	for _, d := range v.Services[svc.Name()].Members {
		if host, _ := v.State.Hosts.Get(d.Host); !d.Going() {
			members++
			if host.Rack != "" {
				counts[host.RackID()]++
			}
		}
	}
	for id, count := range counts {
		if svc.Traits().Stateful && members > 1 && 2*count > members {
			return id, count, members
		}
	}
	return rack, 0, members
}
