package scheduler

import (
	"cmp"
	"slices"
)

// shrink removes the daemons that the service has beyond those it wants.
func (p *planner) shrink() {
	surplus := len(p.live) - p.plan.Wanted
	if surplus <= 0 {
		return
	}
	p.findMisplaced()
	for _, alloc := range p.departFirst(p.live, surplus) {
		p.remove(alloc, "surplus", nil)
	}
	p.live = slices.DeleteFunc(p.live, leaving)
}

// leaver is a daemon in its host's line for removal.
type leaver struct {
	*allocation
	// listed is its index in the group. It breaks a tie between two daemons of one ordinal.
	listed int
	// leaf is its host's in the tournament of that host's class.
	leaf int
	// next is the daemon behind it in the line.
	next *leaver
}

// departFirst has count daemons of the group depart, one at a time, each the first by goesBefore of those left.
// No departure changes the order within a host, so each host has a sorted line, and only the lines' heads compete.
func (p *planner) departFirst(group []*allocation, count int) []*allocation {
	order := func(a, b *leaver) int {
		return cmp.Or(p.goesBefore(a.allocation, b.allocation), cmp.Compare(a.listed, b.listed))
	}
	var classCounts []*classCount
	heads := map[*classCount][]*leaver{}
	for _, line := range linesOf(group) {
		slices.SortFunc(line, order)
		c := line[0].candidate.classCount
		for i, l := range line {
			l.leaf = len(heads[c])
			if i > 0 {
				line[i-1].next = l
			}
		}
		heads[c] = append(heads[c], line[0])
		if len(heads[c]) == 1 {
			classCounts = append(classCounts, c)
		}
	}
	tournaments := make(map[*classCount]*tournament[*leaver], len(classCounts))
	for _, c := range classCounts {
		tournaments[c] = newTournament(heads[c], order)
	}
	all := newClassTournament(classCounts, func(c *classCount) *leaver { return tournaments[c].winner() }, order)
	departed := make([]*allocation, count)
	for i := range departed {
		first := all.winner()
		departed[i] = first.allocation
		first.depart()
		tournaments[first.candidate.classCount].set(first.leaf, first.next)
		all.update(first.candidate.classCount)
	}
	return departed
}

// linesOf splits the group by host.
func linesOf(group []*allocation) map[*candidate][]*leaver {
	leavers := make([]leaver, len(group))
	lines := map[*candidate][]*leaver{}
	for i, alloc := range group {
		leavers[i] = leaver{allocation: alloc, listed: i}
		lines[alloc.candidate] = append(lines[alloc.candidate], &leavers[i])
	}
	return lines
}

// goesBefore orders daemons by how little their loss costs.
func (p *planner) goesBefore(a, b *allocation) int {
	x, y := a.candidate, b.candidate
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
	case a.unhealthy() != b.unhealthy():
		return trueFirst(a.unhealthy(), b.unhealthy())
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

func (a *allocation) unhealthy() bool { return !a.Healthy || a.candidate.Unavailable != "" }

// overShare reports whether a service that runs on every host has more daemons on this one than it wants there.
func (p *planner) overShare(cand *candidate) bool {
	return !cand.notStay.none() || cand.count > p.placement.PerHost()
}
