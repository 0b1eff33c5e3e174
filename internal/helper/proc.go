package helper

import (
	"errors"
	"fmt"
	"iter"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// clockTick is the unit of times in /proc, on every architecture that orchd has a build for.
	clockTick = 10 * time.Millisecond

	stateZombie  = "Z"
	stateStopped = "T"
)

// processID names a process for one boot. A pid alone is used again.
type processID struct {
	pid int
	// start is in ticks since the boot.
	start uint64
}

// processStat is a line of /proc/PID/stat.
type processStat struct {
	processID
	line        string
	name, state string

	parent, group, session, threads int
	// cpu is in ticks, and includes the children that it has waited for.
	cpu uint64
}

// readStatFile also reads a copy of such a line.
func readStatFile(file string) (processStat, error) {
	text, err := os.ReadFile(file)
	if err != nil {
		return processStat{}, err
	}
	// The name is in brackets, and may have anything in it.
	line := string(text)
	pid, rest, _ := strings.Cut(line, " (")
	end := strings.LastIndex(rest, ") ")
	fields := strings.Fields(rest[end+1:])
	const state, parent, group, session, firstTime, lastTime, threads, start = 0, 1, 2, 3, 11, 14, 17, 19
	if end < 0 || len(fields) <= start {
		return processStat{}, errors.New(file + " is not the status of a process")
	}
	stat := processStat{line: line, name: rest[:end], state: fields[state]}
	stat.pid, _ = strconv.Atoi(pid)
	stat.parent, _ = strconv.Atoi(fields[parent])
	stat.group, _ = strconv.Atoi(fields[group])
	stat.session, _ = strconv.Atoi(fields[session])
	stat.threads, _ = strconv.Atoi(fields[threads])
	stat.start, _ = strconv.ParseUint(fields[start], 10, 64)
	for _, field := range fields[firstTime : lastTime+1] {
		ticks, _ := strconv.ParseUint(field, 10, 64)
		stat.cpu += ticks
	}
	return stat, nil
}

func readStat(pid int) (processStat, error) { return readStatFile(fmt.Sprintf("/proc/%d/stat", pid)) }

// isZombie needs more than the state, which is the first thread's. That thread may end before the others, as when another calls exec.
func (s processStat) isZombie() bool { return s.state == stateZombie && s.threads <= 1 }

// lives is false for a zombie, and for a later process that has the same pid.
func (p processID) lives() bool {
	stat, err := readStat(p.pid)
	return err == nil && stat.processID == p && !stat.isZombie()
}

// allProcesses reads every process of the host, which is the last resort.
func allProcesses() iter.Seq[processStat] {
	return func(yield func(processStat) bool) {
		names, _ := listFolder("/proc") // without it, there is nothing to find
		for _, name := range names {
			pid, err := strconv.Atoi(name)
			if err != nil {
				continue
			}
			if stat, err := readStat(pid); err == nil && !yield(stat) {
				return
			}
		}
	}
}

// descendants lists the processes below one. Each thread has children of its own.
func descendants(pid int) (below []int) {
	threads, _ := listFolder(fmt.Sprintf("/proc/%d/task", pid)) // one that has ended has none
	for _, thread := range threads {
		for _, child := range parsePIDs(readText(fmt.Sprintf("/proc/%d/task/%s/children", pid, thread))) {
			below = append(append(below, child), descendants(child)...)
		}
	}
	return below
}

func parsePIDs(text string) (pids []int) {
	for word := range strings.FieldsSeq(text) {
		if pid, err := strconv.Atoi(word); err == nil && pid > 0 {
			pids = append(pids, pid)
		}
	}
	return pids
}

var bootID = sync.OnceValue(func() string { return readText("/proc/sys/kernel/random/boot_id") })

// uptime is the clock of /proc/uptime and of processes' start times.
func uptime() time.Duration {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &now) // every Linux has this clock
	return time.Duration(now.Nano())
}

// machineID is what two names share if they lead to one folder of one running system.
// Clones have the same machine id and host keys, and containers the same boot id.
func machineID(dir string) string {
	if bootID() == "" {
		return ""
	}
	node, _ := os.Hostname()
	first, _ := readStat(1) // it may be hidden from this user
	return fmt.Sprint(bootID(), " ", node, " ", first.start, " ", dir)
}
