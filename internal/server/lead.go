package server

import (
	"context"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/orchd/orchd/internal/api"
	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/operations"
	"github.com/orchd/orchd/internal/pki"
	"github.com/orchd/orchd/internal/reconciler"
	"github.com/orchd/orchd/internal/rekey"
	"github.com/orchd/orchd/internal/services"
	_ "github.com/orchd/orchd/internal/services/drivers" // registers the drivers
	"github.com/orchd/orchd/internal/sshexec"
	"github.com/orchd/orchd/internal/store"
	"github.com/orchd/orchd/internal/supervisor"
)

// resyncEvery is how often the reconciler goes over everything with no news.
const resyncEvery = time.Minute

// formatCheck is how often the servers are asked for their formats during an upgrade.
const formatCheck = 2 * time.Second

// lead runs the reconciler for one term.
func (s *Server) lead(ctx context.Context, term uint64) {
	if !s.awaitKeys(ctx) {
		return
	}
	logged := s.store.State().Counters.Event
	s.workers.Go(func() { s.logEvents(ctx, logged) })
	for err := s.found(ctx); err != nil; err = s.found(ctx) {
		s.log.Error("cannot set up the cluster", "error", err)
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Second):
		}
	}
	cluster := s.store.State().Cluster
	fence := &supervisor.Fence{Cluster: cluster.ID, Generation: cluster.Generation, Term: term}
	pool := sshexec.NewPool(s.keysForLogin)
	var tasks sync.WaitGroup
	defer tasks.Wait()
	tasks.Go(func() { s.recordOwnKeys(ctx) })
	tasks.Go(func() { s.upgradeFormat(ctx) })
	tasks.Go(func() { s.followBackups(ctx) })
	tasks.Go(func() { (&rekey.Rotator{Store: s.store, Pool: pool, Sealing: s.keys, Log: s.log}).Run(ctx) })
	loop := reconciler.New(ctx, reconciler.Config{
		Store: s.store, Drivers: services.Drivers(), Resync: resyncEvery, Vault: s.vault, Tokens: s.control,
		OpenArtifact: s.artifacts.Read, Log: s.log, Scan: pool.Scan, Synced: s.metrics.Synced,
		Connect: func(h inventory.Host, onNews func()) reconciler.Machine {
			conn := pool.Conn(sshexec.RouteTo(h))
			return machine{supervisor.NewHost(supervisor.Config{
				Runner: conn, Helpers: s.helpers, Host: h, Fence: fence, Masker: s.vault, OnNews: onNews, OnRoundTrip: s.countRoundTrips(h.Name),
			}), conn}
		},
	})
	tasks.Go(func() {
		operations.Run(ctx, operations.Config{Store: s.store, Control: s.control.WithFleet(loop), Fleet: loop})
	})
	s.log.Info("leading", "term", term)
	defer s.log.Info("no longer leading", "term", term)
	s.loop.Store(loop)
	defer s.loop.Store(nil)
	loop.Run()
}

// upgradeFormat asks the servers again and again, until all read the newest format and the cluster has moved to it.
func (s *Server) upgradeFormat(ctx context.Context) {
	for s.control.UpgradeFormat(ctx) != nil {
		select {
		case <-ctx.Done():
			return
		case <-time.After(formatCheck):
		}
	}
}

type machine struct {
	*supervisor.Host
	*sshexec.Conn
}

// found writes what a new cluster starts with.
func (s *Server) found(ctx context.Context) error {
	return s.store.Update(ctx, func(state *store.State) error {
		if state.Cluster.ID != "" {
			return nil
		}
		own, err := s.ownKey()
		if err != nil {
			return err
		}
		key, err := pki.NewSSHKey(s.keys.now().current.Sealing, pki.Ed25519)
		state.Cluster = store.Cluster{ID: s.id.ClusterID, Format: store.Format, Generation: 1, SSHKeys: []pki.SSHKey{key}}
		state.Servers.Put(store.Server{Name: s.id.Name, Instance: s.id.Instance, Own: own})
		state.Record(time.Now(), store.Event{Type: "ClusterCreated", Message: "cluster " + s.id.ClusterID + ", on server " + s.id.Name})
		return err
	})
}

// SSHKeys returns the keys that the cluster logs in with.
func (s *Server) SSHKeys() ([]ssh.Signer, error) {
	cluster := s.store.State().Cluster
	sealing, err := cluster.SealingKey(s.keys)
	if err != nil {
		return nil, err
	}
	var signers []ssh.Signer
	for _, key := range cluster.LoginKeys() {
		forms, err := key.Signers(sealing)
		if err != nil {
			return nil, err
		}
		signers = append(signers, forms...)
	}
	return signers, nil
}

// Vault returns what opens and masks the cluster's secrets.
func (s *Server) Vault() *store.Vault { return s.vault }

func (s *Server) fleet() api.Fleet {
	if loop := s.loop.Load(); loop != nil {
		return loop
	}
	return nil
}
