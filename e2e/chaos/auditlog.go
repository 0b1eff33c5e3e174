package chaos

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Process is a daemon in a host's process list.
type Process struct {
	Host    string
	Service string
	Ordinal int
	PID     int
	// Release is an argument of its command, which each rollout changes.
	Release string
}

func (p Process) String() string {
	return fmt.Sprintf("%s.%d (pid %d on %s)", p.Service, p.Ordinal, p.PID, p.Host)
}

func (p Process) sameOrdinal(other Process) bool {
	return p.Service == other.Service && p.Ordinal == other.Ordinal
}

// Life is one process from its start to its end, by its own account.
type Life struct {
	Process
	// Assignment is the id in its manifest. An ordinal that is scaled away and comes back has another.
	Assignment int
	// Run numbers the run of a job that it is a part of.
	Run int
	// Forked is the earliest at which its process may have existed. Start is a little later, when it got to its note.
	Forked time.Time
	// End is zero while it runs.
	Start, End time.Time
	// NextBoot is the first reboot of its host after its start, or zero.
	NextBoot time.Time
}

func (l Life) rebootedBefore(t time.Time) bool { return !l.NextBoot.IsZero() && l.NextBoot.Before(t) }

// stopped is true of one that has noted its own end, and so was not ended by a reboot.
func (l Life) stopped() bool { return !l.End.IsZero() && !l.End.Equal(l.NextBoot) }

// tick is the unit in which the kernel gives a process's age, which may be short by one.
const tick = 10 * time.Millisecond

// ParseAuditLog reads the lines that rig/daemon.sh has written on a host. A reboot,
// given as a time at which the host was down, ends every life before it.
func ParseAuditLog(host, text string, reboots []time.Time) ([]Life, error) {
	var lives []Life
	for line := range strings.Lines(text) {
		var micros, age int64
		var event string
		l := Life{Process: Process{Host: host}}
		if _, err := fmt.Sscan(line, &micros, &event, &l.Service, &l.Ordinal, &l.Assignment, &l.PID, &l.Release, &l.Run, &age); err != nil {
			return nil, fmt.Errorf("the audit log of %s has the line %q: %w", host, line, err)
		}
		at := time.UnixMicro(micros)
		if event == "start" {
			l.Start = at
			l.Forked = at.Add(-time.Duration(age+1) * tick)
			if next := slices.IndexFunc(reboots, at.Before); next >= 0 {
				l.NextBoot, l.End = reboots[next], reboots[next]
			}
			lives = append(lives, l)
			continue
		}
		started := lastStarted(lives, l, at)
		if started < 0 {
			return nil, fmt.Errorf("%v stopped at %s, and had not started", l.Process, clock(at))
		}
		lives[started].End = at
	}
	return lives, nil
}

// lastStarted returns the index of the life that a stop at the given time ends, or -1.
func lastStarted(lives []Life, stop Life, at time.Time) int {
	for i, l := range slices.Backward(lives) {
		if l.Process == stop.Process && l.Assignment == stop.Assignment && (l.End.IsZero() || l.End.After(at)) {
			return i
		}
	}
	return -1
}

// CheckOnce names each time that an ordinal of the services ran twice at once.
func CheckOnce(lives []Life, services ...string) error {
	var errs []error
	for _, ordinal := range byOrdinal(lives) {
		if !slices.Contains(services, ordinal[0].Service) {
			continue
		}
		var living []Life
		for _, later := range ordinal {
			living = slices.DeleteFunc(living, func(l Life) bool { return !l.End.IsZero() && !l.End.After(later.Start) })
			for _, earlier := range living {
				errs = append(errs, fmt.Errorf("an ordinal ran twice: %v started at %s beside %v", later.Process, clock(later.Start), earlier.Process))
			}
			living = append(living, later)
		}
	}
	return errors.Join(errs...)
}

// byOrdinal groups the lives of each ordinal, in the order of their starts.
func byOrdinal(lives []Life) (ordinals [][]Life) {
	for _, l := range slices.SortedFunc(slices.Values(lives), func(a, b Life) int { return a.Start.Compare(b.Start) }) {
		if at := slices.IndexFunc(ordinals, func(ordinal []Life) bool { return ordinal[0].sameOrdinal(l.Process) }); at >= 0 {
			ordinals[at] = append(ordinals[at], l)
		} else {
			ordinals = append(ordinals, []Life{l})
		}
	}
	return ordinals
}

// Living returns the processes that have not ended.
func Living(lives []Life) (living []Process) {
	for _, l := range lives {
		if l.End.IsZero() {
			living = append(living, l.Process)
		}
	}
	return living
}
