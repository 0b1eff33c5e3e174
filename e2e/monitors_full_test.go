//go:build e2e && full

package e2e

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/cli/clitest"
)

// addMonitor starts a second monitor on h6.
func addMonitor(t *testing.T) (remove func()) {
	t.Helper()
	minimal := sh("ceph", "ceph config generate-minimal-conf").OK(t)
	keyring := sh("ceph", "ceph auth get mon.").OK(t)
	monmap := sh("ceph", "ceph mon getmap | base64").OK(t)
	sh("h6", fmt.Sprintf(`mkdir /run/mon; cd /run/mon
		echo '%smon_data_avail_crit = 0' >conf; echo '%s' >keyring; echo '%s' | base64 -d >monmap
		ceph-mon -c conf -i b --mon-data data --mkfs --monmap monmap --keyring keyring
		systemd-run -q --collect --unit mon-b ceph-mon -f -c /run/mon/conf -i b --mon-data /run/mon/data --public-addr $(hostname -i)`,
		minimal, keyring, monmap)).OK(t)
	remove = sync.OnceFunc(func() {
		sh("ceph", "timeout 60 ceph mon remove b").OK(t)
		sh("h6", "systemctl stop mon-b || :; rm -r /run/mon").OK(t)
	})
	t.Cleanup(remove)
	clitest.Eventually(t, func(c *assert.CollectT) { assert.Regexp(c, `quorum 0,1`, sh("ceph", "timeout 20 ceph mon stat").OK(c)) })
	return remove
}

func TestEveryDaemonsConfigFollowsTheMonitorsWithNoRestart(t *testing.T) {
	fresh(t)
	ctl("mds", "update", "myfs", "--placement", "h1").OK(t)
	ctl("rgw", "update", "east", "--placement", "h1").OK(t)
	ctl("nfs", "update", "home", "--placement", "h1", "--fs", "myfs", "--clients", "*").OK(t)
	processes := func() (all []map[string]process) {
		for _, service := range []string{"mds.myfs", "rgw.east", "nfs.home"} {
			all = append(all, requireRunning(t, service, 1))
		}
		return all
	}
	awaitConfigsWith := func(count int, pattern string) {
		t.Helper()
		clitest.Eventually(t, func(c *assert.CollectT) {
			assert.Len(c, strings.Fields(sh("h1", "grep -l '"+pattern+"' "+hostRoot+"/daemons/*/ceph.conf || :").OK(c)), count, pattern)
		})
	}
	before, second := processes(), "mon_host.*v2:"+addressOf(t, "h6")+":"

	remove := addMonitor(t)
	awaitConfigsWith(3, second)

	// The monitors do not know what is only in the admin host's file.
	sh("ceph", "echo 'ms bind port min = 6900' >>/etc/ceph/ceph.conf").OK(t)
	t.Cleanup(func() { sh("ceph", "sed -i '/^ms bind port min/d' /etc/ceph/ceph.conf").OK(t) })
	remove()
	awaitConfigsWith(0, second)
	awaitConfigsWith(3, "ms_bind_port_min = 6900")
	awaitHealthy(t)
	require.Equal(t, before, processes())

	ctl("service", "restart", "mds.myfs", "--accept-downtime").OK(t)
	assert.Contains(t, sh("ceph", "ceph fs dump").OK(t), addressOf(t, "h1")+":6900")
}
