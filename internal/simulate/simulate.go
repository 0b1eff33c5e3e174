// Package simulate runs the planner on spec files alone.
package simulate

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/scheduler"
	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/spec/specfile"
	"github.com/orchd/orchd/internal/words"
)

// Loss names the racks and hosts to do without.
type Loss struct{ Racks, Hosts []string }

// Run plans the documents. With a loss, the plan is what would follow once the documents' own has been carried out.
func Run(set specfile.Set, loss Loss) (apiv1.Plan, error) {
	f := fleet{hosts: map[string]inventory.Host{}, services: map[string]spec.Service{}, out: apiv1.NewPlan()}
	for _, skipped := range set.Skipped {
		f.out.Warnings = append(f.out.Warnings, "skipped "+skipped)
	}
	if err := errors.Join(set.CheckSizes(), f.read(set), f.checkDataDirs(set)); err != nil {
		return f.out, err
	}
	if err := scheduler.CheckWanted(f.Input, nil); err != nil {
		return f.out, err
	}
	plan := scheduler.Schedule(f.Input)
	if len(loss.Racks)+len(loss.Hosts) > 0 {
		if err := f.lose(loss, plan); err != nil {
			return f.out, err
		}
		plan = scheduler.Schedule(f.Input)
	}
	f.out.Warnings = append(f.out.Warnings, plan.Warnings...)
	var names []string
	f.reserve(plan)
	for _, svc := range plan.Services {
		f.out.AddService(svc, func(host string) string { return f.hosts[host].RackID().Name })
		names = append(names, svc.Service)
	}
	planned := func(service string) []spec.Daemon { return plan.For(service).Daemons }
	warnings, err := services.NewTrial(documents{f.hosts, f.services}, planned, anySecret{}).Try(names)
	f.out.Warnings = append(f.out.Warnings, warnings...)
	return f.out, err
}

type fleet struct {
	scheduler.Input
	hosts    map[string]inventory.Host
	services map[string]spec.Service
	out      apiv1.Plan
}

// reserve makes room for the plan in the output at once, which for a large one saves copying it many times.
func (f *fleet) reserve(plan scheduler.Plan) {
	var steps, daemons int
	for _, svc := range plan.Services {
		steps, daemons = steps+len(svc.Steps), daemons+len(svc.Daemons)
	}
	f.out.Steps, f.out.Daemons = slices.Grow(f.out.Steps, steps), slices.Grow(f.out.Daemons, daemons)
}

func (f *fleet) read(set specfile.Set) error {
	f.Hosts, f.Daemons = make([]scheduler.Host, 0, len(set.Hosts)), make([]scheduler.Daemon, 0, len(set.Daemons))
	for _, at := range set.Hosts {
		h := scheduler.Host{Host: at.Value}
		if h.Dir = inventory.SystemDir; h.Status == inventory.Offline {
			h.Unavailable = "offline"
		}
		f.Hosts, f.hosts[h.Name] = append(f.Hosts, h), h.Host
	}
	for _, at := range set.Services {
		f.Services, f.services[at.Value.Name()] = append(f.Services, scheduler.Service{Service: at.Value}), at.Value
	}
	// Slots go by ordinal, so that the order of the documents does not matter.
	daemons := slices.Clone(set.Daemons)
	slices.SortStableFunc(daemons, func(a, b specfile.At[specfile.Daemon]) int {
		return cmp.Or(cmp.Compare(a.Value.Service, b.Value.Service), cmp.Compare(a.Value.Ordinal, b.Value.Ordinal))
	})
	slots, names := map[[2]string]int{}, slices.Sorted(maps.Keys(f.services))
	var mistakes []error
	var hint string
	for i, at := range daemons {
		given := at.Value
		svc, known := f.services[given.Service]
		switch {
		case !known:
			if i == 0 || daemons[i-1].Value.Service != given.Service {
				hint = words.DidYouMean(given.Service, names)
			}
			mistakes = append(mistakes, fmt.Errorf("%s: no document describes service %q%s", at.Position, given.Service, hint))
		case i > 0 && daemons[i-1].Value.Service == given.Service && daemons[i-1].Value.Ordinal == given.Ordinal:
			mistakes = append(mistakes, fmt.Errorf("%s: ordinal %d of %s is given twice, first at %s", at.Position, given.Ordinal, given.Service, daemons[i-1].Position))
		case given.State == specfile.Retired && svc.Traits().Stateful:
			f.Volumes = append(f.Volumes, spec.Volume{Service: given.Service, Ordinal: given.Ordinal, Host: given.Host, Fate: spec.Retire})
		case given.State != specfile.Retired:
			d, seat := spec.NewDaemon(given.Service, given.Ordinal, inventory.Host{Name: given.Host}, ""), [2]string{given.Service, given.Host}
			d.Revision, d.Pinned, d.Slot = svc.Revision, given.Pinned, slots[seat]
			slots[seat]++
			f.run(d, given.State == specfile.Running, given.Active)
		}
	}
	return errors.Join(mistakes...)
}

func (f *fleet) checkDataDirs(set specfile.Set) error {
	var mistakes []error
	for _, at := range set.Services {
		root := spec.DataRoot{Service: at.Value.Name(), Dir: at.Value.Traits().DataDir}
		if root.Dir == "" {
			continue
		}
		if err := root.Check(maps.Values(f.hosts), maps.Values(f.services)); err != nil {
			mistakes = append(mistakes, fmt.Errorf("%s: %w", at.Position, err))
		}
	}
	return errors.Join(mistakes...)
}

func (f *fleet) run(d spec.Daemon, healthy, active bool) {
	d.ID, d.Stage = spec.DaemonID(len(f.Daemons)+1), spec.StageDeployed
	f.Daemons = append(f.Daemons, scheduler.Daemon{Daemon: d, Installed: true, Healthy: healthy, Active: active})
}

// lose carries out the plan, and then takes the hosts away. They stay in the inventory, as dead hosts do.
func (f *fleet) lose(loss Loss, plan scheduler.Plan) error {
	inRacks, err := inventory.InRacks(slices.Collect(maps.Values(f.hosts)), loss.Racks)
	for _, name := range loss.Hosts {
		if _, known := f.hosts[name]; !known {
			err = errors.Join(err, fmt.Errorf("unknown host %q%s", name, words.DidYouMean(name, slices.Sorted(maps.Keys(f.hosts)))))
		}
	}
	lost := map[string]bool{}
	for _, name := range slices.Concat(inRacks, loss.Hosts) {
		lost[name] = true
	}
	for i, h := range f.Hosts {
		if lost[h.Name] {
			f.Hosts[i].Unavailable = "lost"
		}
	}
	// A successor takes a fresh ordinal, so data holds its ordinal and is not revived.
	f.Daemons = f.Daemons[:0]
	for i := range f.Volumes {
		f.Volumes[i].Fate = spec.Fenced
	}
	for _, svc := range plan.Services {
		stateful, gone := f.services[svc.Service].Traits().Stateful, 0
		hold := func(d spec.Daemon) {
			if stateful {
				f.Volumes = append(f.Volumes, spec.Volume{Service: d.Service, Ordinal: d.Ordinal, Host: d.Host, Fate: spec.Fenced})
			}
		}
		for _, step := range svc.Steps {
			if step.Action == scheduler.Remove {
				hold(step.Daemon)
			}
		}
		for _, d := range svc.Daemons {
			if !lost[d.Host] {
				f.run(d, true, false)
				continue
			}
			gone++
			f.out.AddStep(scheduler.Remove, d, "lost with "+d.Host)
			hold(d)
		}
		if warning := fmt.Sprintf("%s: it would lose %d of its %d daemons", svc.Service, gone, len(svc.Daemons)); gone > 0 {
			if _, replaced := f.services[svc.Service].Grace(); stateful {
				warning += " and their data; each successor needs orchctl daemon replace"
			} else if !replaced {
				warning += "; with replace_after: never, each successor needs orchctl daemon replace"
			}
			f.out.Warnings = append(f.out.Warnings, warning)
		}
	}
	return err
}
