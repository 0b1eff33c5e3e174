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

// scanCandidates is chooseCandidate without the indexes. It also checks what they say of each rack.
func scanCandidates(t *testing.T, p *planner, from *candidate) *candidate {
	var fit []*candidate
	loads, ordinals := map[*rackCount]int{}, map[*rackCount]int{}
	for _, m := range p.machines {
		cand := p.candidateOn(m)
		if cand.matches() {
			loads[cand.rack] += m.load
		}
		if cand != from && p.whyNotChosen(cand).none() {
			fit = append(fit, cand)
		}
	}
	for _, d := range p.live {
		if staying(d) {
			ordinals[d.candidate.rack] = max(ordinals[d.candidate.rack], d.Ordinal+1)
		}
	}
	for _, r := range p.racks {
		require.True(t, r.load == loads[r] && r.highestOrdinal == ordinals[r]-1, "rack %v", r.id)
	}
	if len(fit) == 0 {
		return nil
	}
	first := slices.MinFunc(fit, func(a, b *candidate) int { return compareCandidates(a, b, from) })
	fit = slices.DeleteFunc(fit, func(cand *candidate) bool { return cand.rack != first.rack })
	return slices.MinFunc(fit, func(a, b *candidate) int { return compareHosts(a.viewHost, b.viewHost) })
}

func TestPropertyTheChooserAgreesWithAScan(t *testing.T) {
	forEachPlanner(t, func(h history, p *planner) {
		defer p.stopChoosing()
		for range 20 {
			var from *candidate
			if len(p.live) > 0 {
				if d := pick(h, p.live...); d.leaving {
					d.arrive()
				} else {
					d.depart()
					from = d.candidate
				}
			}
			if h.oneIn(3) {
				continue
			}
			cand := p.chooseCandidate(from)
			require.True(t, cand == scanCandidates(t, p, from), p.name)
			if cand != nil && h.oneIn(2) {
				p.add(cand, p.newDaemon(cand, p.takeOrdinal(), ""), "", nil)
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
