package lifecycle

import (
	"time"

	"github.com/orchd/orchd/internal/hostapi"
	"github.com/orchd/orchd/internal/spec"
)

// Status is what is known of a daemon now, for the scheduler, the gate and people.
type Status struct {
	State    spec.DaemonState
	Progress spec.Progress
	Reason   string
	// Log is the end of a failed daemon's output.
	Log []string
	PID int
	// Restarts counts its starts after a death, since orchd last stopped it.
	Restarts int

	// StepFailed is set if it has Failed because orchd could not prepare, install or start it, so that its log says nothing of that.
	StepFailed bool
	// Installed is false only for a daemon that is known never to have been on its host.
	Installed bool
	// Present daemons have their folder on a host that can be worked on.
	Present bool
	// Midway daemons may be counted on by their peers, and have yet to start. Cancelling one could cost a quorum.
	Midway bool
	// Stopping daemons have passed the gate, and still have their process.
	Stopping bool
	// Lost daemons have been out of reach for longer than replace_after, and nobody sees them alive.
	Lost bool
	// InRun is set while a job's daemon has a part in a run that has not ended. Idle is set while it could begin one, a pause apart.
	InRun, Idle bool
	// Outstanding is filled in only while changes are paused.
	Outstanding Outstanding

	// Unchecked daemons have not been observed by this leader yet.
	Unchecked bool
	Health    spec.Health
	// HealthKnown is false when its check or driver could not say, or has not since it was started.
	HealthKnown bool
	// Crashed daemons have died, and have not stayed up for long since.
	Crashed bool
	// Unhealthy daemons have failed by their own doing: they are in a crash loop, or do not pass their check.
	Unhealthy bool
	// DataMissing members do not start, since their data is not in its folder.
	DataMissing bool

	// RestartDue daemons have a file that has changed and asks for a restart, or run a spec that the state does not have.
	RestartDue bool
	// Hung daemons have failed their check for longer than restart_after.
	Hung bool
	// Preparing says what its host is still doing before the daemon can get its service's revision.
	Preparing string
	// InputsChanged daemons started with a secret, or an address or rack of their host, that has changed since.
	InputsChanged bool
	// Secrets and StartSecrets are as in Wanted.
	Secrets, StartSecrets []string
	// Settings is that of the process which its host has.
	Settings string
}

// Ready reports whether the daemon serves.
func (s Status) Ready() bool { return s.State == spec.DaemonRunning }

// Broken reports whether the daemon is neither ready nor on its way there.
func (s Status) Broken() bool { return !s.Ready() && s.Progress != spec.Working }

// Stale reports whether the daemon runs with anything that has changed since it started.
func (s Status) Stale() bool { return s.RestartDue || s.InputsChanged }

func (e *evaluation) status() Status {
	host := e.On
	awaitsDriver := e.policy.Health == spec.HealthFromDriver && e.Deployed() && e.Driver.AskedAt.IsZero()
	status := Status{
		Installed: e.Deployed() || e.seen.Digest.All != "",
		Lost:      host.PastGrace && e.presumedDead() && !e.Job.isActive(),
		InRun:     e.Job.isActive(),
		Unchecked: !host.Polled || awaitsDriver,
		Health:    e.health.Health, HealthKnown: e.health.known(),
		RestartDue: e.restartDue(),
		Hung:       e.runHangClock(),
		Secrets:    e.wanted.Secrets, StartSecrets: e.wanted.StartSecrets,
	}
	if host.Usable {
		status.PID = e.seen.PID
		status.Settings = e.seen.Settings
		status.Restarts = e.restarts()
		status.Present = !e.absent()
		status.Midway = e.midway() && e.held == ""
		status.Stopping = e.stillStopping()
		status.Crashed = e.crashes > 0
		status.DataMissing = e.awaitsData()
		status.InputsChanged = e.InputsChanged()
		status.Idle = e.isIdle()
		status.Preparing = e.whyNotUpdate()
	}
	if e.policy.Paused {
		status.Outstanding = e.outstanding()
	}

	v := e.verdict()
	e.runDeadline(v.state)
	status.State, status.Progress, status.Reason = v.state, v.progress, v.reason
	switch {
	case v.state != spec.DaemonFailed:
	case e.policy.RunsToEnd:
		output := e.Job.Part.Output
		status.Log = output[max(len(output)-failureLogLines, 0):]
	default:
		failsCheck := e.running() && e.health.known() && !e.health.Ready
		status.Unhealthy = !status.DataMissing && e.attempts.Err == nil && (e.crashLooping() || failsCheck)
		status.StepFailed = e.attempts.Err != nil || e.Preparation.Failure != nil || e.ArtifactFailure != nil
		status.Log = e.log
	}
	return status
}

// presumedDead is false for a daemon that its driver sees alive or cannot ask about. That one is never given up for want of SSH.
func (e *evaluation) presumedDead() bool {
	return e.policy.Health == spec.HealthFromHost || e.health.known() && !e.health.Alive
}

// stillStopping reports whether the daemon has passed the gate, and its process has yet to end.
func (e *evaluation) stillStopping() bool {
	alive := e.running() || e.seen.State == hostapi.Changing
	canRestart := e.attempts.Err == nil && !e.awaitsData() && !e.keptDown()
	restarting := e.Restarting() && !e.whole() && canRestart
	return alive && (e.Going() || e.rests() || restarting)
}

// runDeadline keeps the time since which the daemon has been unready. It does not run while nothing can be known or done.
func (e *evaluation) runDeadline(state spec.DaemonState) {
	waitsOnOthers := state != spec.DaemonFailed && e.held != "" && !e.policy.Unmanaged
	switch {
	case state == spec.DaemonRunning || e.policy.RunsToEnd:
		e.log = nil
		e.reinstall = false
		e.unreadySince = time.Time{}
	case state == spec.DaemonUnknown || waitsOnOthers:
		e.unreadySince = time.Time{}
	case e.unreadySince.IsZero():
		e.unreadySince = e.now
	}
}
