package scheduler

import (
	"cmp"
	"slices"

	"github.com/orchd/orchd/internal/quantity"
	"github.com/orchd/orchd/internal/spec"
)

// Action is what a step does.
type Action string

// The actions. A move is an Add and a Remove, and an Update is a restart in place.
const (
	Add    Action = "add"
	Remove Action = "remove"
	Update Action = "update"
)

// Step is one change to the assignments.
type Step struct {
	Action Action
	// Daemon has no ID yet in an Add step.
	Daemon spec.Daemon
	Reason string
	// Successor is the daemon that takes over the ordinal, in the Remove step of a move.
	Successor *spec.Daemon
	// WaitsFor is a daemon on its way out that has to be gone before this Add is made.
	WaitsFor *spec.Daemon
	// Exclusive is set if the Successor cannot start before this daemon is gone: it has the same name, or its service says so.
	Exclusive bool
	// KeepsRevision is set on an Update that restarts the daemon as the revision which it has. Only package status sets it, while a release is held.
	KeepsRevision bool
}

// ServicePlan is the plan for one service.
type ServicePlan struct {
	Service string
	Wanted  int
	Steps   []Step
	// Daemons is the end state, by ordinal.
	Daemons []spec.Daemon
	// Misplaced says, by ordinal, why a daemon of the end state may not stay where it is.
	Misplaced map[int]string
	// Pending daemons have no host, for PendingReasons: a summary, then a line for each host.
	Pending        int
	PendingReasons []string
	// Fixes are what would give them one.
	Fixes    []string
	Warnings []string
	// Skew is the end state's fullest rack less the emptiest that could take a daemon; 0 for a service on every host.
	Skew int
	// Resources are those of each daemon.
	Resources quantity.Resources
	// DependsOnRoom is set if the service waits for resources or has yet to give some up. It then has to be planned with any other that has resources.
	DependsOnRoom bool

	removes map[spec.DaemonID]bool
}

// Removes reports whether the plan has a Remove step for the daemon.
func (p ServicePlan) Removes(id spec.DaemonID) bool { return p.removes[id] }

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

// HostsToPrepare lists, in order, the hosts on which the plan adds a daemon, or gives one the service's revision.
func (p ServicePlan) HostsToPrepare(revision int) (hosts []string) {
	for _, step := range p.Steps {
		if step.Action == Add || step.Action == Update && step.Daemon.Revision != revision {
			hosts = append(hosts, step.Daemon.Host)
		}
	}
	return spec.SortedSet(hosts)
}
