package reconciler

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/sshexec"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
)

// overtakeNextCommit has a write land between the leader's next plan and its commit.
func (w *world) overtakeNextCommit(write func()) {
	once := sync.OnceFunc(write)
	w.with(func() {
		w.onCommit = func() error {
			once()
			return nil
		}
	})
}

func enterMaintenance(h *inventory.Host) { h.Status = inventory.Maintenance }

func TestAStuckPlanHoldsUpNeitherAWriteNorTheLatestView(t *testing.T) {
	scenario(t, "1", func(t *testing.T, w *world) {
		stuck := make(chan struct{})
		w.with(func() { w.onRender = func() { <-stuck } })
		w.place("2")
		synctest.Wait()

		w.place("3")
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		view, err := w.loop.LatestView(ctx)
		if assert.NoError(t, err) {
			assert.Equal(t, 1, view.PlanOf(mds).Wanted)
		}
		_, err = w.loop.View(ctx)
		assert.ErrorIs(t, err, context.DeadlineExceeded, "a view of every write does wait")

		w.editHost("h3", func(h *inventory.Host) { h.Rack = "r3" })
		_, err = w.loop.LatestView(ctx)
		assert.ErrorIs(t, err, context.DeadlineExceeded, "nothing can be planned from a view with other hosts")

		close(stuck)
		assert.Equal(t, 3, w.after(time.Minute).Ready)
	})
}

func TestALeaderIsWarmingUpUntilItsFirstView(t *testing.T) {
	scenario(t, "1", func(t *testing.T, w *world) {
		assert.False(t, w.loop.WarmingUp())
		stuck := make(chan struct{})
		w.with(func() { w.onRender = func() { <-stuck } })
		w.elect()
		synctest.Wait()
		assert.True(t, w.loop.WarmingUp())
		close(stuck)
		w.after(time.Minute)
		assert.False(t, w.loop.WarmingUp())
	})
}

func TestAStepThatAWriteHasOvertakenIsNotCommitted(t *testing.T) {
	label := func(h *inventory.Host) { h.Labels = map[string]string{"x": ""} }
	unlabel := func(h *inventory.Host) { h.Labels = nil }
	grow := func(w *world) {
		w.editService(mds, func(svc *spec.Service) { svc.Placement.Count, svc.Placement.MaxPerHost = new(2), 1 })
	}
	for name, row := range map[string]struct{ first, second func(*world) }{
		"the count is taken back":     {grow, func(w *world) { w.place("1 label:x") }},
		"the fleet is paused":         {grow, func(w *world) { w.edit(func(s *store.State) { s.Cluster.Paused = true }) }},
		"the host enters maintenance": {grow, func(w *world) { w.editHost("h2", enterMaintenance) }},
		"the host is removed":         {grow, func(w *world) { w.edit(func(s *store.State) { s.ForgetHost("h2") }) }},
		"a removal is taken back":     {func(w *world) { w.place("0") }, func(w *world) { w.place("1") }},
		"the daemon that was to move may stay": {
			func(w *world) { w.editHost("h1", unlabel) },
			func(w *world) { w.editHost("h1", label) },
		},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, "1 h1", func(t *testing.T, w *world) {
				w.editHost("h1", label)
				w.editHost("h2", label)
				w.place("1 label:x")
				w.after(time.Minute)
				before := w.state()

				w.overtakeNextCommit(func() { row.second(w) })
				row.first(w)
				w.after(time.Minute)
				assert.Equal(t, before.Counters.Daemon, w.state().Counters.Daemon, "no daemon is assigned")
				assert.Equal(t, before.DaemonsOf(mds), w.state().DaemonsOf(mds))
				assert.Empty(t, w.takeLog())
			})
		})
	}
}

func TestWorkThatAWriteHasOvertakenIsNotDispatched(t *testing.T) {
	for name, write := range map[string]func(*world){
		"the service is paused":       func(w *world) { w.editService("a", func(svc *spec.Service) { svc.Paused = true }) },
		"the fleet is paused":         func(w *world) { w.edit(func(s *store.State) { s.Cluster.Paused = true }) },
		"the host enters maintenance": func(w *world) { w.editHost("h1", enterMaintenance) },
	} {
		t.Run(name, func(t *testing.T) {
			sixHosts(t, "placement: h1\nspec: {command: [v1]}", func(t *testing.T, w *world) {
				// The write lands as the sync that finds the daemon missing is about to store that the service has changed.
				w.overtakeNextCommit(func() { write(w) })
				w.with(func() { clear(w.running["h1"]) })
				w.after(time.Minute)
				assert.Empty(t, w.takeLog())
			})
		})
	}
}

func TestADaemonIsRenderedAgainWhenWhatItReadChanges(t *testing.T) {
	const reader = `placement: h6
spec:
  command: [proxy]
  reload_signal: HUP
  files: [{path: conf, on_change: reload, content: '{{secret "key"}} {{range members "a"}}{{.Host.Addr}}{{end}}'}]`
	const listed = "\nspec: {command: [v1]}"
	for name, row := range map[string]struct {
		write   func(*world)
		reloads bool
	}{
		"a new member":          {func(w *world) { w.apply("placement: h1,h2" + listed) }, true},
		"a member's address":    {func(w *world) { w.editHost("h1", func(h *inventory.Host) { h.Addr = "127.0.0.2" }) }, true},
		"the service's removal": {func(w *world) { w.editService("a", func(svc *spec.Service) { svc.Deleting = true }) }, true},
		"the secret":            {func(w *world) { w.setSecret("key", "second") }, true},
		"another secret":        {func(w *world) { w.setSecret("other", "second") }, false},
	} {
		t.Run(name, func(t *testing.T) {
			sixHosts(t, "placement: h1"+listed, func(t *testing.T, w *world) {
				w.setSecret("key", "first")
				w.applyAs("b", reader)
				w.after(time.Minute)
				require.Equal(t, []string{"start b.h6.0 on h6"}, w.takeLog())

				row.write(w)
				w.after(time.Minute)
				if row.reloads {
					assert.Contains(t, w.takeLog(), "reload b.h6.0 on h6")
				} else {
					assert.Empty(t, w.takeLog())
				}
			})
		})
	}
}

func TestAFleetThatCannotProgressDoesNotSpin(t *testing.T) {
	for name, arrange := range map[string]func(*world){
		"at rest":                 func(*world) {},
		"with a host down":        func(w *world) { w.fault("net h1", sshexec.ErrUnreachable) },
		"with a refused login":    func(w *world) { w.fault("reach h1", sshexec.ErrLogin) },
		"with one in maintenance": func(w *world) { w.editHost("h1", enterMaintenance) },
		"with a refusing gate": func(w *world) {
			w.fault("gate", errFault)
			w.place("1")
		},
		"with a failing release": func(w *world) {
			w.fault("release", errFault)
			w.place("1")
		},
		"paused": func(w *world) {
			w.edit(func(s *store.State) { s.Cluster.Paused = true })
			w.place("5")
		},
	} {
		t.Run(name, func(t *testing.T) {
			scenario(t, "3", func(t *testing.T, w *world) {
				arrange(w)
				w.after(20 * time.Minute)
				syncs, version := w.syncs.Load(), w.state().Version
				time.Sleep(time.Minute)
				assert.Less(t, w.syncs.Load()-syncs, int64(150))
				assert.Equal(t, version, w.state().Version)
			})
		})
	}
}

func TestACommitThatKeepsFailingIsTriedOnceASecond(t *testing.T) {
	scenario(t, "1", func(t *testing.T, w *world) {
		var attempts atomic.Int64
		w.with(func() {
			w.onCommit = func() error {
				// The clock stands still during a busy loop, so that has to end by itself.
				if attempts.Add(1) > 1000 {
					return nil
				}
				return errFault
			}
		})
		w.place("2")
		time.Sleep(time.Minute)
		assert.InDelta(t, 60, attempts.Load(), 2)

		w.with(func() { w.onCommit = nil })
		assert.Equal(t, 2, w.after(time.Minute).Ready)
	})
}

func TestAHostThatAnswersAgainWhileItIsRetiredGetsNoDaemon(t *testing.T) {
	scenario(t, "0", func(t *testing.T, w *world) {
		w.edit(func(s *store.State) {
			h, _ := s.Host("h1")
			h.Status = inventory.Offline
			s.Hosts.Put(h)
			svc, _ := s.Service(mds)
			svc.Placement.Count = new(3)
			s.Services.Put(svc)
		})
		w.after(time.Minute)
		assert.Equal(t, []string{"h2", "h3"}, w.state().Hosts.Keys())
		assert.Empty(t, w.state().DaemonsOn("h1"))
	})
}

func TestALeftoverIsRemovedAsSoonAsItsServiceResumes(t *testing.T) {
	sixHosts(t, "placement: h1\nspec: {command: [v1]}", func(t *testing.T, w *world) {
		w.edit(func(s *store.State) {
			svc, _ := s.Service("a")
			svc.Paused = true
			svc.Placement = spec.Placement{Count: new(0)}
			s.Services.Put(svc)
			s.Daemons.Delete(s.DaemonsOf("a")[0].Key())
		})
		w.after(time.Minute)
		require.Empty(t, w.takeLog())

		w.editService("a", func(svc *spec.Service) { svc.Paused = false })
		synctest.Wait()
		assert.Equal(t, []string{"stop a.h1.0 on h1"}, w.takeLog())
	})
}

func TestAResyncPlansAServiceThatNoNewsHasNamed(t *testing.T) {
	scenario(t, "2", func(t *testing.T, w *world) {
		w.loop.request(func() {
			w.loop.cfg.Resync = time.Minute
			w.loop.resyncAt = time.Now().Add(time.Minute)
			w.loop.view = new(status.View)
		})
		assert.Zero(t, w.after(time.Minute/2).Ready)
		assert.Equal(t, 2, w.after(time.Minute).Ready)
		assert.Empty(t, w.takeLog())
	})
}
