package helper

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"syscall"
	"time"
)

// The files in run/ of a daemon under the process supervisor.
const (
	// runStarted has the boot, the count of starts since orchd last stopped it, the stop signal and the stop timeout.
	runStarted = "started"
	// runPID, runReaper and runKeeper note its main process, the shell above all of its processes, and the shell that keeps its log.
	runPID    = "pid"
	runReaper = "reaper"
	runKeeper = "keeper"
	// runExit has the status with which it ended, unless orchd stopped it.
	runExit = "exit"
	// runStopping has the uptime, in ticks, at which it is to be killed. It is emptied once nothing is left, so that no pid of it is used again.
	runStopping = "stopping"
	// runParked marks one that is stopped for maintenance.
	runParked = "parked"
)

func noteProcess(file string, pid int) error {
	stat, err := readStat(pid)
	if err != nil {
		return err
	}
	return os.WriteFile(file, []byte(stat.line), 0o600)
}

// notedProcess returns one that never lives if there is no note.
func notedProcess(file string) processID {
	stat, _ := readStatFile(file)
	return stat.processID
}

// record is a daemon's last start in this boot. It is zero if there has been none.
type record struct {
	starts       int
	stopSignal   syscall.Signal
	stopTimeout  time.Duration
	main, reaper processID
	// stopped is set once orchd has begun to stop it, and killAt for as long as that lasts.
	stopped bool
	killAt  time.Duration
}

func (l layout) readRecord(name string) (r record) {
	var boot, signal string
	var seconds int
	if _, err := fmt.Sscan(readText(l.runFile(name, runStarted)), &boot, &r.starts, &signal, &seconds); err != nil || boot != bootID() {
		return record{}
	}
	r.stopSignal, r.stopTimeout = signalNamed(signal), time.Duration(seconds)*time.Second
	r.main, r.reaper = notedProcess(l.runFile(name, runPID)), notedProcess(l.runFile(name, runReaper))
	r.stopped = exists(l.runFile(name, runStopping))
	if due, err := strconv.ParseUint(readText(l.runFile(name, runStopping)), 10, 64); err == nil {
		r.killAt = ticks(due)
	}
	return r
}

// pids lists the daemon's processes. One that a release of format 1 started has no reaper, and so none that has left its parent.
func (r record) pids() []int {
	var pids []int
	switch {
	case r.reaper.lives():
		pids = descendants(r.reaper.pid)
	case r.main.lives():
		pids = descendants(r.main.pid)
	}
	if r.main.lives() && !slices.Contains(pids, r.main.pid) {
		pids = append(pids, r.main.pid)
	}
	return pids
}

// hasGroup reports whether the number of the daemon's process group is still its own.
func (r record) hasGroup() bool { return r.main.pid > 1 && (r.main.lives() || r.killAt != 0) }

// lingers reports whether anything of the daemon still runs. Zombies do not count, since nothing may be there to reap them.
func (r record) lingers() bool {
	if r.main.lives() || r.reaper.lives() {
		return true
	}
	if !r.hasGroup() || syscall.Kill(-r.main.pid, 0) != nil {
		return false
	}
	for stat := range allProcesses() {
		if stat.group == r.main.pid && !stat.isZombie() {
			return true
		}
	}
	return false
}

// signal reaches each of the daemon's processes once, in its group or not.
func (r record) signal(signals ...syscall.Signal) {
	detached := slices.DeleteFunc(r.pids(), func(pid int) bool {
		stat, err := readStat(pid)
		return err != nil || r.hasGroup() && stat.group == r.main.pid
	})
	hasGroup := r.hasGroup()
	for _, signal := range signals {
		if hasGroup {
			signalGroup(r.main.pid, signal)
		}
		for _, pid := range detached {
			_ = syscall.Kill(pid, signal) // it may have ended
		}
	}
}
