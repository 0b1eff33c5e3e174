package reconciler

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/orchd/orchd/internal/disruption"
	"github.com/orchd/orchd/internal/lifecycle"
	"github.com/orchd/orchd/internal/spec"
)

// findRow takes the service's latest rollout, or begins another if the service has a new revision or restart request.
func (r *rollout) findRow() {
	if r.state.Format() == 1 {
		return
	}
	r.row = r.latestRow()
	if r.svc.Deleting {
		r.row = lifecycle.MoveRollout(r.row, spec.RolloutSuperseded, "by the service's deletion", r.now)
		return
	}
	next := lifecycle.NextRollout(r.row, r.svc, r.now)
	if r.svc.Unmanaged {
		// Its daemons keep their revision, even through a restart.
		next.Revision = r.row.Revision
	}
	if next.Revision == r.row.Revision && next.RestartRequest == r.row.RestartRequest {
		return
	}
	if r.row.Number > 0 {
		reason := fmt.Sprint("by rollout ", next.Number)
		r.state.PutRollout(lifecycle.MoveRollout(r.row, spec.RolloutSuperseded, reason, r.now))
	}
	// A service that has been unmanaged from the start has no earlier revision to keep.
	next.Revision = cmp.Or(next.Revision, r.svc.Revision)
	r.row = next
}

// latestRow returns the service's newest stored rollout. If there is none, it
// returns one with number 0, which is never stored, that says what the daemons have reached.
func (r *rollout) latestRow() spec.Rollout {
	if rows := r.state.RolloutsOf(r.svc.Name()); len(rows) > 0 {
		return rows[len(rows)-1]
	}
	reached := spec.Rollout{Revision: r.svc.Good, RestartRequest: r.svc.RestartRequest}
	for _, m := range r.group.Members {
		reached.RestartRequest = min(reached.RestartRequest, m.RestartRequest)
	}
	return reached
}

// recordRow moves a rollout that has not ended to the state that its daemons show, and stores it.
func (r *rollout) recordRow() {
	if r.row.Number == 0 {
		return
	}
	if r.rowMayMove() {
		to, reason := r.observedState()
		r.row = lifecycle.MoveRollout(r.row, to, reason, r.now)
		// A rollout that stays failed now has another daemon to blame.
		r.row.Reason = reason
	}
	r.state.PutRollout(r.row)
}

func (r *rollout) rowMayMove() bool {
	unchecked := func(m disruption.Member) bool { return m.Unchecked }
	if r.svc.Deleting || r.anyMember(unchecked) {
		return false
	}
	if r.row.State == spec.RolloutFailed {
		// A retry, or a new leader, gives the daemon a new deadline. Only being ready is a recovery.
		return !r.anyMember(r.blamedAndUnready)
	}
	return r.row.State == spec.RolloutRunning
}

// blamedAndUnready matches the daemon that the row's reason names, until it is ready.
func (r *rollout) blamedAndUnready(m disruption.Member) bool {
	return strings.HasPrefix(r.row.Reason, m.Name+": ") && !m.Ready()
}

func (r *rollout) observedState() (state spec.RolloutState, reason string) {
	proven := r.proven()
	culprit, found := r.findMember(func(m disruption.Member) bool {
		failed := m.State == spec.DaemonFailed && m.Revision == r.row.Revision
		return failed && (m.Starting() || !proven)
	})
	switch {
	case r.hookFailed():
		return spec.RolloutFailed, r.revision.Failure
	case found:
		return spec.RolloutFailed, culprit.Name + ": " + culprit.Reason
	case !proven || r.underway():
		return spec.RolloutRunning, ""
	}
	return spec.RolloutSucceeded, ""
}

// proven reports whether the row's revision has nothing left to show.
func (r *rollout) proven() bool {
	if !r.svc.Unmanaged {
		return r.svc.Good == r.svc.Revision || r.summary.Plan.Wanted == 0
	}
	// No revision of an unmanaged service is marked good, and an update that it interrupted waits until it is managed again.
	behind := func(m disruption.Member) bool { return m.Revision != r.row.Revision }
	return r.row.From == r.row.Revision || !r.anyMember(behind)
}
