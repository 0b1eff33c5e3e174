package lifecycle

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/orchd/orchd/internal/spec"
)

func TestEveryTriggerInEveryStage(t *testing.T) {
	stages := []spec.Stage{"planned", "preparing", "joining", "starting", "retrying", "deployed", "restarting", "leaving", "removing"}
	// A trigger changes nothing in a stage that is not listed.
	for trigger, leadsTo := range map[Trigger]map[spec.Stage]spec.Stage{
		TurnToJoin:        {"planned": "preparing"},
		FilesPlaced:       {"preparing": "joining"},
		FilesPlacedNoJoin: {"preparing": "starting"},
		JoinDone:          {"joining": "starting"},
		Ready:             {"starting": "deployed", "retrying": "deployed", "restarting": "deployed"},
		Restart:           {"starting": "retrying", "deployed": "restarting"},
		LeaveDone:         {"leaving": "removing"},
		LeaveFailed:       {"leaving": "restarting"},
		Leave: {
			"joining": "leaving", "starting": "leaving", "retrying": "leaving",
			"deployed": "leaving", "restarting": "leaving",
		},
		Remove: {
			"planned": "removing", "preparing": "removing", "joining": "removing", "starting": "removing", "retrying": "removing",
			"deployed": "removing", "restarting": "removing", "leaving": "removing",
		},
	} {
		for _, stage := range stages {
			from := spec.Daemon{Stage: stage}
			if from.Going() {
				from.Before = spec.StageRestarting
			}
			want := from
			if next, listed := leadsTo[stage]; listed {
				want = spec.Daemon{Stage: next}
			}
			// One on its way out remembers where that began.
			if want.Going() {
				want.Before = from.Reached()
			}
			assert.Equal(t, want, fire(from, trigger), "%s, and %s", stage, trigger)
		}
	}
}
