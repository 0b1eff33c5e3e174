package scheduler

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/spec"
)

func TestMove(t *testing.T) {
	runScenarios(t, []scenario{
		{"a label is removed", "h1 r1, h2 r1 edge", "h1", "count: 1, label: edge", "+h2.0 -h1.0"},
		{"the rack is kept", "h1 r1, h2 r2 draining, h3 r2 k:PreferNoSchedule", "h2", "count: 1", "+h3.0 -h2.0"},
		{"but not by doubling up", "h1 r1, h2 r2 draining, h3 r2", "h2 h3", "count: 2", "+h1.0 -h2.0"},
		{"nowhere to go", "h1 r1 draining", "h1", "count: 1", ""},
		{"the host is gone", "h1 r1", "h9", "count: 1", "+h1.0 -h9.0"},
		{"a lower max_per_host", "h1 r1, h2 r2", "h1 h1", "count: 2, max_per_host: 1", "+h2.1 -h1.1"},
		{"a lower max_per_rack", threeByTwo, "h1 h2", "count: 2, max_per_rack: 1", "+h3.1 -h2.1"},
		{"a full rack takes its own", "h1 r1 draining, h2 r1", "h1", "count: 1, max_per_rack: 1", "+h2.0 -h1.0"},
		{"a daemon that cannot move counts against its rack", "h1 r1 draining, h2 r2 draining, h3 r2", "h1 h2", "count: 2, max_per_rack: 1", "+h3.1 -h2.1"},
		{"those that keep their rack go first", "h1 r1 draining, h2 r2 draining, h3 r2, h4 r3, h5 r3", "h1 h2 h4", "count: 3", "+h3.1 -h2.1 +h5.0 -h1.0"},
		{"a new host moves nothing", threeByTwo, "h1 h1", "count: 2", ""},
	})
}

func TestAMoveIsNotPlannedTwice(t *testing.T) {
	w := newWorld(t, "h1 r1 draining, h2 r1")
	w.run("web", "h1")
	w.set("web", "count: 1")
	w.carryOut(Schedule(w.Input).For("web").Steps[0])
	plan := w.settle().For("web")
	require.Equal(t, "-h1.0", steps(plan))
	assert.Equal(t, "web.h2.0", plan.Steps[0].Successor.Name)
	assert.False(t, plan.Steps[0].Exclusive)
	assert.True(t, plan.Removes(1))
	assert.False(t, plan.Removes(2))
}

func TestAMoveThatWouldLeadBackIsCalledOff(t *testing.T) {
	w := newWorld(t, "h1 r1, h2 r1 draining")
	w.run("web", "h1")
	w.assign(spec.NewDaemon("web", 0, w.host("h2").Host, ""))
	plan := w.place("web", "count: 1", port80)
	require.Equal(t, "-h2.0", steps(plan), "a new daemon would wait for the port of the one that waits for it")
	assert.Equal(t, spec.DaemonID(1), plan.Steps[0].Successor.ID)
	assert.False(t, plan.Removes(1))
}

func TestADaemonWithAGivenNameMovesExclusively(t *testing.T) {
	w := newWorld(t, "h1 r1 draining, h2 r1")
	w.assign(spec.NewDaemon("web", 0, w.host("h1").Host, "main"))
	plan := w.place("web", "count: 1")
	require.Equal(t, "+h2.0 -h1.0", steps(plan))
	assert.True(t, plan.Steps[1].Exclusive)
}

func TestOnlyADaemonThatNeverStartedLeavesAHostWithoutTheProgram(t *testing.T) {
	w := newWorld(t, "h1 r1 bare, h2 r1")
	w.run("web", "h1")
	assert.Empty(t, steps(w.place("web", "count: 1")))
	w.Daemons[0].Installed = false
	assert.Equal(t, "+h2.0 -h1.0", steps(w.settle().For("web")))
}

func TestALostDaemonIsReplacedUnlessItHasData(t *testing.T) {
	for part, want := range map[string]string{port80: "+h2.0 -h1.0", stateful: ""} {
		w := newWorld(t, "h1 r1 unreachable, h2 r1")
		w.run("web", "h1")
		w.Daemons[0].Healthy = false
		assert.Empty(t, steps(w.place("web", "count: 1", part)))
		w.Daemons[0].Lost = true
		assert.Equal(t, want, steps(w.settle().For("web")))
	}
}

func TestAMoveGetsAHostBeforeAnotherServiceGrows(t *testing.T) {
	w := newWorld(t, "h1 r1 draining, h2 r1")
	w.run("web", "h1")
	w.set("api", "count: 1", port80)
	assert.Equal(t, "+h2.0 -h1.0", steps(w.place("web", "count: 1", port80)))
}

func TestAnOrdinalIsNotReusedUntilItsDaemonIsGone(t *testing.T) {
	w := newWorld(t, "h1 r1")
	w.place("web", "count: 1")
	w.Daemons[0].Stage = spec.StageRemoving
	assert.Equal(t, "+h1.1", steps(Schedule(w.Input).For("web")))
	w.Daemons = nil
	assert.Equal(t, "+h1.0", steps(Schedule(w.Input).For("web")))
}

func TestStatefulOrdinalsReturnToTheirData(t *testing.T) {
	for _, c := range []struct{ name, edit, placement, want, warning string }{
		{"lowest first", "well", "count: 3", "+h2.1 +h4.2", ""},
		{"then fresh ones", "well", "count: 5", "+h2.1 +h4.2 +h3.3 +h5.4", ""},
		{"past a host that may not receive", "cordoned", "count: 4", "+h4.2 +h3.3 +h5.4", "db: ordinal 1 is skipped: its data is on h2, which is cordoned"},
		{"past a full rack", "well", "count: 3, max_per_rack: 1", "+h4.2 +h5.4", "db: ordinal 1 is skipped: its data is on h2, which is in a rack at its limit of 1"},
	} {
		t.Run(c.name, func(t *testing.T) {
			w := newWorld(t, threeByTwo)
			w.run("db", "h1 h2 h4 h3")
			w.daemon("db.h1.0").Active = true
			w.place("db", "count: 1", stateful)
			w.edit("h2", c.edit)
			plan := w.place("db", c.placement, stateful)
			assert.Equal(t, c.want, steps(plan))
			if c.warning != "" {
				assert.Contains(t, plan.Warnings, c.warning)
			}
		})
	}
}

func TestWhichDataHoldsAnOrdinal(t *testing.T) {
	for fate, want := range map[spec.Fate]string{spec.Retire: "+h2.0", spec.Purge: "+h1.1", spec.Fenced: "+h1.1", spec.SetAside: "+h1.0"} {
		w := newWorld(t, "h1 r1, h2 r2")
		w.Volumes = []spec.Volume{{Service: "db", Host: "h2", Fate: fate}}
		assert.Equal(t, want, steps(w.place("db", "count: 1", stateful)), fate)
	}
}

func TestTheOrdinalOfTheNewerOfTwoVolumesIsReused(t *testing.T) {
	older, newer := spec.Volume{ID: 1, Service: "db", Host: "h1", Fate: spec.Retire}, spec.Volume{ID: 2, Service: "db", Host: "h2", Fate: spec.Retire}
	for _, volumes := range [][]spec.Volume{{older, newer}, {newer, older}} {
		w := newWorld(t, "h1 r1, h2 r2")
		w.Volumes = volumes
		assert.Equal(t, "+h2.0", steps(w.place("db", "count: 1", stateful)))
	}
}

func TestAReusedOrdinalGetsItsHostBeforeAnotherServiceGrows(t *testing.T) {
	w := newWorld(t, "h1 r1, h2 r2")
	w.Volumes = []spec.Volume{{Service: "db", Host: "h1", Fate: spec.Retire}}
	w.set("api", "count: 1, avoid: [db]")
	assert.Equal(t, "+h1.0", steps(w.place("db", "count: 1", stateful)))
}

func TestAStatefulDaemonMovesOnlyBeforeItMayHaveData(t *testing.T) {
	w := newWorld(t, "h1 r1 draining, h2 r1")
	w.run("db", "h1")
	plan := w.place("db", "count: 1", stateful)
	assert.Empty(t, plan.Steps)
	assert.Equal(t, map[int]string{0: "h1 is draining, but its data is there"}, plan.Misplaced)
	w.Daemons[0].Stage = spec.StagePlanned
	assert.Equal(t, "+h2.0 -h1.0", steps(w.settle().For("db")))
}

func TestAMemberThatCannotMoveIsToBeReplacedIfItHasPeers(t *testing.T) {
	w := newWorld(t, "h1 r1 draining, h2 r1, h3 r1")
	w.run("db", "h1 h2")
	plan := w.place("db", "count: 2", stateful)
	assert.Equal(t, map[int]string{0: "h1 is draining, but its data is there; orchctl daemon replace puts a new member in the place of one"}, plan.Misplaced)
}

func TestOneMoveMakesRoomForAnother(t *testing.T) {
	w := newWorld(t, threeByTwo)
	w.run("api", "h1")
	w.run("web", "h2")
	w.set("web", "hosts: [h3]", port80)
	plan := w.place("api", "hosts: [h2]", port80)
	require.Equal(t, "+h2.0 -h1.0", steps(plan))
	assert.Equal(t, "web.h2.0", plan.Steps[0].WaitsFor.Name)
}
