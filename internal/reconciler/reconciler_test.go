package reconciler

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/lifecycle"
	"github.com/orchd/orchd/internal/services/ceph"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/sshexec"
	"github.com/orchd/orchd/internal/store"
)

var errFault = errors.New("a fault")

// scenario runs on three hosts, under a clock that moves only while everything waits.
func scenario(t *testing.T, placement string, run func(t *testing.T, w *world)) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, "h1", "h2", "h3")
		w.place(placement)
		require.Equal(t, spec.Done, w.after(time.Minute).Progress)
		w.takeLog()
		run(t, w)
	})
}

func TestAFleetAtRestWritesNothingEvenUnderANewLeader(t *testing.T) {
	scenario(t, "3", func(t *testing.T, w *world) {
		before, _ := w.Watch()
		w.after(10 * time.Minute)
		w.elect()
		assert.Equal(t, spec.Done, w.after(0).Progress, "its very first view")
		assert.Equal(t, spec.ServiceRunning, w.after(10*time.Minute).Target)
		after, _ := w.Watch()
		assert.Equal(t, before.Version, after.Version)
		assert.Empty(t, w.takeLog())
	})
}

func TestAHungHostDelaysOnlyItsOwnDaemons(t *testing.T) {
	scenario(t, "0", func(t *testing.T, w *world) {
		w.fault("hang h1", sshexec.ErrInterrupted)
		w.place("3")
		assert.Equal(t, 2, w.after(2*time.Second).Ready)
		assert.Equal(t, spec.Blocked, w.after(5*time.Minute).Progress)
		w.fault("hang h1", nil)
		assert.Equal(t, 3, w.after(5*time.Minute).Ready)
	})
}

func TestALostReplyLeavesNoDuplicateAndNoOrphan(t *testing.T) {
	scenario(t, "0", func(t *testing.T, w *world) {
		w.fault("reply h1", sshexec.ErrInterrupted)
		w.place("1")
		w.after(time.Minute)
		w.place("0")
		assert.Empty(t, w.after(time.Minute).Members)
		assert.Equal(t, []string{"start mds.fs.h1.0 on h1", "stop mds.fs.h1.0 on h1"}, w.takeLog())
		assert.Empty(t, w.exist())
	})
}

func TestAnAssignmentOutlastsEverythingThatItStandsFor(t *testing.T) {
	scenario(t, "1", func(t *testing.T, w *world) {
		w.fault("reach h1", sshexec.ErrUnreachable)
		w.fault("release", errFault)
		w.place("0")
		assert.Contains(t, w.after(pastEveryTimer).Reason, "waiting for h1: unreachable")
		w.fault("reach h1", nil)
		assert.Contains(t, w.after(pastEveryTimer).Reason, "a fault")
		w.fault("release", nil)
		assert.Empty(t, w.after(pastEveryTimer).Members)
		assert.Empty(t, w.exist())
	})
}

func TestTheGateReadsRolesAfresh(t *testing.T) {
	scenario(t, "3", func(t *testing.T, w *world) {
		w.with(func() { w.active = "mds.fs.h3.2" })
		w.place("1")
		w.after(time.Minute)
		assert.Equal(t, []string{"mds.fs.h3.2"}, w.exist())
	})
}

func TestARefusedShrinkStopsNothingAndCanBeTakenBack(t *testing.T) {
	for _, fault := range []string{"", "observe"} {
		scenario(t, "3", func(t *testing.T, w *world) {
			w.fault("gate", errFault)
			w.fault(fault, errFault)
			w.place("1")
			summary := w.after(pastEveryTimer)
			assert.Equal(t, spec.Blocked, summary.Progress)
			assert.Contains(t, summary.Reason, "may not stop: a fault")
			w.place("3")
			w.fault("gate", nil)
			w.after(pastEveryTimer)
			assert.Empty(t, w.takeLog())
		})
	}
}

func TestTheGateCountsDaemonsThatAreStillStopping(t *testing.T) {
	scenario(t, "3", func(t *testing.T, w *world) {
		w.fault("release", errFault)
		w.place("2")
		w.after(time.Minute)
		w.place("1")
		w.after(time.Minute)
		w.with(func() { assert.Equal(t, [][]string{{"mds.fs.h3.2"}, {"mds.fs.h2.1", "mds.fs.h3.2"}}, w.asked) })
	})
}

func TestADaemonThatServesBehindADeadSSHIsNotGivenUp(t *testing.T) {
	scenario(t, "2", func(t *testing.T, w *world) {
		w.with(func() { w.active = "mds.fs.h2.1" })
		w.fault("reach h2", sshexec.ErrLogin)
		w.after(time.Minute)
		w.place("1")
		assert.Contains(t, w.after(pastEveryTimer).Reason, "mds.fs.h2.1 is alive but cannot be stopped")
		w.fault("reach h2", nil)
		w.after(pastEveryTimer)
		assert.Equal(t, []string{"mds.fs.h2.1"}, w.exist())
	})
}

func TestAMoveStopsTheOldDaemonOnlyOnceTheNewIsReady(t *testing.T) {
	scenario(t, "1 h1", func(t *testing.T, w *world) {
		w.fault("ready mds.fs.h2.0", errFault)
		w.place("1 h2")
		assert.Equal(t, spec.Working, w.after(14*time.Minute).Progress)
		assert.Contains(t, w.after(2*time.Minute).Reason, "not ready after 15m0s: not in Ceph's MDS map")
		assert.Equal(t, []string{"start mds.fs.h2.0 on h2"}, w.takeLog())
		w.fault("ready mds.fs.h2.0", nil)
		assert.Equal(t, spec.Done, w.after(time.Minute).Progress)
		assert.Equal(t, []string{"mds.fs.h2.0"}, w.exist())
	})
}

func TestANamedDaemonNeverRunsTwice(t *testing.T) {
	scenario(t, "0", func(t *testing.T, w *world) {
		w.edit(func(s *store.State) {
			s.Assign(time.Now(), spec.NewDaemon(mds, 0, inventory.NewHost("h1"), "a"), "")
			s.Services.Put(spec.Service{Type: "mds", ID: "fs", Config: ceph.MDSConfig{}, Placement: spec.Placement{Count: new(1)}})
		})
		w.after(time.Minute)
		w.fault("gate", errFault)
		w.place("1 h2")
		assert.Equal(t, spec.Blocked, w.after(time.Minute).Progress)
		// Dropping the successor that never started must leave the key to the daemon that runs.
		w.place("1 h3")
		w.after(time.Minute)
		assert.Equal(t, []string{"mds.fs.a"}, w.exist())
		w.fault("gate", nil)
		assert.Equal(t, spec.Done, w.after(time.Minute).Progress)
		assert.Equal(t, []string{"start mds.fs.a on h1", "stop mds.fs.a on h1", "start mds.fs.a on h3"}, w.takeLog())
		assert.Equal(t, []string{"mds.fs.a"}, w.exist())
	})
}

func TestAnyRunOfFaultsAndElectionsEndsWithJustWhatIsWanted(t *testing.T) {
	for seed := range uint64(40) {
		scenario(t, "2", func(t *testing.T, w *world) {
			rng := rand.New(rand.NewPCG(seed, 3))
			count := 2
			for range 30 {
				host := fmt.Sprint("h", 1+rng.IntN(3))
				switch rng.IntN(6) {
				case 0:
					w.elect()
				case 1:
					w.fault([]string{"reach " + host, "reply " + host, "gate", "release", "observe"}[rng.IntN(5)], sshexec.ErrInterrupted)
				case 2:
					w.with(func() { clear(w.faults) })
				case 3:
					w.place(fmt.Sprint(count, " h1 ", host))
				default:
					count = rng.IntN(6)
					w.place(fmt.Sprint(count))
				}
				time.Sleep(time.Duration(rng.IntN(400)) * time.Millisecond)
			}
			w.with(func() { clear(w.faults) })
			summary := w.after(5 * time.Minute)
			require.Equal(t, spec.Done, summary.Progress, "seed %d: %s", seed, summary.Reason)
			require.Len(t, w.exist(), count, "seed %d", seed)
			require.Len(t, summary.Members, count, "seed %d", seed)
		})
	}
}

func TestAnExclusiveDaemonStopsBeforeItsSuccessorStarts(t *testing.T) {
	scenario(t, "0", func(t *testing.T, w *world) {
		w.watched = "nfs.a"
		for _, hosts := range [][]string{{"h1", "h2"}, {"h1", "h3"}} {
			w.takeLog()
			w.edit(func(s *store.State) {
				s.Services.Put(spec.Service{Type: "nfs", ID: "a", Config: ceph.NFSConfig{}, Placement: spec.Placement{Count: new(2), Hosts: hosts}})
			})
			assert.Equal(t, spec.Done, w.after(time.Minute).Progress)
		}
		assert.Equal(t, []string{"stop nfs.a.h2.1 on h2", "start nfs.a.h3.1 on h3"}, w.takeLog())
	})
}

func TestOptionsThatAreRefusedKeepNoDaemonDownAndAServiceGoesOnlyOnceDismantled(t *testing.T) {
	scenario(t, "0", func(t *testing.T, w *world) {
		w.fault("configure", errFault)
		svc := spec.Service{Type: "mds", ID: "fs", Config: ceph.MDSConfig{Common: ceph.Common{Options: map[string]string{"a": "b"}}}}
		w.edit(func(s *store.State) { s.Services.Put(svc) })
		summary := w.after(time.Minute)
		assert.Equal(t, "failed 2 ready, 2 wanted; a fault", fmt.Sprint(summary.Progress, " ", summary.Reason))
		svc.Deleting = true
		w.edit(func(s *store.State) { s.Services.Put(svc) })
		assert.Equal(t, spec.ServiceDeleting, w.after(pastEveryTimer).Target)
		w.fault("configure", nil)
		assert.Empty(t, w.after(time.Minute).Target)
	})
}

func TestAServiceCanBeDeletedWithoutItsDriver(t *testing.T) {
	scenario(t, "2", func(t *testing.T, w *world) {
		w.fault("configure", errFault)
		w.fault("release", errFault)
		w.edit(func(s *store.State) {
			s.Services.Put(spec.Service{Type: "mds", ID: "fs", Config: ceph.MDSConfig{}, Deleting: true, SkipHooks: true})
		})
		assert.Empty(t, w.after(time.Minute).Target)
		assert.Len(t, w.takeLog(), 2)
	})
}

func TestAFleetAtRestIsObservedWithoutAPlanForEachPoll(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var hosts []string
		for i := range 100 {
			hosts = append(hosts, fmt.Sprint("h", i))
		}
		w := newWorld(t, hosts...)
		w.place("100")
		require.Equal(t, 100, w.after(time.Minute).Ready)
		views := func() uint64 { return w.loop.views.watch().view.Seq }
		before := views()
		time.Sleep(time.Minute)
		assert.Less(t, views()-before, uint64(60), "there have been 1,200 polls")

		w.takeLog()
		w.with(func() { clear(w.running["h7"]) })
		w.after(lifecycle.IdlePoll + time.Second)
		assert.Len(t, w.takeLog(), 1, "a poll that finds something is acted on")
	})
}

func TestTwoSurplusMembersThatHaveYetToStartDoNotWaitForEachOther(t *testing.T) {
	members := func(count int) string {
		return fmt.Sprintf("placement: {count: %d, hosts: [h1, h2, h3]}\nspec: {stateful: true, command: [v1]}", count)
	}
	sixHosts(t, members(3), func(t *testing.T, w *world) {
		w.apply(members(1))
		w.after(pastEveryTimer)
		w.takeLog()
		// Their ordinals return to hosts that have just gone silent, and are surplus again before those answer.
		for _, host := range []string{"h1", "h2", "h3"} {
			w.fault("reach "+host, sshexec.ErrUnreachable)
		}
		w.apply(members(3))
		require.Len(t, w.after(time.Second).Members, 3)
		w.edit(func(s *store.State) { s.Cluster.Paused = true })
		w.apply(members(1))
		w.with(func() { clear(w.faults) })
		w.after(2 * time.Minute)
		w.edit(func(s *store.State) { s.Cluster.Paused = false })
		summary := w.after(pastEveryTimer)
		assert.Equal(t, spec.Done, summary.Progress, summary.Reason)
		assert.Len(t, summary.Members, 1)
		assert.Empty(t, w.takeLog())
	})
}
