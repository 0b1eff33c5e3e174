package status

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/lifecycle"
	"github.com/orchd/orchd/internal/quantity"
	"github.com/orchd/orchd/internal/scheduler"
	_ "github.com/orchd/orchd/internal/services/drivers" // registers the drivers
	"github.com/orchd/orchd/internal/services/generic"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/store"
)

var (
	serviceNames = []string{"a", "b", "c", "d", "e", "f", "g"}
	hostNames    = []string{"h1", "h2", "h3", "h4", "h5"}
	epoch        = time.Unix(1_700_000_000, 0)
)

// fleet is a store with a view that follows it, one write at a time.
type fleet struct {
	*rand.Rand
	t     *testing.T
	store *store.Memory
	facts Facts
	view  *View
	// observed is the news that comes from a change in the facts.
	observed News
}

func newFleet(t *testing.T, seed uint64) *fleet {
	f := &fleet{Rand: rand.New(rand.NewPCG(seed, 1)), t: t, store: store.NewMemory(), view: new(View)}
	f.write(func(s *store.State) {
		s.Cluster.Format = store.Format
		for _, name := range hostNames {
			h := inventory.NewHost(name)
			h.Capacity.Memory = 6 << 30
			s.Hosts.Put(h)
			f.facts.SetHost(name, Host{State: HostOnline})
		}
	})
	return f
}

func (f *fleet) write(edit func(*store.State)) {
	f.observed = News{Services: store.Names{}}
	require.NoError(f.t, f.store.Update(f.t.Context(), func(s *store.State) error {
		edit(s)
		return nil
	}))
	state, _ := f.store.Watch()
	news := NewsOf(state.ChangesSince(f.view.State))
	news.Fleet = news.Fleet || f.observed.Fleet
	maps.Copy(news.Services, f.observed.Services)
	f.view = f.view.Next(state, f.facts, news)
}

func oneOf[T any](f *fleet, choices ...T) T { return choices[f.IntN(len(choices))] }

func (f *fleet) oneIn(n int) bool { return f.IntN(n) == 0 }

func (f *fleet) putService(s *store.State) {
	config := generic.Config{Command: []string{oneOf(f, "v1", "v2")}, Stateful: f.oneIn(4)}
	config.Ports = oneOf(f, nil, nil, map[string]int{"x": 80}, map[string]int{"x": 81}, map[string]int{"x": 83}, map[string]int{"x": 78, "y": 79})
	config.Resources.Memory = oneOf[quantity.Bytes](f, 0, 0, 1<<30, 3<<30)
	config.Requires.Sysctls = oneOf(f, nil, nil, nil, nil, spec.Sysctls{"a.b": "1"}, spec.Sysctls{"a.b": "2"})
	placement := spec.Placement{Count: new(f.IntN(8)), MaxPerHost: oneOf(f, 0, 0, 1, 3), MaxPerRack: oneOf(f, 0, 0, 0, 2)}
	switch f.IntN(8) {
	case 0:
		placement = spec.Placement{Label: inventory.Label{Key: "x"}, CountPerHost: f.IntN(4)}
	case 1:
		placement.Hosts = []string{oneOf(f, hostNames...)}
	case 2:
		placement.Spread = spec.Strict
	}
	name := oneOf(f, serviceNames...)
	if avoided := oneOf(f, serviceNames...); avoided != name && f.oneIn(4) {
		placement.Avoid = []string{avoided}
	}
	svc := spec.Service{Type: name, Config: config, Placement: placement, Unmanaged: f.oneIn(10), Deleting: f.oneIn(10), Paused: f.oneIn(15)}
	s.Services.Put(s.Revise(epoch, svc, ""))
}

func (f *fleet) forgetService(s *store.State) {
	if name := oneOf(f, serviceNames...); len(s.DaemonsOf(name)) == 0 {
		s.ForgetService(name)
	}
}

func (f *fleet) editHost(s *store.State) {
	h := inventory.NewHost(oneOf(f, hostNames...))
	h.Rack = oneOf(f, "", "r1", "r2")
	h.Labels = oneOf(f, nil, map[string]string{"x": ""}, map[string]string{"a": ""})
	h.Capacity.Memory = oneOf[quantity.Bytes](f, 0, 2<<30, 4<<30)
	h.Status = oneOf(f, h.Status, h.Status, h.Status, inventory.Maintenance)
	s.Hosts.Put(h)
	if len(s.DaemonsOn(h.Name)) == 0 && f.oneIn(3) {
		s.ForgetHost(h.Name)
	}
}

func (f *fleet) observeHost(*store.State) {
	f.facts.SetHost(oneOf(f, hostNames...), Host{State: oneOf(f, HostOnline, HostOnline, HostOnline, HostOffline)})
	f.observed.Fleet = true
}

func (f *fleet) observeDaemons(s *store.State) {
	name := oneOf(f, serviceNames...)
	statuses := map[spec.DaemonID]lifecycle.Status{}
	for _, d := range s.DaemonsOf(name) {
		ready := lifecycle.Status{State: spec.DaemonRunning, Progress: spec.Done, PID: 1, Installed: true, Health: spec.Health{Alive: true}}
		statuses[d.ID] = oneOf(f, ready, ready, lifecycle.Status{Progress: spec.Working}, lifecycle.Status{Lost: true}, lifecycle.Status{RestartDue: true})
	}
	f.facts.SetService(name, ServiceFacts{Daemons: statuses})
	f.observed.Services.Add(name)
}

func (f *fleet) anyVolume() spec.Volume {
	v := spec.Volume{ID: spec.DaemonID(1000 + f.UintN(10)), Service: oneOf(f, serviceNames...), Ordinal: f.IntN(4), Host: oneOf(f, hostNames...)}
	v.Path = fmt.Sprint("/", v.Service, v.Ordinal)
	v.Fate = oneOf(f, spec.Retire, spec.Purge, spec.Fenced, spec.Released)
	return v
}

func (f *fleet) editVolume(s *store.State) {
	if keys := s.Volumes.Keys(); len(keys) > 0 && f.oneIn(2) {
		s.Volumes.Delete(oneOf(f, keys...))
	} else {
		s.Volumes.Put(f.anyVolume())
	}
}

func (f *fleet) observeOrphan(*store.State) {
	found := []store.Orphan{{Volume: f.anyVolume()}}
	for _, orphan := range slices.Concat(f.facts.Orphans, found) {
		f.observed.Services.Add(orphan.Service)
	}
	f.facts.Orphans = found
}

// takeSteps takes the due and gated steps of some services, and ends the removals under way in those.
func (f *fleet) takeSteps(s *store.State) {
	for _, name := range s.ServiceNames() {
		if f.oneIn(3) {
			continue
		}
		summary := f.view.Service(name)
		for _, d := range summary.Members {
			if d.Going() {
				s.Forget(epoch, d)
			}
		}
		for _, step := range slices.Concat(summary.Due, summary.Gated) {
			switch step.Action {
			case scheduler.Add:
				s.Assign(epoch, step.Daemon, step.Reason)
			case scheduler.Update:
				s.Restart(epoch, step.Daemon, step.Reason)
			case scheduler.Remove:
				s.Dismiss(epoch, step.Daemon, lifecycle.Removal{})
			}
		}
	}
}

func (f *fleet) recordStatus(s *store.State) {
	name := oneOf(f, serviceNames...)
	s.SetStatus(epoch, name, f.view.Service(name).Target, "")
}

func TestAViewThatFollowsTheNewsEqualsOneOfTheWholeState(t *testing.T) {
	for seed := range uint64(25) {
		f := newFleet(t, seed)
		edits := []func(*store.State){
			f.putService, f.putService, f.putService, f.takeSteps, f.takeSteps, f.takeSteps, f.takeSteps, f.forgetService,
			f.editHost, f.observeHost, f.observeDaemons, f.editVolume, f.observeOrphan, f.recordStatus,
		}
		for i := range 80 {
			f.write(oneOf(f, edits...))
			whole := NewView(f.view.State, f.facts)
			for _, name := range serviceNames {
				require.Equal(t, whole.Service(name), f.view.Service(name), "seed %d, edit %d, service %s", seed, i, name)
			}
			require.Equal(t, whole.Warnings, f.view.Warnings, "seed %d, edit %d", seed, i)
			for _, h := range whole.placement.roster.Hosts() {
				load, use := whole.placement.roster.Load(h.Name)
				keptLoad, keptUse := f.view.placement.roster.Load(h.Name)
				require.Equal(t, load, keptLoad, "the load on %s", h.Name)
				require.Equal(t, use, keptUse, "the resources used on %s", h.Name)
			}
			require.Equal(t, whole.placement.wanted, f.view.placement.wanted, "seed %d, edit %d", seed, i)
		}
	}
}

func TestAnEditReplansOnlyTheServicesThatItMayAffect(t *testing.T) {
	put := func(name string, count, port int, avoid ...string) func(*store.State) {
		return func(s *store.State) {
			config := generic.Config{Command: []string{"run"}, Ports: map[string]int{"x": port}}
			svc := spec.Service{Type: name, Config: config, Placement: spec.Placement{Count: &count, Avoid: avoid}}
			s.Services.Put(s.Revise(epoch, svc, ""))
		}
	}
	for name, row := range map[string]struct {
		edit func(*store.State)
		want []string
	}{
		"one that shares nothing":  {put("a", 2, 70), []string{"a"}},
		"one that shares a port":   {put("b", 2, 80), []string{"b", "c"}},
		"one that gives up a port": {put("b", 1, 60), []string{"b", "c"}},
		"one that takes a port":    {put("f", 1, 70), []string{"a", "f"}},
		"one that is avoided":      {put("e", 2, 100), []string{"d", "e"}},
		"a token":                  {func(s *store.State) { s.Tokens.Put(store.Token{Hash: "x"}) }, nil},
		"a host":                   {func(s *store.State) { s.Hosts.Put(inventory.NewHost("h6")) }, []string{"a", "b", "c", "d", "e"}},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFleet(t, 0)
			for _, service := range []func(*store.State){put("a", 1, 70), put("b", 1, 80), put("c", 1, 80), put("d", 1, 90, "e"), put("e", 1, 100)} {
				f.write(service)
				f.write(func(s *store.State) {
					for _, name := range s.ServiceNames() {
						for _, step := range f.view.Service(name).Due {
							s.Assign(epoch, step.Daemon, step.Reason)
						}
					}
				})
			}
			f.write(row.edit)
			assert.Equal(t, row.want, f.view.Replanned)
		})
	}
}
