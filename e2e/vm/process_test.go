//go:build e2e && full

package vm

import (
	"context"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/cli/clitest"
)

const (
	checkout = "../.."
	// patience bounds each command and each wait. Emulation makes the guest many times slower than a container.
	patience = 15 * time.Minute
	// loopback is not 127.0.0.1, where any connection could take the port of a program that is stopped for a while.
	loopback = "127.77.0.1"
)

// eventually is clitest.Eventually with this package's patience.
func eventually(t *testing.T, check func(c *assert.CollectT)) {
	t.Helper()
	require.EventuallyWithT(t, check, patience, time.Second)
}

func freeAddress(t *testing.T) string {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", loopback+":0")
	require.NoError(t, err)
	defer listener.Close()
	return listener.Addr().String()
}

// run runs a program to its end. With a nil env, it has the test's environment.
func run(stdin string, env []string, argv ...string) clitest.Result {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(ctx, argv[0], argv[1:]...)
	cmd.Env = env
	cmd.Stdin = strings.NewReader(stdin)
	cmd.Stdout = &stdout
	cmd.Stderr = &stderr
	// A child of a program that ran out of time may keep its output open.
	cmd.WaitDelay = time.Second
	if err := cmd.Run(); err != nil && cmd.ProcessState.ExitCode() < 0 {
		stderr.WriteString(err.Error())
	}
	return clitest.Result{Stdout: stdout.String(), Stderr: stderr.String(), Code: cmd.ProcessState.ExitCode()}
}

// process is a program in the background, with its output in a file.
type process struct {
	*os.Process
	name, log string
	// ended is closed when the program has exited, and err then says how.
	ended chan struct{}
	err   error
	// cpu is the processor time that it has then used.
	cpu time.Duration
}

// spawn starts a program with an empty environment, and appends its output to the log.
func spawn(t *testing.T, log string, argv ...string) *process {
	t.Helper()
	output, err := os.OpenFile(log, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	require.NoError(t, err)
	defer output.Close()
	cmd := exec.CommandContext(context.Background(), argv[0], argv[1:]...)
	cmd.Env = []string{}
	cmd.Stdout = output
	cmd.Stderr = output
	// A test that is killed or times out runs no cleanup.
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	require.NoError(t, cmd.Start())
	p := &process{Process: cmd.Process, name: filepath.Base(argv[0]), log: log, ended: make(chan struct{})}
	go func() {
		p.err = cmd.Wait()
		p.cpu = cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
		close(p.ended)
	}()
	return p
}

// await repeats the probe until it succeeds, and fails as soon as the program exits.
func (p *process) await(t *testing.T, probe func() error) {
	t.Helper()
	deadline := time.After(patience)
	for err := probe(); err != nil; err = probe() {
		select {
		case <-p.ended:
			t.Fatalf("%s exited before it was ready: %v", p.name, p.err)
		case <-deadline:
			t.Fatalf("%s is not ready after %s: %v", p.name, patience, err)
		case <-time.After(250 * time.Millisecond):
		}
	}
}

// wait returns how the program exited.
func (p *process) wait(t *testing.T) error {
	t.Helper()
	select {
	case <-p.ended:
	case <-time.After(patience):
		t.Fatalf("%s still runs after %s", p.name, patience)
	}
	return p.err
}

func (p *process) hasEnded() bool {
	select {
	case <-p.ended:
		return true
	default:
		return false
	}
}

func (p *process) kill() {
	_ = p.Kill() // it may have ended
	<-p.ended
}

// tail is the end of the log.
func (p *process) tail() string { return run("", nil, "tail", "-n", "60", p.log).Stdout }
