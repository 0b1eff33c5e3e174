package scheduler

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/spec"
)

// Rebalance returns the successors for the fewest moves that give a service
// its best balance. Once they are assigned, Schedule removes those they replace.
func Rebalance(in Input, service string) ([]spec.Daemon, error) {
	p, err := newFleet(in).plannerOf(service)
	switch {
	case err != nil:
		return nil, err
	case p.stateful:
		return nil, fmt.Errorf("%s is stateful, so its daemons stay with their data", service)
	case p.svc.Unmanaged:
		return nil, fmt.Errorf("%s is unmanaged", service)
	case slices.ContainsFunc(Schedule(in).For(service).Steps, func(s Step) bool { return s.Action != Update }):
		return nil, fmt.Errorf("%s is still adding or removing daemons", service)
	}
	p.findMisplaced()
	p.view.catchUp()
	seats := make([]*seat, len(p.machines))
	for i, m := range p.machines {
		seats[i] = p.seatOn(m)
	}
	target := p.bestLayout(seats)

	var movers []*tenant
	for _, s := range seats {
		for s.count > target.counts[s.index] {
			free := slices.DeleteFunc(slices.Clone(s.tenants), func(t *tenant) bool { return t.of != p || t.leaving || p.fixed(t) })
			t := slices.MinFunc(free, p.goesBefore)
			t.depart()
			movers = append(movers, t)
		}
	}
	var successors []spec.Daemon
	for _, t := range movers {
		p.view.catchUp()
		short := slices.DeleteFunc(slices.Clone(seats), func(s *seat) bool { return s.count >= target.counts[s.index] })
		to := slices.MinFunc(short, func(a, b *seat) int { return compareSeats(a, b, t.seat) })
		successor := p.add(to, p.newcomer(to, t.Ordinal, t.GivenName), "rebalanced from "+t.Host, nil)
		if successor.waitsFor != nil {
			return nil, fmt.Errorf("%s has to be gone from %s first", successor.waitsFor.Name, to.Name)
		}
		successors = append(successors, successor.Daemon.Daemon)
	}
	return successors, nil
}

// compareSeats is the order of a chooser, for seats that need not fit.
func compareSeats(a, b, from *seat) int {
	if order := cmp.Compare(a.count, b.count); order != 0 {
		return order
	}
	if from != nil && (a.rack == from.rack) != (b.rack == from.rack) {
		return trueFirst(a.rack == from.rack, b.rack == from.rack)
	}
	return compareBids(bid{a.site, a.cell}, bid{b.site, b.cell})
}

// fixed daemons are pinned, could not be stopped, or have nowhere to go, as has the excess over a cap beside them.
func (p *planner) fixed(t *tenant) bool {
	over := func(count, limit int) bool { return limit > 0 && count > limit }
	return t.Pinned || t.seat.Unavailable != "" || t.seat.Status == inventory.Maintenance || !t.mayStay() ||
		over(t.seat.count, p.hostLimit()) || over(t.seat.rack.count, p.placement.MaxPerRack)
}

// bestLayout tries, under strict spread, each count that the emptiest rack could have.
func (p *planner) bestLayout(seats []*seat) *layout {
	room := make([]int, len(seats))
	for i, s := range seats {
		room[i] = p.room(s)
	}
	var best *layout
	if p.placement.Spread == spec.Strict {
		for floor := len(p.live) / max(len(p.counted), 1); floor >= 0; floor-- {
			if l := p.fill(seats, room, floor, floor+p.placement.AllowedSkew()); l != nil && (best == nil || l.cost().less(best.cost())) {
				best = l
			}
		}
	} else {
		best = p.fill(seats, room, 0, math.MaxInt)
	}
	return cmp.Or(best, p.layoutOf(seats, staying))
}

// fill deals out the daemons that may move, and returns nil if the racks cannot all be within floor and ceiling.
func (p *planner) fill(seats []*seat, room []int, floor, ceiling int) *layout {
	l := p.layoutOf(seats, p.fixed)
	l.least, l.most = slices.Clone(l.counts), room
	l.floor, l.ceiling = floor, min(ceiling, cmp.Or(p.placement.MaxPerRack, ceiling))
	for _, t := range p.live {
		if !p.fixed(t) && !l.deal() {
			return nil
		}
	}
	if slices.ContainsFunc(slices.Collect(maps.Values(p.racks)), func(r *rack) bool { return l.short(r) || l.racks[r] > ceiling }) {
		return nil
	}
	return l
}

func (p *planner) layoutOf(seats []*seat, include func(*tenant) bool) *layout {
	l := &layout{
		seats:  slices.SortedFunc(slices.Values(seats), func(a, b *seat) int { return compareSeats(a, b, nil) }),
		counts: make([]int, len(seats)), racks: map[*rack]int{}, datacenters: map[*int]int{},
	}
	for _, t := range p.live {
		if _, known := p.byName[t.Host]; known && include(t) {
			l.put(t.seat, 1)
		}
	}
	return l
}

// room is the most daemons that the seat could end up with.
func (p *planner) room(s *seat) int {
	if !s.isOpen() || p.rival(s.machine, func(t *tenant) bool { return t.of != p && staying(t) }) != nil ||
		p.placement.Spread == spec.Strict && !s.racked {
		return s.count
	}
	limit := cmp.Or(p.hostLimit(), len(p.live))
	if len(p.ports) == 0 {
		return limit
	}
	tenants, room := s.tenants, s.count
	defer func() { s.tenants = tenants }()
	for slot, why := p.freeSlot(s.machine); why.none() && room < limit; slot, why = p.freeSlot(s.machine) {
		s.tenants = append(slices.Clip(s.tenants), &tenant{Daemon: &Daemon{Daemon: spec.Daemon{Slot: slot}}, of: p})
		room++
	}
	return room
}
