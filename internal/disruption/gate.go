package disruption

import (
	"slices"

	"github.com/orchd/orchd/internal/spec"
)

// Cause is why daemons are to stop.
type Cause int

// The causes.
const (
	// Restart is the restart or replacement of a daemon that an operator has named.
	Restart Cause = iota
	// Rollout is the restart of a daemon in its turn, for a new revision or a restart of the whole service.
	Rollout
	// Removal is that of a daemon which an operator has named, or which is surplus.
	Removal
	// Maintenance stops the daemons of whole hosts, or one that an operator has named, for as long as it lasts.
	Maintenance
	// Upgrade is the restart of daemons for the new software on their hosts.
	Upgrade
	// Shutdown stops every daemon of a service that an operator has named. That it then serves nobody is what was asked for.
	Shutdown
)

// situation is a group, with the members that count as down.
type situation struct {
	Group
	// down goes through every member, so a rule calls it only if it has to.
	down func() []Member
}

func (g Group) situation() situation { return situation{Group: g, down: g.down} }

// rule says why the members may not stop together, or returns "".
type rule func(s situation, stopping []Member) string

// rules are the gate. The first of a cause's rules that objects gives the refusal.
var rules = map[Cause][]rule{
	Restart:     {notDuringRun, notWhilePaused, withinBudget, oneRackAtATime},
	Rollout:     {withinBudget, oneRackAtATime},
	Removal:     {notDuringRun, notWhilePaused, oneMemberChangesAtATime, inQuorum(withinBudget), inQuorum(unknownWithinBudget), inQuorum(oneRackAtATime)},
	Maintenance: {notDuringRun, ifScheduled(keepsOneReady), inQuorum(wholeSetWithinBudget)},
	Upgrade:     {notWhilePaused, ifScheduled(withinBudget), oneRackAtATime},
	Shutdown:    {inQuorum(keepsOneReady)},
}

// Request is a stop that is put to the gate. Its daemons may be of several services.
type Request struct {
	Cause Cause
	// Stopping is the set that the rules judge.
	Stopping []spec.Daemon
	// Now are the daemons that are stopped at once if the gate agrees, so that their hosts have to be within
	// reach and their drivers are asked. Any other is put to the gate again when it can be stopped.
	Now []spec.Daemon
}

// Stop is the request for daemons that all stop at once.
func Stop(cause Cause, daemons ...spec.Daemon) Request {
	return Request{Cause: cause, Stopping: daemons, Now: daemons}
}

// Services names those of the daemons that stop now, in order.
func (r Request) Services() (names []string) {
	for _, d := range r.Now {
		names = append(names, d.Service)
	}
	return spec.SortedSet(names)
}

// Of returns the part of the request that is about one service.
func (r Request) Of(service string) Request {
	other := func(d spec.Daemon) bool { return d.Service != service }
	r.Stopping = slices.DeleteFunc(slices.Clone(r.Stopping), other)
	r.Now = slices.DeleteFunc(slices.Clone(r.Now), other)
	return r
}

// Refusal is the gate's reason for not letting daemons stop.
type Refusal struct{ Reason string }

func (r *Refusal) Error() string { return r.Reason }

// WhyNot says why the request, which is about the group's daemons alone, may not go to their driver. It returns "" if it may.
func (g Group) WhyNot(request Request) string {
	if why := g.situation().firstObjection(request.Cause, g.members(request.Stopping)); why != "" {
		return why
	}
	return g.WhyOutOfReach(request.Now...)
}

func (s situation) firstObjection(cause Cause, stopping []Member) string {
	for _, objection := range rules[cause] {
		if why := objection(s, stopping); why != "" {
			return why
		}
	}
	return ""
}

// WhyOutOfReach refuses a daemon that still serves on a host that cannot be
// worked on: the gate's answer would be stale by the time that it could be stopped.
func (g Group) WhyOutOfReach(daemons ...spec.Daemon) string {
	for _, m := range g.members(daemons) {
		if !m.Online && m.Health.Alive {
			return m.Name + " is alive but cannot be stopped: " + m.Host + ": " + m.HostReason
		}
	}
	return ""
}

// WhyNotAsk says why a driver that answers for one daemon at a time cannot be asked yet: it would count on another that is about to be gone.
func (g Group) WhyNotAsk(d spec.Daemon) string {
	for _, other := range g.Members {
		if other.ID != d.ID && other.Stopping {
			return other.Name + " is still stopping"
		}
	}
	return ""
}

// WhyNotNow refuses a stop that would wait for a resume. WhyNot includes it wherever a stop cannot be deferred.
func (g Group) WhyNotNow(d spec.Daemon) string {
	return notWhilePaused(g.situation(), []Member{g.Member(d)})
}

// WhyNotInTurn refuses the removal of a daemon while another joins or leaves. It holds even where downtime is accepted.
func (g Group) WhyNotInTurn(d spec.Daemon) string {
	return oneMemberChangesAtATime(g.situation(), []Member{g.Member(d)})
}
