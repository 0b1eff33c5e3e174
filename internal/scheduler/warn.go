package scheduler

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/words"
)

// maxSuggestions bounds the searches through all hosts that one service's warnings take.
const maxSuggestions = 10

const adviseReplacing = "orchctl daemon replace puts a new member in the place of one"

// warn notes what an operator may not expect of the end state.
func (p *planner) warn() {
	if p.svc.Deleting {
		return
	}
	for _, name := range p.placement.Hosts {
		if _, known := p.byName[name]; known {
			continue
		}
		hint := ""
		if len(p.plan.Warnings) < maxSuggestions {
			hint = p.suggestHost(name)
		}
		p.warnf("host %s is not in the inventory%s", name, hint)
	}
	for _, rack := range p.placement.Racks {
		if len(p.byRack[rack]) == 0 {
			p.warnf("no host is in rack %s", rack)
		}
	}
	if p.svc.Traits().PlacedByDriver != "" {
		return
	}
	if count := p.placement.Count; p.svc.Unmanaged && len(p.live) == 0 && (count == nil || *count > 0) {
		p.warnf(`it is unmanaged, so no daemon is placed for it; take "unmanaged: true" out of its spec to have it deployed`)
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
	limits := p.svc.Traits().Limits
	for _, alloc := range p.live {
		if !alloc.mayStay() {
			p.plan.Misplaced[alloc.Ordinal] = fmt.Sprintf("%s %s, but %s", alloc.Host, alloc.misplaced, p.whyItStays(alloc))
			p.warnf("%s is misplaced: %s", alloc.Name, p.plan.Misplaced[alloc.Ordinal])
		} else if !alloc.candidate.labelled && !alloc.Pinned && p.movable(alloc) {
			unlabelled = append(unlabelled, alloc.Name)
		}
		if (limits.Memory != 0 || limits.CPU != 0) && alloc.candidate.Supervisor == inventory.Process {
			unlimited = append(unlimited, alloc.Host)
		}
	}
	if len(unlabelled) > 0 {
		p.warnf("not on a host labelled %s: %s%s", p.view.defaultLabel, words.Abridge(unlabelled, 5), p.adviseMoving("orchctl service rebalance "+p.name+" moves them"))
	}
	if len(unlimited) > 0 {
		p.warnf("memory and cpu limits need systemd, and do not hold on %s", words.Abridge(unlimited, 5))
	}
	for _, r := range p.retired {
		if why := p.whyNotReceive(p.candidateNamed(r.host)); !why.none() && r.ordinal < p.nextOrdinal {
			p.warnf("ordinal %d is skipped: its data is on %s, which %s", r.ordinal, r.host, why.one)
		}
	}
}

// whyItStays is for a misplaced daemon. It advises a replacement only if the new member would have peers to get its data from.
func (p *planner) whyItStays(alloc *allocation) string {
	switch {
	case p.frozen():
		return "the service is unmanaged"
	case !p.movable(alloc) && len(p.live) > 1 && !p.onEveryHost:
		return "its data is there; " + adviseReplacing
	case !p.movable(alloc):
		return "its data is there"
	case p.view.defaultLabel != "":
		return "it has nowhere to go among the hosts labelled " + p.view.defaultLabel
	}
	return "it has nowhere to go"
}

func (p *planner) warnOfBalance(adds bool) {
	least, most, unused := math.MaxInt, 0, p.view.openRacks
	for _, r := range p.racks {
		if r.count == 0 {
			continue
		}
		least = min(least, r.count)
		most = max(most, r.count)
		if r.open {
			unused--
		}
	}
	if unused > 0 {
		least = 0
	}
	p.plan.Skew = max(most-least, 0)
	if p.plan.Skew > p.placement.AllowedSkew() {
		p.warnf("the spread is skewed: one %s has %d daemons and another %d%s", p.rackWord(), most, least, p.adviseMoving("see orchctl service rebalance "+p.name+" --dry-run"))
	}
	if !adds {
		return
	}
	var crowded []string
	for _, cand := range p.candidates {
		if cand.count > 1 {
			crowded = append(crowded, cand.Name)
		}
	}
	slices.Sort(crowded)
	if len(crowded) > 0 {
		p.warnf("more than one daemon will run on %s", words.Abridge(crowded, 5))
	}
}

// adviseMoving ends a warning with the advice to rebalance, or for a service that cannot be rebalanced, with what can be done.
func (p *planner) adviseMoving(rebalance string) string {
	switch {
	case p.svc.Unmanaged:
		return ""
	case p.stateful:
		return "; " + adviseReplacing
	}
	return "; " + rebalance
}

func (p *planner) warnf(format string, args ...any) {
	p.plan.Warnings = append(p.plan.Warnings, p.name+": "+fmt.Sprintf(format, args...))
}

// suggestHost names the host that an unknown name stands for, if it differs only in its domain or its case.
func (f *fleet) suggestHost(unknown string) string {
	typed := inventory.Host{Name: unknown}
	for _, m := range f.machines {
		if strings.EqualFold(m.ShortName(), unknown) || strings.EqualFold(m.Name, typed.ShortName()) || strings.EqualFold(m.Name, unknown) {
			return " (did you mean " + m.Name + "?)"
		}
	}
	return ""
}

// rackWarnings are about the fleet, and no one service.
func rackWarnings(hosts []Host) (warnings []string) {
	var rackless []string
	racks := map[inventory.RackID]bool{}
	for i := range hosts {
		if hosts[i].Rack == "" {
			rackless = append(rackless, hosts[i].Name)
		} else {
			racks[hosts[i].RackID()] = true
		}
	}
	if len(rackless) > 0 && len(racks) > 0 {
		slices.Sort(rackless)
		warnings = append(warnings, fmt.Sprintf("hosts without a rack count as rack %q: %s", inventory.DefaultRack, words.Abridge(rackless, 5)))
	}
	var spellings inventory.RackSpellings
	for _, rack := range slices.SortedFunc(maps.Keys(racks), inventory.RackID.Compare) {
		if other, found := spellings.Add(rack); found {
			warnings = append(warnings, fmt.Sprintf("%q and %q count as two racks; if they are one, spell them alike with orchctl host set", other, rack))
		}
	}
	return warnings
}
