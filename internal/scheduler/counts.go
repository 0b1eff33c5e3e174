package scheduler

import (
	"container/heap"

	"github.com/orchd/orchd/internal/inventory"
)

// The records in this file are made when they are first asked for, so that a small service costs little in a large
// fleet. Where a service has no record, it has no daemon.

// candidate is a host as one service sees it, whether or not the host fits.
type candidate struct {
	*viewHost
	*classCount
	// count is how many of the service's daemons are on the host, without those that are leaving.
	count int
}

// classCount is a host class, with how many daemons one service has in the class's rack and datacenter.
type classCount struct {
	*hostClass
	rack *rackCount
	// datacenter is the count. All classes in a datacenter share the pointer, so it also serves as that one's key.
	datacenter *int
}

// rackCount is a rack, with how many daemons one service has there.
type rackCount struct {
	*viewRack
	classCounts []*classCount
	// counted is set if strict spread considers this rack when it looks for the emptiest.
	counted bool
	count   int
	// highestOrdinal is that of the service's daemons in the rack, or -1.
	// Of two racks that are equally full the lower one wins, so that ordinals go round-robin.
	highestOrdinal int
	ordinals       ordinalHeap
}

// ordinalHeap has a service's allocations in one rack, with the highest ordinal on top.
// One that is leaving is dropped only when it reaches the top.
type ordinalHeap []ordinalEntry

// ordinalEntry has a copy of the ordinal, so that a comparison follows no pointer.
type ordinalEntry struct {
	ordinal int
	*allocation
}

func (h ordinalHeap) Len() int           { return len(h) }
func (h ordinalHeap) Less(i, j int) bool { return h[i].ordinal > h[j].ordinal }
func (h ordinalHeap) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *ordinalHeap) Push(entry any)    { *h = append(*h, entry.(ordinalEntry)) }

func (h *ordinalHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}

// levels is a histogram of the racks that strict spread considers, by how many of a service's daemons they have.
type levels struct {
	racks map[int]int
	// least is the count in the emptiest rack.
	least int
}

// shift records that a rack's count has gone up or down by one.
func (l *levels) shift(from, to int) {
	l.racks[from]--
	l.racks[to]++
	if to < l.least || l.racks[l.least] == 0 {
		l.least = to
	}
}

// arrive makes the allocation part of the end state.
func (a *allocation) arrive() {
	a.leaving = false
	rack := a.candidate.rack
	// This is heap.Push, without the cost of putting the entry in an interface.
	rack.ordinals = append(rack.ordinals, ordinalEntry{a.Ordinal, a})
	heap.Fix(&rack.ordinals, len(rack.ordinals)-1)
	a.planner.adjustCounts(a.candidate, 1)
}

// depart takes the allocation out of the end state. It stays in its machine's list, and arrive undoes this.
func (a *allocation) depart() {
	a.leaving = true
	a.planner.departures++
	a.planner.adjustCounts(a.candidate, -1)
}

// adjustCounts is the one place where counts change. It keeps every index of them up to date.
func (p *planner) adjustCounts(cand *candidate, by int) {
	rack := cand.rack
	cand.count += by
	cand.load += by
	cand.free = cand.free.Plus(-by, p.resources)
	rack.count += by
	*cand.datacenter += by
	for len(rack.ordinals) > 0 && rack.ordinals[0].leaving {
		heap.Pop(&rack.ordinals)
	}
	rack.highestOrdinal = -1
	if len(rack.ordinals) > 0 {
		rack.highestOrdinal = rack.ordinals[0].ordinal
	}
	if rack.counted {
		p.levels.shift(rack.count-by, rack.count)
	}
	if p.watched {
		p.changes = append(p.changes, change{p.view, cand.viewHost, by})
	}
	if p.chooser != nil {
		p.chooser.reconsider(cand)
	}
}

// candidateNamed returns the candidate for a host.
// For one that is gone from the inventory, it returns a stand-in on which no daemon may stay.
func (p *planner) candidateNamed(host string) *candidate {
	if m, ok := p.byName[host]; ok {
		return p.candidateOn(m)
	}
	gone := is("gone from the inventory", "")
	m := &machine{Host: &Host{Host: inventory.Host{Name: host}, Unavailable: "gone"}}
	class := &hostClass{traits: traits{viewRack: &viewRack{}, notStay: gone, notReceive: gone}}
	counts := &classCount{hostClass: class, rack: &rackCount{viewRack: class.viewRack}, datacenter: new(int)}
	counts.rack.classCounts = []*classCount{counts}
	return &candidate{viewHost: &viewHost{machine: m, class: class}, classCount: counts}
}

func (p *planner) candidateOn(m *machine) *candidate {
	if cand, known := p.candidates[m]; known {
		return cand
	}
	return p.newCandidate(p.view.viewHostOf(m))
}

func (p *planner) newCandidate(host *viewHost) *candidate {
	cand := p.slabs.candidates.one()
	cand.viewHost = host
	cand.classCount = p.classCountOf(host.class)
	p.candidates[host.machine] = cand
	return cand
}

func (p *planner) classCountOf(class *hostClass) *classCount {
	if counts, known := p.classCounts[class]; known {
		return counts
	}
	counts := p.slabs.classCounts.one()
	*counts = classCount{hostClass: class, rack: p.racks[class.viewRack], datacenter: p.datacenters[class.datacenterName]}
	if counts.rack == nil {
		counts.rack = p.slabs.racks.one()
		*counts.rack = rackCount{
			viewRack:       class.viewRack,
			classCounts:    p.slabs.classCountLists.list(1),
			counted:        p.counted[class.viewRack.id],
			highestOrdinal: -1,
			ordinals:       p.slabs.ordinals.list(1),
		}
		p.racks[class.viewRack] = counts.rack
	}
	if counts.datacenter == nil {
		counts.datacenter = new(int)
		p.datacenters[class.datacenterName] = counts.datacenter
	}
	counts.rack.classCounts = append(counts.rack.classCounts, counts)
	p.classCounts[class] = counts
	return counts
}
