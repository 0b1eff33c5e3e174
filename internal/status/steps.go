package status

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/orchd/orchd/internal/scheduler"
	"github.com/orchd/orchd/internal/spec"
)

// whyPaused says how to end a pause that holds up the service, or returns "".
func (v *View) whyPaused(service string) string {
	switch {
	case v.State.Cluster.Paused:
		return "the fleet is paused; orchctl resume goes on"
	case v.State.Paused(service):
		return "it is paused; orchctl service resume " + service + " goes on"
	}
	return ""
}

// sortSteps finds the steps that can be taken now, and returns what holds up the others.
func (v *View) sortSteps(s *Service, svc spec.Service, plan scheduler.ServicePlan, unchecked bool) (obstacle string) {
	if paused := v.whyPaused(plan.Service); paused != "" {
		if len(plan.Steps) > 0 || svc.Deleting {
			s.Progress = s.Progress.And(spec.Blocked)
		}
		return paused
	}
	var restarts []scheduler.Step
	refused := slices.ContainsFunc(s.Members, func(d spec.Daemon) bool { return d.HookError != "" && plan.Removes(d.ID) })
	for _, step := range plan.Steps {
		d := step.Daemon
		// Later steps of the plan count on the one that waits.
		s.waitsFor = cmp.Or(s.waitsFor, step.WaitsFor)
		switch {
		case s.waitsFor != nil && (step.Action == scheduler.Add || step.Successor != nil && step.Successor.ID == 0):
		case step.Action == scheduler.Remove && refused:
			s.Progress = s.Progress.And(spec.Failed)
		case step.Action == scheduler.Add || v.needsNoGate(step, svc, plan):
			s.Due = append(s.Due, step)
		case unchecked:
			s.Progress = s.Progress.And(spec.Working)
		case step.Action == scheduler.Update:
			restarts = append(restarts, step)
		default:
			if why := cmp.Or(v.whyNotLeave(s, svc, step), v.WhyNotRemove(svc, s.Members, d)); why != "" {
				obstacle, s.Progress = why, s.Progress.And(spec.Blocked)
			} else if len(s.Gated) == 0 || !svc.Traits().LeavesInTurn() {
				s.Gated = append(s.Gated, step)
			}
		}
	}
	if d, found := v.Suspect(svc, s.Members); found && !svc.Ungated {
		if seen := v.Daemons[d.ID]; seen.State == spec.DaemonRunning {
			obstacle, s.Progress = d.Name+" has died on this revision, and has to stay up for a while", spec.Working
		}
	} else if len(s.Gated) == 0 && len(restarts) > 0 {
		var why string
		s.Gated, why = v.pickRestarts(svc, s.Members, restarts)
		obstacle, s.Progress = cmp.Or(obstacle, why), s.Progress.And(spec.Blocked)
	}
	s.Next = v.nextToJoin(s, plan)
	if len(s.Gated) > 0 && svc.Traits().StopCheck == spec.CheckEachStop && !svc.Ungated {
		if why := v.WhyNotAsk(s.Members, s.Gated[0].Daemon); why != "" {
			s.Gated, obstacle, s.Progress = nil, why, spec.Working
		}
	}
	obstacle = cmp.Or(v.sortDeferredStops(s, plan.Service), obstacle)
	if refusal := v.Refusals[plan.Service]; refusal != "" && len(s.Gated) > 0 {
		obstacle, s.Progress = refusal, s.Progress.And(spec.Blocked)
	} else if len(s.Gated)+len(s.Due) > 0 || s.Next != nil {
		s.Progress = spec.Working
	}
	return obstacle
}

// needsNoGate is true where the step stops nothing that serves, or no daemon is to survive.
func (v *View) needsNoGate(step scheduler.Step, svc spec.Service, plan scheduler.ServicePlan) bool {
	if step.Action == scheduler.Update {
		return !step.Daemon.Joined()
	}
	return plan.Wanted == 0 || !step.Daemon.Introduced() || v.Daemons[step.Daemon.ID].Lost && !svc.Traits().Stateful
}

func (v *View) whyNotLeave(s *Service, svc spec.Service, step scheduler.Step) string {
	d := step.Daemon
	switch {
	case v.Daemons[d.ID].Midway:
		return d.Name + " finishes joining before it leaves"
	case !v.Daemons[d.ID].Installed:
		return ""
	case step.Exclusive:
		// This stop leaves the service one short, so it waits until no other daemon is.
		if len(s.Gated) > 0 || slices.ContainsFunc(v.down(svc, s.Members), func(other spec.Daemon) bool { return other.ID != d.ID }) {
			return d.Name + " moves once the other daemons are ready"
		}
	case step.Successor != nil && v.Daemons[step.Successor.ID].State != spec.DaemonRunning:
		return fmt.Sprintf("%s stops once %s is ready", d.Name, step.Successor.Name)
	}
	return v.WhyOutOfReach(d)
}

// WhyOutOfReach refuses a daemon that still serves on a host that cannot be
// worked on: the gate's answer would be stale by the time that it could be stopped.
func (v *View) WhyOutOfReach(d spec.Daemon) string {
	if host := v.Hosts[d.Host]; host.State != HostOnline && v.Daemons[d.ID].Health.Alive {
		return fmt.Sprintf("%s is alive but cannot be stopped: %s: %s", d.Name, d.Host, host.Reason)
	}
	return ""
}

// awaitPurge holds a service until the data that is to be deleted is gone.
func (v *View) awaitPurge(s *Service, svc spec.Service) (obstacle string) {
	for _, volume := range v.State.VolumesOf(svc.Name()) {
		switch host := v.Hosts[volume.Host]; {
		case volume.Fate != spec.Purge:
		case host.State != HostOnline || v.State.Paused(svc.Name()):
			obstacle, s.Progress = fmt.Sprintf("data waits to be deleted on %s: %s", volume.Host, host.Reason), s.Progress.And(spec.Blocked)
		case host.TidyFailure != "":
			obstacle, s.Progress = volume.Host+": "+host.TidyFailure, s.Progress.And(spec.Failed)
		default:
			s.Progress = spec.Working
		}
	}
	return obstacle
}

// judgeWaits has a service that waits for a daemon make progress only while that daemon's service does.
func (v *View) judgeWaits() {
	alone := maps.Clone(v.Services)
	for name, s := range alone {
		if s.waitsFor == nil {
			continue
		}
		s.Progress = s.Progress.And(spec.Blocked)
		if alone[s.waitsFor.Service].Progress == spec.Working {
			s.Progress = spec.Working
		}
		s.Reason = join(s.Reason, fmt.Sprintf("waiting for %s to leave %s", s.waitsFor.Name, s.waitsFor.Host))
		v.Services[name] = s
	}
}
