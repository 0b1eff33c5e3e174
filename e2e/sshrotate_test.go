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

// takesKey asks a machine's sshd whether root could log in with a key, which needs only its public half.
func takesKey(t *testing.T, machine string, key apiv1.SSHKey) bool {
	t.Helper()
	log := sh(machine, "echo "+quote(key.Public)+` >/run/asked.pub
		ssh -v -F none -o BatchMode=yes -o StrictHostKeyChecking=no -o UserKnownHostsFile=/dev/null -i /run/asked.pub root@127.0.0.1 true 2>&1 </dev/null || :`).OK(t)
	require.Contains(t, log, "Offering public key")
	return strings.Contains(log, "Server accepts key")
}

func TestRotatingTheKeyLocksNoHostOut(t *testing.T) {
	fresh(t)
	old := clusterKey(t)
	others := strings.TrimSpace(sh("h1", "cat /etc/ssh/ssh_host_ecdsa_key.pub").OK(t))
	crowded := func(key apiv1.SSHKey) string {
		return fmt.Sprintf("# grüße \\n %%s\r\n\n  command=\"echo \\\"hi\\\"\" %[1]s\nno-pty,environment=\"A=b  c\"\t%[2]s orchd's  key\n%[1]s no newline", others, key.Public)
	}
	bootBusyBox(t, "turn-busybox")
	boot(t, map[string]string{
		"turn-root": "printf %s " + quote(crowded(old)) + " >~/.ssh/authorized_keys; chmod 400 ~/.ssh/authorized_keys",
		"turn-gate": "account gate", "turn-user": "sudoer ops; only_from turn-gate", "turn-down": "",
		"turn-fips": `configure 'PubkeyAcceptedAlgorithms ecdsa-sha2-nistp256,rsa-sha2-512' 'HostKeyAlgorithms ecdsa-sha2-nistp256' \
			'KexAlgorithms ecdh-sha2-nistp256' 'Ciphers aes256-gcm@openssh.com'`,
	})
	start(`turn-root
turn-down
turn-busybox`, "bin/orchctl", "host", "import", "-")().OK(t)
	ctl("host", "add", "turn-user", "--user", "ops", "--jump", "gate@turn-gate").OK(t)
	require.True(t, takesKey(t, "turn-root", old))

	t.Log("a host in FIPS mode refuses the cluster's key")
	ctl("host", "add", "turn-fips").Fails(t, 1, "FIPS mode", "ssh rotate --type ecdsa")

	docker(t, "kill", "turn-down")
	awaitHostStatus(t, "turn-down", "offline")
	rotated := ctl("ssh", "rotate", "--type", "ecdsa")
	rotated.Fails(t, 3, "the old key is kept")
	assert.Regexp(t, "^the cluster's key is .*\nturn-down +unreachable.*\n$", rotated.Stdout)
	current := clusterKey(t)
	require.NotEqual(t, old.Public, current.Public)
	assert.Equal(t, crowded(current)+"400 root\n", sh("turn-root", "cd ~/.ssh; cat *; stat -c '%a %U' *").OK(t))
	for machine, user := range map[string]string{"turn-gate": "gate", "turn-user": "ops", "turn-busybox": "root"} {
		assert.Equal(t, current.Public+"\n"+user+"\n", sh(machine, "cd ~"+user+"/.ssh; cat *; stat -c %U *").OK(t))
	}

	docker(t, "start", "turn-down")
	clitest.Eventually(t, func(c *assert.CollectT) {
		assert.Equal(c, []apiv1.SSHKey{current}, ctlJSON[[]apiv1.SSHKey](c, "ssh", "ls"))
	})
	for _, machine := range []string{"turn-root", "turn-down", "h1"} {
		assert.False(t, takesKey(t, machine, old), machine)
		assert.True(t, takesKey(t, machine, current), machine)
	}
	admin(t, "turn-fips", "trust root "+quote(current.Public))
	ctl("host", "add", "turn-fips").OK(t)
	// Every check is a new login, with the only key that is left.
	for _, check := range clitest.Decode[[]apiv1.HostCheck](t, ctl("host", "check", "-o", "json").Stdout) {
		assert.True(t, check.OK, "%+v", check)
	}
}
