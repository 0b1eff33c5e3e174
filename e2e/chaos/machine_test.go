//go:build e2e

package chaos

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const (
	// patience bounds each wait. It is above orchd's longest back-off.
	patience = 90 * time.Second
	poll     = 100 * time.Millisecond
	endMark  = "chaos-status "
)

// machine is a container, with a shell kept open in it: a docker exec for each look would cost more than the cluster does.
type machine struct {
	name, container, addr string
	// endpoint is a server's API on loopback.
	endpoint string
	// reboots has a time from each of a host's, at which it was down.
	reboots []time.Time

	mu    sync.Mutex
	shell *exec.Cmd
	in    io.Writer
	out   *bufio.Reader
}

func (m *machine) String() string { return m.name }

// try runs a script that ends at its first failure, and returns all that it printed.
func (m *machine) try(script string) (string, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.shell == nil {
		if err := m.open(); err != nil {
			return "", err
		}
	}
	process := m.shell.Process
	defer time.AfterFunc(patience, func() { _ = process.Kill() }).Stop()
	_, err := fmt.Fprintf(m.in, "(set -e\n%s\n) </dev/null 2>&1; printf '\\n%s%%s\\n' $?\n", script, endMark)
	var text strings.Builder
	for err == nil {
		var line string
		line, err = m.out.ReadString('\n')
		if status, ended := strings.CutPrefix(line, endMark); ended {
			output := strings.TrimSpace(text.String())
			if status != "0\n" {
				err = fmt.Errorf("%s: %q exited with %s: %s", m, script, strings.TrimSpace(status), output)
			}
			return output, err
		}
		text.WriteString(line)
	}
	m.closeLocked()
	return "", fmt.Errorf("%s: %q: %w", m, script, err)
}

func (m *machine) run(t *testing.T, script string) string {
	t.Helper()
	output, err := m.try(script)
	require.NoError(t, err)
	return output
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

func (m *machine) open() error {
	shell := exec.CommandContext(context.Background(), "docker", "exec", "-i", m.container, "sh")
	in, err := shell.StdinPipe()
	if err != nil {
		return err
	}
	out, err := shell.StdoutPipe()
	if err != nil {
		return err
	}
	if err := shell.Start(); err != nil {
		return err
	}
	m.shell, m.in, m.out = shell, in, bufio.NewReader(out)
	return nil
}

func (m *machine) close() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.closeLocked()
}

func (m *machine) closeLocked() {
	if m.shell != nil {
		_ = m.shell.Process.Kill() // it may have ended with its container
		_ = m.shell.Wait()
		m.shell = nil
	}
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
