//go:build e2e

package e2e

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/cli/clitest"
)

// This follows "Taking over an MDS" in docs/ceph.md.
func TestAFileSystemMovesFromPackagedUnitsWithOneFailover(t *testing.T) {
	fresh(t)
	sh("ceph", `for id in a b; do
		install -d -o ceph /var/lib/ceph/mds/ceph-$id
		ceph auth get-or-create mds.$id mon 'profile mds' osd 'allow rw tag cephfs *=*' mds allow >/var/lib/ceph/mds/ceph-$id/keyring
		systemctl enable --now ceph-mds@$id
	done`).OK(t)
	const retire = "for id in a b; do systemctl disable --now ceph-mds@$id; ceph auth rm mds.$id; done"
	t.Cleanup(func() { sh("ceph", retire) })
	clitest.Eventually(t, func(c *assert.CollectT) {
		var roles []string
		for _, d := range ctlJSON[[]apiv1.Daemon](c, "mds", "ls", "myfs") {
			assert.True(c, d.Foreign && d.State == "Running")
			roles = append(roles, d.Role)
		}
		assert.ElementsMatch(c, []string{"active", "standby"}, roles)
	})
	first, verify := fsEpoch(t), keepWriting(t, "/takeover")

	// A shared pool displaces nothing, so it does not ask.
	ctl("mds", "update", "spares", "--count", "1", "--shared").OK(t)
	assert.Equal(t, -1, mdsMap(t)["mds.spares.h1.0"].JoinFS)
	ctl("service", "rm", "mds.spares", "--yes").OK(t)

	assert.Regexp(t, `mds\.[ab]: up:active.*not started by orchd.*displace it`, ctl("mds", "update", "myfs", "--count", "2", "--dry-run").OK(t))
	ctl("mds", "update", "myfs", "--count", "2").Fails(t, 2, "would displace mds.", "--yes")
	ctl("mds", "update", "myfs", "--label", "later").Fails(t, 2, "would displace mds.")
	sh("ceph", "ceph auth get-or-create mds.myfs.theirs").OK(t)
	ctl("mds", "add", "myfs", "--host", "h1", "--name", "theirs", "--yes").Fails(t, 2, "as a key in Ceph")
	sh("ceph", "ceph auth rm mds.myfs.theirs").OK(t)
	require.Len(t, rankHolders(t, first), 1)
	ctl("mds", "update", "myfs", "--count", "2", "--yes").OK(t)
	clitest.Eventually(t, func(c *assert.CollectT) { assert.Regexp(c, `mds.myfs.h\S+ .* Running +active`, ctl("mds", "ls").OK(c)) })
	sh("ceph", retire).OK(t)

	verify()
	requireMDS(t, 2)
	assert.Len(t, rankHolders(t, first), 2)
}

func TestAServiceThatCephadmManagesIsRefused(t *testing.T) {
	fresh(t)
	const record = "ceph config-key set mgr/cephadm/spec.mds.myfs "
	t.Cleanup(func() {
		sh("ceph", "ceph config rm mgr mgr/orchestrator/orchestrator; ceph config-key rm mgr/cephadm/spec.mds.myfs").OK(t)
	})
	sh("ceph", record+`'{"spec": {"service_type": "mds", "service_id": "myfs"}}'`).OK(t)
	ctl("mds", "update", "myfs", "--count", "1", "--dry-run").OK(t)
	sh("ceph", "ceph config set mgr mgr/orchestrator/orchestrator cephadm --force").OK(t)
	ctl("mds", "update", "myfs", "--count", "1").Fails(t, 2, "cephadm manages mds.myfs")
	sh("ceph", record+`'{"spec": {"unmanaged": true}}'`).OK(t)
	ctl("mds", "update", "myfs", "--count", "1", "--dry-run").OK(t)
}

func TestCephServicesUseAnotherAdminHostAndWaitForAQuorum(t *testing.T) {
	fresh(t)
	files := sh("ceph", "tar -c -C /etc ceph | base64").OK(t)
	sh("h6", "base64 -d <<'END' | tar -x -C /etc\n"+files+"END").OK(t)
	t.Cleanup(func() { sh("h6", "rm /etc/ceph/ceph.*").OK(t) })
	label(t, "_admin", "h6")
	sh("ceph", "systemctl stop ssh; pkill sshd").OK(t)
	t.Cleanup(func() { sh("ceph", "systemctl start ssh; pkill -CONT ceph-mon").OK(t) })
	ctl("mds", "update", "myfs", "--count", "1").OK(t)

	sh("ceph", "pkill -STOP ceph-mon").OK(t)
	ctl("mds", "update", "myfs", "--count", "2").Fails(t, 3, "may have no quorum")
	apply("service_type: a\nplacement: h6\nspec: {command: [sleep, 600]}").OK(t)
	sh("ceph", "pkill -CONT ceph-mon; systemctl start ssh").OK(t)
	clitest.Eventually(t, func(c *assert.CollectT) { requireRunning(c, "mds.myfs", 2) })
}
