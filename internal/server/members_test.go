package server

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/cli/clitest"
)

func leaderOf(t require.TestingT, config clitest.Ctl) string {
	return clitest.JSON[apiv1.Cluster](t, config, "cluster", "status").Leader
}

func memberNames(n *node) (names []string) {
	for _, m := range n.store.Members() {
		names = append(names, m.Name)
	}
	return names
}

// awaitStop returns why the server stopped by itself.
func (n *node) awaitStop() error {
	ctx, cancel := context.WithTimeout(n.t.Context(), 2*time.Minute)
	defer cancel()
	return n.Wait(ctx)
}

// crash stops the server with no handover.
func (n *node) crash() {
	n.Server.stop(errors.New("crashed"))
	n.stop()
}

func TestTheLeadGoesWhereItIsSent(t *testing.T) {
	t.Parallel()
	nodes, config := startCluster(t, 3)
	assert.Equal(t, "s3", clitest.JSON[apiv1.Cluster](t, config, "cluster", "transfer-leader", "s3").Leader)
	assert.Equal(t, "s3", clitest.JSON[apiv1.Cluster](t, config, "cluster", "transfer-leader", "s3").Leader)
	assert.Equal(t, "s1", clitest.JSON[apiv1.Cluster](t, config, "cluster", "transfer-leader").Leader)
	assert.Equal(t, 2, strings.Count(config.Run("events").OK(t), "LeadTransferring"), "a retry does not hand over again")

	config.Run("cluster", "transfer-leader", "s9").Fails(t, 2, `unknown server "s9"`)
	nodes[1].stop()
	config.Run("cluster", "transfer-leader", "s2").Fails(t, 3, "s2 is not a healthy voter")
}

func TestALeaderThatStopsHandsOverFirst(t *testing.T) {
	t.Parallel()
	nodes, _ := startCluster(t, 2)
	// One of two cannot be elected, so the vote was cast before the stop.
	var led atomic.Bool
	var watching sync.WaitGroup
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	watching.Go(func() {
		for ; ctx.Err() == nil && !led.Load(); time.Sleep(time.Millisecond) {
			led.Store(nodes[1].store.Leader().Name == "s2")
		}
	})
	nodes[0].stop()
	watching.Wait()
	assert.True(t, led.Load())
}

func TestRemovalKeepsTheQuorum(t *testing.T) {
	t.Parallel()
	nodes, config := startCluster(t, 3)
	nodes[2].stop()
	for _, name := range []string{"s1", "s2"} {
		config.Run("cluster", "remove", name).Fails(t, 3, "1 of 2 voters would be healthy")
	}
	config.Run("cluster", "remove", "s4").Fails(t, 2, "unknown server")
	config.Run("cluster", "remove", "s3").OK(t)
	assert.Equal(t, []string{"s1", "s2"}, memberNames(nodes[0]))
	assert.ErrorContains(t, nodes[2].start().awaitStop(), "it has been removed", "one that was down finds out")

	config.Run("cluster", "remove", "s1").OK(t)
	assert.Equal(t, []string{"s2"}, memberNames(nodes[1]))
	_, final := errors.AsType[*SettingError](nodes[0].awaitStop())
	assert.True(t, final, "the leader hands over, and is not restarted by systemd")
	config.Run("cluster", "remove", "s2").Fails(t, 3, "only voter")

	newNode(t, "s3", word(t, config.Run("cluster", "join-token"))).start()
	assert.Equal(t, []string{"s2", "s3"}, memberNames(nodes[1]), "the name is free again")
}

func TestARemovedServerFindsOutThoughItAsksAFollowerFirst(t *testing.T) {
	t.Parallel()
	nodes, config := startCluster(t, 3)
	nodes[2].stop()
	config.Run("cluster", "remove", "s3").OK(t)
	config.Run("cluster", "transfer-leader", "s2").OK(t)
	assert.ErrorContains(t, nodes[2].start().awaitStop(), "it has been removed")
}

func TestWithoutQuorumWritesFailAndStaleReadsAnswer(t *testing.T) {
	t.Parallel()
	nodes, config := startCluster(t, 3)
	config.Apply("{service_type: web, placement: {count: 2}, spec: {command: [sleep, '9']}}", "--detach").OK(t)
	assert.Empty(t, config.Run("service", "ls", "--stale").Stderr, "with a leader, the answer is not stale")
	clitest.Eventually(t, func(c *assert.CollectT) { assert.Equal(c, 1, nodes[2].store.State().Services.Len()) })
	nodes[0].crash()
	nodes[1].crash()
	clitest.Eventually(t, func(c *assert.CollectT) { assert.Empty(c, nodes[2].store.Leader().Name) })

	config.Run("service", "update", "web", "--count", "3").Fails(t, 1, "no quorum: s3 reaches 1 of the 3 servers", "nothing was changed")
	config.Run("service", "update", "web", "--count", "3", "--stale").Fails(t, 1, "no quorum")
	config.Run("service", "ls").Fails(t, 1, "--stale")
	for _, restarted := range []bool{false, true} {
		if restarted {
			nodes[2].stop()
			nodes[2].start()
		}
		listed := config.Run("service", "ls", "--stale", "-o", "json")
		services := clitest.Decode[[]apiv1.Service](t, listed.OK(t))
		require.Len(t, services, 1)
		assert.Equal(t, 2, services[0].Wanted)
		assert.Contains(t, listed.Stderr, "the copy that s3 has")
		assert.Contains(t, config.Run("status", "--stale").OK(t), "there is no leader")
		for _, read := range []string{"ps", "host ls", "export", "events", "audit", "service show web", "service rollouts web", "token ls", "ssh pubkey", "cluster backup " + t.TempDir() + "/b"} {
			config.Run(append(strings.Fields(read), "--stale")...).OK(t)
		}
	}
	status, _ := nodes[2].request(http.MethodGet, "/v1/services?stale=true", "wrong", "", "")
	assert.Equal(t, http.StatusServiceUnavailable, status, "a stale read still takes a token")

	nodes[0].start()
	clitest.Eventually(t, func(c *assert.CollectT) { assert.NotEmpty(c, leaderOf(c, config)) })
	assert.Equal(t, 2, clitest.JSON[[]apiv1.Service](t, config, "service", "ls")[0].Wanted)
}

func TestAServerAtAnothersAddressIsNotTakenForIt(t *testing.T) {
	t.Parallel()
	nodes, _ := startCluster(t, 3)
	s1, s2, s3 := nodes[0], nodes[1], nodes[2]
	s2.crash()
	s3.crash()
	own := s2.cfg.Listen
	s2.cfg.Listen = s3.cfg.Listen
	s2.start()
	assert.False(t, s1.control.ProbeServers(t.Context())[2].Answers, "s3 is down")

	s2.stop()
	s2.cfg.Listen = own
	s2.start()
	assert.True(t, s1.control.ProbeServers(t.Context())[1].Answers)
}
