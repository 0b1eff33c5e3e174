//go:build e2e && full

package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/cli/clitest"
)

// The parts of these two share a cluster, since it takes minutes to build one. Each can also be run alone.

func TestCephKeepsServing(t *testing.T) {
	freshForCeph(t)
	buildCluster(t)
	t.Run("with a rack stopped", stopARack)
	t.Run("while every daemon restarts", restartEveryCephDaemon)
	t.Run("while OSDs are removed and replaced", removeAndReplaceOSDs)
}

func TestCephChangesItsDaemons(t *testing.T) {
	freshForCeph(t)
	buildCluster(t)
	t.Run("all of them, by removing the services and applying the file again", stopAndStartTheCluster)
	t.Run("all of them, for a power-off", powerTheClusterOff)
	t.Run("a dead monitor only when an operator says so", replaceADeadMonitor)
	t.Run("monitors to five, to three and to other hosts", growShrinkAndReplaceMonitors)
	t.Run("by ceph orch", useCephOrch)
	t.Run("none that is newer than a restored backup", adoptOSDsAfterARestore)
}

func gatewayOutside(t *testing.T, rack string) string {
	t.Helper()
	gateways := slices.DeleteFunc(daemonsOf(t, "rgw.s3"), func(d apiv1.Daemon) bool { return d.Rack == rack })
	require.NotEmpty(t, gateways)
	return gateways[0].Host
}

func stopARack(t *testing.T) {
	gateway := gatewayOutside(t, "r1")
	requireS3(t, gateway)
	writeFile(t, "/before", "written before")

	// It has the only _admin host.
	docker(t, "kill", "h1", "h2")
	t.Cleanup(func() { docker(t, "start", "h1", "h2") })
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		assert.Len(c, slices.DeleteFunc(askCeph[osdDump](c, "osd dump").OSDs, func(o osdEntry) bool { return o.Up == 1 }), 2)
	}, recoveryLimit, time.Second)
	require.Equal(t, "written before", readFile(t, "/before"))
	writeFile(t, "/during", "written during")
	requireS3(t, gateway, "object-0")
	ctl("rack", "maintenance", "enter", "r2").Fails(t, 3, "--accept-downtime overrides this")
	ctl("daemon", "restart", "osd."+osdOn(t, "h3")).Fails(t, 3, "--accept-downtime overrides this")

	// The daemons come back by themselves.
	docker(t, "stop", servers...)
	docker(t, "start", "h1", "h2")
	awaitRecovered(t)
	docker(t, "start", servers...)
	awaitHealthy(t)
	require.Equal(t, "written during", readFile(t, "/during"))

	verify := keepWriting(t, "/maintenance")
	sh(cephClient, "ceph osd set-group noout h2").OK(t)
	ctl("rack", "maintenance", "enter", "r1").OK(t)
	require.Equal(t, map[string][]string{"h1": {"noout"}, "h2": {"noout"}}, askCeph[osdDump](t, "osd dump").Flags)
	sh("h1", "! pgrep -x 'ceph-(mon|osd)'").OK(t)
	ctl("rack", "maintenance", "enter", "r2").Fails(t, 3, "--accept-downtime overrides this")
	ctl("host", "maintenance", "enter", "h3").Fails(t, 3, "--accept-downtime overrides this")
	ctl("rack", "maintenance", "exit", "r1").OK(t)
	require.Equal(t, map[string][]string{"h2": {"noout"}}, askCeph[osdDump](t, "osd dump").Flags, "only orchd's own flag goes")
	sh(cephClient, "ceph osd unset-group noout h2").OK(t)
	verify()
}

func restartEveryCephDaemon(t *testing.T) {
	verify, before := keepWriting(t, "/restarts"), cephPIDs(t)
	firstEpoch := askCeph[struct{ Epoch int }](t, "osd dump").Epoch
	for _, service := range []string{"mon", "mgr", "osd.all"} {
		// The gate refuses an OSD's stop until a new manager has heard of every placement group.
		awaitRecovered(t)
		ctl("service", "restart", service).OK(t)
	}
	verify()
	stayed := slices.DeleteFunc(cephPIDs(t), func(pid string) bool { return !slices.Contains(before, pid) })
	require.Len(t, stayed, 4, "those of the MDS and RGW")
	requireOneOSDDownAtATime(t, firstEpoch)
	require.Empty(t, askCeph[osdDump](t, "osd dump").Flags)
}

// requireOneOSDDownAtATime goes through every map of OSDs since the epoch.
func requireOneOSDDownAtATime(t *testing.T, since int) {
	t.Helper()
	last := askCeph[struct{ Epoch int }](t, "osd dump").Epoch
	dumps := json.NewDecoder(strings.NewReader(sh(cephClient, fmt.Sprintf("seq -f 'osd dump %%g' %d %d | ceph --format json", since, last)).OK(t)))
	for range last - since + 1 {
		var dump osdDump
		require.NoError(t, dumps.Decode(&dump))
		require.LessOrEqual(t, len(slices.DeleteFunc(dump.OSDs, func(o osdEntry) bool { return o.Up == 1 })), 1)
	}
}

// watchQuorum has a client commit something over and over, and returns the longest that one commit took.
func watchQuorum(t *testing.T) (stop func() time.Duration) {
	t.Helper()
	ended := python(t, `
import json, rados
cluster = rados.Rados(conffile="/etc/ceph/ceph.conf")
cluster.connect()
longest = 0
print("watching")
while going():
    began = time.monotonic()
    status, _, error = cluster.mon_command(json.dumps({"prefix": "config-key set", "key": "probe", "val": str(began)}), b"")
    assert status == 0, error
    longest = max(longest, time.monotonic() - began)
    time.sleep(0.5)
print(round(longest * 1000))`)
	return func() time.Duration { return time.Duration(clitest.Decode[int](t, ended())) * time.Millisecond }
}

func requireMonitors(t *testing.T, count int) []string {
	t.Helper()
	inMap, inQuorum := quorum(t)
	require.Len(t, inMap, count)
	require.Equal(t, inMap, inQuorum)
	for _, host := range hosts {
		require.Equal(t, slices.Contains(inMap, host), sh(host, "pgrep -x ceph-mon").Code == 0, host)
	}
	return inMap
}

func growShrinkAndReplaceMonitors(t *testing.T) {
	verify, stopWatching := keepWriting(t, "/monitors"), watchQuorum(t)
	ctl("mon", "update", "--count", "5").OK(t)
	requireMonitors(t, 5)
	ctl("mon", "update", "--count", "3").OK(t)
	old := requireMonitors(t, 3)
	require.ElementsMatch(t, []string{"r1", "r2", "r3"}, []string{rackOf[old[0]], rackOf[old[1]], rackOf[old[2]]})
	ctl("mon", "update", "--count", "0").Fails(t, 2, "cannot run without one")
	ctl("service", "rm", "mon", "--yes").Fails(t, 2, "--accept-downtime")

	others := slices.DeleteFunc(slices.Clone(hosts), func(host string) bool { return slices.Contains(old, host) })
	pids := cephPIDs(t)
	ctl("mon", "update", "--placement", strings.Join(others, ",")).OK(t)
	require.Equal(t, others, requireMonitors(t, 3))
	require.Len(t, slices.DeleteFunc(cephPIDs(t), func(pid string) bool { return slices.Contains(pids, pid) }), 3, "nothing else has restarted")
	t.Log("the longest commit took", stopWatching())
	verify()

	// Each map differs from the one before by one monitor, and none has fewer than three once there were.
	epoch := askCeph[struct{ Epoch int }](t, "mon dump").Epoch
	for previous := 3; epoch >= 3; epoch-- {
		count := len(askCeph[struct{ Mons []any }](t, fmt.Sprint("mon dump ", epoch)).Mons)
		require.InDelta(t, previous, count, 1)
		previous = count
	}
	for _, host := range old {
		sh(host, "test ! -e /var/lib/ceph/mon/ceph-"+host+" && ls -d /var/lib/ceph/mon/ceph-"+host+".removed-*/store.db").OK(t)
		for _, anywhere := range hosts {
			sh(anywhere, "! grep -F "+addressOf(t, host)+":3300 /etc/ceph/ceph.conf "+hostRoot+"/daemons/*/ceph.conf").OK(t)
		}
	}

	mds := slices.DeleteFunc(daemonsOf(t, "mds.myfs"), func(d apiv1.Daemon) bool { return d.Host == cephClient })[0]
	before := mdsMap(t)[mds.Name].GID
	docker(t, "stop", servers...)
	t.Cleanup(func() { docker(t, "start", servers...); awaitHealthy(t) })
	docker(t, "restart", mds.Host)
	clitest.Eventually(t, func(c *assert.CollectT) { assert.Greater(c, mdsMap(c)[mds.Name].GID, before) })
}

func replaceADeadMonitor(t *testing.T) {
	apply("{service_type: mon, placement: 3, replace_after: 1s}").OK(t)
	dead := slices.DeleteFunc(requireMonitors(t, 3), func(host string) bool { return host == cephClient })[0]
	docker(t, "kill", dead)
	t.Cleanup(func() { docker(t, "start", dead) })
	awaitHostStatus(t, dead, "offline")
	clitest.Eventually(t, func(c *assert.CollectT) {
		_, inQuorum := quorum(c)
		assert.NotContains(c, inQuorum, dead)
		assert.Contains(c, ctl("status").OK(c), "daemon replace mon."+dead+" --host-is-fenced")
	})
	require.Len(t, daemonsOf(t, "mon"), 3)

	ctl("daemon", "replace", "mon."+dead, "--host-is-fenced").OK(t)
	inMap, inQuorum := quorum(t)
	require.Len(t, inQuorum, 3)
	require.Equal(t, inMap, inQuorum)
	docker(t, "start", dead)
	clitest.Eventually(t, func(c *assert.CollectT) { sh(dead, "ls -d /var/lib/ceph/mon/ceph-"+dead+".removed-*/store.db").OK(c) })
	require.Equal(t, inMap, requireMonitors(t, 3))
	awaitHealthy(t)
}

func stopAndStartTheCluster(t *testing.T) {
	before := askCeph[osdDump](t, "osd dump")
	monitors, _ := quorum(t)
	writeFile(t, "/kept", "written before the stop")
	requireS3(t, daemonsOf(t, "rgw.s3")[0].Host)
	for _, service := range []string{"rgw.s3", "mds.myfs", "mgr"} {
		ctl("service", "rm", service, "--yes").OK(t)
	}
	for _, service := range []string{"osd.all", "mon"} {
		ctl("service", "rm", service, "--yes", "--accept-downtime").OK(t)
	}
	ctl("service", "rm", "ceph", "--yes").OK(t)
	require.Empty(t, cephPIDs(t))

	ctl("apply", "-f", cephExample, "--yes").OK(t)
	after := askCeph[osdDump](t, "osd dump")
	require.Equal(t, before.FSID, after.FSID)
	require.Len(t, after.OSDs, len(before.OSDs))
	for i, o := range after.OSDs {
		require.Equal(t, before.OSDs[i].UUID, o.UUID)
		require.Greater(t, o.UpFrom, before.OSDs[i].UpFrom)
	}
	_, inQuorum := quorum(t)
	require.ElementsMatch(t, monitors, inQuorum)
	awaitRecovered(t)
	require.Equal(t, "written before the stop", readFile(t, "/kept"))
	requireS3(t, daemonsOf(t, "rgw.s3")[0].Host, "object-0")
}

func powerTheClusterOff(t *testing.T) {
	outsideIn := []string{"rgw.s3", "mds.myfs", "osd.all", "mgr", "mon"}
	writeFile(t, "/power", "written before the power-off")
	running := len(cephPIDs(t))
	require.NotZero(t, running)

	for _, service := range outsideIn {
		ctl("service", "stop", service, "--accept-downtime").OK(t)
	}
	require.Empty(t, cephPIDs(t))
	reboot(t, hosts...)
	require.Empty(t, cephPIDs(t), "a boot starts none of them")

	ctl("service", "start", "mon").OK(t)
	require.Len(t, askCeph[osdDump](t, "osd dump").Flags, len(hosts), "each host has noout")
	for _, service := range slices.Backward(outsideIn[:len(outsideIn)-1]) {
		ctl("service", "start", service).OK(t)
	}
	awaitRecovered(t)
	require.Len(t, cephPIDs(t), running)
	require.Empty(t, askCeph[osdDump](t, "osd dump").Flags)
	require.Equal(t, "written before the power-off", readFile(t, "/power"))
}

func useCephOrch(t *testing.T) {
	orch := func(command string) string { return sh("h1", "timeout 100 ceph "+command).OK(t) }
	require.Contains(t, orch("orch status"), "Available: Yes")
	require.Contains(t, orch("orch ls"), "osd.all")
	require.Contains(t, orch("orch host ls"), "h5")
	require.Contains(t, orch("orch device ls"), "/dev/loop")
	awaitReady := func(service string, count int) {
		require.EventuallyWithT(t, func(c *assert.CollectT) {
			assert.Equal(c, count, ctlJSON[apiv1.ServiceDetail](c, "service", "show", service).Ready)
		}, recoveryLimit, time.Second)
	}

	orch("orch apply rgw s3 --placement 3 --dry-run")
	require.Len(t, daemonsOf(t, "rgw.s3"), 2)
	orch("orch apply rgw s3 --placement 1")
	awaitReady("rgw.s3", 1)
	require.Contains(t, ctl("export", "rgw.s3").OK(t), "8080")
	orch("orch rm rgw.s3")
	orch("fs volume create second")
	awaitReady("mds.second", 2)
	orch("nfs cluster create home")
	awaitReady("nfs.home", 1)
	sh("h1", "ceph orch rm mon").Fails(t, 22, "cannot be removed")

	apply("{service_type: web, spec: {command: [sleep, infinity]}}").OK(t)
	require.NotContains(t, orch("orch ls"), "web")
	manager := daemonsOf(t, "mgr")[0].Host
	token := clitest.Decode[struct{ Token string }](t, sh(manager, "cat /var/lib/ceph/mgr/orchd.json").OK(t)).Token
	withToken := func(stdin string, args ...string) clitest.Result {
		return start(stdin, append([]string{"env", "ORCHCTL_TOKEN=" + token, "bin/orchctl"}, args...)...)()
	}
	withToken("", "mgr", "update", "--count", "2").OK(t)
	withToken("{service_type: mds, service_id: x, spec: {shared: true}}\n---\n{service_type: job, spec: {command: [id]}}", "apply", "-f", "-").Fails(t, 1, "only the services of ceph")
	withToken("", "service", "rm", "web", "--yes").Fails(t, 1, "only the services of ceph")
	withToken("", "ceph", "exec", "--", "status").Fails(t, 1, "needs role operator")

	ctl("token", "revoke", "ceph-orch").OK(t)
	require.NotZero(t, sh("h1", "ceph orch ls").Code)
	ctl("ceph", "enable-orch").OK(t)
	require.Contains(t, orch("orch ls"), "osd.all")
}

// adoptOSDsAfterARestore runs the two commands in one order for the first OSD, and in the other for the second.
func adoptOSDsAfterARestore(t *testing.T) {
	ctl("cluster", "transfer-leader", "orchd1").OK(t)
	sh("orchd1", "orchctl cluster backup /root/ceph.backup; cp /var/lib/orchd/sealing.key /root/").OK(t)
	first := len(askCeph[osdDump](t, "osd dump").OSDs)
	ctl("osd", "add", "h3:"+addDisk(t, "h3"), "h5:"+addDisk(t, "h5"), "--yes").OK(t)
	pids := cephPIDs(t)

	for _, server := range servers {
		sh(server, "systemctl stop orchd").OK(t)
	}
	sh("orchd1", "rm -r /var/lib/orchd/*; orchd restore /root/ceph.backup --key /root/sealing.key; rm /root/ceph.backup; systemctl start orchd").OK(t)
	rejoin(t, "orchd1", servers[1:]...)
	ctl("resume", "--yes").OK(t)

	ctl("daemon", "adopt", fmt.Sprint("osd.", first)).OK(t)
	ctl("ceph", "adopt", "--yes").OK(t)
	clitest.Eventually(t, func(c *assert.CollectT) {
		assert.Contains(c, ctl("service", "show", "osd.all").OK(c), fmt.Sprint("orchctl daemon adopt osd.", first+1))
	})
	ctl("daemon", "adopt", fmt.Sprint("osd.", first+1)).OK(t)
	clitest.Eventually(t, func(c *assert.CollectT) {
		assert.Equal(c, first+2, ctlJSON[apiv1.ServiceDetail](c, "service", "show", "osd.all").Ready)
	})
	require.NotContains(t, ctl("osd", "ls").OK(t), "foreign")
	require.Equal(t, pids, cephPIDs(t))
}
