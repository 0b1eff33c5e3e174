package reconciler

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/hostapi"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/store"
	"github.com/orchd/orchd/internal/supervisor"
)

const withFiles = `placement: 2
spec:
  command: [v1]
  stateful: true
  files: [{path: a, content: a, on_change: restart}, {path: b, content: b, on_change: reload}]`

// underFormat1 runs a service whose daemons have no more on their hosts than the release of format 1 wrote.
func underFormat1(t *testing.T, tamper func(*hostapi.Observed), run func(t *testing.T, w *world)) {
	synctest.Test(t, func(t *testing.T) {
		w := newWorld(t, "h1", "h2")
		w.watched = "a"
		w.edit(func(s *store.State) { s.Cluster.Format = 0 })
		w.apply(withFiles)
		require.Equal(t, spec.Done, w.after(time.Minute).Progress)
		w.stop()
		for _, daemons := range w.running {
			for name, seen := range daemons {
				require.Equal(t, 1, seen.Format, "a server of that format could lead next")
				seen.Inputs, seen.Guard = "", ""
				tamper(&seen)
				daemons[name] = seen
			}
		}
		w.takeLog()
		w.edit(func(s *store.State) { s.Upgrade(time.Now()) })
		w.elect()
		run(t, w)
	})
}

func TestADaemonOfFormat1IsTakenOverWithNoRestartOrSignal(t *testing.T) {
	underFormat1(t, func(*hostapi.Observed) {}, func(t *testing.T, w *world) {
		assert.Equal(t, spec.Done, w.after(3*time.Minute).Progress)
		assert.Empty(t, w.takeLog())
		w.with(func() {
			seen := w.running["h1"]["a.h1.0"]
			assert.Equal(t, supervisor.ManifestFormat, seen.Format)
			assert.Equal(t, spec.DataMade, seen.Guard)
		})
	})
}

func TestARestartThatWasDueBeforeAnUpgradeStillHappens(t *testing.T) {
	underFormat1(t, func(seen *hostapi.Observed) { seen.Digest.Restart = "of an earlier file" }, func(t *testing.T, w *world) {
		assert.Equal(t, spec.Done, w.after(3*time.Minute).Progress)
		assert.Equal(t, []string{"h1", "h2"}, w.stops())
	})
}
