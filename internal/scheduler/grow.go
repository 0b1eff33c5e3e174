package scheduler

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/orchd/orchd/internal/spec"
)

func (p *planner) reviveRetired() (revived bool) {
	for _, r := range slices.Clone(p.retired) {
		if len(p.live) < p.plan.Wanted && p.svc.Generic().Stateful && p.whyNotReceive(p.seat(r.host)).none() {
			p.revive(r, "")
			revived = true
		}
	}
	return revived
}

func (p *planner) grow() (grew bool) {
	p.weighRacks()
	for len(p.live) < p.plan.Wanted {
		s := p.chooseSeat(nil)
		if s == nil {
			break
		}
		reason := fmt.Sprintf("%s had %d of its daemons and %s %s had %d; no host that fitted had fewer",
			s.Name, s.count, p.rackWord(), s.rack.id.Name, len(s.rack.ordinals))
		p.add(s, p.newcomer(s, p.takeOrdinal(), ""), reason, nil)
		grew = true
	}
	return grew
}

// revive brings an ordinal back to its data. It is a member still, so it does not join again.
func (p *planner) revive(r retired, givenName string) {
	p.retired = slices.DeleteFunc(p.retired, func(other retired) bool { return other == r })
	s := p.seat(r.host)
	d := spec.NewDaemon(p.name, r.ordinal, s.Host.Host, givenName)
	d.Bootstrap = r.bootstrap
	p.add(s, d, "its data is there", r.stopping)
}

// chooseSeat picks the host for one more daemon, or nil if none fits. A daemon
// that moves away from a host keeps its rack if it can.
func (p *planner) chooseSeat(from *seat) (best *seat) {
	least := p.least()
	fits := func(s *seat) bool { return s != from && p.whyNotChosen(s, least).none() }
	for _, s := range p.seats {
		if (best == nil || compareSeats(s, best, from) < 0) && fits(s) {
			best = s
		}
	}
	if best == nil {
		return nil
	}
	// The rack is settled first, since one that spread_by makes may span datacenters.
	for _, s := range best.rack.seats {
		if s.count == best.count && compareHosts(s, best) < 0 && fits(s) {
			best = s
		}
	}
	return best
}

func compareSeats(a, b, from *seat) int {
	if order := cmp.Compare(a.count, b.count); order != 0 {
		return order
	}
	if from != nil && (a.rack == from.rack) != (b.rack == from.rack) {
		return trueFirst(a.rack == from.rack, b.rack == from.rack)
	}
	if order := compareRacks(a, b); order != 0 {
		return order
	}
	return compareHosts(a, b)
}

func compareHosts(a, b *seat) int {
	return cmp.Or(
		cmp.Compare(a.softTaints, b.softTaints),
		trueFirst(a.preferred, b.preferred),
		cmp.Compare(a.load, b.load),
		cmp.Compare(a.index, b.index),
	)
}

func compareRacks(a, b *seat) int {
	return cmp.Or(
		cmp.Compare(len(a.rack.ordinals), len(b.rack.ordinals)),
		cmp.Compare(*a.datacenter, *b.datacenter),
		cmp.Compare(a.rack.lastTurn(), b.rack.lastTurn()),
		cmp.Compare(a.order, b.order),
		cmp.Compare(a.rack.load*b.rack.hosts, b.rack.load*a.rack.hosts), // daemons per host, without division
		cmp.Compare(b.rack.hosts, a.rack.hosts),
		a.rack.id.Compare(b.rack.id),
	)
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}
