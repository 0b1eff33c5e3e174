package chaos

import (
	"errors"
	"fmt"
	"slices"
	"time"
)

// Budget is what the gate promises a service whose count never changes.
type Budget struct {
	Service        string
	MaxUnavailable int
	// Stateful services keep to it in maintenance too. That of any other only has to leave it one daemon.
	Stateful bool
}

// outage is the time for which an ordinal was down, after orchd had stopped it.
type outage struct {
	of Life
	// until is zero while it lasts.
	until       time.Time
	maintenance bool
}

// CheckGate names each stop that left more of a service down than its budget allows.
// A daemon that a reboot has ended does not count, since the gate may have agreed to another's stop just before.
func CheckGate(lives []Life, permits []Permit, budget Budget) error {
	ordinals := byOrdinal(slices.DeleteFunc(slices.Clone(lives), func(l Life) bool { return l.Service != budget.Service }))
	var outages []outage
	for _, ordinal := range ordinals {
		for i, l := range ordinal {
			if !l.stopped() {
				continue
			}
			o := outage{of: l, maintenance: endedForMaintenance(l, permits)}
			if i+1 < len(ordinal) {
				o.until = ordinal[i+1].Forked
			}
			outages = append(outages, o)
		}
	}
	slices.SortFunc(outages, func(a, b outage) int { return a.of.End.Compare(b.of.End) })

	var errs []error
	var lasting []outage
	for _, next := range outages {
		at := next.of.End
		lasting = slices.DeleteFunc(lasting, func(o outage) bool { return !o.until.IsZero() && !o.until.After(at) })
		lasting = append(lasting, next)
		var down []Process
		counted := 0
		for _, o := range lasting {
			down = append(down, o.of.Process)
			if budget.Stateful || !o.maintenance {
				counted++
			}
		}
		if counted > budget.MaxUnavailable || len(down) == len(ordinals) {
			errs = append(errs, fmt.Errorf("%s has %d daemons and a max_unavailable of %d, and at %s these were down: %v",
				budget.Service, len(ordinals), budget.MaxUnavailable, clock(at), down))
		}
	}
	return errors.Join(errs...)
}
