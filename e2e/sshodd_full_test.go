//go:build e2e && full

package e2e

import (
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
)

// useRustTools puts sudo-rs and uutils in place of sudo and GNU's coreutils, as Ubuntu does from 25.10.
const useRustTools = `await_systemd; await_sshd
	for tool in /usr/lib/cargo/bin/coreutils/*; do "${tool%/*}/ln" -sf "$tool" /usr/bin; done
	ln -sf /usr/bin/sudo-rs /usr/bin/sudo
	useradd -m -p '*' ops; trust ops "$key"
	echo 'ops ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers; chmod 440 /etc/sudoers
	sudo --version 2>&1; readlink /usr/bin/dd`

func TestSudoRsAndUutilsKeepTheContract(t *testing.T) {
	fresh(t)
	image := project + "-rust"
	inFolder(t, checkout, "SUITE=trixie PACKAGES=e2e/testdata/rust-packages.txt deployments/testbed/testbed.sh host-image "+image)
	t.Cleanup(func() { start("", "docker", "rmi", image)().OK(t) })
	for _, supervisor := range []string{"systemd", "process"} {
		t.Run(supervisor, func(t *testing.T) {
			host := "rust-" + supervisor
			startMachine(t, host, image)().OK(t)
			assert.Regexp(t, `(?s)sudo-rs.*cargo`, admin(t, host, useRustTools))
			add := []string{"host", "add", host, "--user", "ops", "--supervisor", supervisor}
			admin(t, host, "echo 'ops ALL=(ALL) ALL' >/etc/sudoers")
			refused := ctl(add...)
			refused.Fails(t, 1, "to sudoers")
			var advised string
			for _, line := range regexp.MustCompile(`"([^"]+)"`).FindAllStringSubmatch(refused.Stderr, -1) {
				advised += line[1] + "\n"
			}
			assert.NotContains(t, admin(t, host, "printf %s "+quote(advised)+" >>/etc/sudoers; visudo-rs -c 2>&1"), "error")
			ctl(add...).OK(t)
			runContract(t, host, "root")
		})
	}
}
