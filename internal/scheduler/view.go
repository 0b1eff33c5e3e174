package scheduler

import (
	"slices"

	"github.com/orchd/orchd/internal/inventory"
)

// view is the fleet as seen through one filter, and is shared by the services that have it.
type view struct {
	rules
	fleet *fleet
	// sites has the filter's shortlist, and the other hosts that a service has asked about.
	sites map[*machine]*site
	// unseen is what rules out every host that has no site.
	unseen obstacle
	bays   map[traits]*bay
	zones  map[inventory.RackID]*zone
	// open bays are those that the scheduler may choose from, and openZones counts their zones.
	open      []*bay
	openZones int
	// matching has the sites that match the placement.
	matching []*site
	// counted racks are those among which strict spread looks for the emptiest. With a default label, some are missing.
	counted map[inventory.RackID]bool
	// weighed is set once the loads and queues hold for the first caughtUp of the fleet's changes.
	weighed  bool
	caughtUp int
}

// zone is a rack, or with spread_by, one value of that label.
type zone struct {
	id   inventory.RackID
	open bool
	// hosts counts those that match the placement, and load the daemons of any service on them.
	hosts, load int
}

// traits are what no step of the plan changes about a host, but for how much it is liked within its rack.
type traits struct {
	zone           *zone
	datacenterName string
	// order is its rack's place in the placement's list.
	order int
	// racked is false for a host that has no rack of its own.
	racked, labelled    bool
	notStay, notReceive obstacle
}

// bay is the hosts that have the same traits. In most fleets that is a whole rack.
type bay struct {
	traits
	sites []*site
	// queue has the sites of an open bay, the best first. Only while a chooser is at work may some be missing.
	queue *bracket[*site]
}

func (b *bay) matches() bool { return b.labelled && b.notStay.none() }
func (b *bay) isOpen() bool  { return b.labelled && b.notReceive.none() }

// site is a machine in a view.
type site struct {
	*machine
	in         *bay
	place      int
	softTaints int
	preferred  bool
	// own counts the daemons of the service whose chooser is at work, and borrowed says that the chooser has to reset it.
	own      int
	borrowed bool
}

func (f *fleet) viewOf(filter filter) *view {
	key := filter.key()
	if v, known := f.views[key]; known {
		return v
	}
	v := &view{rules: compile(filter), fleet: f, bays: map[traits]*bay{}, zones: map[inventory.RackID]*zone{}, counted: map[inventory.RackID]bool{}}
	var shortlist []*machine
	shortlist, v.unseen = v.shortlist(f)
	v.sites = make(map[*machine]*site, len(shortlist))
	for _, m := range shortlist {
		v.siteOf(m)
	}
	f.views[key] = v
	return v
}

// siteOf may add a site at any time, since one that is off the shortlist neither matches nor is open.
func (v *view) siteOf(m *machine) *site {
	if s, known := v.sites[m]; known {
		return s
	}
	b := v.bayOf(m)
	s := v.fleet.slabs.sites.one()
	*s = site{
		machine: m, in: b, place: len(b.sites),
		softTaints: len(m.Untolerated(inventory.PreferNoSchedule, v.tolerations)),
		preferred:  v.preferred != nil && v.preferred(m.Host.Host),
	}
	v.sites[m], b.sites = s, append(b.sites, s)
	if b.matches() {
		v.matching = append(v.matching, s)
		b.zone.hosts++
	}
	return s
}

func (v *view) bayOf(m *machine) *bay {
	id, racked := v.rackOf(m)
	t := traits{
		zone: v.zones[id], datacenterName: m.Datacenter, order: slices.Index(v.racks, m.RackID().Name),
		racked: racked, labelled: v.defaultLabel == "" || m.carries(v.defaultLabel), notStay: v.whyNotStay(m),
	}
	if t.zone == nil {
		t.zone = &zone{id: id}
		v.zones[id] = t.zone
	}
	if t.notReceive = t.notStay; t.notStay.none() {
		t.notReceive = v.whyNotReceive(m)
	}
	if b, known := v.bays[t]; known {
		return b
	}
	b := &bay{traits: t}
	v.bays[t] = b
	// One host speaks for its bay here, since an untolerated taint shows in notReceive.
	if racked && t.notStay.none() && v.whyTainted(m, inventory.NoSchedule).none() {
		v.counted[id] = true
	}
	if b.isOpen() {
		if v.open = append(v.open, b); !t.zone.open {
			t.zone.open = true
			v.openZones++
		}
	}
	return b
}

// catchUp brings the loads and queues up to date, by going through the fleet's changes or the view's hosts, whichever are fewer.
func (v *view) catchUp() {
	changes := v.fleet.changes[v.caughtUp:]
	v.caughtUp = len(v.fleet.changes)
	if !v.weighed || len(changes) > len(v.matching) {
		v.weigh()
		return
	}
	for _, c := range changes {
		s := c.site
		if c.view != v {
			s = v.sites[s.machine]
		}
		if s != nil && s.in.matches() {
			if s.in.zone.load += c.load; s.in.isOpen() {
				s.in.queue.set(s.place, s)
			}
		}
	}
}

func (v *view) weigh() {
	v.weighed, v.fleet.watched = true, true
	for _, s := range v.matching {
		s.in.zone.load = 0
	}
	for _, s := range v.matching {
		s.in.zone.load += s.load
	}
	for _, b := range v.open {
		b.queue = newBracket(b.sites, compareSites)
	}
}
