// Package server wires one orchd together: data folder, Raft, API and, while it leads, the reconciler.
package server

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/orchd/orchd/internal/api"
	"github.com/orchd/orchd/internal/artifact"
	"github.com/orchd/orchd/internal/autobackup"
	"github.com/orchd/orchd/internal/control"
	"github.com/orchd/orchd/internal/helper/builds"
	"github.com/orchd/orchd/internal/localsock"
	"github.com/orchd/orchd/internal/metrics"
	"github.com/orchd/orchd/internal/pki"
	"github.com/orchd/orchd/internal/reconciler"
	"github.com/orchd/orchd/internal/store"
	"github.com/orchd/orchd/internal/ui"
)

const (
	headerTimeout = 10 * time.Second
	idleTimeout   = 2 * time.Minute
)

// Config is one server's settings. Only DataDir and Listen must be set.
type Config struct {
	DataDir string
	// Name defaults to the machine's short host name, and is fixed at the first start.
	Name   string
	Listen string
	// Advertise is where the other servers and clients find this one: HOST or HOST:PORT.
	Advertise string
	// Join is a join token. Without it, a new data folder starts a new cluster.
	Join string
	// HeartbeatTimeout is as in store.Config.
	HeartbeatTimeout time.Duration
	// Backups are off unless they have an interval. Their folder defaults to one in DataDir.
	Backups autobackup.Settings
	// Helpers defaults to builds.Own.
	Helpers builds.Source
	Log     *slog.Logger
}

// Server is a running orchd.
type Server struct {
	log     *slog.Logger
	helpers builds.Source
	// id is as it was at the start. keys has the keys as they are now.
	id        *identity
	keys      *keyring
	certs     *pki.Identity
	network   *store.Network
	peers     peers
	admission *admission
	address   string
	store     *store.Store
	vault     *store.Vault
	artifacts *artifact.Cluster
	backups   *backups
	metrics   *metrics.Metrics
	control   *control.Control
	api       *api.API
	loop      atomic.Pointer[reconciler.Reconciler]

	// adopting is held while the server switches to new keys.
	adopting sync.Mutex

	running context.Context
	stop    context.CancelCauseFunc
	workers sync.WaitGroup
	// closers are closed in reverse.
	closers []io.Closer
}

// Start returns once the server takes requests and, if it is new, is a voter.
func Start(ctx context.Context, cfg Config) (*Server, error) {
	s := &Server{log: cfg.Log, helpers: cfg.Helpers}
	if s.helpers == nil {
		s.helpers = builds.Own
	}
	s.running, s.stop = context.WithCancelCause(context.Background())
	if err := s.start(ctx, cfg); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Server) start(ctx context.Context, cfg Config) error {
	dir, err := openDataDir(cfg.DataDir)
	if err != nil {
		return err
	}
	s.closers = append(s.closers, dir)
	if err := checkBackupDir(dir, cfg.Backups.Dir); err != nil {
		return err
	}
	if _, _, err := net.SplitHostPort(cfg.Listen); err != nil {
		return badSetting("--listen takes HOST:PORT or :PORT: %w", err)
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", cfg.Listen)
	if err != nil {
		return err
	}
	s.closers = append(s.closers, listener)
	host, port, err := advertised(cfg, listener.Addr())
	if err != nil {
		return err
	}
	s.address = net.JoinHostPort(host, port)

	if s.id, err = identify(ctx, dir, cfg); err != nil {
		return err
	}
	if err := dir.checkRoom(); err != nil {
		return err
	}
	// This finishes a save that a crash has cut short, and gives a folder of the first release a key of its own.
	if err := dir.save(s.id); err != nil {
		return err
	}
	if s.certs, err = pki.NewIdentity(s.id.credentials(), s.id.Name, s.id.Lineage, []string{host}, time.Now); err != nil {
		return err
	}
	s.network = store.NewNetwork(s.address, s.certs.PeerTLS())
	if err := s.openStore(dir, s.network, cfg.HeartbeatTimeout); err != nil {
		return err
	}
	if s.keys, err = newKeyring(dir, *s.id, s.certs); err != nil {
		return err
	}
	s.admission = newAdmission(s.certs, s.store)
	others := newPeers(s.certs)
	s.peers = others
	s.closers = append(s.closers, others)
	if err := s.openArtifacts(dir, others.trusted); err != nil {
		return err
	}
	s.openBackups(dir, cfg.Backups, others.trusted)
	s.vault = store.NewVault(s.keys, s.store.Watch)
	s.metrics = metrics.New(scraped{s})
	s.control = control.New(control.Config{
		Name: s.id.Name, Store: s.store, Peers: others, Artifacts: s.artifacts, Backups: s.backups, Vault: s.vault,
		Sealing: s.keys, CA: s.id.CA, Couriers: couriers{s}, Lineage: s.id.Lineage, Log: s.log,
	})
	s.api = api.New(api.Config{
		Name: s.id.Name, Control: s.control, Store: s.store, Fleet: s.fleet, Peers: others,
		Sealing: s.keys, Log: s.log, Page: ui.Handler(), Metrics: s.metrics.Handler(),
	})
	if err := s.serve(s.withArtifacts(s.backups.withReport(s.api)), s.network, listener, localsock.Path(cfg.DataDir)); err != nil {
		return err
	}

	s.workers.Go(func() { s.store.Lead(s.running, s.lead) })
	s.workers.Go(s.keepArtifacts)
	s.workers.Go(s.followRotations)
	s.workers.Go(s.supplyAwaited)
	s.workers.Go(func() { s.admission.run(s.running) })
	if members := s.store.Members(); len(members) == 0 || members[0].Address == store.Unannounced {
		if err := s.becomeVoter(ctx); err != nil {
			return fmt.Errorf("cannot join: %w", err)
		}
		s.awaitOwnKey(ctx)
	}
	s.workers.Go(func() { s.stayVoter(s.running) })
	s.workers.Go(func() { s.backups.Run(s.running) })
	s.log.Info("serving", "name", s.id.Name, "address", s.address, "cluster", s.id.ClusterID, "data", cfg.DataDir)
	return nil
}

// advertised falls back on the address listened on, or the host name if that is every address.
func advertised(cfg Config, listening net.Addr) (host, port string, err error) {
	host, port, _ = net.SplitHostPort(listening.String())
	if net.ParseIP(host).IsUnspecified() {
		host, _ = os.Hostname()
	}
	givenHost, givenPort, err := net.SplitHostPort(cfg.Advertise)
	if err != nil {
		givenHost = cfg.Advertise
	}
	host, port = cmp.Or(givenHost, host), cmp.Or(givenPort, port)
	if _, err := strconv.ParseUint(port, 10, 16); err != nil || host == "" || net.ParseIP(host).IsUnspecified() {
		return "", "", badSetting("--advertise takes the HOST or HOST:PORT at which others reach this server, not %q", cfg.Advertise)
	}
	return host, port, nil
}

func (s *Server) openStore(dir *dataDir, network *store.Network, heartbeatTimeout time.Duration) (err error) {
	founding := len(s.id.Seeds) == 0 && !s.id.HasLog
	s.store, err = store.Open(store.Config{
		Dir: dir.path(""), Name: s.id.Name, Network: network, Bootstrap: founding, Found: s.id.found,
		HeartbeatTimeout: heartbeatTimeout, Log: s.log,
	})
	if err != nil {
		return err
	}
	s.closers = append(s.closers, s.store)
	context.AfterFunc(s.store.Healthy(), func() { s.stop(context.Cause(s.store.Healthy())) })
	if s.id.HasLog {
		return nil
	}
	s.id.HasLog = true
	return dir.save(s.id)
}

// serve takes API requests on the port and the socket, and passes Raft's connections on.
func (s *Server) serve(handler http.Handler, network *store.Network, listener net.Listener, socket string) error {
	local, err := localsock.Listen(socket)
	if err != nil {
		return fmt.Errorf("listen on the local socket: %w", err)
	}
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	protocols.SetHTTP2(true)
	config := s.certs.ServerTLS(store.Protocol, "h2", "http/1.1")
	web := &http.Server{
		Handler: s.admission.guard(s.withKeys(handler)), Protocols: &protocols, TLSConfig: config.Clone(),
		ConnContext: rememberConn, ConnState: s.admission.noteState,
		ReadHeaderTimeout: headerTimeout, IdleTimeout: idleTimeout,
		// The built-in handler of "OPTIONS *" reads a body with no token and no deadline.
		DisableGeneralOptionsHandler: true,
		ErrorLog:                     slog.NewLogLogger(s.log.Handler(), slog.LevelDebug),
		TLSNextProto: map[string]func(*http.Server, *tls.Conn, http.Handler){
			store.Protocol: func(_ *http.Server, conn *tls.Conn, _ http.Handler) {
				if s.admission.admitsToRaft(conn) {
					network.Serve(conn)
				}
			},
		},
	}
	context.AfterFunc(s.running, func() { web.Close() })
	for _, l := range []net.Listener{tls.NewListener(listener, config), local} {
		s.workers.Go(func() { s.stop(web.Serve(l)) })
	}
	return nil
}

// Address is where the API and Raft are reached.
func (s *Server) Address() string { return s.address }

// Wait returns nil when ctx ends, or earlier, why the server cannot go on.
func (s *Server) Wait(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return nil
	case <-s.running.Done():
		return context.Cause(s.running)
	}
}

// Close stops the server, once another has taken the lead from it. Daemons on the hosts are not affected.
func (s *Server) Close() error {
	if s.store != nil && s.running.Err() == nil {
		if err := s.store.HandOver(); err != nil {
			s.log.Warn("cannot hand over the lead", "error", err)
		}
	}
	s.stop(store.ErrNotLeader)
	// Stopping Raft frees any worker that waits on it.
	defer s.workers.Wait()
	var errs []error
	for _, c := range slices.Backward(s.closers) {
		if err := c.Close(); !errors.Is(err, net.ErrClosed) {
			errs = append(errs, err)
		}
	}
	s.closers = nil
	return errors.Join(errs...)
}
