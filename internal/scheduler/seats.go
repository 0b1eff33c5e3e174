package scheduler

import (
	"slices"

	"github.com/orchd/orchd/internal/inventory"
)

// seat is a machine as one service sees it.
type seat struct {
	*machine
	rack *rack
	// datacenter and count are of this service's daemons.
	datacenter *int
	count      int

	// What no step of the plan changes: why a daemon may not stay, why the host
	// may not receive one, and how much it is liked.
	notStay, notReceive obstacle
	labelled, preferred bool
	softTaints          int
	// racked is false for a host that has no rack of its own.
	racked bool
	// order is its rack's place in the placement's list.
	order int
}

// rack is a rack, or with spread_by, one value of that label.
type rack struct {
	id    inventory.RackID
	seats []*seat
	// counted racks are those among which strict spread looks for the emptiest.
	counted bool
	// ordinals are this service's, ascending.
	ordinals []int
	// hosts counts those that match the placement, and load the daemons of any service on them.
	hosts, load int
}

// lastTurn is the highest ordinal in the rack, or -1.
func (r *rack) lastTurn() int {
	if len(r.ordinals) == 0 {
		return -1
	}
	return r.ordinals[len(r.ordinals)-1]
}

func (s *seat) matches() bool { return s.notStay.none() && s.labelled }

func (s *seat) take(ordinal int) {
	i, _ := slices.BinarySearch(s.rack.ordinals, ordinal)
	s.rack.ordinals = slices.Insert(s.rack.ordinals, i, ordinal)
	s.tally(1)
}

func (s *seat) vacate(ordinal int) {
	i, _ := slices.BinarySearch(s.rack.ordinals, ordinal)
	s.rack.ordinals = slices.Delete(s.rack.ordinals, i, i+1)
	s.tally(-1)
}

func (s *seat) tally(change int) {
	s.count += change
	s.load += change
	*s.datacenter += change
	if s.matches() {
		s.rack.load += change
	}
}

func (p *planner) makeSeats() {
	rules := compile(p.svc)
	racks, datacenters := map[inventory.RackID]*rack{}, map[string]*int{}
	p.seats = make([]*seat, len(p.machines))
	for i, m := range p.machines {
		id, named := m.RackID(), m.Rack != ""
		if key := p.placement.SpreadBy; key != "" && key != "rack" {
			id.Datacenter = ""
			id.Name, named = m.Label(key)
			if !named {
				id = inventory.RackID{Name: inventory.DefaultRack, Datacenter: "no " + key}
			}
		}
		if racks[id] == nil {
			racks[id] = &rack{id: id}
			p.racks = append(p.racks, racks[id])
		}
		if datacenters[m.Datacenter] == nil {
			datacenters[m.Datacenter] = new(int)
		}
		_, labelled := m.Labels[p.defaultLabel]
		s := &seat{
			machine: m, rack: racks[id], racked: named, datacenter: datacenters[m.Datacenter],
			notStay: rules.whyNotStay(m), labelled: labelled || p.defaultLabel == "",
			preferred:  rules.prefer != nil && rules.prefer(m.Host.Host),
			softTaints: len(m.Untolerated(inventory.PreferNoSchedule, p.placement.Tolerations)),
			order:      slices.Index(p.placement.Racks, m.RackID().Name),
		}
		if s.notReceive = s.notStay; s.notStay.none() {
			s.notReceive = rules.whyNotReceive(m)
			s.rack.counted = s.rack.counted || named && rules.whyTainted(m, inventory.NoSchedule).none()
		}
		p.seats[i], s.rack.seats = s, append(s.rack.seats, s)
	}
}

// seat returns a stand-in for a host that is gone from the inventory.
func (p *planner) seat(host string) *seat {
	if m, ok := p.byName[host]; ok {
		return p.seats[m.index]
	}
	gone := is("gone from the inventory", "")
	m := &machine{Host: Host{Host: inventory.Host{Name: host}, Unavailable: "gone"}}
	return &seat{machine: m, rack: &rack{}, datacenter: new(int), notStay: gone, notReceive: gone}
}

// weighRacks takes in what the other services have done since it was last called.
func (p *planner) weighRacks() {
	for _, r := range p.racks {
		r.hosts, r.load = 0, 0
	}
	for _, s := range p.seats {
		if s.matches() {
			s.rack.hosts++
			s.rack.load += s.load
		}
	}
}
