// Package api serves version 1 of the HTTP API: its routes, authentication, forwarding to the leader, and wire types.
// It has no rules. A handler parses its request, calls one verb of package control or reads a view, and renders the answer.
package api

import (
	"context"
	"log/slog"
	"net/http"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/orchd/orchd/internal/control"
	"github.com/orchd/orchd/internal/hostapi"
	"github.com/orchd/orchd/internal/pki"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
)

// Store is what the API reads of the replicated state and its servers. Only control writes.
type Store interface {
	State() store.State
	Stale() store.State
	Watch() (store.State, <-chan struct{})
	Leader() store.Member
	VerifyLeader() error
	Members() []store.Member
}

// Fleet is the leader's knowledge of the hosts: what the verbs need, and what only reads do.
type Fleet interface {
	control.Fleet
	NextView(ctx context.Context, seen uint64) (*status.View, error)
	RefreshRoles(ctx context.Context, kind string) error
	ObserveAll(ctx context.Context) error
	Usage(host string, pid int) (usage hostapi.Usage, known bool)
	Logs(ctx context.Context, d spec.Daemon, query hostapi.LogQuery) (hostapi.Log, error)
	AttemptOutput(ctx context.Context, d spec.Daemon) ([]string, error)
}

// Peers reaches the other servers.
type Peers interface {
	// Transport connects as a server of the cluster if trusted is set, and as nobody otherwise.
	Transport(trusted bool) http.RoundTripper
}

// Config is what the API works with.
type Config struct {
	// Name is this server's.
	Name    string
	Control *control.Control
	Store   Store
	// Fleet returns nil unless this server leads and is ready to.
	Fleet func() Fleet
	Peers Peers
	// Sealing signs the browsers' sessions.
	Sealing pki.Keyring
	Log     *slog.Logger
	// Page serves the web page's files, and Metrics a scrape whose token has been checked.
	Page, Metrics http.Handler
}

// API is an http.Handler for any server: a follower forwards requests to the leader.
type API struct {
	cfg    Config
	mux    *http.ServeMux
	routes huma.API
	// operations are by the mux's pattern.
	operations map[string]operation
	// stale has the same routes, on this server's own copy of the state.
	stale *API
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
	config.OpenAPIPath = "/v1/openapi"
	config.DocsPath, config.SchemasPath, config.CreateHooks = "", "", nil
	config.Components.SecuritySchemes = map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}}
	config.Transformers = []huma.Transformer{withholdFromViewers}
	config.Security = []map[string][]string{{"token": {}}}

	a := &API{cfg: cfg, mux: http.NewServeMux(), operations: map[string]operation{}}
	a.routes = humago.New(a.mux, config)
	a.routeHosts()
	a.routeHostActions()
	a.routeEnrolments()
	a.routeServices()
	a.routeDaemons()
	a.routeApply()
	a.routeDrivers()
	a.routeArtifacts()
	a.routeSecrets()
	a.routeRollouts()
	a.routeJobs()
	a.routeOperations()
	a.routeExec()
	a.routeStatus()
	a.routeCluster()
	a.routeKeys()
	a.routeBackup()
	a.routeAudit()
	a.routeTokens()
	a.routeSSHKeys()
	a.routeMap()
	a.routeSessions()
	a.routeReadiness()
	a.routeDiscovery()
	return a
}

// OpenAPI returns the API's description as YAML.
func (a *API) OpenAPI() ([]byte, error) { return a.routes.OpenAPI().YAML() }
