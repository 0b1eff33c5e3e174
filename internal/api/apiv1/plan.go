package apiv1

import (
	"maps"

	"github.com/orchd/orchd/internal/scheduler"
	"github.com/orchd/orchd/internal/spec"
)

// Plan is what would be done to reach what is wanted.
type Plan struct {
	Steps    []Step        `json:"steps"`
	Daemons  []Placed      `json:"daemons" doc:"The end state."`
	Pending  []Pending     `json:"pending"`
	Warnings []string      `json:"warnings"`
	Requires []Requirement `json:"requires,omitempty" doc:"What is put on the hosts that start a daemon, where they lack it."`
	Diff     []string      `json:"diff,omitempty" doc:"In a dry run, the change to the hosts' and services' specs, as a unified diff."`
	Notes    []string      `json:"notes,omitempty" doc:"In a dry run, what comes before the steps: before_rollout and canaries. Also the questions that the write would ask."`
}

// Step is one change to one daemon.
type Step struct {
	Action  string `json:"action" enum:"add,remove,update"`
	Service string `json:"service"`
	Daemon  string `json:"daemon"`
	Host    string `json:"host"`
	Reason  string `json:"reason"`
}

// Requirement is what one service requires of some hosts.
type Requirement struct {
	Service  string       `json:"service"`
	Hosts    []string     `json:"hosts"`
	Packages Packages     `json:"packages"`
	Users    []string     `json:"users"`
	Sysctls  spec.Sysctls `json:"sysctls"`
}

// Packages are names, by package manager.
type Packages struct {
	Apt []string `json:"apt"`
	Dnf []string `json:"dnf"`
}

// AddRequirement appends one, unless it is empty.
func (p *Plan) AddRequirement(service string, hosts []string, r spec.Requires) {
	if len(hosts) == 0 || r.IsZero() {
		return
	}
	added := Requirement{
		Service: service, Hosts: hosts, Users: append([]string{}, r.Users...), Sysctls: spec.Sysctls{},
		Packages: Packages{Apt: append([]string{}, r.Packages.Apt...), Dnf: append([]string{}, r.Packages.Dnf...)},
	}
	maps.Copy(added.Sysctls, r.Sysctls)
	p.Requires = append(p.Requires, added)
}

// Pending counts a service's daemons that have no host.
type Pending struct {
	Service string   `json:"service"`
	Count   int      `json:"count"`
	Reasons []string `json:"reasons" doc:"A summary, then a line for each of the first 50 hosts."`
	Fixes   []string `json:"fixes" doc:"Any of these could give them one."`
}

// NewPlan returns one with nothing in it.
func NewPlan() Plan {
	return Plan{Steps: []Step{}, Daemons: []Placed{}, Pending: []Pending{}, Warnings: []string{}}
}

// AddStep appends one.
func (p *Plan) AddStep(action scheduler.Action, d spec.Daemon, reason string) {
	p.Steps = append(p.Steps, Step{Action: string(action), Service: d.Service, Daemon: d.Name, Host: d.Host, Reason: reason})
}

// AddService appends the planner's result for one service.
func (p *Plan) AddService(plan scheduler.ServicePlan, rackOf func(host string) string) {
	for _, s := range plan.Steps {
		p.AddStep(s.Action, s.Daemon, s.Reason)
	}
	for _, d := range plan.Daemons {
		p.Daemons = append(p.Daemons, NewPlaced(d, rackOf(d.Host)))
	}
	p.Pending, p.Warnings = append(p.Pending, PendingOf(plan)...), append(p.Warnings, plan.Warnings...)
}

// NewPlaced says where the daemon is.
func NewPlaced(d spec.Daemon, rack string) Placed {
	return Placed{Name: d.Name, Service: d.Service, Ordinal: d.Ordinal, Host: d.Host, Rack: rack}
}

// PendingOf has one item, or none.
func PendingOf(plan scheduler.ServicePlan) []Pending {
	if plan.Pending == 0 {
		return []Pending{}
	}
	return []Pending{{Service: plan.Service, Count: plan.Pending, Reasons: plan.PendingReasons, Fixes: append([]string{}, plan.Fixes...)}}
}
