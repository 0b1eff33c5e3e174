package lifecycle

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/orchd/orchd/internal/spec"
)

func TestOutcomeOfAHostAction(t *testing.T) {
	const installing = "Creating, working: installing"
	isNew := all(starting, absent)
	folderGiven := func(s *scene) { s.row.Data, s.wanted.DataHistory = spec.DataMade, spec.DataMade }
	verdicts{
		{"an install goes well", steps{isNew, acts(nil, runsAnew), after(time.Second)}, isReady},
		{"it fails", steps{isNew, acts(errBroken)}, "Failed, failed: broken"},
		{"it leaves no files", steps{isNew, acts(nil)}, "Failed, failed: cannot install it: the host does not show the files"},
		{"it starts nothing", steps{stopped, acts(nil)}, "Failed, failed: cannot start it: it is stopped"},
		{"it fails as its data's history changes", steps{isNew, acts(errBroken, folderGiven)}, installing},
		{"it fails as it is restarted", steps{isNew, acts(errBroken, restarted)}, installing},
		{"it fails as it gets a new revision", steps{isNew, acts(errBroken, func(s *scene) { s.row.Revision++ })}, installing},
		{"it fails as it is removed", steps{isNew, acts(errBroken, removing)}, "Removing, working: stopping"},
		{"a later restart forgets the failure", steps{isNew, acts(errBroken), restarted}, installing},
		{"so does a later removal", steps{isNew, acts(errBroken), removing}, "Removing, working: stopping"},
		{"a removal leaves it there", steps{removing, acts(nil)}, "Removing, failed: it is still on h1"},
		{"a stop leaves it running", steps{maintenance, acts(nil)}, "Failed, failed: cannot stop it: it is still running"},
	}.check(t)
}

// firstBackoff is the longest pause after a first failure, with its jitter.
const firstBackoff = 1200 * time.Millisecond

func TestWhatIsNotRepeatedAtOnce(t *testing.T) {
	for name, tc := range map[string]struct {
		given steps
		pause time.Duration
	}{
		"a repair that does not hold":    {steps{drift("a"), acts(nil)}, 5 * time.Second},
		"the start after a second death": {steps{poll, dies, acts(nil, runsAnew), dies}, firstBackoff},
		"so is that of old files, if the new ones are refused": {
			steps{poll, dies, acts(nil, runsAnew), restarted, acts(errBroken), dies}, firstBackoff,
		},
	} {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, NoHostAction, play(tc.given...).decision.Host.Kind)
			assert.Equal(t, Install, play(all(tc.given...), after(tc.pause)).decision.Host.Kind)
		})
	}
}

func TestARestartDoesNotWaitForTheDeathsOfWhatItReplaces(t *testing.T) {
	assert.Equal(t, Install, play(poll, dies, acts(nil, runsAnew), restarted, poll, dies).decision.Host.Kind)
}

func TestWhichDeathsAreReported(t *testing.T) {
	for _, tc := range []struct {
		name  string
		given steps
		want  string
	}{
		{"a crash", steps{poll, crashes}, "exited with status 1"},
		{"once", steps{poll, crashes, poll}, ""},
		{"one between two polls", steps{poll, crashes, runsAnew}, "exited"},
		{"not one before this leader's time", steps{crashes}, ""},
		{"not on its way out", steps{leaving, poll, crashes}, ""},
		{"not for want of data", steps{poll, dataGone, crashes}, ""},
		{"not the end that it is meant to reach", steps{runsToEnd, poll, endsWell}, ""},
	} {
		t.Run(tc.name, func(t *testing.T) { assert.Equal(t, tc.want, play(tc.given...).crash) })
	}
}
