package reconciler

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/sshexec"
	"github.com/orchd/orchd/internal/store"
)

const (
	statefulOnH1 = "placement: {count: 1, hosts: [h1, h2]}\nspec: {stateful: true, command: [v1]}"
	orphanID     = 1000
)

// moveUnknownToTheState has a.h1.0 run on h2 under a newer ID, as a restored state would find it. It returns the orphan's data.
func (w *world) moveUnknownToTheState() spec.Volume {
	w.edit(func(s *store.State) { s.Cluster.Paused = true })
	w.with(func() {
		moved := w.running["h1"]["a.h1.0"]
		moved.ID = orphanID
		w.running["h2"]["a.h2.0"] = moved
		clear(w.running["h1"])
	})
	w.after(time.Minute)
	w.edit(func(s *store.State) { s.Cluster.Paused = false })
	require.Contains(w.t, w.after(time.Minute).Reason, "a.h2.0 on h2 has its place")
	return w.state().VolumeOf(spec.Daemon{ID: orphanID, Name: "a.h2.0", Service: "a", Host: "h2"})
}

func TestAnOrphanThatIsBeingRemovedHoldsItsOrdinalUntilItHasStopped(t *testing.T) {
	for _, fate := range []spec.Fate{spec.Fenced, spec.Purge} {
		t.Run(string(fate), func(t *testing.T) {
			sixHosts(t, statefulOnH1, func(t *testing.T, w *world) {
				data := w.moveUnknownToTheState()
				data.Fate = fate
				w.fault("reach h2", sshexec.ErrLogin)
				w.edit(func(s *store.State) { s.Volumes.Put(data) })
				assert.Equal(t, spec.Blocked, w.after(time.Minute).Progress)
				w.elect()
				assert.Equal(t, spec.Blocked, w.after(time.Minute).Progress, "under a leader that has never reached its host")
				require.Empty(t, w.takeLog())

				w.fault("reach h2", nil)
				assert.Equal(t, 1, w.after(10*time.Minute).Ready)
				assert.Equal(t, []string{"stop a.h2.0 on h2", "start a.h1.0 on h1"}, w.takeLog())
				assert.Zero(t, w.state().Orphans.Len())
			})
		})
	}
}

func TestADaemonThatRunsThoughTheStateHasRemovedItIsAnOrphan(t *testing.T) {
	for _, fate := range []spec.Fate{spec.Retire, spec.SetAside} {
		sixHosts(t, statefulOnH1, func(t *testing.T, w *world) {
			data := w.moveUnknownToTheState()
			data.Fate = fate
			w.edit(func(s *store.State) { s.Volumes.Put(data) })
			assert.Contains(t, w.after(pastEveryTimer).Reason, "a.h2.0 on h2 has its place", fate)
			assert.Empty(t, w.takeLog(), "its ordinal gets no second copy")
		})
	}
}

func TestAServiceIsAtWorkWhileItsOrphanStops(t *testing.T) {
	sixHosts(t, statefulOnH1, func(t *testing.T, w *world) {
		data := w.moveUnknownToTheState()
		data.Fate = spec.Fenced
		w.fault("hang h2", sshexec.ErrInterrupted)
		w.edit(func(s *store.State) { s.Volumes.Put(data) })
		summary := w.after(time.Minute)
		assert.Equal(t, spec.Working, summary.Progress)
		assert.Contains(t, summary.Reason, "waiting for a.h2.0 on h2 to go")
	})
}
