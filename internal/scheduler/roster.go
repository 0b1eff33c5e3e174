package scheduler

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/orchd/orchd/internal/quantity"
	"github.com/orchd/orchd/internal/spec"
)

// sampled is how many of a kind's other hosts a small plan sees: one to choose, and one to show that none was missed.
const sampled = 2

// Roster is a fleet's hosts with the load on each, kept from one plan to the next so that a small plan need not look at them all.
// It is never changed, and its methods share what they can with it.
//
// Hosts that differ only in name, address, load and room are of one kind. Among those that hold nothing of the services being
// planned, the least loaded of a kind that has room is always chosen first. So a plan that has seen a few of each kind, and
// has left one with room unused, is the plan that the whole fleet would give.
type Roster struct {
	// hosts are in order of name. Their places there stand for them below.
	hosts    []Host
	byName   map[string]int
	kindOf   []int
	warnings []string

	load  []int
	use   []quantity.Resources
	kinds []kind
}

// kind is hosts that no placement can tell apart but by name or address.
type kind struct {
	// ranked is by load, and then by name.
	ranked []int
	load   int
}

// NewRoster takes each host's OtherLoad as its load, and its OtherUse as its use.
func NewRoster(hosts []Host) Roster {
	slices.SortFunc(hosts, func(a, b Host) int { return cmp.Compare(a.Name, b.Name) })
	r := Roster{
		hosts: hosts, byName: make(map[string]int, len(hosts)), kindOf: make([]int, len(hosts)), load: make([]int, len(hosts)),
		use: make([]quantity.Resources, len(hosts)), warnings: rackWarnings(hosts),
	}
	byKey := map[string]int{}
	for i := range hosts {
		key := kindKey(&hosts[i])
		k, known := byKey[key]
		if !known {
			k = len(r.kinds)
			byKey[key], r.kinds = k, append(r.kinds, kind{})
		}
		r.byName[hosts[i].Name], r.kindOf[i], r.load[i] = i, k, hosts[i].OtherLoad
		r.use[i] = hosts[i].OtherUse
		r.kinds[k].ranked = append(r.kinds[k].ranked, i)
	}
	for k := range r.kinds {
		r.rank(k)
	}
	return r
}

// kindKey has all that a filter reads of a host, but for its name and addresses. None of the parts can hold a line break.
func kindKey(h *Host) string {
	parts := []string{h.Rack, h.Datacenter, string(h.Status), h.Unavailable, strconv.Itoa(len(h.Labels)), strconv.Itoa(len(h.Taints))}
	parts = append(parts, h.Arch, string(h.Supervisor), strconv.FormatBool(h.SSH.Root()))
	for _, key := range slices.Sorted(maps.Keys(h.Labels)) {
		parts = append(parts, key, h.Labels[key])
	}
	for _, taint := range h.Taints {
		parts = append(parts, taint.String())
	}
	return strings.Join(append(parts, h.Lacks...), "\n")
}

// rank may be called only on a roster whose kinds are not shared yet.
func (r Roster) rank(k int) {
	ranked := kind{ranked: slices.Clone(r.kinds[k].ranked)}
	slices.SortFunc(ranked.ranked, func(a, b int) int { return cmp.Or(cmp.Compare(r.load[a], r.load[b]), cmp.Compare(a, b)) })
	for _, host := range ranked.ranked {
		ranked.load += r.load[host]
	}
	r.kinds[k] = ranked
}

// Hosts returns them all, for what does not depend on their load. They must not be changed.
func (r Roster) Hosts() []Host { return r.hosts }

// Load counts the daemons on a host, and adds up their resources.
func (r Roster) Load(host string) (daemons int, use quantity.Resources) {
	if i, known := r.byName[host]; known {
		return r.load[i], r.use[i]
	}
	return 0, use
}

// With returns the roster with the end states of the plans on its hosts.
func (r Roster) With(plans []ServicePlan) Roster { return r.loaded(plans, 1) }

// Without undoes With.
func (r Roster) Without(plans []ServicePlan) Roster { return r.loaded(plans, -1) }

func (r Roster) loaded(plans []ServicePlan, by int) Roster {
	r.load, r.kinds = slices.Clone(r.load), slices.Clone(r.kinds)
	if slices.ContainsFunc(plans, func(plan ServicePlan) bool { return !plan.Resources.IsZero() }) {
		r.use = slices.Clone(r.use)
	}
	changed := map[int]bool{}
	for _, plan := range plans {
		for _, d := range plan.Daemons {
			if host, known := r.byName[d.Host]; known {
				r.load[host] += by
				if !plan.Resources.IsZero() {
					r.use[host] = r.use[host].Plus(by, plan.Resources)
				}
				changed[r.kindOf[host]] = true
			}
		}
	}
	for k := range changed {
		r.rank(k)
	}
	return r
}

// Schedule is the function of that name for an input whose hosts are the roster's, with their load as OtherLoad.
func (r Roster) Schedule(in Input) Plan {
	if needed, mayLeaveOut := r.hostsOf(in); mayLeaveOut {
		var samples [][]int
		in.Hosts, samples = r.sample(needed)
		if plan := Schedule(in); r.holds(plan, samples) {
			plan.Warnings = r.warnings
			return plan
		}
	}
	in.Hosts = make([]Host, len(r.hosts))
	for i := range r.hosts {
		in.Hosts[i] = r.host(i)
	}
	return Schedule(in)
}

func (r Roster) host(i int) Host {
	h := r.hosts[i]
	h.OtherLoad, h.OtherUse = r.load[i], r.use[i]
	return h
}

// hostsOf returns those that the input names. Others may be left out, unless a service tells them apart, or is too large to gain by it.
func (r Roster) hostsOf(in Input) (needed map[int]bool, mayLeaveOut bool) {
	if sumWanted(in, func(Service) int { return 0 })-in.OtherWanted+len(in.Daemons) > len(r.hosts)/2 {
		return nil, false
	}
	var names []string
	for _, svc := range in.Services {
		p := svc.Placement
		countsHosts := p.OnEveryHost() && len(p.Hosts) == 0
		if countsHosts || p.HostPattern != (spec.HostPattern{}) || len(svc.Traits().Networks) > 0 {
			return nil, false
		}
		names = append(names, p.Hosts...)
	}
	for _, d := range in.Daemons {
		names = append(names, d.Host)
	}
	for _, v := range in.Volumes {
		names = append(names, v.Host)
	}
	needed = map[int]bool{}
	for _, name := range names {
		if host, known := r.byName[name]; known {
			needed[host] = true
		}
	}
	return needed, true
}

// sample returns the needed hosts and the best others of each kind. The last of those stands for
// the rest in its rack's figures. It also returns the samples of the kinds that have such a rest.
func (r Roster) sample(needed map[int]bool) (hosts []Host, samples [][]int) {
	hosts = make([]Host, 0, min(len(needed)+sampled*len(r.kinds), len(r.hosts)))
	rest := make([]twins, len(r.kinds))
	take := func(host int) {
		hosts = append(hosts, r.host(host))
		rest[r.kindOf[host]].count--
		rest[r.kindOf[host]].load -= r.load[host]
	}
	for k, each := range r.kinds {
		rest[k] = twins{count: len(each.ranked), load: each.load}
	}
	for host := range needed {
		take(host)
	}
	for k, each := range r.kinds {
		var taken []int
		for i := 0; len(taken) < sampled && rest[k].count > 0; i++ {
			if host := each.ranked[i]; !needed[host] {
				take(host)
				taken = append(taken, host)
			}
		}
		if rest[k].count > 0 {
			hosts[len(hosts)-1].twins = rest[k]
			samples = append(samples, taken)
		}
	}
	return hosts, samples
}

// holds reports whether a plan for the samples is that for all hosts. The explanation of a pending daemon goes host by host.
func (r Roster) holds(plan Plan, samples [][]int) bool {
	used := map[string]bool{}
	var largest quantity.Resources
	for _, svc := range plan.Services {
		if svc.Pending > 0 {
			return false
		}
		largest = quantity.Resources{CPU: max(largest.CPU, svc.Resources.CPU), Memory: max(largest.Memory, svc.Resources.Memory)}
		for _, step := range svc.Steps {
			used[step.Daemon.Host] = true
		}
	}
	isSpare := func(host int) bool {
		h := &r.hosts[host]
		return !used[h.Name] && Shortfall(largest, h.Allocatable().Plus(-1, r.use[host])).IsZero()
	}
	return !slices.ContainsFunc(samples, func(sample []int) bool { return !slices.ContainsFunc(sample, isSpare) })
}
