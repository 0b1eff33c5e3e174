package scheduler

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/orchd/orchd/internal/spec"
)

// planner decides what changes in one service. Where a daemon goes is in
// grow.go, and which one leaves is in shrink.go.
type planner struct {
	*fleet
	svc          Service
	listed       map[string]bool
	defaultLabel string

	// live has one daemon for each ordinal that counts toward wanted.
	live []Daemon
	// outgoing daemons have a successor, from a move that is under way.
	outgoing []Daemon
	// misplaced says why a live ordinal may not stay where it is.
	misplaced map[int]string
	// taken includes the ordinals of daemons that are still being removed.
	taken       map[int]bool
	nextOrdinal int
	spread      spread
	plan        ServicePlan
}

func (f *fleet) planner(svc Service) *planner {
	p := &planner{
		fleet: f, svc: svc, spread: newSpread(),
		listed: map[string]bool{}, misplaced: map[int]string{}, taken: map[int]bool{},
	}
	for _, name := range svc.Placement.Hosts {
		p.listed[name] = true
	}
	p.defaultLabel = p.findDefaultLabel()
	p.plan = ServicePlan{Service: svc.Name(), Wanted: p.wanted()}

	successorFirst := func(a, b Daemon) int { return cmp.Or(cmp.Compare(a.Ordinal, b.Ordinal), cmp.Compare(b.ID, a.ID)) }
	for _, d := range slices.SortedFunc(slices.Values(f.byService[svc.Name()]), successorFirst) {
		p.taken[d.Ordinal] = true
		switch {
		case d.Phase == spec.PhaseRemoving:
		case len(p.live) > 0 && p.live[len(p.live)-1].Ordinal == d.Ordinal:
			p.outgoing = append(p.outgoing, d)
		default:
			p.live = append(p.live, d)
			p.spread.add(f.host(d.Host), d.Ordinal)
		}
	}
	return p
}

func (p *planner) run() ServicePlan {
	p.findMisplaced()
	for len(p.live) > p.plan.Wanted {
		p.remove(p.nextToGo(p.live), "surplus", nil)
	}
	p.moveMisplaced()
	p.grow()
	p.finishMoves()
	p.warn()

	for _, d := range p.live {
		p.plan.Daemons = append(p.plan.Daemons, d.Daemon)
	}
	slices.SortFunc(p.plan.Daemons, func(a, b spec.Daemon) int { return cmp.Compare(a.Ordinal, b.Ordinal) })
	return p.plan
}

func (p *planner) findMisplaced() {
	staying := map[string][]Daemon{}
	for _, d := range p.live {
		h := p.host(d.Host)
		why := p.whyNotStay(h)
		if why == "" && !d.Installed && slices.Contains(h.Lacks, p.svc.Program) {
			why = p.whyNotReceive(h)
		}
		if why != "" {
			p.misplaced[d.Ordinal] = why
		} else {
			staying[d.Host] = append(staying[d.Host], d)
		}
	}
	if !p.onEveryHost() {
		return
	}
	for _, daemons := range staying {
		keep := slices.MaxFunc(daemons, p.goesBefore)
		for _, d := range daemons {
			if d.Ordinal != keep.Ordinal {
				p.misplaced[d.Ordinal] = "one daemon per host"
			}
		}
	}
}

func (p *planner) moveMisplaced() {
	for _, d := range slices.Clone(p.live) {
		why, misplaced := p.misplaced[d.Ordinal]
		if !misplaced {
			continue
		}
		from := p.host(d.Host)
		p.spread.remove(from, d.Ordinal)
		to := p.chooseHost(from)
		p.spread.add(from, d.Ordinal)
		if to == nil {
			p.warnf("%s may not stay on %s (%s) but has nowhere to go", d.Name, d.Host, why)
			continue
		}
		successor := spec.NewDaemon(d.Service, d.Ordinal, to.Host, d.GivenName)
		p.add(successor, fmt.Sprintf("moves here from %s: %s", d.Host, why))
		p.remove(d, "moves to "+to.Name, &successor)
	}
}

func (p *planner) grow() {
	for len(p.live) < p.plan.Wanted {
		h := p.chooseHost(nil)
		if h == nil {
			p.plan.Pending = p.plan.Wanted - len(p.live)
			p.plan.PendingReasons = p.explainNoHost()
			return
		}
		reason := fmt.Sprintf("rack %s has %d, host has %d", h.RackID().Name, p.spread.inRack(h), p.spread.onHost(h))
		p.add(spec.NewDaemon(p.svc.Name(), p.takeOrdinal(), h.Host, ""), reason)
	}
}

// finishMoves removes the daemons that earlier plans gave a successor.
func (p *planner) finishMoves() {
	for _, d := range p.outgoing {
		step := Step{Action: Remove, Daemon: d.Daemon, Reason: "surplus"}
		if i := slices.IndexFunc(p.live, func(l Daemon) bool { return l.Ordinal == d.Ordinal }); i >= 0 {
			successor := p.live[i].Daemon
			step.Reason, step.Successor = "moves to "+successor.Host, &successor
		}
		p.load[d.Host]--
		p.plan.Steps = append(p.plan.Steps, step)
	}
}

func (p *planner) add(d spec.Daemon, reason string) {
	p.live = append(p.live, Daemon{Daemon: d})
	p.spread.add(p.host(d.Host), d.Ordinal)
	p.load[d.Host]++
	p.plan.Steps = append(p.plan.Steps, Step{Action: Add, Daemon: d, Reason: reason})
}

func (p *planner) remove(d Daemon, reason string, successor *spec.Daemon) {
	if why, misplaced := p.misplaced[d.Ordinal]; misplaced {
		reason += ": " + why
		delete(p.misplaced, d.Ordinal)
	}
	p.live = slices.DeleteFunc(p.live, func(l Daemon) bool { return l.Daemon == d.Daemon })
	p.spread.remove(p.host(d.Host), d.Ordinal)
	p.load[d.Host]--
	p.plan.Steps = append(p.plan.Steps, Step{Action: Remove, Daemon: d.Daemon, Reason: reason, Successor: successor})
}

func (p *planner) takeOrdinal() int {
	for p.taken[p.nextOrdinal] {
		p.nextOrdinal++
	}
	p.taken[p.nextOrdinal] = true
	return p.nextOrdinal
}
