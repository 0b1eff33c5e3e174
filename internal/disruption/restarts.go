package disruption

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/orchd/orchd/internal/lifecycle"
	"github.com/orchd/orchd/internal/spec"
)

// precedence is the order in which a rollout restarts daemons.
type precedence int

const (
	// idle daemons serve nobody: they have no process, or have never been ready.
	idle precedence = iota
	// unready ones may be serving behind a bad check, so they too go a few at a time.
	unready
	standby
	active
)

func (m Member) precedence() precedence {
	switch {
	case m.PID == 0 || m.NeverReady():
		return idle
	case !m.Ready():
		return unready
	case m.Health.Active:
		return active
	}
	return standby
}

// rollout is the restarts that are under way, with those that have been picked so far.
type rollout struct {
	Group
	down []Member
	// underway are restarting as what they are meant to be, and failed have not become ready as that.
	underway, failed []Member
	// due counts the restarts that have yet to pass the gate.
	due int
}

// NextRestarts picks those of the due daemons that may go to their driver now, and says what the next one waits for.
func (g Group) NextRestarts(due []spec.Daemon) (picked []spec.Daemon, why string) {
	leaving := slices.IndexFunc(g.Members, func(m Member) bool { return m.Going() && m.Changing() })
	if leaving >= 0 && g.Traits.LeavesInTurn() {
		return nil, "waiting for " + g.Members[leaving].Name + " to leave"
	}
	r := g.newRollout(len(due))
	queue := g.members(due)
	slices.SortStableFunc(queue, func(a, b Member) int {
		return cmp.Or(cmp.Compare(a.precedence(), b.precedence()), a.Rack.Compare(b.Rack))
	})
	for _, m := range queue {
		if !m.Workable() {
			why = m.Name + ": " + m.Reason
			continue
		}
		if waits := r.whyNotNext(m, len(picked)); waits != "" {
			return picked, waits
		}
		picked = append(picked, m.Daemon)
		r.begin(m)
	}
	return picked, why
}

// newRollout counts nothing but its own restarts if an operator has accepted downtime.
func (g Group) newRollout(due int) *rollout {
	r := &rollout{Group: g, down: g.down(), due: due}
	ungated := g.Service.Ungated
	for _, m := range r.down {
		switch {
		case !g.isCurrent(m):
		case m.Starting() && m.Progress == spec.Failed:
			r.failed = append(r.failed, m)
		case m.Restarting() && (m.Progress == spec.Working || !ungated):
			r.underway = append(r.underway, m)
		}
	}
	if ungated {
		r.down, r.failed = slices.Clone(r.underway), nil
	}
	return r
}

// isCurrent reports whether the daemon has been given its service's revision, and its latest restart.
func (g Group) isCurrent(m Member) bool {
	svc := g.Service
	return m.RestartRequest == svc.RestartRequest && (m.Revision == svc.Revision || svc.Unmanaged)
}

func (r *rollout) whyNotNext(m Member, picked int) string {
	rank := m.precedence()
	switch {
	case rank == idle && r.isCurrent(m):
		// It may be waiting for just the file that has changed.
		return ""
	case len(r.failed) > 0 && !contains(r.failed, m):
		return "the rollout has stopped at " + r.failed[0].Name
	case rank == idle:
		return ""
	case rank == unready && len(r.underway) >= r.budget(), rank == active && len(r.underway) > 0:
		return fmt.Sprintf("%d to restart after %s", r.due, r.underway[0].Name)
	}
	// The restarts that have just been picked count as down too.
	withPicked := situation{Group: r.Group, down: func() []Member { return r.down }}
	why := withPicked.firstObjection(Rollout, []Member{m})
	switch {
	case why == "":
		return ""
	case picked > 0:
		return fmt.Sprint(r.due, " to restart")
	}
	return fmt.Sprintf("%d to restart; %s", r.due, why)
}

func (r *rollout) begin(m Member) {
	m.Daemon = lifecycle.Restarted(m.Daemon)
	r.down = append(slices.DeleteFunc(r.down, func(other Member) bool { return other.ID == m.ID }), m)
	r.underway = append(r.underway, m)
}

// Suspect returns a daemon that has died while it tries out a new revision. Being ready proves little of it, so the rollout waits.
func (g Group) Suspect() (Member, bool) {
	svc := g.Service
	if svc.Good == 0 || svc.Good == svc.Revision {
		return Member{}, false
	}
	for _, m := range g.Members {
		if m.Crashed && !m.Going() && m.Revision == svc.Revision {
			return m, true
		}
	}
	return Member{}, false
}
