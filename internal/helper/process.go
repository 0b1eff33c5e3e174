package helper

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/orchd/orchd/internal/helper/hostrules"
	"github.com/orchd/orchd/internal/hostapi/wire"
)

const (
	stopPoll = 10 * time.Millisecond
	// keeperWait is how long a keeper gets to write the rest of a log. Something outside the daemon may hold that open.
	keeperWait = 3 * time.Second
	// afterDeathWait is how long an observation waits for the status and the last words of a daemon that has just died.
	afterDeathWait = 500 * time.Millisecond
)

var errNeedsSystemd = errors.New("an image, strict isolation, capabilities and groups need systemd")

// processes is the supervisor that runs daemons as detached processes, each below a keeper script.
// A process is known by boot, pid and start time, so a pid that is used again is never signalled.
type processes struct {
	layout
	accounts *accounts
	watcher  *watcher
	clock    logClock

	mu sync.Mutex
	// children are the shells that this helper has started. To wait for each would take a thread.
	children []int
}

func (*processes) survey(context.Context) error {
	for _, tool := range []string{"dd", "stat", "mv", "sleep"} {
		if !hasProgram(tool, "") {
			return fmt.Errorf("it has no %s command: install coreutils or BusyBox", tool)
		}
	}
	return nil
}

func (p *processes) knows(name string) bool { return exists(p.runFile(name, runStarted)) }

func (*processes) refuseForeign(string) error { return nil }

func (p *processes) isEnabled(name string) bool {
	return p.knows(name) && !exists(p.runFile(name, runParked))
}

func (p *processes) enable(name string) error {
	return unlessMissing(os.Remove(p.runFile(name, runParked)))
}

func (p *processes) disable(name string) error {
	return os.WriteFile(p.runFile(name, runParked), nil, 0o600)
}

// forget comes before the deletion of the log, so that a keeper which is still there does not make it again.
func (p *processes) forget(name string) error {
	return unlessMissing(os.Remove(p.runFile(name, runStarted)))
}

// syncChanges has nothing to do, since no daemon starts at a boot.
func (*processes) syncChanges() error { return nil }

// holdBackOff has nothing to hold, since only orchd starts a dead process again.
func (*processes) holdBackOff(context.Context, string) (release func()) { return func() {} }

func (*processes) runConfinedHook(context.Context, wire.Hook, hookSite, streams) (int, error) {
	return 0, errNeedsSystemd
}

func (*processes) endHooks(context.Context, string) {}

func (p *processes) pids(_ context.Context, name string) []int { return p.readRecord(name).pids() }

func (p *processes) statuses(ctx context.Context, names []string) (map[string]wire.Status, error) {
	defer p.reapChildren()
	briefly, cancel := context.WithTimeout(ctx, afterDeathWait)
	defer cancel()
	statuses := make(map[string]wire.Status, len(names))
	for _, name := range names {
		statuses[name] = p.status(briefly, name)
	}
	return statuses, nil
}

func (p *processes) status(ctx context.Context, name string) wire.Status {
	r := p.readRecord(name)
	switch {
	case r.killAt != 0 && p.isStopping(name, r):
		p.watcher.missed()
		return wire.Status{State: wire.Changing, PID: r.main.pid, Deaths: r.starts - 1}
	case r.main.lives():
		p.watcher.watchProcess(r.main.pid)
		return wire.Status{State: wire.Running, PID: r.main.pid, Deaths: r.starts - 1}
	case r.starts == 0 || r.stopped:
		return wire.Status{State: wire.Stopped}
	}
	p.awaitKeeper(ctx, name)
	if r.reaper.lives() && exists(p.runFile(name, runAttempt)) {
		// A job is judged by its status, which has yet to be noted.
		p.watcher.missed()
		return wire.Status{State: wire.Changing}
	}
	dead := wire.Status{State: wire.Dead, Deaths: r.starts}
	if status, err := strconv.Atoi(readText(p.runFile(name, runExit))); err == nil {
		dead.Ended = hostrules.EndedWith(status)
	}
	return dead
}

// isStopping kills what has outlasted its stop timeout.
func (p *processes) isStopping(name string, r record) bool {
	if !r.lingers() {
		_ = os.Truncate(p.runFile(name, runStopping), 0) // the next call tries again
		return false
	}
	if uptime() >= r.killAt {
		r.signal(syscall.SIGKILL)
	}
	return true
}

func (p *processes) stop(ctx context.Context, jobs []*job, wait time.Duration) {
	defer p.reapChildren()
	records := make([]record, len(jobs))
	for i, j := range jobs {
		records[i] = p.beginStop(j.name)
	}
	stopping, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	for i, j := range jobs {
		for p.isStopping(j.name, records[i]) {
			if !pause(stopping, stopPoll) {
				j.putOff()
				break
			}
		}
	}
	logging, cancel := context.WithTimeout(ctx, keeperWait)
	defer cancel()
	for _, j := range jobs {
		if j.going() {
			p.awaitKeeper(logging, j.name)
		}
	}
}

// beginStop signals a daemon once, however often it is asked. A note that a full disk does not take only has that repeated.
func (p *processes) beginStop(name string) record {
	r := p.readRecord(name)
	if r.killAt != 0 || !p.knows(name) {
		return r
	}
	if !r.lingers() {
		_ = os.WriteFile(p.runFile(name, runStopping), nil, 0o600)
		return r
	}
	killAt := uptime() + r.stopTimeout
	_ = os.WriteFile(p.runFile(name, runStopping), fmt.Appendln(nil, int64(killAt/clockTick)), 0o600)
	r.signal(r.stopSignal, syscall.SIGCONT)
	r.killAt = killAt
	return r
}

// awaitKeeper returns once the daemon's log is complete. The keeper reads that until the daemon's processes and its reaper have ended.
func (p *processes) awaitKeeper(ctx context.Context, name string) {
	keeper := notedProcess(p.runFile(name, runKeeper))
	for keeper.lives() {
		if !pause(ctx, stopPoll) {
			return
		}
	}
}

// reapChildren collects the shells that have ended. The others go to init when the helper ends.
func (p *processes) reapChildren() {
	p.mu.Lock()
	defer p.mu.Unlock()
	var running []int
	for _, pid := range p.children {
		if ended, err := syscall.Wait4(pid, nil, syscall.WNOHANG, nil); err == nil && ended == 0 {
			running = append(running, pid)
		}
	}
	p.children = running
}
