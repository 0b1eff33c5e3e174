package lifecycle

import (
	"time"

	"github.com/orchd/orchd/internal/backoff"
	"github.com/orchd/orchd/internal/hostapi"
	"github.com/orchd/orchd/internal/spec"
)

// A new process may die of a reload signal that it does not handle yet. It gets
// none before earliestReload, nor before latestReload unless it is ready.
// One that is still reloading may drop the next signal, so two are earliestReload apart too.
const (
	earliestReload = time.Second
	latestReload   = 5 * time.Second
)

// A host says at once when a repair has been undone, as by a daemon that rewrites its own files.
// So after repairBurst in a row, there is one for each repairCost.
const (
	repairBurst = 12
	repairCost  = 5 * time.Second
)

// HostAction is what the daemon's host is to do.
type HostAction struct {
	Kind HostActionKind
	// Install is the message for that kind.
	Install hostapi.Install
	// Repair says what it puts right, if someone has undone orchd's work and this is the first attempt.
	Repair string
}

// HostActionKind tells the actions apart.
type HostActionKind int

// The kinds.
const (
	NoHostAction HostActionKind = iota
	Install
	// Disable stops a daemon and keeps it stopped: for an operator, for maintenance, or to cancel a job's run.
	Disable
	RemoveFromHost
)

// DriverAction is what the daemon's driver is to do. Joining and leaving are MemberAction's.
type DriverAction int

// The actions, named as the driver's methods are.
const (
	NoDriverAction DriverAction = iota
	Provision
	Suspend
	Release
)

func (e *evaluation) hostAction() HostAction {
	switch {
	case !e.On.Usable || e.policy.Paused || e.stopping || e.draining != "":
		return HostAction{}
	case e.Stage == spec.StageRemoving:
		return e.unlessBackingOff(RemoveFromHost, !e.gone)
	case e.rests():
		return e.unlessBackingOff(Disable, !e.stoppedForGood() && !e.StopsWait)
	case e.Job.Cancelled && e.running():
		return e.unlessBackingOff(Disable, true)
	}
	process, known := e.toInstall()
	awaitsAddr := e.withOwnAddr(e.On) != e.Daemon.Daemon
	if !e.installIsDue() || !known || e.lacksArtifact() || awaitsAddr || e.awaitsPreparation() {
		return HostAction{}
	}
	if e.StopsWait && e.install.stop && e.running() {
		return HostAction{}
	}
	action := HostAction{Kind: Install, Install: e.message(process)}
	if e.install.repair && e.attempts.Failures == 0 {
		action.Repair = e.install.why
	}
	return action
}

func (e *evaluation) unlessBackingOff(kind HostActionKind, needed bool) HostAction {
	if !needed || e.timer.await(e.attempts.At) {
		return HostAction{}
	}
	return HostAction{Kind: kind}
}

// keptDown reports whether the daemon may not be started: an operator has stopped it, or its host is in maintenance.
func (e *evaluation) keptDown() bool { return e.Stopped || e.On.Maintenance }

// rests reports whether it is also to be stopped by now.
func (e *evaluation) rests() bool { return e.Stopped || e.On.Maintenance && !e.StopDeferred }

// installIsDue reports whether an install is needed and may be made now, as far as the daemon goes.
func (e *evaluation) installIsDue() bool {
	if e.install.why == "" || e.held != "" || e.Stage == spec.StageRemoving || e.Abandoned {
		return false
	}
	return !e.tooYoungToReload() && !e.repairedTooOften() && !e.timer.await(e.attempts.At)
}

func (e *evaluation) repairedTooOften() bool {
	return e.install.repair && e.timer.await(e.repairsPaidAt.Add(-(repairBurst-1)*repairCost))
}

func (d *Daemon) countRepair(now time.Time) {
	if d.repairsPaidAt.Before(now) {
		d.repairsPaidAt = now
	}
	d.repairsPaidAt = d.repairsPaidAt.Add(repairCost)
}

func (e *evaluation) tooYoungToReload() bool {
	wait := latestReload
	if e.proven {
		wait = earliestReload
	}
	return e.needsReload() && (e.timer.await(e.upSince.Add(wait)) || e.timer.await(e.reloadedAt.Add(earliestReload)))
}

func (e *evaluation) driverAction() DriverAction {
	switch {
	case !e.policy.Provisions || e.policy.Paused:
		return NoDriverAction
	case e.gone && !e.released && !e.timer.await(e.attempts.At):
		return Release
	case e.owesSuspend() && !e.timer.await(e.attempts.At):
		return Suspend
	case e.Awaited.Reason != "" || e.StopsWait && e.Restarting():
		return NoDriverAction
	case e.On.Usable && e.rendered() && e.needsProvision():
		return Provision
	}
	return NoDriverAction
}

// nothingToRelease reports whether a daemon that is gone leaves its driver nothing to take back.
func (e *evaluation) nothingToRelease() bool {
	if !e.gone || e.policy.Paused {
		return false
	}
	// What bears its name or its ordinal belongs to the other daemon.
	orphanHasIt := e.Usurper != nil && e.Usurper.Daemon == e.Name
	predecessorHasIt := e.Predecessor != nil && (e.Predecessor.Name == e.Name || e.policy.Exclusive)
	return e.policy.SkipRelease || orphanHasIt || predecessorHasIt
}

// needsProvision is true of a daemon that has to be installed, and now and then of one that keeps
// crashing, since someone may have taken away what its driver made for it.
func (e *evaluation) needsProvision() bool {
	if e.installIsDue() {
		return e.provisioned == nil && !e.awaitsPreparation()
	}
	return e.keepsCrashing() && !e.timer.await(backoff.After(e.provisionedAt, e.crashes+2, backoff.Longest))
}

// keepsCrashing may be for want of something that orchd has made, and someone has taken away.
func (e *evaluation) keepsCrashing() bool {
	return e.crashes > 1 && !e.proven && !e.Going() && e.held == ""
}

// owesSuspend reports whether the daemon has stopped for a rest, and its driver has yet to hear of that.
func (e *evaluation) owesSuspend() bool {
	host := e.On
	if !e.policy.Suspends || !e.keptDown() || e.suspended || e.Going() || e.Predecessor != nil {
		return false
	}
	if host.Usable {
		return e.stoppedForGood()
	}
	return host.Polled && e.health.known() && !e.health.Alive
}

// Doomed reports whether the daemon is not to be installed, since it would start only to be removed.
// One that has served is kept up until it goes. unwanted says whether the plan removes it.
func (d *Daemon) Doomed(status Status, unwanted bool) bool {
	return d.NeverReady() && (d.Stage == spec.StageLeaving || unwanted && !status.Midway)
}

// Outstanding is work that follows from an assignment, and so is no step of the plan.
type Outstanding struct {
	// Kind is empty if there is none.
	Kind OutstandingKind
	Why  string
}

// OutstandingKind says what the work does to the daemon, in the words of a plan.
type OutstandingKind string

// The kinds.
const (
	Adds    OutstandingKind = "add"
	Removes OutstandingKind = "remove"
	Updates OutstandingKind = "update"
)

// outstanding previews what would be done if changes were not paused.
func (e *evaluation) outstanding() Outstanding {
	host := e.On
	switch {
	case e.Going():
		return Outstanding{Removes, "its removal has passed the gate"}
	case !host.Usable || e.keptDown() && e.stoppedForGood():
		return Outstanding{}
	case e.Stopped:
		return Outstanding{Updates, "it stops, since an operator has stopped it"}
	case host.Maintenance && e.StopDeferred:
		return Outstanding{Updates, "it stops if the gate agrees, since its host is in maintenance"}
	case host.Maintenance:
		return Outstanding{Updates, "it stops, since its host is in maintenance"}
	case e.policy.Unmanaged && !e.Starting(), e.whyHeldAfterRestore() != "", e.awaitsData():
		return Outstanding{}
	case e.install.why == "" || e.install.recordsOnly:
		return Outstanding{}
	case e.absent():
		return Outstanding{Adds, e.install.why}
	case e.runsOn():
		return Outstanding{Updates, e.install.why + "; it is not restarted"}
	}
	return Outstanding{Updates, e.install.why}
}
