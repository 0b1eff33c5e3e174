package reconciler

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/supervisor"
)

// verdict is a daemon's state, whether it will change by itself, and why.
type verdict struct {
	state    spec.DaemonState
	progress spec.Progress
	reason   string
}

func (r *Reconciler) judge(d *daemon, h *host, health health) verdict {
	switch {
	case d.Going():
		return r.judgeRemoval(d, h)
	case h.Status == inventory.Maintenance && d.StopDeferred:
		return r.judgeDeferred(d, h, health)
	case h.Status == inventory.Maintenance:
		return r.judgeParked(d, h)
	case d.elder != nil || d.Reached() == spec.StagePlanned:
		return verdict{spec.DaemonCreating, spec.Blocked, r.held(d)}
	case !h.usable():
		return awaitHost(spec.DaemonUnknown, h)
	case d.awaitsData():
		return verdict{spec.DaemonFailed, spec.Failed, d.whyAwaitsData()}
	case d.described.Err != nil:
		return verdict{spec.DaemonFailed, spec.Failed, r.cannotRender(d.Daemon, d.described.Err)}
	case d.proven && d.whole() && health.Ready:
		return r.judgeReady(d, h, health)
	case d.seen.State == supervisor.Changing && (d.stopping || !d.whole()):
		return verdict{spec.DaemonCreating, spec.Working, "stopping"}
	case d.Unwanted && !d.Joined() && d.HookError != "":
		return verdict{spec.DaemonFailed, spec.Failed, d.HookError}
	case d.crashLooping():
		return verdict{spec.DaemonFailed, spec.Failed, "cannot keep it running: it is in a crash loop, and " + d.crash + r.lastWords(d)}
	}
	if v, waits := r.judgeChore(d, h); waits {
		return v
	}
	if !d.Joined() {
		return r.judgeHook(spec.DaemonCreating, d)
	}
	return r.judgeUnready(d, health)
}

func awaitHost(state spec.DaemonState, h *host) verdict {
	v := verdict{state, spec.Blocked, "waiting for " + h.Name + ": " + h.status().Reason}
	if !h.checked {
		v.progress = spec.Working
	}
	return v
}

func judgeFailure(state spec.DaemonState, failure error) verdict {
	if errors.Is(failure, services.ErrUnavailable) {
		return verdict{state, spec.Blocked, failure.Error()}
	}
	if state != spec.DaemonRemoving {
		state = spec.DaemonFailed
	}
	return verdict{state, spec.Failed, failure.Error()}
}

func (r *Reconciler) judgeRemoval(d *daemon, h *host) verdict {
	switch {
	case r.pausedFor(d):
		return verdict{spec.DaemonRemoving, spec.Blocked, "changes are paused"}
	case d.Stage == spec.StageLeaving:
		return r.judgeHook(spec.DaemonRemoving, d)
	case !d.gone && !h.usable():
		return awaitHost(spec.DaemonRemoving, h)
	case d.failure != nil:
		return judgeFailure(spec.DaemonRemoving, d.failure)
	case d.gone:
		return verdict{spec.DaemonRemoving, spec.Working, "cleaning up"}
	}
	return verdict{spec.DaemonRemoving, spec.Working, "stopping"}
}

func (r *Reconciler) judgeParked(d *daemon, h *host) verdict {
	switch {
	case r.owesPark(d) && d.failure != nil:
		return verdict{spec.DaemonStopped, spec.Failed, "cannot tell its peers that it has stopped: " + d.failure.Error()}
	case r.owesPark(d) && !r.pausedFor(d):
		return verdict{spec.DaemonStopped, spec.Working, "telling its peers that it has stopped"}
	case !h.usable() || d.parked():
		return verdict{spec.DaemonStopped, spec.Blocked, r.held(d)}
	case d.failure != nil:
		return judgeFailure(spec.DaemonStopped, d.failure)
	case r.pausedFor(d):
		return verdict{spec.DaemonUnknown, spec.Blocked, "it stops for maintenance once changes are resumed"}
	}
	return verdict{spec.DaemonStopped, spec.Working, "stopping for maintenance"}
}

// judgeDeferred is for a daemon that runs on in maintenance.
func (r *Reconciler) judgeDeferred(d *daemon, h *host, health health) verdict {
	if !h.usable() {
		v := awaitHost(spec.DaemonUnknown, h)
		v.reason = "it has yet to stop for maintenance; " + v.reason
		return v
	}
	v := verdict{spec.DaemonUnknown, spec.Working, "it stops for maintenance once the gate agrees"}
	if health.Ready {
		v.state = spec.DaemonRunning
	}
	switch attempt := r.gates[d.Service]; {
	case r.pausedFor(d):
		v.progress, v.reason = spec.Blocked, "it stops for maintenance once changes are resumed, if the gate agrees then"
	case attempt != nil && attempt.refusal != "":
		v.progress, v.reason = spec.Blocked, "it runs on in maintenance: "+attempt.refusal
	}
	return v
}

// judgeReady is for a daemon that serves, though its files may have to be written again.
func (r *Reconciler) judgeReady(d *daemon, h *host, health health) verdict {
	v, waits := r.judgeChore(d, h)
	if !waits || d.svc.Unmanaged {
		if !d.chore().records {
			d.attempted(nil)
		}
		v = verdict{progress: spec.Done, reason: health.Detail}
	}
	v.state = spec.DaemonRunning
	return v
}

func (r *Reconciler) judgeChore(d *daemon, h *host) (v verdict, waits bool) {
	c, state := d.chore(), spec.DaemonCreating
	if c.repair && d.seen.State != supervisor.Running {
		state = spec.DaemonStopped
	}
	missing := h.lacking(c.Process.Artifacts)
	switch held := r.held(d); {
	case c.why == "":
		return v, false
	case c.records && (held != "" || d.provisioned || d.seen.State != supervisor.Running):
		return v, false
	case held != "":
		return verdict{state, spec.Blocked, c.why + ", and " + held}, true
	case d.failure != nil:
		return judgeFailure(state, d.failure), true
	case c.Unpack && h.unsent[missing].tries > 1:
		return judgeFailure(state, h.unsent[missing].err), true
	case c.Unpack && missing != "":
		return verdict{state, spec.Working, fmt.Sprintf("sending artifact %.12s", missing)}, true
	case d.down() && d.crash != "":
		return v, false
	case d.Restarting() && d.seen.State == supervisor.Running:
		return verdict{state, spec.Working, "restarting"}, true
	}
	return verdict{state, spec.Working, "installing"}, true
}

func (r *Reconciler) judgeHook(state spec.DaemonState, d *daemon) verdict {
	switch {
	case d.hook.gaveUp:
		return judgeFailure(state, d.hook.err)
	case r.pausedFor(d):
		return verdict{state, spec.Blocked, "changes are paused"}
	case d.hook.err != nil:
		return verdict{state, spec.Working, "trying again: " + d.hook.err.Error()}
	}
	return verdict{state, spec.Working, "running " + cmp.Or(d.awaitedHook().Name, "before_add")}
}

func (r *Reconciler) deadline(d *daemon) time.Duration {
	return cmp.Or(time.Duration(d.svc.Update.Deadline), d.svc.Traits().Deadline)
}

// judgeUnready is for a daemon that has been started.
func (r *Reconciler) judgeUnready(d *daemon, health health) verdict {
	detail, deadline := cmp.Or(health.Detail, "not checked yet"), r.deadline(d)
	if d.down() {
		detail = "it " + d.crash + r.lastWords(d)
	}
	if d.wasReady && d.svc.Traits().Health != spec.HealthFromDriver {
		deadline = min(deadline, unhealthyGrace)
	}
	switch {
	case health.unchecked && !d.doubted && !d.Starting():
		return verdict{spec.DaemonUnknown, spec.Working, "its health has not been checked yet"}
	case health.unknown != "" && !d.down():
		return verdict{spec.DaemonUnknown, spec.Blocked, "cannot check its health: " + health.unknown}
	case !d.passingSince.IsZero():
		return verdict{spec.DaemonCreating, spec.Working, fmt.Sprintf("it has to stay ready for %v", d.proof())}
	case !d.unreadySince.IsZero() && r.due(d.unreadySince.Add(deadline)):
		return verdict{spec.DaemonFailed, spec.Failed, fmt.Sprintf("not ready after %v: %s", deadline, detail)}
	case d.wasReady:
		return verdict{spec.DaemonCreating, spec.Working, "not ready: " + detail}
	}
	return verdict{spec.DaemonCreating, spec.Working, "starting: " + detail}
}

// lastWords ends a reason with the last line of the process that has died.
func (r *Reconciler) lastWords(d *daemon) string {
	if d.lastLine == "" {
		return ""
	}
	return ": " + r.cfg.Vault.Quote(d.Name, d.lastLine)
}

// cannotRender is the reason for a template's error, which may quote a secret.
func (r *Reconciler) cannotRender(d spec.Daemon, err error) string {
	return "cannot render " + r.cfg.Vault.Quote(d.Name, r.cfg.Vault.MaskOutput(d.Name, err.Error()))
}
