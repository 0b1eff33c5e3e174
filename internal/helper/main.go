// Package helper is what runs on a host, for as long as the leader's SSH session lasts. It changes the
// host behind the fence, observes it, makes the health checks, and says when something has changed.
//
// It keeps nothing that matters in memory, so it may be killed at any moment. No daemon depends on it.
package helper

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"runtime/debug"
	"syscall"

	"github.com/orchd/orchd/internal/helper/hostrules"
	"github.com/orchd/orchd/internal/hostapi/wire"
)

// The first argument says what the process is to be.
const (
	sessionFlag = "--session"
	reapFlag    = "--reap"
	becomeFlag  = "--become"
	checkFlag   = "--launch-check"
	// A launcher of an earlier release is given these, so they stay.
	hookFlag   = "--launch-hook"
	detachFlag = "--detach-output"
	relayFlag  = "--relay-output"
)

// steps are what the helper's program can be besides a session. Most replace themselves with another program.
var steps = map[string]func(args []string) error{
	reapFlag:        reap,
	becomeFlag:      become,
	checkFlag:       launchCheck,
	wire.LaunchFlag: launchDaemon,
	hookFlag:        func([]string) error { return launchHook() },
	detachFlag:      func([]string) error { return detachRelay() },
	relayFlag:       func([]string) error { return relayOutput() },
}

const systemPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// Only here can the first thread be kept. An exec on another thread makes the process look ended for a moment.
func init() {
	if args := os.Args[1:]; IsInvoked(args) && args[0] != sessionFlag {
		runtime.LockOSThread()
	}
}

// IsInvoked reports whether the arguments are a helper's. An orchd that has been sent in place of one goes by that.
func IsInvoked(args []string) bool {
	return len(args) > 0 && (args[0] == sessionFlag || steps[args[0]] != nil)
}

// Main returns the exit code.
func Main(args []string) int {
	switch {
	case !IsInvoked(args):
		return complain(errors.New("orchd starts this program over SSH; it is not for use by hand"), 1)
	case args[0] == sessionFlag:
		return complain(serve(), 1)
	}
	err := steps[args[0]](args[1:])
	if errors.Is(err, errNoRoot) {
		return complain(err, 1)
	}
	return complain(err, hostrules.StatusNotRunnable)
}

// complain returns the status, or 0 if there is no error.
func complain(err error, status int) int {
	if err == nil {
		return 0
	}
	fmt.Fprintln(os.Stderr, "orchd-host:", err)
	return status
}

func serve() error {
	// Its work is mostly waiting, and the runtime's memory grows with the processors that it may use.
	runtime.GOMAXPROCS(2)
	// The heap is tiny, and by default would gather 4 MB of garbage between collections.
	debug.SetGCPercent(25)
	syscall.Umask(0o022)
	if err := errors.Join(os.Chdir("/"), os.Setenv("PATH", os.Getenv("PATH")+":"+systemPath), os.Setenv("LC_ALL", "C")); err != nil {
		return err
	}
	// Caught, these end the session and let a change finish. Ignored, they would be so for every child too.
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGHUP)
	defer stop()
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	var opened opening
	defer opened.close()
	return wire.Serve(ctx, os.Stdin, os.Stdout, opened.open)
}
