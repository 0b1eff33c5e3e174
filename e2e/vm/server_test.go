//go:build e2e && full

package vm

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"github.com/orchd/orchd/internal/cli/clitest"
)

// cluster is one orchd server on loopback.
type cluster struct {
	// program is the orchd that it runs.
	program, dir, address string
	server                *process
}

// startOrchd returns a new cluster with the machine enrolled as root. The server and its data go when the test ends.
func startOrchd(t *testing.T, m *machine) *cluster {
	t.Helper()
	c := startCluster(t, checkout+"/bin/orchd")
	m.sh("cat >>/root/.ssh/authorized_keys <<'END'\n" + c.ctl("ssh", "pubkey").OK(t) + "END").OK(t)
	// Daemons listen on the address that their host is enrolled by, which should not be loopback.
	// So the machine is its own jump host: the server dials only the forwarded port, and reaches guestAddr from inside.
	key := ssh.FingerprintSHA256(m.hostKey)
	c.ctl("host", "add", guestName, guestAddr, "--user", "root", "--host-key", key,
		"--jump", "root@"+m.address, "--jump-key", key, "--ssh-config", "none").OK(t)
	return c
}

// startCluster returns one with no hosts.
func startCluster(t *testing.T, program string) *cluster {
	t.Helper()
	// The path of t.TempDir has the test's name, and can be too long for the server's socket.
	dir, err := os.MkdirTemp("", "orchd-vm-") //nolint:usetesting // see above
	require.NoError(t, err)
	c := &cluster{program: program, dir: dir, address: freeAddress(t)}
	t.Cleanup(func() {
		if c.server != nil {
			if t.Failed() {
				t.Logf("%s\n%s\norchd:\n%s", c.ctl("status").Stdout, c.ctl("ps").Stdout, c.server.tail())
			}
			c.server.kill()
		}
		require.NoError(t, os.RemoveAll(dir))
	})
	c.start(t)
	return c
}

// start returns once the server leads. It may not have reached the machine yet.
func (c *cluster) start(t *testing.T) {
	t.Helper()
	c.server = spawn(t, filepath.Join(c.dir, "orchd.log"), c.program, "serve", "--config", os.DevNull,
		"--name", "s1", "--data-dir", filepath.Join(c.dir, "data"), "--listen", c.address, "--advertise", c.address)
	c.server.await(t, func() error {
		if listed := c.ctl("host", "ls"); listed.Code != 0 {
			return errors.New(listed.Stderr)
		}
		return nil
	})
}

// stop ends the server as systemd would, and keeps its data.
func (c *cluster) stop(t *testing.T) {
	t.Helper()
	require.NoError(t, c.server.Signal(syscall.SIGTERM))
	require.NoError(t, c.server.wait(t))
}

func (c *cluster) ctl(args ...string) clitest.Result { return c.pipe("", args...) }

func (c *cluster) apply(specs string, flags ...string) clitest.Result {
	return c.pipe(specs, append([]string{"apply", "-f", "-"}, flags...)...)
}

// pipe runs orchctl with the text as its input.
func (c *cluster) pipe(stdin string, args ...string) clitest.Result {
	// orchctl would read the ~/.ssh of whoever runs the tests.
	return run(stdin, []string{"HOME=" + c.dir}, c.ctlCommand(args...)...)
}

func (c *cluster) ctlCommand(args ...string) []string {
	return append([]string{checkout + "/bin/orchctl", "--socket", c.socket()}, args...)
}

func (c *cluster) socket() string { return filepath.Join(c.dir, "data", "orchd.sock") }
