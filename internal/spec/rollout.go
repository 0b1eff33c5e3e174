package spec

import (
	"fmt"
	"time"
)

// Rollout is one change of a service's daemons to another revision, or one restart of them all.
type Rollout struct {
	Service string `json:"service"`
	// Number counts the service's rollouts.
	Number int `json:"number"`
	// From is the revision of the rollout before, and 0 for the first.
	From int `json:"from,omitempty"`
	// Revision and RestartRequest are what it brings every daemon to.
	Revision       int          `json:"revision"`
	RestartRequest int          `json:"round,omitempty"`
	State          RolloutState `json:"state"`
	// Reason says why it failed or was rolled back, or what superseded it.
	Reason  string    `json:"reason,omitempty"`
	Started time.Time `json:"started"`
	Ended   time.Time `json:"ended,omitzero"`
	// CanariesReady is since when all of its canaries have been ready, while they wait to be promoted.
	CanariesReady time.Time `json:"canaries_ready,omitzero"`
}

// Key is the rollout's identity in the store.
func (r Rollout) Key() string { return fmt.Sprintf("%s/%010d", r.Service, r.Number) }

// Kind is "deploy" for a service's first revision, "restart" if the revision stays, and otherwise "update".
func (r Rollout) Kind() string {
	switch r.From {
	case 0:
		return "deploy"
	case r.Revision:
		return "restart"
	}
	return "update"
}

// RolloutState is where a rollout stands. Package lifecycle has the transitions.
type RolloutState string

// The rollout states.
const (
	// RolloutRunning has daemons that have yet to be started, restarted or ready.
	RolloutRunning RolloutState = "Running"
	// RolloutFailed has stopped at a daemon that is not ready. It goes on if that one recovers.
	RolloutFailed    RolloutState = "Failed"
	RolloutSucceeded RolloutState = "Succeeded"
	// RolloutRolledBack has failed, and the next rollout goes back to the last good revision.
	RolloutRolledBack RolloutState = "RolledBack"
	// RolloutSuperseded was overtaken by another, or by the deletion of its service, before it ended.
	RolloutSuperseded RolloutState = "Superseded"
)
