package dev

import (
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/cli/clitest"
	"github.com/orchd/orchd/internal/pki"
	"github.com/orchd/orchd/internal/sandbox"
)

// slowHost starts a host that is not enrolled. Its check writes NOTES/checking, and ends once NOTES/go exists.
func (f *fleet) slowHost() *sandbox.Host {
	uname, err := exec.LookPath("uname")
	require.NoError(f.t, err)
	home := f.t.TempDir()
	wrapper := fmt.Sprintf("#!/bin/sh\ntouch '%[1]s/checking'\nuntil [ -e '%[1]s/go' ]; do sleep 0.05; done\nexec %[2]s \"$@\"\n", f.notebook, uname)
	require.NoError(f.t, os.WriteFile(filepath.Join(home, "uname"), []byte(wrapper), 0o700)) //nolint:gosec // it has to be executable
	keys, err := f.server.SSHKeys()
	require.NoError(f.t, err)
	host, err := sandbox.StartHost(sandbox.HostConfig{
		Listen: netip.MustParseAddrPort("127.0.0.1:0"), Home: home, Authorized: keys[0].PublicKey(),
		Env: []string{"HOME=" + home, "PATH=" + home + ":" + os.Getenv("PATH")},
	})
	require.NoError(f.t, err)
	f.t.Cleanup(host.Close)
	return host
}

func hostDocument(name string, host *sandbox.Host) string {
	return fmt.Sprintf("--- {service_type: host, hostname: %s, addr: %s, ssh: {user: %s, port: %d, sudo: false}}\n", name, host.Addr().Addr(), login, host.Addr().Port())
}

// duringChecks runs meanwhile while a command is checking a slowHost.
func (f *fleet) duringChecks(command func() clitest.Result, meanwhile func()) clitest.Result {
	wait := inBackground(command)
	clitest.Eventually(f.t, func(c *assert.CollectT) { assert.FileExists(c, filepath.Join(f.notebook, "checking")) })
	meanwhile()
	f.sh("touch go").OK(f.t)
	return wait()
}

func TestAnApplyKeepsAKeyThatWasPinnedDuringItsChecks(t *testing.T) {
	f := newFleet(t, 1)
	specs := hostDocument("h1", f.hosts[0]) + hostDocument("slow", f.slowHost())
	var pinned string
	f.duringChecks(func() clitest.Result { return f.apply(specs) }, func() {
		address := f.hosts[0].Addr()
		f.hosts[0].Close()
		var err error
		f.hosts[0], err = sandbox.StartHost(sandbox.HostConfig{Listen: address, Home: f.home(0), Env: []string{"HOME=" + f.home(0), "PATH=" + os.Getenv("PATH")}})
		require.NoError(t, err)
		pinned = pki.Fingerprint(pki.AuthorizedKey(f.hosts[0].Key()))
		f.ok("host set h1 --host-key " + pinned)
	}).OK(t)
	assert.Equal(t, pinned, clitest.JSON[apiv1.Host](t, f.Ctl, "host", "show", "h1").SSH.Fingerprint)
}

func TestAnApplyEnrolsNoHostThatOnlyARetiredKeyOpens(t *testing.T) {
	f := newFleet(t, 1)
	specs := hostDocument("slow", f.slowHost())
	f.duringChecks(func() clitest.Result { return f.apply(specs) }, func() { f.ok("ssh rotate") }).Fails(t, 1, "login refused")
	f.fails("host show slow", 2, "unknown host")
}
