package server

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/autobackup"
	"github.com/orchd/orchd/internal/cli/clitest"
	"github.com/orchd/orchd/internal/store"
)

var hourly = autobackup.Settings{Interval: time.Hour, Keep: 2}

// awaitBackup returns the path of the server's newest backup.
func (n *node) awaitBackup() string {
	n.t.Helper()
	clitest.Eventually(n.t, func(c *assert.CollectT) { assert.NotEmpty(c, n.backups.Report().File) })
	return n.backups.Report().File
}

func TestAFollowersBackupIsCurrentAndRestoresInItsOwnFolder(t *testing.T) {
	t.Parallel()
	nodes, orchctl := startCluster(t, 3)
	follower := nodes[2]
	follower.stop()
	source := filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(source, []byte("an artifact"), 0o600))
	orchctl.Apply("service_type: a\nplacement: 0\nspec: {command: [x], artifacts: [{path: x, source: " + source + "}]}").OK(t)
	orchctl.Pipe("hunter22", "secret", "set", "motto").OK(t)
	exported, version := orchctl.Run("export").OK(t), nodes[0].store.State().Version

	follower.cfg.Backups = hourly
	saved := follower.start().awaitBackup()
	assert.Equal(t, version, nodes[0].store.State().Version, "a backup writes nothing to Raft")
	assert.Regexp(t, `(?m)^s1 .* off\ns2 .* off\ns3 .* \d+s ago$`, orchctl.Run("cluster", "status").OK(t))
	assert.Contains(t, orchctl.Run("status", "--check").OK(t), "no problems")
	viewer := word(t, orchctl.Run("token", "create", "--role", "viewer"))
	clitest.Eventually(t, func(c *assert.CollectT) {
		assert.Regexp(c, `orchd_backup_age_seconds \d+\n(?s:.*)orchd_backup_failing 0\n(?s:.*)orchd_backup_max_age_seconds 7200\n`, follower.get("/metrics", viewer))
	})
	assert.NotContains(t, nodes[0].get("/metrics", viewer), "orchd_backup_")

	for _, n := range nodes {
		n.stop()
	}
	for _, entry := range must(os.ReadDir(follower.cfg.DataDir)) {
		if entry.Name() != backupFolder {
			require.NoError(t, os.RemoveAll(filepath.Join(follower.cfg.DataDir, entry.Name())))
		}
	}
	follower.cfg.Join = ""
	require.ErrorContains(t, follower.tryStart(), "has the backups of a cluster")
	restored, err := Restore(RestoreTarget{DataDir: follower.cfg.DataDir}, "s3", saved, filepath.Join(nodes[0].cfg.DataDir, sealingKeyFile))
	require.NoError(t, err)
	assert.Empty(t, restored.Missing)
	assert.Equal(t, exported, follower.start().local("export").OK(t))
	assert.Equal(t, "hunter22", must(follower.vault.Value("motto")))
	assert.True(t, follower.artifacts.Has(fmt.Sprintf("%x", sha256.Sum256([]byte("an artifact")))))
	assert.Equal(t, saved, follower.awaitBackup())
}

func TestANewSSHKeyMakesABackupDue(t *testing.T) {
	t.Parallel()
	n := newNode(t, "s1", "")
	n.cfg.Backups = hourly
	older := n.start().awaitBackup()
	n.local("ssh", "rotate").OK(t)
	// A start spares the wait for the next look at the folder.
	n.stop()
	n.start()
	clitest.Eventually(t, func(c *assert.CollectT) { assert.NotContains(c, []string{"", older}, n.backups.Report().File) })
	newer := n.backups.Report().File
	n.stop()
	assert.Equal(t, newer, n.start().awaitBackup())
}

func TestBackupsMayNotGoInAFile(t *testing.T) {
	t.Parallel()
	n := newNode(t, "s1", "")
	n.cfg.Backups = hourly
	n.cfg.Backups.Dir = filepath.Join(t.TempDir(), "file")
	require.NoError(t, os.WriteFile(n.cfg.Backups.Dir, nil, 0o600))
	err := n.tryStart()
	require.ErrorAs(t, err, new(*SettingError))
	assert.ErrorContains(t, err, "is not a folder")
}

func TestAServerThatIsCutOffTakesNoBackup(t *testing.T) {
	t.Parallel()
	nodes, _ := startCluster(t, 2)
	_, err := nodes[0].takeBackup(t.Context())
	require.NoError(t, err)
	nodes[1].stop()
	// It still takes itself for the leader, until its lease ends.
	_, err = nodes[0].takeBackup(t.Context())
	require.ErrorIs(t, err, autobackup.ErrBehind)
	clitest.Eventually(t, func(c *assert.CollectT) { assert.Empty(c, nodes[0].store.Leader().Name) })
	_, err = nodes[0].takeBackup(t.Context())
	require.ErrorIs(t, err, autobackup.ErrBehind)
}

func TestStatusNamesTheServerWhoseBackupsFail(t *testing.T) {
	t.Parallel()
	nodes, orchctl := startCluster(t, 1)
	unmounted := filepath.Join(t.TempDir(), "disk")
	broken := newNode(t, "s2", word(t, orchctl.Run("cluster", "join-token")))
	broken.cfg.Backups = hourly
	broken.cfg.Backups.Dir = filepath.Join(unmounted, "backups")
	broken.start()
	cause := "its backups fail: mkdir " + broken.cfg.Backups.Dir + ": no such file or directory"
	clitest.Eventually(t, func(c *assert.CollectT) { assert.Regexp(c, `server s2 +\d+s +`+cause, orchctl.Run("status").OK(c)) })
	orchctl.Run("status", "--check").Fails(t, 3, "1 problem")
	assert.Contains(t, orchctl.Run("cluster", "status").OK(t), "none yet, failing")
	viewer := word(t, orchctl.Run("token", "create", "--role", "viewer"))
	assert.Contains(t, nodes[0].get("/v1/map", viewer), cause)
	assert.Equal(t, http.StatusNotFound, broken.status(http.MethodGet, backupReportPath+"s2", viewer), "only servers may ask")

	// A server of the earlier release passes the question on, as this one does if it is about another.
	assert.Nil(t, nodes[0].backups.Ask(t.Context(), store.Member{Name: "s9", Address: broken.Address()}))

	require.NoError(t, os.Mkdir(unmounted, 0o700))
	saved := broken.awaitBackup()
	clitest.Eventually(t, func(c *assert.CollectT) { assert.Contains(c, orchctl.Run("status", "--check").OK(c), "no problems") })
	reported := clitest.JSON[apiv1.Status](t, orchctl, "status").Cluster.Servers[1].Backups
	assert.Equal(t, &apiv1.Backups{IntervalSeconds: 3600, Newest: broken.backups.Report().Created, File: saved, Kept: 1}, reported)
}

func TestBackupsMayNotGoInAFolderThatTheServerClears(t *testing.T) {
	t.Parallel()
	for _, folder := range []string{"artifacts", "snapshots/", "snapshots/a/b", "backups/../artifacts"} {
		n := newNode(t, "s1", "")
		link := filepath.Join(t.TempDir(), "link")
		require.NoError(t, os.Symlink(n.cfg.DataDir, link))
		n.cfg.Backups = hourly
		for _, data := range []string{n.cfg.DataDir, link} {
			n.cfg.Backups.Dir = data + "/" + folder
			err := n.tryStart()
			require.ErrorAs(t, err, new(*SettingError), n.cfg.Backups.Dir)
			require.ErrorContains(t, err, "--backup-dir")
		}
		assert.NoFileExists(t, n.keyFile())
	}
	n := newNode(t, "s1", "")
	n.cfg.Backups = hourly
	n.cfg.Backups.Dir = filepath.Join(n.cfg.DataDir, "snapshots-of-mine")
	n.start().awaitBackup()
}
