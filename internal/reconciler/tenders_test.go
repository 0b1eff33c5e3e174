package reconciler

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/disruption"
	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/lifecycle"
	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/services/generic"
	"github.com/orchd/orchd/internal/services/servicestest"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/sshexec"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
)

func init() { servicestest.Register() }

const (
	yard, door, shelf = servicestest.Yard, servicestest.Door, servicestest.Shelf

	// passTakes is how long each pass lasts, and longPause outlasts any test.
	passTakes = 10 * time.Second
	longPause = 24 * time.Hour
)

// tendedYard is the world's memory of package servicestest's cluster. The world's lock guards it.
type tendedYard struct {
	// report is what the next pass to begin returns.
	report services.Report
	// steward is the latest tending's, and passes has the context of each pass that has begun.
	steward services.Steward
	passes  []context.Context
	// calls has each Provision and Configure, and forGood each member that the gate has asked about.
	calls   []string
	forGood map[string]bool
}

type fakeTender struct {
	servicestest.Driver
	world *world
}

func (d fakeTender) NewTending(steward services.Steward) services.Tending {
	d.world.with(func() { d.world.yard.steward = steward })
	return d
}

func (d fakeTender) Pass(ctx context.Context) (report services.Report) {
	w := d.world
	w.with(func() { report, w.yard.passes = w.yard.report, append(w.yard.passes, ctx) })
	select {
	case <-time.After(passTakes):
	case <-ctx.Done():
	}
	return report
}

func (fakeTender) Query(context.Context, services.Fleet, string, string) (json.RawMessage, error) {
	return nil, errors.ErrUnsupported
}

func (fakeTender) Command(context.Context, services.Fleet, services.Command) (services.Effects, error) {
	return services.Effects{Then: func(context.Context) (*sshexec.Reply, error) { return new(sshexec.Reply), nil }}, nil
}

// yardDriver is that of the yard's daemons.
type yardDriver struct{ fakeDriver }

func (d yardDriver) Provision(ctx context.Context, fleet services.Fleet, svc spec.Service, targets []services.Target) ([]spec.Process, error) {
	d.with(func() { d.yard.calls = append(d.yard.calls, "provision "+svc.Name()) })
	return d.fakeDriver.Provision(ctx, fleet, svc, targets)
}

func (d yardDriver) Configure(_ context.Context, _ services.Fleet, svc spec.Service) error {
	d.with(func() { d.yard.calls = append(d.yard.calls, "configure "+svc.Name()) })
	return nil
}

func (d yardDriver) OkToStop(ctx context.Context, fleet services.Fleet, members []services.Member) error {
	d.with(func() {
		d.yard.forGood = map[string]bool{}
		for _, m := range members {
			d.yard.forGood[m.Name] = m.ForGood
		}
	})
	return d.fakeDriver.OkToStop(ctx, fleet, members)
}

func (w *world) yardDrivers() []services.Driver {
	return []services.Driver{
		fakeTender{servicestest.Driver{Kind: yard}, w},
		yardDriver{fakeDriver{w, servicestest.Driver{Kind: door}}},
		yardDriver{fakeDriver{w, servicestest.Driver{Kind: shelf}}},
	}
}

func (w *world) putInYard(kind string, count int) {
	w.edit(func(s *store.State) {
		s.Services.Put(spec.Service{Type: kind, Config: servicestest.Config{Kind: kind}, Placement: spec.Placement{Count: &count}})
	})
}

func (w *world) seenInYard() (seen tendedYard) {
	w.with(func() {
		seen = w.yard
		seen.forGood = maps.Clone(seen.forGood)
	})
	return seen
}

func (w *world) passCount() int { return len(w.seenInYard().passes) }

func (w *world) writeRecord(key string) {
	require.NoError(w.t, w.loop.fleet.Write(w.t.Context(), services.RecordWrite{Key: key, New: []byte("x")}))
}

// reports has the next passes say that of a service, and asks for one. The zero standing is for no work.
func (w *world) reports(service string, standing services.Standing) {
	w.with(func() { w.yard.report.Services = map[string]services.Standing{service: standing} })
	w.seenInYard().steward.Go(func(context.Context) {})
}

func (w *world) editDaemon(name string, edit func(spec.Daemon) spec.Daemon) {
	w.edit(func(s *store.State) { s.Daemons.Put(edit(s.DaemonsNamed(name)[0])) })
}

func (w *world) putH1InMaintenance() {
	w.editHost("h1", func(h *inventory.Host) { h.Status = inventory.Maintenance })
}

// inYard runs a test on a tended cluster at rest, which has door.h1.0 and door.h2.1. The door is watched.
func inYard(t *testing.T, run func(t *testing.T, w *world)) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, "h1", "h2", "h3")
		w.watched = door
		w.with(func() { w.yard.report.Again = longPause })
		w.putInYard(yard, 0)
		w.putInYard(door, 2)
		require.Equal(t, spec.Done, w.after(2*time.Minute).Progress)
		w.with(func() { w.log, w.yard.calls = nil, nil })
		run(t, w)
	})
}

func TestAPassFollowsEachWriteThatConcernsTheCluster(t *testing.T) {
	for name, c := range map[string]struct {
		write  func(*world)
		passes int
	}{
		"none":     {func(*world) {}, 0},
		"a host":   {func(w *world) { w.editHost("h3", func(h *inventory.Host) { h.Rack = "r9" }) }, 1},
		"a record": {func(w *world) { w.writeRecord("yard/a") }, 1},
		"a pause":  {func(w *world) { w.edit(func(s *store.State) { s.Cluster.Paused = true }) }, 1},
		"its own service": {func(w *world) {
			w.editService(yard, func(svc *spec.Service) { svc.Update.MaxUnavailable.Count = 2 })
		}, 1},
		"another of its services": {func(w *world) {
			w.editService(door, func(svc *spec.Service) { svc.Update.MaxUnavailable.Count = 2 })
		}, 1},
		"one of its daemons": {func(w *world) {
			w.editDaemon("door.h1.0", func(d spec.Daemon) spec.Daemon { d.Pinned = true; return d })
		}, 1},
		"a service outside it": {func(w *world) {
			w.edit(func(s *store.State) {
				s.Services.Put(spec.Service{Type: "web", Config: generic.Config{Command: []string{"serve"}}})
			})
		}, 0},
		"a secret": {func(w *world) { w.setSecret("pw", "a value") }, 0},
		"two during a pass": {func(w *world) {
			for _, key := range []string{"yard/a", "yard/b", "yard/c"} {
				w.writeRecord(key)
				w.after(time.Second)
			}
		}, 2},
	} {
		t.Run(name, func(t *testing.T) {
			inYard(t, func(t *testing.T, w *world) {
				before := w.passCount()
				c.write(w)
				w.after(5 * time.Minute)
				assert.Equal(t, c.passes, w.passCount()-before)
			})
		})
	}
}

func TestAPassFollowsACommandThatActsOnTheCluster(t *testing.T) {
	inYard(t, func(t *testing.T, w *world) {
		effects, err := w.loop.Command(t.Context(), yard, services.Command{Name: "sweep"})
		require.NoError(t, err)
		w.after(time.Minute)
		before := w.passCount()
		_, err = effects.Then(t.Context())
		require.NoError(t, err)
		w.after(time.Minute)
		assert.Equal(t, before+1, w.passCount())
	})
}

func TestAReportSaysWhenTheNextPassIsDue(t *testing.T) {
	inYard(t, func(t *testing.T, w *world) {
		w.with(func() { w.yard.report.Again = time.Minute - passTakes })
		before := w.passCount()
		w.reports(door, services.Standing{})
		w.after(3*time.Minute - time.Second)
		assert.Equal(t, 3, w.passCount()-before)
	})
}

func TestAReportThatAsksForNoPassGetsNone(t *testing.T) {
	inYard(t, func(t *testing.T, w *world) {
		w.with(func() { w.yard.report.Again = 0 })
		before := w.passCount()
		w.reports(door, services.Standing{})
		w.after(5 * time.Minute)
		assert.Equal(t, 1, w.passCount()-before)
	})
}

func TestATendedClusterAtRestWritesNothingEvenUnderANewLeader(t *testing.T) {
	inYard(t, func(t *testing.T, w *world) {
		w.with(func() { w.yard.report.Again = time.Second })
		version, passes := w.state().Version, w.passCount()
		w.elect()
		w.after(5 * time.Minute)
		assert.Greater(t, w.passCount(), passes)
		assert.Equal(t, version, w.state().Version)
		assert.Empty(t, w.takeLog())
	})
}

func TestAServiceIsChangingUntilAPassHasSeenItsWriteAndHasNoWorkLeft(t *testing.T) {
	inYard(t, func(t *testing.T, w *world) {
		w.writeRecord("yard/a")
		assert.Equal(t, spec.Working, w.after(passTakes/2).Progress)
		assert.Equal(t, spec.Done, w.after(passTakes).Progress)

		w.reports(door, services.Standing{Progress: spec.Blocked, Reason: "no hinges"})
		summary := w.after(time.Minute)
		assert.Equal(t, spec.Blocked, summary.Progress)
		assert.Contains(t, summary.Reason, "no hinges")
	})
}

func TestAServiceSaysThatItsDriverIsBehindAlsoDuringLongerWork(t *testing.T) {
	inYard(t, func(t *testing.T, w *world) {
		setupAfter := func(wait time.Duration) *status.Setup {
			w.after(wait)
			view, err := w.loop.View(t.Context())
			require.NoError(t, err)
			return view.ServiceFacts(door).Setup
		}
		w.reports(door, services.Standing{Progress: spec.Working, Reason: "painting"})
		assert.Equal(t, &status.Setup{Progress: spec.Working, Reason: "painting"}, setupAfter(time.Minute))
		w.writeRecord("yard/a")
		assert.Equal(t, &status.Setup{Progress: spec.Working, Reason: "painting", Behind: true}, setupAfter(passTakes/2))
		assert.False(t, setupAfter(passTakes).Behind)
	})
}

func TestAHoldKeepsProvisionAndConfigureBack(t *testing.T) {
	inYard(t, func(t *testing.T, w *world) {
		w.watched = shelf
		w.with(func() {
			w.yard.report.Services = map[string]services.Standing{shelf: {Progress: spec.Blocked, Reason: "no floor", Holds: true}}
		})
		w.putInYard(shelf, 0)
		require.NoError(t, w.seenInYard().steward.Assign(t.Context(), shelfOn("h1", 0), ""))
		assert.Contains(t, w.after(passTakes/2).Reason, "waiting for yard", "no pass has seen the service yet")
		assert.Contains(t, w.after(5*time.Minute).Reason, "no floor")
		assert.Empty(t, w.seenInYard().calls)

		w.reports(shelf, services.Standing{})
		assert.Equal(t, spec.Done, w.after(time.Minute).Progress)
		assert.ElementsMatch(t, []string{"configure shelf", "provision shelf"}, w.seenInYard().calls)
	})
}

func TestAHoldNeedsNoReason(t *testing.T) {
	inYard(t, func(t *testing.T, w *world) {
		w.reports(door, services.Standing{Holds: true})
		w.after(time.Minute)
		w.putInYard(door, 3)
		summary := w.after(time.Minute)
		assert.Empty(t, w.seenInYard().calls)
		assert.Equal(t, spec.Working, summary.Progress)
		assert.Contains(t, summary.Reason, "waiting for yard")
	})
}

func TestAStopWaitsForAPassThatBeganAfterIt(t *testing.T) {
	for name, order := range map[string]func(*world){
		"maintenance": func(w *world) { w.putH1InMaintenance() },
		"a restart":   func(w *world) { w.editDaemon("door.h1.0", lifecycle.Restarted) },
	} {
		t.Run(name, func(t *testing.T) {
			inYard(t, func(t *testing.T, w *world) {
				w.writeRecord("yard/a")
				w.after(passTakes / 2)
				order(w)
				w.after(passTakes)
				assert.Empty(t, w.takeLog(), "only the earlier pass has ended")
				w.after(passTakes)
				assert.Contains(t, w.takeLog(), "stop door.h1.0 on h1")
			})
		})
	}
}

func TestAStopWaitsForAsLongAsTheReportDefersIt(t *testing.T) {
	inYard(t, func(t *testing.T, w *world) {
		w.reports(door, services.Standing{Progress: spec.Blocked, Reason: "not braced", DefersStops: true})
		w.putH1InMaintenance()
		w.after(time.Minute)
		assert.Empty(t, w.takeLog())
		w.reports(door, services.Standing{})
		w.after(time.Minute)
		assert.Contains(t, w.takeLog(), "stop door.h1.0 on h1")
	})
}

func TestTendingEndsWithItsService(t *testing.T) {
	inYard(t, func(t *testing.T, w *world) {
		storage := func() []spec.Storage {
			view, err := w.loop.View(t.Context())
			require.NoError(t, err)
			return view.Storage
		}
		w.with(func() { w.yard.report.Storage = spec.Storage{Service: yard} })
		w.reports(yard, services.Standing{Progress: spec.Working, Reason: "sweeping up"})
		w.editService(yard, func(svc *spec.Service) { svc.Deleting = true })
		w.after(time.Minute)
		assert.Contains(t, w.state().Services.Keys(), yard, "its driver has work left")
		assert.Len(t, storage(), 1)

		w.reports(yard, services.Standing{})
		w.after(time.Minute)
		assert.NotContains(t, w.state().Services.Keys(), yard)
		assert.Empty(t, storage())
		passes := w.seenInYard().passes
		require.Error(t, passes[len(passes)-1].Err())

		w.putH1InMaintenance()
		w.after(passTakes / 2)
		assert.Contains(t, w.takeLog(), "stop door.h1.0 on h1", "nothing waits for a pass any more")
		assert.Equal(t, len(passes), w.passCount())
	})
}

func TestTheDriverHearsWhichMembersStopForGood(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*world)
		want   map[string]bool
	}{
		"a removal": {func(w *world) { w.putInYard(door, 1) }, map[string]bool{"door.h2.1": true}},
		"a rollout": {func(w *world) {
			w.editService(door, func(svc *spec.Service) { svc.RestartRequest++ })
		}, map[string]bool{"door.h1.0": false}},
	} {
		t.Run(name, func(t *testing.T) {
			inYard(t, func(t *testing.T, w *world) {
				w.fault("gate", errFault)
				c.change(w)
				w.after(time.Minute)
				assert.Equal(t, c.want, w.seenInYard().forGood)
			})
		})
	}
}

func TestADaemonThatIsRemovedAsItRestartsStopsForGood(t *testing.T) {
	inYard(t, func(t *testing.T, w *world) {
		w.editDaemon("door.h1.0", lifecycle.Restarted)
		w.editDaemon("door.h2.1", lifecycle.Restarted)
		request := disruption.Stop(disruption.Removal, w.state().DaemonsNamed("door.h2.1")...)
		require.NoError(t, w.loop.Gate(t.Context(), request, func(*status.View) error { return nil }))
		assert.Equal(t, map[string]bool{"door.h1.0": false, "door.h2.1": true}, w.seenInYard().forGood)
	})
}

func TestAPassWaitsForTheViewOfTheSyncThatStartedIt(t *testing.T) {
	inYard(t, func(t *testing.T, w *world) {
		w.stop()
		before := w.passCount()
		term, end := context.WithCancel(t.Context())
		r := New(term, w.loop.cfg)
		defer r.jobs.Wait()
		defer end()

		// These are the steps of a new leader's first sync, with a pause before the last.
		r.refresh(w.state())
		time.Sleep(warmUp)
		r.dispatch(true)
		synctest.Wait()
		assert.Equal(t, before, w.passCount())
		r.views.publish(r.view, r.inbox.served)
		synctest.Wait()
		assert.Equal(t, before+1, w.passCount())
	})
}

func TestAServiceWithNoDaemonsIsNotRunningUntilItIsSetUp(t *testing.T) {
	inYard(t, func(t *testing.T, w *world) {
		w.watched = shelf
		w.reports(shelf, services.Standing{Progress: spec.Working, Reason: "sawing"})
		w.putInYard(shelf, 0)
		assert.Equal(t, spec.ServiceCreating, w.after(time.Minute).Target)
		w.reports(shelf, services.Standing{Progress: spec.Blocked, Reason: "no wood"})
		assert.Equal(t, spec.ServicePending, w.after(time.Minute).Target)
		w.reports(shelf, services.Standing{})
		assert.Equal(t, spec.ServiceRunning, w.after(time.Minute).Target)
	})
}
