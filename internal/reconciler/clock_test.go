package reconciler

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/sshexec"
	"github.com/orchd/orchd/internal/store"
)

// These tests store a time as a leader would have whose clock was wrong by so much.
const clockError = 400 * 24 * time.Hour

func (w *world) shiftOutage(host string, by time.Duration) {
	w.edit(func(state *store.State) {
		outage, _ := state.Outages.Get(host)
		outage.Since = outage.Since.Add(by)
		state.Outages.Put(outage)
	})
}

func TestALostHostGetsItsGracePeriodWhateverAnEarlierClockSaid(t *testing.T) {
	for shift, wait := range map[time.Duration]time.Duration{clockError: 15 * time.Minute, -clockError: ownWitness} {
		scenario(t, "2", func(t *testing.T, w *world) {
			w.stop()
			w.fault("net h2", sshexec.ErrUnreachable)
			w.edit(func(state *store.State) {
				state.Outages.Put(store.Outage{Host: "h2", Since: time.Now().Add(shift), Lost: true})
			})
			w.elect()
			w.after(wait - time.Second)
			assert.Empty(t, w.takeLog())
			w.after(time.Minute)
			assert.Contains(t, w.takeLog(), "start mds.fs.h3.1 on h3")
		})
	}
}

func TestALeaderTimesAnOutageThatItHasSeenBeginByItsOwnClock(t *testing.T) {
	scenario(t, "2", func(t *testing.T, w *world) {
		w.after(time.Hour)
		w.fault("net h2", sshexec.ErrUnreachable)
		w.after(2 * time.Minute)
		// To the leader, this is how a jump of its clock looks.
		w.shiftOutage("h2", -clockError)
		w.after(10 * time.Minute)
		assert.Empty(t, w.takeLog())
		w.after(5 * time.Minute)
		assert.Contains(t, w.takeLog(), "start mds.fs.h3.1 on h3")
	})
}

func TestCanariesThatWereReadyInTheFutureArePromoted(t *testing.T) {
	sixHosts(t, web(1, ""), func(t *testing.T, w *world) {
		w.apply(web(2, "canary: 1, promote: 10m"))
		w.after(time.Minute)
		w.edit(func(state *store.State) {
			rollouts := state.RolloutsOf("a")
			row := rollouts[len(rollouts)-1]
			row.CanariesReady = row.CanariesReady.Add(clockError)
			state.Rollouts.Put(row)
		})
		assert.Equal(t, spec.Working, w.after(9*time.Minute).Progress)
		assert.Equal(t, spec.Done, w.after(5*time.Minute).Progress)
	})
}

func TestARevisionThatWasGoodInTheFutureIsNotMonitoredUntilThen(t *testing.T) {
	sixHosts(t, web(1, ""), func(t *testing.T, w *world) {
		w.apply(web(2, ""))
		w.after(time.Minute)
		w.edit(func(state *store.State) {
			revision, _ := state.Revision("a", 2)
			revision.Good = revision.Good.Add(clockError)
			state.Revisions.Put(revision)
		})
		w.after(time.Hour)
		w.fault("revision 2", errFault)
		w.after(pastEveryTimer)
		assert.Equal(t, map[int]int{2: 6}, w.revisions())
	})
}

func TestAScheduleGoesOnAfterAClockHasBeenFarAhead(t *testing.T) {
	for ahead, runs := range map[time.Duration]int{clockError: 1, 2 * time.Hour: 0} {
		withJob(t, jobSpec("1", `schedule: "0 1 * * *"`, 1), func(t *testing.T, w *world) {
			w.editService("a", func(svc *spec.Service) { svc.History.Through = time.Now().Add(ahead) })
			w.after(90 * time.Minute)
			assert.Len(t, w.starts(), runs, "a turn that a small step back repeats is not run again")
		})
	}
}

func TestAnAttemptThatIsDueInTheFarFutureStarts(t *testing.T) {
	withJob(t, jobSpec("1", `schedule: "0 1 * * *"`, 1), func(t *testing.T, w *world) {
		w.edit(func(state *store.State) {
			d := state.DaemonsOf("a")[0]
			part := spec.RunPart{ID: d.ID, Daemon: d.Name, Host: d.Host, State: spec.RunRunning, Attempt: 1, Due: time.Now().Add(clockError)}
			state.BeginRun(time.Now(), "a", "requested", []spec.RunPart{part})
		})
		w.after(time.Minute)
		assert.Equal(t, []string{task}, w.starts())
	})
}
