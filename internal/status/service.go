package status

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/orchd/orchd/internal/disruption"
	"github.com/orchd/orchd/internal/scheduler"
	"github.com/orchd/orchd/internal/spec"
)

// Service sums up a service's daemons and its plan.
type Service struct {
	Plan scheduler.ServicePlan
	// Target is the state that it should be in. The stored one follows, by the states in between.
	Target   spec.ServiceState
	Reason   string
	Progress spec.Progress
	Ready    int
	// Members are its assignments, oldest first.
	Members []spec.Daemon
	// Due are the plan's steps that can be committed as they are. Gated are
	// its removals, or else its restarts, that wait for nothing but their driver's answer.
	Due   []scheduler.Step
	Gated []scheduler.Step
	// NextToJoin is the planned daemon whose turn it is.
	NextToJoin *spec.Daemon
	// DeferredStop is the daemon on a host in maintenance whose turn it is to be put to the gate.
	DeferredStop *spec.Daemon

	Release Release

	// waitsFor is a daemon that has to be gone before the plan can go on.
	waitsFor *spec.Daemon
	claims   []string
}

// AtGate reports whether any of its daemons waits for nothing but its driver's answer.
func (s Service) AtGate() bool { return len(s.Gated) > 0 || s.DeferredStop != nil }

// summing is a Service in the making.
type summing struct {
	*Service
	view  *View
	group disruption.Group
	facts ServiceFacts

	// The members, by what they mean for the service's state.
	failed, starting, down, removing []disruption.Member
	// behind are ready, but cannot be given their current files.
	behind               []disruption.Member
	everReady, unchecked bool
	// refused is why a daemon could not be removed.
	refused string
	// refusedRelease is why before_rollout failed.
	refusedRelease string
	// owesRun is set if a job's daemon waits for nothing but its run.
	owesRun bool
}

func (v *View) sumUp(svc spec.Service, members []spec.Daemon, plan scheduler.ServicePlan) *Service {
	s := summing{
		Service: &Service{Plan: plan, Members: members, Progress: spec.Done},
		view:    v, group: v.group(svc, members, plan), facts: v.ServiceFacts(svc.Name()),
	}
	for _, m := range s.group.Members {
		s.count(m)
	}
	if plan.Pending > 0 {
		s.note(spec.Blocked)
	}
	awaited := s.judgeRelease()
	obstacle := cmp.Or(s.sortSteps(), awaited, s.awaitGarbage())
	s.judgeOwedRun()
	if proxy := s.facts.AwaitedProxy; proxy != "" {
		obstacle = cmp.Or(obstacle, "waiting for "+proxy+" to get its list")
		s.note(spec.Working)
	}
	if setup := s.facts.Setup; setup != nil {
		obstacle = cmp.Or(obstacle, setup.Reason)
		s.note(setup.Progress)
	}

	stored, _ := v.State.Statuses.Get(svc.Name())
	current := cmp.Or(stored.State, spec.ServiceNew)
	s.Target, s.Reason = s.targetState(current)
	switch {
	case svc.StandsForCluster():
		s.Reason = obstacle
	case s.Target != spec.ServiceFailed:
		s.Reason = join(fmt.Sprintf("%d ready, %d wanted", s.Ready, plan.Wanted), cmp.Or(obstacle, s.Reason))
	}
	switch {
	case svc.Deleting:
		s.Target = spec.ServiceDeleting
	case svc.Stopped:
		s.Target = spec.ServiceStopped
	case s.unchecked:
		// A new leader's ignorance is no change in the service.
		s.Target = current
	}
	return s.Service
}

// note adds the progress of one part of the service's work.
func (s *summing) note(progress spec.Progress) { s.Progress = s.Progress.And(progress) }

func (s *summing) count(m disruption.Member) {
	s.everReady = s.everReady || m.Deployed()
	s.unchecked = s.unchecked || m.Unchecked
	if s.group.Traits.RunsToEnd {
		s.countJobDaemon(m)
		return
	}
	s.note(m.Progress)
	if m.Ready() {
		s.Ready++
	}
	switch {
	case m.Unwanted && m.HookError != "":
		s.refused = m.Name + " stays: " + m.HookError
	case m.Going():
		s.removing = append(s.removing, m)
	case m.Ready() && m.Progress == spec.Failed && !m.Unwanted:
		s.behind = append(s.behind, m)
	case m.Unwanted || m.Ready():
	case m.State == spec.DaemonFailed:
		s.failed = append(s.failed, m)
	case m.Starting():
		s.starting = append(s.starting, m)
	default:
		s.down = append(s.down, m)
	}
}

func (s *summing) targetState(current spec.ServiceState) (state spec.ServiceState, why string) {
	neverReady := slices.DeleteFunc(slices.Clone(s.failed), func(m disruption.Member) bool { return !m.Starting() })
	changing := len(s.Plan.Steps)+len(s.starting)+len(s.removing) > 0
	switch {
	case s.group.Service.Stopped:
		return spec.ServiceStopped, ""
	case s.refused != "":
		return spec.ServiceFailed, s.refused
	case s.refusedRelease != "":
		return spec.ServiceFailed, s.refusedRelease
	case len(neverReady) > 0:
		return spec.ServiceFailed, blame(neverReady)
	case len(s.failed) > 0 && len(s.failed) == len(s.Plan.Daemons):
		return spec.ServiceFailed, blame(s.failed)
	case changing && s.hasNeverRun(current):
		return spec.ServiceCreating, blame(s.starting)
	case changing:
		return spec.ServiceUpdating, blame(slices.Concat(s.starting, s.removing))
	case len(s.failed)+len(s.down) > 0:
		return spec.ServiceDegraded, blame(slices.Concat(s.failed, s.down))
	case s.Plan.Pending > 0:
		return spec.ServicePending, fmt.Sprintf("%d pending: %s", s.Plan.Pending, s.Plan.PendingReasons[0])
	case len(s.Members) == 0 && s.hasNeverRun(current):
		return stateOfFirstSetup(s.facts.Setup), ""
	}
	return spec.ServiceRunning, blame(s.behind)
}

// stateOfFirstSetup is that of a new service with no daemon, which only its driver's work can show. The setup may be nil.
func stateOfFirstSetup(setup *Setup) spec.ServiceState {
	switch {
	case setup != nil && setup.Progress == spec.Working:
		return spec.ServiceCreating
	case setup != nil && setup.Reason != "":
		return spec.ServicePending
	}
	return spec.ServiceRunning
}

func (s *summing) hasNeverRun(current spec.ServiceState) bool {
	switch current {
	case spec.ServiceNew, spec.ServiceCreating:
		return true
	case spec.ServicePending, spec.ServiceFailed, spec.ServiceStopped:
		return !s.everReady && len(s.removing) == 0
	}
	return false
}

// blame gives the reason of the first daemon that is stuck, or else of the first.
func blame(members []disruption.Member) string {
	if len(members) == 0 {
		return ""
	}
	stuck := slices.IndexFunc(members, func(m disruption.Member) bool {
		return m.Progress != spec.Working && m.Reached() != spec.StagePlanned
	})
	m := members[max(stuck, 0)]
	return m.Name + ": " + m.Reason
}

// awaitGarbage holds a service until its departing orphans, and the data that is to be deleted, are gone.
func (s *summing) awaitGarbage() (obstacle string) {
	for _, volume := range s.view.State.VolumesOf(s.Plan.Service) {
		host := s.view.Host(volume.Host)
		var waits string
		switch {
		case volume.Fate == spec.Purge:
			waits = "data waits to be deleted"
		case host.isDeparting(volume.ID):
			waits = volume.Daemon + " waits to be removed"
		default:
			continue
		}
		switch {
		case host.State != HostOnline || s.group.Paused != "":
			obstacle = fmt.Sprintf("%s on %s: %s", waits, volume.Host, host.Reason)
			s.note(spec.Blocked)
		case host.CleanupFailure != "":
			obstacle = volume.Host + ": " + host.CleanupFailure
			s.note(spec.Failed)
		default:
			s.note(spec.Working)
		}
	}
	return obstacle
}

// explainWaits has a service that waits for a daemon make progress only while that daemon's service does.
// The two contend for something, so they are always planned together.
func explainWaits(summaries map[string]*Service) {
	working := map[string]bool{}
	for name, s := range summaries {
		working[name] = s.Progress == spec.Working
	}
	for _, s := range summaries {
		if s.waitsFor == nil {
			continue
		}
		s.Progress = s.Progress.And(spec.Blocked)
		if working[s.waitsFor.Service] {
			s.Progress = spec.Working
		}
		s.Reason = join(s.Reason, fmt.Sprintf("waiting for %s to leave %s", s.waitsFor.Name, s.waitsFor.Host))
	}
}

func join(a, b string) string {
	if b == "" {
		return a
	}
	return a + "; " + b
}
