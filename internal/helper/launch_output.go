package helper

import (
	"cmp"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"golang.org/x/sys/unix"
)

const relayName = "orchd-log"

// pipeOutput puts a pipe between the daemon and the journal's socket. Images often log to /dev/stdout, and a socket cannot be opened by that name.
func pipeOutput() error {
	from, to, err := os.Pipe()
	if err != nil {
		return err
	}
	// The daemon may open it again as any user.
	if err := to.Chmod(0o666); err != nil {
		return err
	}
	if err := relayCommand(detachFlag, from).Run(); err != nil {
		return err
	}
	return cmp.Or(unix.Dup2(int(to.Fd()), syscall.Stdout), unix.Dup2(int(to.Fd()), syscall.Stderr))
}

func relayCommand(flag string, from *os.File) *exec.Cmd {
	return &exec.Cmd{
		Path: "/proc/self/exe", Args: []string{relayName, flag}, Env: []string{"GOMAXPROCS=1"},
		Stdin: from, Stdout: os.Stdout, Stderr: os.Stderr,
	}
}

// detachRelay leaves the relay an orphan, so that the daemon does not find a child that it has not started.
// It returns once the relay is at work, since a daemon may print why it fails and end at once.
func detachRelay() error {
	var ready pipe
	if err := ready.open(); err != nil {
		return err
	}
	relay := relayCommand(relayFlag, os.Stdin)
	relay.ExtraFiles = []*os.File{ready.to}
	if err := cmp.Or(relay.Start(), ready.to.Close()); err != nil {
		return err
	}
	_, err := io.Copy(io.Discard, ready.from)
	return err
}

// relayOutput ends when the daemon and all its children have. It ignores their stop signal, and so passes on their last words.
func relayOutput() error {
	signal.Ignore()
	_ = os.WriteFile("/proc/self/comm", []byte(relayName), 0) // it is only for ps
	_ = syscall.Close(readyFD)
	buffer := make([]byte, 16<<10)
	for {
		n, err := os.Stdin.Read(buffer)
		if err != nil {
			return nil //nolint:nilerr // that is the end
		}
		// The daemon must not block or die if the journal is gone.
		_, _ = syscall.Write(syscall.Stdout, buffer[:n])
	}
}
