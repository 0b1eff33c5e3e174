package store

import (
	"io"
	"sync"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
)

// transport is Raft's own, with a Close that waits for the heartbeats in hand. Raft handles those outside
// the goroutines that its Shutdown waits for, and one that finds the log closed panics.
//
// It also has each call reach only the server that it is meant for. Raft's own goes by the address alone, and would count
// the vote or acknowledgement of whichever server is there.
type transport struct {
	*raft.NetworkTransport
	heartbeats sync.RWMutex
}

// newTransport does not pipeline: a deposed leader's pipeline can block for good, and Shutdown with it. Writes take turns anyway.
func newTransport(network *Network, logger hclog.Logger) *transport {
	config := &raft.NetworkTransportConfig{Stream: network, MaxPool: 3, MaxRPCsInFlight: 1, Timeout: rpcTimeout, Logger: logger}
	t := &transport{NetworkTransport: raft.NewNetworkTransportWithConfig(config)}
	network.emptyPool = t.CloseStreams
	return t
}

// SetHeartbeatHandler implements raft.Transport.
func (t *transport) SetHeartbeatHandler(handle func(raft.RPC)) {
	t.NetworkTransport.SetHeartbeatHandler(t.untilClosed(handle))
}

func (t *transport) untilClosed(handle func(raft.RPC)) func(raft.RPC) {
	return func(heartbeat raft.RPC) {
		t.heartbeats.RLock()
		defer t.heartbeats.RUnlock()
		if !t.IsShutdown() {
			handle(heartbeat)
		}
	}
}

// Close implements raft.WithClose.
func (t *transport) Close() error {
	t.heartbeats.Lock()
	defer t.heartbeats.Unlock()
	return t.NetworkTransport.Close()
}

// AppendEntries implements raft.Transport.
func (t *transport) AppendEntries(id raft.ServerID, address raft.ServerAddress, req *raft.AppendEntriesRequest, resp *raft.AppendEntriesResponse) error {
	return t.NetworkTransport.AppendEntries(id, target(id, address), req, resp)
}

// AppendEntriesPipeline implements raft.Transport.
func (t *transport) AppendEntriesPipeline(id raft.ServerID, address raft.ServerAddress) (raft.AppendPipeline, error) {
	return t.NetworkTransport.AppendEntriesPipeline(id, target(id, address))
}

// RequestVote implements raft.Transport.
func (t *transport) RequestVote(id raft.ServerID, address raft.ServerAddress, req *raft.RequestVoteRequest, resp *raft.RequestVoteResponse) error {
	return t.NetworkTransport.RequestVote(id, target(id, address), req, resp)
}

// RequestPreVote implements raft.WithPreVote.
func (t *transport) RequestPreVote(id raft.ServerID, address raft.ServerAddress, req *raft.RequestPreVoteRequest, resp *raft.RequestPreVoteResponse) error {
	return t.NetworkTransport.RequestPreVote(id, target(id, address), req, resp)
}

// InstallSnapshot implements raft.Transport.
func (t *transport) InstallSnapshot(id raft.ServerID, address raft.ServerAddress, req *raft.InstallSnapshotRequest, resp *raft.InstallSnapshotResponse, data io.Reader) error {
	return t.NetworkTransport.InstallSnapshot(id, target(id, address), req, resp, data)
}

// TimeoutNow implements raft.Transport.
func (t *transport) TimeoutNow(id raft.ServerID, address raft.ServerAddress, req *raft.TimeoutNowRequest, resp *raft.TimeoutNowResponse) error {
	return t.NetworkTransport.TimeoutNow(id, target(id, address), req, resp)
}
