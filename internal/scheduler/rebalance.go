package scheduler

import (
	"cmp"
	"fmt"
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
	case p.svc.Generic().Stateful:
		return nil, fmt.Errorf("%s is stateful, so its daemons stay with their data", service)
	case p.svc.Unmanaged:
		return nil, fmt.Errorf("%s is unmanaged", service)
	case slices.ContainsFunc(Schedule(in).For(service).Steps, func(s Step) bool { return s.Action != Update }):
		return nil, fmt.Errorf("%s is still adding or removing daemons", service)
	}
	p.findMisplaced()
	p.weighRacks()
	target := p.bestLayout()

	var movers []*tenant
	for _, s := range p.seats {
		for s.count > target.counts[s.index] {
			free := slices.DeleteFunc(slices.Clone(s.tenants), func(t *tenant) bool { return t.of != p || t.leaving || p.fixed(t) })
			t := slices.MinFunc(free, p.goesBefore)
			t.depart()
			movers = append(movers, t)
		}
	}
	var successors []spec.Daemon
	for _, t := range movers {
		short := slices.DeleteFunc(slices.Clone(p.seats), func(s *seat) bool { return s.count >= target.counts[s.index] })
		to := slices.MinFunc(short, func(a, b *seat) int { return compareSeats(a, b, t.seat) })
		successors = append(successors, p.add(to, p.newcomer(to, t.Ordinal, t.GivenName), "rebalanced from "+t.Host, nil))
		if waitsFor := p.plan.Steps[len(p.plan.Steps)-1].WaitsFor; waitsFor != nil {
			return nil, fmt.Errorf("%s has to be gone from %s first", waitsFor.Name, to.Name)
		}
	}
	return successors, nil
}

// fixed daemons are pinned, have nowhere to go, or could not be stopped.
func (p *planner) fixed(t *tenant) bool {
	return t.Pinned || !p.misplaced[t].none() || t.seat.Unavailable != "" || t.seat.Status == inventory.Maintenance
}

// cost is compared part by part: daemons off the default label, the sums of
// squared counts per host, rack and datacenter, and moves.
type cost [5]int

func (c cost) less(other cost) bool { return slices.Compare(c[:], other[:]) < 0 }

// layout is a number of daemons for each seat.
type layout struct {
	counts      []int
	racks       map[*rack]int
	datacenters map[*int]int
	cost        cost
}

// price is what one more daemon on the seat adds to the cost.
func (l *layout) price(s *seat) cost {
	c := cost{0, 2*l.counts[s.index] + 1, 2*l.racks[s.rack] + 1, 2*l.datacenters[s.datacenter] + 1, 0}
	if !s.labelled {
		c[0] = 1
	}
	if l.counts[s.index] >= s.count {
		c[4] = 1
	}
	return c
}

func (l *layout) put(s *seat) {
	for i, part := range l.price(s) {
		l.cost[i] += part
	}
	l.counts[s.index]++
	l.racks[s.rack]++
	l.datacenters[s.datacenter]++
}

func (p *planner) layoutOf(include func(*tenant) bool) *layout {
	l := &layout{counts: make([]int, len(p.seats)), racks: map[*rack]int{}, datacenters: map[*int]int{}}
	for _, t := range p.live {
		if _, known := p.byName[t.Host]; known && include(t) {
			l.put(t.seat)
		}
	}
	return l
}

// bestLayout tries, under strict spread, each count that the emptiest rack could have.
func (p *planner) bestLayout() *layout {
	room := make([]int, len(p.seats))
	for i, s := range p.seats {
		room[i] = p.room(s)
	}
	var best *layout
	if p.placement.Spread == spec.Strict {
		counted := len(slices.DeleteFunc(slices.Clone(p.racks), func(r *rack) bool { return !r.counted }))
		for floor := len(p.live) / max(counted, 1); floor >= 0; floor-- {
			if l := p.fill(room, floor, floor+p.maxSkew()); l != nil && (best == nil || l.cost.less(best.cost)) {
				best = l
			}
		}
	} else {
		best = p.fill(room, 0, math.MaxInt)
	}
	return cmp.Or(best, p.layoutOf(staying))
}

// room is the most daemons that the seat could end up with.
func (p *planner) room(s *seat) int {
	if !s.labelled || !s.notReceive.none() || p.rival(s, func(t *tenant) bool { return t.of != p && staying(t) }) != nil ||
		p.placement.Spread == spec.Strict && !s.rack.named {
		return s.count
	}
	limit := cmp.Or(p.hostCap, len(p.live))
	if slices.Contains(p.placement.Avoid, p.name) {
		limit = 1
	}
	if len(p.ports) == 0 {
		return limit
	}
	tenants, room := s.tenants, s.count
	defer func() { s.tenants = tenants }()
	for slot, why := p.freeSlot(s, staying); why.none() && room < limit; slot, why = p.freeSlot(s, staying) {
		s.tenants = append(slices.Clip(s.tenants), &tenant{Daemon: Daemon{Daemon: spec.Daemon{Slot: slot}}, of: p})
		room++
	}
	return room
}

// fill deals out the daemons that may move, each to the cheapest seat, and
// returns nil if the racks cannot all be within floor and ceiling. The cost is
// convex over nested groups, for which the cheapest step is never regretted.
func (p *planner) fill(room []int, floor, ceiling int) *layout {
	l := p.layoutOf(p.fixed)
	ceiling = min(ceiling, cmp.Or(p.placement.MaxPerRack, ceiling))
	short := func(r *rack) bool { return r.counted && l.racks[r] < floor }
	for _, t := range p.live {
		if p.fixed(t) {
			continue
		}
		var best *seat
		var bestPrice cost
		for _, s := range p.seats {
			if l.counts[s.index] >= room[s.index] || l.racks[s.rack] >= ceiling {
				continue
			}
			price := l.price(s)
			if best == nil || cmp.Or(trueFirst(short(s.rack), short(best.rack)), slices.Compare(price[:], bestPrice[:]), compareSeats(s, best, nil)) < 0 {
				best, bestPrice = s, price
			}
		}
		if best == nil {
			return nil
		}
		l.put(best)
	}
	if slices.ContainsFunc(p.racks, short) {
		return nil
	}
	return l
}
