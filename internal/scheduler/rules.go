package scheduler

import (
	"fmt"
	"slices"
	"strings"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/spec"
)

// noSchedule is the label by which cephadm drains a host.
const noSchedule = "_no_schedule"

// obstacle is what keeps a daemon off a host, said of one host and of many, and what would lift it.
type obstacle struct{ one, many, fix string }

func (o obstacle) none() bool { return o.one == "" }

func is(what, fix string) obstacle    { return obstacle{"is " + what, "are " + what, fix} }
func has(what, fix string) obstacle   { return obstacle{"has " + what, "have " + what, fix} }
func lacks(what, fix string) obstacle { return obstacle{"lacks " + what, "lack " + what, fix} }

func lacksLabel(label string) obstacle {
	return lacks("label "+label, "orchctl host label HOST "+label)
}

// rules are the parts of a placement that look at one host alone.
type rules struct {
	Service
	listed                    map[string]bool
	selector, pattern, prefer spec.Matcher
}

// compile takes a pattern or selector that is malformed, which no stored spec has, to match nothing.
func compile(svc Service) rules {
	orNothing := func(m spec.Matcher, err error) spec.Matcher {
		if err != nil {
			return func(inventory.Host) bool { return false }
		}
		return m
	}
	r := rules{
		Service: svc, listed: map[string]bool{},
		selector: orNothing(spec.CompileSelector(svc.Placement.Selector)),
		prefer:   orNothing(spec.CompileSelector(svc.Placement.Prefer)),
		pattern:  orNothing(svc.Placement.HostPattern.Compile()),
	}
	for _, name := range svc.Placement.Hosts {
		r.listed[name] = true
	}
	return r
}

func (r rules) whyNotStay(m *machine) obstacle {
	p, h := r.Placement, m.Host.Host
	switch {
	case len(p.Hosts) > 0 && !r.listed[h.Name]:
		return is("not in the list of hosts", "add a host to placement.hosts")
	case r.pattern != nil && !r.pattern(h):
		return is("outside host pattern "+p.HostPattern.Pattern, "widen placement.host_pattern")
	case p.HasLabel() && !p.Label.Matches(h):
		return lacksLabel(p.Label.String())
	case r.selector != nil && !r.selector(h):
		return is(fmt.Sprintf("outside selector %q", p.Selector), fmt.Sprintf("label a host so that it matches %q", p.Selector))
	case len(p.Racks) > 0 && !slices.Contains(p.Racks, h.RackID().Name):
		return is("not in the list of racks", "add a rack to placement.racks")
	case len(r.Ceph.Networks) > 0 && !inNetworks(h, r.Ceph.Networks):
		return has("no address in "+strings.Join(r.Ceph.Networks, ", "), "widen networks, or run orchctl host add HOST to read its addresses again")
	case inventory.Label{Key: noSchedule}.Matches(h):
		return has("label "+noSchedule, "orchctl host label HOST "+noSchedule+"-")
	case h.Status == inventory.Draining:
		return is("draining", "orchctl host uncordon HOST")
	}
	return r.whyTainted(m, inventory.NoExecute)
}

// whyNotReceive is for a host where a daemon may stay.
func (r rules) whyNotReceive(m *machine) obstacle {
	switch taint := r.whyTainted(m, inventory.NoSchedule); {
	case !taint.none():
		return taint
	case m.Status == inventory.Cordoned:
		return is("cordoned", "orchctl host uncordon HOST")
	case m.Status == inventory.Maintenance:
		return is("in maintenance", "orchctl host maintenance exit HOST")
	case m.Unavailable != "":
		return is(m.Unavailable, "see orchctl host ls for why a host cannot be used")
	case slices.Contains(m.Lacks, r.Program):
		return lacksProgram(r.Program)
	}
	return obstacle{}
}

func lacksProgram(program string) obstacle {
	return lacks("the program "+program, "install "+program+" on a host")
}

func (r rules) whyTainted(m *machine, effect inventory.Effect) obstacle {
	if taints := m.Untolerated(effect, r.Placement.Tolerations); len(taints) > 0 {
		return has("taint "+taints[0].String(), fmt.Sprintf("tolerate %s, or run orchctl host taint HOST %s-", taints[0], taints[0].Key))
	}
	return obstacle{}
}

// whyNotReceive says what keeps one more daemon off the host, in the end state so far.
func (p *planner) whyNotReceive(s *seat) obstacle {
	switch {
	case !s.notReceive.none():
		return s.notReceive
	case p.hostCap > 0 && s.count >= p.hostCap:
		return p.hostFull
	case p.placement.MaxPerRack > 0 && len(s.rack.ordinals) >= p.placement.MaxPerRack:
		return p.rackFull
	}
	if t := p.rival(s, staying); t != nil {
		return has("a daemon of "+t.Service+", which it may not share a host with", "add a host, or lift the avoid")
	}
	_, why := p.freeSlot(s, staying)
	return why
}

// whyNotChosen is whyNotReceive for the scheduler's own choices, which also follow the default label and strict spread.
func (p *planner) whyNotChosen(s *seat, least int) obstacle {
	if !s.labelled {
		return p.unlabelled
	}
	if why := p.whyNotReceive(s); !why.none() {
		return why
	}
	return p.whySkewed(s, least)
}

// whySkewed says why strict spread rules the host out, given the count in the emptiest rack.
func (p *planner) whySkewed(s *seat, least int) obstacle {
	switch {
	case p.placement.Spread != spec.Strict:
	case !s.racked:
		return p.rackless
	case len(s.rack.ordinals)+1-least > p.maxSkew():
		return p.tooUneven
	}
	return obstacle{}
}

func (p *planner) maxSkew() int { return max(p.placement.MaxSkew, 1) }

func (p *planner) least() int {
	least := -1
	for _, r := range p.racks {
		if r.counted && (least < 0 || len(r.ordinals) < least) {
			least = len(r.ordinals)
		}
	}
	return max(least, 0)
}

// findDefaultLabel is the service's name, else its type, if any host carries it.
func (p *planner) findDefaultLabel() string {
	for _, key := range []string{p.name, p.svc.Type} {
		carries := func(m *machine) bool { _, has := m.Labels[key]; return has }
		if !p.placement.NamesHosts() && slices.ContainsFunc(p.machines, carries) {
			return key
		}
	}
	return ""
}

func (p *planner) wanted() int {
	switch {
	case p.svc.Deleting:
		return 0
	case p.svc.Unmanaged:
		return len(p.live)
	case p.placement.Count != nil:
		return *p.placement.Count
	case !p.placement.OnEveryHost():
		return p.svc.DefaultCount()
	}
	count := 0
	for _, s := range p.seats {
		if s.notStay.none() {
			count += p.placement.PerHost()
		}
	}
	return min(count, spec.MaxCount)
}

// inNetworks gives the benefit of the doubt to a host whose addresses are not known, as in a simulation.
func inNetworks(h inventory.Host, networks []string) bool {
	_, found := h.AddrIn(networks)
	return found || len(h.Addresses) == 0
}
