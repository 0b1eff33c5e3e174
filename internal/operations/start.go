package operations

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/orchd/orchd/internal/control"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/waves"
)

// failureGrace is how long a daemon may count as failed before its task does. What it depends on may still be starting.
const failureGrace = 30 * time.Second

// awaitStart waits until the task's daemons are ready and its server is back, and then ends the task.
func (s *step) awaitStart(ctx context.Context) wait {
	cancelling := s.op.State == spec.OperationCancelling
	if seen := s.view.Host(s.task.Host); seen.State != status.HostOnline && !cancelling {
		return s.awaitHost(ctx, seen.Reason)
	}
	progress, reason := s.daemonsProgress()
	if progress == spec.Failed && s.hasLasted(failureGrace) {
		return s.fail(ctx, "%s", reason)
	}
	if progress == spec.Working || progress == spec.Failed || progress == spec.Blocked && !cancelling {
		return wait{reason: reason, heldUp: progress == spec.Blocked}
	}
	if w, back := s.awaitServer(ctx); !back {
		return w
	}
	switch {
	case !s.task.Finished:
		return s.become(ctx, ended(s.task, spec.TaskPending, "it was called off before its reboot"))
	case s.task.Action == spec.RestartDaemon:
		return s.checkRunning(ctx)
	case !s.task.Rebooted:
		return s.become(ctx, ended(s.task, spec.TaskDone, notRequired))
	}
	return s.become(ctx, ended(s.task, spec.TaskDone, "rebooted"))
}

// daemonsProgress is that of the task's daemons together, with the reason of one that has it. A failure goes before all else.
func (s *step) daemonsProgress() (all spec.Progress, reason string) {
	all = spec.Done
	for _, d := range waves.Stops(s.view.State, s.task) {
		progress, why := s.progressOf(d)
		switch {
		case slices.Contains(s.task.Excused, d.Name):
		case progress == spec.Failed:
			return progress, strings.TrimPrefix(d.Name+" is not ready: "+why, s.task.Subject()+" is ")
		case all.And(progress) != all:
			all, reason = progress, strings.TrimPrefix(d.Name+": "+why, s.task.Subject()+": ")
		}
	}
	s.failingSince = time.Time{}
	return all, reason
}

func (s *step) progressOf(d spec.Daemon) (spec.Progress, string) {
	seen := s.view.Daemon(d)
	setup := s.view.ServiceFacts(d.Service).Setup
	switch {
	case s.view.State.ServiceOf(d).Job != nil && (seen.State == spec.DaemonFailed || seen.InRun):
		return spec.Done, "" // it can run, however its runs go
	case d.Stopped:
		return spec.Done, "" // it stays as an operator has left it
	case seen.Progress != spec.Done:
		return seen.Progress, seen.Reason
	case d.Restarting():
		return spec.Working, "starting"
	case setup != nil && setup.Behind:
		return spec.Working, "ready; waiting for its cluster to take that in"
	}
	return spec.Done, ""
}

func (s *step) awaitServer(ctx context.Context) (w wait, back bool) {
	isAway := func(server control.Server) bool { return server.Name == s.task.Server && !server.Healthy }
	switch {
	case s.task.Server == "" || !s.task.Finished || !slices.ContainsFunc(s.Control.ProbeServers(ctx), isAway):
		return wait{}, true
	case s.isOverdue(s.task.Since, s.op.BootTimeout):
		return s.fail(ctx, "orchd server %s has not come back within %v; see that its unit is enabled, and start it", s.task.Server, s.op.BootTimeout), false
	}
	return heldUp("waiting for orchd server %s", s.task.Server), false
}
