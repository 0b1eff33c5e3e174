package scheduler

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/quantity"
	"github.com/orchd/orchd/internal/spec"
)

// usualAllocations is how many daemons a machine has room for from the start.
const usualAllocations = 12

// fleet is the input, indexed, as the plan so far leaves it.
type fleet struct {
	// machines and planners are in order of name.
	machines []*machine
	byName   map[string]*machine
	planners []*planner
	// byLabel has each host under KEY and under KEY=VALUE, for its labels and its location.
	byLabel map[inventory.Label][]*machine
	// byRack goes by the rack's name alone, whatever its datacenter.
	byRack map[string][]*machine
	// lacked has the programs that are missing on some host.
	lacked map[string]bool
	views  map[filterKey]*view
	slabs  slabs

	// changes lists every change of a host's load since watched was set, for the views to catch up on.
	changes []change
	watched bool
	// refused has the needs for which no host was found, each with the value of departures at the time.
	// Only a departure can make room, so until there is another, the search is not repeated.
	refused map[needs]int
	// departures counts the calls of depart.
	departures int

	// explained and byPort are caches for explaining pending daemons. They are filled only once the end state is final.
	explained map[needs]explanation
	byPort    map[int][]*machine
	// bySysctl has the services that set each.
	bySysctl map[string][]*planner
}

// change is a rise or fall in one host's load. viewHost is that host's record in the view through which it was made.
type change struct {
	view     *view
	viewHost *viewHost
	load     int
}

// machine is a host with the daemons of every service on it.
type machine struct {
	*Host
	// index is its place in fleet.machines.
	index       int
	allocations []*allocation
	// load counts the allocations that are not leaving, and the OtherLoad.
	load int
	// free is what those leave of its resources. It is negative on a host that is overcommitted.
	free quantity.Resources
}

// carries reports whether the host has a label with the key.
func (m *machine) carries(key string) bool {
	_, has := m.Labels[key]
	return has
}

// allocation is one daemon on one host: a daemon of the input, or one that the plan adds.
type allocation struct {
	// Daemon may be part of the input, so it is neither changed nor handed out.
	*Daemon
	planner   *planner
	candidate *candidate
	// leaving is set if the daemon is no part of the end state. It holds its ports until it is gone.
	leaving bool
	// misplaced says why a live daemon may not stay where it is, as of the last findMisplaced.
	misplaced string
	// waitsFor is a leaving daemon that has to be gone before this new one can be added.
	waitsFor *allocation
}

func (a *allocation) mayStay() bool { return a.misplaced == "" }

func newFleet(in Input) *fleet {
	f := &fleet{views: map[filterKey]*view{}, refused: map[needs]int{}, explained: map[needs]explanation{}, bySysctl: map[string][]*planner{}}
	f.indexHosts(in.Hosts)
	daemons, volumes := map[string][]*Daemon{}, map[string][]spec.Volume{}
	for i := range in.Daemons {
		d := &in.Daemons[i]
		daemons[d.Service] = append(daemons[d.Service], d)
	}
	for _, v := range in.Volumes {
		volumes[v.Service] = append(volumes[v.Service], v)
	}
	for i := range in.Services {
		f.planners = append(f.planners, newPlanner(f, &in.Services[i]))
	}
	slices.SortFunc(f.planners, func(a, b *planner) int { return cmp.Compare(a.name, b.name) })
	for _, p := range f.planners {
		p.allocateDaemons(daemons[p.name])
		p.holdOrdinals(volumes[p.name])
		p.plan.Wanted = p.wanted()
		for name := range p.sysctls {
			f.bySysctl[name] = append(f.bySysctl[name], p)
		}
		for _, other := range p.placement.Avoid {
			if avoided, err := f.plannerOf(other); err == nil {
				p.rivals = append(p.rivals, avoided)
				avoided.rivals = append(avoided.rivals, p)
			}
		}
	}
	return f
}

func (f *fleet) indexHosts(hosts []Host) {
	f.machines = make([]*machine, len(hosts))
	f.byName = make(map[string]*machine, len(hosts))
	f.byLabel = map[inventory.Label][]*machine{}
	f.byRack = map[string][]*machine{}
	f.lacked = map[string]bool{}
	machines := make([]machine, len(hosts))
	for i := range hosts {
		machines[i] = machine{Host: &hosts[i], load: hosts[i].OtherLoad, allocations: f.slabs.allocationLists.list(usualAllocations)}
		machines[i].free = hosts[i].Allocatable().Plus(-1, hosts[i].OtherUse)
		f.machines[i] = &machines[i]
	}
	slices.SortFunc(f.machines, func(a, b *machine) int { return cmp.Compare(a.Name, b.Name) })
	for i, m := range f.machines {
		rack := m.RackID().Name
		m.index = i
		f.byName[m.Name] = m
		f.byRack[rack] = append(f.byRack[rack], m)
		for key := range m.Labels {
			f.indexLabel(m, key)
		}
		f.indexLabel(m, inventory.KeyRack)
		f.indexLabel(m, inventory.KeyDatacenter)
		for _, program := range m.Lacks {
			f.lacked[program] = true
		}
	}
}

func (f *fleet) indexLabel(m *machine, key string) {
	if value, found := m.Label(key); found {
		bare := inventory.Label{Key: key}
		full := inventory.Label{Key: key, Value: value, HasValue: true}
		f.byLabel[bare] = append(f.byLabel[bare], m)
		f.byLabel[full] = append(f.byLabel[full], m)
	}
}

// each runs a stage for every service that is not frozen, and reports whether it changed any.
func (f *fleet) each(stage func(*planner) (changed bool)) (changed bool) {
	for _, p := range f.planners {
		if !p.frozen() && stage(p) {
			changed = true
		}
	}
	return changed
}

func (f *fleet) plannerOf(service string) (*planner, error) {
	i, found := slices.BinarySearchFunc(f.planners, service, func(p *planner, name string) int { return cmp.Compare(p.name, name) })
	if !found {
		return nil, fmt.Errorf("unknown service %s", service)
	}
	return f.planners[i], nil
}
