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

// hostPrice is what one more daemon costs on a seat that has so many.
func hostPrice(s *seat, count int) cost {
	c := cost{hostBalance: 2*count + 1}
	if !s.labelled {
		c[offLabel] = 1
	}
	if count >= s.count {
		c[moveCount] = 1
	}
	return c
}

// layout is a number of daemons for each seat. It is built as a minimum-cost
// flow, in which a daemon enters by a rack and crosses a host to a datacenter.
// Each price rises with the count, so the cheapest route for each daemon in
// turn gives the cheapest layout.
type layout struct {
	// seats are in order of preference, which breaks ties.
	seats []*seat
	// counts and their bounds are by a seat's index.
	counts, least, most []int
	racks               map[*rack]int
	floor, ceiling      int
	datacenters         map[*int]int
}

func (l *layout) put(s *seat, change int) {
	l.counts[s.index] += change
	l.racks[s.rack] += change
	l.datacenters[s.datacenter] += change
}

func (l *layout) short(r *rack) bool { return r.counted && l.racks[r] < l.floor }

func (l *layout) cost() (c cost) {
	for _, s := range l.seats {
		for count := range l.counts[s.index] {
			c = c.plus(1, hostPrice(s, count))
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

// route is a chain of changes to seats, from the last back to the first.
type route struct {
	cost   cost
	seat   *seat
	change int
	before *route
}

// deal adds one daemon, and reports whether there was room.
func (l *layout) deal() bool {
	routes := l.routes()
	var best *route
	for _, s := range l.seats {
		if r := routes[s.datacenter]; r != nil && r.seat == s {
			r.cost[datacenterBalance] += 2*l.datacenters[s.datacenter] + 1
			if best == nil || r.cost.less(best.cost) {
				best = r
			}
		}
	}
	for r := best; r != nil && r.seat != nil; r = r.before {
		l.put(r.seat, r.change)
	}
	return best != nil
}

// routes finds the cheapest way into each datacenter. Where spread_by makes
// racks that span datacenters, that may take a daemon back from a seat.
func (l *layout) routes() map[*int]*route {
	toRack, toDatacenter := map[*rack]*route{}, map[*int]*route{}
	for _, s := range l.seats {
		if count := l.racks[s.rack]; count < l.ceiling && toRack[s.rack] == nil {
			toRack[s.rack] = &route{cost: cost{rackBalance: 2*count + 1}}
			if l.short(s.rack) {
				toRack[s.rack].cost[belowFloor] = -1
			}
		}
	}
	for improved := true; improved; {
		improved = false
		for _, s := range l.seats {
			count := l.counts[s.index]
			if from := toRack[s.rack]; from != nil && count < l.most[s.index] {
				improved = offer(toDatacenter, s.datacenter, route{from.cost.plus(1, hostPrice(s, count)), s, 1, from}) || improved
			}
			if from := toDatacenter[s.datacenter]; from != nil && count > l.least[s.index] {
				improved = offer(toRack, s.rack, route{from.cost.plus(-1, hostPrice(s, count-1)), s, -1, from}) || improved
			}
		}
	}
	return toDatacenter
}

// offer keeps the route if it is the cheapest so far.
func offer[Place comparable](routes map[Place]*route, to Place, r route) (kept bool) {
	if kept = routes[to] == nil || r.cost.less(routes[to].cost); kept {
		routes[to] = new(r)
	}
	return kept
}
