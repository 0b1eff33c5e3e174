package store

import (
	"crypto/tls"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/pki"
)

func TestNoHeartbeatOutlastsTheTransport(t *testing.T) {
	transport := newTransport(NewNetwork("127.0.0.1:1", &tls.Config{MinVersion: tls.VersionTLS13}), hclog.NewNullLogger())
	handled := 0
	heartbeat := transport.untilClosed(func(raft.RPC) {
		handled++
		require.False(t, transport.heartbeats.TryLock(), "Close would not wait for this one")
	})
	heartbeat(raft.RPC{})
	require.NoError(t, transport.Close())
	heartbeat(raft.RPC{})
	assert.Equal(t, 1, handled)
}

// answeringTransport is that of a server on loopback, which answers every call.
func answeringTransport(t *testing.T, name string) *transport {
	sealing := pki.NewSealingKey()
	ca, err := pki.NewCA(sealing, "c", time.Now())
	require.NoError(t, err)
	credentials, err := pki.NewCredentials(pki.Keys{Sealing: sealing, CA: ca})
	require.NoError(t, err)
	certs, err := pki.NewIdentity(credentials, name, "", nil, time.Now)
	require.NoError(t, err)
	listener, err := tls.Listen("tcp", "127.0.0.1:0", certs.ServerTLS(Protocol))
	require.NoError(t, err)
	network := NewNetwork(listener.Addr().String(), certs.PeerTLS())
	transport := newTransport(network, hclog.NewNullLogger())

	var serving sync.WaitGroup
	serving.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			serving.Go(func() { handshakeAndServe(t, network, conn) })
		}
	})
	serving.Go(func() {
		for {
			select {
			case call := <-transport.Consumer():
				call.Respond(struct{}{}, nil)
			case <-t.Context().Done():
				return
			}
		}
	})
	t.Cleanup(func() {
		assert.NoError(t, transport.Close())
		assert.NoError(t, listener.Close())
		serving.Wait()
	})
	return transport
}

func handshakeAndServe(t *testing.T, network *Network, conn net.Conn) {
	defer conn.Close()
	if secure, ok := conn.(*tls.Conn); ok && secure.HandshakeContext(t.Context()) == nil {
		network.Serve(secure)
	}
}

func TestACallReachesOnlyTheServerThatItIsMeantFor(t *testing.T) {
	s2 := answeringTransport(t, "s2")
	address := s2.LocalAddr()
	for name, call := range map[string]func(raft.ServerID) error{
		"entries": func(id raft.ServerID) error {
			return s2.AppendEntries(id, address, &raft.AppendEntriesRequest{}, &raft.AppendEntriesResponse{})
		},
		"vote": func(id raft.ServerID) error {
			return s2.RequestVote(id, address, &raft.RequestVoteRequest{}, &raft.RequestVoteResponse{})
		},
		"pre-vote": func(id raft.ServerID) error {
			return s2.RequestPreVote(id, address, &raft.RequestPreVoteRequest{}, &raft.RequestPreVoteResponse{})
		},
		"snapshot": func(id raft.ServerID) error {
			return s2.InstallSnapshot(id, address, &raft.InstallSnapshotRequest{}, &raft.InstallSnapshotResponse{}, strings.NewReader(""))
		},
		"transfer": func(id raft.ServerID) error {
			return s2.TimeoutNow(id, address, &raft.TimeoutNowRequest{}, &raft.TimeoutNowResponse{})
		},
	} {
		// The first call leaves a connection to that address in the pool.
		require.NoError(t, call("s2"), name)
		assert.ErrorContains(t, call("s3"), "is server s2, not s3", name)
	}
}
