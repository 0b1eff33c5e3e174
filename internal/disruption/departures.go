package disruption

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/orchd/orchd/internal/spec"
)

// Departure is a removal that the plan calls for.
type Departure struct {
	Daemon spec.Daemon
	// Successor takes over the ordinal, in a move.
	Successor *spec.Daemon
	// Exclusive is set if the successor cannot start before this daemon is gone.
	Exclusive bool
	// Alone is set if no other departure has been picked with it.
	Alone bool
}

// NeedsNoGate reports whether a removal stops nothing that its peers count on.
func (g Group) NeedsNoGate(d spec.Daemon) bool {
	return !d.Introduced() || g.Member(d).Lost && !g.Traits.Stateful
}

// WhyNotDepart says what a planned removal waits for, before its driver is asked. It returns "" if nothing.
func (g Group) WhyNotDepart(departure Departure) string {
	m := g.Member(departure.Daemon)
	if m.Midway {
		return m.Name + " finishes joining before it leaves"
	}
	if m.Installed {
		if why := cmp.Or(g.whyNotMove(m, departure), g.WhyOutOfReach(m.Daemon)); why != "" {
			return why
		}
	}
	return g.situation().firstObjection(Removal, []Member{m})
}

func (g Group) whyNotMove(m Member, departure Departure) string {
	switch next := departure.Successor; {
	case departure.Exclusive:
		// This stop leaves the service one short, so it waits until no other daemon is.
		if !departure.Alone || slices.ContainsFunc(g.down(), func(other Member) bool { return other.ID != m.ID }) {
			return m.Name + " moves once the other daemons are ready"
		}
	case next != nil && !g.Member(*next).Ready():
		return fmt.Sprintf("%s stops once %s is ready", m.Name, next.Name)
	}
	return ""
}
