package lifecycle

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/orchd/orchd/internal/spec"
)

func TestNextStep(t *testing.T) {
	noSite := func(s *scene) { s.standing.HasSite = false }
	noneWanted := func(s *scene) { s.standing.NoneWanted = true }
	fenced := func(s *scene) { s.row.Fate = spec.Fenced }
	for _, tc := range []struct {
		name  string
		given steps
		want  MemberAction
	}{
		{"it has none to take", steps{hasSteps}, WaitForStep},
		{"joining", steps{joining}, RunStep},
		{"leaving", steps{leaving}, RunStep},
		{"done", steps{joining, stepEnds(nil)}, WaitForStep},
		{"skipped", steps{joining, poll, func(s *scene) { s.daemon.SkipStep() }}, WaitForStep},
		{"leaving after it has joined", steps{joining, stepEnds(nil), leaving}, RunStep},
		{"paused", steps{leaving, paused}, WaitForStep},
		{"taken out of the spec", steps{at(spec.StageLeaving)}, SkipStep},
		{"nowhere to run", steps{leaving, noSite}, WaitForStep},
		{"nowhere to run, with none to stay", steps{leaving, noSite, noneWanted}, SkipStep},
		{"no join with old files", steps{joining, filesChanged}, WaitForStep},
		{"no join while held", steps{joining, maintenance}, WaitForStep},
		{"no second try at joining if unwanted", steps{joining, stepEnds(errBroken), after(time.Second), unwanted}, WaitForStep},
		{"backing off", steps{joining, stepEnds(errBroken)}, WaitForStep},
		{"after the back-off", steps{joining, stepEnds(errBroken), after(firstBackoff)}, RunStep},
		{"past the deadline", steps{joining, stepGivesUp, after(time.Hour)}, WaitForStep},
		{"until an operator asks", steps{joining, stepGivesUp, retried}, RunStep},
		{"an orphan has taken its place", steps{leaving, absent, usurped}, SkipStep},
		{"given up, with peers to tell", steps{leaving, abandoned}, RunStep},
		{"given up, with none to stay", steps{leaving, abandoned, noneWanted}, SkipStep},
		{"given up, with no peer ready", steps{leaving, abandoned, noSite}, SkipStep},
		{"a fenced member waits for one", steps{leaving, abandoned, noSite, fenced}, WaitForStep},
	} {
		t.Run(tc.name, func(t *testing.T) {
			s := play(func(s *scene) { s.standing.HasSite = true }, all(tc.given...))
			action, _ := s.daemon.NextStep(s.decision, s.standing, s.now)
			assert.Equal(t, tc.want, action)
		})
	}
}

func TestHowLongAStepMayTake(t *testing.T) {
	for _, tc := range []struct {
		name  string
		given steps
		want  time.Duration
	}{
		{"the whole deadline", nil, time.Minute},
		{"what is left of it", steps{stepEnds(errBroken), after(20 * time.Second)}, 40 * time.Second},
		{"at least five seconds", steps{stepEnds(errBroken), after(59 * time.Second)}, 5 * time.Second},
		{"all of it after a pause", steps{stepEnds(errBroken), paused, after(time.Hour), resumed}, time.Minute},
	} {
		t.Run(tc.name, func(t *testing.T) {
			s := play(joining, all(tc.given...))
			assert.Equal(t, tc.want, s.daemon.BeginStep(s.now))
		})
	}
}

func TestALateJoinDoesNotCountAsLeaving(t *testing.T) {
	s := play(joining, poll, leaving)
	assert.False(t, s.daemon.EndStep(spec.StageJoining, nil, s.now))
	assert.True(t, s.daemon.AwaitsStep())
}

func TestOnlyLeavingIsBlockedWithoutASite(t *testing.T) {
	blocked := Status{Progress: spec.Blocked, Reason: "before_remove needs its host, or a ready peer"}
	assert.Equal(t, blocked, play(leaving).daemon.WithoutSite(Status{}))
	assert.Zero(t, play(leaving, paused).daemon.WithoutSite(Status{}))
	assert.Zero(t, play(joining).daemon.WithoutSite(Status{}))
}
