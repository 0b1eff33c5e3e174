//go:build e2e

package e2e

import (
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/cli/clitest"
)

// oddHosts has the script that makes each one odd. Where the oddity could fail to take, the script checks it.
var oddHosts = map[string]string{
	// Without SFTP, an upload goes through the login shell too.
	"odd-fish":     withSystemd + `sudoer ops -s /usr/bin/fish; no_sftp`,
	"odd-tcsh":     `sudoer ops -s /usr/bin/tcsh; no_sftp`,
	"odd-profile":  `sudoer ops; echo 'echo Welcome; printf "no newline"; echo "no tty" >&2' >~ops/.bashrc; configure 'Banner /etc/issue'`,
	"odd-nosftp":   `no_sftp`,
	"odd-noexec":   withSystemd + `for folder in /tmp /var/tmp; do mount -t tmpfs -o noexec none $folder; done`,
	"odd-umask":    withSystemd + `sudoer ops; echo 'umask 077' >~ops/.bashrc; echo 'Defaults umask=077' >/etc/sudoers.d/umask`,
	"odd-sessions": `configure 'MaxSessions 1'`,
	// The testbed's network has no IPv6, so this one is its own jump host.
	"odd-ipv6":   `second_sshd 2222 -o ListenAddress=::1`,
	"odd-sudo":   withSystemd + `sudoer ops; configure 'PermitRootLogin no'`,
	"odd-nosudo": `account ops; rm /usr/bin/sudo; configure 'PermitRootLogin no'`,
	"odd-locale": `localedef -i de_DE -f UTF-8 de_DE.UTF-8; echo 'export LC_ALL=de_DE.UTF-8 LANGUAGE=de' >~/.bashrc
		. ~/.bashrc; dd count=0 2>&1 | grep Datensätze`,
}

const oddInventory = `{service_type: host, hostname: odd-nosudo, labels: [own], ssh: {user: ops, sudo: false}}
---
{service_type: host, hostname: odd-ipv6, labels: [odd], addr: "::1", ssh: {port: 2222, jump: odd-ipv6}}
`

const oddService = `service_type: %[1]s
placement: {label: %[1]s}
spec:
  command: [sh, -c, 'GREETING="$(id -un) $(cat etc/greeting)" exec bin/web --listen "$0"', "{{hostport .Host.Addr 8080}}"]
  user: %[2]s
  files: [{path: etc/greeting, content: grüße}]
  artifacts: [{source: examples/bin/web, path: bin/web}]
  health: {http: "http://{{hostport .Host.Addr 8080}}/"}
---
`

func TestOddHostsRunDaemons(t *testing.T) {
	fresh(t)
	bootBusyBox(t, "odd-busybox")
	before := lastEvent(t)
	boot(t, oddHosts)
	inventory := oddInventory
	for user, names := range map[string]string{"ops": "fish tcsh profile umask sudo", "root": "locale nosftp noexec sessions busybox"} {
		for name := range strings.FieldsSeq(names) {
			inventory += fmt.Sprintf("---\n{service_type: host, hostname: odd-%s, labels: [odd], ssh: {user: %s}}\n", name, user)
		}
	}
	start(inventory, "bin/orchctl", "host", "import", "-")().OK(t)
	removeLater(t, "odd")
	removeLater(t, "own")
	apply(fmt.Sprintf(oddService, "odd", "nobody") + fmt.Sprintf(oddService, "own", "ops")).OK(t)

	daemons := append(inProcess.Daemons(t, "odd"), inProcess.Daemons(t, "own")...)
	require.Len(t, daemons, len(oddHosts)+1)
	running, gone := cases{}, cases{}
	for _, d := range daemons {
		h := ctlJSON[apiv1.Host](t, "host", "show", d.Host)
		address, user := net.JoinHostPort(h.Addr, "8080"), map[string]string{"odd": "nobody", "own": "ops"}[d.Service]
		running[d.Host+"-runs"] = func(t *testing.T) {
			page := sh(d.Host, fmt.Sprintf("%s/daemons/%s/bin/web --get %s", h.Dir, d.Name, quote("http://"+address))).OK(t)
			assert.Contains(t, page, user+" grüße from "+d.Name)
			assert.Contains(t, ctl("daemon", "logs", d.Name).OK(t), "listening on "+address)
		}
		gone[d.Host+"-is-clean"] = func(t *testing.T) {
			assert.Empty(t, sh(d.Host, fmt.Sprintf(`cd %s; find daemons run -mindepth 1; find /etc -name 'orchd-*'; grep -sx web /proc/[0-9]*/comm || :`, h.Dir)).OK(t))
		}
	}
	running["one-session"] = aHookHoldsUpNothingWithOneSession
	running["direct-ipv6"] = aServerDialsAnIPv6Address
	together(t, running)
	requireAll(t, []func() clitest.Result{startCtl("service", "rm", "odd", "--yes"), startCtl("service", "rm", "own", "--yes")})
	together(t, gone)
	assert.Empty(t, troubleSince(t, before, "odd-", "HostOffline", "HostError"))
}

func aHookHoldsUpNothingWithOneSession(t *testing.T) {
	const host = "odd-sessions"
	removeLater(t, "waits")
	applied := start(`{service_type: waits, placement: odd-sessions, spec: {command: [sleep, 600],
  hooks: {before_add: [sh, -c, 'touch /run/hooked; until [ -e /run/go ]; do sleep 0.1; done']}}}`, "bin/orchctl", "apply", "-f", "-")
	clitest.Eventually(t, func(c *assert.CollectT) { sh(host, "test -e /run/hooked").OK(c) })

	// Only an observation finds this, and only a change mends it.
	const file = hostRoot + "/daemons/odd.*/etc/greeting"
	sh(host, "rm "+file).OK(t)
	clitest.Eventually(t, func(c *assert.CollectT) { sh(host, "cat "+file).OK(c) })
	sh(host, "pgrep -f /run/hooked; touch /run/go").OK(t)
	applied().OK(t)
}

// aServerDialsAnIPv6Address starts a cluster of its own on the host that has one.
func aServerDialsAnIPv6Address(t *testing.T) {
	const machine = "odd-ipv6"
	for _, program := range []string{"bin/orchd", "bin/orchctl"} {
		start("", "docker", "cp", program, container(machine)+":/usr/bin")().OK(t)
	}
	sh(machine, "setsid orchd serve </dev/null >/var/log/orchd 2>&1 &").OK(t)
	clitest.Eventually(t, func(c *assert.CollectT) { sh(machine, "orchctl ssh pubkey").OK(c) })
	assert.Contains(t, admin(t, machine, `key=$(orchctl ssh pubkey); account direct
		orchctl host add direct ::1 --port 2222 --user direct --no-sudo >&2
		echo '{service_type: direct, spec: {command: [busybox, nc, -ll, -p, "2223", -e, "true"], health: {tcp: 2223}}}' | orchctl apply -f - >&2
		ps -o comm= -u direct | grep busybox`), "busybox")
}

func TestBusyBoxKeepsTheContract(t *testing.T) {
	fresh(t)
	const host = "bare"
	bootBusyBox(t, host)
	sh(host, "for tool in flock getent bash; do if command -v $tool; then exit 1; fi; done").OK(t)
	ctl("host", "add", host).OK(t)
	runContract(t, host, "root")

	// A hook's or a check's children end with it.
	removeLater(t, "stuck")
	apply(`{service_type: stuck, placement: bare, update: {deadline: 2s},
  spec: {command: [sleep, 600], user: nobody, hooks: {before_add: [sh, -c, 'sleep 777; :']}}}`).Fails(t, 1, "did not end within 5s")
	ctl("service", "rm", "stuck", "--yes", "--purge").OK(t)
	removeLater(t, "hangs")
	apply(`{service_type: hangs, placement: bare, update: {deadline: 2s},
  spec: {command: [sleep, 600], health: {command: [sh, -c, 'sleep 777; :'], timeout: 1s}}}`).Fails(t, 1, "the health command timed out")
	ctl("service", "rm", "hangs", "--yes").OK(t)
	assert.NotContains(t, sh(host, "ps").OK(t), "sleep 777")
}
