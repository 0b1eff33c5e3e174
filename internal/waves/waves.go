// Package waves works out which of an operation's tasks go together, and what holds them back. It does no I/O,
// so a wave is only what the gate's own rules allow: the drivers may still have it made smaller.
package waves

import (
	"cmp"
	"slices"

	"github.com/orchd/orchd/internal/disruption"
	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
	"github.com/orchd/orchd/internal/words"
)

// ForReboot returns a task for each host, rack by rack.
func ForReboot(hosts []inventory.Host) (tasks []spec.Task) {
	byRack := func(a, b inventory.Host) int {
		return cmp.Or(a.RackID().Compare(b.RackID()), cmp.Compare(a.Name, b.Name))
	}
	for _, h := range slices.SortedFunc(slices.Values(hosts), byRack) {
		tasks = append(tasks, spec.Task{Action: spec.RebootHost, Group: "rack " + h.RackID().String(), Host: h.Name, Stage: spec.TaskPending})
	}
	return tasks
}

// Planner judges one operation's tasks by one view.
type Planner struct {
	view   *status.View
	op     spec.Operation
	groups map[string]disruption.Group
}

// NewPlanner returns one that is not safe for concurrent use.
func NewPlanner(view *status.View, op spec.Operation) *Planner {
	return &Planner{view: view, op: op, groups: map[string]disruption.Group{}}
}

func (p *Planner) group(service string) disruption.Group {
	if _, known := p.groups[service]; !known {
		p.groups[service] = p.view.Group(service)
	}
	return p.groups[service]
}

// Front returns the tasks from which the next wave is chosen: the first, and those after it with the same group and action.
func Front(pending []spec.Task) []spec.Task {
	end := slices.IndexFunc(pending, func(t spec.Task) bool { return t.Group != pending[0].Group || t.Action != pending[0].Action })
	if end < 0 {
		return pending
	}
	return pending[:end]
}

// Next returns as many of a Front as may go together. If none may go, it says why the first may not.
// An operation that is not proven has yet to take a host all the way, and takes one alone.
func (p *Planner) Next(front []spec.Task, proven bool) (wave []spec.Task, why string) {
	for _, task := range p.standbysFirst(front) {
		if len(wave) > 0 && (!proven || p.isFull(wave)) {
			break
		}
		if len(wave) > 0 && !p.mayJoin(wave, task) {
			continue
		}
		with := append(slices.Clip(wave), task)
		if whyNot := cmp.Or(p.WhyOutOfReach(task), p.whyGateRefuses(with)); whyNot != "" {
			why = cmp.Or(why, task.Subject()+": "+whyNot)
			continue
		}
		wave = with
	}
	if len(wave) > 0 {
		why = ""
	}
	return wave, why
}

// All returns the waves as they would be if nothing changed meanwhile. A task that may not go has one of its own.
func (p *Planner) All(pending []spec.Task) (all [][]spec.Task) {
	for len(pending) > 0 {
		front := Front(pending)
		pending = pending[len(front):]
		for len(front) > 0 {
			wave, _ := p.Next(front, len(all) > 0)
			if len(wave) == 0 {
				all = slices.AppendSeq(all, slices.Chunk(front, 1))
				break
			}
			all = append(all, wave)
			front = without(front, wave)
		}
	}
	return all
}

// without copies nothing for a wave that is the first task alone, as each is for thousands of hosts with no rack.
func without(front, wave []spec.Task) []spec.Task {
	isInWave := func(task spec.Task) bool {
		return slices.ContainsFunc(wave, func(t spec.Task) bool { return t.Subject() == task.Subject() })
	}
	if len(wave) == 1 && isInWave(front[0]) {
		return front[1:]
	}
	return slices.DeleteFunc(slices.Clone(front), isInWave)
}

// standbysFirst leaves out the restarts of active daemons while there are others, so that the work changes hands only once.
func (p *Planner) standbysFirst(front []spec.Task) []spec.Task {
	if front[0].Action != spec.RestartDaemon {
		return front
	}
	isActive := func(task spec.Task) bool {
		daemons := DaemonsOf(p.view.State, task)
		return len(daemons) > 0 && p.view.Daemon(daemons[0]).Health.Active
	}
	if standbys := slices.DeleteFunc(slices.Clone(front), isActive); len(standbys) > 0 {
		return standbys
	}
	return front
}

// isFull takes hosts with no rack one at a time, since nothing says what they have in common.
func (p *Planner) isFull(wave []spec.Task) bool {
	if wave[0].Action == spec.DriverStep || p.skipsGate(wave[0]) {
		return true
	}
	if p.op.Parallel > 0 {
		return len(wave) >= p.op.Parallel
	}
	return p.host(wave[0]).Rack == ""
}

func (p *Planner) mayJoin(wave []spec.Task, task spec.Task) bool {
	hasServer := func(t spec.Task) bool { return t.Server != "" }
	if hasServer(task) && slices.ContainsFunc(wave, hasServer) {
		return false
	}
	// A host may have been given another rack since the operation began.
	return p.host(task).RackID() == p.host(wave[0]).RackID() && !p.skipsGate(task)
}

func (p *Planner) host(task spec.Task) inventory.Host {
	h, _ := p.view.State.Host(task.Host)
	return h
}

func (p *Planner) skipsGate(task spec.Task) bool {
	return slices.ContainsFunc(Stops(p.view.State, task), func(d spec.Daemon) bool { return slices.Contains(p.op.Ungated, d.Service) })
}

// WhyOutOfReach says why the task's host cannot be worked on, or returns "".
func (p *Planner) WhyOutOfReach(task spec.Task) string {
	switch seen := p.view.Host(task.Host); {
	case task.Action == spec.DriverStep:
		return ""
	case seen.State != status.HostOnline:
		return "the host cannot be worked on: " + seen.Reason
	case task.Action == spec.RestartDaemon && p.host(task).Status == inventory.Maintenance:
		return task.Host + " is in maintenance"
	}
	for _, d := range Stops(p.view.State, task) {
		if d.Stopped && task.Action == spec.RestartDaemon {
			return "an operator has stopped " + d.Name
		}
		if paused := p.group(d.Service).Paused; paused != "" {
			return d.Name + " cannot stop and start: " + paused
		}
	}
	return ""
}

func (p *Planner) whyGateRefuses(wave []spec.Task) string {
	request := Request(p.view.State, p.op, wave)
	for _, service := range request.Services() {
		if why := p.WhyNot(request.Of(service)); why != "" {
			return why
		}
	}
	return ""
}

// WhyNot puts a request about one service to the gate's own rules.
func (p *Planner) WhyNot(request disruption.Request) string {
	return p.group(request.Now[0].Service).WhyNot(request)
}

// IsWhole reports whether all daemons of a service, and of any cluster that it belongs to, are ready and at rest.
// No wait would then change the gate's answer about it.
func (p *Planner) IsWhole(service string) bool {
	cluster := p.group(service).Traits.Cluster
	isBusy := func(m disruption.Member) bool { return !m.Ready() || m.Going() || m.Restarting() || m.InRun }
	for svc := range p.view.State.Services.All() {
		counts := svc.Name() == service || cluster != "" && svc.Traits().Cluster == cluster
		if counts && slices.ContainsFunc(p.group(svc.Name()).Members, isBusy) {
			return false
		}
	}
	return true
}

// HasBroken reports whether a service has a daemon that is neither ready nor on its way there. A job's need not be either.
func (p *Planner) HasBroken(service string) bool {
	group := p.group(service)
	return !group.Traits.RunsToEnd && slices.ContainsFunc(group.Members, disruption.Member.Broken)
}

// Request is what a wave puts to the gate. It leaves out the services for which downtime has been accepted.
func Request(state store.State, op spec.Operation, wave []spec.Task) disruption.Request {
	var stopping []spec.Daemon
	for _, task := range wave {
		stopping = append(stopping, Stops(state, task)...)
	}
	stopping = slices.DeleteFunc(stopping, func(d spec.Daemon) bool { return slices.Contains(op.Ungated, d.Service) })
	if op.Driver != "" {
		return disruption.Stop(disruption.Upgrade, stopping...)
	}
	return disruption.Stop(disruption.Maintenance, stopping...)
}

// DaemonsOf lists the daemons that a task stops and starts, but for any that are on their way out.
func DaemonsOf(state store.State, task spec.Task) (daemons []spec.Daemon) {
	switch task.Action {
	case spec.RebootHost:
		daemons = state.DaemonsOn(task.Host)
	case spec.RestartDaemon:
		daemons = state.DaemonsNamed(task.Daemon)
	}
	return slices.DeleteFunc(slices.Clone(daemons), func(d spec.Daemon) bool { return d.Going() || d.Host != task.Host })
}

// Stops is DaemonsOf, but empty for a host that is in maintenance already.
func Stops(state store.State, task spec.Task) []spec.Daemon {
	if h, _ := state.Host(task.Host); h.Status == inventory.Maintenance {
		return nil
	}
	return DaemonsOf(state, task)
}

// Subjects names what the tasks are about, for people.
func Subjects(tasks []spec.Task) string {
	const shown = 8
	var names []string
	for _, task := range tasks {
		names = append(names, task.Subject())
	}
	return words.Abridge(names, shown)
}
