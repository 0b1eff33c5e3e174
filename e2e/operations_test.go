//go:build e2e

package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/cli"
	"github.com/orchd/orchd/internal/cli/clitest"
	"github.com/orchd/orchd/internal/spec"
)

const threeSleepers = "{service_type: idle, placement: {hosts: [h1, h2, h3]}, update: {min_ready: 0s}, spec: {command: [sleep, infinity]}}"

func TestAHostThatStaysDownStopsARebootBeforeTheNextRack(t *testing.T) {
	fresh(t)
	apply(threeSleepers).OK(t)
	docker(t, "update --restart no", "h2")
	t.Cleanup(func() {
		docker(t, "update --restart unless-stopped", "h2")
		docker(t, "start", "h2")
	})
	began := time.Now()
	var asked strings.Builder
	atTerminal := cli.Env{Stdin: strings.NewReader("n\n"), Stdout: &asked, Stderr: &asked, Terminal: true}
	require.Equal(t, 2, inProcess.Stream(t.Context(), atTerminal, "host", "reboot", "h2", "h3"))
	assert.Contains(t, asked.String(), "this would begin 2 waves. Go ahead?")

	id := beginOperation(t, "host", "reboot", "h2", "h3", "--run", "echo ran >>/root/stays-down", "--boot-timeout", "15s")
	ctl("operation", "watch", id).Fails(t, 1, "h2: it has not come back within 15s of its reboot", "operation resume "+id)
	assert.Empty(t, rebootedSince(t, began))
	assert.Zero(t, linesOn(t, "h3", "/root/stays-down"))
	requireNoneInMaintenance(t, "h2")
	assert.Contains(t, ctl("status").OK(t), "h2: it has not come back")

	docker(t, "start", "h2")
	awaitHostReach := func(c *assert.CollectT) {
		assert.Equal(c, apiv1.ReachOnline, ctlJSON[apiv1.Host](c, "host", "show", "h2").Reach)
	}
	clitest.Eventually(t, awaitHostReach)
	poweredOn := bootOf(t, "h2")
	ctl("operation", "resume", id).OK(t)
	assert.Equal(t, poweredOn, bootOf(t, "h2"), "it is not rebooted again")
	assert.Equal(t, []string{"h2", "h3"}, rebootedSince(t, began))
	for _, host := range []string{"h2", "h3"} {
		assert.Equal(t, "ran\n", sh(host, "cat /root/stays-down && rm /root/stays-down").OK(t))
	}
	requireNoneInMaintenance(t)
	requireRunning(t, "idle", 3)
}

// cutsItsSession ends sshd and all below it, as an upgrade of that may, and then waits for the test.
const cutsItsSession = "#!/bin/sh\r\necho before | tee -a /run/ran\r\nsystemctl kill --signal KILL ssh\r\n" +
	"until [ -e /run/go-on ]; do sleep 0.1; done\r\necho after\r\nexit \"$(cat /run/go-on)\"\r\n"

func TestAnOperationsCommandOutlastsSshdAndTheLeaderAndRunsOnce(t *testing.T) {
	fresh(t)
	apply(threeSleepers).OK(t)
	script := filepath.Join(testbedDir, "cuts.sh")
	require.NoError(t, os.WriteFile(filepath.Join(checkout, script), []byte(cutsItsSession), 0o600))
	t.Cleanup(func() { sh("h1", "rm -f /run/ran /run/go-on") })
	began := time.Now()
	id := beginOperation(t, "host", "reboot", "h1", "h3", "--run", "./"+script, "--if-required")
	clitest.Eventually(t, func(c *assert.CollectT) { assert.Equal(c, 1, linesOn(c, "h1", "/run/ran")) })
	sh(leader(t), "kill -KILL $(systemctl show --value -p MainPID orchd)").OK(t)
	clitest.Eventually(t, func(c *assert.CollectT) { assert.Equal(c, "before\n", ctl("operation", "logs", id, "h1").Stdout) })
	assert.Empty(t, onHosts(t, "idle", "h1"))

	sh("h1", "echo 3 >/run/status && mv /run/status /run/go-on").OK(t)
	ctl("operation", "watch", id).Fails(t, 1, "h1: the command exited with status 3", "after")
	assert.Equal(t, 1, linesOn(t, "h1", "/run/ran"))
	assert.Contains(t, ctl("operation", "cancel", id).OK(t), "left in maintenance: h1")
	assert.Equal(t, "before\nafter\n", ctl("operation", "logs", id, "h1").OK(t))
	assert.Equal(t, spec.OperationCancelled, operation(t, id).State)
	assert.Zero(t, linesOn(t, "h3", "/run/ran"))
	ctl("host", "maintenance", "exit", "h1").OK(t)

	sh("h3", "touch /run/reboot-required").OK(t)
	assert.Contains(t, ctl("host", "reboot", "--selector", "rack in (r1,r2,r3)", "--if-required").OK(t), "rebooted 1 of 6 hosts")
	assert.Equal(t, []string{"h3"}, rebootedSince(t, began))
}

func TestDaemonExecHasTheDaemonsUserAndSandbox(t *testing.T) {
	fresh(t)
	apply("{service_type: idle, placement: {hosts: [h1]}, update: {min_ready: 0s}, spec: {command: [sleep, infinity], user: www-data, isolation: strict, env: {A: b c}}}").OK(t)
	ran := ctl("daemon", "exec", "idle.h1.0", "--", `id -un; echo "$A"; touch /var/www/x /etc/x`)
	ran.Fails(t, 1, "Read-only file system", "exit status 1")
	assert.Equal(t, "www-data\nb c\n", ran.Stdout)
	assert.Equal(t, "== h1, h2\nroot\n", ctl("host", "exec", "h1", "h2", "--", "id", "-un").OK(t))
	assert.Empty(t, sh("h1", "find "+hostRoot+"/run /run/systemd/system -name '*:exec-*'").OK(t))
}
