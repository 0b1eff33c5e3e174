package scheduler

import (
	"cmp"
	"fmt"
	"slices"
)

// findMisplaced works out which daemons may not stay: by their host alone, and then as the excess over a cap.
func (p *planner) findMisplaced() {
	avoided := p.avoidedNeighbours()
	for _, alloc := range p.live {
		switch cand := alloc.candidate; {
		case !cand.notStay.none():
			alloc.misplaced = cand.notStay.one
		case alloc.Lost:
			alloc.misplaced = "has been unreachable for longer than replace_after"
		case !alloc.Installed && !p.view.whyUnsuited(cand.Host).none():
			alloc.misplaced = p.view.whyUnsuited(cand.Host).one
		case avoided[cand] != nil:
			alloc.misplaced = "has a daemon of " + avoided[cand].Service + ", which it avoids"
		default:
			alloc.misplaced = ""
		}
	}
	if limit := p.hostLimit(); limit > 0 {
		markExcess(p, limit, fmt.Sprintf("has more than its limit of %d", limit), func(cand *candidate) (*candidate, int) { return cand, cand.count })
	}
	if limit := p.placement.MaxPerRack; limit > 0 {
		markExcess(p, limit, "is in a rack that is over max_per_rack", func(cand *candidate) (*rackCount, int) { return cand.rack, cand.rack.count })
	}
}

// avoidedNeighbours returns, for each host, the first daemon there of another service that this one avoids.
func (p *planner) avoidedNeighbours() map[*candidate]*allocation {
	if len(p.placement.Avoid) == 0 {
		return nil
	}
	isAvoided := func(alloc *allocation) bool { return alloc.planner != p && staying(alloc) && p.avoids(alloc) }
	avoided := map[*candidate]*allocation{}
	for _, cand := range p.candidates {
		if i := slices.IndexFunc(cand.allocations, isAvoided); i >= 0 {
			avoided[cand] = cand.allocations[i]
		}
	}
	return avoided
}

// hostLimit is the cap on a host, or 1 for a service that avoids itself.
func (p *planner) hostLimit() int {
	if slices.Contains(p.placement.Avoid, p.name) {
		return 1
	}
	return p.hostCap
}

// markExcess marks as misplaced the daemons that a host or rack has over the limit: those that a shrink would take first.
func markExcess[Group comparable](p *planner, limit int, why string, groupOf func(*candidate) (_ Group, count int)) {
	groups := map[Group][]*allocation{}
	for _, alloc := range p.live {
		if group, count := groupOf(alloc.candidate); count > limit && alloc.mayStay() {
			groups[group] = append(groups[group], alloc)
		}
	}
	for _, group := range groups {
		if len(group) <= limit {
			continue
		}
		// The departures only find the order, so each is undone.
		for _, alloc := range p.departFirst(group, len(group)-limit) {
			alloc.arrive()
			alloc.misplaced = why
		}
	}
}

// movable is false once a daemon may have data that its successor would lack, and for one that this plan has just placed.
// A member is never moved for the loss of its host: only an operator can tell that it is gone for good.
func (p *planner) movable(alloc *allocation) bool {
	tiedToHost := p.stateful && alloc.Introduced() && (!p.copiesData || alloc.Lost)
	return alloc.ID != 0 && !tiedToHost
}

// moveMisplaced first moves the daemons that can keep their rack. The others go
// one at a time, since each that finds no host still counts where it is.
func (p *planner) moveMisplaced() (moved bool) {
	p.findMisplaced()
	defer p.stopChoosing()
	var movers, others []*allocation
	for _, alloc := range p.live {
		if !alloc.mayStay() && p.movable(alloc) {
			movers = append(movers, alloc)
			alloc.depart()
		}
	}
	for _, alloc := range movers {
		if to := p.chooseCandidate(alloc.candidate); to != nil && to.rack == alloc.candidate.rack {
			p.move(alloc, to)
			moved = true
		} else {
			others = append(others, alloc)
		}
	}
	for _, alloc := range others {
		alloc.arrive()
	}
	for _, alloc := range others {
		alloc.depart()
		if to := p.chooseCandidate(alloc.candidate); to != nil {
			p.move(alloc, to)
			moved = true
		} else {
			alloc.arrive()
		}
	}
	p.live = slices.DeleteFunc(p.live, leaving)
	return moved
}

// move plans a successor on another host, and the daemon's removal. The daemon has to have departed already.
func (p *planner) move(alloc *allocation, to *candidate) {
	if p.callOffMove(alloc, to) {
		return
	}
	reason := fmt.Sprintf("moved from %s, which %s", alloc.Host, alloc.misplaced)
	successor := p.add(to, p.newDaemon(to, alloc.Ordinal, alloc.GivenName), reason, nil)
	p.remove(alloc, "moves to "+to.Name, successor)
}

// callOffMove keeps the daemon that this one was to succeed, if that is still on the chosen host and has its ports.
// A new one there would wait for it to leave, and it for the new one to be ready.
func (p *planner) callOffMove(alloc *allocation, to *candidate) bool {
	i := slices.IndexFunc(p.outgoing, func(other *allocation) bool { return other.Ordinal == alloc.Ordinal && other.candidate == to })
	if i < 0 {
		return false
	}
	predecessor := p.outgoing[i]
	if holder, _ := p.portHolder(to.machine, predecessor.Slot, staying); holder != nil {
		return false
	}
	p.outgoing = slices.Delete(p.outgoing, i, i+1)
	p.live = append(p.live, predecessor)
	predecessor.arrive()
	p.remove(alloc, "stays on "+to.Name, predecessor)
	return true
}

// finishMoves removes the daemons that earlier plans gave a successor. The live ones have to be in order.
func (p *planner) finishMoves() {
	for _, alloc := range p.outgoing {
		if i, found := slices.BinarySearchFunc(p.live, alloc, byOrdinal); found {
			p.remove(alloc, "moves to "+p.live[i].Host, p.live[i])
		} else {
			p.remove(alloc, "surplus", nil)
		}
	}
}

func byOrdinal(a, b *allocation) int { return cmp.Compare(a.Ordinal, b.Ordinal) }
