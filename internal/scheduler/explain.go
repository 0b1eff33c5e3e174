package scheduler

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// maxHostReasons bounds the lines that explain a pending daemon host by host.
const maxHostReasons = 50

func (p *planner) rackWord() string { return cmp.Or(p.placement.SpreadBy, "rack") }

func (p *planner) phraseObstacles() {
	rack := p.rackWord()
	p.hostFull = is(fmt.Sprintf("at the limit of %d per host", p.hostCap), "add a host, or raise max_per_host")
	p.rackFull = is(fmt.Sprintf("in a %s at its limit of %d", rack, p.placement.MaxPerRack), "add a "+rack+", or raise max_per_rack")
	p.unlabelled = lacksLabel(p.view.defaultLabel)
	p.rackless = has("no "+rack+", which strict spread needs", "give a host a "+rack)
	p.tooUneven = is(fmt.Sprintf("in a %s that would pass max_skew %d", rack, p.placement.AllowedSkew()), "make room in the emptiest "+rack+", or raise max_skew")
}

// explanation is a plan's PendingReasons and Fixes.
type explanation struct{ reasons, fixes []string }

func (p *planner) explainPending() {
	needs, hasNoDaemon := p.needs()
	e, known := p.explained[needs]
	if !known {
		e = p.explainNoHost(nil)
	}
	if hasNoDaemon {
		p.explained[needs] = e
	}
	p.plan.PendingReasons, p.plan.Fixes = slices.Clone(e.reasons), slices.Clone(e.fixes)
}

// explainNoHost sums up what rules out the hosts, the commonest first. from is the one that the daemon leaves, if any.
func (p *planner) explainNoHost(from *candidate) (e explanation) {
	if len(p.machines) == 0 {
		return explanation{[]string{"no hosts are enrolled"}, []string{"orchctl host add NAME"}}
	}
	var lines, parts []string
	for _, m := range p.machines[:min(len(p.machines), maxHostReasons)] {
		why := p.view.unseen
		if p.view.viewHosts[m] != nil {
			why = p.whyNotTarget(p.candidateOn(m), from)
		}
		lines = append(lines, m.Name+" "+p.inDetail(why, m))
	}
	tally, helps := p.tallyObstacles(from)
	commonestFirst := func(a, b obstacle) int { return cmp.Or(cmp.Compare(tally[b], tally[a]), cmp.Compare(a.one, b.one)) }
	for _, why := range slices.SortedFunc(maps.Keys(tally), commonestFirst) {
		if tally[why] == 1 {
			parts = append(parts, "1 "+why.one)
		} else {
			parts = append(parts, fmt.Sprint(tally[why], " ", why.many))
		}
		if helps[why] && !slices.Contains(e.fixes, why.fix) {
			e.fixes = append(e.fixes, why.fix)
		}
	}
	summary := fmt.Sprintf("0/%d hosts fit: %s", len(p.machines), strings.Join(parts, ", "))
	if slices.Contains(e.fixes, makeRoom) {
		summary += p.nearestMiss(from)
	}
	e.reasons = append([]string{summary}, lines...)
	return e
}

func (p *planner) whyNotTarget(cand, from *candidate) obstacle {
	if cand == from && cand.labelled {
		return is("the one that it leaves", "")
	}
	return p.whyNotChosen(cand)
}

// tallyObstacles counts the hosts that each obstacle rules out, and says whether lifting it would help.
// It asks only the hosts whose allocations may matter, and takes the rest a class at a time.
func (p *planner) tallyObstacles(from *candidate) (tally map[obstacle]int, helps map[obstacle]bool) {
	tally, helps = map[obstacle]int{}, map[obstacle]bool{}
	note := func(why obstacle, hosts int, hasRoom bool) {
		if hosts > 0 {
			tally[why] += hosts
			// With daemons on every host, only a host that is short of its own can take one.
			helps[why] = helps[why] || !p.onEveryHost || hasRoom
		}
	}
	// asked counts those hosts by class and by what they are short of.
	asked := map[*hostClass]shortageCounts{}
	ask := func(cand *candidate) {
		counts := asked[cand.hostClass]
		counts[p.shortageOn(cand.machine)]++
		asked[cand.hostClass] = counts
		note(p.whyNotTarget(cand, from), 1, cand.notStay.none() && cand.count < p.placement.PerHost())
	}
	for _, cand := range p.candidates {
		ask(cand)
	}
	for m := range p.contested() {
		if host := p.view.viewHosts[m]; host != nil && host.class.isOpen() && p.candidates[m] == nil {
			ask(&candidate{viewHost: host, classCount: p.classCountOf(host.class)})
		}
	}
	for _, class := range p.view.classes {
		why := p.whyNotClass(p.classCountOf(class), p.levels.least)
		for short, hosts := range p.countShortages(class) {
			note(cmp.Or(why, shortages[short]), hosts-asked[class][short], class.notStay.none())
		}
	}
	note(p.view.unseen, len(p.machines)-len(p.view.viewHosts), false)
	return tally, helps
}

// contested returns every host on which whyNotShare may object to the service's first daemon for more than its room, and perhaps others.
func (p *planner) contested() map[*machine]bool {
	machines := map[*machine]bool{}
	rivals := slices.Clone(p.rivals)
	for name, value := range p.sysctls {
		for _, other := range p.bySysctl[name] {
			if other.sysctls[name] != value {
				rivals = append(rivals, other)
			}
		}
	}
	for _, rival := range rivals {
		for m := range rival.candidates {
			machines[m] = true
		}
	}
	for _, port := range p.ports {
		for _, m := range p.holdersOf(port) {
			machines[m] = true
		}
	}
	return machines
}

// holdersOf returns the hosts on which a daemon of the end state has the port.
func (f *fleet) holdersOf(port int) []*machine {
	if f.byPort == nil {
		f.byPort = map[int][]*machine{}
		for _, p := range f.planners {
			for _, base := range p.ports {
				for _, alloc := range p.live {
					f.byPort[base+alloc.Slot] = append(f.byPort[base+alloc.Slot], alloc.candidate.machine)
				}
			}
		}
	}
	return f.byPort[port]
}
