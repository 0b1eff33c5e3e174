package lifecycle

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/orchd/orchd/internal/spec"
)

func TestStatusFlags(t *testing.T) {
	type scenes map[string]steps
	for _, tc := range []struct {
		flag       string
		of         func(Status) bool
		set, unset scenes
	}{
		{"Installed", func(s Status) bool { return s.Installed },
			scenes{"has been ready": {absent}, "has files": {preparing}},
			scenes{"new": {starting, absent}}},
		{"Present", func(s Status) bool { return s.Present },
			scenes{"stopped": {stopped}},
			scenes{"absent": {absent}, "out of reach": {poll, unreachable}}},
		{"Unchecked", func(s Status) bool { return s.Unchecked },
			scenes{"host not polled": {notPolled}, "driver not asked": {healthFrom(spec.HealthFromDriver)}},
			scenes{"out of reach": {unreachable}, "new": {starting, healthFrom(spec.HealthFromDriver)}}},
		{"Midway", func(s Status) bool { return s.Midway },
			scenes{"joining": {joining}, "joined and not started": {joining, starting}},
			scenes{"step fails": {joining, stepEnds(errBroken)}, "held": {joining, paused}, "started": {hasSteps, starting}, "no join step": {starting, shutDown}}},
		{"Stopping", func(s Status) bool { return s.Stopping },
			scenes{"leaving": {leaving}, "in maintenance": {maintenance, changing}, "old process": {restarted}},
			scenes{"deferred": {restarted, stopDeferred}, "stopped": {removing, stopped}, "new process": {restarted, runsAnew}, "failed restart": {restarted, acts(errBroken)}}},
		{"Crashed", func(s Status) bool { return s.Crashed },
			scenes{"back up": {poll, crashes, poll, runsAnew}},
			scenes{"steady": {poll, crashes, poll, runsAnew, after(30 * time.Second)}, "ran to its end": {runsToEnd, poll, endsWell}}},
		{"Unhealthy", func(s Status) bool { return s.Unhealthy },
			scenes{"crash loop": {loops}, "bad check": {failsCheck, after(time.Minute)}},
			scenes{"not yet failed": {failsCheck}, "no data": {loops, dataGone}, "install fails": {failsCheck, filesChanged, acts(errBroken)}}},
		{"DataMissing", func(s Status) bool { return s.DataMissing },
			scenes{"gone": {dataGone}},
			scenes{"back": {dataGone, poll, dataBack}}},
		{"RestartDue", func(s Status) bool { return s.RestartDue && s.Stale() },
			scenes{"changed file": {restartFileChanged}, "diverged": {diverged}},
			scenes{"file that reloads": {reloadFileChanged}, "no process": {restartFileChanged, stopped}}},
		{"InputsChanged", func(s Status) bool { return s.InputsChanged && s.Stale() },
			scenes{"rotated": {secretRotated}, "rewritten since its start": {func(s *scene) { s.seen.StartedInputs = "old" }}},
			scenes{"no process": {secretRotated, stopped}, "started since": {secretRotated, runsAnew}}},
	} {
		t.Run(tc.flag, func(t *testing.T) {
			for name, given := range tc.set {
				assert.True(t, tc.of(play(given...).decision.Status), name)
			}
			for name, given := range tc.unset {
				assert.False(t, tc.of(play(given...).decision.Status), name)
			}
		})
	}
}

func TestOnlyAFailedDaemonShowsItsOutput(t *testing.T) {
	assert.Equal(t, []string{"no disk"}, play(loops, prints("no disk")).decision.Status.Log)
	assert.Empty(t, play(poll, crashes, prints("no disk")).decision.Status.Log)
}
