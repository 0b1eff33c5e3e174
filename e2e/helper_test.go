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

func TestTheHelper(t *testing.T) {
	fresh(t)
	together(t, cases{
		"killed":     losingTheHelperDisturbsNoDaemon,
		"loopback":   aNameThatIsLoopbackIsNotListenedOn,
		"ports":      onlyTheDaemonsOwnPortCounts,
		"noexec-var": aNoexecVarNeedsNothingSet,
	})
}

func losingTheHelperDisturbsNoDaemon(t *testing.T) {
	before := lastEvent(t)
	requireUntouched := runSleepers(t, "calm", "h1")
	const unit = "orchd-calm.h1.0"
	for _, loss := range []string{"pkill -KILL -x orchd-host", "rm -r " + hostRoot + "/helper; pkill -x orchd-host", "systemctl daemon-reexec"} {
		sh("h1", loss).OK(t)
		// It still hears of changes afterwards.
		sh("h1", "rm /etc/systemd/system/multi-user.target.wants/"+unit+".service").OK(t)
		clitest.Eventually(t, func(c *assert.CollectT) { sh("h1", "systemctl is-enabled "+unit).OK(c) })
		requireUntouched()
		ctl("ps", "--refresh").OK(t)
	}
	assert.Empty(t, troubleSince(t, before, "h1", "HostOffline"))
	assert.Equal(t, "1\n", sh("h1", "ls "+hostRoot+"/helper | wc -l").OK(t))
}

func aNameThatIsLoopbackIsNotListenedOn(t *testing.T) {
	const queue = `{service_type: %s, placement: h2, spec: {command: [nats-server, --addr, "{{.Host.Addr}}", --port, "{{.Ports.client}}"],
		ports: {client: %d}, files: [{path: addr, content: "{{.Host.Addr}}", on_change: restart}]}}`
	apply(fmt.Sprintf(queue, "older", 4332)).OK(t)
	older := inProcess.Daemons(t, "older")[0].PID
	address := strings.TrimSpace(sh("h2", `hostname -i; cp /etc/hosts /run/hosts; { echo '127.0.1.1 h2'; grep -v h2 /run/hosts; } >/etc/hosts`).OK(t))
	t.Cleanup(func() { sh("h2", "cat /run/hosts >/etc/hosts").OK(t) })
	ctl("ps", "--refresh").OK(t)

	apply(fmt.Sprintf(queue, "newer", 4333)).OK(t)
	clitest.Eventually(t, func(c *assert.CollectT) { sh("h6", "busybox nc "+address+" 4333 -e true").OK(c) })
	assert.Equal(t, "h2"+address, sh("h2", "cd "+hostRoot+"/daemons; cat older.*/addr newer.*/addr").OK(t))
	assert.Equal(t, older, inProcess.Daemons(t, "older")[0].PID, "one that runs is left as it is")
}

func onlyTheDaemonsOwnPortCounts(t *testing.T) {
	sh("h3", "systemd-run -q -G --unit squatter busybox httpd -f -p 18099; until ss -Hltn | grep -q 18099; do sleep 0.05; done").OK(t)
	t.Cleanup(func() { sh("h3", "systemctl stop squatter").OK(t) })
	const service = `{service_type: slow, placement: h3, update: {deadline: 2s, auto_rollback: false},
		spec: {command: [sh, -c, '%s'], user: nobody, health: {tcp: "{{.Host.Addr}}:%d"}, %s}}`

	apply(fmt.Sprintf(service, "exec sleep 600", 18099, "ports: {http: 18099}")).Fails(t, 1, "port 18099 is taken by busybox")
	sh("h3", "test ! -e "+hostRoot+"/daemons/slow.h3.0").OK(t)
	apply(fmt.Sprintf(service, "exec sleep 600", 18099, "")).Fails(t, 1, "port 18099 is held by busybox", "not by the daemon")
	// This one leaves its parent, and stays in the unit.
	apply(fmt.Sprintf(service, "busybox httpd -p 18098; exec sleep 600", 18098, "ports: {http: 18098}")).OK(t)
}

func aNoexecVarNeedsNothingSet(t *testing.T) {
	const host = "noexec-var"
	boot(t, map[string]string{host: withSystemd + `sudoer ops
		for folder in /var /tmp /dev/shm; do mount --bind $folder $folder; mount -o remount,bind,noexec $folder; done
		cp /bin/true /var/lib; if /var/lib/true; then exit 1; fi`})
	ctl("host", "add", host, "--user", "ops").OK(t)
	runSleepers(t, "under-noexec", host)
	assert.Contains(t, sh(host, `readlink "/proc/$(pgrep -nx orchd-host)/exe"`).OK(t), "/usr/local/libexec/orchd-host/")
	facts := ctlJSON[apiv1.Host](t, "host", "show", host).Facts
	require.NotNil(t, facts)
	assert.Equal(t, sh(host, `. /etc/os-release; echo "$PRETTY_NAME $(uname -r) $(nproc)"`).OK(t), fmt.Sprintln(facts.OS, facts.Kernel, facts.CPUs))

	ctl("service", "rm", "under-noexec", "--yes").OK(t)
	ctl("host", "release", host, "--yes").OK(t)
	clitest.Eventually(t, func(c *assert.CollectT) {
		sh(host, "test ! -e /usr/local/libexec/orchd-host && ! pgrep -x orchd-host").OK(c)
	})
}
