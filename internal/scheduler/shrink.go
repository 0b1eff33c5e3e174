package scheduler

import (
	"cmp"
	"slices"
)

func (p *planner) shrink() {
	for len(p.live) > p.plan.Wanted {
		if p.misplaced == nil {
			p.findMisplaced()
		}
		t := slices.MinFunc(p.live, p.goesBefore)
		t.depart()
		p.remove(t, "surplus", nil)
	}
}

// goesBefore orders daemons by how little their loss costs.
func (p *planner) goesBefore(a, b *tenant) int {
	// With daemons on every host, one that is within its host's share would only be put back.
	if p.placement.OnEveryHost() && p.overShare(a.seat) != p.overShare(b.seat) {
		return trueFirst(p.overShare(a.seat), p.overShare(b.seat))
	}
	return cmp.Or(
		trueFirst(!a.Installed, !b.Installed),
		trueFirst(a.Unwanted, b.Unwanted),
		trueFirst(!p.misplaced[a].none(), !p.misplaced[b].none()),
		trueFirst(!a.Healthy || a.seat.Unavailable != "", !b.Healthy || b.seat.Unavailable != ""),
		trueFirst(!a.Active, !b.Active),
		cmp.Compare(b.seat.count, a.seat.count),
		cmp.Compare(len(b.seat.rack.ordinals), len(a.seat.rack.ordinals)),
		cmp.Compare(*b.seat.datacenter, *a.seat.datacenter),
		trueFirst(!a.Pinned, !b.Pinned),
		cmp.Compare(b.Ordinal, a.Ordinal),
	)
}

func (p *planner) overShare(s *seat) bool {
	return !s.notStay.none() || s.count > p.placement.PerHost()
}
