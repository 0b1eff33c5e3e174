// Package disruption is the gate: may this set of daemons stop now? It judges one service's daemons at a time,
// with whatever is already down or still stopping. It does no I/O, so a driver's own answer is asked for by its caller.
//
// gate.go has the table of rules for each cause of a stop, and rules.go the rules.
package disruption

import (
	"cmp"
	"slices"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/lifecycle"
	"github.com/orchd/orchd/internal/spec"
)

// Group is one service with its daemons, as the gate sees them.
type Group struct {
	Service spec.Service
	Traits  spec.Traits
	// Members are oldest first.
	Members []Member
	// Paused says how to end a pause that holds up the service. It is empty if there is none.
	Paused string
}

// Member is an assignment, and what is known of it and of its host.
type Member struct {
	spec.Daemon
	lifecycle.Status
	Rack inventory.RackID
	// Online is set if its host can be worked on, and HostReason says why not.
	Online      bool
	HostReason  string
	Maintenance bool
	// Unwanted is set if the plan removes it, which it also does with one that moves.
	Unwanted bool
}

// Member returns what the group knows of the daemon, which is nothing if it is not one of its own.
func (g Group) Member(d spec.Daemon) Member {
	i, found := slices.BinarySearchFunc(g.Members, d.ID, func(m Member, id spec.DaemonID) int { return cmp.Compare(m.ID, id) })
	if !found {
		return Member{Daemon: d}
	}
	return g.Members[i]
}

func (g Group) members(daemons []spec.Daemon) (members []Member) {
	for _, d := range daemons {
		members = append(members, g.Member(d))
	}
	return members
}

// Size counts the daemons that stay. One that moves counts once.
func (g Group) Size() int {
	ordinals := map[int]bool{}
	for _, m := range g.Members {
		if !m.Going() {
			ordinals[m.Ordinal] = true
		}
	}
	return len(ordinals)
}

// HasOtherRevision reports whether any daemon that is not on its way out has yet to get the service's revision.
func (g Group) HasOtherRevision() bool {
	isBehind := func(m Member) bool { return m.Revision != g.Service.Revision && !m.Going() }
	return !g.Service.Unmanaged && slices.ContainsFunc(g.Members, isBehind)
}

// budget is the service's max_unavailable. Only a percentage has the members counted.
func (g Group) budget() int {
	update := g.Service.Update
	if update.MaxUnavailable.Percent == 0 {
		return update.Budget(0)
	}
	return update.Budget(g.Size())
}

// Workable reports whether the daemon may be started on its host now.
func (m Member) Workable() bool { return m.Online && !m.Maintenance && !m.Stopped }

// MayServe is false only for a daemon that is known to have no process.
func (m Member) MayServe() bool { return m.Joined() && (m.PID != 0 || m.State == spec.DaemonUnknown) }

// Serves reports whether the daemon's driver has to be asked before it stops: it is alive, or may be.
func (m Member) Serves() bool { return m.Health.Alive || m.Installed && !m.HealthKnown && m.Joined() }

// takesWork is Ready, also for a daemon in service that has yet to be checked, or to pass its check for long enough again, as after
// a reboot or a crash loop. Others cannot count on such a one, but to stop it would cost as much as to stop one that is ready.
func (m Member) takesWork() bool {
	runsInService := m.Stage == spec.StageDeployed && m.PID != 0
	mayRecover := m.Progress == spec.Working || m.Unhealthy
	mayPass := m.Health.Ready || !m.HealthKnown
	return m.Ready() || runsInService && mayRecover && mayPass
}

// Changing reports whether the daemon is in the middle of joining or leaving. One
// that only waits for its host to stop it is no member any more.
func (m Member) Changing() bool {
	switch m.Stage {
	case spec.StageRemoving:
		return m.Online
	case spec.StageLeaving, spec.StageJoining:
		return true
	}
	return m.Joined() && m.Starting() && m.Progress == spec.Working
}

// neverStarts reports whether the daemon, which has yet to be ready and has no process, is left so until it is removed.
func (m Member) neverStarts() bool {
	return m.Unwanted && m.Joined() && m.NeverReady() && m.PID == 0 && !m.Midway && !m.Going()
}

// whyDown says why the member counts against max_unavailable. A ready one does if the same request stops it.
func (m Member) whyDown() string {
	if m.Ready() && !m.StopDeferred {
		return m.Name + " would stop too"
	}
	return m.Name + " is not ready: " + m.Reason
}

// down lists the members that count against max_unavailable, one for each ordinal. Of a move's two daemons, one that is ready will do.
func (g Group) down() (down []Member) {
	covered := map[int]bool{}
	for _, m := range g.Members {
		// One whose stop is only deferred cannot be counted on.
		if m.Ready() && !m.StopDeferred {
			covered[m.Ordinal] = true
		}
	}
	for _, m := range g.Members {
		if !covered[m.Ordinal] && g.counts(m) {
			covered[m.Ordinal] = true
			down = append(down, m)
		}
	}
	return down
}

// counts reports whether the service misses a member that is not ready.
func (g Group) counts(m Member) bool {
	// Another takes the place of a stateless daemon that is lost.
	replaced := m.Lost && !g.Traits.Stateful
	// A quorum counts on one that is going until its process has ended.
	gone := m.Going() && (!g.Traits.HasQuorum() || !m.Stopping)
	return m.Introduced() && !replaced && !gone && !g.Traits.RunsToEnd
}

// Site returns the daemon in whose folder a command about d runs: d itself, or else a ready peer.
func (g Group) Site(d spec.Daemon) (site spec.Daemon, found bool) {
	if g.Member(d).Present {
		return d, true
	}
	for _, peer := range g.Members {
		if peer.Ready() {
			return peer.Daemon, true
		}
	}
	return site, false
}
