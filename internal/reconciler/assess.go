package reconciler

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
	"github.com/orchd/orchd/internal/supervisor"
)

// assess turns the loop's memory into a view of the state.
func (r *Reconciler) assess(state store.State) *status.View {
	r.trackHosts(state)
	r.trackDaemons(state)
	facts := status.Facts{
		Hosts: map[string]status.Host{}, Daemons: map[spec.DaemonID]status.Daemon{},
		Refusals: map[string]string{}, Traits: map[string]services.Traits{},
	}
	for name, h := range r.hosts {
		facts.Hosts[name] = h.status()
	}
	for kind, d := range r.drivers {
		facts.Traits[kind] = d.Traits()
	}
	for service, attempt := range r.gates {
		facts.Refusals[service] = attempt.refusal
	}
	for id, d := range r.daemons {
		facts.Daemons[id] = r.assessDaemon(d)
	}
	return status.NewView(state, facts)
}

// verdict is a daemon's state, whether it will change by itself, and why.
type verdict struct {
	state    spec.DaemonState
	progress spec.Progress
	reason   string
}

func (r *Reconciler) assessDaemon(d *daemon) status.Daemon {
	h, driver := r.hosts[d.Host], r.driverOf(d.Daemon)
	seen := status.Daemon{
		Installed: d.Phase == spec.PhaseDeployed || d.seen.Hash != "",
		Unchecked: !h.checked || !driver.checked && d.Phase == spec.PhaseDeployed,
	}
	if h.usable() {
		seen.PID = d.seen.PID
	}
	if d.elder == nil && driver.began.After(d.startedAt) {
		seen.Health, seen.HealthKnown = driver.health[d.Name], driver.err == nil
	}

	var v verdict
	switch {
	case d.Phase == spec.PhaseRemoving:
		v = judgeRemoval(d, h)
	case d.elder != nil:
		v = verdict{spec.DaemonCreating, spec.Blocked, "waiting for the daemon of this name on " + d.elder.Host + " to go"}
	case !h.usable():
		v = awaitHost(spec.DaemonUnknown, h)
	case seen.Health.Ready && d.seen.State == supervisor.Running:
		v = verdict{spec.DaemonRunning, spec.Done, seen.Health.Detail}
	default:
		v = judgeUnready(d, driver, seen.Health)
	}
	switch {
	case v.state == spec.DaemonRunning:
		d.ready()
	case v.state == spec.DaemonUnknown:
		d.unreadySince = time.Time{} // the deadline does not run while nothing can be known
	case d.unreadySince.IsZero():
		d.unreadySince = time.Now()
	}
	if seen.State, seen.Progress, seen.Reason = v.state, v.progress, v.reason; v.state == spec.DaemonFailed {
		seen.Log = d.log
	}
	return seen
}

func awaitHost(state spec.DaemonState, h *host) verdict {
	v := verdict{state, spec.Blocked, "waiting for " + h.Name + ": " + h.status().Reason}
	if !h.checked {
		v.progress = spec.Working
	}
	return v
}

func judgeRemoval(d *daemon, h *host) verdict {
	switch {
	case !d.gone && !h.usable():
		return awaitHost(spec.DaemonRemoving, h)
	case errors.Is(d.failure, services.ErrUnavailable):
		return verdict{spec.DaemonRemoving, spec.Blocked, d.failure.Error()}
	case d.failure != nil:
		return verdict{spec.DaemonRemoving, spec.Failed, d.failure.Error()}
	case d.gone:
		return verdict{spec.DaemonRemoving, spec.Working, "cleaning up"}
	}
	return verdict{spec.DaemonRemoving, spec.Working, "stopping"}
}

func judgeUnready(d *daemon, driver *driver, health services.Health) verdict {
	absent := spec.DaemonCreating
	if d.Phase == spec.PhaseDeployed && d.seen.State != supervisor.Running {
		absent = spec.DaemonStopped
	}
	traits := driver.Traits()
	detail := cmp.Or(health.Detail, traits.Absent)
	switch {
	case errors.Is(d.failure, services.ErrUnavailable):
		return verdict{absent, spec.Blocked, d.failure.Error()}
	case d.failure != nil:
		return verdict{spec.DaemonFailed, spec.Failed, d.failure.Error()}
	case d.missing() != "":
		return verdict{absent, spec.Working, "installing"}
	case d.crash != "":
		return verdict{spec.DaemonFailed, spec.Failed, "cannot keep it running: it " + d.crash + lastWords(d.log)}
	case !driver.checked && d.Phase == spec.PhaseDeployed:
		return verdict{spec.DaemonUnknown, spec.Working, "its health has not been checked yet"}
	case driver.err != nil && driver.began.After(d.startedAt):
		return verdict{spec.DaemonUnknown, spec.Blocked, "cannot check its health: " + driver.err.Error()}
	case !d.unreadySince.IsZero() && time.Since(d.unreadySince) > traits.Deadline:
		return verdict{spec.DaemonFailed, spec.Failed, fmt.Sprintf("not ready after %v: %s%s", traits.Deadline, detail, lastWords(d.log))}
	}
	return verdict{spec.DaemonCreating, spec.Working, "starting: " + detail}
}

func lastWords(log []string) string {
	if len(log) == 0 {
		return ""
	}
	return ": " + strings.TrimSpace(log[len(log)-1])
}
