package scheduler

import (
	"fmt"
	"slices"
)

// findMisplaced works out which daemons may not stay: by their host alone, and then as the excess over a cap.
func (p *planner) findMisplaced() {
	p.misplaced = map[*tenant]obstacle{}
	for _, t := range p.live {
		s := t.seat
		if i := slices.IndexFunc(s.tenants, func(other *tenant) bool { return other != t && staying(other) && p.avoids(other) && other.of != p }); i >= 0 {
			p.misplaced[t] = has("a daemon of "+s.tenants[i].Service+", which it avoids", "")
		}
		if !t.Installed && slices.Contains(s.Lacks, p.svc.Program) {
			p.misplaced[t] = lacksProgram(p.svc.Program)
		}
		if t.Lost {
			p.misplaced[t] = has("been unreachable for longer than replace_after", "")
		}
		if !s.notStay.none() {
			p.misplaced[t] = s.notStay
		}
	}
	limit := p.hostLimit()
	markExcess(p, limit, has(fmt.Sprintf("more than its limit of %d", limit), ""), func(t *tenant) *seat { return t.seat })
	markExcess(p, p.placement.MaxPerRack, is("in a rack that is over max_per_rack", ""), func(t *tenant) *rack { return t.seat.rack })
}

// hostLimit is the cap on a host, or 1 for a service that avoids itself.
func (p *planner) hostLimit() int {
	if slices.Contains(p.placement.Avoid, p.name) {
		return 1
	}
	return p.hostCap
}

// markExcess marks what each group has over the limit, in the order of a shrink.
func markExcess[Group comparable](p *planner, limit int, why obstacle, groupOf func(*tenant) Group) {
	if limit == 0 {
		return
	}
	groups := map[Group][]*tenant{}
	for _, t := range p.live {
		if _, misplaced := p.misplaced[t]; !misplaced {
			groups[groupOf(t)] = append(groups[groupOf(t)], t)
		}
	}
	for _, group := range groups {
		var excess []*tenant
		for len(group) > limit {
			t := slices.MinFunc(group, p.goesBefore)
			group, excess = slices.DeleteFunc(group, func(other *tenant) bool { return other == t }), append(excess, t)
			t.depart()
		}
		for _, t := range excess {
			t.arrive()
			p.misplaced[t] = why
		}
	}
}

// movable is false once a daemon may have data, and for one that this plan has just placed.
func (p *planner) movable(t *tenant) bool {
	return t.ID != 0 && (!p.svc.Generic().Stateful || !t.Introduced())
}

// moveMisplaced first moves the daemons that can keep their rack. The others go
// one at a time, since each that finds no host still counts where it is.
func (p *planner) moveMisplaced() (moved bool) {
	p.findMisplaced()
	p.weighRacks()
	var movers, others []*tenant
	for _, t := range p.live {
		if _, misplaced := p.misplaced[t]; misplaced && p.movable(t) {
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
	return moved
}

// move is for a daemon that has departed its seat.
func (p *planner) move(t *tenant, to *seat) {
	reason := fmt.Sprintf("moved from %s, which %s", t.Host, p.misplaced[t].one)
	successor := p.add(to, p.newcomer(to, t.Ordinal, t.GivenName), reason, nil)
	p.remove(t, "moves to "+to.Name, &successor)
}

// finishMoves removes the daemons that earlier plans gave a successor.
func (p *planner) finishMoves() {
	for _, t := range p.outgoing {
		step := Step{Action: Remove, Daemon: t.Daemon.Daemon, Reason: "surplus"}
		if i := slices.IndexFunc(p.live, func(l *tenant) bool { return l.Ordinal == t.Ordinal }); i >= 0 {
			step.Reason, step.Successor = "moves to "+p.live[i].Host, &p.live[i].Daemon.Daemon
		}
		p.step(step)
	}
}
