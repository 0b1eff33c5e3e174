package lifecycle

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/orchd/orchd/internal/spec"
)

func awaitsCluster(s *scene) { s.around.Awaited = Awaited{Progress: spec.Blocked, Reason: "no quorum"} }
func stopsWait(s *scene)     { s.around.StopsWait = true }

func TestWhatWaitsForTheDriverOfItsCluster(t *testing.T) {
	for _, tc := range []struct {
		name   string
		given  steps
		host   HostActionKind
		driver DriverAction
	}{
		{"provisioning waits for what is awaited", steps{provisions, absent, awaitsCluster}, NoHostAction, NoDriverAction},
		{"an install that is provisioned does not", steps{provisions, absent, provisioned(nil), awaitsCluster}, Install, NoDriverAction},
		{"nor does a release", steps{provisions, gone, awaitsCluster}, NoHostAction, Release},
		{"nor a suspension", steps{suspends, maintenance, shutDown, awaitsCluster, stopsWait}, NoHostAction, Suspend},
		{"a stop for maintenance waits", steps{maintenance, stopsWait}, NoHostAction, NoDriverAction},
		{"a restart waits", steps{provisions, restarted, stopsWait}, NoHostAction, NoDriverAction},
		{"also with nothing to provision", steps{restarted, stopsWait}, NoHostAction, NoDriverAction},
		{"or with a provisioning that it has overtaken", steps{provisions, settingsChanged, provisioned(nil, restarted, poll), stopsWait}, NoHostAction, NoDriverAction},
		{"but not if the process has ended", steps{restarted, stopped, stopsWait}, Install, NoDriverAction},
		{"until the cluster is ready for it", steps{provisions, restarted}, NoHostAction, Provision},
		{"a first start is no stop", steps{provisions, starting, absent, stopsWait}, NoHostAction, Provision},
		{"nor is a repair", steps{stopped, stopsWait}, Install, NoDriverAction},
		{"a removal does not wait", steps{removing, stopsWait}, RemoveFromHost, NoDriverAction},
	} {
		t.Run(tc.name, func(t *testing.T) {
			decision := play(tc.given...).decision
			assert.Equal(t, tc.host, decision.Host.Kind)
			assert.Equal(t, tc.driver, decision.Driver)
		})
	}
}

func TestADaemonSaysWhatItsClusterLacks(t *testing.T) {
	isNew := all(provisions, starting, absent)
	verdicts{
		{"before it is provisioned", steps{isNew, awaitsCluster}, "Creating, blocked: no quorum"},
		{"not afterwards", steps{isNew, provisioned(nil), awaitsCluster}, "Creating, working: installing"},
		{"not if it needs nothing", steps{provisions, awaitsCluster}, isReady},
	}.check(t)
}

func TestTheSettingsOfAProcessAreKnownOnlyWhileItsHostAnswers(t *testing.T) {
	hasSettings := func(s *scene) { s.seen.Settings = "old" }
	assert.Equal(t, "old", play(hasSettings).decision.Status.Settings)
	assert.Empty(t, play(hasSettings, poll, unreachable).decision.Status.Settings)
}

func TestADaemonThatIsTakenOverRestartsOnTheDataThatItHas(t *testing.T) {
	for history, traits := range map[spec.DataHistory]spec.Traits{spec.DataUnclaimed: {}, spec.DataHeld: {Stateful: true}} {
		d := TakenOver(spec.Daemon{Stage: spec.StageStarting}, traits)
		assert.Equal(t, spec.StageRestarting, d.Stage)
		assert.Equal(t, history, d.Data)
	}
}
