//go:build e2e

package bench

import (
	"context"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/orchd/orchd/internal/api"
	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/client"
	"github.com/orchd/orchd/internal/control"
	"github.com/orchd/orchd/internal/hostapi"
	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/localsock"
	"github.com/orchd/orchd/internal/pki"
	"github.com/orchd/orchd/internal/reconciler"
	"github.com/orchd/orchd/internal/scheduler"
	"github.com/orchd/orchd/internal/scheduler/schedulertest"
	"github.com/orchd/orchd/internal/services"
	_ "github.com/orchd/orchd/internal/services/drivers" // registers the drivers
	"github.com/orchd/orchd/internal/services/generic"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/spec/specfile"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
	"github.com/orchd/orchd/internal/supervisor"
)

const burstSize = 100

// countingStore is a leader's store with no Raft, which counts the commits of two kinds.
type countingStore struct {
	control.Store
	memory *store.Memory
	// labelled commits have changed hosts, and planned ones have assigned daemons.
	labelled, planned atomic.Int64
}

func (s *countingStore) Watch() (store.State, <-chan struct{}) { return s.memory.Watch() }
func (s *countingStore) State() store.State                    { state, _ := s.Watch(); return state }
func (*countingStore) VerifyLeader() error                     { return nil }

func (s *countingStore) Update(ctx context.Context, edit func(*store.State) error) error {
	return s.memory.Update(ctx, func(state *store.State) error {
		before := *state
		err := edit(state)
		if err == nil && !state.Hosts.Same(before.Hosts) {
			s.labelled.Add(1)
		}
		if err == nil && state.Counters.Daemon > before.Counters.Daemon {
			s.planned.Add(1)
		}
		return err
	})
}

// obedientHost runs whatever it is told to, at once. The loop has one call in flight for each host.
type obedientHost struct {
	reconciler.Machine
	daemons map[string]hostapi.Observed
}

func (*obedientHost) Close() {}

func (h *obedientHost) Observe(context.Context, hostapi.Query) (hostapi.Report, error) {
	return hostapi.Report{Daemons: h.daemons}, nil
}

func (h *obedientHost) Apply(ctx context.Context, batch hostapi.Batch, query hostapi.Query) (hostapi.Report, error) {
	for _, in := range batch.Install {
		h.daemons = maps.Clone(h.daemons)
		h.run(in.Daemon, in.Digest, in.Inputs)
	}
	return h.Observe(ctx, query)
}

func (h *obedientHost) run(d spec.Daemon, digest hostapi.Digest, inputs string) {
	h.daemons[d.Name] = hostapi.Observed{
		ID: d.ID, Revision: d.Revision, Format: supervisor.ManifestFormat, Digest: digest, Inputs: inputs, Enabled: true, State: hostapi.Running, PID: 1,
	}
}

// settle stores the planner's fleet with every daemon running, and a service that goes wherever the label "burst" is.
func settle(b *testing.B, s *countingStore, vault *store.Vault) map[string]*obedientHost {
	fleet, hosts := schedulertest.Settled(schedulertest.Fleet(plannedHosts, plannedRacks, manyServices, plannedDaemons)), map[string]*obedientHost{}
	extra, err := specfile.Read(specfile.Source{Text: []byte("{service_type: extra, placement: {label: burst}, spec: {command: x}, update: {min_ready: 0s}}")})
	require.NoError(b, err)
	require.NoError(b, s.Update(b.Context(), func(state *store.State) error {
		state.Cluster.Format = store.Format
		for _, h := range fleet.Hosts {
			state.Hosts.Put(h.Host)
			hosts[h.Name] = &obedientHost{daemons: map[string]hostapi.Observed{}}
		}
		for _, svc := range append(fleet.Services, scheduler.Service{Service: extra.Services[0].Value}) {
			state.Services.Put(state.Revise(time.Now(), svc.Service, "the benchmark"))
		}
		for _, d := range fleet.Daemons {
			state.Counters.Daemon++
			d.ID, d.Stage = state.Counters.Daemon, spec.StageDeployed
			state.Daemons.Put(d.Daemon)
		}
		return nil
	}))
	world := services.NewWorld(s.State(), vault)
	for d := range s.State().Daemons.All() {
		h, _ := s.State().Hosts.Get(d.Host)
		hosts[d.Host].run(d, supervisor.DigestOf(world.Render(generic.Driver{}, d, nil).Process, supervisor.ManifestFormat), supervisor.InputsOf(h, nil))
	}
	return hosts
}

// BenchmarkBurst labels many hosts at once through the real API and loop. Only Raft and the hosts are stood in for.
func BenchmarkBurst(b *testing.B) {
	s, log := &countingStore{memory: store.NewMemory()}, slog.New(slog.DiscardHandler)
	vault := store.NewVault(pki.NewSealingKey(), s.Watch)
	hosts := settle(b, s, vault)
	loop := reconciler.New(b.Context(), reconciler.Config{
		Store: s, Drivers: services.Drivers(), Vault: vault, Log: log, Connect: func(h inventory.Host, _ func()) reconciler.Machine { return hosts[h.Name] },
	})
	go loop.Run()
	socket := localsock.Path(b.TempDir())
	listener, err := localsock.Listen(socket)
	require.NoError(b, err)
	verbs := control.New(control.Config{Store: s, Vault: vault, Log: log})
	server := &http.Server{ReadHeaderTimeout: time.Minute, Handler: api.New(api.Config{Control: verbs, Store: s, Log: log, Fleet: func() api.Fleet { return loop }})}
	go server.Serve(listener) //nolint:errcheck // it ends with Close
	defer server.Close()
	running := func(count int) func() bool {
		return func() bool {
			view, err := loop.View(b.Context())
			require.NoError(b, err)
			return view.Service("extra").Ready == count && view.Service("extra").Progress == spec.Done
		}
	}
	timed("burst: a new leader sees every host", func() {
		await(b, "every host to be seen", func() bool {
			view, err := loop.View(b.Context())
			require.NoError(b, err)
			return !slices.ContainsFunc(view.State.Hosts.Keys(), func(h string) bool { return view.Host(h).State != status.HostOnline })
		})
	})
	await(b, "a first plan", running(0))
	names := slices.Sorted(maps.Keys(hosts))
	for round := range *repeats {
		labelled, planned := s.labelled.Load(), s.planned.Load()
		timed("burst: until its daemons run", func() {
			var burst errgroup.Group
			for _, name := range names[round*burstSize:][:burstSize] {
				burst.Go(func() error {
					c := client.NewLocal(socket)
					defer c.Close()
					_, err := c.EditHost(b.Context(), name, apiv1.HostEdit{Labels: []string{"burst"}}, client.ChangeOptions{})
					return err
				})
			}
			require.NoError(b, burst.Wait())
			await(b, "the daemons that the labels ask for", running((round+1)*burstSize))
		})
		record("burst: commits of the labels", "", float64(s.labelled.Load()-labelled))
		record("burst: new plans", "", float64(s.planned.Load()-planned))
	}
	judge(goal{Figure: "burst: new plans", Bound: 1})
}
