package operations

import (
	"context"
	"errors"
	"time"

	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/store"
)

// versionLag is how long a cluster may go on naming the version that a daemon had before its restart.
const versionLag = spec.Duration(2 * time.Minute)

// checkInstalled follows the command. What the first host has is the version of the whole upgrade from then on.
func (s *step) checkInstalled(ctx context.Context) wait {
	installed, err := s.upgrader().CheckInstalled(ctx, s.Fleet.DriverFleet(), s.task.Host, s.op.Version)
	if err != nil {
		return s.waitOrFail(ctx, err)
	}
	if installed != s.op.Version {
		return waitOn(s.editOperation(ctx, func(state *store.State, stored spec.Operation) {
			stored.Version = installed
			state.Operations.Put(stored)
		}))
	}
	return s.become(ctx, ended(s.task, spec.TaskDone, "it has "+installed))
}

func (s *step) checkRunning(ctx context.Context) wait {
	err := s.upgrader().CheckRunning(ctx, s.Fleet.DriverFleet(), s.task.Daemon, s.op.Version)
	switch {
	case err == nil:
		return s.become(ctx, ended(s.task, spec.TaskDone, "it runs "+s.op.Version))
	case !s.isOverdue(s.task.Since, versionLag):
		return working("%v", err)
	}
	return s.waitOrFail(ctx, err)
}

func (s *step) runDriverStep(ctx context.Context) wait {
	switch {
	case s.op.State == spec.OperationCancelling:
		return s.become(ctx, s.task.At(spec.TaskPending, time.Now()))
	case s.view.State.Cluster.Paused:
		return fleetIsPaused
	}
	if err := s.upgrader().RunUpgradeStep(ctx, s.Fleet.DriverFleet(), s.task.Step, s.op.Version); err != nil {
		return s.waitOrFail(ctx, err)
	}
	return s.become(ctx, ended(s.task, spec.TaskDone, ""))
}

// waitOrFail takes a driver's error. An operation that is being cancelled waits for no driver.
func (s *step) waitOrFail(ctx context.Context, err error) wait {
	if errors.Is(err, spec.ErrUnavailable) && s.op.State != spec.OperationCancelling {
		return waitOn(err)
	}
	return s.fail(ctx, "%v", err)
}
