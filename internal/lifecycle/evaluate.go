package lifecycle

import (
	"time"

	"github.com/orchd/orchd/internal/backoff"
	"github.com/orchd/orchd/internal/hostapi"
	"github.com/orchd/orchd/internal/spec"
)

// Surroundings are what bears on a daemon, other than its own row and observations.
type Surroundings struct {
	// On is the host that it is on.
	On     Host
	Driver DriverReport
	// Predecessor has to be gone before the daemon starts. It has the same name, or the same ordinal and is exclusive or not yet fenced.
	Predecessor *spec.Daemon
	// Usurper is an orphan that has the daemon's name or ordinal. Departing is one that is to be removed, and may still run.
	Usurper, Departing *spec.Volume
	// GateRefusal is the gate's last answer, if it holds the service up.
	GateRefusal string
	// MissingArtifact is the hash of one that has yet to reach the host. ArtifactFailure is set once sending it keeps failing.
	MissingArtifact string
	ArtifactFailure error
	// Preparation is for the daemon's own revision, and Upcoming for its service's if that is another.
	Preparation, Upcoming Preparation
	// AwaitedService is one whose members the daemon's templates need, and which has yet to get them.
	AwaitedService string
	// Awaited is what its cluster has to have before its driver is asked to provision it.
	Awaited Awaited
	// StopsWait is set until the driver of its cluster has got that ready for the stops that have passed the gate.
	StopsWait bool
	Traffic   Traffic
	Job       Job
	// Quote returns a line of the daemon's output as it may be stored and shown.
	Quote func(output string) string
}

// Awaited is zero if there is nothing to wait for.
type Awaited struct {
	Progress spec.Progress
	Reason   string
}

// Host is the standing of a daemon's host.
type Host struct {
	// Polled is set once this leader's first round trip has ended, well or not.
	Polled bool
	// Usable hosts have been observed behind this leader's fence with no failure since, so that what is absent really is.
	Usable bool
	// Reason says why it is not usable.
	Reason      string
	Maintenance bool
	// PastGrace is set once it has been unreachable for longer than the service's replace_after.
	PastGrace bool
	// OwnAddr is as in hostapi.Report.
	OwnAddr string
}

// Decision is what follows for a daemon as things stand.
type Decision struct {
	Status Status
	// Host and Driver are the actions that are due now.
	Host   HostAction
	Driver DriverAction
	// Prepare is set if its host is to get ready for its own revision, and PrepareUpcoming if it may for a later one.
	Prepare, PrepareUpcoming bool
	// StillListedBy names a proxy for which the daemon's stop has just given up waiting.
	StillListedBy string
	// Again is when the decision may change with nothing else changing. It is zero if it will not.
	Again time.Time

	// held says what keeps orchd from installing the daemon, and placed whether its files are on its host and up to date.
	held   string
	placed bool
	// draining is set while it may still have traffic, and is to stop.
	draining bool
	around   Surroundings
}

// evaluation is one daemon being decided on.
type evaluation struct {
	*Daemon
	Surroundings
	now    time.Time
	health health
	// install is what it needs on its host, and held what keeps orchd from that.
	install install
	held    string
	// draining says what its stop waits for, if one is due.
	draining string
	// gaveUpOn is as Decision.StillListedBy.
	gaveUpOn string
	timer    timer
}

// timer notes the earliest of the times that a decision has waited for.
type timer struct{ now, earliest time.Time }

// await notes a time at which to decide again, and returns whether it is still to come.
func (t *timer) await(at time.Time) (waiting bool) {
	if !t.now.Before(at) {
		return false
	}
	if t.earliest.IsZero() || at.Before(t.earliest) {
		t.earliest = at
	}
	return true
}

// Evaluate returns the daemon's status and the actions that are due. It also runs the daemon's clocks for readiness and the deadline.
func (d *Daemon) Evaluate(around Surroundings, now time.Time) Decision {
	e := &evaluation{Daemon: d, Surroundings: around, now: now, timer: timer{now: now}}
	d.suspended = d.suspended && e.keptDown()
	if e.rests() && !d.resting && !d.Going() {
		// An install that has failed says nothing of a stop.
		d.attempts = backoff.Backoff{}
	}
	d.resting = e.rests()
	d.released = d.released || e.nothingToRelease()
	e.health = e.findHealth()
	e.takeInHealth()
	e.install = e.neededInstall()
	e.held = e.whyHeld()
	e.draining = e.runDrain()
	d.decided = e.install

	decision := Decision{Status: e.status(), held: e.held, placed: e.placed(), draining: e.draining != "", around: around}
	decision.Host = e.hostAction()
	decision.Driver = e.driverAction()
	decision.PrepareUpcoming = e.mayPrepare()
	decision.Prepare = e.mayPrepare() && (e.needsPreparation() || e.keepsCrashing())
	decision.StillListedBy = e.gaveUpOn
	decision.Again = e.timer.earliest
	return decision
}

// placed reports whether the daemon's files are on its host, and up to date.
func (e *evaluation) placed() bool {
	return e.On.Usable && e.whole() && !e.awaitsData() && e.rendered() && !e.filesChanged()
}

// whyHeld says what keeps orchd from installing or repairing the daemon, other than its host being out of reach.
func (e *evaluation) whyHeld() string {
	switch {
	case e.Stopped:
		return "an operator has stopped it"
	case e.On.Maintenance:
		return "its host is in maintenance"
	case e.policy.Paused:
		return "changes are paused"
	case e.leftAlone():
		return "its service is unmanaged"
	case e.Predecessor != nil:
		return "waiting for " + e.Predecessor.Name + " on " + e.Predecessor.Host + " to go"
	case e.Departing != nil && e.absent():
		return "waiting for " + e.Departing.Daemon + " on " + e.Departing.Host + " to go"
	case e.Reached() == spec.StagePlanned:
		return "waiting for its turn to join"
	case e.awaitsData():
		return "its data is missing"
	case e.Job.isActive() && e.absent():
		// Once it was installed again, nothing would show that its attempt may have been made.
		return "the outcome of its run is unknown"
	}
	return e.whyHeldAfterRestore()
}

// leftAlone reports whether the daemon is unmanaged, and needs none of what orchd does even for those:
// a first start, a start after its process has ended, and orchd's own records where that takes no driver.
func (e *evaluation) leftAlone() bool {
	ownRecords := e.install.recordsOnly && !e.policy.Provisions
	return e.policy.Unmanaged && !e.Starting() && e.seen.State != hostapi.Dead && !ownRecords
}

// whyHeldAfterRestore keeps a daemon from being installed while the hosts may be ahead of the state.
func (e *evaluation) whyHeldAfterRestore() string {
	if e.Usurper != nil && e.absent() {
		return e.Usurper.Daemon + " on " + e.Usurper.Host + " has its place and no assignment; orchctl daemon adopt or rm settles that"
	}
	if e.Unverified {
		return "it has not been compared with its host"
	}
	return ""
}
