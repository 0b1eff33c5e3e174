//go:build e2e

package e2e

import (
	_ "embed"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"al.essio.dev/pkg/shellescape"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/cli/clitest"
)

const hostImage = "orchd-testbed-host"

var (
	// extra labels the containers that tests add to the testbed, and starts their names.
	extra        = project + "-extra"
	busyBoxImage = project + "-busybox"
)

var (
	//go:embed testdata/host.sh
	hostFunctions string
	//go:embed testdata/busybox.sh
	busyBoxRecipe string
)

type cases map[string]func(*testing.T)

// together runs them all at once, however few cores there are: they mostly wait.
func together(t *testing.T, all cases) {
	var running sync.WaitGroup
	for name, run := range all {
		running.Go(func() { t.Run(name, run) })
	}
	running.Wait()
}

func clusterKey(t *testing.T) apiv1.SSHKey {
	t.Helper()
	return clitest.JSON[apiv1.SSHKey](t, inProcess, "ssh", "pubkey")
}

// admin runs a script that may use the functions of testdata/host.sh.
func admin(t *testing.T, machine, script string) string {
	t.Helper()
	return startAdmin(t, machine, script)().OK(t)
}

func startAdmin(t *testing.T, machine, script string) func() clitest.Result {
	t.Helper()
	script = fmt.Sprintf("key=%q\n%s{\n%s\n} </dev/null", clusterKey(t).Public, hostFunctions, script)
	return startSh(machine, script)
}

// startMachine adds a container to the testbed's network. The hosts whose names start with its name are removed with it.
func startMachine(t *testing.T, name string, image ...string) func() clitest.Result {
	t.Cleanup(func() {
		defer func() { start("", "docker", "rm", "-f", container(name))().OK(t) }()
		forget(t, name)
	})
	return start("", append([]string{
		"docker", "run", "-d", "--name", container(name), "--label", extra, "--hostname", name,
		"--network", network, "--network-alias", name, "--sysctl", "net.ipv6.conf.lo.disable_ipv6=0",
		"--cap-add", "SYS_ADMIN", "--security-opt", "apparmor=unconfined", "--tmpfs", "/run", "--tmpfs", "/run/lock",
	}, image...)...)
}

func forget(t *testing.T, prefix string) {
	t.Helper()
	var removals sync.WaitGroup
	for _, h := range clitest.JSON[[]apiv1.Host](t, inProcess, "host", "ls") {
		if strings.HasPrefix(h.Name, prefix) {
			removals.Go(func() {
				removed := inProcess.Run("host", "rm", h.Name)
				assert.Zero(t, removed.Code, removed.Stderr)
			})
		}
	}
	removals.Wait()
}

// withSystemd starts the script of a host that has to boot as the testbed's do. The others run only sshd.
const withSystemd = "await_systemd\n"

// boot starts hosts on which root trusts the cluster's key, and runs each one's script.
func boot(t *testing.T, scripts map[string]string) {
	t.Helper()
	var started, prepared []func() clitest.Result
	for name, script := range scripts {
		image := []string{hostImage}
		if !strings.HasPrefix(script, withSystemd) {
			image = append(image, "sh", "-c", hostFunctions+"run_sshd")
		}
		started = append(started, startMachine(t, name, image...))
	}
	requireAll(t, started)
	for name, script := range scripts {
		prepared = append(prepared, startAdmin(t, name, "await_sshd; trust root \"$key\"\n"+script))
	}
	requireAll(t, prepared)
}

// requireAll lets every command end before it checks any, and returns what each printed.
func requireAll(t require.TestingT, waits []func() clitest.Result) (outputs []string) {
	var results []clitest.Result
	for _, wait := range waits {
		results = append(results, wait())
	}
	for _, result := range results {
		outputs = append(outputs, result.OK(t))
	}
	return outputs
}

// bootBusyBox starts a host that has nothing but BusyBox and Dropbear.
func bootBusyBox(t *testing.T, name string) {
	t.Helper()
	system := start(busyBoxRecipe, "docker", "run", "--rm", "-i", "--network", "none", hostImage, "sh", "-s")().OK(t)
	start(system, "docker", "import", "-", busyBoxImage)().OK(t)
	t.Cleanup(func() { start("", "docker", "rmi", busyBoxImage)().OK(t) })
	startMachine(t, name, busyBoxImage, "init")().OK(t)
	admin(t, name, `trust root "$key"; until netstat -ltn | grep -q ':22 '; do sleep 0.05; done`)
}

// operator is a home folder from which orchctl is run.
type operator string

// newOperator has these files in ~/.ssh.
func newOperator(t *testing.T, files map[string]string) operator {
	t.Helper()
	home := operator(t.TempDir())
	require.NoError(t, os.Mkdir(home.file(""), 0o700))
	for name, content := range files {
		require.NoError(t, os.WriteFile(home.file(name), []byte(content), 0o600))
	}
	return home
}

func (o operator) file(name string) string { return filepath.Join(string(o), ".ssh", name) }

func (o operator) ctl(args ...string) clitest.Result {
	return start("", append([]string{"env", "HOME=" + string(o), "bin/orchctl"}, args...)...)()
}

// importKey has the cluster log in with a key or certificate, for the length of the test.
func importKey(t *testing.T, file string) {
	t.Helper()
	before := ctlJSON[[]apiv1.SSHKey](t, "ssh", "ls")
	for _, key := range ctlJSON[[]apiv1.SSHKey](t, "ssh", "import", file) {
		if !slices.Contains(before, key) {
			t.Cleanup(func() { ctl("ssh", "rm", key.Fingerprint).OK(t) })
		}
	}
}

// knownHost is a machine's line in known_hosts.
func knownHost(t *testing.T, as, machine, keyType string) string {
	t.Helper()
	return as + " " + sh(machine, "cat /etc/ssh/ssh_host_"+keyType+"_key.pub").OK(t)
}

// follow runs the command with which a message ends.
func follow(t *testing.T, message string) {
	t.Helper()
	command := regexp.MustCompile(`orchctl (host add \S+ --\S+ \S+)\s*$`).FindStringSubmatch(message)
	require.NotNil(t, command, message)
	ctl(strings.Fields(command[1])...).OK(t)
}

// runSleepers runs a service with a daemon on each host, and returns a check that none has been restarted.
func runSleepers(t *testing.T, service string, on ...string) (requireUntouched func()) {
	t.Helper()
	removeLater(t, service)
	apply(fmt.Sprintf("service_type: %s\nplacement: {hosts: [%s]}\nspec: {command: [sh, -c, 'echo awake; exec sleep 600']}", service, strings.Join(on, ","))).OK(t)
	pids := func(t require.TestingT) (pids []int) {
		for _, d := range inProcess.Daemons(t, service) {
			assert.EqualValues(t, "Running", d.State)
			pids = append(pids, d.PID)
		}
		return pids
	}
	before := pids(t)
	require.Len(t, before, len(on))
	return func() {
		t.Helper()
		clitest.Eventually(t, func(c *assert.CollectT) { assert.Equal(c, before, pids(c)) })
	}
}

// awaitLog is for a daemon of runSleepers. No log is read while the last observation of its host has failed.
func awaitLog(t *testing.T, daemon string) {
	t.Helper()
	clitest.Eventually(t, func(c *assert.CollectT) { assert.Equal(c, "awake\n", ctl("daemon", "logs", daemon).OK(c)) })
}

func removeLater(t *testing.T, service string) {
	t.Cleanup(func() { ctl("service", "rm", service, "--yes", "--purge") })
}

// troubleSince lists the events that say that a host with this prefix was offline or in error.
func troubleSince(t *testing.T, last apiv1.Event, prefix string, types ...string) (found []string) {
	t.Helper()
	for _, event := range events(t) {
		if event.Time.After(last.Time) && strings.HasPrefix(event.Host, prefix) && slices.Contains(types, event.Type) {
			found = append(found, event.Host+": "+event.Message)
		}
	}
	return found
}

func lastEvent(t *testing.T) apiv1.Event {
	t.Helper()
	all := events(t)
	return all[len(all)-1]
}

func quote(text string) string { return shellescape.Quote(text) }
