//go:build e2e

package e2e

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/cli/clitest"
)

// freshBare is fresh for a test that needs hosts with nothing but sshd, systemd and a folder of packages.
func freshBare(t *testing.T) {
	t.Helper()
	if !isBare {
		t.Skip("it needs BARE=1")
	}
	fresh(t)
}

func daemonsOf(t require.TestingT, service string) []apiv1.Daemon {
	return ctlJSON[[]apiv1.Daemon](t, "ps", "--service", service)
}

// unitProperty asks systemd on the daemon's host.
func unitProperty(t require.TestingT, d apiv1.Daemon, name string) string {
	return strings.TrimSpace(sh(d.Host, "systemctl show --value -p "+name+" orchd-"+d.Name).OK(t))
}

// userOf is that of the daemon's main process.
func userOf(t require.TestingT, d apiv1.Daemon) string {
	pid := unitProperty(t, d, "MainPID")
	return strings.TrimSpace(sh(d.Host, `id -un "$(awk '/^Uid:/ { print $2 }' /proc/`+pid+`/status)"`).OK(t))
}

func exposure(t *testing.T, d apiv1.Daemon) float64 {
	t.Helper()
	rating := regexp.MustCompile(`Overall exposure level for \S+ ([\d.]+)`).FindStringSubmatch(sh(d.Host, "systemd-analyze security orchd-"+d.Name).OK(t))
	require.NotNil(t, rating)
	level, err := strconv.ParseFloat(rating[1], 64)
	require.NoError(t, err)
	return level
}

// get fetches a page from a host, by way of a server's container.
func get(t require.TestingT, host string, port int, page string) string {
	return sh("orchd1", fmt.Sprintf("busybox wget -qO- http://%s:%d%s", host, port, page)).OK(t)
}

func reboot(t *testing.T, names ...string) {
	t.Helper()
	docker(t, "restart", names...)
	for _, name := range names {
		// Its status may be from before the reboot until a helper runs there again.
		clitest.Eventually(t, func(c *assert.CollectT) {
			sh(name, "ls -l /proc/[0-9]*/exe 2>/dev/null | grep -q orchd-host$").OK(c)
		})
		awaitHostStatus(t, name, "online")
	}
}

// requireOnlyOrchdsServices checks that no package has started a service, or left one enabled.
func requireOnlyOrchdsServices(t *testing.T) {
	t.Helper()
	for _, host := range hosts {
		assert.Empty(t, sh(host, `{
			systemctl list-units --state=active,failed --no-legend --plain
			find /etc/systemd/system /etc/rc?.d -type l ! -name 'K*'
		} | grep -v orchd- | grep -E 'etcd|redis|haproxy|prometheus' || true
		ls /usr/sbin/policy-rc.d* /run/systemd/system-preset/* 2>/dev/null || true`).OK(t), host)
	}
}

func TestOneApplyBringsAStackUpOnBareHostsAndItReturnsAfterAReboot(t *testing.T) {
	freshBare(t)
	start("s3cret\n", "bin/orchctl", "secret", "set", "redis-password")().OK(t)
	stack := strings.Fields("apply -f examples/etcd.yaml -f examples/redis.yaml -f examples/web.yaml -f examples/haproxy.yaml -f examples/node-exporter.yaml")
	plan := ctl(append(stack, "--dry-run")...).OK(t)
	assert.Contains(t, plan, "node-exporter requires on h1, h2, h3, h4, h5, h6: apt packages prometheus-node-exporter; users node-exporter")
	assert.Contains(t, plan, "sysctl net.core.somaxconn = 8192")
	sh("h1", "! dpkg -l | grep -E 'etcd|redis|haproxy|prometheus' && rm -f /var/log/apt/history.log").OK(t)

	ctl(stack...).OK(t)
	users := map[string]string{"etcd": "etcd", "redis": "redis", "sentinel": "sentinel", "haproxy": "haproxy", "node-exporter": "node-exporter"}
	requireStack := func(c require.TestingT) {
		for service, user := range users {
			daemons := daemonsOf(c, service)
			require.NotEmpty(c, daemons)
			for _, d := range daemons {
				require.Equal(c, user, userOf(c, d), d.Name)
			}
		}
	}
	requireStack(t)
	requireOnlyOrchdsServices(t)
	assert.Equal(t, "1\n", sh("h1", "grep -c ^Commandline /var/log/apt/history.log").OK(t), "one batch for the host")
	for service := range users {
		assert.Less(t, exposure(t, daemonsOf(t, service)[0]), 3.0, service)
	}
	assert.False(t, ctlJSON[struct{ Changed bool }](t, stack...).Changed)

	etcd, redis, sentinel := daemonsOf(t, "etcd"), daemonsOf(t, "redis"), daemonsOf(t, "sentinel")[0]
	const cli = "REDISCLI_AUTH=s3cret redis-cli "
	master := func(c require.TestingT) string {
		return strings.Fields(sh(sentinel.Host, cli+"-p 26379 sentinel get-master-addr-by-name main").OK(c))[0]
	}
	sh(etcd[0].Host, "etcdctl put kept yes").OK(t)
	sh(master(t), cli+"set kept yes").OK(t)
	clitest.Eventually(t, func(c *assert.CollectT) {
		assert.Equal(c, "OK\n", sh(sentinel.Host, cli+"-p 26379 sentinel failover main").OK(c))
	})
	clitest.Eventually(t, func(c *assert.CollectT) { assert.NotEqual(c, redis[0].Host, master(c)) })
	successor := master(t)
	ctl("daemon", "restart", sentinel.Name).OK(t)
	assert.Equal(t, successor, master(t), "what Sentinel wrote in its file stays")

	// Nothing of orchd's is there to help.
	ctl("pause").OK(t)
	reboot(t, hosts...)
	proxy := daemonsOf(t, "haproxy")[0]
	clitest.Eventually(t, func(c *assert.CollectT) {
		requireStack(c)
		assert.Equal(c, "yes\n", sh(etcd[1].Host, "etcdctl get kept --print-value-only").OK(c))
		assert.Equal(c, "yes\n", sh(master(c), cli+"get kept").OK(c))
		assert.Contains(c, get(c, "h6", 9100, "/metrics"), "node_memory_MemTotal_bytes")
		assert.Contains(c, get(c, proxy.Host, 8000, "/"), "hello from web.")
	})
	requireOnlyOrchdsServices(t)
	assert.Equal(t, "8192\n", sh(redis[0].Host, "cat /proc/sys/net/core/somaxconn").OK(t))
	ctl("resume").OK(t)

	awaitHealthy(t)
	ctl("service", "rm", "sentinel", "--yes").OK(t)
	ctl("service", "rm", "redis", "--yes", "--purge").OK(t)
	sh(redis[0].Host, "command -v redis-server; id redis; ! ls /etc/sysctl.d/*orchd*").OK(t)
}

func TestAStrictHAProxyServesPort443AsItsOwnUser(t *testing.T) {
	freshBare(t)
	// Docker lets anyone have any port.
	privileged := "    packages: [haproxy]\n    sysctls: {net.ipv4.ip_unprivileged_port_start: 1024}\n"
	edits := []string{"{http: 8000}", "{http: 443}", "    packages: [haproxy]\n", privileged}
	apply(example(t, "haproxy.yaml", edits...)).OK(t)
	proxy := daemonsOf(t, "haproxy")[0]
	assert.Contains(t, get(t, proxy.Host, 443, "/healthz"), "200 OK")
	assert.Equal(t, "haproxy", userOf(t, proxy))
	level := exposure(t, proxy)
	t.Log("systemd-analyze security:", level)
	assert.Less(t, level, 3.0)

	apply(example(t, "haproxy.yaml", append(edits, "capabilities: [NET_BIND_SERVICE]", "")...)).Fails(t, 1, "rolled back", "Permission denied")
}

// probe prints what a process can do, each time to a file of the data folder that is named for its first argument.
const probe = `
      can() { name=$1; shift; if ("$@") >/dev/null 2>&1; then printf '%s ' "$name"; fi; }
      {
        can write-data touch "$ORCH_DATA_DIR/mine"
        can write-own-files chmod u+w .orchd/run
        can write-shared touch /srv/open/mine
        can write-run touch /run/mine
        can read-home ls /home/admin
        can see-others ls ../plain.h2.0
        can read-key cat /etc/ssl/private/key
        grep CapEff /proc/self/status
      } >"$ORCH_DATA_DIR/$1"
      [ "$1" != daemon ] || exec sleep infinity`

func TestStrictLeavesADaemonItsChecksAndItsHooksTheDataFolder(t *testing.T) {
	freshBare(t)
	sh("h2", `install -d -m 777 /srv/open; install -d /home/admin; getent group keys || groupadd keys
		install -d /etc/ssl/private; chmod 755 /etc/ssl/private; install -g keys -m 640 /dev/null /etc/ssl/private/key`).OK(t)
	for _, c := range []struct{ service, isolation, want string }{
		{"plain", "none", "write-data write-own-files write-shared read-home see-others read-key"},
		{"strict", "strict", "write-data read-key"},
	} {
		apply(fmt.Sprintf(`
service_type: %s
placement: {hosts: [h2]}
spec:
  requires: {users: [probe]}
  user: probe
  groups: [keys]
  capabilities: [CAP_NET_BIND_SERVICE]
  isolation: %s
  data_dir: "/srv/da:ta 100%%"
  stateful: true
  command: [sh, probe, daemon]
  health: {command: [sh, probe, check]}
  hooks: {before_add: [sh, probe, hook]}
  files:
  - path: probe
    content: |%s
`, c.service, c.isolation, probe)).OK(t)
		for _, who := range []string{"daemon", "check", "hook"} {
			clitest.Eventually(t, func(collect *assert.CollectT) {
				found := sh("h2", fmt.Sprintf("cat '/srv/da:ta 100%%/%s.0/%s'", c.service, who)).OK(collect)
				assert.Equal(collect, c.want+" CapEff:\t0000000000000400\n", found, "%s of %s", who, c.service)
			})
		}
	}
	assert.Empty(t, sh("h2", "ls /run/systemd/system | grep hook || true").OK(t))

	// The user owns only its data, and the files that nobody else runs or believes.
	// env.started is an earlier env, which is kept if the files were written again after the start.
	assert.ElementsMatch(t, []string{".orchd/check", ".orchd/env", ".orchd/run", "probe"}, strings.Fields(sh("h2", `cd `+hostRoot+`/daemons/strict.h2.0
		find . -user probe ! -name env.started -printf '%P\n'
		setpriv --reuid probe --regid probe --clear-groups find `+hostRoot+` /etc/systemd /etc/sysctl.d -writable ! -type l ! -user probe 2>/dev/null || true`).OK(t)))

	const failing = "service_type: failing\nplacement: {hosts: [h2]}\nupdate: {deadline: 1s}\nspec: {command: [sleep, infinity], isolation: strict, "
	apply(failing+"groups: [absent]}").Fails(t, 1, "there is no group absent")
	ctl("service", "rm", "failing", "--yes").OK(t)
	apply(failing+"hooks: {before_add: [sh, -c, 'echo refused; exit 3']}}").Fails(t, 1, "before_add fails on h2: refused")
}

func TestAStrictRootKeepsItsDataAndCannotWriteWhatTheHostRuns(t *testing.T) {
	freshBare(t)
	specs := "service_type: demoted\nplacement: {hosts: [h2]}\nspec:\n  stateful: true\n  command: [sh, probe, daemon]\n  files:\n  - path: probe\n    content: |" + probe + "\n"
	apply(specs + "  user: nobody").OK(t)
	apply(specs + "  isolation: strict").OK(t)
	found := sh("h2", "cat "+hostRoot+"/data/demoted.0/daemon").OK(t)
	assert.Regexp(t, `^write-data (read-key )?CapEff:\t0+\n$`, found)
	assert.Empty(t, ctl("daemon", "logs", "demoted.h2.0").OK(t), "it has printed nothing")
}

func TestSysctlsAreSetAllTogetherOrNotAtAll(t *testing.T) {
	freshBare(t)
	apply(requiring("tuned", "h2", "{sysctls: {net.ipv4.ip_local_port_range: 20000 60000}}")).OK(t)
	apply(requiring("tuned", "h2", "{sysctls: {net.ipv4.ip_local_port_range: 30000 60000, net.ipv4.tcp_typo: 1}}")).
		Fails(t, 1, "rolled back", "cannot set net.ipv4.tcp_typo to 1: the kernel has no such setting")
	assert.Equal(t, "20000\t60000\n", sh("h2", "cat /proc/sys/net/ipv4/ip_local_port_range").OK(t))
}

func TestResourcesFitWhatHostsReport(t *testing.T) {
	freshBare(t)
	h1 := ctlJSON[apiv1.Host](t, "host", "show", "h1")
	require.Equal(t, h1.Capacity, h1.Free)
	large := func(count int, share float64) string {
		return fmt.Sprintf("service_type: large\nplacement: {count: %d}\nspec: {command: [sleep, infinity], resources: {cpu: %g}}", count, share*h1.Capacity.CPU)
	}
	apply(large(7, 0.75)).Fails(t, 3, "6 are short of CPU")
	assert.Regexp(t, `h1 is short by \S+ CPU`, ctl("service", "explain", "large").OK(t))
	assert.InDelta(t, h1.Capacity.CPU/4, ctlJSON[apiv1.Host](t, "host", "show", "h1").Free.CPU, 0.001)

	before := daemonsOf(t, "large")
	raised := apply(large(6, 2), "--yes")
	raised.OK(t)
	assert.Contains(t, raised.Stderr, "overcommitted")
	for i, d := range daemonsOf(t, "large") {
		assert.Equal(t, strconv.Itoa(before[i].PID), unitProperty(t, d, "MainPID"))
	}
}
