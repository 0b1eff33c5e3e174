package scheduler

import (
	"cmp"
	"fmt"
	"slices"
)

// findMisplaced works out which daemons may not stay: by their host alone, and then as the excess over a cap.
func (p *planner) findMisplaced() {
	avoided := p.avoidedNeighbours()
	for _, t := range p.live {
		switch s := t.seat; {
		case !s.notStay.none():
			t.misplaced = s.notStay.one
		case t.Lost:
			t.misplaced = "has been unreachable for longer than replace_after"
		case !t.Installed && slices.Contains(s.Lacks, p.svc.Program):
			t.misplaced = lacksProgram(p.svc.Program).one
		case avoided[s] != nil:
			t.misplaced = "has a daemon of " + avoided[s].Service + ", which it avoids"
		default:
			t.misplaced = ""
		}
	}
	if limit := p.hostLimit(); limit > 0 {
		markExcess(p, limit, fmt.Sprintf("has more than its limit of %d", limit), func(s *seat) (*seat, int) { return s, s.count })
	}
	if limit := p.placement.MaxPerRack; limit > 0 {
		markExcess(p, limit, "is in a rack that is over max_per_rack", func(s *seat) (*rack, int) { return s.rack, s.rack.count })
	}
}

// avoidedNeighbours has, for each seat, the first daemon there of another service that this one avoids.
func (p *planner) avoidedNeighbours() map[*seat]*tenant {
	if len(p.placement.Avoid) == 0 {
		return nil
	}
	avoided := map[*seat]*tenant{}
	for _, s := range p.seats {
		if i := slices.IndexFunc(s.tenants, func(t *tenant) bool { return t.of != p && staying(t) && p.avoids(t) }); i >= 0 {
			avoided[s] = s.tenants[i]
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

// markExcess marks what each group has over the limit, in the order of a shrink.
func markExcess[Group comparable](p *planner, limit int, why string, groupOf func(*seat) (_ Group, count int)) {
	groups := map[Group][]*tenant{}
	for _, t := range p.live {
		if group, count := groupOf(t.seat); count > limit && t.mayStay() {
			groups[group] = append(groups[group], t)
		}
	}
	for _, group := range groups {
		if len(group) <= limit {
			continue
		}
		for _, t := range p.departFirst(group, len(group)-limit) {
			t.arrive()
			t.misplaced = why
		}
	}
}

// movable is false once a daemon may have data, and for one that this plan has just placed.
func (p *planner) movable(t *tenant) bool {
	return t.ID != 0 && (!p.stateful || !t.Introduced())
}

// moveMisplaced first moves the daemons that can keep their rack. The others go
// one at a time, since each that finds no host still counts where it is.
func (p *planner) moveMisplaced() (moved bool) {
	p.findMisplaced()
	defer p.stopChoosing()
	var movers, others []*tenant
	for _, t := range p.live {
		if !t.mayStay() && p.movable(t) {
			movers = append(movers, t)
			t.depart()
		}
	}
	for _, t := range movers {
		if to := p.chooseSeat(t.seat); to != nil && to.rack == t.seat.rack {
			p.move(t, to)
			moved = true
		} else {
			others = append(others, t)
		}
	}
	for _, t := range others {
		t.arrive()
	}
	for _, t := range others {
		t.depart()
		if to := p.chooseSeat(t.seat); to != nil {
			p.move(t, to)
			moved = true
		} else {
			t.arrive()
		}
	}
	p.live = slices.DeleteFunc(p.live, leaving)
	return moved
}

// move is for a daemon that has departed its seat.
func (p *planner) move(t *tenant, to *seat) {
	reason := fmt.Sprintf("moved from %s, which %s", t.Host, t.misplaced)
	successor := p.add(to, p.newcomer(to, t.Ordinal, t.GivenName), reason, nil)
	p.remove(t, "moves to "+to.Name, successor)
}

// finishMoves removes the daemons that earlier plans gave a successor. The live ones have to be in order.
func (p *planner) finishMoves() {
	for _, t := range p.outgoing {
		if i, found := slices.BinarySearchFunc(p.live, t, byOrdinal); found {
			p.remove(t, "moves to "+p.live[i].Host, p.live[i])
		} else {
			p.remove(t, "surplus", nil)
		}
	}
}

func byOrdinal(a, b *tenant) int { return cmp.Compare(a.Ordinal, b.Ordinal) }
