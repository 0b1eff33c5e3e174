package lifecycle

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/orchd/orchd/internal/backoff"
	"github.com/orchd/orchd/internal/hostapi"
	"github.com/orchd/orchd/internal/spec"
)

// verdict is a daemon's state, whether it will change by itself, and why.
type verdict struct {
	state    spec.DaemonState
	progress spec.Progress
	reason   string
}

func working(state spec.DaemonState, reason string) verdict {
	return verdict{state, spec.Working, reason}
}

func blocked(state spec.DaemonState, reason string) verdict {
	return verdict{state, spec.Blocked, reason}
}

func failed(reason string) verdict { return verdict{spec.DaemonFailed, spec.Failed, reason} }

// verdict goes by what the daemon is meant to be doing: leaving, being removed, resting, waiting, or running.
func (e *evaluation) verdict() verdict {
	switch {
	case e.Going() && e.policy.Paused:
		return blocked(spec.DaemonRemoving, "changes are paused")
	case e.Going() && e.draining != "":
		return working(spec.DaemonRemoving, e.draining)
	case e.Stage == spec.StageLeaving:
		return e.verdictOfMemberStep(spec.DaemonRemoving)
	case e.Stage == spec.StageRemoving:
		return e.verdictOfRemoval()
	case e.rests():
		return e.verdictOfRest()
	case e.On.Maintenance:
		return e.verdictOfDeferredStop()
	case e.Stage == spec.StagePlanned || e.Predecessor != nil:
		return blocked(spec.DaemonCreating, e.held)
	}
	return e.verdictOfProcess()
}

func (e *evaluation) awaitsHost(state spec.DaemonState) verdict {
	reason := "waiting for " + e.Host + ": " + e.On.Reason
	if !e.On.Polled {
		return working(state, reason)
	}
	return blocked(state, reason)
}

// verdictOfFailure has a daemon wait on a failure that may pass by itself. One that is being removed stays so.
func verdictOfFailure(state spec.DaemonState, failure error) verdict {
	switch {
	case errors.Is(failure, spec.ErrUnavailable):
		return blocked(state, failure.Error())
	case state == spec.DaemonRemoving:
		return verdict{state, spec.Failed, failure.Error()}
	}
	return failed(failure.Error())
}

func (e *evaluation) verdictOfRemoval() verdict {
	switch {
	case !e.gone && !e.On.Usable:
		return e.awaitsHost(spec.DaemonRemoving)
	case e.attempts.Err != nil:
		return verdictOfFailure(spec.DaemonRemoving, e.attempts.Err)
	case e.gone:
		return working(spec.DaemonRemoving, "cleaning up")
	}
	return working(spec.DaemonRemoving, "stopping")
}

func (e *evaluation) verdictOfRest() verdict {
	failure := e.attempts.Err
	purpose := " for maintenance"
	if e.Stopped {
		purpose = ""
	}
	seenStopped := !e.seenAt.IsZero() && e.stoppedForGood()
	switch {
	case !e.On.Usable && !e.On.Maintenance && !seenStopped:
		return e.awaitsHost(spec.DaemonUnknown)
	case e.owesSuspend() && failure != nil:
		return verdict{spec.DaemonStopped, spec.Failed, "cannot tell its peers that it has stopped: " + failure.Error()}
	case e.owesSuspend() && !e.policy.Paused:
		return working(spec.DaemonStopped, "telling its peers that it has stopped")
	case !e.On.Usable || e.stoppedForGood():
		return blocked(spec.DaemonStopped, e.held)
	case failure != nil:
		return verdictOfFailure(spec.DaemonStopped, failure)
	case e.policy.Paused:
		return blocked(spec.DaemonUnknown, "it stops"+purpose+" once changes are resumed")
	}
	return working(spec.DaemonStopped, cmp.Or(e.draining, "stopping"+purpose))
}

// verdictOfDeferredStop is for a daemon that runs on in maintenance.
func (e *evaluation) verdictOfDeferredStop() verdict {
	if !e.On.Usable {
		v := e.awaitsHost(spec.DaemonUnknown)
		v.reason = "it has yet to stop for maintenance; " + v.reason
		return v
	}
	state := spec.DaemonUnknown
	if e.health.Ready {
		state = spec.DaemonRunning
	}
	switch {
	case e.policy.Paused:
		return blocked(state, "it stops for maintenance once changes are resumed, if the gate agrees then")
	case e.GateRefusal != "":
		return blocked(state, "it runs on in maintenance: "+e.GateRefusal)
	}
	return working(state, "it stops for maintenance once the gate agrees")
}

// verdictOfProcess is for a daemon that is meant to be on its host. It names the first thing in the way: the host,
// the data, the templates, and then whatever keeps it from being ready.
func (e *evaluation) verdictOfProcess() verdict {
	switch {
	case !e.On.Usable:
		return e.awaitsHost(spec.DaemonUnknown)
	case e.awaitsData():
		return failed(e.whyAwaitsData())
	case !e.rendered() && e.AwaitedService != "":
		// Nothing tells the daemon if that service fails.
		e.timer.await(e.now.Add(time.Second))
		return working(spec.DaemonCreating, "waiting for the members of "+e.AwaitedService+", which its templates need")
	case !e.rendered():
		return failed(e.wanted.Failure)
	case e.policy.RunsToEnd:
		return e.verdictOfJob()
	case e.underWay == Disable:
		// Its rest has ended, but the last observation is from before its stop.
		return working(spec.DaemonCreating, "stopping")
	case e.proven && e.whole() && e.health.Ready && !e.awaitsReload():
		return e.verdictOfReady()
	case e.seen.State == hostapi.Changing && (e.stopping || !e.whole()):
		return working(spec.DaemonCreating, "stopping")
	case e.Unwanted && !e.Joined() && e.HookError != "":
		return failed(e.HookError)
	case e.crashLooping():
		return failed("cannot keep it running: it is in a crash loop, and " + e.lastCrash())
	}
	if v, waits := e.verdictOfInstall(); waits {
		return v
	}
	if !e.Joined() {
		return e.verdictOfMemberStep(spec.DaemonCreating)
	}
	return e.verdictOfUnready()
}

// verdictOfReady is for a daemon that serves, though its files may have to be written again.
func (e *evaluation) verdictOfReady() verdict {
	if v, waits := e.verdictOfInstall(); waits && !e.policy.Unmanaged {
		v.state = spec.DaemonRunning
		return v
	}
	if !e.install.recordsOnly {
		e.attempts = backoff.Backoff{}
	}
	return verdict{spec.DaemonRunning, spec.Done, e.health.Detail}
}

// verdictOfInstall reports whether the daemon waits for an install, and how that stands.
func (e *evaluation) verdictOfInstall() (v verdict, waits bool) {
	needed := e.install
	state := spec.DaemonCreating
	heldAfterItsEnd := e.held != "" && e.seen.State == hostapi.Dead && !e.Starting()
	if needed.repair && !e.running() || heldAfterItsEnd {
		state = spec.DaemonStopped
	}
	lacksArtifact := e.lacksArtifact()
	switch {
	case needed.why == "":
		return v, false
	case needed.recordsOnly && (e.held != "" || e.policy.Provisions || !e.running()):
		return v, false
	case e.held != "":
		return blocked(state, needed.why+", and "+e.held), true
	case e.awaitsPreparation() && e.Preparation.Failure != nil:
		return verdictOfFailure(state, e.Preparation.Failure), true
	case e.attempts.Err != nil:
		return verdictOfFailure(state, e.attempts.Err), true
	case lacksArtifact && e.ArtifactFailure != nil:
		return verdictOfFailure(state, e.ArtifactFailure), true
	case lacksArtifact:
		return working(state, fmt.Sprintf("sending artifact %.12s", e.MissingArtifact)), true
	case e.down() && e.crash != "":
		return v, false
	case e.awaitsPreparation():
		return working(state, e.Preparation.Doing), true
	case e.Awaited.Reason != "" && e.provisioned == nil:
		return verdict{state, e.Awaited.Progress, e.Awaited.Reason}, true
	case e.draining != "":
		return working(state, e.draining), true
	case e.needsReload():
		return working(state, "reloading"), true
	case e.Restarting() && e.running():
		return working(state, "restarting"), true
	}
	return working(state, "installing"), true
}

func (e *evaluation) verdictOfMemberStep(state spec.DaemonState) verdict {
	switch failure := e.step.attempts.Err; {
	case e.step.gaveUp:
		return verdictOfFailure(state, failure)
	case e.policy.Paused:
		return blocked(state, "changes are paused")
	case failure != nil:
		return working(state, "trying again: "+failure.Error())
	}
	return working(state, "running "+e.stepName())
}

// verdictOfUnready is for a daemon that has been started.
func (e *evaluation) verdictOfUnready() verdict {
	detail := cmp.Or(e.health.Detail, "not checked yet")
	if e.down() {
		detail = "it " + e.lastCrash()
	}
	deadline := e.deadline()
	if e.wasReady && e.policy.Health != spec.HealthFromDriver {
		deadline = min(deadline, unhealthyGrace)
	}
	switch {
	case e.health.unchecked && !e.doubted && !e.Starting():
		return working(spec.DaemonUnknown, "its health has not been checked yet")
	case e.health.unknown != "" && !e.down():
		return blocked(spec.DaemonUnknown, "cannot check its health: "+e.health.unknown)
	case !e.passingSince.IsZero():
		return working(spec.DaemonCreating, fmt.Sprintf("it has to stay ready for %v", e.proof()))
	case !e.timer.await(cmp.Or(e.unreadySince, e.now).Add(deadline)):
		return failed(fmt.Sprintf("not ready after %v: %s", deadline, detail))
	case e.wasReady:
		return working(spec.DaemonCreating, "not ready: "+detail)
	}
	return working(spec.DaemonCreating, "starting: "+detail)
}

// lastCrash says how the process died, with the line of its output that says why.
func (e *evaluation) lastCrash() string {
	if e.cause == "" {
		return e.crash
	}
	return e.crash + ": " + e.Quote(e.cause)
}
