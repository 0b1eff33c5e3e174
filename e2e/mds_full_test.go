//go:build e2e && full

package e2e

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/cli/clitest"
)

func TestADeadMDSIsReplacedWhileItsCacheIsOversized(t *testing.T) {
	fresh(t)
	t.Cleanup(func() {
		sh("ceph", "ceph config rm mds.myfs.h5.0 mds_cache_memory_limit; ceph config rm mon mds_beacon_grace").OK(t)
	})
	ctl("mds", "update", "myfs", "--placement", "1 h5").OK(t)
	ctl("mds", "update", "myfs", "--placement", "1 h1,h5").OK(t)
	writeFile(t, "/oversized", "text")
	sh("ceph", "ceph config set mds.myfs.h5.0 mds_cache_memory_limit 1K").OK(t)
	clitest.Eventually(t, func(c *assert.CollectT) {
		assert.Contains(c, sh("ceph", "ceph health detail").OK(c), "MDS_CACHE_OVERSIZED")
	})

	heal := cutOff(t, "h5")
	clitest.Eventually(t, func(c *assert.CollectT) { assert.Contains(c, sh("ceph", "ceph fs dump").OK(c), "laggy") })
	// Now the monitors hand its rank to no standby by themselves.
	sh("ceph", "ceph config set mon mds_beacon_grace 3600").OK(t)
	awaitState(t, "mds.myfs.h5.0", "Unknown")
	ctl("daemon", "replace", "mds.myfs.h5.0", "--host-is-fenced", "--timeout", "90s").OK(t)
	clitest.Eventually(t, func(c *assert.CollectT) { assert.Equal(c, "up:active", mdsMap(c)["mds.myfs.h1.0"].State) })
	assert.NotContains(t, mdsMap(t), "mds.myfs.h5.0")
	assert.Equal(t, "text", readFile(t, "/oversized"))

	heal()
	clitest.Eventually(t, func(c *assert.CollectT) { assert.Empty(c, sh("h5", "ls "+hostRoot+"/daemons").OK(c)) })
}

func TestScalingKeepsRacksEvenAndSurvivorsRunning(t *testing.T) {
	fresh(t)
	label(t, "mds", hosts...)
	reloads := func() (log string) {
		for _, host := range hosts {
			log += sh(host, "journalctl -q -o cat _PID=1 | grep -c ^Reloading || true").OK(t)
		}
		return log
	}
	reloadsBefore := reloads()

	var before map[string]mds
	for _, count := range []int{3, 6, 2, 0} {
		logged := events(t)
		plan := ctlJSON[apiv1.Plan](t, "mds", "update", "myfs", "--count", fmt.Sprint(count), "--dry-run")
		require.Equal(t, logged, events(t), "a dry run changes nothing")

		after := scale(t, count)
		racks := perRack(after)
		require.LessOrEqual(t, slices.Max(racks)-slices.Min(racks), 1, racks)
		requireUntouched(t, before, after)
		require.Len(t, plan.Steps, max(count-len(before), len(before)-count))
		require.Len(t, plan.Daemons, count)
		for _, planned := range plan.Daemons {
			require.Equal(t, planned.Host, after[planned.Name].Host, "the dry run showed the plan that ran")
		}

		logged = events(t)
		require.Equal(t, after, scale(t, count))
		require.Equal(t, logged, events(t), "repeating a command changes nothing")
		before = after
	}
	assert.Equal(t, reloadsBefore, reloads(), "daemon-reloads")
}

// freshWithBareHost is fresh with one more host, "bare", which has nothing of Ceph's.
func freshWithBareHost(t *testing.T) {
	t.Helper()
	start("", "deployments/testbed/testbed.sh", "bare-image")().OK(t)
	startMachine(t, "bare", hostImage+"-bare")().OK(t)
	fresh(t)
	admin(t, "bare", `await_systemd; trust root "$key"; test ! -e /etc/ceph`)
	ctl("host", "add", "bare", "--rack", "r1").OK(t)
}

func TestAnMDSComesUpOnABareHost(t *testing.T) {
	freshWithBareHost(t)
	assert.Contains(t, ctl("mds", "update", "myfs", "--placement", "bare", "--dry-run").OK(t), "mds.myfs requires on bare: packages ceph-mds")
	ctl("mds", "update", "myfs", "--placement", "bare").OK(t)
	assert.Contains(t, mdsMap(t), "mds.myfs.bare.0")
	writeFile(t, "/bare", "through a new host")
	assert.Empty(t, sh("bare", "find /etc/systemd/system -name 'ceph*' -type l; systemctl list-units --no-legend --state=active 'ceph*'").OK(t))
}
