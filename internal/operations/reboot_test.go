package operations

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/control"
	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/store"
	"github.com/orchd/orchd/internal/waves"
)

var (
	everyHost = []string{"h1", "h2", "h3", "h4", "h5", "h6"}
	elsewhere = []string{"server"}
	onHosts   = []string{"h1", "h3", "h4"}
)

const stateful = "db spec: {command: [store], stateful: true}"

func TestWaves(t *testing.T) {
	noRacks := func(w *world) {
		w.edit(func(state *store.State) {
			for h := range state.Hosts.All() {
				h.Rack = ""
				state.Hosts.Put(h)
			}
		})
	}
	for name, c := range map[string]struct {
		servers  []string
		arrange  func(*world)
		parallel int
		want     []string
		// previewed is set if the dry run's differ.
		previewed []string
	}{
		"the first host is alone, and then whole racks go": {want: []string{"h1", "h2", "h3 h4", "h5 h6"}},
		"a quorum splits a rack":                           {arrange: func(w *world) { w.deploy(stateful, "h1", "h3", "h4") }, want: []string{"h1", "h2", "h3", "h4", "h5 h6"}},
		"so does a service's last daemon":                  {arrange: func(w *world) { w.deploy("web", "h5", "h6") }, want: []string{"h1", "h2", "h3 h4", "h5", "h6"}},
		"and a second server":                              {servers: onHosts, want: []string{"h1", "h2", "h3", "h4", "h5 h6"}},
		"and a bound":                                      {parallel: 1, want: everyHost},
		"hosts with no rack go one at a time":              {arrange: noRacks, want: everyHost},
		"unless there is a bound":                          {arrange: noRacks, parallel: 3, want: []string{"h1", "h2 h3 h4", "h5 h6"}},
		"a host's own check makes a wave smaller": {
			arrange: func(w *world) { w.set("h4", func(m *machine) { m.vetoes = true }) },
			want:    []string{"h1", "h2", "h3", "h4", "h5 h6"}, previewed: []string{"h1", "h2", "h3 h4", "h5 h6"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			if c.servers == nil {
				c.servers = elsewhere
			}
			if c.previewed == nil {
				c.previewed = c.want
			}
			inWorld(t, c.servers, func(w *world) {
				if c.arrange != nil {
					c.arrange(w)
				}
				req := patch()
				req.Parallel = c.parallel
				preview, err := w.verbs().Reboot(w.t.Context(), operator, control.Options{DryRun: true}, req)
				require.NoError(w.t, err)
				require.Len(w.t, preview.Waves, len(c.previewed))
				require.Zero(w.t, w.State().Operations.Len())

				id := w.begin(req)
				assert.Equal(w.t, "rebooted 6 of 6 hosts", w.awaitState(id, spec.OperationSucceeded))
				assert.Equal(w.t, c.want, w.waves(id))
				assert.Equal(w.t, everyHost, w.did("run"))
				assert.Equal(w.t, everyHost, w.did("reboot"))
				assert.Empty(w.t, w.inMaintenance())
			})
		})
	}
}

func TestAFailedCommandStopsAtItsHostAndResumeRunsItAgain(t *testing.T) {
	inWorld(t, elsewhere, func(w *world) {
		w.set("h3", func(m *machine) { m.exit = 100 })
		id := w.begin(patch())
		assert.Equal(w.t, "h3: the command exited with status 100", w.awaitState(id, spec.OperationFailed))
		time.Sleep(5 * time.Minute)
		assert.Equal(w.t, []string{"h1", "h2", "h4"}, w.did("reboot"), "its rack's other host is finished, and no other begins")
		assert.Equal(w.t, []string{"h3"}, w.inMaintenance())
		assert.Equal(w.t, []string{"patched h3"}, w.task(id, "h3").Run.Output)

		w.set("h3", func(m *machine) { m.exit = 0 })
		require.NoError(w.t, w.resume(control.ResumeRequest{ID: id}))
		w.awaitState(id, spec.OperationSucceeded)
		assert.Equal(w.t, []string{"h1", "h2", "h3", "h3", "h4", "h5", "h6"}, w.did("run"))
		assert.Equal(w.t, everyHost, w.did("reboot"))
	})
}

func TestACommandWhoseOutcomeIsUnknownRunsAgainOnlyIfThatIsAskedFor(t *testing.T) {
	inWorld(t, elsewhere, func(w *world) {
		w.set("h1", func(m *machine) { m.runsFor = forEver })
		req := patch("h1")
		req.RunTimeout = 2 * time.Minute
		id := w.begin(req)
		assert.Contains(w.t, w.awaitState(id, spec.OperationFailed), "has not ended within 2m, and is left running")
		require.NoError(w.t, w.resume(control.ResumeRequest{ID: id, RunAgain: true}))
		time.Sleep(time.Minute)
		require.Equal(w.t, []string{"run h1"}, w.record(), "one that still runs is only waited for")

		w.set("h1", func(m *machine) { m.boots, m.runsFor = 1, commandTime })
		assert.Contains(w.t, w.awaitState(id, spec.OperationFailed), "has left no exit status")
		require.ErrorContains(w.t, w.resume(control.ResumeRequest{ID: id}), "--run-again")
		require.NoError(w.t, w.resume(control.ResumeRequest{ID: id, RunAgain: true}))
		w.awaitState(id, spec.OperationSucceeded)
		assert.Equal(w.t, []string{"run h1", "run h1", "reboot h1"}, w.record())
	})
}

func TestACommandIsNotStartedAgainOnAHostThatHasLostItsRecord(t *testing.T) {
	inWorld(t, elsewhere, func(w *world) {
		id := w.begin(patch("h1"))
		w.await(func() bool { return w.task(id, "h1").Run.Begun })
		w.set("h1", func(m *machine) { clear(m.runs) })
		assert.Contains(w.t, w.awaitState(id, spec.OperationFailed), "has left no exit status")
		assert.Equal(w.t, []string{"run h1"}, w.record())
	})
}

func TestAHostThatStaysDown(t *testing.T) {
	stopped := func(w *world) int {
		w.set("h2", func(m *machine) { m.bootsFor = forEver })
		id := w.begin(patch())
		assert.Equal(w.t, "h2: it has not come back within 3m of its reboot: connection refused", w.awaitState(id, spec.OperationFailed))
		assert.Equal(w.t, []string{"h1", "h2"}, w.did("run"))
		return id
	}
	t.Run("is neither patched nor rebooted again by a resume", func(t *testing.T) {
		inWorld(t, elsewhere, func(w *world) {
			id := stopped(w)
			w.set("h2", func(m *machine) { m.upFrom = time.Time{} })
			require.NoError(w.t, w.resume(control.ResumeRequest{ID: id}))
			w.awaitState(id, spec.OperationSucceeded)
			assert.Equal(w.t, everyHost, w.did("run"))
			assert.Equal(w.t, everyHost, w.did("reboot"))
		})
	})
	t.Run("is given up although its reboot has a time in the future", func(t *testing.T) {
		inWorld(t, elsewhere, func(w *world) {
			w.set("h2", func(m *machine) { m.bootsFor = forEver })
			id := w.begin(patch())
			w.awaitDone("reboot h2")
			task := w.task(id, "h2")
			task.Since = task.Since.AddDate(1, 0, 0)
			w.edit(func(state *store.State) { state.Tasks.Put(task) })
			assert.Contains(w.t, w.awaitState(id, spec.OperationFailed), "has not come back")
		})
	})
	t.Run("can be skipped", func(t *testing.T) {
		inWorld(t, elsewhere, func(w *world) {
			id := stopped(w)
			require.ErrorContains(w.t, w.resume(control.ResumeRequest{ID: id, Skip: []string{"h9"}}), `operation 1 has no host "h9"`)
			require.NoError(w.t, w.resume(control.ResumeRequest{ID: id, Skip: []string{"h2"}}))
			assert.Equal(w.t, "rebooted 5 of 6 hosts; skipped: h2; left in maintenance: h2", w.awaitState(id, spec.OperationSucceeded))
		})
	})
	t.Run("is all that a cancel leaves in maintenance", func(t *testing.T) {
		inWorld(t, elsewhere, func(w *world) {
			id := stopped(w)
			w.cancel(id)
			assert.Equal(w.t, "the rest is left undone; left in maintenance: h2", w.awaitState(id, spec.OperationCancelled))
			require.ErrorContains(w.t, w.resume(control.ResumeRequest{ID: id}), "cannot be resumed")
		})
	})
}

func TestAHostThatIsPutBackInServiceAfterAFailurePassesTheGateAgain(t *testing.T) {
	inWorld(t, elsewhere, func(w *world) {
		w.deploy(stateful, "h1", "h3", "h5")
		w.set("h1", func(m *machine) { m.exit = 1 })
		id := w.begin(patch("h1"))
		w.awaitDone("run h1")
		_, err := w.verbs().ExitMaintenance(w.t.Context(), operator, control.Options{}, []string{"h1"})
		require.ErrorContains(w.t, err, "operation 1 is at work on h1")

		w.awaitState(id, spec.OperationFailed)
		_, err = w.verbs().ExitMaintenance(w.t.Context(), operator, control.Options{}, []string{"h1"})
		require.NoError(w.t, err)
		time.Sleep(time.Minute)
		w.with(func() { w.machines["h1"].exit, w.broken["db.h3.1"] = 0, true })
		require.NoError(w.t, w.resume(control.ResumeRequest{ID: id}))
		assert.Contains(w.t, w.awaitBlocked(id), "db.h3.1 is not ready")
		assert.Equal(w.t, []string{"run h1"}, w.record())

		w.with(func() { clear(w.broken) })
		w.awaitState(id, spec.OperationSucceeded)
	})
}

func TestAnOperatorsOwnMaintenanceOutlastsTheOperation(t *testing.T) {
	inWorld(t, elsewhere, func(w *world) {
		enter := func(host string) {
			_, err := w.verbs().EnterMaintenance(w.t.Context(), operator, control.Options{}, []string{host})
			require.NoError(w.t, err)
		}
		enter("h1")
		id := w.begin(patch("h1", "h2", "h3"))
		w.awaitDone("run h2")
		enter("h2")
		w.awaitState(id, spec.OperationSucceeded)
		assert.Equal(w.t, []string{"h1", "h2", "h3"}, w.did("reboot"))
		assert.Equal(w.t, []string{"h1", "h2"}, w.inMaintenance())
	})
}

func TestADaemonThatDoesNotReturnStopsItUnlessItWasBrokenBefore(t *testing.T) {
	inWorld(t, elsewhere, func(w *world) {
		w.deploy("web", "h1", "h2", "h3", "h5")
		w.with(func() { w.broken["web.h1.0"] = true })
		id := w.begin(patch())
		w.awaitDone("reboot h2")
		broken := w.State().DaemonsOn("h2")[0].Name
		w.with(func() { w.broken[broken] = true })
		assert.Equal(w.t, "h2: "+broken+" is not ready: it crashes", w.awaitState(id, spec.OperationFailed))
		assert.Equal(w.t, []string{"h1", "h2"}, w.did("run"))
	})
}

func TestIfRequired(t *testing.T) {
	for command, ran := range map[string][]string{"patch": everyHost, "": nil} {
		inWorld(t, elsewhere, func(w *world) {
			w.with(func() { w.machines["h3"].needsReboot, w.machines["h4"].needsReboot = true, true })
			req := patch()
			req.Command, req.IfRequired = command, true
			id := w.begin(req)
			assert.Equal(w.t, "rebooted 2 of 6 hosts", w.awaitState(id, spec.OperationSucceeded))
			assert.Equal(w.t, ran, w.did("run"))
			assert.Equal(w.t, []string{"h3", "h4"}, w.did("reboot"))
			if command == "" {
				assert.Equal(w.t, []string{"h3", "h4"}, w.waves(id), "no other host enters maintenance, and the first that does is alone")
			}
		})
	}
}

func TestNoHostBeginsOutsideTheWindow(t *testing.T) {
	// The simulated clock starts on a Saturday at 00:00 UTC.
	inWorld(t, elsewhere, func(w *world) {
		req := patch()
		req.Window = "Sat 00:10-00:12"
		id := w.begin(req)
		time.Sleep(9 * time.Minute)
		assert.Empty(w.t, w.record())
		assert.Contains(w.t, w.operation(id).Reason, "opens at Sat 2000-01-01 00:10 UTC")
		time.Sleep(10 * time.Minute)
		assert.Equal(w.t, []string{"h1", "h2"}, w.did("reboot"))
		assert.Empty(w.t, w.inMaintenance(), "the one that had begun is finished")
		assert.Contains(w.t, w.operation(id).Reason, "opens at Sat 2000-01-08 00:10 UTC")
		assert.False(w.t, w.operation(id).Blocked(time.Now()))
	})
}

func TestAPauseFinishesTheHostThatIsUnderWay(t *testing.T) {
	inWorld(t, elsewhere, func(w *world) {
		id := w.begin(patch())
		w.awaitDone("run h1")
		_, err := w.verbs().PauseOperation(w.t.Context(), operator, control.Options{}, id)
		require.NoError(w.t, err)
		time.Sleep(5 * time.Minute)
		assert.Equal(w.t, []string{"run h1", "reboot h1"}, w.record())
		assert.Empty(w.t, w.inMaintenance())
		require.NoError(w.t, w.resume(control.ResumeRequest{ID: id}))
		w.awaitState(id, spec.OperationSucceeded)
	})
}

func TestACancelWaitsForTheCommandAndAsksForNoReboot(t *testing.T) {
	inWorld(t, elsewhere, func(w *world) {
		id := w.begin(patch())
		w.awaitDone("run h1")
		w.cancel(id)
		assert.Equal(w.t, "the rest is left undone; patched and not rebooted: h1", w.awaitState(id, spec.OperationCancelled))
		assert.Equal(w.t, []string{"run h1"}, w.record())
		assert.Empty(w.t, w.inMaintenance())
	})
}

func TestNothingIsRebootedWhileTheFleetIsPaused(t *testing.T) {
	inWorld(t, elsewhere, func(w *world) {
		id := w.begin(patch())
		w.awaitDone("run h1")
		w.edit(func(state *store.State) { state.Cluster.Paused = true })
		assert.Contains(w.t, w.awaitBlocked(id), "the fleet is paused")
		assert.Equal(w.t, []string{"run h1"}, w.record())
	})
}

func TestARestoredStateRebootsNothing(t *testing.T) {
	inWorld(t, elsewhere, func(w *world) {
		id := w.begin(patch())
		w.awaitDone("run h1")
		w.edit(func(state *store.State) {
			state.Restore(time.Now(), store.Server{Name: "server"}, 0, "restored")
			state.Cluster.Paused = false
		})
		assert.Contains(w.t, w.awaitState(id, spec.OperationCancelled), "left in maintenance: h1")
		assert.Equal(w.t, []string{"run h1"}, w.record())
	})
}

func TestAServersHostWaitsForTheOtherServersAndForItsOwn(t *testing.T) {
	inWorld(t, onHosts, func(w *world) {
		w.with(func() { w.deadServers["h4"] = true })
		id := w.begin(patch("h3", "h5"))
		assert.Equal(w.t, "h3: orchd server h3 is on it, and is needed for the quorum while h4 is not healthy", w.awaitBlocked(id))
		w.with(func() { clear(w.deadServers) })
		w.awaitDone("reboot h3")
		w.with(func() { w.deadServers["h3"] = true })
		assert.Contains(w.t, w.awaitState(id, spec.OperationFailed), "h3: orchd server h3 has not come back within 3m")
		assert.Equal(w.t, []string{"h3"}, w.did("run"))
	})
}

func TestAServerThatComesToAHostWhileTheOperationWaitsIsNoticed(t *testing.T) {
	inWorld(t, elsewhere, func(w *world) {
		req := patch("h2")
		req.Window = "00:01-02:00"
		id := w.begin(req)
		w.with(func() { w.members[0].Address = "h2:7440" })
		w.awaitState(id, spec.OperationSucceeded)
		assert.Equal(w.t, "server", w.task(id, "h2").Server)
	})
}

func TestTwoOperationsTakeTurnsAtAServiceAndNotOtherwise(t *testing.T) {
	inWorld(t, elsewhere, func(w *world) {
		// The gate alone would let two of the three go.
		w.deploy("web", "h1", "h3", "h5")
		first := w.begin(patch("h1"))
		w.awaitDone("run h1")
		second, unrelated := w.begin(patch("h3")), w.begin(patch("h4"))
		w.awaitDone("reboot h4")
		assert.Equal(w.t, []string{"h1", "h4"}, w.inMaintenance())
		assert.Equal(w.t, "waiting, since operation 1 is at work on service web", w.operation(second).Reason)
		for _, id := range []int{first, second, unrelated} {
			w.awaitState(id, spec.OperationSucceeded)
		}
	})
}

func TestDowntimeIsAcceptedOnlyForWhatTheGateRefusesAtFirst(t *testing.T) {
	inWorld(t, elsewhere, func(w *world) {
		w.deploy(stateful, "h1", "h3", "h5")
		w.deploy("lone", "h3")
		_, err := w.verbs().Reboot(w.t.Context(), operator, control.Options{}, patch())
		require.ErrorContains(w.t, err, "h3: lone would have no ready daemon left\n  --accept-downtime overrides this")
		require.Zero(w.t, w.State().Operations.Len())

		started, err := w.verbs().Reboot(w.t.Context(), operator, control.Options{AcceptDowntime: true}, patch("h2", "h3"))
		require.NoError(w.t, err)
		w.awaitDone("run h2")
		w.with(func() { w.broken["db.h5.2"] = true })
		assert.Contains(w.t, w.awaitBlocked(started.ID), "db.h5.2 is not ready")

		override := func(yes bool) error {
			_, err := w.verbs().ResumeOperation(w.t.Context(), operator, control.Options{AcceptDowntime: true, Yes: yes}, control.ResumeRequest{ID: started.ID})
			return err
		}
		require.ErrorContains(w.t, override(false), "db.h5.2 is not ready", "it asks first")
		require.NoError(w.t, override(true))
		w.awaitState(started.ID, spec.OperationSucceeded)
		assert.Equal(w.t, []string{"db", "lone"}, w.operation(started.ID).Ungated)
	})
}

func TestDowntimeThatIsAcceptedAtTheStartCostsNoQuorum(t *testing.T) {
	inWorld(t, elsewhere, func(w *world) {
		w.deploy(stateful, "h1", "h3", "h5")
		_, err := w.verbs().EnterMaintenance(w.t.Context(), operator, control.Options{}, []string{"h1"})
		require.NoError(w.t, err)
		started, err := w.verbs().Reboot(w.t.Context(), operator, control.Options{AcceptDowntime: true}, patch("h5"))
		require.NoError(w.t, err)
		require.Empty(w.t, w.operation(started.ID).Ungated)
		assert.Contains(w.t, w.awaitBlocked(started.ID), "db.h1.0 is not ready: in maintenance")
	})
}

func TestARefusalThatPassesIsNeitherFinalNorOverridden(t *testing.T) {
	for _, accept := range []bool{false, true} {
		inWorld(t, elsewhere, func(w *world) {
			w.deploy("db spec: {command: [store], hooks: {ok_to_stop: [ask]}}", "h1", "h3", "h5")
			w.refusals.Store(1)
			started, err := w.verbs().Reboot(w.t.Context(), operator, control.Options{AcceptDowntime: accept}, patch("h1"))
			require.NoError(w.t, err)
			w.awaitState(started.ID, spec.OperationSucceeded)
			assert.Empty(w.t, w.operation(started.ID).Ungated)
		})
	}
}

func TestTheRestartOfAnotherOfAClustersDaemonsIsNoLastingRefusal(t *testing.T) {
	inWorld(t, elsewhere, func(w *world) {
		w.deploy("mds service_id: one", "h1", "h3")
		w.deploy("mds service_id: two", "h2", "h4")
		w.with(func() { w.broken["mds.two.h4.1"] = true })
		view, _ := w.View(w.t.Context())
		assert.False(w.t, waves.NewPlanner(view, spec.Operation{}).IsWhole("mds.one"))
		w.with(func() { clear(w.broken) })
		view, _ = w.View(w.t.Context())
		assert.True(w.t, waves.NewPlanner(view, spec.Operation{}).IsWhole("mds.one"))
	})
}

func TestAJobsRunIsWaitedForEvenIfDowntimeIsAccepted(t *testing.T) {
	for _, accept := range []bool{false, true} {
		inWorld(t, elsewhere, func(w *world) {
			w.deploy("backup job: {retries: 0}, spec: {command: [dump]}", "h1")
			w.with(func() { w.inRun = true })
			started, err := w.verbs().Reboot(w.t.Context(), operator, control.Options{AcceptDowntime: accept}, patch("h1"))
			require.NoError(w.t, err)
			assert.Contains(w.t, w.awaitBlocked(started.ID), "in the middle of a run")
			w.with(func() { w.inRun = false })
			w.awaitState(started.ID, spec.OperationSucceeded)
		})
	}
}

func TestAHostWithNoSudoIsLeftOutOfAllAndRefusedByName(t *testing.T) {
	inWorld(t, elsewhere, func(w *world) {
		w.edit(func(state *store.State) {
			h, _ := state.Host("h2")
			h.SSH = inventory.SSH{User: inventory.DefaultUser, NoSudo: true}
			state.Hosts.Put(h)
		})
		_, err := w.verbs().Reboot(w.t.Context(), operator, control.Options{AcceptDowntime: true}, patch("h1", "h2"))
		require.ErrorContains(w.t, err, "is never rebooted: h2")
		w.awaitState(w.begin(patch()), spec.OperationSucceeded)
		assert.Equal(w.t, []string{"h1", "h3", "h4", "h5", "h6"}, w.did("run"))
	})
}

// Each round loses replies, changes its leader, and is paused, resumed and perhaps cancelled at random moments.
func TestEachHostIsPatchedAndRebootedAtMostOnceWhateverHappens(t *testing.T) {
	for seed := range uint64(10) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			inWorld(t, onHosts, func(w *world) {
				faults, operatorsWhim := rand.New(rand.NewPCG(seed, 1)), rand.New(rand.NewPCG(seed, 2))
				w.deploy(stateful, "h2", "h4", "h6")
				w.deploy("web", "h1", "h5", "h6")
				w.with(func() { w.losesReply = func() bool { return faults.IntN(4) == 0 } })
				id := w.begin(patch())
				for w.operation(id).Open() {
					time.Sleep(time.Duration(operatorsWhim.IntN(4000)) * time.Millisecond)
					w.requireOneRackAway()
					require.NotEqual(w.t, spec.OperationFailed, w.operation(id).State, w.operation(id).Reason)
					// A verb is refused once the operation has ended.
					switch whim := operatorsWhim.IntN(300); {
					case whim == 0:
						_, _ = w.verbs().CancelOperation(w.t.Context(), operator, control.Options{}, id)
					case whim < 10:
						_, _ = w.verbs().PauseOperation(w.t.Context(), operator, control.Options{}, id)
					case whim < 50:
						_ = w.resume(control.ResumeRequest{ID: id})
					case whim < 150:
						w.elect()
					}
				}
				assert.Empty(w.t, w.inMaintenance())
				assert.Equal(w.t, spec.SortedSet(w.did("run")), w.did("run"))
				assert.Equal(w.t, spec.SortedSet(w.did("reboot")), w.did("reboot"))
				assert.Subset(w.t, w.did("run"), w.did("reboot"))
				if w.operation(id).State == spec.OperationSucceeded {
					assert.Equal(w.t, everyHost, w.did("reboot"))
				}
			})
		})
	}
}

func (w *world) requireOneRackAway() {
	var racks []string
	for _, name := range w.inMaintenance() {
		h, _ := w.State().Host(name)
		racks = append(racks, h.Rack)
	}
	require.LessOrEqual(w.t, len(slices.Compact(racks)), 1)
}
