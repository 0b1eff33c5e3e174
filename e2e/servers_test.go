//go:build e2e

package e2e

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/cli/clitest"
)

func leader(t *testing.T) string {
	t.Helper()
	return ctlJSON[apiv1.Cluster](t, "cluster", "status").Leader
}

// killLeaderDuring kills the leader when it has done part of an update, and is
// stalled on one host, where its last command then lingers.
func killLeaderDuring(t *testing.T, count, stalled string, partDone func(inCeph int) bool) {
	t.Helper()
	old, release := leader(t), holdLock(t, stalled)
	update := startCtl("mds", "update", "myfs", "--count", count)
	clitest.Eventually(t, func(c *assert.CollectT) {
		assert.True(c, partDone(len(mdsMap(c))))
		sh(stalled, "readlink /proc/$(pgrep -nx orchd-host)/fd/* | grep -x "+hostRoot+"/lock").OK(c)
	})
	docker(t, "kill", old)
	defer docker(t, "start", old)
	clitest.Eventually(t, func(c *assert.CollectT) {
		assert.NotEqual(c, old, ctlJSON[apiv1.Cluster](c, "cluster", "status").Leader)
	})
	release()
	update().OK(t)
}

func TestTheNextLeaderFinishesAnUpdate(t *testing.T) {
	fresh(t)
	label(t, "mds", hosts...)
	one := scale(t, 1)

	killLeaderDuring(t, "6", "h4", func(inCeph int) bool { return inCeph > 1 })
	six := requireMDS(t, 6)
	require.Equal(t, []int{2, 2, 2}, perRack(six))
	requireUntouched(t, one, six)

	awaitHealthy(t)
	killLeaderDuring(t, "1", "h4", func(inCeph int) bool { return inCeph < 6 })
	require.Equal(t, one, requireMDS(t, 1))
}

func TestRestartingEveryServerLosesAndRestartsNothing(t *testing.T) {
	fresh(t)
	label(t, "mds", hosts...)
	before := scale(t, 3)
	// What a daemon uses is measured, and not stored.
	usage := regexp.MustCompile(`(?m)^ *"(cpu|memory)": .*\n`)
	state := func() []string {
		daemons := usage.ReplaceAllString(ctl("ps", "-o", "json").OK(t), "")
		return []string{ctl("host", "ls", "-o", "json").OK(t), daemons, ctl("service", "ls", "-o", "json").OK(t), ctl("events").OK(t)}
	}
	stored := state()

	for _, stop := range []string{"stop", "kill"} {
		docker(t, stop, servers...)
		ctl("ps").Fails(t, 1, "no server could take the request")
		writeFile(t, "/meanwhile", "no orchd is running")
		docker(t, "start", servers...)
		awaitHealthy(t)
		// On a busy machine, a new leader may answer before its first look at Ceph has ended.
		clitest.Eventually(t, func(c *assert.CollectT) {
			assert.Equal(c, "done", string(ctlJSON[[]apiv1.Service](c, "service", "ls")[0].Progress))
		})
		require.Equal(t, stored, state())
		require.Equal(t, before, requireMDS(t, 3))
	}
	requireUntouched(t, before, scale(t, 4))
}

func TestAFrozenLeaderIsPassedOver(t *testing.T) {
	fresh(t)
	old := leader(t)
	docker(t, "pause", old)
	update := ctl("mds", "update", "myfs", "--count", "2")
	docker(t, "unpause", old)
	update.OK(t)
	awaitHealthy(t)
	requireMDS(t, 2)
}

func TestServersRunHardenedAndKeepNoSecretInTheClear(t *testing.T) {
	fresh(t)
	scale(t, 1)
	cephKey := sh("ceph", "ceph auth get-key "+mdsKeys(t)[0]).OK(t)
	token := strings.TrimSpace(start("", "sed", "-n", "s/^token: //p", configFile)().OK(t))
	require.NotEmpty(t, token)
	for _, server := range servers {
		assert.Equal(t, "notify orchd\nNoNewPrivs:\t1\nSeccomp:\t2\n700\n600\n", sh(server, `
			pid=$(systemctl show -p MainPID --value orchd)
			echo $(systemctl show -p Type --value orchd) $(ps -o user= -p $pid)
			grep -E '^(NoNewPrivs|Seccomp):' /proc/$pid/status
			stat -c %a /var/lib/orchd /var/lib/orchd/sealing.key`).OK(t))
		clitest.Eventually(t, func(c *assert.CollectT) {
			assert.Equal(c, "orchd 600\n", sh(server, "stat -c '%U %a' /var/lib/orchd/backups/*.backup | sort -u").OK(c), "the unit may write its backups")
		})
		written := sh(server, "cat /var/lib/orchd/raft.db /var/lib/orchd/server.json; journalctl -u orchd").OK(t)
		require.Contains(t, written, "mds.myfs")
		for _, secret := range []string{"PRIVATE KEY", cephKey, token} {
			assert.False(t, strings.Contains(written, secret), "%s has a secret in the clear", server)
		}

		assert.Contains(t, sh(server, "orchctl ps").OK(t), "Running", "the local socket")
		sh(server, "runuser -u nobody -- orchctl ps").Fails(t, 2, "only root may use")
	}
}
