package reconciler

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/store"
)

func needing(packages string) string {
	return "placement: {hosts: [h1]}\nspec: {command: [x], requires: {packages: [" + packages + "]}}"
}

// bareWorld has a host that lacks the packages p and q. It watches the service a.
func bareWorld(t *testing.T) *world {
	w := newWorld(t, "h1")
	w.with(func() { w.watched, w.absent = "a", map[string]bool{"h1 p": true, "h1 q": true} })
	return w
}

func TestAHostGetsAllItsPackagesAtOnceAndBeforeItsDaemons(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := bareWorld(t)
		w.stop()
		w.applyAs("a", needing("p"))
		w.applyAs("b", needing("q"))
		w.elect()
		assert.Equal(t, spec.ServiceRunning, w.after(time.Minute).Target)
		assert.Equal(t, []string{"install [p q] on h1", "start a.h1.0 on h1", "start b.h1.0 on h1"}, w.takeLog())
	})
}

func TestADaemonPassesTheGateOnlyOnceItsHostIsReadyForTheRevision(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := bareWorld(t)
		w.apply(needing("present"))
		w.after(time.Minute)
		w.takeLog()
		w.fault("lock h1", errors.New("held"))
		w.apply(needing("p"))
		waiting := w.after(pastEveryTimer)
		assert.Equal(t, spec.Working, waiting.Progress)
		assert.Contains(t, waiting.Reason, "a.h1.0 runs on while its host is waiting for the package lock, which apt holds")
		assert.Equal(t, 1, waiting.Members[0].Revision)
		assert.Empty(t, w.takeLog())

		w.fault("lock h1", nil)
		assert.Equal(t, spec.ServiceRunning, w.after(time.Minute).Target)
		assert.Equal(t, []string{"install [p] on h1", "stop a.h1.0 on h1", "start a.h1.0 on h1"}, w.takeLog())
	})
}

func TestAPackageThatCannotBeInstalledRollsBackWithNoRestart(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := bareWorld(t)
		w.apply(needing("present"))
		w.after(pastEveryTimer)
		w.takeLog()
		w.fault("package p", errors.New("cannot install p"))
		w.apply(needing("p"))
		assert.Equal(t, spec.ServiceRunning, w.after(time.Minute).Target)
		svc, _ := w.state().Service("a")
		require.NotNil(t, svc.RolledBack)
		assert.Contains(t, svc.RolledBack.Cause, "h1: cannot install p")
		assert.Empty(t, w.takeLog())
	})
}

func TestNothingIsInstalledWhileChangesArePaused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w := bareWorld(t)
		w.apply(needing("present"))
		w.after(time.Minute)
		w.takeLog()
		w.edit(func(s *store.State) { s.Cluster.Paused = true })
		w.apply(needing("p"))
		w.after(pastEveryTimer)
		assert.Empty(t, w.takeLog())
	})
}
