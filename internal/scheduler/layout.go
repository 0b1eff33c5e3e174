package scheduler

import "slices"

// cost is compared part by part, in the order of these indexes. Balance is a sum of squared counts.
type cost [6]int

const (
	belowFloor = iota
	offLabel
	hostBalance
	rackBalance
	datacenterBalance
	moveCount
)

func (c cost) less(other cost) bool { return slices.Compare(c[:], other[:]) < 0 }

func (c cost) plus(times int, other cost) cost {
	for i := range c {
		c[i] += times * other[i]
	}
	return c
}

// hostPrice is what one more daemon costs on a host that has count of them already.
func hostPrice(cand *candidate, count int) cost {
	c := cost{hostBalance: 2*count + 1}
	if !cand.labelled {
		c[offLabel] = 1
	}
	if count >= cand.count {
		c[moveCount] = 1
	}
	return c
}

// layout is a number of daemons for each host. It is built as a minimum-cost
// flow, in which a daemon enters by a rack and crosses a host to a datacenter.
// Each price rises with the count, so the cheapest route for each daemon in
// turn gives the cheapest layout.
type layout struct {
	// candidates are in order of preference, which breaks ties.
	candidates []*candidate
	// counts has the daemons on each host, and least and most their bounds. All go by machine.index.
	counts, least, most []int
	racks               map[*rackCount]int
	// floor and ceiling bound the count of each rack.
	floor, ceiling int
	datacenters    map[*int]int
}

func (l *layout) put(cand *candidate, change int) {
	l.counts[cand.index] += change
	l.racks[cand.rack] += change
	l.datacenters[cand.datacenter] += change
}

// short reports whether strict spread needs more daemons in the rack.
func (l *layout) short(r *rackCount) bool { return r.counted && l.racks[r] < l.floor }

func (l *layout) cost() (c cost) {
	for _, cand := range l.candidates {
		for count := range l.counts[cand.index] {
			c = c.plus(1, hostPrice(cand, count))
		}
	}
	for _, count := range l.racks {
		c[rackBalance] += count * count
	}
	for _, count := range l.datacenters {
		c[datacenterBalance] += count * count
	}
	return c
}

// route is a chain of changes to hosts' counts, from the last back to the first.
type route struct {
	cost      cost
	candidate *candidate
	change    int
	before    *route
}

// addDaemon adds one daemon by the cheapest route, and reports whether there was room.
func (l *layout) addDaemon() bool {
	routes := l.routes()
	var best *route
	for _, cand := range l.candidates {
		if r := routes[cand.datacenter]; r != nil && r.candidate == cand {
			r.cost[datacenterBalance] += 2*l.datacenters[cand.datacenter] + 1
			if best == nil || r.cost.less(best.cost) {
				best = r
			}
		}
	}
	for r := best; r != nil && r.candidate != nil; r = r.before {
		l.put(r.candidate, r.change)
	}
	return best != nil
}

// routes finds the cheapest way into each datacenter. Where spread_by makes
// racks that span datacenters, that may take a daemon back from a host.
func (l *layout) routes() map[*int]*route {
	toRack, toDatacenter := map[*rackCount]*route{}, map[*int]*route{}
	for _, cand := range l.candidates {
		if count := l.racks[cand.rack]; count < l.ceiling && toRack[cand.rack] == nil {
			toRack[cand.rack] = &route{cost: cost{rackBalance: 2*count + 1}}
			if l.short(cand.rack) {
				toRack[cand.rack].cost[belowFloor] = -1
			}
		}
	}
	for improved := true; improved; {
		improved = false
		for _, cand := range l.candidates {
			count := l.counts[cand.index]
			if from := toRack[cand.rack]; from != nil && count < l.most[cand.index] {
				improved = keepCheaper(toDatacenter, cand.datacenter, route{from.cost.plus(1, hostPrice(cand, count)), cand, 1, from}) || improved
			}
			if from := toDatacenter[cand.datacenter]; from != nil && count > l.least[cand.index] {
				improved = keepCheaper(toRack, cand.rack, route{from.cost.plus(-1, hostPrice(cand, count-1)), cand, -1, from}) || improved
			}
		}
	}
	return toDatacenter
}

// keepCheaper keeps the route if it is the cheapest so far.
func keepCheaper[Place comparable](routes map[Place]*route, to Place, r route) (kept bool) {
	kept = routes[to] == nil || r.cost.less(routes[to].cost)
	if kept {
		routes[to] = new(r)
	}
	return kept
}
