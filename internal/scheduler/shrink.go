package scheduler

import (
	"cmp"
	"slices"
)

func (p *planner) shrink() {
	surplus := len(p.live) - p.plan.Wanted
	if surplus <= 0 {
		return
	}
	p.findMisplaced()
	for _, t := range p.departFirst(p.live, surplus) {
		p.remove(t, "surplus", nil)
	}
	p.live = slices.DeleteFunc(p.live, leaving)
}

// leaver is a daemon in line to leave its seat.
type leaver struct {
	*tenant
	// listed breaks a tie between two daemons of one ordinal.
	listed int
	// place is its seat's in the bracket of its cell, and next is the one behind it on that seat.
	place int
	next  *leaver
}

// departFirst has so many of the group depart, each the first by goesBefore at
// its turn. No departure changes the order within a seat, so each seat has a
// line, and only the heads of the lines compete.
func (p *planner) departFirst(group []*tenant, count int) []*tenant {
	order := func(a, b *leaver) int {
		return cmp.Or(p.goesBefore(a.tenant, b.tenant), cmp.Compare(a.listed, b.listed))
	}
	var cells []*cell
	heads := map[*cell][]*leaver{}
	for _, line := range linesOf(group) {
		slices.SortFunc(line, order)
		c := line[0].seat.cell
		for i, l := range line {
			if l.place = len(heads[c]); i > 0 {
				line[i-1].next = l
			}
		}
		if heads[c] = append(heads[c], line[0]); len(heads[c]) == 1 {
			cells = append(cells, c)
		}
	}
	brackets := make(map[*cell]*bracket[*leaver], len(cells))
	for _, c := range cells {
		brackets[c] = newBracket(heads[c], order)
	}
	all := newLeague(cells, func(c *cell) *leaver { return brackets[c].winner() }, order)
	departed := make([]*tenant, count)
	for i := range departed {
		first := all.winner()
		departed[i] = first.tenant
		first.depart()
		brackets[first.seat.cell].set(first.place, first.next)
		all.update(first.seat.cell)
	}
	return departed
}

func linesOf(group []*tenant) map[*seat][]*leaver {
	leavers, lines := make([]leaver, len(group)), map[*seat][]*leaver{}
	for i, t := range group {
		leavers[i] = leaver{tenant: t, listed: i}
		lines[t.seat] = append(lines[t.seat], &leavers[i])
	}
	return lines
}

// goesBefore orders daemons by how little their loss costs.
func (p *planner) goesBefore(a, b *tenant) int {
	x, y := a.seat, b.seat
	switch {
	// With daemons on every host, one that is within its host's share would only be put back.
	case p.onEveryHost && p.overShare(x) != p.overShare(y):
		return trueFirst(p.overShare(x), p.overShare(y))
	case a.Installed != b.Installed:
		return trueFirst(!a.Installed, !b.Installed)
	case a.Unwanted != b.Unwanted:
		return trueFirst(a.Unwanted, b.Unwanted)
	case a.mayStay() != b.mayStay():
		return trueFirst(!a.mayStay(), !b.mayStay())
	case a.ailing() != b.ailing():
		return trueFirst(a.ailing(), b.ailing())
	case a.Active != b.Active:
		return trueFirst(!a.Active, !b.Active)
	case x.count != y.count:
		return cmp.Compare(y.count, x.count)
	case x.rack.count != y.rack.count:
		return cmp.Compare(y.rack.count, x.rack.count)
	case *x.datacenter != *y.datacenter:
		return cmp.Compare(*y.datacenter, *x.datacenter)
	case a.Pinned != b.Pinned:
		return trueFirst(!a.Pinned, !b.Pinned)
	}
	return cmp.Compare(b.Ordinal, a.Ordinal)
}

func (t *tenant) ailing() bool { return !t.Healthy || t.seat.Unavailable != "" }

func (p *planner) overShare(s *seat) bool {
	return !s.notStay.none() || s.count > p.placement.PerHost()
}
