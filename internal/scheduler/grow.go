package scheduler

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/orchd/orchd/internal/spec"
)

func (p *planner) reviveRetired() (revived bool) {
	var waiting []retired
	for _, r := range p.retired {
		if len(p.live) < p.plan.Wanted && p.stateful && p.whyNotReceive(p.seat(r.host)).none() {
			p.revive(r, "")
			revived = true
		} else {
			waiting = append(waiting, r)
		}
	}
	p.retired = waiting
	return revived
}

// revive brings an ordinal back to its data. It is a member still, so it does not join again.
func (p *planner) revive(r retired, givenName string) *tenant {
	s := p.seat(r.host)
	d := spec.NewDaemon(p.name, r.ordinal, s.Host.Host, givenName)
	d.Bootstrap = r.bootstrap
	return p.add(s, d, "its data is there", r.stopping)
}

func (p *planner) grow() (grew bool) {
	if len(p.live) >= p.plan.Wanted {
		return false
	}
	needs, homeless := p.needs()
	if since, refused := p.refused[needs]; homeless && refused && since == p.departures {
		return false
	}
	defer p.stopChoosing()
	for len(p.live) < p.plan.Wanted {
		s := p.chooseSeat(nil)
		if s == nil {
			break
		}
		if !grew {
			p.reserve(p.plan.Wanted - len(p.live))
		}
		reason := s.Name + " had " + strconv.Itoa(s.count) + " of its daemons and " +
			p.rackWord() + " " + s.rack.id.Name + " had " + strconv.Itoa(s.rack.count) + "; no host that fitted had fewer"
		p.add(s, p.newcomer(s, p.takeOrdinal(), ""), reason, nil)
		grew = true
	}
	if homeless && !grew {
		p.refused[needs] = p.departures
	}
	return grew
}

// reserve makes room for so many adds, or for as many as the caps allow.
func (p *planner) reserve(adds int) {
	if p.hostCap > 0 {
		adds = min(adds, min(p.hostCap, adds)*len(p.view.matching))
	}
	if limit := p.placement.MaxPerRack; limit > 0 {
		adds = min(adds, min(limit, adds)*p.view.openZones)
	}
	p.live, p.steps, p.changes = slices.Grow(p.live, adds), slices.Grow(p.steps, adds), slices.Grow(p.changes, adds)
}

// needs is all that decides which hosts fit a service that has no daemon, and
// what is said of those that do not. One search answers for all with equal needs.
type needs struct {
	view                *view
	ports, rivals       string
	strict, onEveryHost bool
}

func (p *planner) needs() (_ needs, homeless bool) {
	if len(p.live) > 0 {
		return needs{}, false
	}
	var rivals []string
	for _, rival := range p.rivals {
		rivals = append(rivals, rival.name)
	}
	slices.Sort(rivals)
	return needs{p.view, fmt.Sprint(p.ports), fmt.Sprint(rivals), p.placement.Spread == spec.Strict, p.onEveryHost}, true
}
