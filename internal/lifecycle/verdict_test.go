package lifecycle

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/orchd/orchd/internal/spec"
)

// verdicts are scenes, each with the verdict that it ends in, as "State, progress: reason".
type verdicts []struct {
	name  string
	given steps
	want  string
}

const isReady = "Running, done: "

func (cases verdicts) check(t *testing.T) {
	t.Helper()
	for _, tc := range cases {
		t.Run(tc.name, func(t *testing.T) {
			status := play(tc.given...).decision.Status
			assert.Equal(t, tc.want, fmt.Sprintf("%s, %s: %s", status.State, status.Progress, status.Reason))
		})
	}
}

func TestVerdictOnItsWayOut(t *testing.T) {
	verdicts{
		{"paused", steps{removing, paused}, "Removing, blocked: changes are paused"},
		{"leaving", steps{leaving}, "Removing, working: running before_remove"},
		{"its step has left the spec", steps{at(spec.StageLeaving)}, "Removing, working: running leaving"},
		{"its step fails", steps{leaving, stepEnds(errBroken)}, "Removing, working: trying again: broken"},
		{"for good", steps{leaving, stepGivesUp}, "Removing, failed: after 1m0s, broken"},
		{"stopping", steps{removing}, "Removing, working: stopping"},
		{"out of reach", steps{removing, unreachable}, "Removing, blocked: waiting for h1: timed out"},
		{"its removal fails", steps{removing, acts(errBroken)}, "Removing, failed: broken"},
		{"gone", steps{gone, unreachable}, "Removing, working: cleaning up"},
		{"its cluster is away", steps{provisions, gone, released(errUnavailable)}, "Removing, blocked: the cluster is unavailable"},
	}.check(t)
}

func TestVerdictInMaintenance(t *testing.T) {
	const resting = "Stopped, blocked: its host is in maintenance"
	refused := func(s *scene) { s.around.GateRefusal = "no quorum" }
	verdicts{
		{"running", steps{maintenance}, "Stopped, working: stopping for maintenance"},
		{"stopped", steps{maintenance, shutDown}, resting},
		{"switched off", steps{maintenance, unreachable}, resting},
		{"paused", steps{maintenance, paused}, "Unknown, blocked: it stops for maintenance once changes are resumed"},
		{"its driver has yet to hear", steps{suspends, maintenance, shutDown}, "Stopped, working: telling its peers that it has stopped"},
		{"its driver fails", steps{suspends, maintenance, shutDown, suspended(errBroken)}, "Stopped, failed: cannot tell its peers that it has stopped: broken"},
		{"its driver has heard", steps{suspends, maintenance, shutDown, suspended(nil)}, resting},
		{"deferred", steps{stopDeferred}, "Running, working: it stops for maintenance once the gate agrees"},
		{"deferred and unready", steps{stopDeferred, failsCheck}, "Unknown, working: it stops for maintenance once the gate agrees"},
		{"deferred and refused", steps{stopDeferred, refused}, "Running, blocked: it runs on in maintenance: no quorum"},
		{"deferred and paused", steps{stopDeferred, paused}, "Running, blocked: it stops for maintenance once changes are resumed, if the gate agrees then"},
		{"deferred and out of reach", steps{stopDeferred, unreachable}, "Unknown, blocked: it has yet to stop for maintenance; waiting for h1: timed out"},
	}.check(t)
}

func TestVerdictBeforeItRuns(t *testing.T) {
	artifactFails := func(s *scene) { s.around.ArtifactFailure = errBroken }
	removalFailed := func(s *scene) { s.row.Unwanted, s.row.HookError = true, "it could not leave" }
	verdicts{
		{"planned", steps{planned}, "Creating, blocked: waiting for its turn to join"},
		{"a predecessor", steps{starting, absent, succeeds}, "Creating, blocked: waiting for db.old on h2 to go"},
		{"a new leader", steps{notPolled}, "Unknown, working: waiting for h1: not polled"},
		{"out of reach", steps{poll, unreachable}, "Unknown, blocked: waiting for h1: timed out"},
		{"it does not render", steps{cannotRender}, "Failed, failed: cannot render it"},
		{"new", steps{starting, absent}, "Creating, working: installing"},
		{"stopped by someone", steps{stopped}, "Stopped, working: installing"},
		{"held", steps{stopped, paused}, "Stopped, blocked: it is stopped, and changes are paused"},
		{"held after its process has ended", steps{dies, paused}, "Stopped, blocked: it has ended, and changes are paused"},
		{"its artifact is on its way", steps{starting, absent, lacksArtifact}, "Creating, working: sending artifact 0123456789ab"},
		{"it does not get there", steps{starting, absent, lacksArtifact, artifactFails}, "Failed, failed: broken"},
		{"its cluster is away", steps{provisions, starting, absent, provisioned(errUnavailable)}, "Creating, blocked: the cluster is unavailable"},
		{"restarted", steps{poll, restarted}, "Creating, working: restarting"},
		{"its old process takes time", steps{restarted, stopTakesTime}, "Creating, working: stopping"},
		{"joining", steps{joining}, "Creating, working: running before_add"},
		{"joining while paused", steps{joining, paused}, "Creating, blocked: changes are paused"},
		{"it cannot join", steps{joining, stepGivesUp}, "Failed, failed: after 1m0s, broken"},
		{"nor leave again", steps{joining, removalFailed}, "Failed, failed: it could not leave"},
	}.check(t)
}

func TestVerdictOfOneThatServes(t *testing.T) {
	verdicts{
		{"at rest", nil, isReady},
		{"its files are being written", steps{filesChanged}, "Running, working: installing"},
		{"they cannot be", steps{filesChanged, acts(errBroken)}, "Running, failed: broken"},
		{"they may not be", steps{filesChanged, paused}, "Running, blocked: its files have changed, and changes are paused"},
		{"they are left alone", steps{filesChanged, unmanaged}, isReady},
		{"nothing waits for orchd's records", steps{recordsBehind, paused}, isReady},
	}.check(t)
}

func TestDeadline(t *testing.T) {
	const waits = "Creating, working: starting: refused"
	unready := all(starting, failsCheck)
	ownDeadline := func(s *scene) { s.policy.Update.Deadline = spec.Duration(time.Second) }
	noDeadline := func(s *scene) { s.policy.Deadline = 0 }
	verdicts{
		{"before it", steps{unready, after(59 * time.Second)}, waits},
		{"at it", steps{unready, after(time.Minute)}, "Failed, failed: not ready after 1m0s: refused"},
		{"the service's own", steps{unready, ownDeadline, after(time.Second)}, "Failed, failed: not ready after 1s: refused"},
		{"its driver names none", steps{unready, noDeadline, after(time.Minute)}, waits},
		{"it does not run while paused", steps{unready, paused, after(time.Hour), resumed}, waits},
		{"nor while its health is unknown", steps{starting, cannotCheck, after(time.Hour), failsCheck}, waits},
		{"a restart begins it anew", steps{unready, after(time.Hour), restarted, acts(nil, runsAnew, failsCheck)}, waits},
		{"it runs on for one that keeps dying", steps{unready, poll, dies, after(time.Minute), acts(nil, runsAnew, failsCheck)},
			"Failed, failed: not ready after 1m0s: refused"},
		{"it was ready", steps{poll, failsCheck, after(9 * time.Second)}, "Creating, working: not ready: refused"},
		{"and has failed for ten seconds", steps{poll, failsCheck, after(10 * time.Second)}, "Failed, failed: not ready after 10s: refused"},
	}.check(t)
}

func TestADaemonIsNotReadyWhileTheStopOfAMaintenanceThatHasEndedIsOnItsWay(t *testing.T) {
	s := play(poll)
	assert.True(t, s.decision.Status.Ready())
	s.daemon.SetUnderWay(Disable)
	assert.Equal(t, "stopping", s.daemon.Evaluate(s.around, s.now).Status.Reason)
}
