package status

import (
	"fmt"
	"slices"

	"github.com/orchd/orchd/internal/scheduler"
	"github.com/orchd/orchd/internal/spec"
)

// sortSteps finds the removals that can go to the gate now, and returns what holds up the others.
func (v *View) sortSteps(s *Service, plan scheduler.ServicePlan, unchecked bool) (obstacle string) {
	for _, step := range plan.Steps {
		switch {
		case step.Action == scheduler.Remove && plan.Wanted == 0:
			s.Leaving = append(s.Leaving, step)
		case step.Action == scheduler.Add || unchecked:
			s.Progress = s.Progress.And(spec.Working)
		default:
			if why := v.whyWait(s, step); why != "" {
				obstacle, s.Progress = why, s.Progress.And(spec.Blocked)
			} else {
				s.Leaving = append(s.Leaving, step)
			}
		}
	}
	if len(s.Leaving) == 0 {
		return obstacle
	}
	if refusal := v.Refusals[plan.Service]; refusal != "" && plan.Wanted > 0 {
		s.Progress = s.Progress.And(spec.Blocked)
		return refusal
	}
	s.Progress = s.Progress.And(spec.Working)
	return obstacle
}

func (v *View) whyWait(s *Service, step scheduler.Step) string {
	d := step.Daemon
	switch {
	case !v.Daemons[d.ID].Installed:
		return ""
	case step.Exclusive():
		// This stop leaves the service one short, so it waits until no other daemon is.
		if len(s.Leaving) > 0 || slices.ContainsFunc(s.Members, func(other spec.Daemon) bool { return v.isDown(s, other) && other.ID != d.ID }) {
			return d.Name + " moves once the other daemons are ready"
		}
	case step.Successor != nil && v.Daemons[step.Successor.ID].State != spec.DaemonRunning:
		return fmt.Sprintf("%s stops once %s is ready", d.Name, step.Successor.Name)
	}
	return v.WhyOutOfReach(d)
}

func (v *View) isDown(s *Service, d spec.Daemon) bool {
	awaitsItsName := slices.ContainsFunc(s.Members, func(other spec.Daemon) bool { return other.Name == d.Name && other.ID < d.ID })
	return v.Daemons[d.ID].State != spec.DaemonRunning && !awaitsItsName
}

// WhyOutOfReach refuses a daemon that still serves on a host that cannot be
// worked on: the gate's answer would be stale by the time that it could be stopped.
func (v *View) WhyOutOfReach(d spec.Daemon) string {
	if host := v.Hosts[d.Host]; host.State != HostOnline && v.Daemons[d.ID].Health.Alive {
		return fmt.Sprintf("%s is alive but cannot be stopped: %s: %s", d.Name, d.Host, host.Reason)
	}
	return ""
}
