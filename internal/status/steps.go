package status

import (
	"cmp"
	"slices"

	"github.com/orchd/orchd/internal/disruption"
	"github.com/orchd/orchd/internal/scheduler"
	"github.com/orchd/orchd/internal/spec"
)

// sortSteps finds the steps that can be taken now, and returns what holds up the others.
func (s *summing) sortSteps() (obstacle string) {
	svc := s.group.Service
	if s.group.Paused != "" {
		if len(s.Plan.Steps) > 0 || svc.Deleting {
			s.note(spec.Blocked)
		}
		return s.group.Paused
	}
	if svc.Stopped && !svc.Deleting {
		return s.takeStoppedSteps()
	}
	if s.group.Traits.RunsToEnd {
		obstacle = s.takeJobSteps(s.releasedSteps())
		return cmp.Or(s.pickDeferredStop(), obstacle)
	}
	removals, restarts := s.takeUngated(s.releasedSteps())
	obstacle = s.pickRemovals(removals)
	obstacle = s.pickRestarts(restarts, obstacle)
	s.NextToJoin = s.nextToJoin()
	if len(s.Gated) > 0 && s.group.Traits.StopCheck == spec.CheckEachStop && !svc.Ungated {
		if why := s.group.WhyNotAsk(s.Gated[0].Daemon); why != "" {
			s.Gated, obstacle = nil, why
			s.note(spec.Working)
		}
	}
	obstacle = cmp.Or(s.pickDeferredStop(), obstacle)
	switch {
	case s.facts.Refusal != "" && len(s.Gated) > 0:
		obstacle = s.facts.Refusal
		s.note(spec.Blocked)
	case len(s.Gated)+len(s.Due) > 0 || s.NextToJoin != nil:
		s.note(spec.Working)
	}
	return obstacle
}

// takeStoppedSteps lets the daemons of a stopped service have its new revision, so that the earlier one is not started again. All else waits.
func (s *summing) takeStoppedSteps() (obstacle string) {
	for _, step := range s.releasedSteps() {
		if step.Action == scheduler.Update && step.Daemon.Stopped {
			s.Due = append(s.Due, step)
			s.note(spec.Working)
		}
	}
	s.note(spec.Blocked)
	return "it is stopped; orchctl service start " + s.group.Service.Name() + " starts it"
}

// takeUngated makes the steps due that need no gate, and returns those that are to be put to it.
func (s *summing) takeUngated(steps []scheduler.Step) (removals, restarts []scheduler.Step) {
	for _, step := range steps {
		// Later steps of the plan count on the one that waits.
		s.waitsFor = cmp.Or(s.waitsFor, step.WaitsFor)
		switch {
		case s.waitsFor != nil && needsNewDaemon(step):
		case step.Action == scheduler.Remove && s.refused != "":
			s.note(spec.Failed)
		case s.needsNoGate(step):
			s.Due = append(s.Due, step)
		case s.unchecked:
			s.note(spec.Working)
		case step.Action == scheduler.Update:
			restarts = append(restarts, step)
		default:
			removals = append(removals, step)
		}
	}
	return removals, restarts
}

// needsNewDaemon is true of an addition, and of a removal whose successor has yet to be added.
func needsNewDaemon(step scheduler.Step) bool {
	return step.Action == scheduler.Add || step.Successor != nil && step.Successor.ID == 0
}

// needsNoGate is true where the step stops nothing that serves, or no daemon is to survive.
func (s *summing) needsNoGate(step scheduler.Step) bool {
	switch step.Action {
	case scheduler.Update:
		return !step.Daemon.Joined()
	case scheduler.Remove:
		return s.Plan.Wanted == 0 || s.group.NeedsNoGate(step.Daemon)
	}
	return true
}

func (s *summing) pickRemovals(steps []scheduler.Step) (obstacle string) {
	for _, step := range steps {
		alone := len(s.Gated) == 0
		why := s.group.WhyNotDepart(disruption.Departure{Daemon: step.Daemon, Successor: step.Successor, Exclusive: step.Exclusive, Alone: alone})
		switch {
		case why != "":
			obstacle = why
			s.note(spec.Blocked)
		case alone || !s.group.Traits.LeavesInTurn():
			s.Gated = append(s.Gated, step)
		}
	}
	return obstacle
}

// pickRestarts takes what holds up the removals, which go first, and returns what holds up the service.
func (s *summing) pickRestarts(steps []scheduler.Step, obstacle string) string {
	if suspect, found := s.group.Suspect(); found && !s.group.Service.Ungated {
		if !suspect.Ready() {
			return obstacle
		}
		s.note(spec.Working)
		return suspect.Name + " has died on this revision, and has to stay up for a while"
	}
	if len(s.Gated) > 0 || len(steps) == 0 {
		return obstacle
	}
	var due []spec.Daemon
	stepOf := map[spec.DaemonID]scheduler.Step{}
	for _, step := range steps {
		due = append(due, step.Daemon)
		stepOf[step.Daemon.ID] = step
	}
	picked, why := s.group.NextRestarts(due)
	for _, d := range picked {
		if doing := s.facts.Daemons[d.ID].Preparing; doing != "" {
			why = d.Name + " runs on while its host is " + doing
			s.note(spec.Working)
			continue
		}
		s.Gated = append(s.Gated, stepOf[d.ID])
	}
	s.note(spec.Blocked)
	return cmp.Or(obstacle, why)
}

// nextToJoin waits until whoever joined last has been ready, so a member that fails stops those after it.
func (s *summing) nextToJoin() (next *spec.Daemon) {
	for i, m := range s.group.Members {
		staying := !m.Going() && !m.Unwanted
		switch {
		case m.Stage == spec.StagePlanned:
			if next == nil && staying && m.Workable() {
				next = &s.Members[i]
			}
		case m.Changing() || staying && m.NeverReady():
			return nil
		}
	}
	if slices.ContainsFunc(s.Gated, func(step scheduler.Step) bool { return step.Action == scheduler.Remove }) {
		return nil
	}
	return next
}

// pickDeferredStop finds the daemon whose turn it is to stop for maintenance, and returns what holds that up.
func (s *summing) pickDeferredStop() (obstacle string) {
	i := slices.IndexFunc(s.group.Members, func(m disruption.Member) bool { return m.StopDeferred && !m.Going() && m.Online })
	if i < 0 {
		return ""
	}
	if why := s.group.WhyNotAsk(s.Members[i]); why != "" {
		s.note(spec.Working)
		return why
	}
	s.DeferredStop = &s.Members[i]
	if s.facts.Refusal != "" {
		s.note(spec.Blocked)
	} else {
		s.note(spec.Working)
	}
	return s.facts.Refusal
}
