package control

import (
	"context"

	"github.com/orchd/orchd/internal/disruption"
	"github.com/orchd/orchd/internal/lifecycle"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
)

// RestartDaemonRequest names a daemon to restart.
type RestartDaemonRequest struct {
	Name string
	// AcceptDataLoss starts a member whose data is missing on an empty folder.
	AcceptDataLoss bool
}

// RestartDaemon restarts one daemon, if the gate agrees. It keeps its revision: only a rollout changes that.
func (c *Control) RestartDaemon(ctx context.Context, caller Caller, opts Options, req RestartDaemonRequest) (Result, error) {
	always := func(*status.View, spec.Daemon) bool { return true }
	return c.changeDaemon(ctx, caller, opts, req.Name, disruption.Restart, always, func(tx *transaction, d spec.Daemon) error {
		if svc, _ := tx.Service(d.Service); svc.Job != nil {
			return errIsJob(svc)
		}
		if d.Stopped {
			return invalidf("%s is stopped; orchctl daemon start %[1]s starts it", d.Name)
		}
		seen := tx.facts.Daemon(d)
		startsEmpty := req.AcceptDataLoss && seen.DataMissing
		mayStart := d.Joined() || startsEmpty
		if !mayStart || !tx.view.Workable(d.Host) {
			return invalidf("%s cannot be restarted now: %s", d.Name, seen.Reason)
		}
		switch {
		case startsEmpty:
			tx.warnf("%s starts on an empty folder", d.Name)
		case seen.DataMissing:
			tx.warnf("%s will not start: %s", d.Name, seen.Reason)
		}
		if req.AcceptDataLoss {
			if err := tx.acceptDataLoss(&d); err != nil {
				return err
			}
		}
		tx.Daemons.Put(lifecycle.Restarted(d))
		tx.record(store.DaemonEvent(d, "DaemonRestarting", "requested"))
		return nil
	})
}

// acceptDataLoss has the member's next start go ahead on whatever its folder holds. It deletes nothing.
func (tx *transaction) acceptDataLoss(d *spec.Daemon) error {
	if svc, _ := tx.Services.Get(d.Service); !svc.Traits().Stateful {
		return invalidf("%s is not stateful, so it has no data to lose; leave out --accept-data-loss", d.Service)
	}
	d.AcceptsLoss = true
	d.Data = spec.DataMade
	d.Bootstrap = false
	tx.record(store.DaemonEvent(*d, "DataLossAccepted", "it may start on an empty folder"))
	return nil
}

// changeDaemon runs an edit of one daemon that is neither leaving nor moving. If stops says that the edit stops it, the gate is asked first.
func (c *Control) changeDaemon(ctx context.Context, caller Caller, opts Options, name string, cause disruption.Cause,
	stops func(*status.View, spec.Daemon) bool, edit func(*transaction, spec.Daemon) error) (Result, error) {
	if err := c.refresh(ctx, spec.TypeOf(name)); err != nil {
		return Result{}, err
	}
	view, err := c.fleet.View(ctx)
	if err != nil {
		return Result{}, err
	}
	if result, done := replayed(view.State, caller); done {
		return result, nil
	}
	target, err := FindDaemon(view.State, name)
	if err != nil {
		return Result{}, err
	}
	var stopping []spec.Daemon
	if stops(view, target) {
		stopping = []spec.Daemon{target}
	}
	return c.gated(ctx, caller, opts, disruption.Stop(cause, stopping...), func(atGate *status.View) (Result, error) {
		return c.change(ctx, caller, opts, func(tx *transaction) error {
			d, exists := tx.Daemons.Get(target.Key())
			if !exists || isLeavingOrMoving(*tx.State, d) {
				return invalidf("%s is being removed or moved", name)
			}
			if err := tx.checkJudged(atGate, d); err != nil {
				return err
			}
			if len(stopping) > 0 && opts.AcceptDowntime {
				tx.recordSkippedGate(d)
			}
			tx.retryRemovals(d.Service)
			d.HookError = ""
			tx.subject = name
			tx.services = []string{d.Service}
			return edit(tx, d)
		})
	})
}

func errJustChanged(d spec.Daemon) error {
	return conflictf("%s or its host has just changed state; run this again", d.Name)
}
