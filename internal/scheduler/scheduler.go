// Package scheduler turns a view of the fleet into a plan. It does no I/O and
// has no clock or randomness, and the order of its input does not matter.
// docs/placement.md states the rules.
//
// Hosts are indexed at three levels, so that a plan's cost follows the number of daemons, and not services times hosts:
//
//	Level    Shared by                     A host     Hosts that are alike  A rack
//	fleet    all services                  machine
//	view     services with equal filters   viewHost   hostClass             viewRack
//	planner  one service                   candidate  classCount            rackCount
//
// Each record embeds the one above it. An allocation is one daemon on one host.
// The end state is what the fleet would be after the steps that have been planned so far.
package scheduler

import (
	"fmt"
	"slices"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/quantity"
	"github.com/orchd/orchd/internal/spec"
)

// Input is everything that a plan depends on. It may leave out services, as Claims says.
type Input struct {
	Hosts    []Host
	Services []Service
	Daemons  []Daemon
	Volumes  []spec.Volume
	// OtherWanted counts the daemons that are wanted by the services that it leaves out.
	OtherWanted int
}

// Host is a host and what has been seen of it.
type Host struct {
	inventory.Host
	// Unavailable says why the host cannot be worked on now ("unreachable"); empty if it can.
	Unavailable string
	// Lacks lists the programs that it is known not to have.
	Lacks []string
	// Arch and Size are what it reports. They are zero if it has not.
	Arch string
	Size quantity.Resources
	// OtherLoad counts the daemons on it of the services that the input leaves out, and OtherUse is their resources.
	OtherLoad int
	OtherUse  quantity.Resources
	// twins are hosts like this one that a Roster has left out of the input.
	twins twins
}

// twins counts hosts, and the daemons on them.
type twins struct{ count, load int }

// Service is a service and the program that its hosts need, if that is known.
type Service struct {
	spec.Service
	Program string
	// Exclusive daemons stop before their successors start.
	Exclusive bool
}

// Daemon is an assignment and what has been seen of it.
type Daemon struct {
	spec.Daemon
	// Installed is false only for a daemon that is known never to have been deployed.
	Installed bool
	Healthy   bool
	// Active daemons do work that a standby would have to take over.
	Active bool
	// Stale daemons have a file that has changed and asks for a restart.
	Stale bool
	// Hung daemons have failed their check for so long that they are to be restarted.
	Hung bool
	// Lost daemons have been out of reach for longer than replace_after.
	Lost bool
}

// Schedule plans every service, in order of name. All shrink before any grows,
// so that what one gives up is there for another, and a daemon that returns to
// its data or has to move gets a host before a new one does.
func Schedule(in Input) Plan {
	f := newFleet(in)
	for _, p := range f.planners {
		p.shrink()
	}
	// Any change may make room for a more urgent stage, so each one starts the stages over.
	for again := true; again; {
		again = f.each((*planner).reuseRetiredOrdinals) || f.each((*planner).moveMisplaced) || f.each((*planner).grow)
	}
	plan := Plan{Warnings: rackWarnings(in.Hosts)}
	plan.Services = slices.Grow(plan.Services, len(f.planners))
	for _, p := range f.planners {
		plan.Services = append(plan.Services, p.finish())
	}
	return plan
}

// Pin returns the daemon that an operator's add puts on a host, or says why
// the host may not receive it. Default labels do not apply to a named host.
func Pin(in Input, service, host, givenName string) (spec.Daemon, error) {
	p, err := newFleet(in).plannerOf(service)
	if err != nil {
		return spec.Daemon{}, err
	}
	cand := p.candidateNamed(host)
	why := p.whyNotReceive(cand)
	if why.none() {
		why = p.whySkewed(cand.classCount, p.levels.least)
	}
	if !why.none() {
		return spec.Daemon{}, fmt.Errorf("%s may not receive a daemon of %s: it %s", host, service, p.inDetail(why, cand.machine))
	}
	const reason = "an operator put it there"
	var alloc *allocation
	if i := slices.IndexFunc(p.retired, func(r retired) bool { return r.host == host }); i >= 0 {
		alloc = p.reuseOrdinal(p.retired[i], givenName)
	} else {
		alloc = p.add(cand, p.newDaemon(cand, p.takeOrdinal(), givenName), reason, nil)
	}
	if alloc.waitsFor != nil {
		return spec.Daemon{}, fmt.Errorf("%s may not receive a daemon of %s until %s is gone", host, service, alloc.waitsFor.Name)
	}
	d := alloc.Daemon.Daemon
	d.Pinned = true
	d.Why = reason
	return d, nil
}

// Replace returns a successor for the daemon, on another host. It has the same ordinal if the daemon moves, and otherwise a fresh one.
func Replace(in Input, d spec.Daemon, moves bool) (spec.Daemon, error) {
	p, err := newFleet(in).plannerOf(d.Service)
	if err != nil {
		return spec.Daemon{}, err
	}
	i := slices.IndexFunc(p.live, func(alloc *allocation) bool { return alloc.ID == d.ID })
	if i < 0 {
		return spec.Daemon{}, fmt.Errorf("%s is on its way out already", d.Name)
	}
	old := p.live[i]
	ordinal, givenName := d.Ordinal, d.GivenName
	if !moves {
		ordinal, givenName = p.takeOrdinal(), ""
	}
	old.depart()
	to := p.chooseCandidate(old.candidate)
	if to == nil {
		return spec.Daemon{}, fmt.Errorf("%s has nowhere to go: %s", d.Name, p.explainNoHost(old.candidate).reasons[0])
	}
	successor := p.add(to, p.newDaemon(to, ordinal, givenName), "it replaces "+d.Name, nil)
	if successor.waitsFor != nil {
		return spec.Daemon{}, fmt.Errorf("%s has to be gone from %s first", successor.waitsFor.Name, to.Name)
	}
	return successor.Daemon.Daemon, nil
}

// Receivers names, in order, the hosts that a service's placement allows a new daemon on.
func Receivers(hosts []Host, svc spec.Service) (names []string) {
	f := &fleet{}
	f.indexHosts(hosts)
	rules := compile(f.filterOf(Service{Service: svc}))
	for _, m := range f.machines {
		labelled := rules.defaultLabel == "" || m.carries(rules.defaultLabel)
		if labelled && rules.whyNotStay(m).none() && rules.whyNotReceive(m).none() {
			names = append(names, m.Name)
		}
	}
	return names
}
