//go:build e2e

// Package e2e runs orchctl against the testbed, and checks the results on the hosts and in Ceph.
package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/api/apiv1"
)

const (
	checkout = ".."
	patience = 2 * time.Minute
	hostRoot = "/var/lib/orchd-host"
)

var (
	hosts   = []string{"h1", "h2", "h3", "h4", "h5", "h6"}
	servers = []string{"orchd1", "orchd2", "orchd3"}
	rackOf  = map[string]string{"h1": "r1", "h2": "r1", "h3": "r2", "h4": "r2", "h5": "r3", "h6": "r3"}
)

func TestMain(m *testing.M) {
	code := 1
	if runMake("testbed") {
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

// result is how a command ended.
type result struct {
	stdout, stderr string
	code           int
}

// start runs a command in the checkout, and returns a function that waits for it.
func start(stdin string, argv ...string) (wait func() result) {
	ctx, cancel := context.WithTimeout(context.Background(), 3*patience)
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = checkout, strings.NewReader(stdin), &stdout, &stderr
	cmd.Env = append(os.Environ(), "ORCHCTL_CONFIG=.testbed/orchctl.yaml", "ORCHCTL_TOKEN=")
	err := cmd.Start()
	return func() result {
		defer cancel()
		if err != nil {
			return result{stderr: err.Error(), code: -1}
		}
		_ = cmd.Wait() // the exit code says it all
		return result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
	}
}

func (r result) ok(t require.TestingT) string {
	require.Zero(t, r.code, "%s%s", r.stdout, r.stderr)
	return r.stdout
}

// fails checks the exit code, and that the error has each of the parts.
func (r result) fails(t *testing.T, code int, parts ...string) {
	t.Helper()
	require.Equal(t, code, r.code, "%s%s", r.stdout, r.stderr)
	for _, part := range parts {
		assert.Contains(t, r.stderr, part)
	}
}

func startCtl(args ...string) func() result {
	return start("", append([]string{"bin/orchctl"}, args...)...)
}

func ctl(args ...string) result { return startCtl(args...)() }

func decode[T any](t require.TestingT, text string) (value T) {
	require.NoError(t, json.Unmarshal([]byte(text), &value), text)
	return value
}

func ctlJSON[T any](t require.TestingT, args ...string) T {
	return decode[T](t, ctl(append(args, "-o", "json")...).ok(t))
}

func container(service string) string {
	found := start("", "docker", "ps", "-aq", "-f", "label=com.docker.compose.project=orchd-testbed", "-f", "label=com.docker.compose.service="+service)()
	return strings.TrimSpace(found.stdout)
}

// sh runs a script in a container.
func sh(service, script string) result {
	return start(script, "docker", "exec", "-i", container(service), "sh", "-es")()
}

// docker runs a docker command such as "restart" on containers.
func docker(t *testing.T, command string, services ...string) {
	t.Helper()
	argv := strings.Fields("docker " + command)
	for _, service := range services {
		argv = append(argv, container(service))
	}
	start("", argv...)().ok(t)
}

func eventually(t *testing.T, check func(c *assert.CollectT)) {
	t.Helper()
	require.EventuallyWithT(t, check, patience, 250*time.Millisecond)
}

// awaitHealthy waits until every server and host is well.
func awaitHealthy(t *testing.T) {
	t.Helper()
	eventually(t, func(c *assert.CollectT) { assert.Empty(c, ctlJSON[apiv1.Status](c, "status").Problems) })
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
			t.Log(ctl("status").stdout, ctl("ps").stdout, start("", "sh", "-c", "bin/orchctl events | tail -n 40")().stdout)
		}
		eventually(t, func(c *assert.CollectT) {
			for _, svc := range ctlJSON[[]apiv1.Service](c, "service", "ls") {
				ctl("service", "rm", svc.Name, "--yes").ok(c)
			}
		})
		for _, h := range ctlJSON[[]apiv1.Host](t, "host", "ls") {
			if h.Name == "ceph" {
				continue
			}
			for label := range h.Labels {
				ctl("host", "label", "rm", h.Name, label).ok(t)
			}
			for _, taint := range h.Taints {
				ctl("host", "taint", h.Name, taint+"-").ok(t)
			}
		}
	})
}

func label(t *testing.T, label string, names ...string) {
	t.Helper()
	for _, name := range names {
		ctl("host", "label", name, label).ok(t)
	}
}

// holdLock stalls orchd's changes on a host until the returned function is called.
func holdLock(t *testing.T, host string) (release func()) {
	t.Helper()
	sh(host, fmt.Sprintf(`systemd-run -q --unit hold flock %[1]s/lock sleep 600
		while flock -n %[1]s/lock true; do sleep 0.05; done`, hostRoot)).ok(t)
	release = func() { sh(host, "systemctl stop hold") }
	t.Cleanup(release)
	return release
}
