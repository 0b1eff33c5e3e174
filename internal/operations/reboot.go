package operations

import (
	"cmp"
	"context"
	"time"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/status"
)

// rebootRetry is how long a host gets to begin its reboot before it is asked again.
const rebootRetry = 20 * time.Second

// awaitStop waits until the host's daemons have stopped for maintenance.
func (s *step) awaitStop(ctx context.Context) wait {
	if s.isCalledOff() {
		return s.startHost(ctx, s.task)
	}
	if w, may := s.mayDisturbHost(ctx); !may {
		return w
	}
	if s.op.Script == nil {
		return s.beginReboot(ctx)
	}
	return s.become(ctx, s.task.At(spec.TaskRunning, time.Now()))
}

// mayDisturbHost is asked right before the command and the reboot, since anything may have happened while a task had failed.
func (s *step) mayDisturbHost(ctx context.Context) (w wait, may bool) {
	h, _ := s.view.State.Host(s.task.Host)
	switch seen := s.view.Host(h.Name); {
	case h.Status != inventory.Maintenance:
		// Its daemons run again, so it goes back to the gate.
		next := s.task.At(spec.TaskPending, time.Now())
		next.Holds = false
		return s.become(ctx, next), false
	case s.view.State.Cluster.Paused:
		return fleetIsPaused, false
	case seen.State != status.HostOnline:
		return s.awaitHost(ctx, seen.Reason), false
	}
	for _, d := range s.view.State.DaemonsOn(h.Name) {
		seen := s.view.Daemon(d)
		hasStopped := seen.State == spec.DaemonStopped && seen.Progress == spec.Blocked
		if seen.PID != 0 || !hasStopped && !d.Going() {
			return wait{reason: d.Name + ": " + seen.Reason, heldUp: seen.Progress != spec.Working}, false
		}
	}
	return s.mayLoseServer(ctx, s.task)
}

// beginReboot stores the boot that is to end, or ends the task if none has to. One that has come this far before keeps its boot.
func (s *step) beginReboot(ctx context.Context) wait {
	if s.op.State == spec.OperationCancelling {
		return s.startHost(ctx, s.task)
	}
	asks := s.op.IfRequired && !s.task.Required
	boot, err := s.Fleet.Boot(ctx, s.task.Host, asks)
	next := s.task.At(spec.TaskRebooting, time.Now())
	switch {
	case err != nil:
		return s.awaitHost(ctx, err.Error())
	case boot.CannotSay != "":
		return s.fail(ctx, "%s", boot.CannotSay)
	case asks && !boot.NeedsReboot:
		next.Finished = true
		return s.startHost(ctx, next)
	}
	next.Required = true
	next.Boot = cmp.Or(next.Boot, boot.ID)
	return s.become(ctx, next)
}

// reboot asks for one until the host has another boot than the stored one, which is the only proof.
func (s *step) reboot(ctx context.Context) wait {
	boot, err := s.Fleet.Boot(ctx, s.task.Host, false)
	switch overdue := s.isOverdue(s.task.Since, s.op.BootTimeout); {
	case err == nil && boot.ID != s.task.Boot:
		next := s.task
		next.Rebooted, next.Finished = true, true
		return s.startHost(ctx, next)
	case err != nil && overdue:
		return s.fail(ctx, "it has not come back within %v of its reboot: %v", s.op.BootTimeout, err)
	case err != nil:
		return working("rebooting")
	case overdue && s.rebootErr != nil:
		return s.fail(ctx, "it has not rebooted within %v: %v", s.op.BootTimeout, s.rebootErr)
	case overdue:
		return s.fail(ctx, "it has not rebooted within %v, though it was asked to", s.op.BootTimeout)
	}
	return s.askForReboot(ctx)
}

func (s *step) askForReboot(ctx context.Context) wait {
	if time.Since(s.rebootSent) < rebootRetry {
		if s.rebootErr != nil {
			return heldUp("it does not reboot: %v", s.rebootErr)
		}
		return working("rebooting")
	}
	if w, may := s.mayDisturbHost(ctx); !may {
		return w
	}
	s.rebootSent = time.Now()
	s.rebootErr = s.Fleet.Reboot(ctx, s.task.Host, s.task.Boot)
	return working("rebooting")
}

func (s *step) startHost(ctx context.Context, next spec.Task) wait {
	s.wrote = true
	return waitOn(s.Control.StartHost(ctx, s.op, s.task, next))
}
