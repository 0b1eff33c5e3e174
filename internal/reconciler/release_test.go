package reconciler

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/sshexec"
	"github.com/orchd/orchd/internal/store"
)

// revisions counts the daemons of "a" by theirs.
func (w *world) revisions() map[int]int {
	counts := map[int]int{}
	for _, d := range w.state().DaemonsOf("a") {
		counts[d.Revision]++
	}
	return counts
}

func TestCanariesWaitToBePromoted(t *testing.T) {
	sixHosts(t, web(1, ""), func(t *testing.T, w *world) {
		w.apply(web(2, "canary: 2, max_unavailable: 100%"))
		summary := w.after(pastEveryTimer)
		assert.Equal(t, spec.Blocked, summary.Progress)
		assert.Contains(t, summary.Reason, "orchctl service promote a")
		assert.Equal(t, []string{"h1", "h2"}, w.stops())

		w.editService("a", func(svc *spec.Service) { svc.Promoted = true })
		assert.Equal(t, spec.Done, w.after(time.Minute).Progress)
		assert.ElementsMatch(t, []string{"h3", "h4", "h5", "h6"}, w.stops())
	})
}

func TestBesideCanariesTheOthersRestartAndGrowAsTheGoodRevision(t *testing.T) {
	sixHosts(t, web(1, ""), func(t *testing.T, w *world) {
		w.apply(web(2, "canary: 1"))
		w.after(time.Minute)
		w.takeLog()
		w.editService("a", func(svc *spec.Service) {
			svc.RestartRequest++
			svc.SetCount(8)
		})
		w.after(pastEveryTimer)
		assert.Len(t, w.stops(), 6)
		assert.Equal(t, map[int]int{1: 7, 2: 1}, w.revisions())
	})
}

func TestANewerRevisionTakesOverTheCanaries(t *testing.T) {
	sixHosts(t, web(1, ""), func(t *testing.T, w *world) {
		w.fault("reach h1", sshexec.ErrUnreachable)
		w.after(2 * time.Minute)
		w.apply(web(2, "canary: 1, max_unavailable: 2"))
		w.after(time.Minute)
		w.fault("reach h1", nil)
		w.after(time.Minute)
		w.apply(web(3, "canary: 1"))
		w.after(time.Minute)
		assert.Equal(t, []string{"h2", "h2"}, w.stops())
		assert.Equal(t, map[int]int{1: 5, 3: 1}, w.revisions())
	})
}

func TestANewerRevisionTakesOverABrokenCanaryFirst(t *testing.T) {
	sixHosts(t, web(1, ""), func(t *testing.T, w *world) {
		w.apply(web(2, "canary: 2, max_unavailable: 2, auto_rollback: false"))
		w.after(time.Minute)
		w.fault("ready a.h2.1", errFault)
		w.after(2 * time.Minute)
		w.takeLog()
		w.apply(web(3, "canary: 1, auto_rollback: false"))
		w.after(time.Minute)
		assert.Equal(t, []string{"h2"}, w.stops(), "the gate would never let the other go")
	})
}

func TestANewerRevisionGoesToABrokenDaemonBeforeAReadyCanary(t *testing.T) {
	sixHosts(t, web(1, ""), func(t *testing.T, w *world) {
		w.apply(web(2, "canary: 1, auto_rollback: false"))
		w.after(time.Minute)
		require.Equal(t, []string{"h1"}, w.stops())
		w.fault("ready a.h2.1", errFault)
		w.after(2 * time.Minute)
		w.apply(web(3, "canary: 1, auto_rollback: false"))
		w.after(time.Minute)
		assert.Equal(t, []string{"h2"}, w.stops(), "the gate would never let the other go")
	})
}

func TestCanariesArePromotedByATimeInHealthUnderAnyLeader(t *testing.T) {
	sixHosts(t, web(1, ""), func(t *testing.T, w *world) {
		w.apply(web(2, "canary: 1, promote: 10m, auto_rollback: false"))
		assert.Equal(t, spec.Working, w.after(5*time.Minute).Progress)
		w.fault("revision 2", errFault)
		w.after(2 * time.Minute)
		w.fault("revision 2", nil)
		w.after(5 * time.Minute)
		w.elect()
		w.after(4 * time.Minute)
		assert.Equal(t, []string{"h1"}, w.stops(), "the time starts again after a failed check")
		assert.Equal(t, spec.Done, w.after(2*time.Minute).Progress)
		assert.Len(t, w.stops(), 5)
	})
}

func TestACanaryThatFailsLaterIsTakenBackAlone(t *testing.T) {
	sixHosts(t, web(1, ""), func(t *testing.T, w *world) {
		w.apply(web(2, "canary: 1"))
		w.after(time.Hour)
		w.fault("revision 2", errFault)
		assert.Equal(t, spec.Done, w.after(pastEveryTimer).Progress)
		assert.Equal(t, []string{"h1", "h1"}, w.stops())
		assert.Equal(t, map[int]int{1: 6}, w.revisions())
	})
}

func TestAServiceWaitsForThoseItComesAfter(t *testing.T) {
	db := func(version int) string {
		return fmt.Sprintf("placement: 1\nupdate: {min_ready: 30s}\nspec: {command: [v%d], health: {tcp: 1}}", version)
	}
	after := func(version int) string { return "after: [db]\n" + web(version, "") }
	sixHosts(t, web(1, ""), func(t *testing.T, w *world) {
		w.apply(after(2))
		assert.Contains(t, w.after(time.Minute).Reason, "db, which is no service")
		w.applyAs("db", db(1))
		assert.Equal(t, spec.Working, w.after(29*time.Second).Progress)
		assert.Equal(t, map[int]int{1: 6}, w.revisions())
		assert.Equal(t, spec.Done, w.after(time.Minute).Progress)

		// The one is stored as Running still, when both get a new revision.
		w.applyAs("db", db(2))
		w.apply(after(3))
		w.fault("ready db.h1.0", errFault)
		w.after(3 * time.Minute)
		w.fault("ready db.h1.0", nil)
		summary := w.after(pastEveryTimer)
		assert.Equal(t, spec.Blocked, summary.Progress)
		assert.Contains(t, summary.Reason, "was rolled back from revision 2")
		assert.Equal(t, map[int]int{2: 6}, w.revisions())
	})
}

func TestTheOutageOfAnEarlierServiceHoldsNoRepairUp(t *testing.T) {
	sixHosts(t, web(1, ""), func(t *testing.T, w *world) {
		w.apply("after: [db]\n" + web(1, ""))
		w.editService("a", func(svc *spec.Service) { svc.SetCount(7) })
		assert.Equal(t, 7, w.after(time.Minute).Ready)
	})
}

const hookDaemon = "a.before_rollout.h1.0"

func migrating(version int) string {
	return fmt.Sprintf("placement: 6\nspec: {command: [v%d], health: {tcp: 80}, hooks: {before_rollout: [migrate]}}", version)
}

func TestBeforeRolloutRunsOnceAndFirstUnderAnyLeader(t *testing.T) {
	sixHosts(t, web(1, ""), func(t *testing.T, w *world) {
		w.apply(migrating(1))
		w.after(time.Minute)
		require.Empty(t, w.takeLog(), "a hook is no revision")

		w.apply(migrating(2))
		for range 20 {
			w.after(70 * time.Millisecond)
			w.elect()
		}
		assert.Equal(t, spec.Working, w.after(pastEveryTimer).Progress)
		assert.Equal(t, []string{"start " + hookDaemon + " on h1"}, w.takeLog())
		w.exit(hookDaemon, 0)
		assert.Equal(t, spec.Done, w.after(2*time.Minute).Progress)
		assert.Len(t, w.stops(), 6)
		assert.Equal(t, []string{"a"}, w.state().ServiceNames())
		assert.Equal(t, spec.RunSucceeded, w.state().LastRun("a.before_rollout").State)

		w.editService("a", func(svc *spec.Service) { svc.Deleting = true })
		w.after(time.Minute)
		assert.Zero(t, w.state().Runs.Len())
	})
}

func TestAFailedBeforeRolloutStopsTheRelease(t *testing.T) {
	sixHosts(t, web(1, ""), func(t *testing.T, w *world) {
		w.apply(migrating(2))
		w.after(time.Minute)
		w.exit(hookDaemon, 3)
		w.after(pastEveryTimer)
		svc, _ := w.state().Service("a")
		assert.Equal(t, &spec.Rollback{Revision: 2, Cause: "before_rollout failed on h1: it exited with status 3", Log: []string{"output of " + hookDaemon}}, svc.RolledBack)
		assert.Len(t, w.takeLog(), 1)
	})
}

func TestANewerRevisionLetsTheRunningHookEndFirst(t *testing.T) {
	sixHosts(t, web(1, ""), func(t *testing.T, w *world) {
		w.apply(migrating(2))
		w.after(time.Minute)
		w.apply(migrating(3))
		w.after(time.Minute)
		assert.Len(t, w.takeLog(), 1)
		w.exit(hookDaemon, 0)
		w.after(2 * time.Minute)
		assert.Equal(t, []string{"start " + hookDaemon + " on h1"}, w.takeLog())
		assert.Equal(t, 3, w.state().LastRun("a.before_rollout").Revision)
	})
}

func TestARestoreDoesNotRepeatAnActiveRun(t *testing.T) {
	sixHosts(t, web(1, ""), func(t *testing.T, w *world) {
		w.apply(migrating(2))
		w.after(time.Minute)
		state := w.state()
		state.Restore(time.Now(), store.Server{Name: "s"}, 0, "restored")
		assert.Contains(t, state.LastRun("a.before_rollout").Reason, "its outcome is unknown")
	})
}

func TestANewPlacementGetsRoundNeitherTheHookNorTheCanary(t *testing.T) {
	const rest = "\nupdate: {canary: 1}\nspec: {command: [v%d], health: {tcp: 80}, hooks: {before_rollout: [%s]}}"
	sixHosts(t, "placement: {hosts: [h3, h4]}"+fmt.Sprintf(rest, 1, ""), func(t *testing.T, w *world) {
		w.apply("placement: {hosts: [h1, h2]}" + fmt.Sprintf(rest, 2, "migrate"))
		w.after(pastEveryTimer)
		assert.Equal(t, map[int]int{1: 2}, w.revisions())
		w.exit(hookDaemon, 0)
		w.after(pastEveryTimer)
		assert.Equal(t, map[int]int{1: 1, 2: 1}, w.revisions())
	})
}

func TestScalingDownPromotesNoCanary(t *testing.T) {
	sixHosts(t, web(1, ""), func(t *testing.T, w *world) {
		w.apply(web(2, "canary: 2"))
		w.after(time.Minute)
		w.editService("a", func(svc *spec.Service) { svc.SetCount(1) })
		assert.Contains(t, w.after(pastEveryTimer).Reason, "orchctl service promote a")
		for _, count := range []int{0, 4} {
			w.editService("a", func(svc *spec.Service) { svc.SetCount(count) })
			w.after(pastEveryTimer)
		}
		assert.Equal(t, map[int]int{2: 2}, w.revisions())
		w.editHost("h1", func(h *inventory.Host) { h.Status = inventory.Draining })
		w.after(pastEveryTimer)
		assert.Empty(t, w.state().DaemonsOn("h1"), "a canary may still move")
		assert.Equal(t, map[int]int{2: 2}, w.revisions())
		w.editService("a", func(svc *spec.Service) { svc.Promoted = true })
		assert.Equal(t, 4, w.after(time.Minute).Ready)
	})
}

func TestARevisionThatWasAppliedWithNoDaemonIsMigratedBeforeItsFirst(t *testing.T) {
	const rest = "\nspec: {command: [v%d], hooks: {before_rollout: [%s]}}"
	sixHosts(t, "placement: 2"+fmt.Sprintf(rest, 1, ""), func(t *testing.T, w *world) {
		w.apply("placement: {count: 0}" + fmt.Sprintf(rest, 2, "migrate"))
		w.after(time.Minute)
		w.takeLog()
		w.editService("a", func(svc *spec.Service) { svc.SetCount(2) })
		w.after(time.Minute)
		require.Equal(t, []string{hookDaemon}, w.starts())
		w.exit(hookDaemon, 0)
		w.after(pastEveryTimer)
		assert.Empty(t, w.stops(), "the revision from before the migration is never started")
		assert.Equal(t, map[int]int{2: 2}, w.revisions())
	})
}

func TestAJobThatHasNotRunHoldsUpWhatComesAfterIt(t *testing.T) {
	sixHosts(t, web(1, ""), func(t *testing.T, w *world) {
		w.applyAs("first", jobSpec("{label: typo}", "", 1))
		w.apply("after: [first]\n" + web(2, ""))
		summary := w.after(pastEveryTimer)
		require.Equal(t, map[int]int{1: 6}, w.revisions())
		assert.Equal(t, spec.Blocked, summary.Progress)
		assert.Contains(t, summary.Reason, "first, which has yet to run")

		w.applyAs("first", jobSpec("{hosts: [h1]}", "", 1))
		assert.Equal(t, spec.Working, w.after(time.Minute).Progress)
		w.exit("first.h1.0", 0)
		assert.Equal(t, spec.Done, w.after(pastEveryTimer).Progress)
	})
}

func TestTheLastDaemonOfTheGoodRevisionIsReplacedAsThat(t *testing.T) {
	const rest = "\nplacement: 2\nupdate: {canary: 1}\nspec: {command: [v%d]}"
	for after, want := range map[string]map[int]int{"[]": {1: 1, 2: 1}, "[absent]": {1: 2}} {
		sixHosts(t, fmt.Sprintf(rest, 1), func(t *testing.T, w *world) {
			w.apply("after: " + after + fmt.Sprintf(rest, 2))
			w.after(time.Minute)
			for _, d := range w.state().DaemonsOf("a") {
				if d.Revision == 1 {
					w.fault("net "+d.Host, sshexec.ErrUnreachable)
				}
			}
			assert.Equal(t, 2, w.after(2*pastEveryTimer).Ready)
			assert.Equal(t, want, w.revisions())
		})
	}
}
