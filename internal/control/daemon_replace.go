package control

import (
	"context"

	"github.com/orchd/orchd/internal/disruption"
	"github.com/orchd/orchd/internal/lifecycle"
	"github.com/orchd/orchd/internal/scheduler"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/status"
)

// ReplaceDaemonRequest names a daemon whose place a new one is to take.
type ReplaceDaemonRequest struct {
	Name string
	// HostIsFenced is the operator's word that nothing runs on its host.
	HostIsFenced bool
	// SkipHooks leaves out before_remove.
	SkipHooks bool
}

// ReplaceDaemon puts a new daemon on another host in the place of one. One that can move runs on until
// its successor does. Any other leaves first, and its successor starts empty.
func (c *Control) ReplaceDaemon(ctx context.Context, caller Caller, opts Options, req ReplaceDaemonRequest) (Result, error) {
	gated := false
	needsGate := func(view *status.View, d spec.Daemon) bool {
		gated = stopsBeforeSuccessor(view, d)
		return gated
	}
	return c.changeDaemon(ctx, caller, opts, req.Name, disruption.Restart, needsGate, func(tx *transaction, old spec.Daemon) error {
		if !gated && stopsBeforeSuccessor(tx.before, old) {
			return errJustChanged(old)
		}
		return tx.replaceDaemon(old, req)
	})
}

// leavesBeforeSuccessor is true of a member that does not serve too, since a successor that joined beside it would need a larger quorum.
func leavesBeforeSuccessor(view *status.View, d spec.Daemon) bool {
	svc, _ := view.State.Services.Get(d.Service)
	traits := svc.Traits()
	return traits.TiedToData() || traits.Stateful && !view.Daemon(d).Ready()
}

// stopsBeforeSuccessor reports whether the replacement stops the daemon at once, and so is for the gate to allow.
func stopsBeforeSuccessor(view *status.View, d spec.Daemon) bool {
	return leavesBeforeSuccessor(view, d) && view.Host(d.Host).State == status.HostOnline
}

func (tx *transaction) replaceDaemon(old spec.Daemon, req ReplaceDaemonRequest) error {
	svc, _ := tx.Services.Get(old.Service)
	if err := checkPlacedByScheduler(svc); err != nil {
		return err
	}
	unreachable := tx.facts.Host(old.Host).State != status.HostOnline
	if unreachable {
		if err := tx.checkMayAbandon(old, req.HostIsFenced); err != nil {
			return err
		}
	} else if why := tx.before.Group(old.Service).WhyNotInTurn(old); why != "" {
		return conflictf("%s", why)
	}
	leavesFirst := leavesBeforeSuccessor(tx.before, old)
	successor, err := scheduler.Replace(tx.schedulerInput(), old, !leavesFirst)
	if err != nil {
		return invalid(err)
	}
	alone := !hasPeer(*tx.State, old)
	if leavesFirst && alone && svc.Traits().CopiesData {
		return invalidf("%s is the only member, so a successor would have nobody to get the data from", old.Name)
	}
	if leavesFirst && alone {
		tx.ask("%s is the only member, and its successor would start with no data", old.Name)
	}
	if leavesFirst || unreachable {
		tx.Dismiss(tx.now, old, lifecycle.Removal{Reason: "replaced, by " + tx.actor, Replaced: true, Abandoned: unreachable, SkipHooks: req.SkipHooks, Last: alone})
	}
	return tx.assignSuccessor(successor)
}

// checkMayAbandon refuses to give up an unreachable daemon that is known to live, or whose work two copies could then do.
func (tx *transaction) checkMayAbandon(d spec.Daemon, hostIsFenced bool) error {
	if hostIsFenced || d.Abandoned {
		return nil
	}
	seen := tx.facts.Daemon(d)
	if seen.Health.Alive {
		return conflictf("%s is alive, though %s cannot be reached; mend SSH, or power the host off", d.Name, d.Host)
	}
	svc, _ := tx.Services.Get(d.Service)
	isMember := svc.Traits().Stateful && d.Introduced()
	driverCannotSay := svc.Traits().Health != spec.HealthFromHost && !seen.HealthKnown
	if isMember || driverCannotSay {
		return invalidf("%s may still be running on %s; power the host off or cut it off, and add --host-is-fenced", d.Name, d.Host)
	}
	return nil
}
