package status

import (
	"slices"

	"github.com/orchd/orchd/internal/scheduler"
	"github.com/orchd/orchd/internal/spec"
)

// changing reports whether the daemon is in the middle of joining or leaving. One
// that only waits for its host to stop it is no member any more.
func (v *View) changing(d spec.Daemon) bool {
	if d.Stage == spec.StageRemoving {
		return v.Hosts[d.Host].State == HostOnline
	}
	return d.Stage == spec.StageLeaving || d.Reached() == spec.StageJoining || d.Joined() && d.Starting() && v.Daemons[d.ID].Progress == spec.Working
}

// WhyNotTurn refuses the removal of a daemon while another joins or leaves, in a service that changes one at a time.
func (v *View) WhyNotTurn(svc spec.Service, members []spec.Daemon, d spec.Daemon) string {
	for _, other := range members {
		if other.ID != d.ID && svc.Traits().LeavesInTurn() && v.changing(other) {
			return "members change one at a time: " + other.Name + ": " + v.Daemons[other.ID].Reason
		}
	}
	return ""
}

// nextToJoin waits until whoever joined last has been ready, so a member that fails stops those after it.
func (v *View) nextToJoin(s *Service, plan scheduler.ServicePlan) (next *spec.Daemon) {
	for i, d := range s.Members {
		switch {
		case d.Reached() == spec.StagePlanned && !d.Going():
			if next == nil && v.Workable(d.Host) && !plan.Removes(d.ID) {
				next = &s.Members[i]
			}
		case v.changing(d) || !d.Going() && d.NeverReady() && !plan.Removes(d.ID):
			return nil
		}
	}
	if slices.ContainsFunc(s.Gated, func(step scheduler.Step) bool { return step.Action == scheduler.Remove }) {
		return nil
	}
	return next
}

// HookSite returns the daemon in whose folder a hook about d runs: d itself, or else a ready peer.
func (f Facts) HookSite(d spec.Daemon, members []spec.Daemon) (site spec.Daemon, found bool) {
	if f.Daemons[d.ID].Present {
		return d, true
	}
	for _, peer := range members {
		if f.Daemons[peer.ID].State == spec.DaemonRunning {
			return peer, true
		}
	}
	return site, false
}
