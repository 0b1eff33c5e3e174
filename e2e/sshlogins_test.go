//go:build e2e

package e2e

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/cli/clitest"
)

func TestReachingHosts(t *testing.T) {
	fresh(t)
	together(t, cases{
		"silent":     aSilentServerIsGivenUp,
		"idle":       aDeadConnectionIsReplaced,
		"jumps":      everyHopIsVerified,
		"hostkeys":   hostKeysOfEachTypeArePinned,
		"hostcerts":  anAuthorityVouchesForAHost,
		"loginkeys":  keysAndCertificatesLogIn,
		"inventory":  anInventoryOfGoodAndBadHostsIsImported,
		"host-check": hostCheckFindsEachFault,
	})
	// Any change has the leader try hosts in trouble again, which would be counted.
	t.Run("sudo", aBrokenSudoIsNotHammered)
	// This one changes what every enrolment may do.
	t.Run("strict", aStrictClusterTrustsNothingOnFirstUse)
}

func aBrokenSudoIsNotHammered(t *testing.T) {
	const host, rule = "sudo", "echo 'ops ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/ops"
	boot(t, map[string]string{host: `account ops; install -m 666 /dev/null /run/refused
		shim sudo '/usr/bin/sudo "$@" || { [ $? != 1 ] || cut -d" " -f1 /proc/uptime >>/run/refused; exit 1; }'`})
	refusals := func(t require.TestingT) []string { return strings.Fields(sh(host, "cat /run/refused").OK(t)) }
	for breakage, message := range map[string]string{
		"echo 'ops ALL=(ALL) ALL' >/etc/sudoers.d/ops":             "a password is required",
		rule + "; echo 'Defaults requiretty' >>/etc/sudoers.d/ops": "you must have a tty",
	} {
		sh(host, breakage+"; : >/run/refused").OK(t)
		refused := ctl("host", "add", host, "--user", "ops")
		refused.Fails(t, 1, message, "NOPASSWD", "--no-sudo")
		assert.Equal(t, strings.Contains(breakage, "requiretty"), strings.Contains(refused.Stderr, "!requiretty"), refused.Stderr)
		assert.Equal(t, 1, strings.Count(refused.Stderr, "\n"), refused.Stderr)
		assert.Len(t, refusals(t), 1)
	}

	sh(host, rule+"; : >/run/refused").OK(t)
	ctl("host", "add", host, "--user", "ops").OK(t)
	requireUntouched := runSleepers(t, "under-sudo", host)
	// sudo is asked once for each helper.
	sh(host, "echo 'ops ALL=(ALL) ALL' >/etc/sudoers.d/ops; pkill -x orchd-host").OK(t)
	assert.Regexp(t, "a password is required.*NOPASSWD", awaitHostStatus(t, host, "error"))
	var times []string
	clitest.Eventually(t, func(c *assert.CollectT) {
		// No read hastens a login.
		inProcess.Run("ps", "--refresh").OK(c)
		inProcess.Run("nfs", "ls").OK(c)
		times = refusals(c)
		assert.GreaterOrEqual(c, len(times), 4)
	})
	sh(host, rule).OK(t)
	for i, least := range []float64{1, 2, 4} {
		earlier, _ := strconv.ParseFloat(times[i], 64)
		later, _ := strconv.ParseFloat(times[i+1], 64)
		assert.GreaterOrEqual(t, later-earlier, least, "the pauses double: %v", times)
	}
	requireUntouched()
}

func aSilentServerIsGivenUp(t *testing.T) {
	// The kernel goes on accepting connections for a stopped sshd.
	boot(t, map[string]string{"silent": "kill -STOP $(cat /run/sshd.pid)"})
	ctl("host", "add", "silent").Fails(t, 1, "silent:22 accepted the connection but did not finish the SSH handshake")
	sh("silent", "pkill -CONT -x sshd").OK(t)
	ctl("host", "add", "silent").OK(t)
}

func aDeadConnectionIsReplaced(t *testing.T) {
	const host = "idle"
	boot(t, map[string]string{host: ""})
	ctl("host", "add", host).OK(t)
	requireUntouched := runSleepers(t, "idler", host)
	admin(t, host, "signal_logins KILL")
	awaitLog(t, "idler.idle.0")

	// As when a firewall has forgotten the connection: it stays open, and nothing answers.
	logins := func(t require.TestingT) int { return strings.Count(sshdLog(t, host), "Accepted publickey") }
	before := logins(t)
	admin(t, host, "signal_logins STOP")
	clitest.Eventually(t, func(c *assert.CollectT) { assert.Greater(c, logins(c), before) })
	awaitLog(t, "idler.idle.0")
	requireUntouched()
}

func sshdLog(t require.TestingT, machine string) string {
	return sh(machine, "cat /var/log/sshd").OK(t)
}

// requireLogin enrols an account of a machine as a host of its own, and sees the leader use it.
func requireLogin(t *testing.T, by operator, machine, user string, flags ...string) apiv1.Host {
	t.Helper()
	name := machine + "-" + user
	by.ctl(append([]string{"host", "add", name, machine, "--user", user, "--no-sudo"}, flags...)...).OK(t)
	awaitHostStatus(t, name, "online")
	sh(machine, "test -s ~"+user+"/.local/state/orchd-host/fence").OK(t)
	return ctlJSON[apiv1.Host](t, "host", "show", name)
}

func keysAndCertificatesLogIn(t *testing.T) {
	const machine = "logins"
	boot(t, map[string]string{machine: `cd /root; new_key ed25519 ca
		for type in ed25519 ecdsa rsa; do account $type; new_key $type $type; trust $type "$(cat $type.pub)"; done
		for user in signed own; do account $user; trust $user "cert-authority $(cat ca.pub)"; done
		new_key rsa signed -b 2048; ssh-keygen -q -s ca -I test -n signed -V +1h signed.pub
		echo "$key" >own.pub; ssh-keygen -q -s ca -I test -n own -V +1h own.pub`})
	files := map[string]string{}
	for name := range strings.FieldsSeq("ed25519 ecdsa rsa signed signed-cert.pub own-cert.pub") {
		files[name] = sh(machine, "cat /root/"+name).OK(t)
	}
	home := newOperator(t, files)
	for user, file := range map[string]string{"ed25519": "ed25519", "ecdsa": "ecdsa", "rsa": "rsa", "signed": "signed", "own": "own-cert.pub"} {
		t.Run(user, func(t *testing.T) {
			ctl("host", "add", machine, "--user", user, "--no-sudo").Fails(t, 1, "login refused for user "+user)
			importKey(t, home.file(file))
			defer forget(t, machine)
			requireLogin(t, home, machine, user)
		})
	}
	assert.Equal(t, []apiv1.SSHKey{clusterKey(t)}, ctlJSON[[]apiv1.SSHKey](t, "ssh", "ls"))
	assert.False(t, clusterKey(t).Certified)
}

func hostKeysOfEachTypeArePinned(t *testing.T) {
	const machine = "hostkeys"
	ports := map[string]string{"ed25519": "2201", "ecdsa": "2202", "rsa": "2203"}
	setup := "new_key rsa /etc/ssh/ssh_host_rsa_key -b 2048; account known; restart_sshd\n"
	for keyType, port := range ports {
		setup += fmt.Sprintf("account %s; second_sshd %s -h /etc/ssh/ssh_host_%[1]s_key\n", keyType, port)
	}
	boot(t, map[string]string{machine: setup})
	for keyType, port := range ports {
		pinned := requireLogin(t, newOperator(t, nil), machine, keyType, "--port", port)
		assert.Equal(t, fingerprint(t, machine, keyType), pinned.SSH.Fingerprint)
	}

	ours, add := fingerprint(t, machine, "ed25519"), []string{"host", "add", machine}
	newOperator(t, nil).ctl(append(add, "--strict")...).Fails(t, 2, "strict mode", ours)
	wrong := newOperator(t, map[string]string{"known_hosts": knownHost(t, machine, "h1", "ed25519")})
	wrong.ctl(add...).Fails(t, 2, fingerprint(t, "h1", "ed25519"), ours)
	revoked := newOperator(t, map[string]string{"known_hosts": knownHost(t, "@revoked *", machine, "ed25519")})
	revoked.ctl(add...).Fails(t, 2, ours+" as revoked")

	// The operator knows a key that the host does not offer first.
	right := newOperator(t, map[string]string{"known_hosts": knownHost(t, machine, machine, "ecdsa")})
	old := requireLogin(t, right, machine, "known", "--strict")
	assert.Equal(t, fingerprint(t, machine, "ecdsa"), old.SSH.Fingerprint)
	admin(t, machine, "configure 'HostKey /etc/ssh/ssh_host_ed25519_key'; signal_logins KILL")
	acceptChangedKey(t, old.Name, old.SSH.Fingerprint, ours)
}

// acceptChangedKey waits for the host to be blocked, and does as the message says.
func acceptChangedKey(t *testing.T, host, old, changed string) {
	t.Helper()
	var reason string
	clitest.Eventually(t, func(c *assert.CollectT) {
		h := ctlJSON[apiv1.Host](c, "host", "show", host)
		reason = h.Reason
		assert.Equal(c, "error", h.Status)
		assert.Contains(c, reason, "expected "+old+", but the host offers "+changed)
	})
	ctl("host", "add", host).Fails(t, 2, old, changed)
	follow(t, reason)
	awaitHostStatus(t, host, "online")
}

func anAuthorityVouchesForAHost(t *testing.T) {
	const host = "certified"
	boot(t, map[string]string{host: "new_key ed25519 /etc/ssh/ssh_host_ca_key; echo HostCertificate /etc/ssh/ssh_host_ed25519_key-cert.pub >>/etc/ssh/sshd_config"})
	certify := func(flags string) {
		admin(t, host, `cd /etc/ssh; new_key ed25519 ssh_host_ed25519_key
			ssh-keygen -q -s ssh_host_ca_key -I test -h `+flags+` ssh_host_ed25519_key.pub; restart_sshd; signal_logins KILL`)
	}
	home := newOperator(t, map[string]string{"known_hosts": knownHost(t, "@cert-authority cert*", host, "ca")})
	refuseBadCertificates := func() {
		certify("-n 'another,*.certified'")
		home.ctl("host", "add", host).Fails(t, 2, "host certificate is not valid", `principal "certified"`)
		certify("-n certified -V -2h:-1h")
		home.ctl("host", "add", host).Fails(t, 2, "host certificate is not valid", "expired")
	}
	refuseBadCertificates()
	certify("-n certified")
	home.ctl("host", "add", host, "--strict").OK(t)
	requireUntouched := runSleepers(t, "vouched", host)

	certify("-n 'cert*'")
	awaitLog(t, "vouched.certified.0")
	assert.Equal(t, fingerprint(t, host, "ca"), ctlJSON[apiv1.Host](t, "host", "show", host).SSH.Fingerprint)
	refuseBadCertificates()
	awaitHostStatus(t, host, "error")

	admin(t, host, "sed -i /^HostCertificate/d /etc/ssh/sshd_config; restart_sshd")
	acceptChangedKey(t, host, "a certificate from "+fingerprint(t, host, "ca"), fingerprint(t, host, "ed25519"))
	requireUntouched()
}

func aStrictClusterTrustsNothingOnFirstUse(t *testing.T) {
	const host = "strict"
	boot(t, map[string]string{host: ""})
	ctl("ssh", "strict", "on").OK(t)
	t.Cleanup(func() { ctl("ssh", "strict", "off").OK(t) })
	key := fingerprint(t, host, "ed25519")
	apply("{service_type: host, hostname: strict}").Fails(t, 2, "strict mode", key)
	refused := ctl("host", "add", host)
	refused.Fails(t, 2, "strict mode", key)
	assert.NotContains(t, sshdLog(t, host), "Accepted")
	follow(t, refused.Stderr)
	awaitHostStatus(t, host, "online")
}
