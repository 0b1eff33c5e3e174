package server

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/artifact"
	"github.com/orchd/orchd/internal/cli/clitest"
)

func TestAnArtifactIsOnAMajorityBeforeItsSpecAndReachesTheRestLater(t *testing.T) {
	t.Parallel()
	nodes, orchctl := startCluster(t, 3)
	content := strings.Repeat("not for the log ", 1000)
	source, hash := filepath.Join(t.TempDir(), "file"), fmt.Sprintf("%x", sha256.Sum256([]byte(content)))
	require.NoError(t, os.WriteFile(source, []byte(content), 0o600))
	spec := "service_type: a\nplacement: 0\nspec: {command: [x], artifacts: [{path: x, source: " + source + "}]}"
	folder := func(n *node) string { return filepath.Join(n.cfg.DataDir, artifactFolder) }

	// One follower is down and the other cannot store it, so Raft has a majority and the artifact none.
	nodes[2].stop()
	require.NoError(t, os.Remove(folder(nodes[1])))
	orchctl.Apply(spec).Fails(t, 1, "not on a majority")
	orchctl.Run("service", "show", "a").Fails(t, 2, "unknown service")

	require.NoError(t, os.Mkdir(folder(nodes[1]), 0o700))
	again := orchctl.Apply(spec)
	again.OK(t)
	assert.NotContains(t, again.Stderr, "uploading")
	assert.FileExists(t, filepath.Join(folder(nodes[1]), hash))
	log, err := os.ReadFile(filepath.Join(nodes[0].cfg.DataDir, "raft.db"))
	require.NoError(t, err)
	assert.False(t, strings.Contains(string(log), "not for the log"))

	nodes[0].stop()
	nodes[2].start()
	clitest.Eventually(t, func(c *assert.CollectT) { assert.FileExists(c, filepath.Join(folder(nodes[2]), hash)) })
	status, _ := nodes[1].request(http.MethodGet, artifact.PeerPath+hash, "", "", "")
	assert.NotEqual(t, http.StatusOK, status, "only servers may read it")
}
