//go:build e2e

// Package shell runs scripts in the tests' containers. It keeps its shells open between scripts,
// since a docker exec for each would cost more CPU than most of what is tested.
package shell

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/orchd/orchd/internal/cli/clitest"
)

// Login is a user in a container. With no User it is root.
type Login struct{ Container, User string }

// idle has the shells that run no script at the moment.
var idle = struct {
	sync.Mutex
	shells map[Login][]*shell
}{shells: map[Login][]*shell{}}

// Run runs a script in a new "sh -e", as its standard input. Several may run at once.
// The code is -1 if the container does not run, or the script does not end in time.
func (l Login) Run(script string, limit time.Duration) clitest.Result {
	s, err := l.take(limit)
	if err != nil {
		return clitest.Result{Stderr: err.Error(), Code: -1}
	}
	result, err := s.run(script, limit)
	if err != nil {
		return clitest.Result{Stdout: result.Stdout, Stderr: result.Stderr + err.Error(), Code: -1}
	}
	idle.Lock()
	defer idle.Unlock()
	idle.shells[l] = append(idle.shells[l], s)
	return result
}

// take returns a shell for the caller alone. An idle one has to answer first, since its container may have restarted.
func (l Login) take(limit time.Duration) (*shell, error) {
	for s := l.popIdle(); s != nil; s = l.popIdle() {
		if _, err := s.exchange("true", limit); err == nil {
			return s, nil
		}
	}
	return l.open()
}

func (l Login) popIdle() *shell {
	idle.Lock()
	defer idle.Unlock()
	shells := idle.shells[l]
	if len(shells) == 0 {
		return nil
	}
	idle.shells[l] = shells[1:]
	return shells[0]
}

// shell is a docker exec that reads commands. It ends with its container, or with the test's process.
type shell struct {
	cmd            *exec.Cmd
	stdin          io.Writer
	stdout, stderr *bufio.Reader
}

func (l Login) open() (*shell, error) {
	cmd := exec.CommandContext(context.Background(), "docker", "exec", "-i", "--user", l.User, l.Container, "sh") //nolint:gosec // the tests name their own containers
	stdin, stdinErr := cmd.StdinPipe()
	stdout, stdoutErr := cmd.StdoutPipe()
	stderr, stderrErr := cmd.StderrPipe()
	if err := errors.Join(stdinErr, stdoutErr, stderrErr); err != nil {
		return nil, err
	}
	return &shell{cmd: cmd, stdin: stdin, stdout: bufio.NewReader(stdout), stderr: bufio.NewReader(stderr)}, cmd.Start()
}

func (s *shell) run(script string, limit time.Duration) (clitest.Result, error) {
	return s.exchange(fmt.Sprintf("sh -es <<'%[1]s'\n%[2]s\n%[1]s", rand.Text(), script), limit)
}

// exchange sends a command, and reads both outputs up to a mark that follows it. After an error the shell is closed.
func (s *shell) exchange(command string, limit time.Duration) (clitest.Result, error) {
	defer time.AfterFunc(limit, func() { _ = s.cmd.Process.Kill() }).Stop()
	mark := rand.Text()
	// If the shell has ended, reading says why.
	_, _ = fmt.Fprintf(s.stdin, "%[1]s\necho %[2]s$?; echo %[2]s0 >&2\n", command, mark)

	var result clitest.Result
	var stdoutErr, stderrErr error
	var reading sync.WaitGroup
	reading.Go(func() { result.Stdout, result.Code, stdoutErr = readUpTo(s.stdout, mark) })
	reading.Go(func() { result.Stderr, _, stderrErr = readUpTo(s.stderr, mark) })
	reading.Wait()
	if stdoutErr != nil || stderrErr != nil {
		_ = s.cmd.Process.Kill() // it has most likely ended
		return result, errors.Join(errors.New("the shell ended before its script"), s.cmd.Wait())
	}
	return result, nil
}

// readUpTo returns the text before the mark, and the number after it.
func readUpTo(output *bufio.Reader, mark string) (text string, code int, err error) {
	var read strings.Builder
	for {
		line, err := output.ReadString('\n')
		before, after, found := strings.Cut(line, mark)
		read.WriteString(before)
		if err != nil {
			return read.String(), 0, err
		}
		if found {
			code, err = strconv.Atoi(strings.TrimSpace(after))
			return read.String(), code, err
		}
	}
}
