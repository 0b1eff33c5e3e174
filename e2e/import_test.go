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

const mixedInventory = `[web]
node[01:02] rack=a
node03 rack=b ansible_user=ops

[bad]
node03-closed ansible_host=127.0.0.1 ansible_port=1
node03-nokey ansible_host=node03 ansible_user=nobody
node03-nosudo ansible_host=node03 ansible_user=plain
node03-twin ansible_host=node03 ansible_port=2222
node03-jinja ansible_host="{{ lookup }}"

[shop:children]
web
`

// requireReport checks that each host has a line in the report that matches its pattern.
func requireReport(t *testing.T, report string, lines map[string]string) {
	t.Helper()
	for host, pattern := range lines {
		assert.Regexp(t, "(?m)^"+host+" +"+pattern, report)
	}
}

func anInventoryOfGoodAndBadHostsIsImported(t *testing.T) {
	boot(t, map[string]string{"node01": "", "node02": "", "node03": "sudoer ops; account plain; second_sshd 2222"})
	file := newOperator(t, map[string]string{"inventory": mixedInventory}).file("inventory")
	enrolled := func() (found []string) {
		for _, h := range ctlJSON[[]apiv1.Host](t, "host", "ls") {
			if strings.HasPrefix(h.Name, "node") {
				found = append(found, h.SSH.User+"@"+h.Name+" "+h.Rack)
			}
		}
		return found
	}
	run := func() string {
		imported := ctl("host", "import", file)
		imported.Fails(t, 1, "checked 7 of 7 hosts", "5 of 8 hosts failed")
		assert.Equal(t, []string{"root@node01 a", "root@node02 a", "ops@node03 b"}, enrolled())
		return imported.Stdout
	}
	report := run()
	requireReport(t, report, map[string]string{
		"node01":        "enrolled +host key SHA256:",
		"node03-closed": "FAILED .*connection refused; check .*inventory:6",
		"node03-nokey":  "FAILED .*login refused.*orchctl ssh pubkey",
		"node03-nosudo": "FAILED .*password is required.*NOPASSWD",
		"node03-twin":   "FAILED .*two names for one machine; keep one",
		"node03-jinja":  "FAILED .*Jinja",
	})
	assert.Equal(t, map[string]string{"shop": "", "web": ""}, ctlJSON[apiv1.Host](t, "host", "show", "node02").Labels)

	before := lastEvent(t)
	assert.Equal(t, report, run())
	assert.Empty(t, troubleSince(t, before, "node", "HostAdded", "HostChanged"))

	forget(t, "node")
	require.Empty(t, enrolled())
	ctl("host", "add", "node[01:03]", "--rack", "c").OK(t)
	assert.Equal(t, []string{"root@node01 c", "root@node02 c", "root@node03 c"}, enrolled())
}

func hostCheckFindsEachFault(t *testing.T) {
	// The sshd on port 2222 has a host name of its own, so at first it passes for another machine.
	boot(t, map[string]string{
		"check1": "sudoer ops; account plain; second_sshd 2222",
		"check2": "unshare --uts sh -ec 'hostname other; /usr/sbin/sshd -p 2222 -o PidFile=/run/other.pid'; await_port 2222",
		"check3": withSystemd,
	})
	for _, host := range []string{"check1 --user ops", "check1-plain check1 --port 2222 --user plain --no-sudo", "check2", "check2-twin check2 --port 2222", "check3"} {
		ctl(strings.Fields("host add " + host)...).OK(t)
	}
	check := strings.Fields("host check check1 check1-plain check2 check2-twin check3")
	assert.Equal(t, 5, strings.Count(ctl(check...).OK(t), "usable"))

	admin(t, "check1", "rm /etc/sudoers.d/ops ~plain/.ssh/authorized_keys")
	admin(t, "check2", `nsenter --uts -t "$(cat /run/other.pid)" hostname check2
		mount -t tmpfs -o size=16m none `+hostRoot)
	admin(t, "check3", "rm /run/systemd/private")
	found := ctl(check...)
	found.Fails(t, 1, "5 of 5 hosts need attention")
	requireReport(t, found.Stdout, map[string]string{
		"check1":       "FAILED .*password is required.*NOPASSWD",
		"check1-plain": "FAILED .*login refused.*orchctl ssh pubkey",
		"check2":       "warning .*has only [0-9] MiB free",
		"check2-twin":  "FAILED .*check2 and check2-twin are two names for one machine",
		"check3":       "FAILED .*systemd is not running",
	})
	assert.Len(t, clitest.Decode[[]apiv1.HostCheck](t, ctl(append(check, "-o", "json")...).Stdout), 5)
}
