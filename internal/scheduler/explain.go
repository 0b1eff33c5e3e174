package scheduler

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/orchd/orchd/internal/inventory"
)

// maxHostReasons bounds the lines that explain a pending daemon host by host.
const maxHostReasons = 50

func (p *planner) rackWord() string { return cmp.Or(p.placement.SpreadBy, "rack") }

func (p *planner) phraseObstacles() {
	rack := p.rackWord()
	p.hostFull = is(fmt.Sprintf("at the limit of %d per host", p.hostCap), "add a host, or raise max_per_host")
	p.rackFull = is(fmt.Sprintf("in a %s at its limit of %d", rack, p.placement.MaxPerRack), "add a "+rack+", or raise max_per_rack")
	p.unlabelled = lacksLabel(p.defaultLabel)
	p.rackless = has("no "+rack+", which strict spread needs", "give a host a "+rack)
	p.tooUneven = is(fmt.Sprintf("in a %s that would pass max_skew %d", rack, p.maxSkew()), "make room in the emptiest "+rack+", or raise max_skew")
}

// explainNoHost sums up what rules out the hosts, the commonest first.
func (p *planner) explainNoHost() {
	if len(p.seats) == 0 {
		p.plan.PendingReasons, p.plan.Fixes = []string{"no hosts are enrolled"}, []string{"orchctl host add NAME"}
		return
	}
	tally, least := map[obstacle]int{}, p.least()
	var lines, parts []string
	helps := map[obstacle]bool{}
	for _, s := range p.seats {
		why := p.whyNotChosen(s, least)
		// With daemons on every host, only a host that is short of its own can take one.
		helps[why] = helps[why] || !p.placement.OnEveryHost() || s.notStay.none() && s.count < p.placement.PerHost()
		if tally[why]++; len(lines) < maxHostReasons {
			lines = append(lines, s.Name+" "+why.one)
		}
	}
	commonestFirst := func(a, b obstacle) int { return cmp.Or(cmp.Compare(tally[b], tally[a]), cmp.Compare(a.one, b.one)) }
	for _, why := range slices.SortedFunc(maps.Keys(tally), commonestFirst) {
		if tally[why] == 1 {
			parts = append(parts, "1 "+why.one)
		} else {
			parts = append(parts, fmt.Sprint(tally[why], " ", why.many))
		}
		if helps[why] && !slices.Contains(p.plan.Fixes, why.fix) {
			p.plan.Fixes = append(p.plan.Fixes, why.fix)
		}
	}
	p.plan.PendingReasons = append([]string{fmt.Sprintf("0/%d hosts fit: %s", len(p.seats), strings.Join(parts, ", "))}, lines...)
}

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
		if !slices.ContainsFunc(p.machines, func(m *machine) bool { return m.RackID().Name == rack }) {
			p.warnf("no host is in rack %s", rack)
		}
	}
	if p.placement.OnEveryHost() && p.plan.Wanted == 0 && !p.frozen() {
		p.warnf("no host matches %q, so no daemon is wanted", p.placement.String())
	}
	adds := slices.ContainsFunc(p.plan.Steps, func(s Step) bool { return s.Action == Add })
	if adds && p.defaultLabel == "" && !p.placement.NamesHosts() {
		p.warnf("no host is labelled %s, so any host may get its daemons", strings.Join(slices.Compact([]string{p.name, p.svc.Type}), " or "))
	}
	p.warnOfDaemons()
	if !p.placement.OnEveryHost() {
		p.warnOfBalance(adds)
	}
}

func (p *planner) warnOfDaemons() {
	p.findMisplaced()
	p.plan.Misplaced = map[int]string{}
	var unlabelled, unlimited []string
	limits := p.svc.Generic().Limits
	for _, t := range p.live {
		if why, misplaced := p.misplaced[t]; misplaced {
			but := "it has nowhere to go"
			if p.frozen() {
				but = "the service is unmanaged"
			} else if !p.movable(t) {
				but = "its data is there"
			}
			p.plan.Misplaced[t.Ordinal] = fmt.Sprintf("%s %s, but %s", t.Host, why.one, but)
			p.warnf("%s is misplaced: %s", t.Name, p.plan.Misplaced[t.Ordinal])
		} else if !t.seat.labelled && !t.Pinned && p.movable(t) {
			unlabelled = append(unlabelled, t.Name)
		}
		if t.seat.Supervisor == inventory.Process && (limits.Memory != 0 || limits.CPU != 0) {
			unlimited = append(unlimited, t.Host)
		}
	}
	if len(unlabelled) > 0 {
		p.warnf("not on a host labelled %s: %s; orchctl service rebalance %s moves them", p.defaultLabel, abridge(unlabelled), p.name)
	}
	if len(unlimited) > 0 {
		p.warnf("memory and cpu limits need systemd, and do not hold on %s", abridge(unlimited))
	}
	for _, r := range p.retired {
		if why := p.whyNotReceive(p.seat(r.host)); !why.none() && r.ordinal < p.nextOrdinal {
			p.warnf("ordinal %d is skipped: its data is on %s, which %s", r.ordinal, r.host, why.one)
		}
	}
}

func (p *planner) warnOfBalance(adds bool) {
	least, most, crowded := math.MaxInt, 0, []string(nil)
	for _, s := range p.seats {
		if s.count > 0 || s.labelled && s.notReceive.none() {
			least, most = min(least, len(s.rack.ordinals)), max(most, len(s.rack.ordinals))
		}
		if s.count > 1 {
			crowded = append(crowded, s.Name)
		}
	}
	if most-least > p.maxSkew() {
		p.warnf("the spread is skewed: one %s has %d daemons and another %d; see orchctl service rebalance %s --dry-run", p.rackWord(), most, least, p.name)
	}
	if adds && len(crowded) > 0 {
		p.warnf("more than one daemon will run on %s", abridge(crowded))
	}
}

func (p *planner) warnf(format string, args ...any) {
	p.plan.Warnings = append(p.plan.Warnings, p.name+": "+fmt.Sprintf(format, args...))
}

func abridge(names []string) string {
	const shown = 5
	if len(names) <= shown {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
}
