//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/cli/clitest"
)

func awaitHostStatus(t *testing.T, host, status string) (reason string) {
	t.Helper()
	clitest.Eventually(t, func(c *assert.CollectT) {
		h := ctlJSON[apiv1.Host](c, "host", "show", host)
		assert.Equal(c, status, h.Status)
		reason = h.Reason
	})
	return reason
}

func fingerprint(t *testing.T, host, keyType string) string {
	t.Helper()
	return strings.Fields(sh(host, "ssh-keygen -lf /etc/ssh/ssh_host_"+keyType+"_key.pub").OK(t))[1]
}

func TestADaemonReturnsAfterARebootWithNoOrchd(t *testing.T) {
	fresh(t)
	ctl("mds", "add", "myfs", "--host", "h1").OK(t)
	ctl("mds", "add", "myfs", "--host", "h3").OK(t)
	before := requireMDS(t, 2)
	const standby = "mds.myfs.h3.1"

	docker(t, "stop", servers...)
	t.Cleanup(func() { docker(t, "start", servers...) })
	docker(t, "restart", "h3")
	clitest.Eventually(t, func(c *assert.CollectT) { assert.Greater(c, mdsMap(c)[standby].GID, before[standby].GID) })
	rebooted := mdsMap(t)[standby].GID
	sh("h3", "pkill -9 -x ceph-mds").OK(t)
	clitest.Eventually(t, func(c *assert.CollectT) { assert.Greater(c, mdsMap(c)[standby].GID, rebooted) })

	docker(t, "start", servers...)
	awaitHealthy(t)
	assert.Equal(t, before["mds.myfs.h1.0"], requireMDS(t, 2)["mds.myfs.h1.0"])
}

func TestAUnitTextThatSystemdStillHoldsIsReloaded(t *testing.T) {
	fresh(t)
	const unit = "/etc/systemd/system/orchd-mds.myfs.h2.0.service"
	sh("h2", `printf '[Service]\nExecStart=/bin/sleep 600\n[Install]\nWantedBy=multi-user.target\n' >`+unit+`
		systemctl enable `+unit).OK(t)
	ctl("mds", "add", "myfs", "--host", "h2").Fails(t, 1, "exists, and orchd did not write it")
	assert.Contains(t, sh("h2", "cat "+unit).OK(t), "sleep 600")

	sh("h2", "rm "+unit+" /etc/systemd/system/multi-user.target.wants/orchd-*").OK(t)
	require.Contains(t, sh("h2", "systemctl show -p ExecStart orchd-mds.myfs.h2.0").OK(t), "sleep 600")
	ctl("mds", "update", "myfs", "--count", "1").OK(t)
	requireMDS(t, 1)
}

func TestANameThatSystemdStillHoldsNeverStartsUnderItsOldUnit(t *testing.T) {
	fresh(t)
	const spec = "{service_type: who, placement: h2, spec: {command: [sh, -c, 'id -un >>/run/who; trap \"exit 9\" TERM; sleep 600 & wait']%s}}"
	sh("h2", "install -m 666 /dev/null /run/who").OK(t)
	failedUnits := func() string { return sh("h2", "systemctl list-units --failed --no-legend 'orchd-*'").OK(t) }
	for _, reload := range []string{"true", "systemctl daemon-reload"} {
		apply(fmt.Sprintf(spec, "")).OK(t)
		sh("h2", reload).OK(t)
		ctl("service", "rm", "who", "--yes").OK(t)
		assert.Empty(t, failedUnits(), "after "+reload)
	}
	require.Equal(t, "loaded\n", sh("h2", "systemctl show --value -p LoadState orchd-who.h2.0").OK(t))
	apply(fmt.Sprintf(spec, ", user: nobody")).OK(t)
	assert.Equal(t, "root\nroot\nnobody\n", sh("h2", "cat /run/who").OK(t))
}

func TestAStoppedDaemonIsStartedAgain(t *testing.T) {
	fresh(t)
	before := activeOf(t, scale(t, 1))
	sh(before.Host, "systemctl disable --now orchd-mds."+before.Name).OK(t)
	clitest.Eventually(t, func(c *assert.CollectT) {
		d := ctlJSON[[]apiv1.Daemon](c, "ps")[0]
		assert.True(c, d.State == "Running" && d.PID != before.PID)
	})
	requireMDS(t, 1)
	assert.Contains(t, ctl("events").OK(t), "DaemonRepairing")
}

func TestAnUnreachableHostKeepsItsSlotAndDelaysNoOther(t *testing.T) {
	fresh(t)
	label(t, "mds", hosts...)
	ctl("mds", "add", "myfs", "--host", "h1").OK(t)
	before := scale(t, 2)
	docker(t, "pause", "h3")
	t.Cleanup(func() { start("", "docker", "unpause", container("h3"))() })
	ctl("mds", "add", "myfs", "--host", "h5").OK(t)
	awaitHostStatus(t, "h3", "offline")
	assert.Equal(t, "Unknown", string(ctlJSON[[]apiv1.Daemon](t, "ps", "--host", "h3")[0].State))
	ctl("mds", "update", "myfs", "--count", "3").Fails(t, 3, "Degraded", "waiting for h3")

	docker(t, "unpause", "h3")
	awaitHealthy(t)
	assert.Equal(t, before["mds.myfs.h1.0"], requireMDS(t, 3)["mds.myfs.h1.0"])
}

func TestAChangedHostKeyBlocksTheHostUntilItIsAccepted(t *testing.T) {
	fresh(t)
	ctl("mds", "add", "myfs", "--host", "h6").OK(t)
	before, old := requireMDS(t, 1), fingerprint(t, "h6", "ed25519")
	assert.Contains(t, ctl("host", "add", "h6").OK(t), old)

	sh("h6", `cd /etc/ssh; rm ssh_host_ed25519_key*; ssh-keygen -q -t ed25519 -N '' -f ssh_host_ed25519_key
		systemctl restart ssh; pkill -f '^sshd: root'`).OK(t)
	changed := fingerprint(t, "h6", "ed25519")
	assert.Contains(t, awaitHostStatus(t, "h6", "error"), "the host key has changed")
	ctl("host", "add", "h6", "--label", "x").Fails(t, 2, "the host key has changed", old, changed, "--host-key")
	ctl("host", "set", "h6", "--host-key", fingerprint(t, "h5", "ed25519")).Fails(t, 2, changed)
	ctl("mds", "add", "myfs", "--host", "h6").Fails(t, 2, "h6 may not receive")
	unchanged := ctlJSON[apiv1.Host](t, "host", "show", "h6")
	assert.Equal(t, old, unchanged.SSH.Fingerprint)
	assert.Empty(t, unchanged.Labels)

	// A key of a type that the host does not offer first can be pinned too.
	ctl("host", "set", "h6", "--host-key", fingerprint(t, "h6", "ecdsa")).OK(t)
	awaitHealthy(t)
	assert.Equal(t, before, requireMDS(t, 1))
}

func TestEnrollingWithAnExistingKeyAndASudoUser(t *testing.T) {
	fresh(t)
	add := []string{"host", "add", "h4", "--rack", "r2", "--user", "ops"}
	t.Cleanup(func() { ctl("host", "add", "h4", "--rack", "r2", "--user", "root").OK(t) })
	ctl("host", "rm", "h4").OK(t)
	private := sh("h4", `useradd -m -p '*' ops; cd ~ops; mkdir .ssh
		ssh-keygen -q -t rsa -m PEM -N '' -f key; mv key.pub .ssh/authorized_keys; cat key; echo 'echo noise' >.bashrc`).OK(t)
	ctl(add...).Fails(t, 1, "login refused for user ops", "orchctl ssh pubkey")

	keyFile := filepath.Join(t.TempDir(), "id_rsa")
	require.NoError(t, os.WriteFile(keyFile, []byte(private), 0o600))
	importKey(t, keyFile)
	ctl(add...).Fails(t, 1, "password is required", "NOPASSWD")
	ctl("host", "add", "h4", "--port", "1").Fails(t, 1, "unreachable", "connection refused")
	ctl("host", "show", "h4").Fails(t, 2, "unknown host")

	sh("h4", "echo 'ops ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/ops").OK(t)
	ctl(add...).OK(t)
	ctl("mds", "add", "myfs", "--host", "h4").OK(t)
	requireMDS(t, 1)
}
