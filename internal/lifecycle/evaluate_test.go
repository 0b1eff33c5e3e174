package lifecycle

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestWhatHoldsAnInstall(t *testing.T) {
	// Each daemon needs an install, and gets it unless it is held.
	for _, tc := range []struct {
		name  string
		given steps
		held  string
	}{
		{"nothing", steps{stopped}, ""},
		{"maintenance", steps{shutDown, maintenance}, "its host is in maintenance"},
		{"a pause", steps{stopped, paused}, "changes are paused"},
		{"unmanaged", steps{stopped, unmanaged}, "its service is unmanaged"},
		{"unmanaged, at its first start", steps{starting, absent, unmanaged}, ""},
		{"unmanaged, after its process ended", steps{dies, unmanaged}, ""},
		{"unmanaged, for orchd's records", steps{recordsBehind, unmanaged}, ""},
		{"unmanaged, for records that take its driver", steps{recordsBehind, unmanaged, provisions}, "its service is unmanaged"},
		{"a predecessor", steps{absent, succeeds}, "waiting for db.old on h2 to go"},
		{"its turn", steps{planned}, "waiting for its turn to join"},
		{"missing data", steps{stopped, dataGone}, "its data is missing"},
		{"an orphan in its place", steps{absent, usurped}, "db.orphan on h2 has its place and no assignment; orchctl daemon adopt or rm settles that"},
		{"an orphan that has yet to go", steps{absent, displaced}, "waiting for db.orphan on h2 to go"},
		{"an orphan, though it is on its host", steps{stopped, usurped}, ""},
		{"a restore", steps{stopped, unverified}, "it has not been compared with its host"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			decision := play(tc.given...).decision
			assert.Equal(t, tc.held, decision.held)
			assert.Equal(t, tc.held == "", decision.Host.Kind == Install)
		})
	}
}

func TestWhenToDecideAgain(t *testing.T) {
	assert.Zero(t, play().decision.Again, "at rest")
	for _, tc := range []struct {
		name  string
		given steps
		want  time.Duration
	}{
		{"at the deadline", steps{starting, failsCheck, after(time.Second)}, 59 * time.Second},
		{"when it may be reloaded", steps{reloadFileChanged}, time.Second},
		{"at the earlier of two times", steps{starting, failsCheck, stopped, acts(nil, runsAnew, failsCheck), reloadFileChanged}, 5 * time.Second},
	} {
		t.Run(tc.name, func(t *testing.T) {
			s := play(tc.given...)
			assert.Equal(t, tc.want, s.decision.Again.Sub(s.now))
		})
	}
}
