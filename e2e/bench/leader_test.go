//go:build e2e

package bench

import (
	"context"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/api"
	"github.com/orchd/orchd/internal/control"
	"github.com/orchd/orchd/internal/hostapi"
	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/localsock"
	"github.com/orchd/orchd/internal/pki"
	"github.com/orchd/orchd/internal/reconciler"
	"github.com/orchd/orchd/internal/scheduler"
	"github.com/orchd/orchd/internal/services"
	_ "github.com/orchd/orchd/internal/services/drivers" // registers the drivers
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/sshexec"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
	"github.com/orchd/orchd/internal/supervisor"
)

// leader is the real API, control and reconciler in this process. Only Raft and the hosts are stood in for.
type leader struct {
	b      *testing.B
	store  *countingStore
	loop   *reconciler.Reconciler
	hosts  map[string]*obedientHost
	vault  *store.Vault
	socket string
	stop   func()
}

// newLeader stores the fleet, and has all of its daemons running on the hosts.
func newLeader(b *testing.B, fleet scheduler.Input) *leader {
	l := &leader{b: b, store: &countingStore{memory: store.NewMemory()}, hosts: map[string]*obedientHost{}, socket: localsock.Path(b.TempDir())}
	l.vault = store.NewVault(pki.NewSealingKey(), l.store.Watch)
	l.deploy(fleet)
	return l
}

// start returns once the leader has observed every host.
func (l *leader) start() {
	b, vault := l.b, l.vault
	log := slog.New(slog.DiscardHandler)
	term, end := context.WithCancel(b.Context())
	l.loop = reconciler.New(term, reconciler.Config{
		Store: l.store, Drivers: services.Drivers(), Vault: vault, Log: log,
		Connect: func(h inventory.Host, onDrop func()) reconciler.Machine {
			l.hosts[h.Name].onDrop = onDrop
			return l.hosts[h.Name]
		},
	})
	verbs := control.New(control.Config{Store: l.store, Vault: vault, Log: log})
	handler := api.New(api.Config{Control: verbs, Store: l.store, Log: log, Fleet: func() api.Fleet { return l.loop }})
	server := &http.Server{ReadHeaderTimeout: time.Minute, Handler: handler}
	listener, err := localsock.Listen(l.socket)
	require.NoError(b, err)
	var running sync.WaitGroup
	running.Go(l.loop.Run)
	running.Go(func() { _ = server.Serve(listener) }) // it ends with Close
	l.stop = func() {
		end()
		server.Close()
		running.Wait()
	}
	l.until(func(view *status.View) bool {
		return !slices.ContainsFunc(view.State.Hosts.Keys(), func(h string) bool { return view.Host(h).State != status.HostOnline })
	})
}

func (l *leader) deploy(fleet scheduler.Input) {
	require.NoError(l.b, l.store.Update(l.b.Context(), func(state *store.State) error {
		state.Cluster.Format = store.Format
		for _, h := range fleet.Hosts {
			state.Hosts.Put(h.Host)
			l.hosts[h.Name] = &obedientHost{daemons: map[string]hostapi.Observed{}}
		}
		for _, svc := range fleet.Services {
			state.Services.Put(state.Revise(time.Now(), svc.Service, "the benchmark"))
		}
		for _, d := range fleet.Daemons {
			state.Counters.Daemon++
			d.ID, d.Stage = state.Counters.Daemon, spec.StageDeployed
			state.Daemons.Put(d.Daemon)
		}
		return nil
	}))
	state := l.store.State()
	world := services.NewWorld(state, l.vault)
	for d := range state.Daemons.All() {
		h, _ := state.Host(d.Host)
		process := world.Render(services.Of(state.ServiceOf(d)), d, nil).Process
		l.hosts[d.Host].run(d, supervisor.DigestOf(process, supervisor.ManifestFormat), supervisor.InputsOf(h, nil))
	}
}

// until returns the first view that meets the condition.
func (l *leader) until(met func(*status.View) bool) *status.View {
	ctx, cancel := context.WithTimeout(l.b.Context(), patience)
	defer cancel()
	for seen := uint64(0); ; {
		view, err := l.loop.NextView(ctx, seen)
		require.NoError(l.b, err)
		if met(view) {
			return view
		}
		seen = view.Seq
	}
}

// untilReady waits until the service has just so many daemons, all ready, and nothing left to do.
func (l *leader) untilReady(service string, count int) {
	l.until(func(view *status.View) bool {
		summary := view.Service(service)
		return summary.Ready == count && len(summary.Members) == count && summary.Progress == spec.Done
	})
}

// countingStore is a leader's store with no Raft, which counts the commits of two kinds.
type countingStore struct {
	control.Store
	memory *store.Memory
	// labelled commits have changed hosts, and planned ones have assigned daemons.
	labelled, planned atomic.Int64
}

func (s *countingStore) Watch() (store.State, <-chan struct{}) { return s.memory.Watch() }

func (s *countingStore) State() store.State {
	state, _ := s.Watch()
	return state
}

func (*countingStore) VerifyLeader() error { return nil }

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

// obedientHost does whatever it is told to, at once. The loop has one call in flight for each host.
type obedientHost struct {
	reconciler.Machine
	daemons     map[string]hostapi.Observed
	unreachable atomic.Bool
	onDrop      func()
}

func (*obedientHost) Close() {}

func (h *obedientHost) Observe(context.Context, hostapi.Query) (hostapi.Report, error) {
	if h.unreachable.Load() {
		return hostapi.Report{}, sshexec.ErrUnreachable
	}
	return hostapi.Report{Daemons: h.daemons}, nil
}

func (h *obedientHost) Apply(ctx context.Context, batch hostapi.Batch, query hostapi.Query) (hostapi.Report, error) {
	h.daemons = maps.Clone(h.daemons)
	for _, gone := range batch.Remove {
		delete(h.daemons, gone.Daemon)
	}
	for _, in := range batch.Install {
		h.run(in.Daemon, in.Digest, in.Inputs)
	}
	return h.Observe(ctx, query)
}

func (h *obedientHost) run(d spec.Daemon, digest hostapi.Digest, inputs string) {
	h.daemons[d.Name] = hostapi.Observed{
		ID: d.ID, Revision: d.Revision, Format: supervisor.ManifestFormat, Digest: digest, Inputs: inputs,
		Enabled: true, State: hostapi.Running, PID: d.Revision,
	}
}
