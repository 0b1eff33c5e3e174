package reconciler

import (
	"cmp"
	"maps"
	"time"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
	"github.com/orchd/orchd/internal/supervisor"
)

// assess turns the loop's memory into a view of the state.
func (r *Reconciler) assess(state store.State) *status.View {
	r.paused = state.Cluster.Paused
	r.trackHosts(state)
	r.trackDaemons(state)
	facts := status.Facts{
		Hosts: make(map[string]status.Host, len(r.hosts)), Daemons: make(map[spec.DaemonID]status.Daemon, len(r.daemons)),
		Refusals: map[string]string{}, Foreign: map[string]map[string]spec.Health{},
		MostLost: r.mostLost(),
	}
	for name, h := range r.hosts {
		seen := h.status()
		seen.Leftovers, seen.Strays = r.unassigned(state, h)
		facts.Hosts[name] = seen
	}
	r.strays = indexStrays(facts.Strays())
	facts.Setups = r.assessSetups(state)
	for kind, d := range r.drivers {
		facts.Foreign[kind] = maps.Clone(d.health)
	}
	for service, attempt := range r.gates {
		facts.Refusals[service] = attempt.refusal
	}
	for id, d := range r.daemons {
		seen := r.assessDaemon(d)
		// A daemon that its driver sees alive, or cannot ask about, is never given up for want of SSH.
		dead := d.svc.Traits().Health == spec.HealthFromHost || seen.HealthKnown && !seen.Health.Alive
		seen.Lost = !facts.MostLost && dead && r.pastGrace(state, d)
		facts.Daemons[id] = seen
		delete(facts.Foreign[d.svc.DriverName()], d.Name)
	}
	for id, d := range r.daemons {
		if d.Stage != spec.StageLeaving || r.pausedFor(d) {
			continue
		}
		if _, found := facts.HookSite(d.Daemon, state.DaemonsOf(d.Service)); !found {
			seen := facts.Daemons[id]
			seen.Progress, seen.Reason = spec.Blocked, "before_remove needs its host, or a ready peer"
			facts.Daemons[id] = seen
		}
	}
	return status.NewView(state, facts)
}

// health is what is known of whether a daemon serves.
type health struct {
	spec.Health
	// unchecked is set until it has been asked, and unknown says why an asking had no answer.
	unchecked bool
	unknown   string
}

func (r *Reconciler) healthOf(d *daemon) (h health) {
	driver, since := r.driverOf(d.Daemon), d.startedAt
	if d.svc.Traits().Health == spec.HealthFromHost {
		driver = nil
	}
	if d.svc.Traits().Health == spec.HealthFromHostOrDriver {
		// Its driver is asked only once the host is out of reach.
		if since = d.seenAt; r.hosts[d.Host].usable() {
			driver = nil
		}
	}
	switch {
	case driver != nil && (d.elder != nil || !driver.began.After(since)):
		h.unchecked, h.Detail = true, d.svc.Traits().Unlisted
	case driver != nil && driver.err != nil:
		h.unknown = driver.err.Error()
	case driver != nil:
		h.Health = driver.health[d.Name]
		h.Detail = cmp.Or(h.Detail, d.svc.Traits().Unlisted)
	case !r.hosts[d.Host].usable():
		h.unchecked = true
	case d.seen.State != supervisor.Running:
		h.Detail = "it is not running"
	case !d.check.Given():
		h.Alive, h.Ready = true, true
	case d.seen.Health.Known:
		h.Alive, h.Ready, h.Detail = d.seen.Health.Passed, d.seen.Health.Passed, d.seen.Health.Detail
	default:
		h.unknown, h.unchecked = d.seen.Health.Detail, d.seen.Health.Detail == ""
	}
	return h
}

func (r *Reconciler) assessDaemon(d *daemon) status.Daemon {
	h, driver, health := r.hosts[d.Host], r.driverOf(d.Daemon), r.healthOf(d)
	d.lagging = d.seen.Inputs != "" && driver.settings.lags(d)
	d.peersTold = d.peersTold && h.Status == inventory.Maintenance
	seen := status.Daemon{
		Secrets: d.inputs.secrets, StartSecrets: d.inputs.startSecrets,
		Installed: d.Deployed() || d.seen.Digest.All != "",
		Present:   h.usable() && d.seen.ID != 0,
		Unchecked: !h.checked || driver.awaited(d),
		Stale:     d.stale(), Shaky: d.crashes > 0 && h.usable(), Health: health.Health, HealthKnown: !health.unchecked && health.unknown == "",
	}
	if h.usable() {
		seen.PID, seen.Midway = d.seen.PID, d.midway() && r.held(d) == ""
		seen.Outdated, seen.DataMissing = d.outdated(), d.awaitsData()
		seen.Stopping = d.stillStopping(h.Host)
		if runs := d.seen.State == supervisor.Running && d.whole(); !runs || seen.HealthKnown {
			d.checked(runs && health.Ready)
		}
	}

	if r.paused {
		seen.Chore = r.foreseen(d)
	}
	v := r.judge(d, h, health)
	switch {
	case v.state == spec.DaemonRunning:
		d.log, d.unreadySince, d.reinstall = nil, time.Time{}, false
	case v.state == spec.DaemonUnknown || v.state != spec.DaemonFailed && r.held(d) != "" && !d.svc.Unmanaged:
		d.unreadySince = time.Time{} // the deadline does not run while nothing can be known or done
	case d.unreadySince.IsZero():
		d.unreadySince = time.Now()
	}
	if seen.State, seen.Progress, seen.Reason = v.state, v.progress, v.reason; v.state == spec.DaemonFailed {
		seen.Log = d.log
		failsCheck := d.seen.State == supervisor.Running && seen.HealthKnown && !health.Ready
		seen.Unhealthy = !seen.DataMissing && d.failure == nil && (d.crashLooping() || failsCheck)
	}
	return seen
}

// stillStopping reports whether the daemon has passed the gate, and its process has yet to end.
func (d *daemon) stillStopping(host inventory.Host) bool {
	alive := d.seen.State == supervisor.Running || d.seen.State == supervisor.Changing
	restarting := d.Restarting() && !d.whole() && d.failure == nil && !d.awaitsData()
	return alive && (d.Going() || status.InMaintenance(d.Daemon, host) || restarting)
}
