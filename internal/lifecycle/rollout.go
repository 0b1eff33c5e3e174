package lifecycle

import (
	"slices"
	"time"

	"github.com/orchd/orchd/internal/spec"
)

// rolloutLeadsTo is every change of a rollout's state that may happen. One that has
// succeeded can still fail, and be rolled back, for as long as update.monitor lasts.
var rolloutLeadsTo = map[spec.RolloutState][]spec.RolloutState{
	spec.RolloutRunning:   {spec.RolloutSucceeded, spec.RolloutFailed, spec.RolloutRolledBack, spec.RolloutSuperseded},
	spec.RolloutFailed:    {spec.RolloutRunning, spec.RolloutSucceeded, spec.RolloutRolledBack},
	spec.RolloutSucceeded: {spec.RolloutFailed, spec.RolloutRolledBack},
}

// MoveRollout returns the rollout in another state. A change that the table does not have leaves it as it is.
func MoveRollout(r spec.Rollout, to spec.RolloutState, reason string, now time.Time) spec.Rollout {
	if !slices.Contains(rolloutLeadsTo[r.State], to) {
		return r
	}
	r.State, r.Reason = to, reason
	r.Ended = now
	if to == spec.RolloutRunning {
		r.Ended = time.Time{}
	}
	return r
}

// NextRollout returns the one that a service begins with its current revision and restart request, after the latest, which may be zero.
func NextRollout(latest spec.Rollout, svc spec.Service, now time.Time) spec.Rollout {
	return spec.Rollout{
		Service: svc.Name(), Number: latest.Number + 1, From: latest.Revision,
		Revision: svc.Revision, RestartRequest: svc.RestartRequest, State: spec.RolloutRunning, Started: now,
	}
}
