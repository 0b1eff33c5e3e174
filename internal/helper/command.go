package helper

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/orchd/orchd/internal/helper/hostrules"
)

const (
	shell = "/bin/sh"
	// killWait is how long a program is waited for once it has been killed. One that hangs on a disk never ends.
	killWait = time.Second

	maxOutput      = 8 << 20
	maxErrorOutput = 64 << 10
)

var errTimedOut = errors.New("it timed out")

// command is a program that runs in a session of its own, so that its children can be ended with it.
type command struct {
	argv []string
	dir  string
	// as is nil for the helper's own user and environment.
	as *login
	// env is added to the environment.
	env            []string
	stdin          []byte
	stdout, stderr io.Writer
	// holding is a lock that it gets as descriptor 3, and keeps if the helper is killed.
	holding *os.File

	limit time.Duration
	// grace is the time between TERM and KILL. Without it, there is no TERM.
	grace time.Duration
	// detaches lets it leave children behind when it ends by itself.
	detaches bool
	// started hears its pid.
	started func(pid int)
}

// run returns the exit status as a shell gives it. After an error, the writers may still be in use.
func (c command) run(ctx context.Context) (status int, err error) {
	if ctx.Err() != nil {
		return 0, context.Cause(ctx)
	}
	cmd := exec.Command(c.argv[0], c.argv[1:]...) //nolint:gosec // running the leader's commands is the job
	cmd.Dir, cmd.Stdout, cmd.Stderr = c.dir, c.stdout, c.stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.WaitDelay = killWait
	if c.as != nil {
		cmd.Env, cmd.SysProcAttr.Credential = c.as.environment(), c.as.credential
	}
	if c.env != nil {
		cmd.Env = append(cmd.Environ(), c.env...)
	}
	if c.stdin != nil {
		cmd.Stdin = bytes.NewReader(c.stdin)
	}
	if c.holding != nil {
		cmd.ExtraFiles = []*os.File{c.holding}
	} else if !c.detaches {
		// Nothing would be left to hold it to its limit.
		cmd.SysProcAttr.Pdeathsig = syscall.SIGKILL
	}
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	group := cmd.Process.Pid
	if c.started != nil {
		c.started(group)
	}
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		_ = cmd.Wait() // the status says it all
	}()

	ctx, cancel := context.WithTimeoutCause(ctx, c.limit, errTimedOut)
	defer cancel()
	select {
	case <-ended:
		if !c.detaches {
			signalGroup(group, syscall.SIGKILL)
		}
		return exitStatus(cmd.ProcessState), nil
	case <-ctx.Done():
		c.end(group, ended)
		return 0, context.Cause(ctx)
	}
}

func (c command) end(group int, ended <-chan struct{}) {
	await := func(limit time.Duration) {
		select {
		case <-ended:
		case <-time.After(limit):
		}
	}
	// A child may have a group of its own, as one under timeout(1) has.
	children := descendants(group)
	if c.grace > 0 {
		signalGroup(group, syscall.SIGTERM)
		await(c.grace)
		children = descendants(group)
	}
	signalGroup(group, syscall.SIGKILL)
	for _, pid := range children {
		_ = syscall.Kill(pid, syscall.SIGKILL) // it may have ended
	}
	await(killWait)
}

// signalGroup ignores a group that has ended. It refuses the numbers that mean the caller's own group, or every process.
func signalGroup(group int, signal syscall.Signal) {
	if group > 1 {
		_ = syscall.Kill(-group, signal)
	}
}

func exitStatus(state *os.ProcessState) int {
	if wait := state.Sys().(syscall.WaitStatus); wait.Signaled() {
		return hostrules.SignalStatus + int(wait.Signal())
	}
	return state.ExitCode()
}

// output runs one of the host's tools, and returns what it printed. The error of one that fails has its words.
func output(ctx context.Context, limit time.Duration, argv ...string) ([]byte, error) {
	stdout := &headBuffer{limit: maxOutput}
	if err := runTool(ctx, limit, stdout, argv...); err != nil {
		return nil, err
	}
	return stdout.kept, nil
}

func runTool(ctx context.Context, limit time.Duration, stdout io.Writer, argv ...string) error {
	stderr := &tailBuffer{limit: maxErrorOutput}
	status, err := command{argv: argv, stdout: stdout, stderr: stderr, limit: limit}.run(ctx)
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return notInstalled(argv[0])
	case err != nil:
		return fmt.Errorf("%s: %w", argv[0], err)
	case status != 0:
		return errors.New(cmp.Or(strings.TrimSpace(string(stderr.bytes())), fmt.Sprintf("%s exited with status %d", argv[0], status)))
	}
	return nil
}
