package scheduler

import "cmp"

// chooser picks hosts for one service, while no other service changes anything.
//
// It borrows the view's queues rather than build its own: it ranks the hosts there by the service's daemons,
// and drops those that it finds not to fit. stopChoosing undoes both.
type chooser struct {
	p *planner
	// classCounts has the view's open classes.
	classCounts []*classCount
	// borrowed has the hosts that stopChoosing has to reset.
	borrowed []*viewHost
	// offers ranks the best host of each class. It is valid while the emptiest rack has least daemons,
	// since that decides which racks strict spread rules out.
	offers *classTournament[offer]
	least  int
	// barred is the host that a daemon is moving from.
	barred *viewHost
}

// offer is the best host that fits in a class. It is zero if none does.
type offer struct {
	*viewHost
	*classCount
}

// chooseCandidate picks the host for one more daemon, or returns nil if none fits.
// from is the host that the daemon moves away from, if any; it keeps that rack if it can.
// Call stopChoosing before another service changes anything.
func (p *planner) chooseCandidate(from *candidate) *candidate {
	if p.chooser == nil {
		p.chooser = newChooser(p)
	}
	c := p.chooser
	if c.offers == nil || c.least != p.levels.least {
		c.least = p.levels.least
		c.offers = newClassTournament(c.classCounts, c.offerOf, compareOffers)
	}
	if from != nil && from.isOpen() {
		c.barred = from.viewHost
		c.offers.update(from.classCount)
		defer c.unbar(from)
	}
	first := c.offers.winner()
	if first.viewHost == nil {
		return nil
	}
	// The winner settles only the rack. One that spread_by makes may span datacenters, and have a better host in another.
	best := c.bestIn(first.rack)
	if from != nil {
		if near := c.bestIn(from.rack); near != nil && near.own == best.own {
			best = near
		}
	}
	if cand, known := p.candidates[best.machine]; known {
		return cand
	}
	return p.newCandidate(best)
}

// stopChoosing gives the view's queues back as they would be with no chooser.
func (p *planner) stopChoosing() {
	if p.chooser == nil {
		return
	}
	for _, host := range p.chooser.borrowed {
		host.own = 0
		host.borrowed = false
		host.class.queue.set(host.leaf, host)
	}
	p.chooser = nil
}

func newChooser(p *planner) *chooser {
	c := &chooser{
		p:           p,
		classCounts: make([]*classCount, len(p.view.open)),
		borrowed:    make([]*viewHost, 0, len(p.view.open)),
	}
	p.view.catchUp()
	for i, class := range p.view.open {
		c.classCounts[i] = p.classCountOf(class)
	}
	for _, cand := range p.candidates {
		if cand.count > 0 && cand.isOpen() {
			c.borrow(cand.viewHost)
			cand.own = cand.count
			cand.queue.set(cand.leaf, cand.viewHost)
		}
	}
	return c
}

// borrow notes that stopChoosing has to reset the host.
func (c *chooser) borrow(host *viewHost) {
	if !host.borrowed {
		host.borrowed = true
		c.borrowed = append(c.borrowed, host)
	}
}

// reconsider ranks a host again after its count has changed. If it was dropped from its queue, catchUp puts it back.
func (c *chooser) reconsider(cand *candidate) {
	if cand.isOpen() {
		c.borrow(cand.viewHost)
		cand.own = cand.count
	}
	c.p.view.catchUp()
	c.offers.update(cand.classCount)
}

// unbar lets the barred host be chosen again.
func (c *chooser) unbar(cand *candidate) {
	c.barred = nil
	cand.queue.set(cand.leaf, cand.viewHost)
	c.offers.update(cand.classCount)
}

// offerOf returns a class's offer, and drops from its queue the better hosts that do not fit.
func (c *chooser) offerOf(class *classCount) offer {
	if !c.p.whyNotClass(class, c.least).none() {
		return offer{}
	}
	// To look through a full class costs far less than to drop each of its hosts.
	if best := class.queue.winner(); best == nil || c.p.shortageOn(best.machine) != 0 && !c.p.hasRoomIn(class.hostClass) {
		return offer{}
	}
	for host := class.queue.winner(); host != nil; host = class.queue.winner() {
		if host != c.barred && !c.p.fillsHost(host.own) && c.p.whyNotShare(host.machine).none() {
			return offer{host, class}
		}
		c.borrow(host)
		class.queue.set(host.leaf, nil)
	}
	return offer{}
}

// bestIn returns the best host that the rack's classes offer, or nil.
func (c *chooser) bestIn(rack *rackCount) (best *viewHost) {
	for _, class := range rack.classCounts {
		host := c.offers.entryOf(class).viewHost
		if host != nil && (best == nil || compareHosts(host, best) < 0) {
			best = host
		}
	}
	return best
}

// compareOffers puts first the host with the fewest of the service's daemons, then the better rack, then the better host.
func compareOffers(a, b offer) int {
	if a.own != b.own {
		return cmp.Compare(a.own, b.own)
	}
	if order := compareRacks(a.classCount, b.classCount); order != 0 {
		return order
	}
	return compareHosts(a.viewHost, b.viewHost)
}

// compareHosts orders the hosts of one rack, the best first.
func compareHosts(a, b *viewHost) int {
	switch {
	case a.own != b.own:
		return cmp.Compare(a.own, b.own)
	case a.softTaints != b.softTaints:
		return cmp.Compare(a.softTaints, b.softTaints)
	case a.preferred != b.preferred:
		return trueFirst(a.preferred, b.preferred)
	case a.load != b.load:
		return cmp.Compare(a.load, b.load)
	}
	return cmp.Compare(a.index, b.index)
}

// compareRacks orders two classes by their racks and datacenters, the best first.
func compareRacks(a, b *classCount) int {
	switch {
	case a.rack.count != b.rack.count:
		return cmp.Compare(a.rack.count, b.rack.count)
	case *a.datacenter != *b.datacenter:
		return cmp.Compare(*a.datacenter, *b.datacenter)
	case a.rack.highestOrdinal != b.rack.highestOrdinal:
		return cmp.Compare(a.rack.highestOrdinal, b.rack.highestOrdinal)
	case a.order != b.order:
		return cmp.Compare(a.order, b.order)
	}
	x, y := a.viewRack, b.viewRack
	// Fewer daemons per host comes first. The ratios are cross-multiplied, to stay in integers.
	if order := cmp.Or(cmp.Compare(x.load*y.hosts, y.load*x.hosts), cmp.Compare(y.hosts, x.hosts)); order != 0 {
		return order
	}
	return x.id.Compare(y.id)
}

// trueFirst is a comparison in which true sorts before false.
func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}
