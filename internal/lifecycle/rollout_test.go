package lifecycle

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/orchd/orchd/internal/spec"
)

func TestMoveRollout(t *testing.T) {
	earlier, now := time.Unix(1, 0), time.Unix(2, 0)
	allowed := map[spec.RolloutState][]spec.RolloutState{
		"Running":    {"Succeeded", "Failed", "RolledBack", "Superseded"},
		"Failed":     {"Running", "Succeeded", "RolledBack"},
		"Succeeded":  {"Failed", "RolledBack"},
		"RolledBack": nil,
		"Superseded": nil,
	}
	for from := range allowed {
		for to := range allowed {
			before := spec.Rollout{State: from, Reason: "old", Ended: earlier}
			want := spec.Rollout{State: to, Reason: "new", Ended: now}
			switch {
			case !slices.Contains(allowed[from], to):
				want = before
			case to == spec.RolloutRunning:
				want.Ended = time.Time{}
			}
			assert.Equal(t, want, MoveRollout(before, to, "new", now), "%s to %s", from, to)
		}
	}
}

func TestNextRolloutFollowsTheLatest(t *testing.T) {
	now := time.Unix(2, 0)
	next := NextRollout(spec.Rollout{Number: 3, Revision: 5}, spec.Service{Type: "db", Revision: 6, RestartRequest: 2}, now)
	assert.Equal(t, spec.Rollout{Service: "db", Number: 4, From: 5, Revision: 6, RestartRequest: 2, State: spec.RolloutRunning, Started: now}, next)
}
