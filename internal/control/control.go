// Package control has every verb that changes the cluster: its rules, its dry run, the questions that it asks,
// its idempotency receipt and its audit entry. The API calls the verbs for an operator, and a controller calls
// the same ones. A verb writes what is wanted to the store, and leaves the work on the hosts to the reconciler.
//
// A verb first does whatever may wait, such as logging in to a host or asking the gate. It then makes its edit in a
// transaction, which plans the result and judges it. change.go has that path.
package control

import (
	"context"
	"encoding/json"
	"io"
	"log/slog"
	"net/netip"
	"sync"
	"time"

	"github.com/orchd/orchd/internal/disruption"
	"github.com/orchd/orchd/internal/hostapi"
	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/pki"
	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/sshexec"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
)

// Store is the replicated state and its servers.
type Store interface {
	State() store.State
	Stale() store.State
	Update(ctx context.Context, edit func(*store.State) error) error
	Leader() store.Member
	Members() []store.Member
	PutMember(m store.Member) error
	RemoveMember(name string) error
	Transfer(to store.Member) error
	SilentSince(server string) time.Time
}

// Fleet is one leader's knowledge of the hosts, and its way to ask them and the drivers.
type Fleet interface {
	// View reflects every write so far. LatestView may not, and does not wait for a plan that is under way.
	View(ctx context.Context) (*status.View, error)
	LatestView(ctx context.Context) (*status.View, error)
	// WarmingUp reports whether there is no view yet, since a new leader first waits for its hosts.
	WarmingUp() bool
	Refresh(ctx context.Context, driver string) error
	Retry(ctx context.Context, services []string) error
	Gate(ctx context.Context, request disruption.Request, commit func(judged *status.View) error) error

	Admit(ctx context.Context, svc spec.Service, draft services.Draft) (spec.Service, error)
	AdmitName(ctx context.Context, driver, daemon string) error
	Preview(ctx context.Context, svc spec.Service) ([]string, error)
	Plan(ctx context.Context, draft services.Draft) ([]services.Effects, error)
	Query(ctx context.Context, driver, name, host string) (json.RawMessage, error)
	Command(ctx context.Context, driver string, command services.Command) (services.Effects, error)

	ScanKey(ctx context.Context, route sshexec.Route, trust sshexec.Trust) (string, error)
	CheckHost(ctx context.Context, h inventory.Host, trial bool) (inventory.Checked, error)
	RunMaintenanceCheck(ctx context.Context, host string, all []string) (asked string, err error)
	InspectData(ctx context.Context, h inventory.Host, volumes []spec.Volume) ([]spec.Obstacle, error)
	ClearFence(ctx context.Context, h inventory.Host) error
	Exec(ctx context.Context, host string, exec hostapi.Exec) (hostapi.ExecResult, error)
	HostCommand(ctx context.Context, host string, command hostapi.Command) (hostapi.CommandState, error)
	// DriverFleet is what a driver's methods are given.
	DriverFleet() services.Fleet
}

// Artifacts is the servers' store of files by hash.
type Artifacts interface {
	Put(hash string, content io.Reader) error
	Fetch(ctx context.Context, hash string) error
	Replicate(ctx context.Context, hash string) error
	Open(hash string) (io.ReadCloser, error)
	Size(hash string) (int64, error)
}

// Peers reaches the other servers.
type Peers interface {
	// Probe returns whether the server knows a leader, and the newest format that it reads. It fails if another answers at its address.
	Probe(ctx context.Context, server store.Member) (healthy bool, format int, err error)
	// Resolve returns the IP addresses of a name, or none if that fails.
	Resolve(ctx context.Context, name string) []netip.Addr
}

// Config is what the verbs work with.
type Config struct {
	// Name is this server's.
	Name      string
	Store     Store
	Peers     Peers
	Artifacts Artifacts
	Backups   Backups
	Vault     *store.Vault
	Sealing   pki.Keyring
	// CA is the cluster's until its first rotation. From then on, the state has it.
	CA       pki.SealedCA
	Couriers Couriers
	Lineage  string
	Log      *slog.Logger
}

// Control carries out verbs. It is safe for concurrent use.
type Control struct {
	cfg   Config
	fleet Fleet
	// membership keeps changes to the set of servers apart, since each is judged on the servers before it.
	membership *sync.Mutex
	batcher    *batcher
	// prepared is guarded by membership.
	prepared *preparedRotation
	// early is held by changeEarly.
	early *sync.Mutex
}

// New returns a server's one Control. The verbs about hosts, services, daemons and secrets need WithFleet first.
func New(cfg Config) *Control {
	return &Control{cfg: cfg, membership: &sync.Mutex{}, batcher: &batcher{}, prepared: &preparedRotation{}, early: &sync.Mutex{}}
}

// WithFleet returns a Control for one term of leadership, which shares the locks of c.
func (c *Control) WithFleet(fleet Fleet) *Control {
	leading := *c
	leading.fleet = fleet
	return &leading
}

// Caller says who asks for a write, and how. Only Actor and Action have to be set.
type Caller struct {
	// Actor names the caller in events and in the audit log.
	Actor string
	// Token is the ID of the caller's token, if it used one.
	Token string
	// Cluster is set if that token may change only the services of this one.
	Cluster string
	// Trusted callers hold a server's certificate, or came through its local socket.
	Trusted bool
	// Action names the verb in the audit log, and Request says there how it was asked for.
	Action, Request string

	// IdempotencyKey is a secret of the caller's choosing, which is the same in each retry of a write.
	IdempotencyKey string
	// Receipt identifies the write across its retries, and is stored. If it is empty, a retry is applied again.
	Receipt string
	// Retried is set if the write may have been sent before.
	Retried bool

	// isController is set if no operator is there to be asked.
	isController bool
}

// Options are taken by every verb that may change daemons.
type Options struct {
	// DryRun returns the plan, and changes nothing.
	DryRun bool
	// Yes answers every question.
	Yes bool
	// Confirms, if it is set, limits the Yes to the questions that have this SHA-256, in hex. Any others are asked anew.
	Confirms string
	// AcceptDowntime stops daemons without asking the gate.
	AcceptDowntime bool
	// ungated is AcceptDowntime for only these services, in a maintenance.
	ungated []string
}
