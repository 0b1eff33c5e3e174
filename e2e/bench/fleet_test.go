//go:build e2e

package bench

import (
	"context"
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"
	"golang.org/x/sync/errgroup"

	"github.com/orchd/orchd/internal/cli/clitest"
	"github.com/orchd/orchd/internal/pki"
)

// fleet is containers with sshd and systemd, and an open connection to each.
type fleet struct {
	b       *testing.B
	addrs   []string
	clients []*ssh.Client
	// keyFile lets Ansible in.
	keyFile string
}

func newFleet(b *testing.B, size int, alsoTrusted string) *fleet {
	_, private, err := ed25519.GenerateKey(nil)
	require.NoError(b, err)
	signer, err := ssh.NewSignerFromKey(private)
	require.NoError(b, err)
	block, err := ssh.MarshalPrivateKey(private, "")
	require.NoError(b, err)
	f := &fleet{b: b, keyFile: filepath.Join(b.TempDir(), "key")}
	require.NoError(b, os.WriteFile(f.keyFile, pem.EncodeToMemory(block), 0o600))

	// The sweeper waits for this process's pipe to close, so it also follows a panic or Ctrl-C.
	name := "orchd-bench-" + pki.NewID()[:6]
	sweeper := exec.CommandContext(context.Background(), "./hosts.sh", "sweep", name)
	sweeper.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	pipe, err := sweeper.StdinPipe()
	require.NoError(b, err)
	require.NoError(b, sweeper.Start())
	b.Cleanup(func() { assert.NoError(b, errors.Join(pipe.Close(), sweeper.Wait()), name) })

	f.addrs = strings.Fields(command(b, alsoTrusted+pki.AuthorizedKey(signer.PublicKey()), "./hosts.sh", "up", name, fmt.Sprint(size)))
	require.Len(b, f.addrs, size)
	for _, addr := range f.addrs {
		client, err := ssh.Dial("tcp", addr+":22", &ssh.ClientConfig{
			User: "root", Auth: []ssh.AuthMethod{ssh.PublicKeys(signer)},
			HostKeyCallback: ssh.InsecureIgnoreHostKey(), //nolint:gosec // the container has just been made
		})
		require.NoError(b, err)
		b.Cleanup(func() { client.Close() })
		f.clients = append(f.clients, client)
	}
	return f
}

// run has every host run the script at once, and returns what each printed.
func (f *fleet) run(script string) []string {
	f.b.Helper()
	outputs := make([]string, len(f.clients))
	var hosts errgroup.Group
	for i := range f.clients {
		hosts.Go(func() (err error) {
			outputs[i], err = f.runOn(i, script)
			return err
		})
	}
	require.NoError(f.b, hosts.Wait())
	return outputs
}

func (f *fleet) runOn(host int, script string) (string, error) {
	session, err := f.clients[host].NewSession()
	if err != nil {
		return "", err
	}
	defer session.Close()
	session.Stdin = strings.NewReader("set -e\n" + script)
	output, err := session.CombinedOutput("/bin/sh -s")
	if err != nil {
		return "", fmt.Errorf("%s: %w: %s", f.addrs[host], err, output)
	}
	return strings.TrimSpace(string(output)), nil
}

// verify checks that each host has so many processes, each in an enabled unit and with its config file, and no more of any.
func (f *fleet) verify(daemons int) {
	f.b.Helper()
	for _, found := range f.run(`count() { grep -c . || :; }
		pgrep -fx '(/bin/)?sleep 4321' | count
		for pid in $(pgrep -fx '(/bin/)?sleep 4321'); do systemctl is-enabled "$(ps -o unit= "$pid")"; done | grep -x enabled | count
		find /etc/systemd/system -name '*nap*.service' -type f | count
		grep -slx 'length = 4321' /etc/nap*.conf /var/lib/orchd-host/daemons/*/nap.conf | count`) {
		require.Equal(f.b, slices.Repeat([]string{fmt.Sprint(daemons)}, 4), strings.Fields(found))
	}
}

// changes counts orchd's changing round trips so far. One sequence number goes through all the hosts' fences.
func (f *fleet) changes() (most int) {
	for _, seq := range f.run("read -r _ _ _ seq _ </var/lib/orchd-host/fence; echo $seq") {
		most = max(most, clitest.Decode[int](f.b, seq))
	}
	return most
}
