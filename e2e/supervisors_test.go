//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/e2e/shell"
	"github.com/orchd/orchd/internal/cli/clitest"
	"github.com/orchd/orchd/internal/supervisor/contract"
)

func runContract(t *testing.T, host, user string) {
	login := shell.Login{Container: container(host), User: user}
	contract.Run(t, contract.Rig{Ctl: inProcess, Host: host, Sh: func(script string) clitest.Result {
		return login.Run(script, commandLimit)
	}})
}

// enrolAs has orchd log in to a host as a new user, for the length of the test.
func enrolAs(t *testing.T, host, user string, flags ...string) {
	t.Helper()
	sh(host, fmt.Sprintf(`useradd -m -p '*' %s; cp -r /root/.ssh ~%[1]s; chown -R %[1]s ~%[1]s`, user)).OK(t)
	ctl(append([]string{"host", "set", host, "--user", user}, flags...)...).OK(t)
	t.Cleanup(func() { ctl("host", "set", host, "--user", "root", "--no-sudo=false", "--supervisor", "systemd").OK(t) })
}

func TestSystemdKeepsTheContractThroughSudo(t *testing.T) {
	fresh(t)
	sh("h1", "echo 'admin ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/admin").OK(t)
	enrolAs(t, "h1", "admin")
	runContract(t, "h1", "root")
}

func TestTheProcessSupervisorKeepsTheContractWithoutRoot(t *testing.T) {
	fresh(t)
	enrolAs(t, "h2", "plain", "--no-sudo")
	runContract(t, "h2", "plain")
}

func TestAStopThatIsSlowToBeginIsNoFailure(t *testing.T) {
	fresh(t)
	apply("{service_type: a, placement: h1, spec: {command: [sleep, 4321]}, update: {min_ready: 0s}}").OK(t)
	// Another unit has to stop first.
	sh("h1", `systemd-run -q -G -p Requires=orchd-a.h1.0.service -p After=orchd-a.h1.0.service -p 'ExecStop=/bin/sleep 6' sleep 600`).OK(t)
	ctl("service", "rm", "a", "--yes").OK(t)
	assert.Empty(t, sh("h1", "pgrep -fx 'sleep 4321' || ls "+hostRoot+"/daemons").OK(t))
}

func TestUsersAndLimitsHold(t *testing.T) {
	ctl("host", "set", "h4", "--supervisor", "process").OK(t)
	t.Cleanup(func() { ctl("host", "set", "h4", "--supervisor", "systemd").OK(t) })
	fresh(t)
	applied := apply(`service_type: a
placement: h3,h4
spec:
  command: [sh, -c, 'id -un >"$ORCH_DATA_DIR/user"; exec sleep 600']
  user: nobody
  limits: {memory: 64M, cpu: 50%}
  health: {command: [sh, -c, 'id -un >"$ORCH_DATA_DIR/checker"']}
  hooks: {before_add: [sh, -c, 'id -un >"$ORCH_DATA_DIR/hook"']}`)
	applied.OK(t)
	assert.Contains(t, applied.Stderr, "memory and cpu limits need systemd, and do not hold on h4")
	for _, host := range []string{"h3", "h4"} {
		assert.Equal(t, "nobody\nnobody\nnobody\n", sh(host, "cat "+hostRoot+"/daemons/*/.orchd-data/*").OK(t))
	}
	assert.Equal(t, "500ms\n67108864\n", sh("h3", "systemctl show --value -p CPUQuotaPerSecUSec -p MemoryMax 'orchd-a.*'").OK(t))
	ctl("host", "set", "h4", "--supervisor", "systemd").Fails(t, 2, "drain it first")
}

func TestChecksNeedNoForwarding(t *testing.T) {
	fresh(t)
	const reconnect = "; systemctl reload ssh; pkill -f '^sshd: root'"
	sh("h1", "echo AllowTcpForwarding no >/etc/ssh/sshd_config.d/none.conf"+reconnect).OK(t)
	t.Cleanup(func() { sh("h1", "rm /etc/ssh/sshd_config.d/none.conf"+reconnect).OK(t) })
	awaitHealthy(t)
	apply(example(t, "web.yaml", "count: 3", "hosts: [h1]", ".Host.Addr", "`127.0.0.1`")).OK(t)
}

func TestAnAppPlaneAndAWorkerPlaneStayApart(t *testing.T) {
	fresh(t)
	apply(`service_type: app
placement:
  count: 3
  selector: node-role.example.com/app=true
  tolerations: [{key: dedicated, value: apps, effect: NoSchedule}]
spec: {command: [sleep, 600]}
---
service_type: worker
placement: {count: 5, selector: node-role.example.com/worker=true}
spec: {command: [sleep, 600]}`).Fails(t, 3, "app is Pending", "worker is Pending", `7 are outside selector "node-role.example.com/app=true"`)
	require.Empty(t, onHosts(t, "app"))

	apps, workers := []string{"h1", "h3", "h5"}, []string{"h2", "h4", "h6"}
	for _, host := range apps {
		ctl("host", "taint", host, "dedicated=apps:NoSchedule").OK(t)
		// Even with the workers' label, the taint keeps them off.
		ctl("host", "label", host, "node-role.example.com/app=true", "node-role.example.com/worker=true", "--detach").OK(t)
	}
	assert.Contains(t, ctl("service", "explain", "worker").OK(t), "3 have taint dedicated=apps:NoSchedule")
	for _, host := range workers {
		ctl("host", "label", host, "node-role.example.com/worker=true", "--detach").OK(t)
	}
	clitest.Eventually(t, func(c *assert.CollectT) {
		requireRunning(c, "app", 3)
		requireRunning(c, "worker", 5)
	})
	assert.Empty(t, onHosts(t, "app", workers...))
	assert.Empty(t, onHosts(t, "worker", apps...))
	for _, event := range events(t) {
		assert.False(t, event.Service == "app" && slices.Contains(workers, event.Host) || event.Service == "worker" && slices.Contains(apps, event.Host), "%+v", event)
	}
}
