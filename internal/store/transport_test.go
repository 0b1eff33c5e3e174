package store

import (
	"crypto/tls"
	"testing"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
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
