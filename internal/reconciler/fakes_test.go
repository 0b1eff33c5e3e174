package reconciler

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/orchd/orchd/internal/hostapi"
	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/pki"
	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/services/ceph"
	_ "github.com/orchd/orchd/internal/services/drivers" // registers the drivers
	"github.com/orchd/orchd/internal/services/generic"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/sshexec"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
)

func TestMain(m *testing.M) {
	// Under synctest's clock the goroutines take turns, so a second thread would only be woken and put to sleep.
	runtime.GOMAXPROCS(1)
	goleak.VerifyTestMain(m)
}

const mds = "mds.fs"

// pastEveryTimer outlasts the default replace_after and deadline together, and so any back-off too.
const pastEveryTimer = 20 * time.Minute

// world is a store, hosts and a driver in memory, for tests under synctest's clock.
type world struct {
	*store.Memory
	t    *testing.T
	loop *Reconciler
	stop func()
	key  pki.SealingKey
	// syncs counts those of every leader.
	syncs atomic.Int64

	mu sync.Mutex
	// running has each host's daemons, and log every start, stop and fence.
	running map[string]map[string]hostapi.Observed
	keys    map[string]bool
	log     []string
	// faults fail a named step: "reach h1" (SSH), "net h1" (all), "reply h1", "hang h1", "ready NAME", "observe", "gate", "release", "configure", "hook",
	// "lock h1" (the package lock), "package NAME".
	faults map[string]error
	// absent has the packages that a host lacks, as "h1 NAME".
	absent map[string]bool
	// files has the content of each daemon's last file.
	files map[string]string
	// onStop runs before a process is stopped, with the world locked.
	onStop func(daemon string)
	active string
	asked  [][]string
	pids   int
	// settings are those that the driver follows.
	settings string
	// watched is the service that after returns.
	watched string
	// onCommit runs before each of the leader's writes, and may fail it. onRender runs in the fake driver's Render.
	onCommit func() error
	onRender func()
	yard     tendedYard
}

func newWorld(t *testing.T, hosts ...string) *world {
	w := &world{
		Memory: store.NewMemory(), t: t, watched: mds, key: pki.NewSealingKey(),
		running: map[string]map[string]hostapi.Observed{}, keys: map[string]bool{}, faults: map[string]error{},
		files: map[string]string{},
	}
	w.edit(func(s *store.State) { s.Cluster.Format = store.Format })
	for _, name := range hosts {
		w.running[name] = map[string]hostapi.Observed{}
		w.edit(func(s *store.State) { s.Hosts.Put(inventory.NewHost(name)) })
	}
	w.elect()
	t.Cleanup(func() { w.stop() })
	return w
}

// elect replaces the leader by one that remembers nothing.
func (w *world) elect() {
	if w.stop != nil {
		w.stop()
	}
	term, end := context.WithCancel(context.Background())
	w.loop = New(term, Config{
		Store: leaderStore{w}, Vault: store.NewVault(w.key, w.Watch), Drivers: w.drivers(), Log: slog.New(slog.DiscardHandler),
		Connect: func(h inventory.Host, _ func()) Machine { return fakeMachine{world: w, host: h.Name} },
		Synced:  func(time.Duration, int) { w.syncs.Add(1) },
	})
	var running sync.WaitGroup
	running.Go(w.loop.Run)
	w.stop = func() { end(); running.Wait() }
}

// leaderStore is the world's store as the leader uses it.
type leaderStore struct{ *world }

func (s leaderStore) Update(ctx context.Context, edit func(*store.State) error) error {
	var hook func() error
	s.with(func() { hook = s.onCommit })
	if hook != nil {
		if err := hook(); err != nil {
			return err
		}
	}
	return s.Memory.Update(ctx, edit)
}

func (w *world) state() store.State {
	state, _ := w.Watch()
	return state
}

func (w *world) editHost(name string, edit func(*inventory.Host)) {
	w.edit(func(s *store.State) {
		if h, enrolled := s.Host(name); enrolled {
			edit(&h)
			s.Hosts.Put(h)
		}
	})
}

func (w *world) editService(name string, edit func(*spec.Service)) {
	w.edit(func(s *store.State) {
		if svc, exists := s.Service(name); exists {
			edit(&svc)
			s.Services.Put(svc)
		}
	})
}

func (w *world) setSecret(name, value string) {
	w.edit(func(s *store.State) { s.SetSecret(time.Now(), w.key, name, []byte(value)) })
}

func (w *world) edit(edit func(*store.State)) {
	require.NoError(w.t, w.Update(context.Background(), func(s *store.State) error { edit(s); return nil }))
}

func (w *world) place(placement string) {
	p, err := spec.ParsePlacement(placement)
	require.NoError(w.t, err)
	w.edit(func(s *store.State) {
		s.Services.Put(spec.Service{Type: "mds", ID: "fs", Config: ceph.MDSConfig{}, Placement: p})
	})
}

// after lets time pass, and returns the service as it is then.
func (w *world) after(d time.Duration) status.Service {
	time.Sleep(d)
	view, err := w.loop.View(context.Background())
	require.NoError(w.t, err)
	return view.Service(w.watched)
}

func (w *world) with(change func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	change()
}

func (w *world) fault(step string, err error) { w.with(func() { w.faults[step] = err }) }

func (w *world) takeLog() (log []string) {
	w.with(func() { log, w.log = w.log, nil })
	return log
}

// exist lists what runs, which must be just what has a key.
func (w *world) exist() (names []string) {
	w.with(func() {
		for _, daemons := range w.running {
			names = slices.AppendSeq(names, maps.Keys(daemons))
		}
		slices.Sort(names)
		require.Equal(w.t, names, slices.Sorted(maps.Keys(w.keys)))
	})
	return names
}

type fakeMachine struct {
	Machine
	world *world
	host  string
}

func (fakeMachine) Close() {}

func (m fakeMachine) Observe(ctx context.Context, _ hostapi.Query) (hostapi.Report, error) {
	return m.roundTrip(ctx, func() {})
}

func (m fakeMachine) Apply(ctx context.Context, batch hostapi.Batch, _ hostapi.Query) (hostapi.Report, error) {
	w := m.world
	return m.roundTrip(ctx, func() {
		running := w.running[m.host]
		stop := func(name string) {
			if seen := running[name]; seen.State == hostapi.Running {
				if w.onStop != nil {
					w.onStop(name)
				}
				seen.Attempt.Stopped, seen.Attempt.Active = seen.Attempt.Active, false
				seen.State, seen.PID, seen.Enabled = hostapi.Stopped, 0, false
				running[name], w.log = seen, append(w.log, "stop "+name+" on "+m.host)
			}
		}
		for _, v := range batch.Remove {
			if running[v.Daemon].ID == v.ID {
				stop(v.Daemon)
				delete(running, v.Daemon)
			}
		}
		for _, name := range batch.Disable {
			stop(name)
		}
		for _, in := range batch.Install {
			d := in.Daemon
			if in.Stop {
				stop(d.Name)
			}
			if in.Reload {
				w.log = append(w.log, "reload "+d.Name+" on "+m.host)
			}
			for _, f := range in.Process.Files {
				w.files[d.Name] = f.Content
			}
			seen := running[d.Name]
			if in.Job != nil && in.Start {
				// It forgets earlier tokens, and so would show a second start of one.
				seen.Attempt = hostapi.Attempt{Token: in.Job.Token, Active: true}
			}
			seen.ID, seen.Revision, seen.Epoch, seen.Digest, seen.Stateless = d.ID, d.Revision, d.Epoch, in.Digest, !in.Process.Stateful
			seen.Service, seen.Ordinal = d.Service, d.Ordinal
			seen.Format, seen.Inputs, seen.Settings, seen.Guard = in.Format, in.Inputs, in.Process.Settings, in.Data
			if seen.State = cmp.Or(seen.State, hostapi.Stopped); in.Start && seen.State != hostapi.Running {
				w.pids++
				seen.State, seen.PID, seen.Enabled = hostapi.Running, w.pids, true
				w.log = append(w.log, "start "+d.Name+" on "+m.host)
			}
			running[d.Name] = seen
		}
	})
}

func (fakeMachine) AttemptOutput(_ context.Context, d spec.Daemon, _ int) ([]string, error) {
	return []string{"output of " + d.Name}, nil
}

// exit ends the process of a job's daemon.
func (w *world) exit(daemon string, status int) {
	w.with(func() {
		for _, running := range w.running {
			if seen, found := running[daemon]; found {
				seen.State, seen.PID = hostapi.Stopped, 0
				seen.Attempt = hostapi.Attempt{Token: seen.Attempt.Token, Exited: true, Status: status}
				running[daemon] = seen
			}
		}
	})
}

func (m fakeMachine) Require(_ context.Context, required []spec.Requires, install bool) (outcomes []hostapi.Outcome, err error) {
	w := m.world
	w.with(func() {
		var installed []string
		for _, r := range required {
			missing := slices.DeleteFunc(slices.Clone(r.Packages.Apt), func(name string) bool { return !w.absent[m.host+" "+name] })
			outcome := hostapi.Outcome{Missing: missing}
			switch {
			case !install || len(missing) == 0:
			case w.faults["lock "+m.host] != nil:
				outcome.LockHolder = "apt"
			case w.faults["package "+missing[0]] != nil:
				outcome.Failure = w.faults["package "+missing[0]]
			default:
				outcome.Missing, installed = nil, append(installed, missing...)
			}
			outcomes = append(outcomes, outcome)
		}
		for _, name := range installed {
			delete(w.absent, m.host+" "+name)
		}
		if len(installed) > 0 {
			w.log = append(w.log, fmt.Sprint("install ", installed, " on ", m.host))
		}
	})
	return outcomes, nil
}

func (m fakeMachine) RunHook(_ context.Context, _ spec.Daemon, hook spec.Hook, _ time.Duration) (err error) {
	w := m.world
	w.with(func() {
		if err = cmp.Or(w.faults["hook"], w.faults["reach "+m.host]); err == nil {
			w.log = append(w.log, strings.Join(hook.Command, " "))
		}
	})
	time.Sleep(100 * time.Millisecond)
	return err
}

func (m fakeMachine) roundTrip(ctx context.Context, change func()) (report hostapi.Report, err error) {
	w, took := m.world, 50*time.Millisecond
	w.with(func() {
		if err = w.faults["hang "+m.host]; err != nil {
			took = 3 * time.Minute
		} else if err = cmp.Or(w.faults["reach "+m.host], w.faults["net "+m.host]); err == nil {
			before := len(w.log)
			change()
			report.Daemons = maps.Clone(w.running[m.host])
			for name, seen := range report.Daemons {
				seen.Health = hostapi.Health{Known: true, Passed: w.faults["ready "+name] == nil && w.faults[fmt.Sprint("revision ", seen.Revision)] == nil}
				report.Daemons[name] = seen
			}
			if len(w.log) > before {
				err = w.faults["reply "+m.host]
			}
		}
	})
	select {
	case <-time.After(took):
		return report, err
	case <-ctx.Done():
		return report, sshexec.ErrInterrupted
	}
}

type fakeDriver struct {
	*world
	services.ConfigOwner
}

func (w *world) drivers() []services.Driver {
	return append(w.yardDrivers(), generic.Driver{}, fakeDriver{w, ceph.MDS{}}, fakeDriver{w, &ceph.NFS{}})
}

func (d fakeDriver) Render(*services.Scope) (spec.Process, error) {
	var hook func()
	d.with(func() { hook = d.onRender })
	if hook != nil {
		hook()
	}
	return spec.Process{}, nil
}

func (d fakeDriver) Configure(context.Context, services.Fleet, spec.Service) (err error) {
	d.with(func() { err = d.faults["configure"] })
	time.Sleep(500 * time.Millisecond)
	return err
}

func (fakeDriver) Preview(context.Context, services.Fleet, spec.Service) ([]string, error) {
	return nil, nil
}

func (d fakeDriver) Dismantle(ctx context.Context, fleet services.Fleet, svc spec.Service) error {
	return d.Configure(ctx, fleet, svc)
}

func (d fakeDriver) Provision(_ context.Context, _ services.Fleet, _ spec.Service, targets []services.Target) (processes []spec.Process, err error) {
	d.with(func() {
		for _, t := range targets {
			d.keys[t.Daemon.Name] = true
			processes = append(processes, spec.Process{Settings: d.settings})
		}
	})
	time.Sleep(100 * time.Millisecond)
	return processes, nil
}

func (d fakeDriver) Settings(context.Context, services.Fleet) (settings string, err error) {
	d.with(func() { settings = d.settings })
	return settings, nil
}

func (d fakeDriver) Suspend(_ context.Context, _ services.Fleet, _ spec.Service, daemons []spec.Daemon) error {
	d.with(func() {
		for _, daemon := range daemons {
			d.log = append(d.log, "suspend "+daemon.Name)
		}
	})
	return nil
}

func (d fakeDriver) Health(context.Context, services.Fleet) (health map[string]spec.Health, err error) {
	d.with(func() {
		if err = d.faults["observe"]; err != nil {
			return
		}
		health = map[string]spec.Health{}
		for host, daemons := range d.running {
			for name, seen := range daemons {
				if seen.State == hostapi.Running && d.faults["net "+host] == nil && d.keys[name] && d.faults["ready "+name] == nil {
					health[name] = spec.Health{Alive: true, Ready: true, Active: name == d.active}
				}
			}
		}
	})
	time.Sleep(100 * time.Millisecond)
	return health, err
}

func (d fakeDriver) OkToStop(_ context.Context, _ services.Fleet, daemons []services.Member) (err error) {
	var names []string
	for _, daemon := range daemons {
		names = append(names, daemon.Name)
	}
	d.with(func() { d.asked, err = append(d.asked, names), d.faults["gate"] })
	time.Sleep(100 * time.Millisecond)
	return err
}

func (d fakeDriver) Release(_ context.Context, _ services.Fleet, _ spec.Service, daemons []services.Gone) (err error) {
	d.with(func() {
		if err = d.faults["release"]; err == nil {
			for _, daemon := range daemons {
				if delete(d.keys, daemon.Name); daemon.Abandoned {
					d.log = append(d.log, "fence "+daemon.Name)
				}
			}
		}
	})
	return err
}
