package disruption

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/orchd/orchd/internal/spec"
)

func TestNextRestarts(t *testing.T) {
	stale := func(m *Member) { m.RestartDue = true }
	// The service rolls out revision 2. A daemon is due unless it is updated or going, and also if it is stale.
	for _, tc := range []struct {
		name        string
		traits      spec.Traits
		budget      int
		ungated     bool
		members     members
		picked, why string
	}{
		{name: "one at a time by default", members: members{ready, ready}, picked: "d0", why: "2 to restart"},
		{name: "as many as the budget", budget: 2, members: members{ready, ready, ready}, picked: "d0 d1", why: "3 to restart"},
		{name: "all, if they fit", budget: 2, members: members{ready, ready}, picked: "d0 d1"},
		{name: "one rack at a time, in order", budget: 3, members: members{otherRack, ready, ready}, picked: "d1 d2", why: "3 to restart"},
		{name: "not while another rack restarts", budget: 2, members: members{ready, all(updated, restarting, otherRack)}, why: "1 to restart; " + d1InOtherRack},
		{name: "not while the budget is spent", members: members{ready, all(updated, dead)}, why: "1 to restart; " + d1IsDead},
		{name: "idle, unready, then standby", budget: 3, members: members{ready, failsCheck, dead}, picked: "d2 d1 d0"},
		{name: "idle ones need no budget", members: members{ready, dead, starting}, picked: "d1 d2", why: "3 to restart"},
		{name: "unready ones go a few at a time", members: members{failsCheck, failsCheck}, picked: "d0", why: "2 to restart after d0"},
		{name: "one that was down counts once", budget: 2, members: members{dead, ready}, picked: "d0 d1"},
		{name: "an active one goes last, and alone", budget: 2, members: members{isActive, ready}, picked: "d1", why: "2 to restart after d1"},
		{name: "it goes once the rest are done", members: members{isActive, updated}, picked: "d0"},
		{name: "one out of reach is passed over", budget: 2, members: members{unreachable, ready}, picked: "d1", why: "d0: no answer"},
		{name: "so is one in maintenance", budget: 2, members: members{all(dead, maintained), ready}, picked: "d1", why: "d0: dead"},
		{name: "a failure stops the rollout", budget: 3, members: members{ready, all(updated, failedRestart)}, why: "the rollout has stopped at d1"},
		{name: "also for an idle one", members: members{dead, all(updated, failedStart)}, why: "the rollout has stopped at d1"},
		{name: "but not one that waits for a changed file", members: members{all(updated, dead, stale), all(updated, failedRestart)}, picked: "d0"},
		{name: "nor the failed one itself", members: members{all(updated, failedRestart, stale)}, picked: "d0"},
		{name: "a failure of an older revision does not", members: members{failedRestart, ready}, picked: "d0", why: "2 to restart"},
		{name: "a leaving member goes first", traits: leaveStep, members: members{ready, leaving}, why: "waiting for d1 to leave"},
		{name: "unless they leave freely", members: members{ready, removing}, picked: "d0"},
		{name: "accepted downtime passes over failures", ungated: true, members: members{ready, all(updated, failedRestart), all(updated, stuckRestart)}, picked: "d0"},
		{name: "it still goes in turn", ungated: true, members: members{ready, all(updated, restarting)},
			why: "1 to restart; max_unavailable is 1, and d1 is not ready: restarting"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			g := groupOf(tc.traits, tc.budget, tc.members)
			g.Service.Revision = 2
			g.Service.Ungated = tc.ungated
			var due []spec.Daemon
			for _, m := range g.Members {
				if m.Revision != 2 && !m.Going() || m.RestartDue {
					due = append(due, m.Daemon)
				}
			}
			picked, why := g.NextRestarts(due)
			var names []string
			for _, d := range picked {
				names = append(names, d.Name)
			}
			assert.Equal(t, tc.picked, strings.Join(names, " "))
			assert.Equal(t, tc.why, why)
		})
	}
}

func TestIsCurrent(t *testing.T) {
	for _, tc := range []struct {
		name    string
		service spec.Service
		want    bool
	}{
		{"the same revision and restart request", spec.Service{Revision: 1}, true},
		{"a newer revision", spec.Service{Revision: 2}, false},
		{"a newer revision that is not rolled out", spec.Service{Revision: 2, Unmanaged: true}, true},
		{"a newer restart request", spec.Service{Revision: 1, RestartRequest: 1, Unmanaged: true}, false},
	} {
		t.Run(tc.name, func(t *testing.T) {
			assert.Equal(t, tc.want, Group{Service: tc.service}.isCurrent(Member{Daemon: spec.Daemon{Revision: 1}}))
		})
	}
}

func TestSuspect(t *testing.T) {
	for _, tc := range []struct {
		name string
		good int
		is   condition
		want string
	}{
		{"it died on the new revision", 1, all(updated, crashed), "d1"},
		{"it has not died", 1, updated, ""},
		{"it died on the old revision", 1, crashed, ""},
		{"it is on its way out", 1, all(updated, crashed, removing), ""},
		{"the revision is known to be good", 2, all(updated, crashed), ""},
		{"there is none to go back to", 0, all(updated, crashed), ""},
	} {
		t.Run(tc.name, func(t *testing.T) {
			g := groupOf(stateless, 1, members{ready, tc.is})
			g.Service.Revision, g.Service.Good = 2, tc.good
			suspect, found := g.Suspect()
			assert.Equal(t, tc.want, suspect.Name)
			assert.Equal(t, tc.want != "", found)
		})
	}
}
