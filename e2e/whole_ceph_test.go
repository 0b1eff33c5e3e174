//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/cli/clitest"
	"github.com/orchd/orchd/internal/services/ceph"
)

func TestOneFileMakesAWholeCephClusterOfBareHosts(t *testing.T) {
	freshForCeph(t)
	disks := ctlJSON[[]ceph.Device](t, "device", "ls")
	require.Len(t, disks, len(hosts))
	var serials []string
	for _, d := range disks {
		require.True(t, d.Available, d.Reasons)
		serials = append(serials, d.ID+", 6G")
	}
	ctl("apply", "-f", cephExample).Fails(t, 2, append(serials, "add --yes")...)
	require.Empty(t, ctlJSON[[]apiv1.Service](t, "service", "ls"))

	ctl("apply", "-f", cephExample, "--yes").OK(t)
	require.Contains(t, ctl("ceph", "status").OK(t), "HEALTH_OK")
	equipClient(t)

	inMap, inQuorum := quorum(t)
	require.Equal(t, inMap, inQuorum)
	require.Len(t, inMap, 3)
	require.ElementsMatch(t, []string{"r1", "r2", "r3"}, []string{rackOf[inMap[0]], rackOf[inMap[1]], rackOf[inMap[2]]})
	requireMonitorsStartedFirst(t)
	parents := crushParents(t)
	for _, d := range disks {
		id := osdOn(t, d.Host)
		require.Equal(t, rackOf[d.Host], parents[d.Host])
		metadata := askCeph[map[string]any](t, "osd metadata "+id)
		require.Equal(t, "bluestore", metadata["osd_objectstore"])
		require.Equal(t, d.Path+"\n", sh(d.Host, "readlink /var/lib/ceph/osd/ceph-"+id+"/block").OK(t))
		require.Contains(t, sh(d.Host, "ceph daemon osd."+id+" status").OK(t), `"state": "active"`)
	}
	requireOneCopyInEachRack(t)
	writeFile(t, "/hello", "from a file")
	require.Equal(t, "from a file", readFile(t, "/hello"))
	requireS3(t, daemonsOf(t, "rgw.s3")[0].Host)
	sh("h2", "test ! -e /etc/ceph/ceph.client.admin.keyring").OK(t)

	pids := cephPIDs(t)
	require.Len(t, pids, 15)
	again := ctlJSON[struct {
		Changed bool
		Plan    apiv1.Plan
	}](t, "apply", "-f", cephExample)
	assert.False(t, again.Changed)
	assert.Empty(t, again.Plan.Steps)
	assert.Equal(t, pids, cephPIDs(t))

	status := ctlJSON[apiv1.Status](t, "status")
	require.Empty(t, status.Problems)
	require.Len(t, status.Storage, 1)
	require.Len(t, status.Storage[0].Racks, 3)
	listed := sh("h1", "ceph orch ps").OK(t)
	for _, d := range ctlJSON[[]apiv1.Daemon](t, "ps") {
		assert.Contains(t, listed, d.Name)
	}
	key := strings.TrimSpace(sh("h1", "ceph auth get-key client.admin").OK(t))
	for _, server := range servers {
		sh(server, fmt.Sprintf("test -d /var/lib/orchd && ! grep -rqF %q /var/lib/orchd && ! journalctl -u orchd | grep -qF %[1]q", key)).OK(t)
	}

	t.Log("an OSD that an operator has stopped is not marked out, and keeps those in other racks up")
	stopped := "osd." + osdOn(t, "h2")
	ctl("daemon", "stop", stopped).OK(t)
	assert.Len(t, cephPIDs(t), len(pids)-1)
	assert.Contains(t, sh("h1", "ceph osd dump -f json").OK(t), `"h2":["noout"]`)
	ctl("daemon", "stop", "osd."+osdOn(t, "h6")).Fails(t, 3, "one place at a time")
	ctl("service", "stop", "mon").Fails(t, 3, "--accept-downtime")
	ctl("daemon", "start", stopped).OK(t)
	clitest.Eventually(t, func(c *assert.CollectT) { assert.NotContains(c, sh("h1", "ceph osd dump -f json").OK(c), "noout") })
}

// requireMonitorsStartedFirst goes by the hosts' times for the processes, which are known to the second.
func requireMonitorsStartedFirst(t *testing.T) {
	t.Helper()
	monitors := daemonsOf(t, "mon")
	for _, d := range append(daemonsOf(t, "mgr"), daemonsOf(t, "osd.all")...) {
		for _, monitor := range monitors {
			require.False(t, d.Started.Before(*monitor.Started), "%s started before %s", d.Name, monitor.Name)
		}
	}
}
