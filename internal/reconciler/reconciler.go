// Package reconciler makes the hosts match the stored state, for as long as this server leads.
//
// News queues the host, service or driver that it concerns. A sync then takes the queued keys through the
// controllers: it evaluates their daemons with package lifecycle, plans with package status, commits what
// follows, and starts the work that is due. One goroutine owns all of that memory. Anything that may
// block runs as a job, whose result is applied back on that goroutine and queues its key again.
package reconciler

import (
	"context"
	"io"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/orchd/orchd/internal/hostapi"
	"github.com/orchd/orchd/internal/immutable"
	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/sshexec"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
)

// Store is the replicated state.
type Store interface {
	Watch() (store.State, <-chan struct{})
	Update(ctx context.Context, edit func(*store.State) error) error
}

// Machine is a connection to a host, with the supervisor on it.
type Machine interface {
	Check(ctx context.Context, trial bool) (inventory.Checked, error)
	Observe(ctx context.Context, query hostapi.Query) (hostapi.Report, error)
	Apply(ctx context.Context, batch hostapi.Batch, query hostapi.Query) (hostapi.Report, error)
	Read(ctx context.Context, script sshexec.Script) (sshexec.Reply, error)
	Change(ctx context.Context, script sshexec.Script) (sshexec.Reply, error)
	Disks(ctx context.Context) ([]spec.Disk, error)
	RunHook(ctx context.Context, in spec.Daemon, hook spec.Hook, limit time.Duration) error
	Send(ctx context.Context, hash string, content io.Reader) error
	Require(ctx context.Context, required []spec.Requires, install bool) ([]hostapi.Outcome, error)
	Unpack(ctx context.Context, unpack hostapi.Unpack) error
	Logs(ctx context.Context, d spec.Daemon, query hostapi.LogQuery) (hostapi.Log, error)
	AttemptOutput(ctx context.Context, d spec.Daemon, last int) ([]string, error)
	InspectData(ctx context.Context, volumes []spec.Volume) ([]spec.Obstacle, error)
	RunMaintenanceCheck(ctx context.Context, hosts []string) (asked string, err error)
	ClearFence(ctx context.Context) error
	Exec(ctx context.Context, exec hostapi.Exec) (hostapi.ExecResult, error)
	Command(ctx context.Context, command hostapi.Command) (hostapi.CommandState, error)
	Boot(ctx context.Context, need bool) (hostapi.Boot, error)
	Reboot(ctx context.Context, boot string) error
	// Usage returns what the daemon with this main process was last measured to take. It does not wait for the host.
	Usage(pid int) (usage hostapi.Usage, known bool)
	Close()
}

// Tokens lets a driver give its cluster access to the API.
type Tokens interface {
	Access() services.Access
	IssueClusterToken(ctx context.Context, name, cluster string) (secret string, err error)
}

// Config is what a Reconciler works with.
type Config struct {
	Store        Store
	Vault        *store.Vault
	Tokens       Tokens
	OpenArtifact func(ctx context.Context, hash string) (io.ReadCloser, error)
	// Drivers has that of every service which can be stored.
	Drivers []services.Driver
	// Connect returns a Machine behind this leader's fence, which calls onNews when its last report may no longer hold.
	Connect func(host inventory.Host, onNews func()) Machine
	// Scan returns the host key to pin for the last of a route.
	Scan func(ctx context.Context, route sshexec.Route, trust sshexec.Trust) (string, error)
	Log  *slog.Logger
	// Resync, if it is set, is how often every key is queued and planned with no news, so that a missed wake-up cannot last.
	Resync time.Duration
	// Synced, if it is set, hears how long each sync took and how many plans it made.
	Synced func(took time.Duration, plans int)
}

// Reconciler lasts for one term of leadership.
type Reconciler struct {
	cfg       Config
	term      context.Context
	inbox     *inbox
	jobs      sync.WaitGroup
	fleet     *fleet
	views     *views
	gateLocks gateLocks
	// drivers never changes, and only the loop's goroutine uses their memory.
	drivers map[string]*driver
	// usedPrograms has those that stored services need on a host, in order.
	usedPrograms atomic.Pointer[[]string]

	// The rest belongs to the loop's goroutine.

	// state is the one that the memory below reflects, and world is what drivers see of it.
	state store.State
	world *services.World
	facts status.Facts
	view  *status.View

	hosts    map[string]*host
	services map[string]*service
	daemons  map[spec.DaemonID]*daemon
	// readers finds the services whose daemons are rendered from another's members, or from a secret.
	readers  immutable.Index
	programs programs
	loss     loss
	// orphans and departing index those lists of every host's status.Unassigned.
	orphans, departing orphanIndex

	hostQueue, serviceQueue, driverQueue *queue
	// news is what has yet to be planned, uncommitted what has yet to be stored, and undispatched what has yet to be acted on.
	news                      status.News
	uncommitted, undispatched keys
	events                    []store.Event

	// unpolled has the hosts whose first round trip has yet to end.
	unpolled store.Names
	// cleanupPaused has the hosts whose cleanup has been put off since the last Retry.
	cleanupPaused store.Names
	// pollQueue has the hosts that are to be observed for no reason but the time.
	pollQueue *queue
	// The limiters bound the round trips of each kind, and throttled has the hosts that wait for one of them.
	polls, changes, greetings *limiter
	throttled                 store.Names
	transfers                 []*transfer

	// A sync is due at syncAt or when a key is, but none begins before restUntil.
	syncAt, restUntil, resyncAt time.Time
}

// keys are names of hosts and of services.
type keys struct{ hosts, services store.Names }

func newKeys() keys { return keys{hosts: store.Names{}, services: store.Names{}} }

// New returns a reconciler that works until term ends.
func New(term context.Context, cfg Config) *Reconciler {
	r := &Reconciler{
		cfg: cfg, term: term, inbox: newInbox(), views: newViews(),
		gateLocks: gateLocks{locks: map[string]chan struct{}{}},
		drivers:   map[string]*driver{},

		view:  new(status.View),
		hosts: map[string]*host{}, services: map[string]*service{}, daemons: map[spec.DaemonID]*daemon{},
		programs: programs{users: map[string]store.Names{}},
		loss:     loss{lost: store.Names{}},
		orphans:  newOrphanIndex(), departing: newOrphanIndex(),

		hostQueue: newQueue(), serviceQueue: newQueue(), driverQueue: newQueue(), pollQueue: newQueue(),
		news:        status.News{Services: store.Names{}},
		uncommitted: newKeys(), undispatched: newKeys(),
		unpolled: store.Names{}, cleanupPaused: store.Names{}, throttled: store.Names{},
		polls: newLimiter(slowPoll), changes: newLimiter(slowChange), greetings: newLimiter(slowGreeting),
	}
	r.fleet = newFleet(&r.cfg, r.views)
	for _, d := range cfg.Drivers {
		r.drivers[services.NameOf(d)] = newDriver(d)
	}
	r.listPrograms()
	return r
}

// Run returns when the term has ended and every job with it.
func (r *Reconciler) Run() {
	defer r.jobs.Wait()
	defer r.disconnectAll()
	var changed <-chan struct{}
	for r.term.Err() == nil {
		if !time.Now().Before(r.nextSync()) {
			changed = r.sync()
		}
		nextPoll := r.startPolls()
		select {
		case <-r.term.Done():
		case <-changed:
			changed = nil
			r.syncSoon()
		case <-time.After(time.Until(earliest(r.nextSync(), nextPoll))):
		case <-r.inbox.signal:
		}
		r.inbox.drain()
	}
}

// spawn runs a job, and then on the loop's goroutine the function that the job returns.
func (r *Reconciler) spawn(job func() (apply func())) {
	r.jobs.Go(func() { r.inbox.post(job()) })
}

// emit has an event stored with the next commit.
func (r *Reconciler) emit(event store.Event) {
	r.events = append(r.events, event)
	r.syncSoon()
}
