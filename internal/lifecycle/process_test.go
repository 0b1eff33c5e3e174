package lifecycle

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/orchd/orchd/internal/spec"
)

func TestMinReady(t *testing.T) {
	const proving = "Creating, working: it has to stay ready for 1s"
	verdicts{
		{"a new leader believes one that was ready", nil, isReady},
		{"a new daemon has to show it", steps{starting, after(999 * time.Millisecond)}, proving},
		{"for a second by default", steps{starting, after(time.Second)}, isReady},
		{"or as its service says", steps{starting, minReady(time.Minute), after(time.Second)}, "Creating, working: it has to stay ready for 1m0s"},
		{"or not at all", steps{starting, minReady(0)}, isReady},
		{"a failed check begins it anew", steps{starting, after(time.Second), failsCheck, poll, passesCheck}, proving},
		{"so does another process", steps{poll, runsAnew}, proving},
	}.check(t)
}

func TestCrashLoop(t *testing.T) {
	const looping = "Failed, failed: cannot keep it running: it is in a crash loop, and exited with status 1"
	verdicts{
		{"two crashes are none", steps{poll, crashes, poll, crashes}, "Creating, working: starting: it exited with status 1"},
		{"three are", steps{loops}, looping},
		{"with its last line", steps{loops, prints("hello", " no disk ")}, looping + `: "no disk"`},
		{"a new leader counts them if it is down", steps{crashes, crashes, crashes}, looping},
		{"but not if it runs", steps{crashes, crashes, crashes, runsAnew}, isReady},
		{"being up for a moment does not end it", steps{loops, poll, runsAnew, after(9 * time.Second)}, looping},
		{"ten seconds do", steps{loops, poll, runsAnew, after(10 * time.Second)}, isReady},
		{"the next crash goes on with it", steps{loops, poll, runsAnew, after(29 * time.Second), poll, crashes}, looping},
		{"unless it was steady", steps{loops, poll, runsAnew, after(30 * time.Second), poll, crashes}, "Creating, working: starting: it exited with status 1"},
		{"another try is judged afresh", steps{loops, retried}, "Creating, working: starting: it exited with status 1"},
	}.check(t)
}

func TestPolling(t *testing.T) {
	for _, tc := range []struct {
		name             string
		given            steps
		interval         time.Duration
		atRest, wantsLog bool
	}{
		{"ready", nil, time.Minute, true, false},
		{"ready, with a check that only the leader can make", steps{passesCheck, func(s *scene) { s.wanted.Process.Health.Exchange = struct{ spec.Exchange }{} }}, 5 * time.Second, true, false},
		{"ready, after a restore", steps{unverified}, 5 * time.Second, false, false},
		{"not on its host", steps{absent}, 5 * time.Second, false, false},
		{"just now unready", steps{failsCheck}, 200 * time.Millisecond, false, true},
		{"for a while", steps{failsCheck, after(8 * time.Second)}, time.Second, false, true},
		{"for long", steps{failsCheck, after(time.Hour)}, 5 * time.Second, false, true},
		{"just now passing", steps{failsCheck, after(time.Hour), passesCheck}, 200 * time.Millisecond, false, false},
		{"stopping", steps{removing, stopTakesTime}, 500 * time.Millisecond, false, true},
	} {
		t.Run(tc.name, func(t *testing.T) {
			s := play(tc.given...)
			assert.Equal(t, tc.interval, s.daemon.PollInterval(s.now))
			assert.Equal(t, tc.atRest, s.daemon.AtRest(), "AtRest")
			assert.Equal(t, tc.wantsLog, s.daemon.WantsLog(), "WantsLog")
		})
	}
}

func TestRestartsCountTheStartsAfterADeath(t *testing.T) {
	assert.Zero(t, play(crashes).decision.Status.Restarts)
	assert.Equal(t, 1, play(crashes, runsAnew).decision.Status.Restarts)
	assert.Equal(t, 1, play(crashes, runsAnew, crashes).decision.Status.Restarts)
}

func TestRepairsThatAreUndoneAtOnceSlowDown(t *testing.T) {
	repaired := all(drift("other"), acts(nil, drift()))
	burst := slices.Repeat(steps{repaired}, repairBurst-1)
	assert.Equal(t, Install, play(all(burst...), drift("other")).decision.Host.Kind)

	s := play(all(burst...), repaired, drift("other"))
	assert.Equal(t, NoHostAction, s.decision.Host.Kind)
	assert.Equal(t, s.now.Add(repairCost), s.decision.Again)
	assert.Equal(t, Install, play(all(burst...), repaired, drift("other"), after(repairCost)).decision.Host.Kind)
}
