package helper

import (
	"context"
	"time"

	"github.com/orchd/orchd/internal/hostapi/wire"
)

// supervisor keeps daemons' processes running: systemd, or a keeper script for each.
type supervisor interface {
	// survey says what keeps it from being used.
	survey(ctx context.Context) error

	// knows reports whether it has a daemon of orchd's with the name. refuseForeign fails if it has someone else's.
	knows(name string) bool
	refuseForeign(name string) error
	// isEnabled reports whether the daemon is meant to run.
	isEnabled(name string) bool
	enable(name string) error
	disable(name string) error
	// forget deletes what it keeps of a stopped daemon, outside orchd's folder.
	forget(name string) error
	// syncChanges makes enable, disable and forget last.
	syncChanges() error

	// statuses also has the watcher hear when one of them changes.
	statuses(ctx context.Context, names []string) (map[string]wire.Status, error)
	// pids lists all of a running daemon's processes.
	pids(ctx context.Context, name string) []int

	// start leaves alone those that run.
	start(ctx context.Context, installs []*install)
	// stop puts off the jobs whose daemons outlast the wait. Their stop goes on.
	stop(ctx context.Context, jobs []*job, wait time.Duration)
	// holdBackOff keeps a daemon that is down from being started by anything but orchd, until it is stopped or release is called.
	holdBackOff(ctx context.Context, name string) (release func())

	// prepareAttempt comes before the start of a job's daemon, and outcome says how the last ended, without its token.
	prepareAttempt(name string, attempt wire.NewAttempt) error
	outcome(name string) wire.Attempt
	attemptOutput(ctx context.Context, name string, lines int) ([]byte, error)

	// runConfinedHook runs a hook in the daemon's sandbox, and returns its status.
	runConfinedHook(ctx context.Context, hook wire.Hook, site hookSite, printed streams) (status int, err error)
	// endHooks ends any such hook of the daemon.
	endHooks(ctx context.Context, daemon string)

	// lastRun returns the end of what the daemon's latest process wrote.
	lastRun(ctx context.Context, name string) []byte
	readLog(ctx context.Context, query wire.LogQuery) (*wire.Log, error)
}

// mainPID is 0 for a daemon that has no process.
func mainPID(ctx context.Context, s supervisor, name string) (int, error) {
	statuses, err := s.statuses(ctx, []string{name})
	return statuses[name].PID, err
}
