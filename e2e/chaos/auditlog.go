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
	// End is zero while it runs.
	Start, End time.Time
	// NextBoot is the first reboot of its host after its start, or zero.
	NextBoot time.Time
}

func (l Life) rebootedBefore(t time.Time) bool { return !l.NextBoot.IsZero() && l.NextBoot.Before(t) }

// ParseAuditLog reads the lines that rig/daemon.sh has written on a host. A reboot,
// given as a time at which the host was down, ends every life before it.
func ParseAuditLog(host, text string, reboots []time.Time) ([]Life, error) {
	var lives []Life
	for line := range strings.Lines(text) {
		var micros int64
		var event string
		l := Life{Process: Process{Host: host}}
		if _, err := fmt.Sscan(line, &micros, &event, &l.Service, &l.Ordinal, &l.Assignment, &l.PID); err != nil {
			return nil, fmt.Errorf("the audit log of %s has the line %q: %w", host, line, err)
		}
		at := time.UnixMicro(micros)
		if event == "start" {
			l.Start = at
			if next := slices.IndexFunc(reboots, at.Before); next >= 0 {
				l.NextBoot, l.End = reboots[next], reboots[next]
			}
			lives = append(lives, l)
			continue
		}
		started := slices.IndexFunc(lives, func(other Life) bool {
			return other.Process == l.Process && other.Assignment == l.Assignment && (other.End.IsZero() || other.End.After(at))
		})
		if started < 0 {
			return nil, fmt.Errorf("%v stopped at %s, and had not started", l.Process, clock(at))
		}
		lives[started].End = at
	}
	return lives, nil
}

// CheckOnce names each time that an ordinal of the services ran twice at once.
func CheckOnce(lives []Life, services ...string) error {
	var errs []error
	for earlier, later := range pairs(lives) {
		if slices.Contains(services, later.Service) && (earlier.End.IsZero() || earlier.End.After(later.Start)) {
			errs = append(errs, fmt.Errorf("a stateful ordinal ran twice: %v started at %s beside %v", later.Process, clock(later.Start), earlier.Process))
		}
	}
	return errors.Join(errs...)
}

// CheckRestarts names each assignment that started again with no reboot of its host in between.
// No client touches the steady services, so their daemons may not stop or be assigned anew either.
func CheckRestarts(lives []Life, steady ...string) error {
	var errs []error
	for _, l := range lives {
		if slices.Contains(steady, l.Service) && !l.End.Equal(l.NextBoot) {
			errs = append(errs, fmt.Errorf("a steady daemon was stopped: %v, at %s", l.Process, clock(l.End)))
		}
	}
	for earlier, later := range pairs(lives) {
		same := earlier.Assignment == later.Assignment
		if same && !earlier.rebootedBefore(later.Start) || !same && slices.Contains(steady, later.Service) {
			errs = append(errs, fmt.Errorf("a daemon was restarted: %v became %v at %s", earlier.Process, later.Process, clock(later.Start)))
		}
	}
	return errors.Join(errs...)
}

// pairs yields every two lives of one ordinal, in the order of their starts.
func pairs(lives []Life) func(yield func(earlier, later Life) bool) {
	lives = slices.SortedFunc(slices.Values(lives), func(a, b Life) int { return a.Start.Compare(b.Start) })
	return func(yield func(earlier, later Life) bool) {
		for i, later := range lives {
			for _, earlier := range lives[:i] {
				if earlier.sameOrdinal(later.Process) && !yield(earlier, later) {
					return
				}
			}
		}
	}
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
