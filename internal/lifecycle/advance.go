package lifecycle

import (
	"cmp"

	"github.com/orchd/orchd/internal/hostapi"
	"github.com/orchd/orchd/internal/spec"
)

// Transition is a change to an assignment that follows from what has been observed. It never needs the gate.
type Transition struct {
	Kind TransitionKind
	// Next is the assignment after it.
	Next spec.Daemon
	// Event is the type of the event that tells of it, if there is one.
	Event, Message string
}

// TransitionKind says what to do with the assignment.
type TransitionKind int

// The kinds.
const (
	NoTransition TransitionKind = iota
	// Store puts Next in its place.
	Store
	// Forget deletes it, since nothing is left of the daemon.
	Forget
	// Abandon stops waiting for the host of a daemon that was on its way out.
	Abandon
)

// The events that Committed goes by.
const (
	eventReady  = "DaemonReady"
	eventFailed = "DaemonFailed"
)

// Advance returns the daemon's next transition, if one is due. Each is stored before the next is asked for.
func (d *Daemon) Advance(decided Decision, standing Standing) Transition {
	if d.released || d.gone && !d.policy.Provisions {
		return d.forgotten()
	}
	if next := d.comparedWithHost(decided.around.On, standing); next != d.Daemon {
		return Transition{Kind: Store, Next: next}
	}
	if next := d.withDataHistory(); next != d.Daemon {
		return Transition{Kind: Store, Next: next}
	}
	if next := d.withOwnAddr(decided.around.On); next != d.Daemon {
		return Transition{Kind: Store, Next: next}
	}
	if next := d.withFailing(decided); next != d.Daemon {
		return Transition{Kind: Store, Next: next}
	}
	if d.lostOnItsWayOut(decided.Status) {
		return Transition{Kind: Abandon, Next: d.Daemon, Message: "its host is lost"}
	}
	if t := d.advanceMember(decided, standing); t.Kind != NoTransition {
		return t
	}
	if d.policy.RunsToEnd {
		return d.advanceJob(decided)
	}
	return d.advanceReadiness(decided.Status)
}

// Committed tells the daemon that a transition of its own has been stored.
func (d *Daemon) Committed(t Transition) {
	switch t.Event {
	case eventReady:
		d.failureReported = false
	case eventFailed:
		d.failureReported = true
	}
}

func (d *Daemon) forgotten() Transition {
	last := d.Daemon
	if d.folder == hostapi.FolderFilled && last.Data == spec.DataMade {
		last.Data = spec.DataHeld // it wrote its first files as it stopped
	}
	return Transition{Kind: Forget, Next: last}
}

// withOwnAddr changes the address only of a daemon that is about to be installed for a start. For one
// that runs, a new address would rewrite its files and its peers', and so reload or restart them unasked.
func (d *Daemon) withOwnAddr(host Host) spec.Daemon {
	next := d.Daemon
	aboutToStart := (d.Starting() || d.Restarting()) && !d.whole() && !d.Going()
	// Format 1 has no place for it.
	if host.Usable && aboutToStart && d.wanted.Format > 1 {
		next.OwnAddr = host.OwnAddr
	}
	return next
}

// lostOnItsWayOut is never true of a stateful daemon, whose ordinal must not have two copies that might be live.
func (d *Daemon) lostOnItsWayOut(status Status) bool {
	waitsForHost := d.Going() && !d.Abandoned && !d.gone
	return status.Lost && waitsForHost && !d.policy.Stateful && !d.policy.Paused
}

// comparedWithHost brings an assignment in line with its manifest, as far as that restarts nothing.
// After a restore the hosts may be ahead of the state, and one that runs something else is restarted only through the gate.
func (d *Daemon) comparedWithHost(host Host, standing Standing) spec.Daemon {
	next, seen := d.Daemon, d.seen
	switch {
	case !host.Usable || d.seenAt.IsZero():
	case d.Unverified:
		next.Unverified = false
		// A lower epoch is a restart that had passed the gate already.
		if seen.Digest.All == "" || seen.Epoch < d.Epoch {
			break
		}
		next.Epoch = seen.Epoch
		if seen.Revision != d.Revision {
			next.Found = seen.Revision
		}
	case d.Found == 0:
	case !d.Diverged() && seen.Revision == d.Revision:
		next.Found = 0
	case standing.RunsCurrent && d.whole():
		// An operator has applied the spec that it runs.
		next.Revision, next.RestartRequest = standing.Revision, standing.RestartRequest
	}
	return next
}

// advanceMember takes the daemon's next step into or out of its service's cluster.
func (d *Daemon) advanceMember(decided Decision, standing Standing) Transition {
	if d.Stage == spec.StageLeaving {
		return d.advanceLeaving()
	}
	next := d.Daemon
	switch {
	case d.Going() || d.policy.Paused:
		return Transition{}
	case d.Unwanted && !standing.Unwanted:
		next.Unwanted = false
	case d.Bootstrap && d.Deployed() && standing.PeerDeployed:
		// From now on, a start as the first member would found a second cluster.
		next.Bootstrap = false
	case d.Stage == spec.StagePlanned && standing.NextToJoin:
		next = fire(next, TurnToJoin)
		next.Bootstrap = standing.First
	case d.Stage == spec.StagePreparing && decided.placed && !d.Doomed(decided.Status, standing.Unwanted):
		trigger := FilesPlaced
		if d.policy.JoinStep == "" {
			trigger = FilesPlacedNoJoin
		}
		next = fire(next, trigger)
	case d.Stage == spec.StageJoining && d.step.done:
		return Transition{Kind: Store, Next: fire(next, JoinDone), Event: "MemberJoined", Message: d.stepName() + " is done"}
	default:
		return Transition{}
	}
	return Transition{Kind: Store, Next: next}
}

func (d *Daemon) advanceLeaving() Transition {
	switch {
	case d.step.done:
		return Transition{Kind: Store, Next: fire(d.Daemon, LeaveDone), Event: "MemberLeft", Message: d.stepName() + " is done"}
	case d.step.gaveUp:
		next := fire(d.Daemon, LeaveFailed)
		next.Abandoned = false
		next.Fate = ""
		next.Unwanted = true
		next.HookError = d.step.attempts.Err.Error()
		return Transition{Kind: Store, Next: next, Event: "RemovalStopped", Message: next.HookError}
	}
	return Transition{}
}

func (d *Daemon) advanceReadiness(status Status) Transition {
	recovered := d.failureReported && status.Progress != spec.Failed
	// One whose stop for maintenance is deferred shows as running with whatever process it has, also that from before a restart.
	readyAsAssigned := status.Ready() && d.proven && d.whole() && !d.awaitsReload()
	switch {
	case readyAsAssigned && d.Joined() && (d.Starting() || recovered):
		next := fire(d.Daemon, Ready)
		next.Reloading = false
		return Transition{Kind: Store, Next: next, Event: eventReady, Message: cmp.Or(status.Reason, "it is ready")}
	case status.Progress == spec.Failed && !d.failureReported:
		return Transition{Kind: Store, Next: d.Daemon, Event: eventFailed, Message: status.Reason}
	}
	return Transition{}
}
