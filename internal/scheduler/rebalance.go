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
	candidates := make([]*candidate, len(p.machines))
	for i, m := range p.machines {
		candidates[i] = p.candidateOn(m)
	}
	target := p.bestLayout(candidates)

	mayNotMove := func(alloc *allocation) bool { return alloc.planner != p || alloc.leaving || p.fixed(alloc) }
	var movers []*allocation
	for _, cand := range candidates {
		for cand.count > target.counts[cand.index] {
			free := slices.DeleteFunc(slices.Clone(cand.allocations), mayNotMove)
			alloc := slices.MinFunc(free, p.goesBefore)
			alloc.depart()
			movers = append(movers, alloc)
		}
	}
	var successors []spec.Daemon
	for _, alloc := range movers {
		p.view.catchUp()
		short := slices.DeleteFunc(slices.Clone(candidates), func(cand *candidate) bool { return cand.count >= target.counts[cand.index] })
		to := slices.MinFunc(short, func(a, b *candidate) int { return compareCandidates(a, b, alloc.candidate) })
		successor := p.add(to, p.newDaemon(to, alloc.Ordinal, alloc.GivenName), "rebalanced from "+alloc.Host, nil)
		if successor.waitsFor != nil {
			return nil, fmt.Errorf("%s has to be gone from %s first", successor.waitsFor.Name, to.Name)
		}
		successors = append(successors, successor.Daemon.Daemon)
	}
	return successors, nil
}

// compareCandidates is the order of a chooser, for candidates that need not fit.
func compareCandidates(a, b, from *candidate) int {
	if order := cmp.Compare(a.count, b.count); order != 0 {
		return order
	}
	if from != nil && (a.rack == from.rack) != (b.rack == from.rack) {
		return trueFirst(a.rack == from.rack, b.rack == from.rack)
	}
	return compareOffers(offer{a.viewHost, a.classCount}, offer{b.viewHost, b.classCount})
}

// fixed reports whether a rebalance has to leave the daemon where it is.
func (p *planner) fixed(alloc *allocation) bool {
	over := func(count, limit int) bool { return limit > 0 && count > limit }
	cand := alloc.candidate
	cannotStop := cand.Unavailable != "" || cand.Status == inventory.Maintenance
	// No move is planned, so a misplaced daemon has nowhere to go. Nor have those that share an exceeded cap with it.
	overCap := over(cand.count, p.hostLimit()) || over(cand.rack.count, p.placement.MaxPerRack)
	return alloc.Pinned || cannotStop || !alloc.mayStay() || overCap
}

// bestLayout tries, under strict spread, each count that the emptiest rack could have.
func (p *planner) bestLayout(candidates []*candidate) *layout {
	room := make([]int, len(candidates))
	for i, cand := range candidates {
		room[i] = p.room(cand)
	}
	var best *layout
	if p.placement.Spread == spec.Strict {
		for floor := len(p.live) / max(len(p.counted), 1); floor >= 0; floor-- {
			l := p.fill(candidates, room, floor, floor+p.placement.AllowedSkew())
			if l != nil && (best == nil || l.cost().less(best.cost())) {
				best = l
			}
		}
	} else {
		best = p.fill(candidates, room, 0, math.MaxInt)
	}
	return cmp.Or(best, p.layoutOf(candidates, staying))
}

// fill lays out the daemons that may move, and returns nil if the racks cannot all be within floor and ceiling.
func (p *planner) fill(candidates []*candidate, room []int, floor, ceiling int) *layout {
	l := p.layoutOf(candidates, p.fixed)
	l.least = slices.Clone(l.counts)
	l.most = room
	l.floor = floor
	l.ceiling = min(ceiling, cmp.Or(p.placement.MaxPerRack, ceiling))
	for _, alloc := range p.live {
		if !p.fixed(alloc) && !l.addDaemon() {
			return nil
		}
	}
	if slices.ContainsFunc(slices.Collect(maps.Values(p.racks)), func(r *rackCount) bool { return l.short(r) || l.racks[r] > ceiling }) {
		return nil
	}
	return l
}

func (p *planner) layoutOf(candidates []*candidate, include func(*allocation) bool) *layout {
	l := &layout{
		candidates:  slices.SortedFunc(slices.Values(candidates), func(a, b *candidate) int { return compareCandidates(a, b, nil) }),
		counts:      make([]int, len(candidates)),
		racks:       map[*rackCount]int{},
		datacenters: map[*int]int{},
	}
	for _, alloc := range p.live {
		if _, known := p.byName[alloc.Host]; known && include(alloc) {
			l.put(alloc.candidate, 1)
		}
	}
	return l
}

// room is the most daemons that the host could end up with.
func (p *planner) room(cand *candidate) int {
	ofAnotherService := func(alloc *allocation) bool { return alloc.planner != p && staying(alloc) }
	needsRack := p.placement.Spread == spec.Strict && !cand.racked
	sysctlRival, _ := p.sysctlRival(cand.machine, staying)
	if !cand.isOpen() || p.rival(cand.machine, ofAnotherService) != nil || sysctlRival != nil || needsRack {
		return cand.count
	}
	limit := min(cmp.Or(p.hostLimit(), len(p.live)), cand.count+p.timesFitting(cand.machine))
	if len(p.ports) == 0 {
		return limit
	}
	// Count the free slots by filling each with a placeholder, and then take the placeholders away.
	allocations := cand.allocations
	room := cand.count
	defer func() { cand.allocations = allocations }()
	for slot, why := p.freeSlot(cand.machine); why.none() && room < limit; slot, why = p.freeSlot(cand.machine) {
		cand.allocations = append(slices.Clip(cand.allocations), &allocation{Daemon: &Daemon{Daemon: spec.Daemon{Slot: slot}}, planner: p})
		room++
	}
	return room
}
