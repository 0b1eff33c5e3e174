package reconciler

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/disruption"
	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/lifecycle"
	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/store"
)

func shelfOn(host string, ordinal int) spec.Daemon {
	return spec.Daemon{Name: fmt.Sprint("shelf.", ordinal), Service: shelf, Ordinal: ordinal, Host: host, Stage: spec.StageStarting}
}

// withShelves is inYard, with shelf.0 running on h1. The shelf is watched.
func withShelves(t *testing.T, run func(t *testing.T, w *world, s services.Steward)) {
	inYard(t, func(t *testing.T, w *world) {
		w.watched = shelf
		w.putInYard(shelf, 0)
		s := w.seenInYard().steward
		require.NoError(t, s.Assign(t.Context(), shelfOn("h1", 0), "it has a disk"))
		require.Equal(t, spec.Done, w.after(2*time.Minute).Progress)
		require.Equal(t, []string{"start shelf.0 on h1"}, w.takeLog())
		run(t, w, s)
	})
}

func requireGateRefuses(t *testing.T, err error) {
	t.Helper()
	var refusal *disruption.Refusal
	require.ErrorAs(t, err, &refusal)
}

func TestAStewardAssignsADaemonOnceAndOnlyWhereItCanRun(t *testing.T) {
	withShelves(t, func(t *testing.T, w *world, s services.Steward) {
		version := w.state().Version
		require.NoError(t, s.Assign(t.Context(), shelfOn("h2", 0), ""))
		require.EqualError(t, s.Assign(t.Context(), shelfOn("h9", 1), ""), "h9 is not enrolled")
		assert.Equal(t, version, w.state().Version)

		w.editService(shelf, func(svc *spec.Service) { svc.Deleting = true })
		assert.EqualError(t, s.Assign(t.Context(), shelfOn("h2", 1), ""), "service shelf is deleted")
	})
}

func TestAStewardLeavesRoomForTheAdoptionOfAnOrphan(t *testing.T) {
	withShelves(t, func(t *testing.T, w *world, s services.Steward) {
		orphan := s.Daemons(shelf)[0].Daemon
		w.edit(func(state *store.State) {
			state.Daemons.Delete(orphan.Key())
			state.Counters.Daemon = orphan.ID - 1
		})
		w.after(2 * time.Minute)
		err := s.Assign(t.Context(), shelfOn("h1", 0), "")
		require.ErrorIs(t, err, spec.ErrUnavailable)
		assert.ErrorContains(t, err, "orchctl daemon adopt shelf.0")
		assert.NoError(t, s.Assign(t.Context(), shelfOn("h1", 1), ""))
	})
}

func TestAStewardDismissesADaemonThroughTheGate(t *testing.T) {
	withShelves(t, func(t *testing.T, w *world, s services.Steward) {
		d := s.Daemons(shelf)[0].Daemon
		w.fault("gate", errFault)
		requireGateRefuses(t, s.Dismiss(t.Context(), d, "it is empty"))
		assert.Equal(t, map[string]bool{"shelf.0": true}, w.seenInYard().forGood)
		assert.Equal(t, 1, w.after(time.Minute).Ready)

		w.fault("gate", nil)
		require.NoError(t, s.Dismiss(t.Context(), d, "it is empty"))
		assert.Empty(t, w.after(time.Minute).Members)
		assert.Equal(t, []string{"stop shelf.0 on h1"}, w.takeLog())
	})
}

func TestAStewardTakesADaemonOverThroughTheGate(t *testing.T) {
	withShelves(t, func(t *testing.T, w *world, s services.Steward) {
		w.fault("gate", errFault)
		requireGateRefuses(t, s.TakeOver(t.Context(), shelfOn("h2", 1), false))
		assert.Equal(t, map[string]bool{"shelf.1": false}, w.seenInYard().forGood)
		assert.Empty(t, w.state().DaemonsNamed("shelf.1"))

		require.NoError(t, s.TakeOver(t.Context(), shelfOn("h2", 1), true))
		assert.True(t, w.state().DaemonsNamed("shelf.1")[0].Restarting())
		assert.Equal(t, 2, w.after(time.Minute).Ready)
	})
}

func TestATakeOverIsJudgedWithTheDaemonsThatAreOnTheirWayDown(t *testing.T) {
	withShelves(t, func(t *testing.T, w *world, s services.Steward) {
		w.editDaemon("shelf.0", lifecycle.Restarted)
		require.NoError(t, s.TakeOver(t.Context(), shelfOn("h2", 1), false))
		assert.Equal(t, map[string]bool{"shelf.0": false, "shelf.1": false}, w.seenInYard().forGood)
	})
}

func TestAStewardManagesAServiceAndNotesEvents(t *testing.T) {
	withShelves(t, func(t *testing.T, w *world, s services.Steward) {
		w.editService(shelf, func(svc *spec.Service) { svc.Unmanaged = true })
		since := w.state().Counters.Event
		require.NoError(t, s.Manage(t.Context(), shelf))
		require.NoError(t, s.Manage(t.Context(), shelf))
		require.NoError(t, s.Note(t.Context(), services.Event{Type: "YardSwept", Message: "it is clean"}))
		assert.False(t, s.Services(shelf)[0].Unmanaged)
		var types []string
		for _, e := range w.state().Events.Where(func(e store.Event) bool { return e.Seq > since }) {
			types = append(types, e.Type)
		}
		assert.Equal(t, []string{"ServiceManaged", "YardSwept"}, types)
	})
}

func TestAStewardInstallsWhatAHostLacks(t *testing.T) {
	withShelves(t, func(t *testing.T, w *world, s services.Steward) {
		broom := spec.Requires{Packages: spec.Packages{Apt: []string{"broom"}}}
		w.with(func() { w.absent = map[string]bool{"h1 broom": true} })
		w.fault("lock h1", errFault)
		require.ErrorIs(t, s.Require(t.Context(), "h1", broom), spec.ErrUnavailable)
		w.fault("lock h1", nil)
		w.fault("package broom", errFault)
		require.ErrorIs(t, s.Require(t.Context(), "h1", broom), errFault)
		w.fault("package broom", nil)
		require.NoError(t, s.Require(t.Context(), "h1", broom))
		assert.Equal(t, []string{"install [broom] on h1"}, w.takeLog())
	})
}

func TestAPassFollowsTheEndOfAStewardsJob(t *testing.T) {
	withShelves(t, func(t *testing.T, w *world, s services.Steward) {
		before := w.passCount()
		end := make(chan struct{})
		s.Go(func(context.Context) { <-end })
		w.after(time.Minute)
		assert.Equal(t, before, w.passCount())
		close(end)
		w.after(time.Minute)
		assert.Equal(t, before+1, w.passCount())
	})
}

func TestAStewardSeesHowDaemonsAndServicesAre(t *testing.T) {
	withShelves(t, func(t *testing.T, w *world, s services.Steward) {
		progress, _ := s.Progress(shelf)
		assert.Equal(t, spec.Done, progress)
		progress, _ = s.Progress("unplanned")
		assert.Equal(t, spec.Working, progress)
		d := s.Daemons(shelf)[0]
		assert.Equal(t, services.Daemon{Daemon: d.Daemon, Online: true, Ready: true}, d)

		w.putH1InMaintenance()
		w.after(time.Minute)
		d = s.Daemons(shelf)[0]
		assert.Equal(t, services.Daemon{Daemon: d.Daemon, Online: true, Maintenance: true}, d)
	})
}

func TestADraftIsSeenOnlyByThoseWhoAreAskedAboutIt(t *testing.T) {
	inYard(t, func(t *testing.T, w *world) {
		drafted := w.loop.fleet.with(services.Draft{Hosts: []inventory.Host{inventory.NewHost("h4")}, Services: []spec.Service{{Type: "web"}}})
		assert.Len(t, drafted.Hosts(), 4)
		assert.Len(t, drafted.Services(spec.GenericDriver), 1)

		require.NoError(t, drafted.Write(t.Context(), services.RecordWrite{Key: "yard/a", New: []byte("x")}))
		assert.Len(t, w.loop.fleet.Hosts(), 3)
		assert.Empty(t, w.loop.fleet.Services(spec.GenericDriver))
	})
}
