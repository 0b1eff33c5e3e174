//go:build e2e && full

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/cli/clitest"
)

func TestDailyWorkDropsNoRequest(t *testing.T) {
	proxy := deployWebBehindProxy(t)
	underLoad(t, "scaling up and down", func(t *testing.T) {
		for _, count := range []int{5, 2, 3} {
			ctl("service", "update", "web", "--count", fmt.Sprint(count)).OK(t)
			requireRunning(t, "web", count)
			requireBackends(t, "one")
		}
	})
	underLoad(t, "a drain", func(t *testing.T) {
		host := daemonsOf(t, "web")[0].Host
		ctl("host", "drain", host).OK(t)
		assert.Empty(t, onHosts(t, "web", host))
		requireBackends(t, "one")
		ctl("host", "uncordon", host).OK(t)
	})
	underLoad(t, "maintenance", func(t *testing.T) {
		host := daemonsOf(t, "web")[1].Host
		ctl("host", "maintenance", "enter", host).OK(t)
		assert.Empty(t, onHosts(t, "web", host))
		requireBackends(t, "one")
		ctl("host", "maintenance", "exit", host).OK(t)
		requireBackends(t, "one")
	})
	underLoad(t, "a version that never becomes ready", func(t *testing.T) {
		apply(warmingWeb(t, "two", "1h", "deadline: 7s")).Fails(t, 1, "rolled back", "not ready after 7s")
		requireRunning(t, "web", 3)
		requireBackends(t, "one")
	})
	underLoad(t, "a canary that is promoted by hand", func(t *testing.T) {
		apply(warmingWeb(t, "three", "4s", "canary: 1, promote: manual")).Fails(t, 3, "orchctl service promote web")
		requireBackends(t, "one", "three")
		ctl("service", "promote", "web").OK(t)
		requireBackends(t, "three")
	})
	underLoad(t, "a rollout in which the leader dies", func(t *testing.T) {
		rollout := start(warmingWeb(t, "four", "4s", ""), "bin/orchctl", "apply", "-f", "-")
		clitest.Eventually(t, func(c *assert.CollectT) { assert.Contains(c, ctl("ps").OK(c), "draining") })
		old := leader(t)
		docker(t, "kill", old)
		defer docker(t, "start", old)
		rollout().OK(t)
		requireBackends(t, "four")
	})
	underLoad(t, "a host whose sshd is gone", func(t *testing.T) {
		host := daemonsOf(t, "web")[0].Host
		sh(host, "systemctl stop ssh; pkill sshd").OK(t)
		defer sh(host, "systemctl start ssh")
		awaitHostStatus(t, host, "offline")
		requireBackends(t, "four")
	})
	awaitHealthy(t)
	assert.Equal(t, proxy, requireRunning(t, "haproxy", 1), "it was only reloaded")

	t.Run("a listed host whose name does not resolve keeps no list from the proxy", func(t *testing.T) {
		daemons := daemonsOf(t, "web")
		docker(t, "kill", daemons[0].Host)
		defer docker(t, "start", daemons[0].Host)
		awaitHostStatus(t, daemons[0].Host, "offline")
		before := drainsCutShort(t)
		ctl("daemon", "restart", daemons[1].Name, "--accept-downtime").OK(t)
		assert.Equal(t, before, drainsCutShort(t))
	})
	awaitHealthy(t)
	t.Run("a proxy that cannot be reached does not block a stop", func(t *testing.T) {
		// A stop waits only for a proxy that has the daemon in its list.
		listed := daemonsOf(t, "web")[0].Name
		clitest.Eventually(t, func(c *assert.CollectT) { assert.Contains(c, sh("h6", "cat "+proxyConfig).OK(c), listed) })
		sh("h6", "systemctl stop ssh; pkill sshd").OK(t)
		defer sh("h6", "systemctl start ssh")
		awaitHostStatus(t, "h6", "offline")
		before := drainsCutShort(t)
		ctl("daemon", "restart", listed).OK(t)
		assert.Equal(t, before+1, drainsCutShort(t))
	})
	awaitHealthy(t)
}

func drainsCutShort(t *testing.T) int {
	t.Helper()
	return strings.Count(ctl("events").OK(t), "DrainCutShort")
}

func TestAFrozenDaemonIsRestarted(t *testing.T) {
	fresh(t)
	apply(example(t, "web.yaml", "  health:", "  health:\n    timeout: 1s\n    restart_after: 3s") + "update: {monitor: 0}").OK(t)
	before := requireRunning(t, "web", 3)
	frozen := before["web.h3.1"]
	sh(frozen.Host, fmt.Sprint("kill -STOP ", frozen.PID)).OK(t)
	clitest.Eventually(t, func(c *assert.CollectT) { assert.NotEqual(c, frozen, requireRunning(c, "web", 3)["web.h3.1"]) })
	after := requireRunning(t, "web", 3)
	after["web.h3.1"] = frozen
	require.Equal(t, before, after, "the others ran on")
}

func TestADaemonWhoseFilesAreRefusedStartsWithItsOldOnes(t *testing.T) {
	fresh(t)
	setSecret := func(value string) clitest.Result { return start(value, "bin/orchctl", "secret", "set", "conf")() }
	setSecret("first-value").OK(t)
	apply(`service_type: picky
placement: {hosts: [h1]}
spec:
  command: [sleep, infinity]
  reload_signal: WINCH
  files: [{path: conf, on_change: reload, content: '{{secret "conf"}}'}]
  validate: [sh, -c, '! grep -q refused conf']
`).OK(t)
	readFile := func() string {
		return sh("h1", fmt.Sprintf("cat /proc/%d/cwd/conf", onHosts(t, "picky")["picky.h1.0"].PID)).OK(t)
	}
	setSecret("refused-value").Fails(t, 1, "cannot validate its new files")

	ctl("host", "maintenance", "enter", "h1", "--accept-downtime").OK(t)
	assert.Empty(t, onHosts(t, "picky"))
	ctl("host", "maintenance", "exit", "h1", "--detach").OK(t)
	clitest.Eventually(t, func(c *assert.CollectT) { requireRunning(c, "picky", 1) })
	assert.Equal(t, "first-value", readFile())

	setSecret("second-value").OK(t)
	assert.Equal(t, "second-value", readFile())
}
