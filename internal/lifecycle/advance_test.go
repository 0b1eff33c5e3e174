package lifecycle

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/orchd/orchd/internal/hostapi"
	"github.com/orchd/orchd/internal/spec"
)

func TestAdvance(t *testing.T) {
	type row = spec.Daemon
	stage := func(to spec.Stage) func(*row) { return func(d *row) { d.Stage = to } }
	history := func(to spec.DataHistory) func(*row) { return func(d *row) { d.Data = to } }
	verified := func(d *row) { d.Unverified = false }
	noBootstrap := func(d *row) { d.Bootstrap = false }
	nameIsLoopback := func(s *scene) { s.around.On.OwnAddr = "192.0.2.1" }
	itsTurn := func(s *scene) { s.standing.NextToJoin = true }
	wasUnwanted := func(s *scene) { s.row.Unwanted = true }
	// change says how the row differs afterwards. A case with no kind has no transition.
	for _, tc := range []struct {
		name   string
		given  steps
		kind   TransitionKind
		event  string
		change func(*row)
	}{
		{name: "at rest"},

		{name: "not its turn", given: steps{planned}},
		{name: "its turn, while paused", given: steps{planned, itsTurn, paused}},
		{name: "its turn", given: steps{planned, itsTurn}, kind: Store, change: stage("preparing")},
		{name: "its turn, as the first", given: steps{planned, itsTurn, func(s *scene) { s.standing.First = true }}, kind: Store,
			change: func(d *row) { d.Stage, d.Bootstrap = "preparing", true }},
		{name: "no files yet", given: steps{preparing, absent}},
		{name: "its files are placed", given: steps{preparing, hasSteps}, kind: Store, change: stage("joining")},
		{name: "with no join step", given: steps{preparing}, kind: Store, change: stage("starting")},
		{name: "but it is unwanted", given: steps{preparing, unwanted}},
		{name: "joining", given: steps{joining}},
		{name: "joined", given: steps{joining, stepEnds(nil)}, kind: Store, event: "MemberJoined", change: stage("starting")},
		{name: "the first, and alone", given: steps{bootstraps}},
		{name: "the first, with a ready peer", given: steps{bootstraps, func(s *scene) { s.standing.PeerDeployed = true }}, kind: Store, change: noBootstrap},

		{name: "its host takes its name for loopback", given: steps{starting, absent, nameIsLoopback}, kind: Store, change: func(d *row) { d.OwnAddr = "192.0.2.1" }},
		{name: "which one that runs is not told", given: steps{nameIsLoopback}},
		{name: "until it restarts", given: steps{nameIsLoopback, poll, restarted}, kind: Store, change: func(d *row) { d.OwnAddr = "192.0.2.1" }},
		{name: "and format 1 cannot store", given: steps{starting, absent, nameIsLoopback, func(s *scene) { s.wanted.Format = 1 }}},

		{name: "proving itself", given: steps{starting}},
		{name: "ready", given: steps{starting, after(time.Second)}, kind: Store, event: "DaemonReady", change: stage("deployed")},
		{name: "its old process does not count", given: steps{poll, restarted, after(time.Second)}},
		{name: "nor while its stop is deferred", given: steps{poll, restarted, stopDeferred}},
		{name: "failed", given: steps{loops}, kind: Store, event: "DaemonFailed"},
		{name: "said once", given: steps{loops, stored}},
		{name: "recovered", given: steps{loops, stored, runsAnew, after(time.Minute)}, kind: Store, event: "DaemonReady"},
		{name: "also said once", given: steps{loops, stored, runsAnew, after(time.Minute), stored}},

		{name: "leaving", given: steps{leaving, stepEnds(errBroken)}},
		{name: "left", given: steps{leaving, stepEnds(nil)}, kind: Store, event: "MemberLeft", change: stage("removing")},
		{name: "it cannot leave", given: steps{leaving, abandoned, func(s *scene) { s.row.Fate = spec.Fenced }, stepGivesUp}, kind: Store, event: "RemovalStopped",
			change: func(d *row) {
				d.Stage, d.Before = "deployed", ""
				d.Abandoned, d.Fate = false, ""
				d.Unwanted, d.HookError = true, "after 1m0s, broken"
			}},
		{name: "still unwanted", given: steps{wasUnwanted, unwanted}},
		{name: "wanted after all", given: steps{wasUnwanted}, kind: Store, change: func(d *row) { d.Unwanted = false }},
		{name: "absent, with no removal behind the fence", given: steps{removing, absent}},
		{name: "gone", given: steps{gone}, kind: Forget},
		{name: "gone, and not released", given: steps{provisions, gone}},
		{name: "released", given: steps{provisions, gone, released(nil)}, kind: Forget},
		{name: "it wrote files as it stopped", given: steps{member(spec.DataMade, hostapi.FolderFilled), gone}, kind: Forget, change: history(spec.DataHeld)},
		{name: "lost on its way out", given: steps{removing, lost}, kind: Abandon},
		{name: "lost, and stateful", given: steps{dataBack, removing, lost}},
		{name: "lost, and paused", given: steps{removing, lost, paused}},
		{name: "lost, and staying", given: steps{lost}},

		{name: "its folder is made", given: steps{member(spec.DataUnclaimed, hostapi.FolderEmpty)}, kind: Store, change: history(spec.DataMade)},
		{name: "not before it is installed", given: steps{member(spec.DataUnclaimed, hostapi.FolderFilled), absent}},
		{name: "its folder has files", given: steps{member(spec.DataMade, hostapi.FolderFilled)}, kind: Store, change: history(spec.DataHeld)},
		{name: "format 1 has no history", given: steps{member(spec.DataMade, hostapi.FolderFilled), func(s *scene) { s.wanted.Format = 1 }}},
		{name: "a loss is accepted for one start", given: steps{dataBack, acceptsLoss}, kind: Store, change: func(d *row) { d.AcceptsLoss = false }},
		{name: "no founding without its data", given: steps{bootstraps, dataGone}, kind: Store, change: noBootstrap},

		{name: "restored, and out of reach", given: steps{unverified, unreachable}},
		{name: "restored, and as assigned", given: steps{unverified}, kind: Store, change: verified},
		{name: "restored, with a restart owed", given: steps{unverified, restarted}, kind: Store, change: verified},
		{name: "restored, and its host is ahead", given: steps{unverified, func(s *scene) { s.seen.Revision, s.seen.Epoch = 7, 3 }}, kind: Store,
			change: func(d *row) { d.Unverified, d.Found, d.Epoch = false, 7, 3 }},
		{name: "diverged", given: steps{diverged}},
		{name: "its manifest is renumbered", given: steps{foundOther, runsAnew}, kind: Store, change: func(d *row) { d.Found = 0 }},
		{name: "the spec that it runs is applied", given: steps{diverged, func(s *scene) { s.standing = Standing{RunsCurrent: true, Revision: 2, RestartRequest: 4} }}, kind: Store,
			change: func(d *row) { d.Revision, d.RestartRequest = 2, 4 }},
	} {
		t.Run(tc.name, func(t *testing.T) {
			s := play(tc.given...)
			got := s.daemon.Advance(s.decision, s.standing)
			assert.Equal(t, tc.kind, got.Kind)
			assert.Equal(t, tc.event, got.Event)
			if tc.change != nil {
				tc.change(&s.row)
			}
			if tc.kind != NoTransition {
				assert.Equal(t, s.row, got.Next)
			}
		})
	}
}
