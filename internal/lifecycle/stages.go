// Package lifecycle decides what becomes of one daemon. A daemon, what was observed of it, its
// service's policy and the time go in; its status, its next stage and the action for its host come out.
// It does no I/O and reads no clock.
//
// stages.go has the table of transitions, and orders.go those that an operator or the gate orders.
// Evaluate gives a daemon's status and action, and Advance the transitions that follow from observations.
package lifecycle

import "github.com/orchd/orchd/internal/spec"

// Trigger is what moves a daemon from one stage to the next.
type Trigger string

// The triggers. Those from Restart on stop a process, so only the gate or an operator who overrides it may fire them.
const (
	// TurnToJoin fires when the members before it have been ready.
	TurnToJoin Trigger = "its turn to join has come"
	// FilesPlaced and FilesPlacedNoJoin fire when its files are on its host, in a service with and without a join step.
	FilesPlaced       Trigger = "its files are in place"
	FilesPlacedNoJoin Trigger = "its files are in place, and it has no join step"
	JoinDone          Trigger = "its join step is done"
	Ready             Trigger = "it is ready"
	LeaveDone         Trigger = "its leave step is done"
	LeaveFailed       Trigger = "its leave step has failed for good"
	Restart           Trigger = "its restart has passed the gate"
	Leave             Trigger = "its removal has passed the gate, and its peers have to be told"
	Remove            Trigger = "its removal has passed the gate"
)

// stageBefore stands in the table for the stage in which the daemon's removal began.
const stageBefore spec.Stage = "the stage before"

// transitions is the lifecycle: every change of stage that may happen.
var transitions = map[spec.Stage]map[Trigger]spec.Stage{
	spec.StagePlanned: {
		TurnToJoin: spec.StagePreparing,
		Remove:     spec.StageRemoving,
	},
	spec.StagePreparing: {
		FilesPlaced:       spec.StageJoining,
		FilesPlacedNoJoin: spec.StageStarting,
		Remove:            spec.StageRemoving,
	},
	spec.StageJoining: {
		JoinDone: spec.StageStarting,
		Leave:    spec.StageLeaving,
		Remove:   spec.StageRemoving,
	},
	spec.StageStarting: {
		Ready:   spec.StageDeployed,
		Restart: spec.StageRetrying,
		Leave:   spec.StageLeaving,
		Remove:  spec.StageRemoving,
	},
	spec.StageRetrying: {
		Ready:  spec.StageDeployed,
		Leave:  spec.StageLeaving,
		Remove: spec.StageRemoving,
	},
	spec.StageDeployed: {
		Restart: spec.StageRestarting,
		Leave:   spec.StageLeaving,
		Remove:  spec.StageRemoving,
	},
	spec.StageRestarting: {
		Ready:  spec.StageDeployed,
		Leave:  spec.StageLeaving,
		Remove: spec.StageRemoving,
	},
	spec.StageLeaving: {
		LeaveDone:   spec.StageRemoving,
		LeaveFailed: stageBefore,
		Remove:      spec.StageRemoving,
	},
	spec.StageRemoving: {},
}

// fire returns the daemon after the trigger. One that the table does not have for its stage changes nothing.
func fire(d spec.Daemon, trigger Trigger) spec.Daemon {
	next, allowed := transitions[d.Stage][trigger]
	if !allowed {
		return d
	}
	reached := d.Reached()
	if next == stageBefore {
		next = reached
	}
	d.Stage = next
	d.Before = ""
	if d.Going() {
		d.Before = reached
	}
	return d
}
