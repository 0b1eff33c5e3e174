package scheduler

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/words"
)

// usualTenants is how many daemons a machine has room for from the start.
const usualTenants = 12

// fleet is the input, indexed, as the plan so far leaves it.
type fleet struct {
	// machines and planners are in order of name.
	machines []*machine
	byName   map[string]*machine
	planners []*planner
	// byLabel has each host under KEY and under KEY=VALUE, for its labels and its location. byRack goes by the name alone.
	byLabel map[inventory.Label][]*machine
	byRack  map[string][]*machine
	// lacked programs are missing on some host.
	lacked map[string]bool
	views  map[filterKey]*view
	slabs  slabs

	// changes lists every change of a host's load since watched was set, for the views to catch up on.
	changes []change
	watched bool
	// refused needs had no host after so many departures. Only a further one can make room.
	refused    map[needs]int
	departures int

	// explained and byPort are of the end state, and are filled in as it is explained.
	explained map[needs]explanation
	byPort    map[int][]*machine
}

// change has the site of the view through which it was made.
type change struct {
	view *view
	site *site
	load int
}

// machine is a host with the daemons of every service on it.
type machine struct {
	*Host
	index   int
	tenants []*tenant
	// load counts the tenants that stay.
	load int
}

func (m *machine) carries(key string) bool { _, has := m.Labels[key]; return has }

// tenant is a daemon on a machine.
type tenant struct {
	// Daemon may be part of the input, so it is neither changed nor handed out.
	*Daemon
	of   *planner
	seat *seat
	// leaving tenants are no part of the end state, but are still there.
	leaving bool
	// misplaced says why a live daemon may not stay where it is, as of the last findMisplaced.
	misplaced string
	// waitsFor has to be gone before a daemon that the plan adds can be there.
	waitsFor *tenant
}

func (t *tenant) mayStay() bool { return t.misplaced == "" }

func newFleet(in Input) *fleet {
	f := &fleet{views: map[filterKey]*view{}, refused: map[needs]int{}, explained: map[needs]explanation{}}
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
		p.seatDaemons(daemons[p.name])
		p.holdOrdinals(volumes[p.name])
		p.plan.Wanted = p.wanted()
		for _, other := range p.placement.Avoid {
			if avoided, err := f.plannerOf(other); err == nil {
				p.rivals, avoided.rivals = append(p.rivals, avoided), append(avoided.rivals, p)
			}
		}
	}
	return f
}

func (f *fleet) indexHosts(hosts []Host) {
	f.machines, f.byName = make([]*machine, len(hosts)), make(map[string]*machine, len(hosts))
	f.byLabel, f.byRack, f.lacked = map[inventory.Label][]*machine{}, map[string][]*machine{}, map[string]bool{}
	machines := make([]machine, len(hosts))
	for i := range hosts {
		machines[i] = machine{Host: &hosts[i], tenants: f.slabs.tenantLists.list(usualTenants)}
		f.machines[i] = &machines[i]
	}
	slices.SortFunc(f.machines, func(a, b *machine) int { return cmp.Compare(a.Name, b.Name) })
	for i, m := range f.machines {
		rack := m.RackID().Name
		m.index, f.byName[m.Name], f.byRack[rack] = i, m, append(f.byRack[rack], m)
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
		bare, full := inventory.Label{Key: key}, inventory.Label{Key: key, Value: value, HasValue: true}
		f.byLabel[bare], f.byLabel[full] = append(f.byLabel[bare], m), append(f.byLabel[full], m)
	}
}

// each takes every managed service through a stage. A stage that changed something may have made room for more.
func (f *fleet) each(stage func(*planner) (changed bool)) (changed bool) {
	for _, p := range f.planners {
		changed = !p.frozen() && stage(p) || changed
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

func (f *fleet) rackWarnings() []string {
	var rackless []string
	for _, m := range f.machines {
		if m.Rack == "" {
			rackless = append(rackless, m.Name)
		}
	}
	if len(rackless) == 0 || len(rackless) == len(f.machines) {
		return nil
	}
	return []string{fmt.Sprintf("hosts without a rack count as rack %q: %s", inventory.DefaultRack, words.Abridge(rackless, 5))}
}
