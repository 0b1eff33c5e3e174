package reconciler

import (
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/store"
)

// firstDeploy is the row that sixHosts leaves.
const firstDeploy = "#1 0>1 Succeeded"

// rollout returns service a's with that number.
func (w *world) rollout(number int) spec.Rollout {
	w.t.Helper()
	state, _ := w.Watch()
	row, found := state.Rollouts.Get(spec.Rollout{Service: "a", Number: number}.Key())
	require.True(w.t, found, "there is no rollout %d", number)
	return row
}

// expectRollouts lets time pass, and compares service a's rows, each written as "#NUMBER FROM>TO STATE".
func (w *world) expectRollouts(after time.Duration, want ...string) {
	w.t.Helper()
	w.after(after)
	var got []string
	state, _ := w.Watch()
	for _, row := range state.RolloutsOf("a") {
		got = append(got, fmt.Sprintf("#%d %d>%d %s", row.Number, row.From, row.Revision, row.State))
		assert.Equal(w.t, row.State == spec.RolloutRunning, row.Ended.IsZero(), "only a running rollout has no end: %+v", row)
	}
	require.Equal(w.t, want, got)
}

func (w *world) requestRestart() {
	w.editService("a", func(svc *spec.Service) { svc.RestartRequest++ })
}

// slowChanges each restart all six daemons, which takes over six minutes. row is the rollout, without its state.
var slowChanges = map[string]struct {
	begin func(*world)
	row   string
}{
	"an update": {func(w *world) { w.apply(web(2, "min_ready: 1m")) }, "#2 1>2 "},
	"a restart": {func(w *world) { w.apply(web(1, "min_ready: 1m")); w.requestRestart() }, "#2 1>1 "},
}

func TestRowOfAFirstDeployRunsUntilEveryDaemonIsReady(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, "h1", "h2", "h3", "h4", "h5", "h6")
		w.watched = "a"
		applied := time.Now()
		w.fault("ready a.h6.5", errFault)
		w.apply(web(1, ""))
		w.expectRollouts(time.Minute, "#1 0>1 Running")
		w.fault("ready a.h6.5", nil)
		w.expectRollouts(time.Minute, firstDeploy)
		assert.WithinDuration(t, applied, w.rollout(1).Started, time.Second)
		assert.WithinRange(t, w.rollout(1).Ended, applied.Add(time.Minute), time.Now())
	})
}

func TestRowRunsUntilTheLastDaemonIsReady(t *testing.T) {
	for name, change := range slowChanges {
		t.Run(name, func(t *testing.T) {
			sixHosts(t, web(1, ""), func(t *testing.T, w *world) {
				change.begin(w)
				w.expectRollouts(350*time.Second, firstDeploy, change.row+"Running")
				require.Len(t, w.stops(), 6)
				w.expectRollouts(2*time.Minute, firstDeploy, change.row+"Succeeded")
			})
		})
	}
}

func TestRowIsCarriedOnByANewLeader(t *testing.T) {
	for name, change := range slowChanges {
		for _, midway := range []time.Duration{90 * time.Second, 350 * time.Second} {
			t.Run(fmt.Sprint(name, " after ", midway), func(t *testing.T) {
				sixHosts(t, web(1, ""), func(t *testing.T, w *world) {
					change.begin(w)
					w.after(midway)
					before := w.rollout(2)
					w.elect()
					w.expectRollouts(5*time.Second, firstDeploy, change.row+"Running")
					w.expectRollouts(10*time.Minute, firstDeploy, change.row+"Succeeded")
					assert.Equal(t, before.Started, w.rollout(2).Started)
				})
			})
		}
	}
}

func TestRowRunsWhileItsRolloutIsPaused(t *testing.T) {
	for name, change := range slowChanges {
		t.Run(name, func(t *testing.T) {
			sixHosts(t, web(1, ""), func(_ *testing.T, w *world) {
				change.begin(w)
				w.after(90 * time.Second)
				w.edit(func(s *store.State) { s.Cluster.Paused = true })
				w.expectRollouts(pastEveryTimer, firstDeploy, change.row+"Running")
				w.edit(func(s *store.State) { s.Cluster.Paused = false })
				w.expectRollouts(pastEveryTimer, firstDeploy, change.row+"Succeeded")
			})
		})
	}
}

func TestRowFailsAndGoesOnWhenItsDaemonRecovers(t *testing.T) {
	for name, change := range slowChanges {
		t.Run(name, func(t *testing.T) {
			sixHosts(t, web(1, ""), func(t *testing.T, w *world) {
				w.after(pastEveryTimer)
				change.begin(w)
				w.editService("a", func(svc *spec.Service) { svc.Update.AutoRollback = new(false) })
				w.after(time.Second)
				w.fault("ready a.h1.0", errFault)
				w.expectRollouts(5*time.Minute, firstDeploy, change.row+"Failed")
				failed := w.rollout(2)
				assert.Contains(t, failed.Reason, "a.h1.0: not ready after 2m")

				w.elect()
				w.after(10 * time.Second)
				assert.Equal(t, failed, w.rollout(2), "a new leader has seen no recovery")

				w.fault("ready a.h1.0", nil)
				w.expectRollouts(2*time.Minute, firstDeploy, change.row+"Running")
				w.expectRollouts(pastEveryTimer, firstDeploy, change.row+"Succeeded")
				assert.Empty(t, w.rollout(2).Reason)
			})
		})
	}
}

func TestRowThatIsRolledBackIsFollowedByOneThatGoesBack(t *testing.T) {
	sixHosts(t, web(1, ""), func(t *testing.T, w *world) {
		w.fault("revision 2", errFault)
		w.apply(web(2, "min_ready: 1m"))
		w.expectRollouts(150*time.Second, firstDeploy, "#2 1>2 RolledBack", "#3 2>1 Running")
		w.expectRollouts(pastEveryTimer, firstDeploy, "#2 1>2 RolledBack", "#3 2>1 Succeeded")
		assert.Contains(t, w.rollout(2).Reason, "a.h1.0: not ready after 2m")
	})
}

func TestRowThatSucceededCanFailOnlyWithinMonitor(t *testing.T) {
	for name, c := range map[string]struct {
		update string
		want   []string
	}{
		"within it":             {"monitor: 10m", []string{firstDeploy, "#2 1>2 RolledBack", "#3 2>1 Succeeded"}},
		"with no auto_rollback": {"monitor: 10m, auto_rollback: false", []string{firstDeploy, "#2 1>2 Failed"}},
		"after it":              {"monitor: 1m", []string{firstDeploy, "#2 1>2 Succeeded"}},
	} {
		t.Run(name, func(t *testing.T) {
			sixHosts(t, web(1, ""), func(t *testing.T, w *world) {
				w.apply(web(2, c.update))
				w.expectRollouts(5*time.Minute, firstDeploy, "#2 1>2 Succeeded")
				w.fault("revision 2", errFault)
				w.expectRollouts(10*time.Minute, c.want...)
				second := w.rollout(2)
				assert.Equal(t, second.State == spec.RolloutSucceeded, second.Reason == "", second.Reason)
			})
		})
	}
}

func TestRowNamesADaemonThatIsStillFailing(t *testing.T) {
	sixHosts(t, web(1, ""), func(t *testing.T, w *world) {
		w.apply(web(2, "monitor: 10m, auto_rollback: false"))
		w.after(5 * time.Minute)
		w.fault("ready a.h1.0", errFault)
		w.after(time.Minute)
		w.fault("ready a.h2.1", errFault)
		w.after(time.Minute)
		assert.Contains(t, w.rollout(2).Reason, "a.h1.0: ")
		w.fault("ready a.h1.0", nil)
		w.expectRollouts(time.Minute, firstDeploy, "#2 1>2 Failed")
		assert.Contains(t, w.rollout(2).Reason, "a.h2.1: ")
	})
}

func TestRowIsSupersededByTheNextUnlessItHasFailed(t *testing.T) {
	sixHosts(t, web(1, ""), func(t *testing.T, w *world) {
		w.apply(web(2, "min_ready: 1m"))
		w.after(90 * time.Second)
		w.fault("revision 3", errFault)
		w.apply(web(3, "auto_rollback: false"))
		w.expectRollouts(pastEveryTimer, firstDeploy, "#2 1>2 Superseded", "#3 2>3 Failed")
		assert.Equal(t, "by rollout 3", w.rollout(2).Reason)
		w.apply(web(4, ""))
		w.expectRollouts(pastEveryTimer, firstDeploy, "#2 1>2 Superseded", "#3 2>3 Failed", "#4 3>4 Succeeded")
	})
}

func TestRowOfAnUnmanagedServiceClaimsNoRevisionThatItsDaemonsLack(t *testing.T) {
	manage := func(w *world, managed bool) { w.editService("a", func(svc *spec.Service) { svc.Unmanaged = !managed }) }
	t.Run("made so midway", func(t *testing.T) {
		sixHosts(t, web(1, ""), func(_ *testing.T, w *world) {
			w.apply(web(2, "min_ready: 1m"))
			w.after(90 * time.Second)
			manage(w, false)
			w.expectRollouts(pastEveryTimer, firstDeploy, "#2 1>2 Running")
			manage(w, true)
			w.expectRollouts(pastEveryTimer, firstDeploy, "#2 1>2 Succeeded")
		})
	})
	t.Run("restarted with a newer spec", func(t *testing.T) {
		sixHosts(t, web(1, ""), func(_ *testing.T, w *world) {
			w.apply("unmanaged: true\n" + web(2, ""))
			w.requestRestart()
			w.expectRollouts(pastEveryTimer, firstDeploy, "#2 1>1 Succeeded")
			manage(w, true)
			w.expectRollouts(pastEveryTimer, firstDeploy, "#2 1>1 Succeeded", "#3 1>2 Succeeded")
		})
	})
}

func TestRowsBeginOnceAClusterLeavesFormat1(t *testing.T) {
	for name, c := range map[string]struct {
		before func(*world)
		want   []string
	}{
		"at rest":          {before: func(*world) {}},
		"after a restart":  {before: func(w *world) { w.requestRestart(); w.after(pastEveryTimer) }},
		"during an update": {before: slowChanges["an update"].begin, want: []string{"#1 1>2 Succeeded"}},
		"during a restart": {before: slowChanges["a restart"].begin, want: []string{"#1 1>1 Succeeded"}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				w := newWorld(t, "h1", "h2", "h3", "h4", "h5", "h6")
				w.watched = "a"
				w.edit(func(s *store.State) { s.Cluster.Format = 0 })
				w.apply(web(1, ""))
				w.after(time.Minute)
				c.before(w)
				w.expectRollouts(90 * time.Second)
				w.edit(func(s *store.State) { s.Upgrade(time.Now()) })
				w.expectRollouts(pastEveryTimer, c.want...)
			})
		})
	}
}

func TestRowsAreNotAddedByScalingAndOnlyTheLastTenAreKept(t *testing.T) {
	sixHosts(t, web(1, ""), func(_ *testing.T, w *world) {
		w.editService("a", func(svc *spec.Service) { svc.SetCount(1) })
		w.expectRollouts(time.Minute, firstDeploy)
		var want []string
		for number := 2; number <= 11; number++ {
			w.requestRestart()
			w.after(time.Minute)
			want = append(want, fmt.Sprintf("#%d 1>1 Succeeded", number))
		}
		w.expectRollouts(0, want...)
	})
}

func TestRowEndsWithADeletionAndGoesWithItsService(t *testing.T) {
	sixHosts(t, web(1, ""), func(t *testing.T, w *world) {
		w.apply(web(2, "min_ready: 1m"))
		w.after(90 * time.Second)
		w.fault("reach h6", errFault)
		w.editService("a", func(svc *spec.Service) { svc.Deleting = true })
		w.expectRollouts(10*time.Second, firstDeploy, "#2 1>2 Superseded")
		assert.Equal(t, "by the service's deletion", w.rollout(2).Reason)
		w.fault("reach h6", nil)
		w.expectRollouts(5 * time.Minute)
		w.apply(web(1, ""))
		w.expectRollouts(time.Minute, firstDeploy)
	})
}
