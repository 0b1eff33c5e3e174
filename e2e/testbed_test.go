//go:build e2e

// Package e2e runs orchctl against the testbed, and checks the results on the hosts and in Ceph.
package e2e

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/e2e/shell"
	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/cli/clitest"
)

const (
	checkout     = ".."
	patience     = 2 * time.Minute
	commandLimit = 8 * patience
	hostRoot     = "/var/lib/orchd-host"
)

var (
	hosts   = []string{"h1", "h2", "h3", "h4", "h5", "h6"}
	servers = []string{"orchd1", "orchd2", "orchd3"}
	rackOf  = map[string]string{"h1": "r1", "h2": "r1", "h3": "r2", "h4": "r2", "h5": "r3", "h6": "r3"}
)

// The testbed's names, as testbed.sh has them. The paths are relative to the checkout.
var (
	suffix     = map[string]string{"2": "-2"}[os.Getenv("ORCHD_TESTBED")]
	project    = "orchd-testbed" + suffix
	network    = project + "_default"
	testbedDir = ".testbed" + suffix
	configFile = testbedDir + "/orchctl.yaml"
)

// isBare is set for the testbed of "make testbed BARE=1".
var isBare = os.Getenv("BARE") != ""

// serversOnHosts is set for that of SERVERS_ON_HOSTS=1, whose orchd1 runs no server, and is never rebooted.
var serversOnHosts = os.Getenv("SERVERS_ON_HOSTS") != ""

// clientOr returns the machine that runs clients: orchd1 where that is free for them, and otherwise the given one.
func clientOr(usual string) string {
	if serversOnHosts {
		return "orchd1"
	}
	return usual
}

func TestMain(m *testing.M) {
	code := 1
	if os.Getenv("KEEP_TESTBED") == "reuse" || runMake("testbed") {
		code = m.Run()
	}
	if os.Getenv("KEEP_TESTBED") == "" && !runMake("testbed-down") {
		code = 1
	}
	os.Exit(code)
}

func runMake(target string) bool {
	cmd := exec.CommandContext(context.Background(), "make", "-s", target)
	cmd.Dir, cmd.Stdout, cmd.Stderr = checkout, os.Stdout, os.Stderr
	return cmd.Run() == nil
}

// start runs a command in the checkout, and returns a function that waits for it.
func start(stdin string, argv ...string) (wait func() clitest.Result) {
	ctx, cancel := context.WithTimeout(context.Background(), commandLimit)
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = checkout, strings.NewReader(stdin), &stdout, &stderr
	cmd.Env = append(os.Environ(), "ORCHCTL_CONFIG="+configFile, "ORCHCTL_TOKEN=")
	if argv[0] != "docker" {
		// orchctl would read the ~/.ssh of whoever runs the tests.
		cmd.Env = append(cmd.Env, "HOME="+testbedDir)
	}
	err := cmd.Start()
	return func() clitest.Result {
		defer cancel()
		if err != nil {
			return clitest.Result{Stderr: err.Error(), Code: -1}
		}
		_ = cmd.Wait() // the exit code says it all
		return clitest.Result{Stdout: stdout.String(), Stderr: stderr.String(), Code: cmd.ProcessState.ExitCode()}
	}
}

// inProcess is for the tests that the sandbox shares. The others run the binary.
var inProcess = clitest.Ctl(checkout + "/" + configFile)

func startCtl(args ...string) func() clitest.Result {
	return start("", append([]string{"bin/orchctl"}, args...)...)
}

func ctl(args ...string) clitest.Result { return startCtl(args...)() }

func apply(specs string, flags ...string) clitest.Result {
	return start(specs, append([]string{"bin/orchctl", "apply", "-f", "-"}, flags...)...)()
}

func ctlJSON[T any](t require.TestingT, args ...string) T {
	return clitest.Decode[T](t, ctl(append(args, "-o", "json")...).OK(t))
}

// containers has each service's ID, which outlasts its restarts.
var containers = sync.OnceValue(func() map[string]string {
	ids := map[string]string{}
	listed := start("", "docker", "ps", "-a", "-f", "label=com.docker.compose.project="+project, "--format", `{{.Label "com.docker.compose.service"}} {{.ID}}`)()
	for line := range strings.Lines(listed.Stdout) {
		service, id, _ := strings.Cut(strings.TrimSpace(line), " ")
		ids[service] = id
	}
	return ids
})

// container also finds those that a test has booted for itself.
func container(service string) string { return cmp.Or(containers()[service], extra+"-"+service) }

// sh runs a script in a container.
func sh(service, script string) clitest.Result {
	return shell.Login{Container: container(service)}.Run(script, commandLimit)
}

// startSh returns a function that waits for the script.
func startSh(service, script string) (wait func() clitest.Result) {
	done := make(chan clitest.Result, 1)
	go func() { done <- sh(service, script) }()
	return func() clitest.Result { return <-done }
}

// docker runs a docker command such as "restart" on containers.
func docker(t *testing.T, command string, services ...string) {
	t.Helper()
	argv := strings.Fields("docker " + command)
	for _, service := range services {
		argv = append(argv, container(service))
	}
	start("", argv...)().OK(t)
}

// awaitHealthy waits until every server and host is well.
func awaitHealthy(t *testing.T) {
	t.Helper()
	clitest.Eventually(t, func(c *assert.CollectT) { assert.Empty(c, ctlJSON[apiv1.Status](c, "status").Problems) })
}

func events(t *testing.T) []apiv1.Event {
	t.Helper()
	return ctlJSON[[]apiv1.Event](t, "events")
}

// fresh leaves the test a healthy testbed with no services and bare hosts, and makes it so again afterwards.
func fresh(t *testing.T) {
	t.Helper()
	awaitHealthy(t)
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(ctl("status").Stdout, ctl("ps").Stdout, start("", "sh", "-c", "bin/orchctl events | tail -n 40")().Stdout)
		}
		clitest.Eventually(t, func(c *assert.CollectT) {
			// Backwards, so that NFS goes while there is an MDS to evict it from. The next MDS would wait minutes for its session.
			for _, svc := range slices.Backward(ctlJSON[[]apiv1.Service](c, "service", "ls")) {
				ctl("service", "rm", svc.Name, "--yes", "--purge").OK(c)
			}
		})
		for _, h := range ctlJSON[[]apiv1.Host](t, "host", "ls") {
			if h.Name == "ceph" {
				continue
			}
			if h.Status != h.Reach {
				ctl("host", "maintenance", "exit", h.Name).OK(t)
				ctl("host", "uncordon", h.Name).OK(t)
			}
			for label := range h.Labels {
				ctl("host", "label", "rm", h.Name, label).OK(t)
			}
			for _, taint := range h.Taints {
				ctl("host", "taint", h.Name, taint+"-").OK(t)
			}
		}
	})
}

func label(t *testing.T, label string, names ...string) {
	t.Helper()
	for _, name := range names {
		ctl("host", "label", name, label).OK(t)
	}
}

// holdLock stalls orchd's changes on a host until the returned function is called.
func holdLock(t *testing.T, host string) (release func()) {
	t.Helper()
	sh(host, fmt.Sprintf(`systemd-run -q --unit hold flock %[1]s/lock sleep 600
		while flock -n %[1]s/lock true; do sleep 0.05; done`, hostRoot)).OK(t)
	release = func() { sh(host, "systemctl stop hold") }
	t.Cleanup(release)
	return release
}
