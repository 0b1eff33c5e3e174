//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/cli/clitest"
)

// startSandbox runs orchd dev in the folder until the test ends, and returns once orchctl can use it.
func startSandbox(t *testing.T, orchd, dir string) (*exec.Cmd, clitest.Ctl) {
	t.Helper()
	config := filepath.Join(dir, "orchctl.yaml")
	require.NoError(t, os.RemoveAll(config))
	sandbox := exec.CommandContext(t.Context(), orchd, "dev", "--dir", dir, "--hosts", "2")
	sandbox.Stderr, sandbox.Cancel = t.Output(), func() error { return sandbox.Process.Signal(syscall.SIGTERM) }
	require.NoError(t, sandbox.Start())
	t.Cleanup(func() { _ = sandbox.Wait() }) // it reports the cancelled context
	clitest.Eventually(t, func(c *assert.CollectT) { assert.FileExists(c, config) })
	return sandbox, clitest.Ctl(config)
}

// plainProcessesAreTakenOver has the old release start daemons under the process supervisor. They outlive a sandbox that is killed.
func plainProcessesAreTakenOver(t *testing.T, old oldRelease) {
	dir := t.TempDir()
	killed, fleet := startSandbox(t, filepath.Join(string(old), "orchd"), dir)
	fleet.Apply(`{service_type: a, placement: 2, spec: {command: [sh, -c, 'echo awake; sleep 600 & echo $! >"$ORCH_DATA_DIR/child"; wait']}}`).OK(t)
	before := fleet.Daemons(t, "a")
	child, err := os.ReadFile(filepath.Join(dir, "hosts/h2/.local/state/orchd-host/daemons", before[1].Name, ".orchd-data/child"))
	require.NoError(t, err)
	require.NoError(t, killed.Process.Kill())
	_ = killed.Wait() // it reports the signal

	_, fleet = startSandbox(t, filepath.Join(checkout, "bin/orchd"), dir)
	clitest.Eventually(t, func(c *assert.CollectT) {
		for i, d := range fleet.Daemons(c, "a") {
			assert.True(c, d.State == "Running" && d.PID == before[i].PID && d.Memory > 0, "%+v", d)
		}
	})
	assert.Equal(t, "awake\n", fleet.Run("daemon", "logs", before[0].Name).OK(t))

	fleet.Run("daemon", "restart", before[0].Name).OK(t)
	fleet.Run("service", "rm", "a", "--yes").OK(t)
	for _, pid := range []int{before[0].PID, before[1].PID, clitest.Decode[int](t, string(child))} {
		status, _ := os.ReadFile(fmt.Sprint("/proc/", pid, "/status")) // it is gone, or a zombie
		assert.NotRegexp(t, `State:\s+[^Z\s]`, string(status))
	}
}
