package control

import (
	"slices"

	"github.com/orchd/orchd/internal/scheduler"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/sshexec"
	"github.com/orchd/orchd/internal/store"
)

// Result is what a write did, or in a dry run would do. The work on the hosts goes on after it.
type Result struct {
	Changed bool
	// Subject names the host, service or daemon that was written.
	Subject string
	// Services are those to watch for the outcome, and Rollouts those of them that got another revision.
	Services, Rollouts []string
	// Plan is for those services, but a dry run has the steps and daemons of all. It is empty in the answer to a retry, as Claims is.
	Plan   Plan
	Claims []Claim
	// LastEvent is the sequence number after which events are newer than the write.
	LastEvent uint64
	// Replayed is set in the answer to a retry.
	Replayed bool
	// acts is as in store.Receipt.
	acts bool
	// Output is that of a driver's command which runs a program.
	Output *sshexec.Reply
}

// Plan is what has to be done to reach what is wanted.
type Plan struct {
	Steps []Step
	// Daemons is the end state.
	Daemons  []Placed
	Pending  []Pending
	Warnings []string
	Requires []Requirement
	// Diff is the change to the specs of hosts and services. Notes say what comes before the steps, and what the write would ask. Only a dry run has the two.
	Diff, Notes []string
}

// Step is one change to one daemon.
type Step struct {
	Action                        scheduler.Action
	Service, Daemon, Host, Reason string
}

// Placed says where a daemon is.
type Placed struct {
	Name, Service string
	Ordinal       int
	Host, Rack    string
}

// Requirement is what one service requires of the hosts on which its daemons are to start.
type Requirement struct {
	Service string
	Hosts   []string
	spec.Requires
}

// Pending counts a service's daemons that have no host.
type Pending struct {
	Service        string
	Count          int
	Reasons, Fixes []string
}

func newStep(action scheduler.Action, d spec.Daemon, reason string) Step {
	return Step{Action: action, Service: d.Service, Daemon: d.Name, Host: d.Host, Reason: reason}
}

// result describes the write as it stands once it has been planned.
func (tx *transaction) result() Result {
	return Result{
		Subject:   tx.subject,
		acts:      tx.acts,
		Services:  tx.affected,
		Rollouts:  tx.rollouts,
		Plan:      tx.describePlan(),
		Claims:    tx.claims(),
		LastEvent: tx.Counters.Event,
	}
}

// describePlan lists the steps that the write took itself, then the scheduler's, then those that follow from either.
func (tx *transaction) describePlan() Plan {
	taken := tx.stepsTaken()
	plan := Plan{Steps: taken}
	if !tx.Hosts.Same(tx.base.Hosts) {
		plan.Warnings = slices.Clone(tx.after.Warnings)
	}
	shown := tx.affected
	if tx.opts.DryRun {
		shown = tx.ServiceNames()
	}
	for _, name := range shown {
		plan.addService(*tx.State, tx.after.PlanOf(name))
		if _, isOwn := slices.BinarySearch(tx.affected, name); isOwn {
			plan.addTrouble(tx.after.PlanOf(name))
		}
		if requirement, has := tx.requirementOf(name, taken); has {
			plan.Requires = append(plan.Requires, requirement)
		}
	}
	plan.Steps = append(plan.Steps, tx.extraSteps...)
	if tx.opts.DryRun {
		plan.Steps = append(plan.Steps, tx.fileRestarts()...)
		for _, name := range tx.rollouts {
			plan.Notes = append(plan.Notes, tx.describeRelease(name)...)
		}
		plan.Notes = append(plan.Notes, tx.describeOwedRuns()...)
		plan.Diff = diffSpecs(tx.base, *tx.State)
	}
	return plan
}

// requirementOf takes the steps that the write took itself.
func (tx *transaction) requirementOf(service string, taken []Step) (r Requirement, has bool) {
	svc, _ := tx.Service(service)
	requires := svc.Traits().Requires
	if requires.IsZero() {
		return r, false
	}
	hosts := tx.after.PlanOf(service).HostsToPrepare(svc.Revision)
	for _, step := range taken {
		if step.Service == service && step.Action == scheduler.Add {
			hosts = append(hosts, step.Host)
		}
	}
	return Requirement{Service: service, Hosts: spec.SortedSet(hosts), Requires: requires}, len(hosts) > 0
}

func (p *Plan) addService(state store.State, service scheduler.ServicePlan) {
	for _, step := range service.Steps {
		if step.Action == scheduler.Update && state.Reloads(step.Daemon) {
			step.Reason += ", by a reload"
		}
		p.Steps = append(p.Steps, newStep(step.Action, step.Daemon, step.Reason))
	}
	for _, d := range service.Daemons {
		rack := hostOf(state, d).RackID().Name
		p.Daemons = append(p.Daemons, Placed{Name: d.Name, Service: d.Service, Ordinal: d.Ordinal, Host: d.Host, Rack: rack})
	}
}

// addTrouble is for the write's own services. That of the others is for the status to tell.
func (p *Plan) addTrouble(service scheduler.ServicePlan) {
	if service.Pending > 0 {
		p.Pending = append(p.Pending, Pending{Service: service.Service, Count: service.Pending, Reasons: service.PendingReasons, Fixes: service.Fixes})
	}
	p.Warnings = append(p.Warnings, service.Warnings...)
}

// stepsTaken has the assignments that the write itself made, restarted, stopped or dismissed.
func (tx *transaction) stepsTaken() (steps []Step) {
	edited := tx.Daemons.ChangedFrom(tx.base.Daemons)
	// Maintenance stops daemons without a write to their rows.
	if slices.ContainsFunc(tx.Hosts.ChangedFrom(tx.base.Hosts), inMaintenance) {
		edited = slices.Collect(tx.Daemons.All())
	}
	for _, d := range edited {
		old, existed := tx.base.Daemons.Get(d.Key())
		switch {
		case !existed && d.Deployed():
			// It was adopted, and runs on as it is.
		case !existed:
			steps = append(steps, newStep(scheduler.Add, d, d.Why))
		case d.Going() && !old.Going():
			steps = append(steps, newStep(scheduler.Remove, d, "requested"))
		case d.Stopped && !old.Stopped:
			steps = append(steps, newStep(scheduler.Update, d, "it stops"))
		case old.Stopped && !d.Stopped:
			steps = append(steps, newStep(scheduler.Update, d, "it starts"))
		case d.Stopped:
			// It is down, whatever becomes of its host.
		case d.Epoch != old.Epoch:
			steps = append(steps, newStep(scheduler.Update, d, "requested"))
		case inMaintenance(hostOf(*tx.State, d)) && !inMaintenance(hostOf(tx.base, d)):
			steps = append(steps, newStep(scheduler.Update, d, "it stops for maintenance"))
		case d.Restarting() && !old.Restarting():
			steps = append(steps, newStep(scheduler.Update, d, "it starts after maintenance"))
		}
	}
	return steps
}
