package main

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"sync"
	"time"

	"github.com/hashicorp/raft"

	"github.com/orchd/orchd/internal/control"
	"github.com/orchd/orchd/internal/helper/builds"
	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/operations"
	"github.com/orchd/orchd/internal/pki"
	"github.com/orchd/orchd/internal/reconciler"
	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/services/generic"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
	"github.com/orchd/orchd/internal/supervisor"
)

// heartbeatTimeout is longer than a real server's, since heartbeats would otherwise be most of a round's work.
const heartbeatTimeout = 2 * time.Second

func init() { services.Register(generic.Driver{}) }

// server is a machine that runs orchd.
type server struct {
	name    string
	world   *world
	cluster *cluster
	disk    *disk
	// clock is how many nanoseconds its wall clock is ahead.
	clock int64
	// process is the latest, which may have crashed.
	process *serverProcess
}

// serverProcess is orchd from one start to a crash. It is wired as package server does it, but for the API.
type serverProcess struct {
	*server
	alive     context.Context
	kill      context.CancelFunc
	log       *slog.Logger
	transport *transport
	store     *store.Store
	vault     *store.Vault
	control   *control.Control
	// fleet is nil unless it leads.
	fleet *reconciler.Reconciler
}

func (s *server) start(founding bool) {
	p := &serverProcess{server: s, log: slog.New(slog.NewTextHandler(serverLog{s}, nil))}
	p.alive, p.kill = context.WithCancel(context.Background())
	p.transport = &transport{process: p, incoming: make(chan raft.RPC)}
	s.process = p
	go p.run(founding)
}

// crash ends the process with no chance to sync, or to hand over.
func (s *server) crash() { s.process.kill() }

func (p *serverProcess) run(founding bool) {
	useWallClock(&p.clock)
	opened, err := store.OpenOn(
		store.Config{Name: p.name, Bootstrap: founding, HeartbeatTimeout: heartbeatTimeout, Log: p.log},
		store.Parts{Disk: p.disk.open(p.alive, p.world), Transport: p.transport, Tune: tuneRaft},
	)
	if err != nil {
		p.world.end(ruleWrites, fmt.Sprint(p.name, " does not start: ", err))
	}
	defer opened.Close()
	p.store = opened
	p.vault = store.NewVault(p.cluster.sealing, p.store.Watch)
	p.control = control.New(control.Config{
		Name: p.name, Store: p.store, Peers: peers{p.server}, Vault: p.vault, Sealing: p.cluster.sealing, CA: p.cluster.ca, Log: p.log,
	})
	go p.reportCommits()
	p.store.Lead(p.alive, p.lead)
}

// tuneRaft has snapshots taken and sent within a round.
func tuneRaft(config *raft.Config) {
	config.CommitTimeout = heartbeatTimeout / 2
	config.SnapshotInterval = 30 * time.Second
	config.SnapshotThreshold, config.TrailingLogs = 100, 10
	// As in package store, a server keeps more entries than one message has.
	config.MaxAppendEntries = 8
}

func (p *serverProcess) reportCommits() {
	for p.alive.Err() == nil {
		state, changed := p.store.Watch()
		if p.cluster == p.world.cluster {
			p.world.check.committed(state)
		}
		select {
		case <-changed:
		case <-p.alive.Done():
		case <-p.store.Healthy().Done():
			p.world.end(ruleWrites, fmt.Sprint(p.name, " cannot go on: ", context.Cause(p.store.Healthy())))
		}
	}
}

func (p *serverProcess) lead(ctx context.Context, term uint64) {
	if p.store.Update(ctx, p.found) != nil {
		return
	}
	p.world.notef("%s leads in term %d", p.name, term)
	p.world.count("terms")
	fence := &supervisor.Fence{Cluster: clusterID, Generation: p.store.State().Cluster.Generation, Term: term}
	fleet := reconciler.New(ctx, reconciler.Config{
		Store: p.store, Drivers: services.Drivers(), Resync: time.Minute, Vault: p.vault, Tokens: p.control, Log: p.log, Scan: p.scanKey,
		Connect: func(h inventory.Host, onNews func()) reconciler.Machine {
			conn := p.newConn(h)
			return machine{supervisor.NewHost(supervisor.Config{Runner: conn, Helpers: noHelper, Host: h, Fence: fence, Masker: p.vault, OnNews: onNews}), conn}
		},
	})
	var tasks sync.WaitGroup
	defer tasks.Wait()
	tasks.Go(func() {
		for p.cluster.oldRelease || p.control.UpgradeFormat(ctx) != nil {
			if !sleep(ctx, 2*time.Second) {
				return
			}
		}
	})
	tasks.Go(func() {
		operations.Run(ctx, operations.Config{Store: p.store, Control: p.control.WithFleet(fleet), Fleet: fleet})
	})
	p.fleet = fleet
	defer func() { p.fleet = nil }()
	fleet.Run()
}

type machine struct {
	*supervisor.Host
	*conn
}

// noHelper is enough, since a simulated host never asks to be sent one.
func noHelper(string) (builds.Build, error) { return builds.FromBytes(nil), nil }

func (p *serverProcess) found(state *store.State) error {
	if state.Cluster.ID != "" {
		return nil
	}
	key, err := pki.NewSSHKey(p.cluster.sealing, pki.Ed25519)
	state.Cluster = store.Cluster{ID: clusterID, Generation: 1, SSHKeys: []pki.SSHKey{key}}
	if !p.cluster.oldRelease {
		state.Cluster.Format = store.Format
	}
	return err
}

// serverLog is where a server's log goes.
type serverLog struct{ *server }

func (l serverLog) Write(line []byte) (int, error) {
	l.world.check.hasNoSecret("the log of "+l.name, line)
	if l.world.verbose {
		fmt.Fprintf(os.Stderr, "         %s: %s", l.name, line)
	}
	return len(line), nil
}

// view is what a read of the API sees.
func (p *serverProcess) view(ctx context.Context) (*status.View, error) {
	if p.fleet == nil {
		return nil, store.ErrNotLeader
	}
	return p.fleet.View(ctx)
}
