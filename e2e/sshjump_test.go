//go:build e2e

package e2e

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/cli/clitest"
)

const jumpConfig = `Host front
  HostName outer
  User gate
Host near
  ProxyJump front
Host far-alias
  HostName far
  User ops
  Port 2222
  ProxyJump front,gate@inner
`

func everyHopIsVerified(t *testing.T) {
	const gate = "account gate -s /usr/sbin/nologin\n"
	boot(t, map[string]string{
		"outer": gate, "near": "only_from outer", "inner": gate + "only_from outer", "far": "sudoer ops; only_from inner; configure 'Port 2222'",
	})
	ctl("host", "add", "near").Fails(t, 1, "login refused")
	ctl("host", "add", "near", "--jump", "nobody@outer").Fails(t, 1, "jump host outer:22: login refused", "~nobody/.ssh/authorized_keys on the jump host")
	ctl("host", "add", "near", "--jump", "gate@outer", "--jump-key", fingerprint(t, "inner", "ed25519")).Fails(t, 2, "no jump host offers")

	// Strict mode stops at the first hop that the operator does not know.
	knowing := func(lines string) operator {
		hashed := sh("outer", "cd /root; printf %s "+quote(lines)+" >known; ssh-keygen -H -f known >&2; cat known").OK(t)
		require.Equal(t, strings.Count(lines, "\n"), strings.Count(hashed, "|1|"))
		return newOperator(t, map[string]string{"config": jumpConfig, "known_hosts": hashed})
	}
	var known string
	for _, hop := range [][2]string{{"outer", "outer"}, {"inner", "inner"}, {"[far]:2222", "far"}} {
		knowing(known).ctl("host", "add", "far-alias", "--strict").Fails(t, 2, "strict mode", fingerprint(t, hop[1], "ed25519"))
		known += knownHost(t, hop[0], hop[1], "ed25519")
	}
	knowing(known).ctl("host", "add", "far-alias", "--strict").OK(t)
	knowing(known).ctl("host", "add", "near").OK(t)
	far := ctlJSON[apiv1.Host](t, "host", "show", "far-alias")
	assert.Equal(t, []any{"far", "ops", 2222}, []any{far.Addr, far.SSH.User, far.SSH.Port})
	requireUntouched := runSleepers(t, "beyond", "near", "far-alias")

	for _, hop := range []string{"outer", "inner", "far"} {
		old := fingerprint(t, hop, "ed25519")
		admin(t, hop, "change_host_key")
		if hop == "outer" {
			awaitHostStatus(t, "near", "error")
		}
		acceptChangedKey(t, "far-alias", old, fingerprint(t, hop, "ed25519"))
		requireUntouched()
	}
}

func TestFiftyHostsShareOneConnectionToTheirBastion(t *testing.T) {
	fresh(t)
	const bastion, count = "fleet", 50
	// The second sshd stands for fifty machines that only the bastion reaches. They share its CPU, so they get
	// a lower priority, no disk, and with -r, an sshd that forks without loading itself again.
	boot(t, map[string]string{bastion: `configure 'LogLevel VERBOSE'; sshd -T | grep -x 'maxstartups 10:30:100'
		mount -t tmpfs -o mode=755 none /home; account gate
		for i in $(seq 50); do echo "u$i:*:$((2000 + i)):100::/home/u$i:/bin/sh"; install -d -o $((2000 + i)) /home/u$i; done >>/etc/passwd
		echo "$key" >/etc/ssh/everyone
		renice -n 10 $$; second_sshd 2222 -r -f /dev/null -o MaxStartups=200 -o AuthorizedKeysFile=/etc/ssh/everyone -o 'AllowUsers=*@127.*'`})
	list := sh(bastion, `for i in $(seq 50); do echo "fleet$i ansible_host=127.0.1.$i ansible_port=2222 ansible_user=u$i"; done`).OK(t)
	awaitAll := func(status string) {
		t.Helper()
		clitest.Eventually(t, func(c *assert.CollectT) {
			found := map[string]int{}
			for _, h := range ctlJSON[[]apiv1.Host](c, "host", "ls") {
				if strings.HasPrefix(h.Name, bastion) {
					found[h.Status]++
				}
			}
			assert.Equal(c, map[string]int{status: count}, found)
		})
	}
	connections := func() int { return strings.Count(sshdLog(t, bastion), "Connection from") }
	requireOneConnection := func() {
		t.Helper()
		awaitAll("online")
		assert.Equal(t, "1\n", sh(bastion, "ss -Htn state established 'sport = :22' | wc -l").OK(t))
		assert.NotContains(t, sshdLog(t, bastion), "MaxStartups")
	}

	start(list, "bin/orchctl", "host", "import", "-", "--no-sudo", "--jump", "gate@"+bastion)().OK(t)
	requireOneConnection()
	enrolled := connections()
	assert.LessOrEqual(t, enrolled, 3, "one to see its key, one for the checks and one for the leader")

	old := leader(t)
	sh(old, "systemctl stop orchd").OK(t)
	t.Cleanup(func() { sh(old, "systemctl start orchd").OK(t) })
	clitest.Eventually(t, func(c *assert.CollectT) {
		assert.NotContains(c, []string{"", old}, ctlJSON[apiv1.Cluster](c, "cluster", "status").Leader)
	})
	sh(old, "systemctl start orchd").OK(t)
	requireOneConnection()
	assert.Equal(t, enrolled+1, connections())

	before := lastEvent(t)
	docker(t, "kill", bastion)
	awaitAll("error")
	assert.Contains(t, awaitHostStatus(t, "fleet7", "error"), "jump host fleet:22: unreachable")
	assert.Empty(t, troubleSince(t, before, bastion, "HostOffline"))
}
