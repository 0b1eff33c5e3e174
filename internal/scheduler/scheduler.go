// Package scheduler turns a view of the fleet into a plan. It does no I/O and
// has no clock or randomness, and the order of its input does not matter.
// docs/placement.md states the rules.
package scheduler

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/spec"
)

// Input is everything that a plan depends on.
type Input struct {
	Hosts    []Host
	Services []Service
	Daemons  []Daemon
}

// Host is a host and what has been seen of it.
type Host struct {
	inventory.Host
	// Unavailable says why the host cannot be worked on now ("unreachable"); empty if it can.
	Unavailable string
	// Lacks lists the programs that it is known not to have.
	Lacks []string
}

// Service is a service and what its driver says about it.
type Service struct {
	spec.Service
	// DefaultCount is wanted when the placement has no count and names no hosts.
	DefaultCount int
	Program      string
}

// Daemon is an assignment and what has been seen of it.
type Daemon struct {
	spec.Daemon
	// Installed is false only for a daemon that is known never to have been deployed.
	Installed bool
	Healthy   bool
	// Active daemons do work that a standby would have to take over.
	Active bool
}

// Action is what a step does.
type Action string

// The actions. A move is one of each.
const (
	Add    Action = "add"
	Remove Action = "remove"
)

// Step is one change to the assignments.
type Step struct {
	Action Action
	// Daemon has no ID yet in an Add step.
	Daemon spec.Daemon
	Reason string
	// Successor is the daemon that takes over the ordinal, in the Remove step of a move.
	Successor *spec.Daemon
}

// Exclusive reports whether the successor has the same name, and so cannot start before this daemon is gone.
func (s Step) Exclusive() bool { return s.Successor != nil && s.Successor.Name == s.Daemon.Name }

// ServicePlan is the plan for one service.
type ServicePlan struct {
	Service string
	Wanted  int
	Steps   []Step
	// Daemons is the end state, by ordinal.
	Daemons []spec.Daemon
	// Pending daemons have no host, for PendingReasons: a summary, then a line for each host.
	Pending        int
	PendingReasons []string
	Warnings       []string
}

// Removes reports whether the plan has a Remove step for the daemon.
func (p ServicePlan) Removes(id spec.DaemonID) bool {
	return slices.ContainsFunc(p.Steps, func(s Step) bool { return s.Action == Remove && s.Daemon.ID == id })
}

// Plan takes the fleet from what exists to what is wanted.
type Plan struct {
	// Services is in order of name.
	Services []ServicePlan
	Warnings []string
}

// For returns the plan for one service, which is empty for an unknown one.
func (p Plan) For(service string) ServicePlan {
	i, found := slices.BinarySearchFunc(p.Services, service, func(s ServicePlan, name string) int { return cmp.Compare(s.Service, name) })
	if !found {
		return ServicePlan{Service: service}
	}
	return p.Services[i]
}

// Schedule plans every service, in order of name.
func Schedule(in Input) Plan {
	f := newFleet(in)
	plan := Plan{Warnings: f.rackWarnings()}
	byName := func(a, b Service) int { return cmp.Compare(a.Name(), b.Name()) }
	for _, svc := range slices.SortedFunc(slices.Values(in.Services), byName) {
		plan.Services = append(plan.Services, f.planner(svc).run())
	}
	return plan
}

// Pin returns the daemon that an operator's add puts on a host, or says why
// the host may not receive it. Default labels do not apply to a named host.
func Pin(in Input, service, host, givenName string) (spec.Daemon, error) {
	f := newFleet(in)
	i := slices.IndexFunc(in.Services, func(s Service) bool { return s.Name() == service })
	h, known := f.byName[host]
	if i < 0 || !known {
		return spec.Daemon{}, fmt.Errorf("service %s or host %s is unknown", service, host)
	}
	p := f.planner(in.Services[i])
	if why := p.whyNotReceive(h); why != "" {
		return spec.Daemon{}, fmt.Errorf("%s may not receive a daemon of %s: %s", host, service, why)
	}
	daemon := spec.NewDaemon(service, p.takeOrdinal(), h.Host, givenName)
	daemon.Pinned = true
	return daemon, nil
}

// fleet is the input, indexed, with the load that the plan so far leaves on each host.
type fleet struct {
	hosts     []*Host
	byName    map[string]*Host
	byService map[string][]Daemon
	load      map[string]int
}

func newFleet(in Input) *fleet {
	f := &fleet{byName: map[string]*Host{}, byService: map[string][]Daemon{}, load: map[string]int{}}
	for i := range in.Hosts {
		f.hosts = append(f.hosts, &in.Hosts[i])
		f.byName[in.Hosts[i].Name] = &in.Hosts[i]
	}
	slices.SortFunc(f.hosts, func(a, b *Host) int { return cmp.Compare(a.Name, b.Name) })
	for _, d := range in.Daemons {
		f.byService[d.Service] = append(f.byService[d.Service], d)
		if d.Phase != spec.PhaseRemoving {
			f.load[d.Host]++
		}
	}
	return f
}

// host returns a stand-in for a host that is gone from the inventory.
func (f *fleet) host(name string) *Host {
	if h, ok := f.byName[name]; ok {
		return h
	}
	return &Host{Host: inventory.Host{Name: name}, Unavailable: "not in the inventory"}
}

func (f *fleet) rackWarnings() []string {
	var rackless []string
	for _, h := range f.hosts {
		if h.Rack == "" {
			rackless = append(rackless, h.Name)
		}
	}
	if len(rackless) == 0 || len(rackless) == len(f.hosts) {
		return nil
	}
	return []string{fmt.Sprintf("hosts without a rack count as rack %q: %s", inventory.DefaultRack, abridge(rackless))}
}

func abridge(names []string) string {
	const shown = 5
	if len(names) <= shown {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
}
