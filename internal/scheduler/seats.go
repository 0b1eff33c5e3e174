package scheduler

import (
	"container/heap"

	"github.com/orchd/orchd/internal/inventory"
)

// seat is a site with one service's count. Seats, cells and racks are made when
// they are first asked for, so the service has no daemon where it has none of them.
type seat struct {
	*site
	*cell
	count int
}

// cell is a bay with one service's counts.
type cell struct {
	*bay
	rack       *rack
	datacenter *int
}

// rack is a zone with one service's count.
type rack struct {
	*zone
	cells []*cell
	// counted racks are those among which strict spread looks for the emptiest.
	counted bool
	count   int
	// lastTurn is the highest ordinal in the rack, or -1.
	lastTurn int
	turns    turns
}

// turns is a heap of a rack's tenants, the highest ordinal on top. One that is leaving is dropped when it gets there.
type turns []turn

type turn struct {
	ordinal int
	*tenant
}

func (h turns) Len() int           { return len(h) }
func (h turns) Less(i, j int) bool { return h[i].ordinal > h[j].ordinal }
func (h turns) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *turns) Push(t any)        { *h = append(*h, t.(turn)) }

func (h *turns) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}

// levels counts the counted racks by how many daemons they have. least is the lowest level that has any.
type levels struct {
	racks map[int]int
	least int
}

// shift takes a rack to the next level, up or down.
func (l *levels) shift(from, to int) {
	l.racks[from]--
	l.racks[to]++
	if to < l.least || l.racks[l.least] == 0 {
		l.least = to
	}
}

func (t *tenant) arrive() {
	t.leaving = false
	r := t.seat.rack
	r.turns = append(r.turns, turn{t.Ordinal, t})
	heap.Fix(&r.turns, len(r.turns)-1)
	t.of.tally(t.seat, 1)
}

func (t *tenant) depart() {
	t.leaving = true
	t.of.departures++
	t.of.tally(t.seat, -1)
}

// tally is the one place where counts change, and tells every index.
func (p *planner) tally(s *seat, by int) {
	r := s.rack
	s.count += by
	s.load += by
	r.count += by
	*s.datacenter += by
	for len(r.turns) > 0 && r.turns[0].leaving {
		heap.Pop(&r.turns)
	}
	if r.lastTurn = -1; len(r.turns) > 0 {
		r.lastTurn = r.turns[0].ordinal
	}
	if r.counted {
		p.levels.shift(r.count-by, r.count)
	}
	if p.watched {
		p.changes = append(p.changes, change{p.view, s.site, by})
	}
	if p.chooser != nil {
		p.chooser.reconsider(s)
	}
}

// seat returns a stand-in for a host that is gone from the inventory.
func (p *planner) seat(host string) *seat {
	if m, ok := p.byName[host]; ok {
		return p.seatOn(m)
	}
	gone := is("gone from the inventory", "")
	m := &machine{Host: &Host{Host: inventory.Host{Name: host}, Unavailable: "gone"}}
	b := &bay{traits: traits{zone: &zone{}, notStay: gone, notReceive: gone}}
	c := &cell{bay: b, rack: &rack{zone: b.zone}, datacenter: new(int)}
	c.rack.cells = []*cell{c}
	return &seat{site: &site{machine: m, in: b}, cell: c}
}

func (p *planner) seatOn(m *machine) *seat {
	if s, known := p.seats[m]; known {
		return s
	}
	return p.newSeat(p.view.siteOf(m))
}

func (p *planner) newSeat(at *site) *seat {
	s := p.slabs.seats.one()
	s.site, s.cell, p.seats[at.machine] = at, p.cellOf(at.in), s
	return s
}

func (p *planner) cellOf(b *bay) *cell {
	if c, known := p.cells[b]; known {
		return c
	}
	c := p.slabs.cells.one()
	*c = cell{bay: b, rack: p.racks[b.zone], datacenter: p.datacenters[b.datacenterName]}
	if c.rack == nil {
		c.rack = p.slabs.racks.one()
		*c.rack = rack{
			zone: b.zone, counted: p.counted[b.zone.id], lastTurn: -1,
			cells: p.slabs.cellLists.list(1), turns: p.slabs.turns.list(1),
		}
		p.racks[b.zone] = c.rack
	}
	if c.datacenter == nil {
		c.datacenter = new(int)
		p.datacenters[b.datacenterName] = c.datacenter
	}
	p.cells[b], c.rack.cells = c, append(c.rack.cells, c)
	return c
}
