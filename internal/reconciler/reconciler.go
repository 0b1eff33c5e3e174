// Package reconciler is the leader's loop: it stores the scheduler's plan as
// assignments, and makes the hosts match them.
//
// One goroutine owns all of the loop's state. Anything that may block runs as a
// job, whose result is applied back on that goroutine.
package reconciler

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"sync"
	"time"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/sshexec"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
	"github.com/orchd/orchd/internal/supervisor"
)

const (
	// warmUp is how long planning waits for a first look at a host. Without
	// it, new daemons would crowd onto whichever hosts answered first.
	warmUp = 3 * time.Second
	// Hosts and drivers are observed between these intervals: often just after
	// a daemon has stopped being ready, or has been started, and then less and less.
	fastestPoll = 200 * time.Millisecond
	stopPoll    = 500 * time.Millisecond
	idlePoll    = 5 * time.Second
	maxBackoff  = time.Minute
	// After a pass, the loop gathers news for restFactor times as long as the pass took to work out. So a large
	// fleet has fewer and larger passes and commits, and a small one does not wait.
	restFactor  = 4
	longestRest = 2 * time.Second
)

// Store is the replicated state.
type Store interface {
	Watch() (store.State, <-chan struct{})
	Update(ctx context.Context, edit func(*store.State) error) error
}

// Machine is a connection to a host, with the supervisor on it.
type Machine interface {
	Check(ctx context.Context) (inventory.Checked, error)
	Observe(ctx context.Context, query supervisor.Query) (supervisor.Report, error)
	Apply(ctx context.Context, batch supervisor.Batch, query supervisor.Query) (supervisor.Report, error)
	Read(ctx context.Context, script sshexec.Script) (sshexec.Reply, error)
	Change(ctx context.Context, script sshexec.Script) (sshexec.Reply, error)
	RunHook(ctx context.Context, in spec.Daemon, hook spec.Hook, limit time.Duration) error
	Send(ctx context.Context, hash string, content io.Reader) error
	Logs(ctx context.Context, d spec.Daemon, last int, cursor string) (lines []string, next string, err error)
	InspectData(ctx context.Context, volumes []spec.Volume) ([]spec.Obstacle, error)
	AskSite(ctx context.Context, hosts []string) (asked string, err error)
	ClearFence(ctx context.Context) error
	Close()
}

// Config is what a Reconciler works with.
type Config struct {
	Store        Store
	Vault        *store.Vault
	OpenArtifact func(ctx context.Context, hash string) (io.ReadCloser, error)
	// Drivers returns the one with the name.
	Drivers func(name string) services.Driver
	// Connect returns a Machine behind this leader's fence, which calls onDrop when its connection ends.
	Connect func(host inventory.Host, onDrop func()) Machine
	// Scan returns the host key to pin for the last of a route.
	Scan func(ctx context.Context, route sshexec.Route, trust sshexec.Trust) (string, error)
	Log  *slog.Logger
	// Passed, if it is set, hears how long each pass took and how many plans it made.
	Passed func(took time.Duration, plans int)
}

// Reconciler lasts for one term of leadership.
type Reconciler struct {
	cfg       Config
	term      context.Context
	inbox     chan func()
	jobs      sync.WaitGroup
	fleet     *fleet
	views     *views
	gateLocks gateLocks

	// The rest belongs to the loop's goroutine.
	hosts   map[string]*host
	drivers map[string]*driver
	daemons map[spec.DaemonID]*daemon
	gates   map[string]*gateAttempt
	events  []store.Event
	strays  strayIndex
	// world is what templates see of the state whose version is tracked.
	world   *services.World
	tracked uint64
	paused  bool
	// hooking has the services with a hook running, and sends the artifacts on their way.
	hooking map[string]bool
	sends   []*transfer
	// disposed has the volumes that have been deleted or set aside, until that is stored.
	disposed   map[string]spec.Volume
	mostLostAt time.Time
	setups     map[string]*setup
	// afterPass is closed once the work in the inbox has shown in a view.
	afterPass chan struct{}
	// A pass is due at wakeAt, or if stale is set, at restUntil.
	wakeAt, restUntil  time.Time
	stale              bool
	rounds             rounds
	changes, greetings *turns
}

// New returns a reconciler that works until term ends.
func New(term context.Context, cfg Config) *Reconciler {
	r := &Reconciler{
		cfg: cfg, term: term, inbox: make(chan func()), gateLocks: gateLocks{locks: map[string]chan struct{}{}},
		setups: map[string]*setup{}, hooking: map[string]bool{}, disposed: map[string]spec.Volume{},
		fleet: newFleet(cfg.Store, cfg.Vault), views: newViews(), afterPass: make(chan struct{}),
		hosts: map[string]*host{}, drivers: map[string]*driver{},
		rounds: rounds{turns: newTurns(slowLook)}, changes: newTurns(slowChange), greetings: newTurns(slowGreeting),
		daemons: map[spec.DaemonID]*daemon{}, gates: map[string]*gateAttempt{},
	}
	return r
}

// Run returns when the term has ended and every job with it.
func (r *Reconciler) Run() {
	defer r.jobs.Wait()
	defer r.trackHosts(store.State{})
	var changed <-chan struct{}
	for r.term.Err() == nil {
		if now := time.Now(); !now.Before(r.nextPass()) {
			changed, r.stale = r.pass(), false
		}
		wake := r.nextPass()
		if next := r.makeRounds(); next.Before(wake) {
			wake = next
		}
		select {
		case <-r.term.Done():
		case <-changed:
			changed, r.stale = nil, true
		case <-time.After(time.Until(wake)):
		case work := <-r.inbox:
			work()
		}
		r.drainInbox()
	}
}

func (r *Reconciler) nextPass() time.Time {
	if r.stale || r.wakeAt.Before(r.restUntil) {
		return r.restUntil
	}
	return r.wakeAt
}

func (r *Reconciler) drainInbox() {
	for {
		select {
		case work := <-r.inbox:
			work()
		default:
			return
		}
	}
}

// pass commits what follows from the latest facts, and then starts the work that is due.
// It returns a channel that closes at the first change which it has not seen.
func (r *Reconciler) pass() (changed <-chan struct{}) {
	r.wakeAt = time.Now().Add(idlePoll)
	var view *status.View
	var warming bool
	var took time.Duration
	defer func() { r.restUntil = time.Now().Add(min(restFactor*took, longestRest)) }()
	var plans int
	if r.cfg.Passed != nil {
		defer func(began time.Time) { r.cfg.Passed(time.Since(began), plans) }(time.Now())
	}
	for wrote := true; wrote; {
		err := r.cfg.Store.Update(r.term, func(state *store.State) error {
			began := time.Now()
			defer func() { took += time.Since(began) }()
			changed = r.changeAfter(state.Version)
			view = r.assess(*state)
			view.Cost = time.Since(began)
			plans++
			if warming = r.warmingUp(view); !warming {
				r.record(state, view)
			}
			wrote = state.Differs(view.State)
			return nil
		})
		if err != nil {
			if !errors.Is(err, store.ErrNotLeader) && r.term.Err() == nil {
				r.cfg.Log.Error("cannot store the plan", "error", err)
			}
			r.wakeAt = time.Now().Add(time.Second)
			return changed
		}
		if !warming {
			r.events = nil
		}
	}
	r.dispatchHosts(view)
	r.dispatchSetups(view)
	r.dispatchDrivers(view)
	if !warming {
		r.dispatchHooks(view)
		r.dispatchGates(view)
		r.views.publish(view)
		close(r.afterPass)
		r.afterPass = make(chan struct{})
	}
	return changed
}

// changeAfter allows for a write with an unknown outcome, which may land at any time.
func (r *Reconciler) changeAfter(version uint64) <-chan struct{} {
	state, changed := r.cfg.Store.Watch()
	if state.Version != version {
		r.wakeAt = time.Now()
	}
	return changed
}

func (r *Reconciler) warmingUp(view *status.View) bool {
	awaited := func(p *poller) bool { return !p.checked && !r.due(p.born.Add(warmUp)) }
	for name, h := range r.hosts {
		if _, down := view.State.Outages.Get(name); !down && awaited(&h.poller) {
			return true
		}
	}
	for d := range view.State.Daemons.All() {
		if driver := r.driverOf(d); driver.awaited(r.daemons[d.ID]) && awaited(&driver.poller) {
			return true
		}
	}
	return false
}

// due reports whether the time has come, and otherwise has the loop wake up for it.
func (r *Reconciler) due(at time.Time) bool {
	if !time.Now().Before(at) {
		return true
	}
	if at.Before(r.wakeAt) {
		r.wakeAt = at
	}
	return false
}

// spawn runs a job, and then on the loop the function that the job returns.
func (r *Reconciler) spawn(job func() (apply func())) {
	r.jobs.Go(func() { r.post(job()) })
}

func (r *Reconciler) post(work func()) {
	r.whisper(func() { r.stale = true; work() })
}

// whisper is post for work that sets stale itself, if it has news.
func (r *Reconciler) whisper(work func()) {
	select {
	case r.inbox <- work:
	case <-r.term.Done():
	}
}

// backoff doubles from a second up to limit.
func backoff(failures int, limit time.Duration) time.Duration {
	return min(time.Second<<min(max(failures-1, 0), 10), limit)
}
