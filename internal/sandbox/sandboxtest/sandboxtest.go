// Package sandboxtest starts sandbox hosts for tests.
package sandboxtest

import (
	"crypto/ed25519"
	"net/netip"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"github.com/orchd/orchd/internal/sandbox"
)

// Host is a sandbox host with a folder of its own.
type Host struct {
	*sandbox.Host
	Config sandbox.HostConfig
}

// NewKey generates a login key.
func NewKey(t *testing.T) ssh.Signer {
	t.Helper()
	_, private, err := ed25519.GenerateKey(nil)
	require.NoError(t, err)
	signer, err := ssh.NewSignerFromKey(private)
	require.NoError(t, err)
	return signer
}

// Start returns a host that lets the key in, and stops it when the test ends.
func Start(t *testing.T, authorized ssh.PublicKey) *Host {
	t.Helper()
	home := t.TempDir()
	h := &Host{Config: sandbox.HostConfig{
		Listen: netip.MustParseAddrPort("127.0.0.1:0"), Home: home, Authorized: authorized,
		Env: []string{"HOME=" + home, "PATH=" + home + "/bin:" + os.Getenv("PATH")},
	}}
	h.Reinstall(t)
	t.Cleanup(func() { h.Close() })
	return h
}

// Reinstall starts the host again at the same address, with a new host key.
func (h *Host) Reinstall(t *testing.T) {
	t.Helper()
	if h.Host != nil {
		h.Close()
	}
	var err error
	h.Host, err = sandbox.StartHost(h.Config)
	require.NoError(t, err)
	h.Config.Listen = h.Addr()
}

// Path is a path in the host's folder.
func (h *Host) Path(parts ...string) string {
	return filepath.Join(append([]string{h.Config.Home}, parts...)...)
}

// Program puts a shell script first on the host's PATH.
func (h *Host) Program(t *testing.T, name, script string) {
	t.Helper()
	require.NoError(t, os.MkdirAll(h.Path("bin"), 0o700))
	require.NoError(t, os.WriteFile(h.Path("bin", name), []byte("#!/bin/sh\n"+script+"\n"), 0o700)) //nolint:gosec // it has to be executable
}
