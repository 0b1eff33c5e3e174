package scheduler

import (
	"cmp"
	"slices"

	"github.com/orchd/orchd/internal/inventory"
)

// rackSize is a rack's matching hosts, and the daemons of any service on them.
type rackSize struct {
	hosts   int
	daemons int
}

// chooseHost picks the host for one more daemon, or nil if none fits. A daemon
// that moves away from a host keeps its rack if it can.
func (p *planner) chooseHost(from *Host) *Host {
	var emptiest []*Host
	sizes := map[inventory.RackID]rackSize{}
	for _, h := range p.hosts {
		if p.whyNotStay(h) == "" && p.hasDefaultLabel(h) {
			size := sizes[h.RackID()]
			sizes[h.RackID()] = rackSize{hosts: size.hosts + 1, daemons: size.daemons + p.load[h.Name]}
		}
		switch {
		case h == from || p.whyNotChosen(h) != "":
		case len(emptiest) == 0 || p.spread.onHost(h) == p.spread.onHost(emptiest[0]):
			emptiest = append(emptiest, h)
		case p.spread.onHost(h) < p.spread.onHost(emptiest[0]):
			emptiest = append(emptiest[:0], h)
		}
	}
	if len(emptiest) == 0 {
		return nil
	}
	sameRack := func(h *Host) bool { return from != nil && h.RackID() == from.RackID() }
	return slices.MinFunc(emptiest, func(a, b *Host) int {
		return cmp.Or(trueFirst(sameRack(a), sameRack(b)), p.compareRacks(a, b, sizes), p.compareHosts(a, b))
	})
}

func (p *planner) compareRacks(a, b *Host, sizes map[inventory.RackID]rackSize) int {
	sizeA, sizeB := sizes[a.RackID()], sizes[b.RackID()]
	return cmp.Or(
		cmp.Compare(p.spread.inRack(a), p.spread.inRack(b)),
		cmp.Compare(p.spread.inDatacenter(a), p.spread.inDatacenter(b)),
		cmp.Compare(p.spread.lastTurn(a), p.spread.lastTurn(b)),
		cmp.Compare(sizeA.daemons*sizeB.hosts, sizeB.daemons*sizeA.hosts), // daemons per host, without division
		cmp.Compare(sizeB.hosts, sizeA.hosts),
		a.RackID().Compare(b.RackID()),
	)
}

func (p *planner) compareHosts(a, b *Host) int {
	return cmp.Or(
		cmp.Compare(len(a.TaintsWith(inventory.PreferNoSchedule)), len(b.TaintsWith(inventory.PreferNoSchedule))),
		cmp.Compare(p.load[a.Name], p.load[b.Name]),
		cmp.Compare(a.Name, b.Name),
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
