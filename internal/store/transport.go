package store

import (
	"sync"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
)

// transport is Raft's own, with a Close that waits for the heartbeats in hand. Raft handles those outside
// the goroutines that its Shutdown waits for, and one that finds the log closed panics.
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
