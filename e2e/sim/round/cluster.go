package main

import (
	"bytes"
	"context"
	"net/netip"
	"time"

	"github.com/orchd/orchd/internal/backup"
	"github.com/orchd/orchd/internal/pki"
	"github.com/orchd/orchd/internal/store"
)

const clusterID = "simulated"

var serverNames = []string{"s1", "s2", "s3"}

// cluster is three servers. A restore makes another, which no message of this one reaches.
type cluster struct {
	servers []*server
	sealing pki.SealingKey
	ca      pki.SealedCA
	// oldRelease is set while the servers take each other for ones that read only format 1.
	oldRelease bool
}

func (w *world) newCluster(sealing pki.SealingKey, ca pki.SealedCA) *cluster {
	c := &cluster{sealing: sealing, ca: ca}
	for _, name := range serverNames {
		c.servers = append(c.servers, &server{name: name, world: w, cluster: c, disk: newDisk()})
	}
	return c
}

func (c *cluster) server(name string) *server {
	for _, s := range c.servers {
		if s.name == name {
			return s
		}
	}
	panic("there is no server " + name)
}

// leaders returns the processes that believe that they lead. One that has been deposed may be among them.
func (c *cluster) leaders() (leading []*serverProcess) {
	for _, s := range c.servers {
		if p := s.process; p.alive.Err() == nil && p.fleet != nil {
			leading = append(leading, p)
		}
	}
	return leading
}

// foundCluster returns once the first server leads, and the others have joined it.
func (w *world) foundCluster(oldRelease bool) {
	sealing := pki.NewSealingKey()
	ca, err := pki.NewCA(sealing, clusterID, time.Now())
	if err != nil {
		w.end(ruleSetUp, err.Error())
	}
	w.cluster = w.newCluster(sealing, ca)
	w.cluster.oldRelease = oldRelease
	w.cluster.start(true)
}

// start returns once all the servers are voters. The first has the state, or founds one.
func (c *cluster) start(founding bool) {
	for i, s := range c.servers {
		s.start(founding && i == 0)
	}
	for _, s := range c.servers {
		for !c.admit(s) {
			time.Sleep(100 * time.Millisecond)
		}
	}
}

// admit stands in for a server's joining, which takes HTTP and TLS.
func (c *cluster) admit(s *server) bool {
	for _, leader := range c.leaders() {
		err := leader.store.Update(leader.alive, func(state *store.State) error {
			state.Servers.Put(store.Server{Name: s.name, Instance: s.name})
			return nil
		})
		if err == nil && leader.store.PutMember(store.Member{Name: s.name, Address: s.name, Voter: true}) == nil {
			return true
		}
	}
	return false
}

// restore destroys every server, and makes a new cluster from a backup.
func (w *world) restore(file []byte) {
	old := w.cluster
	for _, s := range old.servers {
		s.crash()
	}
	state, err := readBackup(file, old.sealing)
	if err != nil {
		w.end(ruleWrites, "a backup does not open: "+err.Error())
	}
	w.notef("the servers are lost, and are restored from a backup of version %d", state.Version)
	c := w.newCluster(old.sealing, old.ca)
	first := c.servers[0]
	state.Restore(time.Now(), store.Server{Name: first.name, Instance: first.name}, 0, "restored")
	if err := first.disk.open(context.Background(), w).Rebuild(first.name, state); err != nil {
		w.end(ruleWrites, "a backup cannot be restored: "+err.Error())
	}
	w.cluster, w.state = c, state
	w.check.restored(state)
	c.start(false)
}

func readBackup(file []byte, sealing pki.SealingKey) (store.State, error) {
	saved, err := backup.Open(bytes.NewReader(file), int64(len(file)))
	if err != nil {
		return store.State{}, err
	}
	encoded, err := saved.State(sealing)
	if err != nil {
		return store.State{}, err
	}
	return store.Decode(encoded)
}

// peers is one server's way to the others. It implements control.Peers.
type peers struct{ *server }

func (p peers) Probe(ctx context.Context, member store.Member) (healthy bool, format int, err error) {
	const probeTimeout = 2 * time.Second
	network := p.world.network
	if !network.await(ctx, probeTimeout, func() bool { return network.connects(p.name, member.Address) }) {
		return false, 0, errTimedOut
	}
	other := p.cluster.server(member.Address).process
	if other.alive.Err() != nil || other.store == nil {
		return false, 0, errRefused
	}
	if format = store.Format; p.cluster.oldRelease {
		format = 1
	}
	return other.store.Leader().Name != "", format, nil
}

func (peers) Resolve(context.Context, string) []netip.Addr { return nil }
