//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/cli/clitest"
)

// process is a daemon as its host sees it.
type process struct {
	Host string
	PID  int
}

// onHosts finds a service's processes, by their environment. It asks all hosts, or those given.
func onHosts(t require.TestingT, service string, only ...string) map[string]process {
	if len(only) == 0 {
		only = hosts
	}
	found := map[string]process{}
	for _, host := range only {
		for line := range strings.Lines(sh(host, `for pid in $(pgrep -P 1); do
			grep -qsxz ORCH_SERVICE=`+service+` /proc/$pid/environ || continue
			echo $pid $(tr '\0' '\n' </proc/$pid/environ | sed -n s/^ORCH_DAEMON=//p)
		done`).OK(t)) {
			pid, name, _ := strings.Cut(strings.TrimSpace(line), " ")
			number, _ := strconv.Atoi(pid)
			require.NotContains(t, found, name, "it runs twice")
			found[name] = process{host, number}
		}
	}
	return found
}

// requireRunning checks that the hosts and orchctl ps have the same count daemons.
func requireRunning(t require.TestingT, service string, count int) map[string]process {
	listed := map[string]process{}
	for _, d := range ctlJSON[[]apiv1.Daemon](t, "ps", "--service", service) {
		require.Equal(t, "Running", string(d.State), "%s: %s", d.Name, d.Reason)
		listed[d.Name] = process{d.Host, d.PID}
	}
	require.Len(t, listed, count)
	require.Equal(t, listed, onHosts(t, service))
	return listed
}

func racksOf(daemons map[string]process) (racks []string) {
	for _, p := range daemons {
		racks = append(racks, rackOf[p.Host])
	}
	slices.Sort(racks)
	return racks
}

func namesOf(daemons map[string]process) []string { return slices.Sorted(maps.Keys(daemons)) }

// example returns a file of examples/ with pairs of texts replaced, to be applied from the checkout.
func example(t *testing.T, name string, edits ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(checkout, "examples", name))
	require.NoError(t, err)
	for pair := range slices.Chunk(edits, 2) {
		require.Contains(t, string(data), pair[0])
	}
	return strings.NewReplacer(append(edits, "source: bin/", "source: examples/bin/")...).Replace(string(data))
}

// python starts a program on the cephClient. It gets a
// function going(), which is true until stop is called, and has to print one line once it is under way.
func python(t *testing.T, code string) (stop func() string) {
	t.Helper()
	const prelude = "import select, sys, time\ndef going(): return not select.select([sys.stdin], [], [], 0)[0]\n"
	return startClient(t, cephClient, "/usr/bin/python3", "-uc", prelude+code)
}

// startClient runs a program in a container until stop ends its input. It has to print one line once it is under way, and stop returns the rest.
func startClient(t *testing.T, service string, argv ...string) (stop func() string) {
	t.Helper()
	cmd := exec.CommandContext(context.Background(), "docker", append([]string{"exec", "-i", container(service), "timeout", "3600"}, argv...)...)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	stdin, err := cmd.StdinPipe()
	require.NoError(t, err)
	stdout, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	t.Cleanup(func() { stdin.Close() })
	if _, err := fmt.Fscanln(stdout, new(string)); err != nil {
		require.NoError(t, cmd.Wait(), stderr.String())
	}
	return func() string {
		t.Helper()
		stdin.Close()
		output, _ := io.ReadAll(stdout) // Wait says what went wrong
		require.NoError(t, cmd.Wait(), stderr.String())
		return strings.TrimSpace(string(output))
	}
}

// watchWeb fetches from every host over and over, and returns the fewest that answered in one round.
// A host counts as down if it is so both before and after the others are tried, so that a round is as good as an instant.
func watchWeb(t *testing.T) (stop func() (fewest int)) {
	t.Helper()
	ended := python(t, `
import http.client, socket
addrs = [socket.gethostbyname("h%d" % i) for i in range(1, 7)]
def up(addr):
    try:
        c = http.client.HTTPConnection(addr, 8080, timeout=5)
        c.request("GET", "/")
        return c.getresponse().status == 200
    except (OSError, http.client.HTTPException):
        return False
def sweep(): return {a for a in addrs if up(a)}
fewest, last = 6, sweep()
print("watching")
while going():
    now = sweep()
    fewest, last = min(fewest, len(last | now)), now
    time.sleep(0.02)
print(fewest)`)
	return func() int { return clitest.Decode[int](t, ended()) }
}

// fetch gets a page from the ceph container, times times.
func fetch(t require.TestingT, url string, times int) []string {
	code := fmt.Sprintf("import urllib.request as r\nfor _ in range(%d): print(r.urlopen(%q).read().decode(), end='')", times, url)
	return strings.Split(strings.TrimSpace(sh("ceph", "/usr/bin/python3 - <<'PY'\n"+code+"\nPY").OK(t)), "\n")
}

func awaitState(t *testing.T, daemon, state string) {
	t.Helper()
	clitest.Eventually(t, func(c *assert.CollectT) {
		daemons := ctlJSON[[]apiv1.Daemon](c, "ps")
		assert.True(c, slices.ContainsFunc(daemons, func(d apiv1.Daemon) bool { return d.Name == daemon && string(d.State) == state }), "%+v", daemons)
	})
}

// cutOff takes hosts off the network, with their daemons running, until the returned function is called.
func cutOff(t *testing.T, names ...string) (heal func()) {
	t.Helper()
	var undo [][]string
	for _, name := range names {
		addr := strings.TrimSpace(sh(name, "hostname -i").OK(t))
		start("", "docker", "network", "disconnect", network, container(name))().OK(t)
		undo = append(undo, []string{"docker", "network", "connect", "--alias", name, "--ip", addr, network, container(name)})
	}
	heal = func() {
		for _, argv := range undo {
			start("", argv...)().OK(t)
		}
		undo = nil
	}
	t.Cleanup(heal)
	return heal
}

func hostsOf(daemons []apiv1.Daemon) (names []string) {
	for _, d := range daemons {
		names = append(names, d.Host)
	}
	return names
}
