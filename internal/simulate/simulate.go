// Package simulate runs the planner on spec files alone.
package simulate

import (
	"errors"
	"slices"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/quantity"
	"github.com/orchd/orchd/internal/scheduler"
	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/spec/specfile"
	"github.com/orchd/orchd/internal/words"
)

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
	f.warnOfUnknownCapacity()
	var names []string
	f.reserve(plan)
	for _, svc := range plan.Services {
		f.out.AddService(svc, func(host string) string { return f.hosts[host].RackID().Name })
		if stated := f.services[svc.Service]; !stated.Traits().Requires.IsZero() {
			f.out.AddRequirement(svc.Service, svc.HostsToPrepare(stated.Revision), stated.Traits().Requires)
		}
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

// warnOfUnknownCapacity names the hosts on which anything seems to fit, since their documents do not say what they have.
func (f *fleet) warnOfUnknownCapacity() {
	var wanted quantity.Resources
	for _, svc := range f.Services {
		wanted = wanted.Or(svc.Traits().Resources)
	}
	var unknown []string
	for i := range f.Hosts {
		if has := f.Hosts[i].Capacity; wanted.CPU > 0 && has.CPU == 0 || wanted.Memory > 0 && has.Memory == 0 {
			unknown = append(unknown, f.Hosts[i].Name)
		}
	}
	if len(unknown) > 0 {
		slices.Sort(unknown)
		f.out.Warnings = append(f.out.Warnings, "resources are taken to fit on hosts whose documents give no capacity: "+words.Abridge(unknown, 5))
	}
}

// reserve makes room for the plan in the output at once, which for a large one saves copying it many times.
func (f *fleet) reserve(plan scheduler.Plan) {
	var steps, daemons int
	for _, svc := range plan.Services {
		steps += len(svc.Steps)
		daemons += len(svc.Daemons)
	}
	f.out.Steps = slices.Grow(f.out.Steps, steps)
	f.out.Daemons = slices.Grow(f.out.Daemons, daemons)
}
