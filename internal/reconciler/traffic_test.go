package reconciler

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/lifecycle"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/sshexec"
	"github.com/orchd/orchd/internal/store"
)

const (
	proxy     = "lb.h6.0"
	proxySpec = `placement: {hosts: [h6]}
spec: {command: [lb], health: {tcp: 81}, files: [{path: conf, on_change: reload, content: '%s{{range ready "a"}} {{.Name}}{{end}}'}]}`
)

func backends(count, version int, more string) string {
	return fmt.Sprintf("placement: %d\nupdate: {monitor: 0}\nspec: {command: [v%d], health: {tcp: 80}, %s}", count, version, more)
}

// behindProxy runs three daemons of "a", on h1 to h3.
func behindProxy(t *testing.T, run func(t *testing.T, w *world)) {
	sixHosts(t, backends(3, 1, ""), func(t *testing.T, w *world) {
		w.applyAs("lb", fmt.Sprintf(proxySpec, ""))
		w.after(time.Minute)
		require.Len(t, w.listed(), 3)
		w.takeLog()
		run(t, w)
	})
}

func (w *world) listed() (names []string) {
	w.with(func() { names = strings.Fields(w.files[proxy]) })
	return names
}

func (w *world) restartFirst() {
	w.edit(func(s *store.State) { s.Daemons.Put(lifecycle.Restarted(s.DaemonsNamed("a.h1.0")[0])) })
}

func TestADaemonLeavesTheListAndDrainsBeforeItStops(t *testing.T) {
	for name, cause := range map[string]func(*world){
		"a rollout": func(w *world) { w.apply(backends(3, 2, "")) },
		"a restart": func(w *world) { w.restartFirst() },
		"a removal": func(w *world) {
			w.edit(func(s *store.State) { s.Dismiss(time.Now(), s.DaemonsNamed("a.h1.0")[0], lifecycle.Removal{}) })
		},
		"maintenance": func(w *world) { w.editHost("h1", func(h *inventory.Host) { h.Status = inventory.Maintenance }) },
	} {
		t.Run(name, func(t *testing.T) {
			behindProxy(t, func(t *testing.T, w *world) {
				cause(w)
				w.after(4900 * time.Millisecond)
				assert.NotContains(t, w.listed(), "a.h1.0")
				assert.Empty(t, w.stops())
				w.after(time.Second)
				assert.Equal(t, []string{"h1"}, w.stops())
			})
		})
	}
}

func TestDrainIsNoRevisionAndHoldsWithNoProxy(t *testing.T) {
	sixHosts(t, backends(3, 1, ""), func(t *testing.T, w *world) {
		w.apply(backends(3, 1, "stop: {drain: 1m}"))
		w.after(pastEveryTimer)
		w.restartFirst()
		w.after(59 * time.Second)
		assert.Empty(t, w.stops())
		w.after(2 * time.Second)
		assert.Equal(t, []string{"h1"}, w.stops())
	})
}

func TestADaemonReturnsToTheListOnlyOnceItIsReady(t *testing.T) {
	behindProxy(t, func(t *testing.T, w *world) {
		w.fault("ready a.h1.0", errFault)
		w.restartFirst()
		w.after(time.Minute)
		assert.Equal(t, []string{"a.h2.1", "a.h3.2"}, w.listed())
		w.fault("ready a.h1.0", nil)
		w.after(10 * time.Second)
		assert.Len(t, w.listed(), 3)
	})
}

func TestFailingChecksShortenTheListButNeverEmptyIt(t *testing.T) {
	behindProxy(t, func(t *testing.T, w *world) {
		w.fault("ready a.h1.0", errFault)
		w.fault("ready a.h2.1", errFault)
		w.after(2 * time.Minute)
		assert.Equal(t, []string{"a.h3.2"}, w.listed())
		w.fault("ready a.h3.2", errFault)
		w.after(2 * time.Minute)
		assert.Len(t, w.listed(), 3)
		w.fault("ready a.h2.1", nil)
		w.after(time.Minute)
		assert.Equal(t, []string{"a.h2.1"}, w.listed())
	})
}

func TestTroubleInTheControlPlaneChangesNoList(t *testing.T) {
	behindProxy(t, func(t *testing.T, w *world) {
		w.fault("ready a.h2.1", errFault)
		w.after(2 * time.Minute)
		w.takeLog()
		w.fault("reach h1", sshexec.ErrUnreachable)
		w.fault("reach h2", sshexec.ErrUnreachable)
		w.after(2 * time.Minute)
		w.elect()
		w.after(5 * time.Minute)
		assert.Equal(t, []string{"a.h1.0", "a.h3.2"}, w.listed())
		assert.Empty(t, w.takeLog())
	})
}

func TestAProxyThatCannotBeReachedHoldsAStopUpOnlyForAWhile(t *testing.T) {
	behindProxy(t, func(t *testing.T, w *world) {
		w.fault("reach h6", sshexec.ErrUnreachable)
		w.restartFirst()
		assert.Contains(t, w.after(29*time.Second).Reason, "waiting for lb.h6.0 to drop it")
		assert.Empty(t, w.stops())
		w.after(7 * time.Second)
		assert.Equal(t, []string{"h1"}, w.stops())
	})
}

func TestNoListedDaemonIsEverStopped(t *testing.T) {
	for seed := range uint64(25) {
		behindProxy(t, func(t *testing.T, w *world) {
			random := rand.New(rand.NewPCG(seed, 0))
			w.with(func() {
				w.onStop = func(name string) {
					assert.NotContains(t, strings.Fields(w.files[proxy]), name, "seed %d", seed)
				}
			})
			for range 30 {
				host := fmt.Sprint("h", 1+random.IntN(5))
				switch random.IntN(6) {
				case 0, 1:
					w.apply(backends(1+random.IntN(5), random.IntN(3), "stop: {drain: 0}"))
				case 2:
					w.elect()
				case 3:
					w.applyAs("lb", fmt.Sprintf(proxySpec, fmt.Sprint("edit", random.IntN(3))))
				case 4:
					w.fault("revision 2", []error{nil, errFault}[random.IntN(2)])
				case 5:
					w.editHost(host, func(h *inventory.Host) { h.Status = []inventory.Status{"", inventory.Draining}[random.IntN(2)] })
				}
				w.after(time.Duration(random.IntN(3000)) * time.Millisecond)
			}
		})
	}
}

func TestARevisionOfReloadFilesReloadsInTurnAndRestartsNothing(t *testing.T) {
	withFile := func(content, command string) string {
		return fmt.Sprintf("placement: 3\nupdate: {min_ready: 10s}\nspec: {command: [%s], files: [{path: conf, on_change: reload, content: %s}]}", command, content)
	}
	sixHosts(t, withFile("one", "v1"), func(t *testing.T, w *world) {
		w.applyAs("lb", fmt.Sprintf(proxySpec, ""))
		w.after(time.Minute)
		w.takeLog()
		w.apply(withFile("two", "v1"))
		w.after(9 * time.Second)
		assert.Equal(t, []string{"reload a.h1.0 on h1"}, w.takeLog())
		w.elect()
		assert.Equal(t, spec.Done, w.after(time.Minute).Progress)
		assert.Equal(t, []string{"reload a.h2.1 on h2", "reload a.h3.2 on h3"}, w.takeLog(), "and none left the proxy's list")

		// A restart that overtakes a reload is still one.
		w.apply(withFile("three", "v1"))
		w.after(time.Second)
		w.apply(withFile("three", "v2"))
		assert.Equal(t, spec.Done, w.after(5*time.Minute).Progress)
		assert.Equal(t, []string{"h1", "h2", "h3"}, w.stops())
	})
}

func TestAHungDaemonIsRestartedWithBackOff(t *testing.T) {
	sixHosts(t, "placement: 3\nupdate: {monitor: 0, deadline: 1s}\nspec: {command: [v1], health: {tcp: 80, restart_after: 2m}}", func(t *testing.T, w *world) {
		w.fault("ready a.h2.1", errFault)
		var minutes []int
		for minute := range 20 {
			if w.after(time.Minute); len(w.stops()) > 0 {
				minutes = append(minutes, minute)
			}
		}
		require.Len(t, minutes, 3)
		assert.Equal(t, []int{4, 8}, []int{minutes[1] - minutes[0], minutes[2] - minutes[1]})
	})
}

func TestAnOutageOfADependencyRestartsNoMoreThanTheBudget(t *testing.T) {
	sixHosts(t, "placement: 6\nupdate: {monitor: 0, max_unavailable: 34%}\nspec: {command: [v1], health: {tcp: 80, restart_after: 1m}}", func(t *testing.T, w *world) {
		w.fault("revision 1", errFault)
		w.after(time.Hour)
		restarted := slices.Compact(slices.Sorted(slices.Values(w.stops())))
		assert.NotEmpty(t, restarted)
		assert.LessOrEqual(t, len(restarted), 2)
		w.fault("revision 1", nil)
		assert.Equal(t, 6, w.after(time.Minute).Ready)
	})
}

func TestAChangeIsDoneOnlyOnceTheProxyHasIt(t *testing.T) {
	behindProxy(t, func(t *testing.T, w *world) {
		w.apply(backends(4, 1, ""))
		// After this reload, the next has to wait.
		w.after(800 * time.Millisecond)
		w.applyAs("lb", fmt.Sprintf(proxySpec, "edited"))
		for progress := spec.Working; progress != spec.Done; {
			progress = w.after(10 * time.Millisecond).Progress
		}
		assert.Contains(t, w.listed(), "a.h4.3")

		w.editService("lb", func(svc *spec.Service) { svc.Paused = true })
		w.apply(backends(5, 1, ""))
		assert.Equal(t, spec.Done, w.after(5*time.Second).Progress, "a proxy that will not catch up is not waited for")
	})
}
