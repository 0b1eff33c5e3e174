//go:build e2e

package chaos

import (
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/e2e/shell"
)

const (
	// patience bounds each wait. It is above orchd's longest back-off.
	patience = 90 * time.Second
	poll     = 100 * time.Millisecond
)

// machine is a container.
type machine struct {
	name, container, addr string
	// endpoint is a server's API on loopback.
	endpoint string
	// reboots has a time from each of a host's, at which it was down.
	reboots []time.Time
}

func (m *machine) String() string { return m.name }

// try runs a script that ends at its first failure, and returns all that it printed.
func (m *machine) try(script string) (string, error) {
	result := shell.Login{Container: m.container}.Run("{\n"+script+"\n} </dev/null 2>&1", patience)
	output := strings.TrimSpace(result.Stdout)
	if result.Code != 0 {
		return output, fmt.Errorf("%s: %q exited with %d: %s%s", m, script, result.Code, output, result.Stderr)
	}
	return output, nil
}

func (m *machine) run(t *testing.T, script string) string {
	t.Helper()
	output, err := m.try(script)
	require.NoError(t, err)
	return output
}

// runTimed returns the time at which the script began, by the clock that the containers share with the harness.
func (m *machine) runTimed(t *testing.T, script string) time.Time {
	t.Helper()
	nanos, err := strconv.ParseInt(m.run(t, "date +%s%N\n"+script), 10, 64)
	require.NoError(t, err)
	return time.Unix(0, nanos)
}

// await runs a script until it succeeds.
func (m *machine) await(t *testing.T, what, script string) (output string) {
	t.Helper()
	await(t, what, func() (err error) {
		output, err = m.try(script)
		return err
	})
	return output
}

// awaitBoot returns the machine's address.
func (m *machine) awaitBoot(t *testing.T) string {
	t.Helper()
	return m.await(t, m.name+" to boot", "systemctl is-active -q ssh && hostname -i")
}

func command(t *testing.T, argv ...string) string {
	t.Helper()
	output, err := exec.CommandContext(t.Context(), argv[0], argv[1:]...).CombinedOutput()
	require.NoError(t, err, "%v: %s", argv, output)
	return strings.TrimSpace(string(output))
}

// eventually returns nil once check does, or else its last error.
func eventually(limit time.Duration, check func() error) error {
	for end := time.Now().Add(limit); ; time.Sleep(poll) {
		if err := check(); err == nil || time.Now().After(end) {
			return err
		}
	}
}

func await(t *testing.T, what string, check func() error) {
	t.Helper()
	if err := eventually(patience, check); err != nil {
		t.Fatalf("waited %v for %s: %v", patience, what, err)
	}
}
