package scheduler

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/words"
)

// warn notes what an operator may not expect of the end state.
func (p *planner) warn() {
	if p.svc.Deleting {
		return
	}
	for _, name := range p.placement.Hosts {
		if _, known := p.byName[name]; !known {
			p.warnf("host %s is not in the inventory", name)
		}
	}
	for _, rack := range p.placement.Racks {
		if len(p.byRack[rack]) == 0 {
			p.warnf("no host is in rack %s", rack)
		}
	}
	if p.onEveryHost && p.plan.Wanted == 0 && !p.frozen() {
		p.warnf("no host matches %q, so no daemon is wanted", p.placement.String())
	}
	adds := slices.ContainsFunc(p.steps, func(s step) bool { return s.action == Add })
	if adds && p.view.defaultLabel == "" && !p.placement.NamesHosts() {
		p.warnf("no host is labelled %s, so any host may get its daemons", strings.Join(slices.Compact([]string{p.name, p.svc.Type}), " or "))
	}
	p.warnOfDaemons()
	if !p.onEveryHost {
		p.warnOfBalance(adds)
	}
}

func (p *planner) warnOfDaemons() {
	p.findMisplaced()
	p.plan.Misplaced = map[int]string{}
	var unlabelled, unlimited []string
	limits := p.svc.Generic().Limits
	for _, t := range p.live {
		if !t.mayStay() {
			but := "it has nowhere to go"
			if p.frozen() {
				but = "the service is unmanaged"
			} else if !p.movable(t) {
				but = "its data is there"
			}
			p.plan.Misplaced[t.Ordinal] = fmt.Sprintf("%s %s, but %s", t.Host, t.misplaced, but)
			p.warnf("%s is misplaced: %s", t.Name, p.plan.Misplaced[t.Ordinal])
		} else if !t.seat.labelled && !t.Pinned && p.movable(t) {
			unlabelled = append(unlabelled, t.Name)
		}
		if (limits.Memory != 0 || limits.CPU != 0) && t.seat.Supervisor == inventory.Process {
			unlimited = append(unlimited, t.Host)
		}
	}
	if len(unlabelled) > 0 {
		p.warnf("not on a host labelled %s: %s; orchctl service rebalance %s moves them", p.view.defaultLabel, words.Abridge(unlabelled, 5), p.name)
	}
	if len(unlimited) > 0 {
		p.warnf("memory and cpu limits need systemd, and do not hold on %s", words.Abridge(unlimited, 5))
	}
	for _, r := range p.retired {
		if why := p.whyNotReceive(p.seat(r.host)); !why.none() && r.ordinal < p.nextOrdinal {
			p.warnf("ordinal %d is skipped: its data is on %s, which %s", r.ordinal, r.host, why.one)
		}
	}
}

func (p *planner) warnOfBalance(adds bool) {
	least, most, unused := math.MaxInt, 0, p.view.openZones
	for _, r := range p.racks {
		if r.count == 0 {
			continue
		}
		if least, most = min(least, r.count), max(most, r.count); r.open {
			unused--
		}
	}
	if unused > 0 {
		least = 0
	}
	if p.plan.Skew = max(most-least, 0); p.plan.Skew > p.placement.AllowedSkew() {
		p.warnf("the spread is skewed: one %s has %d daemons and another %d; see orchctl service rebalance %s --dry-run", p.rackWord(), most, least, p.name)
	}
	if !adds {
		return
	}
	var crowded []string
	for _, s := range p.seats {
		if s.count > 1 {
			crowded = append(crowded, s.Name)
		}
	}
	if slices.Sort(crowded); len(crowded) > 0 {
		p.warnf("more than one daemon will run on %s", words.Abridge(crowded, 5))
	}
}

func (p *planner) warnf(format string, args ...any) {
	p.plan.Warnings = append(p.plan.Warnings, p.name+": "+fmt.Sprintf(format, args...))
}
