package scheduler

import "cmp"

// chooser picks hosts for one service, while no other changes anything. It
// borrows the view's queues: it ranks the hosts there by the service's own
// daemons, drops those that it finds not to fit, and undoes both when it closes.
type chooser struct {
	p        *planner
	cells    []*cell
	borrowed []*site
	// bids are those that hold if the emptiest rack has least daemons.
	bids  *league[bid]
	least int
	// barred is the host that a daemon is moving from.
	barred *site
}

// bid is the best host that fits in a cell.
type bid struct {
	*site
	*cell
}

// chooseSeat picks the host for one more daemon, or nil if none fits. A daemon
// that moves away from a host keeps its rack if it can. Before another service
// changes anything, stopChoosing has to be called.
func (p *planner) chooseSeat(from *seat) *seat {
	if p.chooser == nil {
		p.chooser = newChooser(p)
	}
	c := p.chooser
	if c.bids == nil || c.least != p.levels.least {
		c.least = p.levels.least
		c.bids = newLeague(c.cells, c.bidOf, compareBids)
	}
	if from != nil && from.isOpen() {
		c.barred = from.site
		c.bids.update(from.cell)
		defer c.unbar(from)
	}
	first := c.bids.winner()
	if first.site == nil {
		return nil
	}
	// The rack is settled first, since one that spread_by makes may span datacenters.
	best := c.bestIn(first.rack)
	if from != nil {
		if near := c.bestIn(from.rack); near != nil && near.own == best.own {
			best = near
		}
	}
	if s, known := p.seats[best.machine]; known {
		return s
	}
	return p.newSeat(best)
}

func (p *planner) stopChoosing() {
	if p.chooser == nil {
		return
	}
	for _, s := range p.chooser.borrowed {
		s.own, s.borrowed = 0, false
		s.in.queue.set(s.place, s)
	}
	p.chooser = nil
}

func newChooser(p *planner) *chooser {
	c := &chooser{p: p, cells: make([]*cell, len(p.view.open)), borrowed: make([]*site, 0, len(p.view.open))}
	p.view.catchUp()
	for i, b := range p.view.open {
		c.cells[i] = p.cellOf(b)
	}
	for _, s := range p.seats {
		if s.count > 0 && s.isOpen() {
			c.borrow(s.site).own = s.count
			s.queue.set(s.place, s.site)
		}
	}
	return c
}

func (c *chooser) borrow(s *site) *site {
	if !s.borrowed {
		s.borrowed, c.borrowed = true, append(c.borrowed, s)
	}
	return s
}

// reconsider follows a change of the seat's count. Catching up puts its host back in the queue.
func (c *chooser) reconsider(s *seat) {
	if s.isOpen() {
		c.borrow(s.site).own = s.count
	}
	c.p.view.catchUp()
	c.bids.update(s.cell)
}

func (c *chooser) unbar(s *seat) {
	c.barred = nil
	s.queue.set(s.place, s.site)
	c.bids.update(s.cell)
}

func (c *chooser) bidOf(in *cell) bid {
	if !c.p.whyNotCell(in, c.least).none() {
		return bid{}
	}
	for s := in.queue.winner(); s != nil; s = in.queue.winner() {
		if s != c.barred && !c.p.fillsHost(s.own) && c.p.whyNotShare(s.machine).none() {
			return bid{s, in}
		}
		in.queue.set(c.borrow(s).place, nil)
	}
	return bid{}
}

func (c *chooser) bestIn(r *rack) (best *site) {
	for _, in := range r.cells {
		if s := c.bids.entryOf(in).site; s != nil && (best == nil || compareSites(s, best) < 0) {
			best = s
		}
	}
	return best
}

func compareBids(a, b bid) int {
	if a.own != b.own {
		return cmp.Compare(a.own, b.own)
	}
	if order := compareRacks(a.cell, b.cell); order != 0 {
		return order
	}
	return compareSites(a.site, b.site)
}

func compareSites(a, b *site) int {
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

func compareRacks(a, b *cell) int {
	switch {
	case a.rack.count != b.rack.count:
		return cmp.Compare(a.rack.count, b.rack.count)
	case *a.datacenter != *b.datacenter:
		return cmp.Compare(*a.datacenter, *b.datacenter)
	case a.rack.lastTurn != b.rack.lastTurn:
		return cmp.Compare(a.rack.lastTurn, b.rack.lastTurn)
	case a.order != b.order:
		return cmp.Compare(a.order, b.order)
	}
	x, y := a.zone, b.zone
	// Daemons per host, without division.
	if order := cmp.Or(cmp.Compare(x.load*y.hosts, y.load*x.hosts), cmp.Compare(y.hosts, x.hosts)); order != 0 {
		return order
	}
	return x.id.Compare(y.id)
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
