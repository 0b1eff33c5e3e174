// Package schedulertest makes large fleets, for benchmarks of the planner and of what is built on it.
package schedulertest

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/quantity"
	"github.com/orchd/orchd/internal/scheduler"
	"github.com/orchd/orchd/internal/services/generic"
	"github.com/orchd/orchd/internal/spec"
)

// Fleet deals the hosts to the racks in turn, and has the services want so many
// daemons between them, on any host. No daemon exists yet.
func Fleet(hosts, racks, services, daemons int) scheduler.Input {
	var in scheduler.Input
	for i := range hosts {
		h := inventory.NewHost(fmt.Sprintf("h%05d", i))
		h.Rack = fmt.Sprintf("r%03d", i%racks)
		in.Hosts = append(in.Hosts, scheduler.Host{Host: h})
	}
	for i := range services {
		count := daemons / services
		if i < daemons%services {
			count++
		}
		in.Services = append(in.Services, scheduler.Service{Service: spec.Service{
			Type: fmt.Sprintf("s%04d", i), Revision: 1,
			Placement: spec.Placement{Count: &count}, Config: generic.Config{Command: []string{"sleep", "infinity"}},
		}})
	}
	return in
}

// Settled returns the fleet with the daemons that its plan ends with, all of them healthy.
func Settled(in scheduler.Input) scheduler.Input {
	var daemons []scheduler.Daemon
	for _, svc := range scheduler.Schedule(in).Services {
		daemons = slices.Grow(daemons, len(svc.Daemons))
		for _, d := range svc.Daemons {
			d.ID, d.Stage = spec.DaemonID(len(daemons)+1), spec.StageDeployed
			daemons = append(daemons, scheduler.Daemon{Daemon: d, Installed: true, Healthy: true})
		}
	}
	in.Daemons = daemons
	return in
}

// YAML writes what Fleet or Settled returned as a spec file for orchctl simulate. It has only the fields that those set.
func YAML(in scheduler.Input) []byte {
	var out bytes.Buffer
	for _, h := range in.Hosts {
		fmt.Fprintf(&out, "---\nservice_type: host\nhostname: %s\nlocation:\n  rack: %s\n", h.Name, h.Rack)
	}
	for _, svc := range in.Services {
		fmt.Fprintf(&out, "---\nservice_type: %s\nplacement:\n  count: %d\nspec:\n  command: [sleep, infinity]\n", svc.Type, *svc.Placement.Count)
	}
	for _, d := range in.Daemons {
		fmt.Fprintf(&out, "---\nservice_type: daemon\nservice: %s\nordinal: %d\nhost: %s\n", d.Service, d.Ordinal, d.Host)
	}
	return out.Bytes()
}

// GiveResources gives each host 64 CPUs and 64G, and each service its own amount of memory, from the least to five times that.
func GiveResources(in *scheduler.Input, least quantity.Bytes) {
	for i := range in.Hosts {
		in.Hosts[i].Size = quantity.Resources{CPU: 64 * quantity.OneCPU, Memory: 64 << 30}
	}
	for i := range in.Services {
		const prime = 7919 // it shuffles the amounts
		memory := least + quantity.Bytes(i*prime%1000)*least/250
		in.Services[i].Config = generic.Config{Resources: quantity.Resources{CPU: quantity.OneCPU / 2, Memory: memory}}
	}
}
