package scheduler

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/orchd/orchd/internal/quantity"
	"github.com/orchd/orchd/internal/spec"
)

// reuseRetiredOrdinals fills a stateful service's shortfall with the ordinals whose data waits on a host that fits.
func (p *planner) reuseRetiredOrdinals() (reused bool) {
	var waiting []retired
	for _, r := range p.retired {
		if len(p.live) < p.plan.Wanted && p.stateful && p.whyNotReceive(p.candidateNamed(r.host)).none() {
			p.reuseOrdinal(r, "")
			reused = true
		} else {
			waiting = append(waiting, r)
		}
	}
	p.retired = waiting
	return reused
}

// reuseOrdinal adds a daemon on the host that has the ordinal's data. It is still a member, so it does not join again.
func (p *planner) reuseOrdinal(r retired, givenName string) *allocation {
	cand := p.candidateNamed(r.host)
	d := p.nameDaemon(cand, r.ordinal, givenName)
	d.Bootstrap = r.bootstrap
	return p.add(cand, d, "its data is there", r.stopping)
}

// grow adds daemons until the service has as many as it wants, or no host fits.
func (p *planner) grow() (grew bool) {
	if len(p.live) >= p.plan.Wanted {
		return false
	}
	needs, hasNoDaemon := p.needs()
	if since, refused := p.refused[needs]; hasNoDaemon && refused && since == p.departures {
		return false
	}
	defer p.stopChoosing()
	for len(p.live) < p.plan.Wanted {
		cand := p.chooseCandidate(nil)
		if cand == nil {
			break
		}
		if !grew {
			p.reserve(p.plan.Wanted - len(p.live))
		}
		reason := cand.Name + " had " + strconv.Itoa(cand.count) + " of its daemons and " +
			p.rackWord() + " " + cand.rack.id.Name + " had " + strconv.Itoa(cand.rack.count) + "; no host that fitted had fewer"
		p.add(cand, p.newDaemon(cand, p.takeOrdinal(), ""), reason, nil)
		grew = true
	}
	if hasNoDaemon && !grew {
		p.refused[needs] = p.departures
	}
	return grew
}

// reserve grows the planner's slices once for the adds to come, or for as many as the caps allow.
func (p *planner) reserve(adds int) {
	if p.hostCap > 0 {
		adds = min(adds, min(p.hostCap, adds)*len(p.view.matching))
	}
	if limit := p.placement.MaxPerRack; limit > 0 {
		adds = min(adds, min(limit, adds)*p.view.openRacks)
	}
	p.live = slices.Grow(p.live, adds)
	p.steps = slices.Grow(p.steps, adds)
	p.changes = slices.Grow(p.changes, adds)
}

// needs is all that decides which hosts fit a service that has no daemon, and
// what is said of those that do not. One search answers for all with equal needs.
type needs struct {
	view                   *view
	ports, rivals, sysctls string
	resources              quantity.Resources
	strict, onEveryHost    bool
}

// needs returns the service's needs. They are meaningful only if it has no daemon.
func (p *planner) needs() (_ needs, hasNoDaemon bool) {
	if len(p.live) > 0 {
		return needs{}, false
	}
	var rivals []string
	for _, rival := range p.rivals {
		rivals = append(rivals, rival.name)
	}
	slices.Sort(rivals)
	return needs{p.view, fmt.Sprint(p.ports), fmt.Sprint(rivals), fmt.Sprint(p.sysctls), p.resources, p.placement.Spread == spec.Strict, p.onEveryHost}, true
}
