package scheduler

import (
	"fmt"
	"slices"
	"strings"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/spec"
)

// noSchedule is the label that drains a host.
const noSchedule = "_no_schedule"

// filter is the parts of a service that look at one host alone. A view is made
// from nothing else, so services whose filters are equal can share one.
type filter struct {
	filterWords
	filterLists
}

type filterWords struct {
	label                                    inventory.Label
	pattern                                  spec.HostPattern
	selector, prefer, spreadBy, defaultLabel string
	// program matters only if scarce, which is to say that some host lacks it.
	program string
	scarce  bool
	// installs is set if packages bring the program, on a host where orchd is root.
	installs bool
	// staysThroughDrain is as in spec.Service.
	staysThroughDrain bool
	// needsSystemd is as in spec.Traits, and architectures lists those of the service's image.
	needsSystemd, architectures string
}

type filterLists struct {
	hosts, racks, networks []string
	tolerations            []inventory.Toleration
}

// filterKey is a filter in a form that can be compared.
type filterKey struct {
	filterWords
	lists string
}

func (f filter) key() filterKey {
	if len(f.hosts)+len(f.racks)+len(f.networks)+len(f.tolerations) == 0 {
		return filterKey{filterWords: f.filterWords}
	}
	return filterKey{f.filterWords, fmt.Sprintf("%#v", f.filterLists)}
}

func (f *fleet) filterOf(svc Service) filter {
	p := svc.Placement
	words := filterWords{label: p.Label, pattern: p.HostPattern, selector: p.Selector, prefer: p.Prefer, spreadBy: p.SpreadBy}
	if !p.NamesHosts() {
		words.defaultLabel = f.firstCarried(svc.Name(), svc.Type)
	}
	traits := svc.Traits()
	if f.lacked[svc.Program] {
		words.program, words.scarce = svc.Program, true
		words.installs = !traits.Requires.Packages.IsZero()
	}
	words.staysThroughDrain = svc.StaysThroughDrain()
	words.needsSystemd = traits.NeedsSystemd
	words.architectures = strings.Join(traits.Image.Architectures(), ", ")
	return filter{words, filterLists{hosts: p.Hosts, racks: p.Racks, networks: traits.Networks, tolerations: p.Tolerations}}
}

// firstCarried returns the first of the label keys that any host carries.
func (f *fleet) firstCarried(keys ...string) string {
	for _, key := range keys {
		if slices.ContainsFunc(f.byLabel[inventory.Label{Key: key}], func(m *machine) bool { return m.carries(key) }) {
			return key
		}
	}
	return ""
}

// rules are a filter, ready to be put to many hosts.
type rules struct {
	filter
	listed                                                map[string]bool
	inSelector, inPattern, preferred                      spec.Matcher
	unlisted, offPattern, offLabel, offSelector, offRacks obstacle
}

// compile takes a pattern or selector that is malformed, which no stored spec has, to match nothing.
func compile(f filter) rules {
	orNothing := func(m spec.Matcher, err error) spec.Matcher {
		if err != nil {
			return func(inventory.Host) bool { return false }
		}
		return m
	}
	r := rules{
		filter: f, listed: map[string]bool{},
		inSelector:  orNothing(spec.CompileSelector(f.selector)),
		preferred:   orNothing(spec.CompileSelector(f.prefer)),
		inPattern:   orNothing(f.pattern.Compile()),
		unlisted:    is("not in the list of hosts", "add a host to placement.hosts"),
		offPattern:  is("outside host pattern "+f.pattern.Pattern, "widen placement.host_pattern"),
		offLabel:    lacksLabel(f.label.String()),
		offSelector: is(fmt.Sprintf("outside selector %q", f.selector), fmt.Sprintf("label a host so that it matches %q", f.selector)),
		offRacks:    is("not in the list of racks", "add a rack to placement.racks"),
	}
	for _, name := range f.hosts {
		r.listed[name] = true
	}
	return r
}

// shortlist returns the hosts that may pass the first test that whyNotChosen
// puts to a host, some perhaps twice, and what that test says of all the others.
func (r *rules) shortlist(f *fleet) (machines []*machine, others obstacle) {
	switch {
	case r.defaultLabel != "":
		return f.byLabel[inventory.Label{Key: r.defaultLabel}], lacksLabel(r.defaultLabel)
	case len(r.hosts) > 0:
		for _, name := range r.hosts {
			if m, known := f.byName[name]; known {
				machines = append(machines, m)
			}
		}
		return machines, r.unlisted
	case r.inPattern != nil:
		return slices.DeleteFunc(slices.Clone(f.machines), func(m *machine) bool { return !r.inPattern(m.Host.Host) }), r.offPattern
	case r.label.Key != "":
		return f.byLabel[r.label], r.offLabel
	case r.inSelector != nil:
		labels := spec.SelectorNeedsOneOf(r.selector)
		if len(labels) == 0 {
			break
		}
		for _, label := range labels {
			machines = append(machines, f.byLabel[label]...)
		}
		return machines, r.offSelector
	case len(r.racks) > 0:
		for _, name := range r.racks {
			machines = append(machines, f.byRack[name]...)
		}
		return machines, r.offRacks
	}
	return f.machines, obstacle{}
}

func (r *rules) whyNotStay(m *machine) obstacle {
	switch h := &m.Host.Host; {
	case len(r.hosts) > 0 && !r.listed[h.Name]:
		return r.unlisted
	case r.inPattern != nil && !r.inPattern(*h):
		return r.offPattern
	case r.label.Key != "" && !r.label.Matches(*h):
		return r.offLabel
	case r.inSelector != nil && !r.inSelector(*h):
		return r.offSelector
	case len(r.racks) > 0 && !slices.Contains(r.racks, h.RackID().Name):
		return r.offRacks
	case len(r.networks) > 0 && !inNetworks(*h, r.networks):
		return has("no address in "+strings.Join(r.networks, ", "), "widen networks, or run orchctl host add HOST to read its addresses again")
	case m.carries(noSchedule):
		return has("label "+noSchedule, "orchctl host label HOST "+noSchedule+"-")
	case h.Status == inventory.Draining && !r.staysThroughDrain:
		return is("draining", "orchctl host uncordon HOST")
	}
	return r.whyTainted(m, inventory.NoExecute)
}

// whyNotReceive is for a host where a daemon may stay.
func (r *rules) whyNotReceive(m *machine) obstacle {
	switch taint := r.whyTainted(m, inventory.NoSchedule); {
	case !taint.none():
		return taint
	case m.Status == inventory.Cordoned:
		return is("cordoned", "orchctl host uncordon HOST")
	case m.Status == inventory.Maintenance:
		return is("in maintenance", "orchctl host maintenance exit HOST")
	case m.Unavailable != "":
		return is(m.Unavailable, "see orchctl host ls for why a host cannot be used")
	}
	return r.whyUnsuited(m.Host)
}

// whyUnsuited says what a host lacks to run a daemon at all.
func (r *rules) whyUnsuited(h *Host) obstacle {
	switch {
	case r.needsSystemd != "" && h.Supervisor == inventory.Process:
		return lacks("systemd, which "+r.needsSystemd+" needs", "add a host with systemd, where orchd is root")
	case r.architectures != "" && h.Arch != "" && !slices.Contains(strings.Split(r.architectures, ", "), h.Arch):
		return is(h.Arch+", and the image is only for "+r.architectures, "build the image for "+h.Arch+" too")
	case r.scarce && slices.Contains(h.Lacks, r.program) && (!r.installs || !h.SSH.Root()):
		return lacksProgram(r.program)
	}
	return obstacle{}
}

func (r *rules) whyTainted(m *machine, effect inventory.Effect) obstacle {
	if taints := m.Untolerated(effect, r.tolerations); len(taints) > 0 {
		return has("taint "+taints[0].String(), fmt.Sprintf("tolerate %s, or run orchctl host taint HOST %s-", taints[0], taints[0].Key))
	}
	return obstacle{}
}

// rackOf returns the host's rack or what stands in for it, and whether it has one of its own.
func (r *rules) rackOf(m *machine) (id inventory.RackID, racked bool) {
	if r.spreadBy == "" || r.spreadBy == inventory.KeyRack {
		return m.RackID(), m.Rack != ""
	}
	if value, found := m.Label(r.spreadBy); found {
		return inventory.RackID{Name: value}, true
	}
	return inventory.RackID{Name: inventory.DefaultRack, Datacenter: "no " + r.spreadBy}, false
}

// inNetworks gives the benefit of the doubt to a host whose addresses are not known, as in a simulation.
func inNetworks(h inventory.Host, networks []string) bool {
	_, found := h.AddrIn(networks)
	return found || len(h.Addresses) == 0
}
