package operations

import (
	"context"
	"fmt"
	"time"

	"github.com/orchd/orchd/internal/control"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/store"
)

// ownWitness is how long a leader waits itself before it calls a task overdue. The host may have come back while there was no leader.
const ownWitness = time.Minute

// step takes one task a stage further, or says what that waits for.
type step struct {
	*turn
	*memory
	task spec.Task
	// wrote is set once the task has been stored anew, or that has been tried.
	wrote bool
}

// advance also stores the task's wait as its reason.
func (s *step) advance(ctx context.Context) wait {
	w := s.work(ctx)
	if !s.wrote && w.reason != "" && w.reason != s.task.Reason {
		next := s.task
		next.Reason = w.reason
		_ = s.save(ctx, s.task, next) // the next turn says it again
	}
	return w
}

func (s *step) work(ctx context.Context) wait {
	if why := s.whyGone(s.task); why != "" {
		return s.become(ctx, ended(s.task, spec.TaskSkipped, why))
	}
	switch {
	case s.task.Since.After(time.Now()):
		// A clock has been ahead, and must not put off the task's timeout.
		next := s.task
		next.Since = time.Now().UTC()
		return s.become(ctx, next)
	case s.task.Action == spec.DriverStep:
		return s.runDriverStep(ctx)
	case s.task.Stage == spec.TaskStopping:
		return s.awaitStop(ctx)
	case s.task.Stage == spec.TaskRunning:
		return s.runCommand(ctx)
	case s.task.Stage == spec.TaskRebooting:
		return s.reboot(ctx)
	}
	return s.awaitStart(ctx)
}

func (s *step) become(ctx context.Context, next spec.Task) wait {
	s.wrote = true
	s.failingSince = time.Time{}
	return waitOn(s.save(ctx, s.task, next))
}

func (s *step) fail(ctx context.Context, format string, args ...any) wait {
	return s.become(ctx, failed(s.task, fmt.Sprintf(format, args...)))
}

func failed(task spec.Task, reason string) spec.Task {
	task.Failed, task.Reason = true, reason
	return task
}

// save stores next in place of a task that has not changed meanwhile. The first failure stops the operation.
func (t *turn) save(ctx context.Context, task, next spec.Task) error {
	return t.Store.Update(ctx, func(state *store.State) error {
		if err := control.CheckTaskUnchanged(*state, task); err != nil {
			return err
		}
		state.Tasks.Put(next)
		op, _ := state.Operation(t.id)
		if task.UnderWay() && !next.UnderWay() {
			state.Operations.Put(withoutWait(op))
		}
		if next.Failed && (op.State == spec.OperationRunning || op.State == spec.OperationPaused) {
			event := state.SetOperationState(time.Now(), op, spec.OperationFailed, next.Subject()+": "+next.Reason)
			event.Host = next.Host
			state.Record(time.Now(), event)
		}
		return nil
	})
}

// withoutWait is for the end of a task, since what the operation last waited for may have been that. One that has failed keeps its cause.
func withoutWait(op spec.Operation) spec.Operation {
	op.HeldUp = time.Time{}
	if op.State != spec.OperationFailed {
		op.Reason = ""
	}
	return op
}

// isOverdue reports whether the limit has passed since a time that an earlier leader may have stored.
func (s *step) isOverdue(since time.Time, limit spec.Duration) bool {
	return time.Since(since) > time.Duration(limit) && time.Since(s.began) > min(time.Duration(limit), ownWitness)
}

// hasLasted reports whether every turn for that long has called it.
func (s *step) hasLasted(limit time.Duration) bool {
	if s.failingSince.IsZero() {
		s.failingSince = time.Now()
	}
	return time.Since(s.failingSince) >= limit
}

// awaitHost waits for a host that has stopped answering, for as long as it would for a reboot.
func (s *step) awaitHost(ctx context.Context, cause string) wait {
	outage, isOut := s.view.State.Outages.Get(s.task.Host)
	if isOut && s.isOverdue(outage.Since, s.op.BootTimeout) && s.isOverdue(s.task.Since, s.op.BootTimeout) {
		return s.fail(ctx, "it has not answered for %v: %s", s.op.BootTimeout, cause)
	}
	return heldUp("waiting for the host: %s", cause)
}

// isCalledOff reports whether a task should go no further than it has to.
func (s *step) isCalledOff() bool {
	return s.op.State == spec.OperationCancelling || s.op.State == spec.OperationFailed
}
