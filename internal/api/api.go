// Package api serves version 1 of the HTTP API. It writes what is wanted to the
// store and reads the leader's views; it never works on a host itself.
package api

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/pki"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/sshexec"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
)

// maxBody bounds a request, other than the upload of an artifact.
const maxBody = 16 << 20

// Store is the replicated state and its servers.
type Store interface {
	State() store.State
	Stale() store.State
	Watch() (store.State, <-chan struct{})
	Update(ctx context.Context, edit func(*store.State) error) error
	Leader() store.Member
	VerifyLeader() error
	Members() []store.Member
	PutMember(m store.Member) error
	RemoveMember(name string) error
	Transfer(to store.Member) error
	SilentSince(server string) time.Time
}

// Fleet is the leader's knowledge of the hosts.
type Fleet interface {
	View(ctx context.Context) (*status.View, error)
	NextView(ctx context.Context, seen uint64) (*status.View, error)
	Refresh(ctx context.Context, kind string) error
	RefreshRoles(ctx context.Context, kind string) error
	ObserveAll(ctx context.Context) error
	Retry(ctx context.Context, services []string) error
	ScanKey(ctx context.Context, route sshexec.Route, trust sshexec.Trust) (string, error)
	CheckHost(ctx context.Context, h inventory.Host) (inventory.Checked, error)
	Admit(ctx context.Context, svc spec.Service) (spec.Service, error)
	Foresee(ctx context.Context, svc spec.Service) ([]string, error)
	AdmitName(ctx context.Context, daemon string) error
	Gate(ctx context.Context, daemons []spec.Daemon, whyNot func(*status.View, []spec.Daemon) string, commit func() error) error
	Logs(ctx context.Context, d spec.Daemon, last int, cursor string) (lines []string, next string, err error)
	AskSite(ctx context.Context, host string, all []string) (asked string, err error)
	InspectData(ctx context.Context, h inventory.Host, volumes []spec.Volume) ([]spec.Obstacle, error)
	ClearFence(ctx context.Context, h inventory.Host) error
}

// Artifacts is the servers' store of them.
type Artifacts interface {
	Put(hash string, content io.Reader) error
	Fetch(ctx context.Context, hash string) error
	Replicate(ctx context.Context, hash string) error
	Open(hash string) (io.ReadCloser, error)
	Size(hash string) (int64, error)
}

// Peers reaches the other servers.
type Peers interface {
	// Transport connects as a server of the cluster if trusted is set, and as nobody otherwise.
	Transport(trusted bool) http.RoundTripper
	// Probe returns whether the server at the address knows a leader, and the newest format that it reads.
	Probe(ctx context.Context, address string) (healthy bool, format int, err error)
}

// Config is what the API works with.
type Config struct {
	Name  string
	Store Store
	// Fleet returns nil unless this server leads and is ready to.
	Fleet     func() Fleet
	Peers     Peers
	Artifacts Artifacts
	Vault     *store.Vault
	Sealing   pki.SealingKey
	CA        pki.SealedCA
	Lineage   string
	Log       *slog.Logger
	// Page serves the web page's files, and Metrics a scrape whose token has been checked.
	Page, Metrics http.Handler
}

// API is an http.Handler for any server: a follower passes requests on to the leader.
type API struct {
	cfg    Config
	mux    *http.ServeMux
	routes huma.API
	// operations are by the mux's pattern.
	operations map[string]operation
	// stale has the same routes, on this server's own copy of the state.
	stale *API
	// seating keeps changes of membership apart, since each is judged on the members before it.
	seating sync.Mutex
	folds   folds
}

func init() { huma.DefaultArrayNullable = false }

// New registers every route.
func New(cfg Config) *API {
	a := newRoutes(cfg)
	cfg.Store = staleStore{cfg.Store}
	a.stale = newRoutes(cfg)
	return a
}

func newRoutes(cfg Config) *API {
	config := huma.DefaultConfig("orchd", "1")
	config.OpenAPIPath, config.DocsPath, config.SchemasPath, config.CreateHooks = "/v1/openapi", "", "", nil
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}}
	config.Transformers = []huma.Transformer{withholdFromViewers}
	config.Security = []map[string][]string{{"token": {}}}

	a := &API{cfg: cfg, mux: http.NewServeMux(), operations: map[string]operation{}}
	a.routes = humago.New(a.mux, config)
	a.routeHosts()
	a.routeEnrolments()
	a.routeServices()
	a.routeDaemons()
	a.routeApply()
	a.routeArtifacts()
	a.routeSecrets()
	a.routeRollouts()
	a.routeMaintenance()
	a.routeStatus()
	a.routeCluster()
	a.routeMembers()
	a.routeBackup()
	a.routeAudit()
	a.routeTokens()
	a.routeSSHKeys()
	a.routeMap()
	a.routePasses()
	a.routeReadiness()
	a.routeDiscovery()
	return a
}

// OpenAPI returns the API's description as YAML.
func (a *API) OpenAPI() ([]byte, error) { return a.routes.OpenAPI().YAML() }

type response[T any] struct{ Body T }

// route registers a handler, and turns its errors into HTTP's.
func route[In, Out any](a *API, method, path, id, summary string, handle func(context.Context, *In) (Out, error)) {
	huma.Register(a.routes, a.describe(method, path, id, summary), func(ctx context.Context, in *In) (*response[Out], error) {
		out, err := handle(ctx, in)
		if err != nil {
			return nil, toHTTP(err)
		}
		return &response[Out]{out}, nil
	})
}

// describe also notes who may call the operation.
func (a *API) describe(method, path, id, summary string) huma.Operation {
	op := operation{id: id, role: roleFor(method, path)}
	a.operations[method+" "+path] = op
	described := huma.Operation{Method: method, Path: path, OperationID: id, Summary: summary, MaxBodyBytes: maxBody, BodyReadTimeout: time.Minute}
	if !needsNoToken(path) {
		described.Description = "Needs role " + string(op.role) + "."
	}
	return described
}

// list maps items to a slice that is never nil.
func list[From, To any](items []From, convert func(From) To) []To {
	out := make([]To, 0, len(items))
	for _, item := range items {
		out = append(out, convert(item))
	}
	return out
}

func notNil[T any](items []T) []T { return append([]T{}, items...) }
