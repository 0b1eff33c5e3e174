package reconciler

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/services/generic"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/spec/specfile"
	"github.com/orchd/orchd/internal/sshexec"
	"github.com/orchd/orchd/internal/store"
)

// sixHosts runs a service "a" on hosts h1 to h6, which are dealt to three racks.
func sixHosts(t *testing.T, first string, run func(t *testing.T, w *world)) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, "h1", "h2", "h3", "h4", "h5", "h6")
		w.watched = "a"
		w.edit(func(s *store.State) {
			for h := range s.Hosts.All() {
				h.Rack = fmt.Sprint("r", (h.Name[1]-'1')%3+1)
				s.Hosts.Put(h)
			}
		})
		w.apply(first)
		require.Equal(t, spec.Done, w.after(time.Minute).Progress)
		w.takeLog()
		run(t, w)
	})
}

func (w *world) apply(text string) { w.applyAs("a", text) }

// applyAs leaves a service that is being deleted as it is.
func (w *world) applyAs(name, text string) {
	set, err := specfile.Read(specfile.Source{Text: []byte("service_type: " + name + "\n" + text)})
	require.NoError(w.t, err)
	w.edit(func(s *store.State) {
		svc := set.Services[0].Value
		old, _ := s.Services.Get(name)
		if old.Deleting {
			return
		}
		svc.Good, svc.RestartRequest, svc.History = old.Good, old.RestartRequest, old.History
		s.Services.Put(s.Revise(time.Now(), svc, ""))
	})
}

func web(version int, update string) string {
	return fmt.Sprintf("placement: 6\nupdate: {%s}\nspec: {command: [v%d], health: {tcp: 80}}", update, version)
}

// stops lists the hosts on which daemons were stopped since the last call.
func (w *world) stops() (hosts []string) {
	for _, line := range w.takeLog() {
		if strings.HasPrefix(line, "stop") {
			hosts = append(hosts, line[len(line)-2:])
		}
	}
	return hosts
}

func TestARolloutWaitsForMinReadyAndTakesOneRackAtATimeUnderAnyLeader(t *testing.T) {
	sixHosts(t, web(1, ""), func(t *testing.T, w *world) {
		w.apply(web(2, "max_unavailable: 3, min_ready: 1m"))
		w.after(58 * time.Second)
		assert.ElementsMatch(t, []string{"h1", "h4"}, w.stops())
		w.elect()
		w.after(59 * time.Second)
		assert.Empty(t, w.stops(), "the new leader starts min_ready again")
		w.after(10 * time.Second)
		assert.ElementsMatch(t, []string{"h2", "h5"}, w.stops())
		assert.Equal(t, spec.Done, w.after(5*time.Minute).Progress)
		assert.ElementsMatch(t, []string{"h3", "h6"}, w.stops())
	})
}

func TestABrokenDaemonGoesFirstAndCountsAgainstTheBudget(t *testing.T) {
	sixHosts(t, web(1, ""), func(t *testing.T, w *world) {
		w.fault("ready a.h5.4", errFault)
		w.after(time.Minute)
		w.apply(web(2, "auto_rollback: false"))
		assert.Equal(t, spec.ServiceFailed, w.after(pastEveryTimer).Target)
		assert.Equal(t, []string{"h5"}, w.stops())
		w.fault("ready a.h5.4", nil)
		assert.Equal(t, spec.Done, w.after(pastEveryTimer).Progress)
		assert.Equal(t, []string{"h1", "h4", "h2", "h3", "h6"}, w.stops())
	})
}

func TestAMissedDeadlineRollsBackButTimePausedDoesNotCount(t *testing.T) {
	sixHosts(t, web(1, ""), func(t *testing.T, w *world) {
		w.fault("revision 2", errFault)
		w.apply(web(2, ""))
		w.after(time.Minute)
		w.edit(func(s *store.State) { s.Cluster.Paused = true })
		w.after(pastEveryTimer)
		w.edit(func(s *store.State) { s.Cluster.Paused = false })
		w.after(50 * time.Second)
		assert.Equal(t, []string{"h1"}, w.stops())

		assert.Equal(t, spec.ServiceRunning, w.after(2*time.Minute).Target)
		assert.Equal(t, []string{"h1"}, w.stops())
		state, _ := w.Watch()
		svc, _ := state.Services.Get("a")
		assert.Equal(t, []string{"v1"}, svc.Config.(generic.Config).Command)
		assert.Contains(t, svc.RolledBack.Cause, "not ready after 2m")
	})
}

func TestAnUnreachableDaemonHoldsARolloutUntilItCountsAsLost(t *testing.T) {
	const stateless = "placement: h1,h2,h3\nspec: {command: [v%d]}"
	sixHosts(t, fmt.Sprintf(stateless, 1), func(t *testing.T, w *world) {
		w.fault("net h2", sshexec.ErrUnreachable)
		w.after(time.Minute)
		w.apply(fmt.Sprintf(stateless, 2))
		assert.Contains(t, w.after(13*time.Minute).Reason, "max_unavailable is 1")
		assert.Empty(t, w.stops())
		w.after(pastEveryTimer)
		assert.Equal(t, []string{"h1", "h3"}, w.stops())
	})
}

func TestALostMemberHoldsEveryStopUntilItIsReplaced(t *testing.T) {
	const stateful = "placement: 3\nspec: {stateful: true, command: [v%d]}"
	sixHosts(t, fmt.Sprintf(stateful, 1), func(t *testing.T, w *world) {
		w.fault("net h2", sshexec.ErrUnreachable)
		w.after(20 * time.Minute)
		w.apply(fmt.Sprintf(stateful, 2))
		assert.Contains(t, w.after(time.Minute).Reason, "max_unavailable is 1")
		assert.Empty(t, w.stops())
	})
}

func TestStandbysRestartBeforeTheActive(t *testing.T) {
	scenario(t, "3", func(t *testing.T, w *world) {
		w.with(func() { w.active = "mds.fs.h1.0" })
		w.edit(func(s *store.State) {
			svc, _ := s.Services.Get(mds)
			svc.RestartRequest, svc.Update.MaxUnavailable = 1, spec.Portion{Count: 3}
			s.Services.Put(svc)
		})
		w.after(time.Minute)
		log := w.takeLog()
		require.Len(t, log, 6)
		assert.Equal(t, []string{"stop mds.fs.h1.0 on h1", "start mds.fs.h1.0 on h1"}, log[4:])
	})
}

// The log is played back as the cluster's own member list would see it.
func TestUnderAnyFaultsMembersStartOnlyOnceAddedAndStopOnlyOnceRemoved(t *testing.T) {
	db := func(count int) string {
		return fmt.Sprintf("placement: %d\nupdate: {deadline: 1h}\nspec: {stateful: true, command: [db], hooks: {before_add: [add, '{{.Name}}'], before_remove: [remove, '{{.Name}}']}}", count)
	}
	for seed := range uint64(25) {
		sixHosts(t, db(1), func(t *testing.T, w *world) {
			rng, count := rand.New(rand.NewPCG(seed, 4)), 1
			for range 40 {
				switch host := fmt.Sprint("h", 1+rng.IntN(6)); rng.IntN(6) {
				case 0:
					w.elect()
				case 1:
					w.fault([]string{"reach " + host, "reply " + host, "hook"}[rng.IntN(3)], sshexec.ErrInterrupted)
				case 2, 3:
					w.with(func() { clear(w.faults) })
				default:
					count = 1 + rng.IntN(5)
					w.apply(db(count))
				}
				time.Sleep(time.Duration(rng.IntN(1500)) * time.Millisecond)
			}
			w.with(func() { clear(w.faults) })
			summary := w.after(3 * time.Minute)
			require.Equal(t, spec.Done, summary.Progress, "seed %d: %s", seed, summary.Reason)

			members, running, log := map[string]bool{"a.h1.0": true}, map[string]bool{"a.h1.0": true}, w.takeLog()
			for _, line := range log {
				switch words := strings.Fields(line); words[0] {
				case "add":
					for name := range members {
						require.True(t, running[name] || name == words[1], "seed %d: %s joins before %s has started: %q", seed, words[1], name, log)
					}
					members[words[1]] = true
				case "remove":
					delete(members, words[1])
				case "start":
					require.True(t, members[words[1]], "seed %d: %s: %q", seed, line, log)
					running[words[1]] = true
				case "stop":
					require.False(t, members[words[1]], "seed %d: %s: %q", seed, line, log)
					delete(running, words[1])
				}
			}
			require.Equal(t, members, running, "seed %d", seed)
			require.Len(t, running, count, "seed %d", seed)
		})
	}
}
