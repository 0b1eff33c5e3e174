package dev

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/cli/clitest"
)

func keeping(name, dataDir string) string {
	return fmt.Sprintf(`service_type: %s
update: {min_ready: 200ms}
spec: {stateful: true, data_dir: %q, command: [sh, -c, 'echo start >>"$ORCH_DATA_DIR/starts"; exec sleep 600']}
`, name, dataDir)
}

func TestADataDirMayNotBeWhereAnotherIsDeleted(t *testing.T) {
	f := newFleet(t, 1)
	f.apply(keeping("db", "NOTES/data")).OK(t)
	f.apply(keeping("wal", "NOTES/data/db.0/wal")).Fails(t, 2, "inside a data folder of db")
	f.apply(keeping("wal", "/var/lib/orchd-host/new")).Fails(t, 2, "orchd's own")
	f.apply(keeping("wal", f.path("h1", "daemons"))).Fails(t, 2, "orchd's own")

	// Only the host can tell where a link leads.
	f.sh("ln -s data/db.0 alias").OK(t)
	f.apply(keeping("wal", "NOTES/alias")).Fails(t, 2, "is inside", "the data of db.0")
	require.NoError(t, os.Symlink(f.path("h1", "daemons"), filepath.Join(f.notebook, "inside")))
	f.apply(keeping("wal", "NOTES/inside")).Fails(t, 2, "orchd's own")
	f.apply(keeping("wal", "NOTES/data/db.0x/log.1/wal")).OK(t)
	f.apply(keeping("log", "NOTES/data/db.0x")).Fails(t, 2, "would hold", "the data_dir of wal")
}

func TestAnotherClustersDataIsRefused(t *testing.T) {
	f := newFleet(t, 1)
	f.apply(keeping("db", "NOTES/data")).OK(t)
	f.ok("service rm db --yes")
	records, err := filepath.Glob(f.path("h1", "owners/*.db.0"))
	require.NoError(t, err)
	require.Len(t, records, 1)
	require.NoError(t, os.Rename(records[0], f.path("h1", "owners/other.db.0")))

	f.apply(keeping("db", "NOTES/data"), "--yes").Fails(t, 1, "the data of db.0 in orchd cluster other")
	f.fails("service rm db --purge --yes", 3, "orchd cluster other")
	assert.Equal(t, "start\n", f.sh("cat data/db.0/starts").OK(t))
}

func TestFilesThatAppearBeforeADaemonIsPlacedAreNeitherTakenNorPurged(t *testing.T) {
	f := newFleet(t, 1)
	const stateless = "service_type: %s\nspec: {data_dir: NOTES/data, command: [sleep, 600]}\n---\n"
	f.ok("pause")
	f.apply(fmt.Sprintf(stateless, "a")+fmt.Sprintf(stateless, "b"), "--detach").OK(t)
	f.sh("mkdir -p data/a.0 data/b.0; echo theirs | tee data/a.0/f >data/b.0/f").OK(t)
	f.fails("resume", 2, "files that orchd did not make")
	f.sh("mv data away").OK(t)
	f.hosts[0].Close()
	f.ok("resume --detach")
	f.sh("mv away data").OK(t)
	f.reconnect(0)
	clitest.Eventually(t, func(c *assert.CollectT) {
		assert.Regexp(c, `(?s)a.h1.0 .*Failed .*files that orchd did not make.*b.h1.0 .*Failed`, f.Run("ps").Stdout)
	})

	f.ok("service rm a --purge --yes")
	assert.Equal(t, "theirs\n", f.sh("cat data/a.0/f").OK(t))
	f.apply(fmt.Sprintf(stateless, "b")).Fails(t, 2, "--yes")
	f.apply(fmt.Sprintf(stateless, "b"), "--yes").OK(t)
}

func TestFilesThatAMemberWritesAsItStopsAreItsData(t *testing.T) {
	f := newFleet(t, 1)
	f.apply(`service_type: db
spec: {stateful: true, data_dir: NOTES/data, command: [sh, -c, 'trap "echo >\"$ORCH_DATA_DIR/dump\"; exit" TERM; sleep 600 & wait']}`).OK(t)
	f.ok("service update db --count 0")
	f.sh("rm data/db.0/dump").OK(t)
	f.fails("service update db --count 1", 1, "its data is missing")

	f.sh("rmdir data/db.0").OK(t)
	assert.Contains(t, f.ok("service rm db --purge --dry-run"), "has held data and is not there")
}
