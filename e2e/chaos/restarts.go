package chaos

import (
	"errors"
	"fmt"
	"slices"
	"time"
)

// Permit is a client's request that stops daemons, and that was not refused. It excuses one restart of each.
// It is either for the maintenance of a Host, or for the rollout of a Release of a Service.
type Permit struct {
	Host             string
	Service, Release string
	// From is when it was sent. Until is when the fleet next came to rest, or zero if it has yet to.
	From, Until time.Time
}

func (p Permit) holdsAt(t time.Time) bool {
	return !t.Before(p.From) && (p.Until.IsZero() || t.Before(p.Until))
}

// stops reports whether the life may have ended for this maintenance.
func (p Permit) stops(l Life) bool { return p.Host == l.Host && p.holdsAt(l.End) }

// starts reports whether the life may have begun for this rollout.
func (p Permit) starts(l Life) bool {
	return p.Service == l.Service && p.Release == l.Release && p.holdsAt(l.Start)
}

func endedForMaintenance(l Life, permits []Permit) bool {
	return slices.ContainsFunc(permits, func(p Permit) bool { return p.stops(l) })
}

// CheckRestarts names each assignment that started again with no reboot of its host in between, and no permit left. The permits are oldest first.
// No client touches the steady services, so their daemons may not be assigned anew either, and may stop only for maintenance.
func CheckRestarts(lives []Life, permits []Permit, steady ...string) error {
	var errs []error
	for _, ordinal := range byOrdinal(lives) {
		unused := slices.Clone(permits)
		// previous has the latest life of each assignment.
		previous := map[int]Life{}
		for i, l := range ordinal {
			isSteady := slices.Contains(steady, l.Service)
			if isSteady && l.stopped() && !endedForMaintenance(l, permits) {
				errs = append(errs, fmt.Errorf("a steady daemon was stopped: %v, at %s", l.Process, clock(l.End)))
			}
			earlier, again := previous[l.Assignment]
			previous[l.Assignment] = l
			if isSteady && !again && i > 0 {
				errs = append(errs, errRestarted(ordinal[i-1], l))
			}
			if !again || earlier.rebootedBefore(l.Start) {
				continue
			}
			if at := findPermit(unused, earlier, l); at >= 0 {
				unused = slices.Delete(unused, at, at+1)
			} else {
				errs = append(errs, errRestarted(earlier, l))
			}
		}
	}
	return errors.Join(errs...)
}

// findPermit returns the index of one that excuses the restart, or -1. Maintenance changes no release.
func findPermit(permits []Permit, earlier, later Life) int {
	if !earlier.stopped() || earlier.End.After(later.Start) {
		return -1
	}
	if at := slices.IndexFunc(permits, func(p Permit) bool { return p.stops(earlier) }); at >= 0 && earlier.Release == later.Release {
		return at
	}
	return slices.IndexFunc(permits, func(p Permit) bool { return p.starts(later) })
}

func errRestarted(earlier, later Life) error {
	return fmt.Errorf("a daemon was restarted: %v became %v at %s", earlier.Process, later.Process, clock(later.Start))
}
