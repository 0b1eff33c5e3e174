package status

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/orchd/orchd/internal/scheduler"
	"github.com/orchd/orchd/internal/spec"
)

// Service sums up a service's daemons and its plan.
type Service struct {
	// Target is the state that it should be in; the stored one follows by the lifecycle.
	Target   spec.ServiceState
	Reason   string
	Progress spec.Progress
	Ready    int
	// Members are its assignments, oldest first.
	Members []spec.Daemon
	// Due are the plan's steps that can be committed as they are. Gated are
	// its removals, or else its restarts, that wait for nothing but ok-to-stop.
	Due   []scheduler.Step
	Gated []scheduler.Step
	// Next is the planned daemon whose turn it is to join.
	Next *spec.Daemon
	// NextToPark is the daemon with a deferred stop whose turn it is to be put to ok_to_stop.
	NextToPark *spec.Daemon
	// waitsFor is a daemon that has to be gone before the plan can go on.
	waitsFor *spec.Daemon
}

// AtGate reports whether any of its daemons waits for nothing but ok-to-stop.
func (s Service) AtGate() bool { return len(s.Gated) > 0 || s.NextToPark != nil }

// tally sorts a service's daemons by what they mean for its state.
type tally struct {
	failed, starting, down, removing []spec.Daemon
	everReady, unchecked             bool
	// refused is why a daemon could not be removed.
	refused string
}

func (v *View) sumUp(svc spec.Service, members []spec.Daemon) Service {
	plan := v.Plan.For(svc.Name())
	s := Service{Members: members, Progress: spec.Done}
	var t tally
	for _, d := range members {
		seen := v.Daemons[d.ID]
		s.Progress = s.Progress.And(seen.Progress)
		if seen.State == spec.DaemonRunning {
			s.Ready++
		}
		t.count(d, seen, plan.Removes(d.ID))
	}
	if plan.Pending > 0 {
		s.Progress = s.Progress.And(spec.Blocked)
	}
	obstacle := cmp.Or(v.sortSteps(&s, svc, plan, t.unchecked), v.awaitPurge(&s, svc))

	if setup, due := v.Setups[svc.Name()]; due {
		obstacle, s.Progress = cmp.Or(obstacle, setup.Reason), s.Progress.And(setup.Progress)
	}

	stored, _ := v.State.Statuses.Get(svc.Name())
	stored.State = cmp.Or(stored.State, spec.ServiceNew)
	s.Target, s.Reason = v.judge(stored.State, plan, t)
	if s.Target != spec.ServiceFailed {
		s.Reason = join(fmt.Sprintf("%d ready, %d wanted", s.Ready, plan.Wanted), cmp.Or(obstacle, s.Reason))
	}
	switch {
	case svc.Deleting:
		s.Target = spec.ServiceDeleting
	case t.unchecked:
		// A new leader's ignorance is no change in the service.
		s.Target = stored.State
	}
	return s
}

func (t *tally) count(d spec.Daemon, seen Daemon, leaving bool) {
	t.everReady = t.everReady || d.Deployed()
	t.unchecked = t.unchecked || seen.Unchecked
	switch {
	case leaving && d.HookError != "":
		t.refused = d.Name + " stays: " + d.HookError
	case d.Going():
		t.removing = append(t.removing, d)
	case leaving || seen.State == spec.DaemonRunning:
	case seen.State == spec.DaemonFailed:
		t.failed = append(t.failed, d)
	case d.Starting():
		t.starting = append(t.starting, d)
	default:
		t.down = append(t.down, d)
	}
}

func (v *View) judge(current spec.ServiceState, plan scheduler.ServicePlan, t tally) (state spec.ServiceState, why string) {
	neverReady := slices.DeleteFunc(slices.Clone(t.failed), func(d spec.Daemon) bool { return !d.Starting() })
	changing := len(plan.Steps)+len(t.starting)+len(t.removing) > 0
	first := current == spec.ServiceNew || current == spec.ServiceCreating ||
		!t.everReady && len(t.removing) == 0 && (current == spec.ServicePending || current == spec.ServiceFailed)
	switch {
	case t.refused != "":
		return spec.ServiceFailed, t.refused
	case len(neverReady) > 0:
		return spec.ServiceFailed, v.blame(neverReady)
	case len(t.failed) > 0 && len(t.failed) == len(plan.Daemons):
		return spec.ServiceFailed, v.blame(t.failed)
	case changing && first:
		return spec.ServiceCreating, v.blame(t.starting)
	case changing:
		return spec.ServiceUpdating, v.blame(slices.Concat(t.starting, t.removing))
	case len(t.failed)+len(t.down) > 0:
		return spec.ServiceDegraded, v.blame(slices.Concat(t.failed, t.down))
	case plan.Pending > 0:
		return spec.ServicePending, fmt.Sprintf("%d pending: %s", plan.Pending, plan.PendingReasons[0])
	}
	return spec.ServiceRunning, ""
}

// blame gives the reason of the first daemon that is stuck, or else of the first.
func (v *View) blame(daemons []spec.Daemon) string {
	if len(daemons) == 0 {
		return ""
	}
	d := daemons[max(0, slices.IndexFunc(daemons, func(d spec.Daemon) bool {
		return v.Daemons[d.ID].Progress != spec.Working && d.Reached() != spec.StagePlanned
	}))]
	return d.Name + ": " + v.Daemons[d.ID].Reason
}

func join(a, b string) string {
	if b == "" {
		return a
	}
	return a + "; " + b
}
