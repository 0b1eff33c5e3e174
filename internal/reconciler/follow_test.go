package reconciler

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/store"
)

func TestFilesFollowADriversSettingsWithNoRestart(t *testing.T) {
	scenario(t, "3", func(t *testing.T, w *world) {
		w.with(func() { w.settings = "two monitors" })
		assert.Equal(t, spec.Done, w.after(time.Minute).Progress)
		assert.Empty(t, w.takeLog())
		w.with(func() { assert.Equal(t, "two monitors", w.running["h2"]["mds.fs.h2.1"].Settings) })
	})
}

func TestADriverHearsOfMaintenanceOnceTheDaemonHasStopped(t *testing.T) {
	scenario(t, "3", func(t *testing.T, w *world) {
		setStatus := func(to inventory.Status) {
			w.edit(func(s *store.State) {
				h, _ := s.Hosts.Get("h1")
				h.Status = to
				s.Hosts.Put(h)
			})
		}
		for range 2 {
			setStatus(inventory.Maintenance)
			w.after(3 * time.Minute)
			setStatus("")
			assert.Equal(t, spec.Done, w.after(time.Minute).Progress)
			assert.Equal(t, []string{"stop mds.fs.h1.0 on h1", "suspend mds.fs.h1.0", "start mds.fs.h1.0 on h1"}, w.takeLog())
		}
	})
}
