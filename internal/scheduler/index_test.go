package scheduler

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/spec"
)

// forEachPlanner hands over the planners of a busy fleet in turn, so that each meets what the others did to the views.
func forEachPlanner(t *testing.T, check func(history, *planner)) {
	forEachSeed(t, func(h history) {
		h.populate(5 + h.IntN(25))
		h.crowd(4)
		for i := range h.Services {
			if h.Services[i].SetCount(h.IntN(20)); h.oneIn(2) {
				h.Services[i].Placement.Spread = spec.Strict
			}
		}
		h.settle()
		for range 12 {
			h.change()
		}
		f := newFleet(h.Input)
		for _, p := range slices.Concat(f.planners, f.planners) {
			check(h, p)
		}
	})
}

// scanSeats is chooseSeat without the indexes. It also checks what they say of each rack.
func scanSeats(t *testing.T, p *planner, from *seat) *seat {
	var fit []*seat
	loads, turns := map[*rack]int{}, map[*rack]int{}
	for _, m := range p.machines {
		s := p.seatOn(m)
		if s.matches() {
			loads[s.rack] += m.load
		}
		if s != from && p.whyNotChosen(s).none() {
			fit = append(fit, s)
		}
	}
	for _, d := range p.live {
		if staying(d) {
			turns[d.seat.rack] = max(turns[d.seat.rack], d.Ordinal+1)
		}
	}
	for _, r := range p.racks {
		require.True(t, r.load == loads[r] && r.lastTurn == turns[r]-1, "rack %v", r.id)
	}
	if len(fit) == 0 {
		return nil
	}
	first := slices.MinFunc(fit, func(a, b *seat) int { return compareSeats(a, b, from) })
	fit = slices.DeleteFunc(fit, func(s *seat) bool { return s.rack != first.rack })
	return slices.MinFunc(fit, func(a, b *seat) int { return compareSites(a.site, b.site) })
}

func TestPropertyTheChooserAgreesWithAScan(t *testing.T) {
	forEachPlanner(t, func(h history, p *planner) {
		defer p.stopChoosing()
		for range 20 {
			var from *seat
			if len(p.live) > 0 {
				if d := pick(h, p.live...); d.leaving {
					d.arrive()
				} else {
					d.depart()
					from = d.seat
				}
			}
			if h.oneIn(3) {
				continue
			}
			s := p.chooseSeat(from)
			require.True(t, s == scanSeats(t, p, from), p.name)
			if s != nil && h.oneIn(2) {
				p.add(s, p.newcomer(s, p.takeOrdinal(), ""), "", nil)
			}
		}
	})
}

func TestPropertyDeparturesAgreeWithAScan(t *testing.T) {
	forEachPlanner(t, func(_ history, p *planner) {
		p.findMisplaced()
		departed := p.departFirst(p.live, len(p.live))
		for _, d := range departed {
			d.arrive()
		}
		for i, d := range departed {
			require.Equal(t, slices.MinFunc(departed[i:], p.goesBefore).Name, d.Name)
			d.depart()
		}
		for _, d := range departed {
			d.arrive()
		}
	})
}
