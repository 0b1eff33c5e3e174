package store

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/hashicorp/raft"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// These tests run on synctest's clock, so their times are those of the protocol, and not of the machine.

const (
	// latency is that of a message. Without any, no two candidates would ever cross.
	latency = 2 * time.Millisecond
	// elections is how often each case is tried, since Raft's timers are random.
	elections = 20
)

type memoryLog struct{ *raft.InmemStore }

func (memoryLog) Close() error { return nil }

// slowTransport delays the requests for votes, and may fail the first pre-votes as stale connections do.
type slowTransport struct {
	*raft.InmemTransport
	stale atomic.Int32
}

func (*slowTransport) AppendEntriesPipeline(raft.ServerID, raft.ServerAddress) (raft.AppendPipeline, error) {
	return nil, raft.ErrPipelineReplicationNotSupported
}

func (s *slowTransport) RequestVote(id raft.ServerID, target raft.ServerAddress, req *raft.RequestVoteRequest, resp *raft.RequestVoteResponse) error {
	time.Sleep(latency)
	return s.InmemTransport.RequestVote(id, target, req, resp)
}

func (s *slowTransport) RequestPreVote(id raft.ServerID, target raft.ServerAddress, req *raft.RequestPreVoteRequest, resp *raft.RequestPreVoteResponse) error {
	time.Sleep(latency)
	if s.stale.Add(-1) >= 0 {
		return errors.New("connection reset")
	}
	return s.InmemTransport.RequestPreVote(id, target, req, resp)
}

type peer struct {
	*Store
	net *slowTransport
}

// startPeers returns servers that all vote. The followers are in the order of their turns.
func startPeers(t *testing.T, size int) (leader peer, followers []peer) {
	var peers []peer
	for _, i := range rand.Perm(size) {
		name := fmt.Sprint("s", i)
		_, inmem := raft.NewInmemTransport(raft.ServerAddress(name))
		net := &slowTransport{InmemTransport: inmem}
		for _, other := range peers {
			net.Connect(other.net.LocalAddr(), other.net.InmemTransport)
			other.net.Connect(net.LocalAddr(), inmem)
		}
		disk := Disk{Log: memoryLog{raft.NewInmemStore()}, Snapshots: raft.NewInmemSnapshotStore()}
		s, err := OpenOn(Config{Name: name, Bootstrap: len(peers) == 0, Log: slog.New(slog.DiscardHandler)}, Parts{Disk: disk, Transport: net})
		require.NoError(t, err)
		t.Cleanup(func() { assert.NoError(t, s.Close()) })
		peers = append(peers, peer{s, net})
		awaitLeader(t, peers[:1])
		require.NoError(t, peers[0].PutMember(Member{Name: name, Address: name, Voter: true}))
	}
	time.Sleep(time.Second + rand.N(time.Second))
	slices.SortFunc(peers[1:], func(a, b peer) int { return cmp.Compare(a.name, b.name) })
	return peers[0], peers[1:]
}

func awaitLeader(t *testing.T, peers []peer) {
	leads := func(p peer) bool { return p.raft.State() == raft.Leader }
	for began := time.Now(); !slices.ContainsFunc(peers, leads); time.Sleep(latency) {
		require.Less(t, time.Since(began), time.Minute, "there is no leader")
	}
}

func (p peer) cutFrom(others ...peer) {
	for _, other := range others {
		p.net.Disconnect(other.net.LocalAddr())
		other.net.Disconnect(p.net.LocalAddr())
	}
}

func TestALostLeaderIsReplacedInOneTermSoonAfterTheTimeout(t *testing.T) {
	for name, c := range map[string]struct {
		size int
		// before runs just before the leader is lost.
		before func(t *testing.T, leader peer, followers []peer)
	}{
		"at rest":      {3, func(*testing.T, peer, []peer) {}},
		"five servers": {5, func(*testing.T, peer, []peer) {}},
		"after a write that reached all at once": {3, func(t *testing.T, leader peer, _ []peer) {
			addHost(t, leader.Store, "h1")
			synctest.Wait()
		}},
		"with the first in turn behind": {3, func(t *testing.T, leader peer, followers []peer) {
			leader.cutFrom(followers[0])
			addHost(t, leader.Store, "h1")
		}},
		"over stale connections": {3, func(_ *testing.T, _ peer, followers []peer) {
			for _, f := range followers {
				f.net.stale.Store(3)
			}
		}},
	} {
		t.Run(name, func(t *testing.T) {
			for range elections {
				synctest.Test(t, func(t *testing.T) {
					leader, followers := startPeers(t, c.size)
					term := leader.raft.CurrentTerm()
					c.before(t, leader, followers)
					leader.cutFrom(followers...)
					lost := time.Now()
					awaitLeader(t, followers)
					assert.Less(t, time.Since(lost), defaultHeartbeatTimeout*3/2)
					for _, f := range followers {
						assert.LessOrEqual(t, f.raft.CurrentTerm(), term+1)
					}
				})
			}
		})
	}
}

func TestAFollowerThatAloneMissesTheLeaderDeposesNobody(t *testing.T) {
	for victim := range 2 {
		synctest.Test(t, func(t *testing.T) {
			leader, followers := startPeers(t, 3)
			term := leader.raft.CurrentTerm()
			leader.cutFrom(followers[victim])
			time.Sleep(time.Minute)
			require.Equal(t, raft.Candidate, followers[victim].raft.State())
			assert.NoError(t, leader.VerifyLeader())
			for _, p := range append(followers, leader) {
				assert.Equal(t, term, p.raft.CurrentTerm())
			}
		})
	}
}
