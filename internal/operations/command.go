package operations

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/orchd/orchd/internal/hostapi"
	"github.com/orchd/orchd/internal/spec"
)

// The state keeps the end of a command's output. The host keeps all of it.
const (
	keptLines = 20
	keptBytes = 2 << 10
)

// runCommand asks the host first, since an earlier leader may have started the command and not stored that.
func (s *step) runCommand(ctx context.Context) wait {
	if s.task.Run.Succeeded() {
		return s.afterCommand(ctx)
	}
	command := hostapi.Command{Token: s.op.RunToken(s.task), Lines: keptLines}
	state, err := s.Fleet.HostCommand(ctx, s.task.Host, command)
	if err == nil && state.Run == hostapi.CommandNotStarted && !s.task.Run.Begun {
		if w, may := s.mayRun(ctx); !may {
			return w
		}
		if command.Text, err = s.Control.OpenScript(s.op); err != nil {
			return s.fail(ctx, "the command cannot be read: %v", err)
		}
		state, err = s.Fleet.HostCommand(ctx, s.task.Host, command)
	}
	if err != nil {
		return s.awaitHost(ctx, err.Error())
	}
	return s.noteRun(ctx, state)
}

func (s *step) mayRun(ctx context.Context) (w wait, may bool) {
	switch {
	case s.isCalledOff() && s.task.Action == spec.UpgradeHost:
		return s.become(ctx, s.task.At(spec.TaskPending, time.Now())), false
	case s.isCalledOff():
		return s.startHost(ctx, s.task), false
	case s.view.State.Cluster.Paused:
		return fleetIsPaused, false
	case s.task.Action == spec.UpgradeHost:
		return wait{}, true
	}
	return s.mayDisturbHost(ctx)
}

func (s *step) noteRun(ctx context.Context, state hostapi.CommandState) wait {
	next := s.task
	next.Run.Begun = true
	switch state.Run {
	case hostapi.CommandStarted:
		if !s.task.Run.Begun {
			return s.become(ctx, next.At(spec.TaskRunning, time.Now()))
		}
		if s.isOverdue(s.task.Since, s.op.RunTimeout) {
			// A package manager that is cut short leaves the host broken.
			return s.fail(ctx, "the command has not ended within %v, and is left running", s.op.RunTimeout)
		}
		return working("running the command")
	case hostapi.CommandExited:
		next.Run.Exit, next.Run.Output = &state.Status, keptOf(state.Output)
		if state.Status != 0 {
			return s.become(ctx, failed(next, fmt.Sprint("the command exited with status ", state.Status)))
		}
		return s.become(ctx, next)
	}
	next.Run.Lost, next.Run.Output = true, keptOf(state.Output)
	return s.become(ctx, failed(next, "the command is gone and has left no exit status, as after a crash or a reboot of its own; it is not run again unasked"))
}

// keptOf returns as many of the last lines as fit in keptBytes.
func keptOf(lines []string) []string {
	size := 0
	for i, line := range slices.Backward(lines) {
		size += len(line)
		if size > keptBytes {
			return lines[i+1:]
		}
	}
	return lines
}

func (s *step) afterCommand(ctx context.Context) wait {
	if s.task.Action == spec.UpgradeHost {
		return s.checkInstalled(ctx)
	}
	return s.beginReboot(ctx)
}
