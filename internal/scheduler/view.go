package scheduler

import (
	"slices"

	"github.com/orchd/orchd/internal/inventory"
)

// view is the fleet as seen through one filter. Services whose filters are equal share a view,
// so each host is put to the filter once, however many services there are.
type view struct {
	rules
	fleet *fleet
	// viewHosts has the filter's shortlist, and any other host that a service has asked about.
	viewHosts map[*machine]*viewHost
	// unseen is what rules out every host that is not in viewHosts.
	unseen    obstacle
	classes   map[traits]*hostClass
	viewRacks map[inventory.RackID]*viewRack
	// open has the classes whose hosts may receive a daemon, and openRacks counts their racks.
	open      []*hostClass
	openRacks int
	// matching has the hosts that match the placement.
	matching []*viewHost
	// counted has the racks among which strict spread looks for the emptiest.
	// It is complete only if the filter has no default label.
	counted map[inventory.RackID]bool
	// built is set once the racks' loads and the classes' queues exist.
	built bool
	// caughtUp is how many of the fleet's changes those loads and queues reflect.
	caughtUp int
}

// viewRack is what daemons are spread over: a rack, or with spread_by, the hosts that have one value of that label.
type viewRack struct {
	id inventory.RackID
	// open is set if any of its hosts may receive a daemon.
	open bool
	// hosts counts those that match the placement, and load the daemons of any service on them.
	hosts, load int
}

// traits are what makes hosts one class: where they are, and what the filter says of them. No step of a plan changes them.
type traits struct {
	viewRack       *viewRack
	datacenterName string
	// order is the index of the rack in placement.racks, or -1.
	order int
	// racked is false for a host that names no rack, or lacks the spread_by label.
	racked bool
	// labelled is false for a host that lacks the filter's default label.
	labelled bool
	// notStay is why a daemon may not stay on the host, and notReceive why it may get no new one.
	notStay, notReceive obstacle
}

// hostClass is the hosts that have the same traits, so that one test answers for all. In most fleets it is a whole rack.
type hostClass struct {
	traits
	viewHosts []*viewHost
	// queue ranks the hosts of an open class by compareHosts. Some may be missing while a chooser is at work.
	queue *tournament[*viewHost]
}

// matches reports whether the class's hosts match the placement.
func (c *hostClass) matches() bool { return c.labelled && c.notStay.none() }

// isOpen reports whether the filter lets the scheduler put a new daemon on the class's hosts.
func (c *hostClass) isOpen() bool { return c.labelled && c.notReceive.none() }

// viewHost is a host, with what one filter says of it.
type viewHost struct {
	*machine
	class *hostClass
	// leaf is its index in its class's viewHosts and queue.
	leaf int
	// softTaints counts its PreferNoSchedule taints that the filter does not tolerate.
	softTaints int
	// preferred is set if it matches placement.prefer.
	preferred bool
	// own counts the daemons here of the service whose chooser is at work. At other times it is 0.
	own int
	// borrowed is set if that chooser has to reset own, and put the host back in the queue.
	borrowed bool
}

func (f *fleet) viewOf(filter filter) *view {
	key := filter.key()
	if v, known := f.views[key]; known {
		return v
	}
	v := &view{
		rules:     compile(filter),
		fleet:     f,
		classes:   map[traits]*hostClass{},
		viewRacks: map[inventory.RackID]*viewRack{},
		counted:   map[inventory.RackID]bool{},
	}
	var shortlist []*machine
	shortlist, v.unseen = v.shortlist(f)
	v.viewHosts = make(map[*machine]*viewHost, len(shortlist))
	for _, m := range shortlist {
		v.viewHostOf(m)
	}
	f.views[key] = v
	return v
}

// viewHostOf returns the view's record of a host, and makes it if need be.
// That is safe at any time: a host that is off the shortlist does not match, so it belongs in no queue.
func (v *view) viewHostOf(m *machine) *viewHost {
	if host, known := v.viewHosts[m]; known {
		return host
	}
	class := v.classOf(m)
	host := v.fleet.slabs.viewHosts.one()
	*host = viewHost{
		machine:    m,
		class:      class,
		leaf:       len(class.viewHosts),
		softTaints: len(m.Untolerated(inventory.PreferNoSchedule, v.tolerations)),
		preferred:  v.preferred != nil && v.preferred(m.Host.Host),
	}
	v.viewHosts[m] = host
	class.viewHosts = append(class.viewHosts, host)
	if class.matches() {
		v.matching = append(v.matching, host)
		class.viewRack.hosts += 1 + m.twins.count
	}
	return host
}

func (v *view) classOf(m *machine) *hostClass {
	id, racked := v.rackOf(m)
	t := traits{
		viewRack:       v.viewRacks[id],
		datacenterName: m.Datacenter,
		order:          slices.Index(v.racks, m.RackID().Name),
		racked:         racked,
		labelled:       v.defaultLabel == "" || m.carries(v.defaultLabel),
		notStay:        v.whyNotStay(m),
	}
	if t.viewRack == nil {
		t.viewRack = &viewRack{id: id}
		v.viewRacks[id] = t.viewRack
	}
	t.notReceive = t.notStay
	if t.notStay.none() {
		t.notReceive = v.whyNotReceive(m)
	}
	if class, known := v.classes[t]; known {
		return class
	}
	class := &hostClass{traits: t}
	v.classes[t] = class
	// This host's taints speak for its whole class, since an untolerated one shows in notReceive.
	if racked && t.notStay.none() && v.whyTainted(m, inventory.NoSchedule).none() {
		v.counted[id] = true
	}
	if class.isOpen() {
		v.open = append(v.open, class)
		if !t.viewRack.open {
			t.viewRack.open = true
			v.openRacks++
		}
	}
	return class
}

// catchUp brings the racks' loads and the classes' queues up to date.
// It goes through the fleet's changes since the last call, or through the view's hosts if those are fewer.
func (v *view) catchUp() {
	changes := v.fleet.changes[v.caughtUp:]
	v.caughtUp = len(v.fleet.changes)
	if !v.built || len(changes) > len(v.matching) {
		v.rebuild()
		return
	}
	for _, c := range changes {
		host := c.viewHost
		if c.view != v {
			host = v.viewHosts[host.machine]
		}
		if host == nil || !host.class.matches() {
			continue
		}
		host.class.viewRack.load += c.load
		if host.class.isOpen() {
			host.class.queue.set(host.leaf, host)
		}
	}
}

// rebuild works the loads and queues out from nothing, and has the fleet record its changes from now on.
func (v *view) rebuild() {
	v.built = true
	v.fleet.watched = true
	for _, host := range v.matching {
		host.class.viewRack.load = 0
	}
	for _, host := range v.matching {
		host.class.viewRack.load += host.load + host.twins.load
	}
	for _, class := range v.open {
		class.queue = newTournament(class.viewHosts, compareHosts)
	}
}
