package server

import (
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/cli/clitest"
	"github.com/orchd/orchd/internal/store"
)

func TestAnyServerAnswersAndTheNextIsTriedWhenOneIsDown(t *testing.T) {
	t.Parallel()
	nodes, config := startCluster(t, 3)
	key := word(t, nodes[0].local("ssh", "pubkey"))
	for _, n := range nodes {
		assert.Equal(t, key, word(t, n.local("ssh", "pubkey")))
		assert.Equal(t, nodes[0].id.sealing, n.id.sealing)
	}

	nodes[0].stop()
	config.Run("token", "create", "--name", "later").OK(t)
	cluster := clitest.Decode[apiv1.Cluster](t, config.Run("cluster", "status", "-o", "json").OK(t))
	assert.Contains(t, []string{"s2", "s3"}, cluster.Leader)
	for i, server := range cluster.Servers {
		want := apiv1.Server{Name: nodes[i].cfg.Name, Address: nodes[i].Address(), Voter: true}
		if i > 0 {
			want.Healthy, want.Format, want.Backups = true, store.Format, &apiv1.Backups{}
		}
		assert.Equal(t, want, server)
	}

	nodes[1].stop()
	config.Run("token", "create").Fails(t, 1, "there is no leader")
	config.Run("cluster", "status").Fails(t, 1, "there is no leader")

	nodes[0].start()
	clitest.Eventually(t, func(c *assert.CollectT) { assert.Contains(c, nodes[0].local("token", "ls").OK(c), "later") })
}

func TestAWriteRetriedOnTheNextLeaderIsAppliedOnce(t *testing.T) {
	t.Parallel()
	nodes, config := startCluster(t, 3)
	token := word(t, config.Run("token", "create"))
	status, first := nodes[1].request(http.MethodPost, "/v1/tokens", token, "k1", `{"name":"once"}`)
	require.Equal(t, http.StatusOK, status, first)

	nodes[0].stop()
	clitest.Eventually(t, func(c *assert.CollectT) {
		_, again := nodes[1].request(http.MethodPost, "/v1/tokens", token, "k1", `{"name":"once"}`)
		assert.Equal(c, first, again)
	})
	_, other := nodes[1].request(http.MethodPost, "/v1/tokens", token, "k2", `{"name":"once"}`)
	assert.Contains(t, other, "named once already")
}

func TestAServerThatMovesIsFoundAgain(t *testing.T) {
	t.Parallel()
	for _, size := range []int{1, 3} {
		nodes, _ := startCluster(t, size)
		moved := nodes[size-1]
		moved.stop()
		moved.cfg.Listen = ownAddress()
		moved.start()
		clitest.Eventually(t, func(c *assert.CollectT) {
			assert.Contains(c, moved.store.Members(), store.Member{Name: moved.cfg.Name, Address: moved.Address(), Voter: true})
		})
	}
}

func TestJoinsThatAreRefused(t *testing.T) {
	t.Parallel()
	nodes, config := startCluster(t, 1)
	token := word(t, config.Run("cluster", "join-token"))
	refused := func(n *node, want string) {
		t.Helper()
		err := n.tryStart()
		_, badSetting := errors.AsType[*SettingError](err)
		assert.True(t, badSetting, err)
		assert.ErrorContains(t, err, want)
	}
	refused(newNode(t, "s1", token), "named s1 already")
	refused(newNode(t, "s2", "nonsense"), "malformed")

	alone := newNode(t, "s2", "").start()
	alone.stop()
	alone.cfg.Join = token
	refused(alone, "another cluster")

	hidden := newNode(t, "s2", token)
	hidden.cfg.Advertise = "127.0.0.1:1"
	require.ErrorContains(t, hidden.tryStart(), "the leader cannot reach s2 at 127.0.0.1:1")
	assert.Len(t, nodes[0].store.Members(), 1)

	for _, listed := range clitest.Decode[[]apiv1.Token](t, config.Run("token", "ls", "-o", "json").OK(t)) {
		if listed.Role == "join" {
			config.Run("token", "revoke", listed.ID).OK(t)
		}
	}
	refused(newNode(t, "s3", token), "revoked")

	hidden.cfg.Advertise = ""
	hidden.start()
	assert.Len(t, nodes[0].store.Members(), 2, "a join that was cut short goes on")
}

func TestADataFolderThatCannotBeTrustedIsRefused(t *testing.T) {
	t.Parallel()
	n := newNode(t, "s1", "")
	n.cfg.DataDir = filepath.Join(n.cfg.DataDir, strings.Repeat("deep", 30))
	key := n.start().local("ssh", "pubkey").OK(t)
	require.ErrorContains(t, n.tryStart(), "another orchd is using")
	n.stop()

	for _, damage := range []struct{ file, content, want string }{
		{store.LogFile, "", "raft.db is missing"},
		{identityFile, "", "incomplete"},
		{identityFile, "{", "damaged"},
		{identityFile, `{"format":99,"name":{}}`, "newer orchd"},
		{sealingKeyFile, "", "copy it from another server"},
		{sealingKeyFile, strings.Repeat("k", 32), "does not open"},
	} {
		path := filepath.Join(n.cfg.DataDir, damage.file)
		require.NoError(t, os.Rename(path, path+".good"))
		if damage.content != "" {
			require.NoError(t, os.WriteFile(path, []byte(damage.content), 0o600))
		}
		require.ErrorContains(t, n.tryStart(), damage.want)
		require.NoError(t, os.Rename(path+".good", path))
	}
	assert.Equal(t, key, n.start().local("ssh", "pubkey").OK(t))
}
