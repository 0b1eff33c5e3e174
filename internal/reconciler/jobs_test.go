package reconciler

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/sshexec"
	"github.com/orchd/orchd/internal/store"
)

const task = "a.h1.0"

func jobSpec(placement, job string, version int) string {
	return fmt.Sprintf("placement: %s\njob: {%s}\nspec: {command: [v%d]}", placement, job, version)
}

// withJob begins at midnight, with a job "a" on up to three hosts.
func withJob(t *testing.T, first string, run func(t *testing.T, w *world)) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, "h1", "h2", "h3")
		w.watched = "a"
		w.apply(first)
		w.after(10 * time.Second)
		run(t, w)
	})
}

// starts lists the daemons that were started since the last call.
func (w *world) starts() (names []string) {
	for _, line := range w.takeLog() {
		if words := strings.Fields(line); words[0] == "start" {
			names = append(names, words[1])
		}
	}
	return names
}

func (w *world) history() spec.JobHistory {
	svc, _ := w.state().Service("a")
	return svc.History
}

func TestAJobRunsOnceForEachRevision(t *testing.T) {
	withJob(t, jobSpec("1", "", 1), func(t *testing.T, w *world) {
		assert.Equal(t, spec.Working, w.after(pastEveryTimer).Progress)
		w.apply(jobSpec("1", "", 2))
		w.after(pastEveryTimer)
		assert.Equal(t, []string{"start " + task + " on h1"}, w.takeLog(), "the new revision waits for the run")
		w.exit(task, 0)
		w.after(2 * time.Minute)
		assert.Equal(t, []string{task}, w.starts())
		w.exit(task, 0)
		assert.Equal(t, spec.ServiceRunning, w.after(2*time.Minute).Target)

		w.elect()
		w.editHost("h1", func(h *inventory.Host) { h.Status = inventory.Draining })
		summary := w.after(pastEveryTimer)
		assert.Equal(t, spec.Done, summary.Progress)
		assert.Equal(t, "h2", summary.Members[0].Host)
		assert.Empty(t, w.starts(), "neither a new leader nor a move repeats it")
	})
}

func TestAJobOnEveryHostRunsOnANewOneAlone(t *testing.T) {
	withJob(t, jobSpec("{hosts: [h1, h2]}", "", 1), func(t *testing.T, w *world) {
		assert.ElementsMatch(t, []string{task, "a.h2.1"}, w.starts())
		w.exit(task, 0)
		w.exit("a.h2.1", 4)
		assert.Equal(t, spec.Failed, w.after(pastEveryTimer).Progress)
		assert.Equal(t, "a.h2.1: it exited with status 4", w.state().LastRun("a").Reason)
		w.apply(jobSpec("{hosts: [h1, h2, h3]}", "", 1))
		w.after(time.Minute)
		assert.Equal(t, []string{"a.h3.2"}, w.starts())
		w.exit("a.h3.2", 0)
		w.after(2 * time.Minute)
		failure, _ := w.state().FailureOf("a")
		assert.Equal(t, store.RunFailure{Run: 1, Reason: "h2: it exited with status 4", Since: w.state().RunsOf("a")[0].Ended}, failure)
	})
}

func TestAStartWhoseAnswerIsLostIsNotRepeated(t *testing.T) {
	withJob(t, jobSpec("1", `schedule: "5 * * * *"`, 1), func(t *testing.T, w *world) {
		w.fault("reply h1", sshexec.ErrInterrupted)
		w.after(5*time.Minute - 10*time.Second + 20*time.Millisecond)
		require.Equal(t, []string{task}, w.starts())
		w.exit(task, 0)
		w.elect()
		w.after(pastEveryTimer)
		assert.Empty(t, w.starts())
		assert.Equal(t, spec.RunSucceeded, w.state().LastRun("a").State)
	})
}

func TestAStartWhoseAnswerIsLostIsNotRepeatedOnAReinstalledHost(t *testing.T) {
	withJob(t, jobSpec("1", `schedule: "5 * * * *"`, 1), func(t *testing.T, w *world) {
		w.fault("reply h1", sshexec.ErrInterrupted)
		w.after(5*time.Minute - 10*time.Second + 20*time.Millisecond)
		require.Equal(t, []string{task}, w.starts())
		w.with(func() { clear(w.running["h1"]) })
		w.fault("reply h1", nil)
		w.after(pastEveryTimer)
		assert.Empty(t, w.starts())
		assert.Equal(t, task+": its host has lost the record of it, so its outcome is unknown", w.state().LastRun("a").Reason)
		w.after(time.Hour)
		assert.Equal(t, []string{task}, w.starts(), "the next turn runs")
	})
}

func TestAFailureIsRetriedAsOftenAsTheSpecSays(t *testing.T) {
	withJob(t, jobSpec("1", "retries: 2", 1), func(t *testing.T, w *world) {
		for range 5 {
			w.exit(task, 1)
			w.after(3 * time.Minute)
		}
		assert.Len(t, w.starts(), 3)
		run := w.state().LastRun("a")
		assert.Equal(t, []any{1, spec.RunFailed}, []any{run.Number, run.State})
	})
}

func TestTurnsNeverOverlapAndAMissedOneIsReported(t *testing.T) {
	withJob(t, jobSpec("1", `schedule: "*/10 * * * *"`, 1), func(t *testing.T, w *world) {
		assert.Equal(t, spec.Done, w.after(25*time.Minute).Progress)
		assert.Len(t, w.starts(), 1)
		assert.Equal(t, "run 1 has not ended", w.history().WhyMissed)
		w.exit(task, 0)
		w.after(4 * time.Minute)
		assert.Empty(t, w.starts(), "the missed turn is not made up for")
		for range 12 {
			w.after(5 * time.Minute)
			w.exit(task, 0)
			w.after(5 * time.Minute)
		}
		assert.Len(t, w.starts(), 12)
		assert.Zero(t, w.history().Missed)
		assert.Len(t, w.state().RunsOf("a"), 10)
	})
}

func TestATurnThatFallsInAnOutage(t *testing.T) {
	for outage, runs := range map[time.Duration]int{time.Hour + 4*time.Minute: 1, time.Hour + 6*time.Minute: 0} {
		withJob(t, jobSpec("1", `schedule: "0 1 * * *"`, 1), func(t *testing.T, w *world) {
			w.stop()
			time.Sleep(outage)
			w.elect()
			w.after(time.Hour)
			assert.Len(t, w.starts(), runs)
			assert.Equal(t, runs == 0, !w.history().Missed.IsZero())
		})
	}
}

func TestARunOnALostHostHoldsTheNextBackUntilItsTimeoutHasPassed(t *testing.T) {
	for job, startsLater := range map[string]bool{"": false, ", timeout: 1h": true} {
		withJob(t, jobSpec("1", `schedule: "*/10 * * * *"`+job, 1), func(t *testing.T, w *world) {
			w.after(11 * time.Minute)
			require.Len(t, w.starts(), 1)
			w.fault("reach h1", sshexec.ErrUnreachable)
			w.after(time.Hour)
			assert.Empty(t, w.starts())
			w.after(30 * time.Minute)
			assert.Equal(t, startsLater, len(w.starts()) > 0)
		})
	}
}

func TestAJobAtRestWritesNothing(t *testing.T) {
	withJob(t, jobSpec("1", `schedule: "0 12 * * *"`, 1), func(t *testing.T, w *world) {
		before := w.state().Version
		w.after(11 * time.Hour)
		assert.Equal(t, before, w.state().Version)
	})
}

func TestNobodyWaitsForAPausedJob(t *testing.T) {
	withJob(t, jobSpec("1", "", 1), func(t *testing.T, w *world) {
		w.exit(task, 0)
		w.after(2 * time.Minute)
		w.edit(func(s *store.State) { s.Cluster.Paused = true })
		w.apply(jobSpec("1", "", 2))
		assert.Equal(t, spec.Blocked, w.after(time.Minute).Progress)
	})
}

func TestATurnFromBeforeARestoreIsNotRunAgain(t *testing.T) {
	withJob(t, jobSpec("1", `schedule: "5 0 * * *"`, 1), func(t *testing.T, w *world) {
		backup := w.state()
		backup.Restore(time.Now().Add(6*time.Minute), store.Server{Name: "s"}, 0, "restored")
		svc, _ := backup.Service("a")
		assert.Greater(t, time.Until(svc.Job.Next(svc.History.Through)), 23*time.Hour)
	})
}

func TestAJobOnEveryHostRunsOnceOnAHostThatLeavesAndReturns(t *testing.T) {
	withJob(t, jobSpec("{hosts: [h1, h2]}", "", 1), func(t *testing.T, w *world) {
		w.exit(task, 0)
		w.exit("a.h2.1", 4)
		w.after(2 * time.Minute)
		w.takeLog()
		for _, status := range []inventory.Status{inventory.Draining, ""} {
			w.editHost("h1", func(h *inventory.Host) { h.Status = status })
			w.editHost("h2", func(h *inventory.Host) { h.Status = status })
			w.after(time.Minute)
		}
		assert.Empty(t, w.starts())
		assert.Contains(t, w.after(0).Reason, "a.h2.1: run 1 failed: it exited with status 4")
	})
}

func TestAHostThatIsEnrolledAgainCountsAsNew(t *testing.T) {
	withJob(t, jobSpec("{hosts: [h1]}", "", 1), func(t *testing.T, w *world) {
		w.exit(task, 0)
		w.editHost("h1", func(h *inventory.Host) { h.Status = inventory.Draining })
		w.after(5 * time.Minute)
		w.takeLog()
		w.edit(func(s *store.State) { s.ForgetHost("h1") })
		w.after(time.Minute)
		w.edit(func(s *store.State) { s.Hosts.Put(inventory.NewHost("h1")) })
		w.after(time.Minute)
		assert.Equal(t, []string{task}, w.starts())
	})
}

func TestARunOnALostHostKeepsItsDaemonFromBeingReplaced(t *testing.T) {
	withJob(t, jobSpec("1", "", 1), func(t *testing.T, w *world) {
		w.fault("reach h1", sshexec.ErrUnreachable)
		w.after(time.Hour)
		assert.Len(t, w.state().DaemonsOf("a"), 1)
		assert.True(t, w.state().LastRun("a").Active())
	})
}

func TestAJobWhoseHostWasOutOfReachStopsForMaintenanceOnceItAnswers(t *testing.T) {
	withJob(t, jobSpec("1", `schedule: "0 1 * * *"`, 1), func(t *testing.T, w *world) {
		w.edit(func(state *store.State) {
			d := state.DaemonsOf("a")[0]
			d.StopDeferred = true
			state.Daemons.Put(d)
			h, _ := state.Hosts.Get(d.Host)
			h.Status = inventory.Maintenance
			state.Hosts.Put(h)
		})
		w.after(time.Minute)
		assert.False(t, w.state().DaemonsOf("a")[0].StopDeferred)
	})
}
