//go:build e2e && full

package e2e

import (
	"fmt"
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

	t.Run("a proxy that cannot be reached does not block a stop", func(t *testing.T) {
		sh("h6", "systemctl stop ssh; pkill sshd").OK(t)
		defer sh("h6", "systemctl start ssh")
		awaitHostStatus(t, "h6", "offline")
		ctl("daemon", "restart", daemonsOf(t, "web")[0].Name).OK(t)
		assert.Contains(t, ctl("events").OK(t), "DrainCutShort")
	})
	awaitHealthy(t)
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
