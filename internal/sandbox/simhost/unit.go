package simhost

import (
	"context"
	"path"
	"time"

	"github.com/orchd/orchd/internal/helper/hostrules"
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

	// manifest is the last that was read.
	manifest hostrules.Manifest

	// These are on the disk.
	// hasStarted is how the process supervisor knows a daemon, and enabled is set while that is meant to run.
	hasStarted, enabled bool
	// written is what the last install wrote, and listed what the next that stops the daemon clears away.
	written       []written
	listed        []string
	startedInputs string
	attempt       wire.Attempt
	journal       *journal

	// running has its processes, and startedWith the manifest from their start.
	running     *group
	startedWith hostrules.Manifest
	// stopping is set once a stop has been asked for, and orphaned once the main process has left others behind.
	stopping, orphaned bool
	hook               *group
	// endBackOff is set while a restart is due.
	endBackOff context.CancelFunc
	// down is the status while it has no process. Its Deaths go on counting while it has one.
	down      wire.Status
	lastStart time.Time
	pace      time.Duration
}

func (u *unit) unitFile() string { return path.Join(unitsFolder, "orchd-"+u.name+".service") }

func (u *unit) path(file string) string { return path.Join(u.dir, file) }

func (u *unit) readManifest() hostrules.Manifest {
	if text, _ := u.machine.Files.ReadFile(u.path(ManifestFile)); string(text) != u.manifest.Text {
		u.manifest = hostrules.ParseManifest(string(text))
	}
	return u.manifest
}

// isKnown reports whether the supervisor has the daemon.
func (u *unit) isKnown() bool {
	if u.systemd {
		return u.machine.Files.Exists(u.unitFile())
	}
	return u.hasStarted
}

// olderInputs is empty unless the process is older than its files.
func (u *unit) olderInputs() string {
	if u.startedInputs == "" || !u.machine.Files.Exists(u.path(wire.StartedEnvFile)) {
		return ""
	}
	return u.startedInputs
}

func (u *unit) status() wire.Status {
	switch {
	case u.running == nil:
		return u.down
	case u.orphaned:
		return wire.Status{State: wire.Changing, Deaths: u.down.Deaths}
	case u.stopping:
		return wire.Status{State: wire.Changing, PID: u.running.main.PID, Deaths: u.down.Deaths}
	case u.systemd:
		return wire.Status{State: wire.Running, PID: u.running.main.PID, Deaths: u.down.Deaths, Ended: u.down.Ended}
	}
	return wire.Status{State: wire.Running, PID: u.running.main.PID, Deaths: u.down.Deaths}
}

// boot forgets what the last boot had in memory. Neither supervisor counts the end of that as a death.
func (u *unit) boot() {
	u.running, u.stopping, u.orphaned, u.endBackOff = nil, false, false, nil
	u.down, u.pace = wire.Status{State: wire.Stopped}, 0
	if u.systemd && u.enabled {
		u.start()
	}
}

// canStart has the conditions of a unit, or those of the process supervisor.
func (u *unit) canStart() bool {
	if u.systemd {
		return u.isKnown() && u.machine.Files.Exists(u.path(wire.RunFile))
	}
	return u.readManifest().Text != ""
}

// start leaves alone a daemon that runs, or that systemd is going to start.
func (u *unit) start() {
	m := u.machine
	if u.running != nil || u.endBackOff != nil {
		return
	}
	defer m.watchers.poke()
	if !u.canStart() {
		u.down = wire.Status{State: wire.Stopped}
		return
	}
	m.Files.RemoveAll(u.path(wire.StartedEnvFile))
	u.hasStarted, u.startedInputs, u.lastStart, u.startedWith = true, "", time.Now(), u.readManifest()
	u.journal.beginRun()
	call := Call{Args: []string{"sh", u.path(wire.RunFile)}, Dir: u.dir, Env: baseEnv, Stdout: u.journal, Stderr: u.journal}
	u.running = m.spawn(call, groupConfig{openFiles: u.startedWith.OpenFiles, onOrphans: u.endOrphans, onEnd: u.noteEnd})
}

// endOrphans lets a stop that is under way take its course. Otherwise systemd stops them, and a keeper kills them.
func (u *unit) endOrphans(g *group) {
	defer u.machine.watchers.poke()
	u.orphaned = true
	switch {
	case u.stopping:
	case u.systemd:
		u.terminate()
	default:
		g.signal("KILL")
	}
}

func (u *unit) terminate() {
	u.running.terminate(u.startedWith.StopSignal, time.Duration(u.startedWith.StopSeconds)*time.Second)
}

func (u *unit) noteEnd(g *group) {
	defer u.machine.watchers.poke()
	how, stopped := g.main.exit, u.stopping
	u.running, u.stopping, u.orphaned = nil, false, false
	// A keeper notes no status for a process that orchd has stopped.
	if u.isJob && (u.systemd || !stopped) {
		u.attempt.Exited, u.attempt.Status = true, how.shellStatus()
	}
	switch {
	case stopped, u.isJob && u.systemd:
		u.down = wire.Status{State: wire.Stopped}
	case u.systemd:
		u.down = wire.Status{State: wire.Crashed, Deaths: u.down.Deaths + 1, Ended: how.String()}
		u.restartLater()
	default:
		u.down = wire.Status{State: wire.Dead, Deaths: u.down.Deaths + 1, Ended: hostrules.EndedWith(how.shellStatus())}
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
	// systemd notes a stop only of a main process that is still there, and the process supervisor any that comes before a status.
	hasMain := u.running != nil && !u.orphaned
	if u.isJob && (hasMain || !u.systemd && !u.attempt.Exited) {
		u.attempt.Stopped = true
	}
	switch {
	case u.running == nil:
		u.down = wire.Status{State: wire.Stopped}
	case !u.stopping:
		u.stopping = true
		u.terminate()
	}
}

// limitRun ends a job's attempt at its timeout. To the process supervisor, that is a death like any other.
func (u *unit) limitRun(timeout time.Duration) {
	if u.running == nil || timeout == 0 {
		return
	}
	u.machine.after(u.running.main.alive, timeout, func() {
		if u.systemd && u.stopping {
			return
		}
		u.attempt.TimedOut, u.attempt.Stopped = true, true
		if u.systemd {
			u.stop()
		} else {
			u.terminate()
		}
	})
}

// latestAttempt has no status if a loss of power has ended it.
func (u *unit) latestAttempt() wire.Attempt {
	if u.running != nil && u.attempt.Token != "" {
		return wire.Attempt{Token: u.attempt.Token, Active: true}
	}
	return u.attempt
}
