//go:build e2e

package bench

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v4"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/cli/clitest"
	"github.com/orchd/orchd/internal/client"
	"github.com/orchd/orchd/internal/pki"
)

const (
	checkout = "../.."
	patience = 10 * time.Minute
)

// command runs a program to its end, and returns what it printed on stdout.
func command(b *testing.B, stdin string, argv ...string) string {
	b.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(b.Context(), argv[0], argv[1:]...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(stdin), &stderr
	out, err := cmd.Output()
	require.NoError(b, err, "%v: %s%s", argv, out[max(0, len(out)-4000):], stderr.String()[max(0, stderr.Len()-4000):])
	return string(out)
}

func await(b *testing.B, what string, done func() bool) {
	b.Helper()
	for end := time.Now().Add(patience); !done(); time.Sleep(200 * time.Millisecond) {
		require.True(b, time.Now().Before(end), "waiting for %s", what)
	}
}

// cluster is three orchd processes on loopback.
type cluster struct {
	b       *testing.B
	dir     string
	config  client.Config
	servers []*exec.Cmd
}

func newCluster(b *testing.B) *cluster {
	c := &cluster{b: b, dir: b.TempDir()}
	b.Cleanup(c.stop)
	local := func(args ...string) string {
		return strings.TrimSpace(command(b, "", append([]string{checkout + "/bin/orchctl", "--socket", c.dir + "/s0/orchd.sock"}, args...)...))
	}
	join := ""
	for i := range 3 {
		c.serve(i, "127.0.0.1:0", join)
		await(b, "a server", func() bool { _, err := os.Stat(fmt.Sprint(c.dir, "/s", i, "/orchd.sock")); return err == nil })
		if i == 0 {
			join = local("cluster", "join-token")
		}
	}
	await(b, "three voters", func() bool { return strings.Count(local("cluster", "status", "-o", "json"), `"voter": true`) == 3 })
	local("token", "create", "--config-out", c.dir+"/orchctl.yaml")
	text, err := os.ReadFile(c.dir + "/orchctl.yaml")
	require.NoError(b, err)
	require.NoError(b, yaml.Unmarshal(text, &c.config))
	return c
}

func (c *cluster) serve(i int, listen, join string) {
	name := fmt.Sprint("s", i)
	server := exec.CommandContext(context.Background(), checkout+"/bin/orchd", "serve", "--config", os.DevNull,
		"--name", name, "--data-dir", filepath.Join(c.dir, name), "--listen", listen, "--join", join)
	server.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setsid: true}
	require.NoError(c.b, server.Start())
	favour(server.Process.Pid, favoured)
	c.servers = append(c.servers, server)
}

const favoured = "-10"

// favour sets the niceness of a process's session. Linux may share time out by session, and each host command has its own,
// so a server would queue behind its whole fleet. Without root or such sharing, it does nothing.
func favour(pid int, nice string) {
	_ = os.WriteFile(fmt.Sprint("/proc/", pid, "/autogroup"), []byte(nice), 0)
}

// stop keeps the servers' observations out of another contender's time.
func (c *cluster) stop() {
	for _, server := range c.servers {
		_ = server.Process.Kill() // it may have ended
		_ = server.Wait()
	}
	c.servers = nil
}

// start returns once every host has been seen.
func (c *cluster) start() {
	for i, address := range c.config.Servers {
		c.serve(i, address, "")
	}
	c.awaitHosts()
}

func (c *cluster) awaitHosts() {
	await(c.b, "every host to be online", func() bool {
		s := clitest.Decode[apiv1.Status](c.b, c.ctl("", "status", "-o", "json"))
		return s.HostsOnline == s.Hosts
	})
}

// ctl runs orchctl as a process of its own.
func (c *cluster) ctl(stdin string, args ...string) string {
	c.b.Helper()
	return command(c.b, stdin, append([]string{"env", "-i", checkout + "/bin/orchctl", "--config", c.dir + "/orchctl.yaml"}, args...)...)
}

func (c *cluster) leader() int {
	name := clitest.Decode[apiv1.Cluster](c.b, c.ctl("", "cluster", "status", "-o", "json")).Leader
	return int(name[1] - '0')
}

// megabytes reads a line such as VmHWM of a server's process.
func (c *cluster) megabytes(server int, field string) float64 {
	text, err := os.ReadFile(fmt.Sprint("/proc/", c.servers[server].Process.Pid, "/status"))
	require.NoError(c.b, err)
	return numberAfter(c.b, string(text), field+":") * 1024 / 1e6
}

// processorTime is what a server's process has taken so far, in and out of the kernel.
func (c *cluster) processorTime(server int) (used time.Duration) {
	const userColumn, systemColumn, tick = 13, 14, 10 * time.Millisecond
	text, err := os.ReadFile(fmt.Sprint("/proc/", c.servers[server].Process.Pid, "/stat"))
	require.NoError(c.b, err)
	for _, column := range strings.Fields(string(text))[userColumn : systemColumn+1] {
		used += clitest.Decode[time.Duration](c.b, column) * tick
	}
	return used
}

// metrics returns a reader of one scrape.
func (c *cluster) metrics(server int) func(name string) float64 {
	ca, err := pki.ParseCert(c.config.CA)
	require.NoError(c.b, err)
	transport := client.NewTransport(pki.ClientTLS(ca))
	defer transport.CloseIdleConnections()
	req, err := http.NewRequestWithContext(c.b.Context(), http.MethodGet, "https://"+c.config.Servers[server]+"/metrics", nil)
	require.NoError(c.b, err)
	req.Header.Set("Authorization", "Bearer "+c.config.Token)
	resp, err := transport.RoundTrip(req)
	require.NoError(c.b, err)
	defer resp.Body.Close()
	text, err := io.ReadAll(resp.Body)
	require.NoError(c.b, err)
	return func(name string) float64 { return numberAfter(c.b, string(text), name+" ") }
}

func numberAfter(b *testing.B, text, start string) (number float64) {
	_, rest, _ := strings.Cut(text, "\n"+start)
	_, err := fmt.Sscan(rest, &number)
	require.NoError(b, err, start)
	return number
}
