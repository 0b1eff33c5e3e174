package scheduler

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/spec"
)

// fleet is the input, indexed, as the plan so far leaves it.
type fleet struct {
	// machines and planners are in order of name.
	machines []*machine
	byName   map[string]*machine
	planners []*planner
}

// machine is a host with the daemons of every service on it.
type machine struct {
	Host
	index   int
	tenants []*tenant
	// load counts the tenants that stay.
	load int
}

// tenant is a daemon on a machine.
type tenant struct {
	Daemon
	of   *planner
	seat *seat
	// leaving tenants are no part of the end state, but are still there.
	leaving bool
}

func newFleet(in Input) *fleet {
	f := &fleet{byName: map[string]*machine{}}
	for _, h := range in.Hosts {
		f.byName[h.Name] = &machine{Host: h}
		f.machines = append(f.machines, f.byName[h.Name])
	}
	slices.SortFunc(f.machines, func(a, b *machine) int { return cmp.Compare(a.Name, b.Name) })
	for i, m := range f.machines {
		m.index = i
	}
	daemons, volumes := map[string][]Daemon{}, map[string][]spec.Volume{}
	for _, d := range in.Daemons {
		daemons[d.Service] = append(daemons[d.Service], d)
	}
	for _, v := range in.Volumes {
		volumes[v.Service] = append(volumes[v.Service], v)
	}
	byName := func(a, b Service) int { return cmp.Compare(a.Name(), b.Name()) }
	for _, svc := range slices.SortedFunc(slices.Values(in.Services), byName) {
		f.planners = append(f.planners, newPlanner(f, svc, daemons[svc.Name()], volumes[svc.Name()]))
	}
	for _, p := range f.planners {
		for _, other := range p.placement.Avoid {
			if avoided, err := f.plannerOf(other); err == nil {
				p.shy, avoided.shy = true, true
			}
		}
	}
	return f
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
	return []string{fmt.Sprintf("hosts without a rack count as rack %q: %s", inventory.DefaultRack, abridge(rackless))}
}
