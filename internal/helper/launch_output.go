package helper

import (
	"cmp"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"golang.org/x/sys/unix"
)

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
		Path: "/proc/self/exe", Args: []string{"orchd-log", flag}, Env: []string{"GOMAXPROCS=1"},
		Stdin: from, Stdout: os.Stdout, Stderr: os.Stderr,
	}
}

// detachRelay leaves the relay an orphan, so that the daemon does not find a child that it has not started.
func detachRelay() error { return relayCommand(relayFlag, os.Stdin).Start() }

// relayOutput ends when the daemon and all its children have. It ignores their stop signal, and so passes on their last words.
func relayOutput() error {
	signal.Ignore()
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
