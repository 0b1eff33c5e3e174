package simhost

import (
	"context"
	"path"
	"time"

	"github.com/orchd/orchd/internal/hostapi/wire"
)

const (
	unitsFolder = "/etc/systemd/system"
	wantsFolder = unitsFolder + "/multi-user.target.wants"

	// These are as in a unit and its pace script: a start within paceWindow of the last pauses for twice as long.
	restartDelay = time.Second
	paceWindow   = 30 * time.Second
	longestPace  = 59 * time.Second
)

// unit is all that a supervisor knows of one daemon. The machine's lock guards it.
type unit struct {
	machine *Machine
	name    string
	// dir is the daemon's folder.
	dir string
	// systemd starts a daemon again when it dies, and at a boot. The process supervisor does neither.
	systemd bool
	isJob   bool

	// These are on the disk.
	manifest manifest
	// known is set once the supervisor has the daemon, and enabled while that is meant to run.
	known, enabled bool
	written        []wire.File
	startedInputs  string
	attempt        wire.Attempt
	journal        *journal

	process  *Process
	stopping bool
	// endBackOff is set while a restart is due.
	endBackOff context.CancelFunc
	// down is the status while it has no process. Its Deaths go on counting while it has one.
	down      wire.Status
	lastStart time.Time
	pace      time.Duration
}

func (u *unit) unitFile() string { return path.Join(unitsFolder, "orchd-"+u.name+".service") }

func (u *unit) status() wire.Status {
	switch {
	case u.process == nil:
		return u.down
	case u.stopping:
		return wire.Status{State: wire.Changing, PID: u.process.PID, Deaths: u.down.Deaths}
	case u.systemd:
		return wire.Status{State: wire.Running, PID: u.process.PID, Deaths: u.down.Deaths, Ended: u.down.Ended}
	}
	return wire.Status{State: wire.Running, PID: u.process.PID, Deaths: u.down.Deaths}
}

// boot forgets what the last boot had in memory.
func (u *unit) boot() {
	wasRunning := u.process != nil && !u.stopping
	u.process, u.stopping, u.endBackOff, u.lastStart = nil, false, nil, time.Time{}
	switch {
	case u.systemd:
		u.down = wire.Status{State: wire.Stopped}
	case wasRunning:
		u.down = wire.Status{State: wire.Dead, Deaths: u.down.Deaths + 1}
	}
	if u.systemd && u.enabled {
		u.start()
	}
}

// start leaves alone a daemon that runs, or that systemd is going to start.
func (u *unit) start() {
	m, runFile := u.machine, path.Join(u.dir, wire.RunFile)
	if u.process != nil || u.endBackOff != nil || !m.Files.Exists(runFile) {
		return
	}
	m.Files.RemoveAll(path.Join(u.dir, wire.StartedEnvFile))
	u.known, u.startedInputs, u.lastStart = true, "", time.Now()
	u.journal.beginRun()
	boot := m.boot
	call := Call{Args: []string{"sh", runFile}, Dir: u.dir, Env: baseEnv, Stdout: u.journal, Stderr: u.journal}
	u.process = m.spawn(sh, call, func(p *Process) {
		if boot.Err() == nil {
			u.noteExit(p.exit)
		}
	})
	m.watchers.poke()
}

func (u *unit) noteExit(how exit) {
	defer u.machine.watchers.poke()
	stopped := u.stopping
	u.process, u.stopping = nil, false
	if u.isJob {
		u.attempt.Exited, u.attempt.Status, u.attempt.Stopped = true, how.shellStatus(), stopped
	}
	switch {
	case stopped, u.isJob && u.systemd:
		u.down = wire.Status{State: wire.Stopped}
	case u.systemd:
		u.down = wire.Status{State: wire.Crashed, Deaths: u.down.Deaths + 1, Ended: how.String()}
		u.restartLater()
	default:
		u.down = wire.Status{State: wire.Dead, Deaths: u.down.Deaths + 1, Ended: how.String()}
	}
}

func (u *unit) restartLater() {
	if time.Since(u.lastStart) < paceWindow {
		u.pace = min(2*u.pace+time.Second, longestPace)
	} else {
		u.pace = 0
	}
	backOff, end := context.WithCancel(u.machine.boot)
	u.endBackOff = end
	u.machine.after(backOff, restartDelay+u.pace, func() {
		end()
		u.endBackOff = nil
		u.start()
	})
}

// stop sends the stop signal, and KILL after the stop timeout. It does not wait.
func (u *unit) stop() {
	defer u.machine.watchers.poke()
	if u.endBackOff != nil {
		u.endBackOff()
		u.endBackOff = nil
	}
	p := u.process
	switch {
	case p == nil:
		u.down = wire.Status{State: wire.Stopped}
	case !u.stopping:
		u.stopping = true
		p.signal(u.manifest.stopSignal)
		u.machine.after(p.alive, u.manifest.stopTimeout, func() { p.signal("KILL") })
	}
}

// limitRun stops a job's attempt at its timeout.
func (u *unit) limitRun(timeout time.Duration) {
	if u.process == nil || timeout == 0 {
		return
	}
	u.machine.after(u.process.alive, timeout, func() {
		u.attempt.TimedOut = true
		u.stop()
	})
}

// latestAttempt has only its token if a loss of power has ended it.
func (u *unit) latestAttempt() wire.Attempt {
	if u.process != nil && u.attempt.Token != "" {
		return wire.Attempt{Token: u.attempt.Token, Active: true}
	}
	return u.attempt
}

// after runs the work under the machine's lock once the time has passed, unless the context has ended by then.
func (m *Machine) after(ctx context.Context, wait time.Duration, work func()) {
	go func() {
		sleep(ctx, wait)
		m.mu.Lock()
		defer m.mu.Unlock()
		if ctx.Err() == nil {
			work()
		}
	}()
}
