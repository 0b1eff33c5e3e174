package lifecycle

import (
	"cmp"
	"fmt"
	"time"

	"github.com/orchd/orchd/internal/backoff"
	"github.com/orchd/orchd/internal/spec"
)

const (
	// shortestStep is the time that a step's last attempt gets, however near the deadline is.
	shortestStep = 5 * time.Second
	// longestStepPause limits the back-off between attempts.
	longestStepPause = 2 * time.Second
)

// memberStep is the driver's joining or leaving that a daemon waits for.
type memberStep struct {
	// since is when the first attempt began. A pause starts the deadline anew.
	since    time.Time
	attempts backoff.Backoff
	done     bool
	gaveUp   bool
}

// Standing is where a daemon stands in its service, once that has been planned.
type Standing struct {
	// Unwanted is set if the plan removes it, and NoneWanted if its service is to have no daemon at all.
	Unwanted, NoneWanted bool
	// NextToJoin is set if it is planned and its turn has come.
	NextToJoin bool
	// First is set if the service has no member, running or waiting on a disk.
	First bool
	// PeerDeployed is set if another of the service's daemons has been ready.
	PeerDeployed bool
	// HasSite is set if its own folder, or that of a ready peer, can be reached.
	HasSite bool
	// RunsCurrent is set if it has diverged, and what it runs is just what its service's current revision renders to.
	RunsCurrent bool
	// Revision and RestartRequest are its service's.
	Revision, RestartRequest int
}

// MemberAction is what to do about a daemon's join or leave step.
type MemberAction int

// The actions.
const (
	// WaitForStep is also the answer for a daemon that has no step to take.
	WaitForStep MemberAction = iota
	// RunStep is followed by BeginStep and EndStep.
	RunStep
	// SkipStep is for a step that nobody is left to hear of. It is followed by Daemon.SkipStep.
	SkipStep
)

// driverStep names the step that its stage calls for. It is empty if the service has none.
func (d *Daemon) driverStep() string {
	if d.Stage == spec.StageLeaving {
		return d.policy.LeaveStep
	}
	return d.policy.JoinStep
}

// stepName stands in for that of a step which has been taken out of the spec meanwhile.
func (d *Daemon) stepName() string {
	if d.Stage == spec.StageLeaving {
		return cmp.Or(d.policy.LeaveStep, "leaving")
	}
	return cmp.Or(d.policy.JoinStep, "joining")
}

// AwaitsStep reports whether the daemon's driver has yet to join or leave it.
func (d *Daemon) AwaitsStep() bool {
	return (d.Stage == spec.StageJoining || d.Stage == spec.StageLeaving) && !d.step.done && !d.step.gaveUp
}

// midway reports whether the join step may have succeeded for a daemon that has yet to be started, with nothing gone wrong.
func (d *Daemon) midway() bool {
	joining := d.Reached() == spec.StageJoining && d.step.attempts.Err == nil
	unstarted := d.Joined() && d.NeverReady() && !d.seen.Enabled
	couldStart := !d.Unwanted && d.attempts.Err == nil && d.rendered()
	return (joining || unstarted) && d.policy.JoinStep != "" && couldStart
}

// NextStep says what to do about the daemon's step, and when to ask again if it is backing off.
func (d *Daemon) NextStep(decided Decision, standing Standing, now time.Time) (action MemberAction, again time.Time) {
	leaving := d.Stage == spec.StageLeaving
	switch {
	case !d.AwaitsStep() || d.policy.Paused:
		return WaitForStep, again
	case d.driverStep() == "" || leaving && d.nobodyToTell(decided.around, standing):
		return SkipStep, again
	case !standing.HasSite || decided.draining:
		return WaitForStep, again
	case !leaving && (!decided.placed || decided.held != "" || d.Doomed(decided.Status, standing.Unwanted)):
		// A member is not introduced while it could not start.
		return WaitForStep, again
	case !d.step.attempts.Due(now):
		return WaitForStep, d.step.attempts.At
	}
	return RunStep, again
}

func (d *Daemon) nobodyToTell(around Surroundings, standing Standing) bool {
	// After a restore it may have left already, and the step would name its successor.
	leftAlready := around.Usurper != nil && around.On.Usable && d.absent()
	noPeers := standing.NoneWanted || !standing.HasSite && d.Fate != spec.Fenced
	// No peer is going to be ready again, so the step would wait for good.
	lastOfAll := standing.NoneWanted && !standing.HasSite
	return leftAlready || d.Abandoned && noPeers || lastOfAll
}

// WithoutSite returns the daemon's status as it is while neither its own folder nor a ready peer's can be reached.
func (d *Daemon) WithoutSite(status Status) Status {
	if d.Stage == spec.StageLeaving && !d.policy.Paused {
		status.Progress = spec.Blocked
		status.Reason = d.stepName() + " needs its host, or a ready peer"
	}
	return status
}

// SkipStep counts the step as done.
func (d *Daemon) SkipStep() { d.step.done = true }

// BeginStep returns how long this attempt may take.
func (d *Daemon) BeginStep(now time.Time) (limit time.Duration) {
	if d.step.since.IsZero() {
		d.step.since = now
	}
	return max(d.step.since.Add(d.deadline()).Sub(now), shortestStep)
}

// EndStep takes in the outcome of an attempt that began in the stage, and reports whether it still counts.
func (d *Daemon) EndStep(began spec.Stage, failure error, now time.Time) (counts bool) {
	if d.Stage != began {
		return false
	}
	step := &d.step
	step.attempts.Record(failure, now, longestStepPause)
	step.done = failure == nil
	if failure != nil && !step.since.IsZero() && now.Sub(step.since) >= d.deadline() {
		step.attempts.Err = fmt.Errorf("after %v, %w", d.deadline(), failure)
		step.gaveUp = true
	}
	return true
}
