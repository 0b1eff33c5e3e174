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
)

// rejoin has servers forget their cluster, and join that of another.
func rejoin(t *testing.T, leader string, joiners ...string) {
	t.Helper()
	token := strings.TrimSpace(sh(leader, "orchctl cluster join-token").OK(t))
	for _, server := range joiners {
		sh(server, "systemctl stop orchd; rm -r /var/lib/orchd; echo ORCHD_JOIN="+token+" >/etc/default/orchd; systemctl start orchd").OK(t)
	}
}

// sleepers lists the processes of the test's daemons, as the hosts have them.
func sleepers(t *testing.T) (processes []string) {
	t.Helper()
	for _, host := range hosts {
		for _, pid := range strings.Fields(sh(host, "pgrep -fx 'sleep 4242' || true").OK(t)) {
			processes = append(processes, host+" "+pid)
		}
	}
	return processes
}

// The commands are those of docs/recovery.md, under the shipped unit.
func TestTheRunbooksForALostQuorumAndForARestore(t *testing.T) {
	fresh(t)
	apply("{service_type: nap, placement: {count: 2}, spec: {command: [sleep, '4242'], stateful: true}}").OK(t)
	ctl("mds", "update", "--count", "1").OK(t)
	sh("orchd1", "orchctl cluster backup /root/orchd.backup; cp /var/lib/orchd/sealing.key /root/").OK(t)
	ctl("service", "update", "nap", "--count", "3").OK(t)
	const tuned = "{service_type: mds, service_id: myfs, placement: {count: 2}, config: {mds_max_caps_per_client: '500000'}}"
	apply(tuned).OK(t)
	before, running := ctlJSON[[]apiv1.Daemon](t, "ps"), sleepers(t)
	require.Len(t, running, 3)
	unchanged := func() {
		t.Helper()
		awaitHealthy(t)
		after := ctlJSON[[]apiv1.Daemon](t, "ps")
		require.Len(t, after, len(before))
		for i, d := range before {
			assert.Equal(t, fmt.Sprint(d.Name, d.PID), fmt.Sprint(after[i].Name, after[i].PID))
		}
		assert.Equal(t, running, sleepers(t))
	}

	ctl("cluster", "transfer-leader", "orchd1").OK(t)
	for _, server := range servers[1:] {
		sh(server, "systemctl stop orchd").OK(t)
	}
	clitest.Eventually(t, func(c *assert.CollectT) { assert.Contains(c, ctl("pause").Stderr, "no quorum") })
	assert.Len(t, ctlJSON[[]apiv1.Daemon](t, "ps", "--stale"), len(before))
	sh("orchd1", "systemctl stop orchd; orchd recover; systemctl start orchd").OK(t)
	ctl("resume", "--yes").OK(t)
	unchanged()

	sh("orchd1", `systemctl stop orchd; rm -r /var/lib/orchd/*
		orchd restore /root/orchd.backup --key /root/sealing.key; systemctl start orchd`).OK(t)
	clitest.Eventually(t, func(c *assert.CollectT) {
		plan := ctlJSON[apiv1.Plan](c, "resume", "--dry-run")
		assert.Empty(c, plan.Steps)
		assert.Len(c, plan.Warnings, 3)
		assert.Equal(c, 2, strings.Count(strings.Join(plan.Warnings, ""), "has no assignment"))
		assert.Contains(c, strings.Join(plan.Warnings, ""), "option mds_max_caps_per_client is taken back")
	})
	apply(tuned, "--detach").OK(t)
	for _, d := range before {
		ctl("daemon", "adopt", d.Name).OK(t)
	}
	ctl("resume").OK(t)
	rejoin(t, "orchd1", servers[1:]...)
	unchanged()
	assert.Equal(t, "500000\n", sh("ceph", "ceph config get mds.myfs mds_max_caps_per_client").OK(t))
	assert.Len(t, ctlJSON[apiv1.Cluster](t, "cluster", "status").Servers, 3)
}
