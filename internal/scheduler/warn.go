package scheduler

import (
	"fmt"
	"math"
	"slices"
)

// warn notes what an operator may not expect of the end state.
func (p *planner) warn() {
	for _, name := range p.svc.Placement.Hosts {
		if _, known := p.byName[name]; !known {
			p.warnf("host %s is not in the inventory", name)
		}
	}
	if p.onEveryHost() && p.plan.Wanted == 0 && !p.svc.Deleting {
		p.warnf("no host matches %q, so no daemon is wanted", p.svc.Placement.String())
	}
	adds := slices.ContainsFunc(p.plan.Steps, func(s Step) bool { return s.Action == Add })
	if adds && p.defaultLabel == "" && !p.svc.Placement.NamesHosts() {
		p.warnf("no host is labelled %s or %s, so any host may get its daemons", p.svc.Name(), p.svc.Type)
	}
	if p.onEveryHost() {
		return
	}
	least, most, crowded := math.MaxInt, 0, []string(nil)
	for _, h := range p.hosts {
		if p.spread.onHost(h) > 0 || p.whyNotChosen(h) == "" {
			least, most = min(least, p.spread.inRack(h)), max(most, p.spread.inRack(h))
		}
		if p.spread.onHost(h) > 1 {
			crowded = append(crowded, h.Name)
		}
	}
	if most-least > 1 {
		p.warnf("racks are uneven: one has %d daemons and another %d", most, least)
	}
	if adds && len(crowded) > 0 {
		p.warnf("more than one daemon will run on %s", abridge(crowded))
	}
}

func (p *planner) warnf(format string, args ...any) {
	p.plan.Warnings = append(p.plan.Warnings, p.svc.Name()+": "+fmt.Sprintf(format, args...))
}
