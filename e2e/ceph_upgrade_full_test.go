//go:build e2e && full

package e2e

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/cli/clitest"
	"github.com/orchd/orchd/internal/spec"
)

const nextRelease = "./e2e/testdata/next-release.sh"

// cephSettings is what an upgrade has to leave as it was.
type cephSettings struct {
	Flags         string
	HostFlags     map[string][]string
	MaxMDS        int
	StandbyReplay bool
}

func readCephSettings(t *testing.T) cephSettings {
	t.Helper()
	fs := askCeph[struct {
		MDSMap struct {
			MaxMDS int `json:"max_mds"`
			Flags  int
		}
	}](t, "fs get myfs").MDSMap
	osds := askCeph[struct {
		Flags     string
		HostFlags map[string][]string `json:"crush_node_flags"`
	}](t, "osd dump")
	return cephSettings{Flags: osds.Flags, HostFlags: osds.HostFlags, MaxMDS: fs.MaxMDS, StandbyReplay: fs.Flags&32 != 0}
}

// The hosts keep Ceph 18 afterwards, so this needs a testbed of its own.
func TestCephGoesFrom16To18WhileAClientWrites(t *testing.T) {
	needServersOnHosts(t)
	freshBare(t)
	t.Cleanup(func() { start("", cephHosts, "reset")().OK(t) })
	buildCluster(t)
	packages := start("", "env", "SUITE=trixie", "HOME="+os.Getenv("HOME"), "deployments/testbed/testbed.sh", "upgrade-packages")().OK(t)
	for _, host := range hosts {
		start("", "docker", "cp", strings.TrimSpace(packages), container(host)+":/srv/next")().OK(t)
	}
	requireS3(t, daemonsOf(t, "rgw.s3")[0].Host)
	ctl("mds", "update", "myfs", "--count", "4").OK(t)
	sh(cephClient, "ceph fs set myfs max_mds 2 && ceph fs set myfs allow_standby_replay true && ceph fs set myfs standby_count_wanted 0").OK(t)
	awaitRecovered(t)
	sh(cephClient, "ceph osd set noscrub && ceph osd set-group noout h4").OK(t)
	before := readCephSettings(t)
	require.True(t, before.StandbyReplay)
	awaitHealthy(t)

	require.True(t, t.Run("but not if that is unsafe", refuseUnsafeUpgrades))

	verify := keepWriting(t, "/upgrade")
	id := beginOperation(t, "ceph", "upgrade", "--run", nextRelease)
	awaitTask(t, id, "restore the MDS settings", "Pending")
	awaitTask(t, id, "one active MDS", "Done")
	assert.Equal(t, cephSettings{Flags: before.Flags, HostFlags: before.HostFlags, MaxMDS: 1}, readCephSettings(t))
	assert.Equal(t, "pacific", requiredRelease(t))
	sh(leader(t), "kill -KILL $(systemctl show --value -p MainPID orchd)").OK(t)
	op := awaitOperation(t, id, hasSucceeded)
	t.Logf("the upgrade took %v:\n%s", op.Ended.Sub(op.Started).Round(time.Second), ctl("operation", "show", id).Stdout)

	versions := askCeph[map[string]map[string]int](t, "versions")["overall"]
	require.Len(t, versions, 1)
	for banner, daemons := range versions {
		assert.Contains(t, banner, "ceph version 18.2.")
		assert.Equal(t, 17, daemons)
	}
	assert.Equal(t, "reef", requiredRelease(t))
	assert.Equal(t, before, readCephSettings(t))
	verify()
	requireS3(t, daemonsOf(t, "rgw.s3")[0].Host, "object-0")
	requireRestartedInOrder(t)
	for _, host := range hosts {
		assert.Equal(t, 1, linesOn(t, host, "/root/upgraded"), host)
	}
}

func requiredRelease(t *testing.T) string {
	t.Helper()
	return askCeph[struct {
		Release string `json:"require_osd_release"`
	}](t, "osd dump").Release
}

func refuseUnsafeUpgrades(t *testing.T) {
	pids := cephPIDs(t)
	ctl("ceph", "upgrade", "--run", nextRelease, "--to", "15").Fails(t, 2, "would be a downgrade")
	ctl("ceph", "upgrade", "--run", nextRelease, "--to", "19").Fails(t, 2, "more than 2 releases")

	sh(cephClient, "ceph osd pool create untagged 1 --autoscale-mode off && rados -p untagged put object /etc/hostname").OK(t)
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.Contains(c, sh(cephClient, "ceph health detail").OK(c), "POOL_APP_NOT_ENABLED")
	}, recoveryLimit, time.Second)
	ctl("ceph", "upgrade", "--run", nextRelease, "--accept-downtime").Fails(t, 3, "not healthy", "POOL_APP_NOT_ENABLED")
	sh(cephClient, "ceph osd pool application enable untagged rbd").OK(t)
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.Empty(c, ctlJSON[apiv1.OperationPlan](c, "ceph", "upgrade", "--run", nextRelease, "--dry-run").Blockers)
	}, recoveryLimit, time.Second)

	// Without --to, only the first host can show where the command leads. This one stands a program of Ceph 20 in front of the real one.
	const pretend = `printf '#!/bin/sh\necho "ceph version 20.2.0 (0) tentacle (stable)"\n' >/usr/local/bin/ceph-mon && chmod +x /usr/local/bin/ceph-mon`
	id := beginOperation(t, "ceph", "upgrade", "--run", pretend)
	ctl("operation", "watch", id).Fails(t, 1, "20.2.0 is more than 2 releases after 16.2")
	ctl("ceph", "upgrade", "--run", nextRelease).Fails(t, 3, "is upgrading ceph already")
	ctl("operation", "cancel", id).OK(t)
	assert.Equal(t, spec.OperationCancelled, operation(t, id).State)
	var reached []string
	for _, host := range hosts {
		if sh(host, "rm /usr/local/bin/ceph-mon").Code == 0 {
			reached = append(reached, host)
		}
	}
	assert.Len(t, reached, 1)
	assert.Equal(t, pids, cephPIDs(t), "no daemon has restarted")
}

// requireRestartedInOrder goes by the ages of the processes on the hosts.
func requireRestartedInOrder(t *testing.T) {
	t.Helper()
	started := map[string][]time.Time{}
	for _, d := range ctlJSON[[]apiv1.Daemon](t, "ps") {
		seconds := sh(d.Host, fmt.Sprintf("echo $(($(date +%%s) - $(ps -o etimes= -p %d)))", d.PID)).OK(t)
		turn, _, _ := strings.Cut(d.Name, ".")
		if turn == "osd" {
			turn += " in " + rackOf[d.Host]
		}
		started[turn] = append(started[turn], time.Unix(clitest.Decode[int64](t, seconds), 0))
	}
	order := []string{"mon", "mgr", "osd in r1", "osd in r2", "osd in r3", "mds", "rgw"}
	require.ElementsMatch(t, order, slices.Collect(maps.Keys(started)))
	for i, turn := range order[1:] {
		assert.True(t, slices.MaxFunc(started[order[i]], time.Time.Compare).Before(slices.MinFunc(started[turn], time.Time.Compare)), "%s follows %s", turn, order[i])
	}
}
