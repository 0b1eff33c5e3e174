package disruption

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/orchd/orchd/internal/hostapi"
	"github.com/orchd/orchd/internal/lifecycle"
	"github.com/orchd/orchd/internal/spec"
)

// stageChanges lists the stages that may follow each stage. It is written apart from package lifecycle's table, to check that.
type stageChanges map[spec.Stage][]spec.Stage

var (
	byObservation = stageChanges{
		"planned":    {"preparing"},
		"preparing":  {"joining", "starting"},
		"joining":    {"starting"},
		"starting":   {"deployed"},
		"retrying":   {"deployed"},
		"restarting": {"deployed"},
		// One that cannot leave goes back to where it was.
		"leaving": {"removing", "joining", "starting", "retrying", "deployed", "restarting"},
	}
	byOrder = stageChanges{
		"planned":    {"removing"},
		"preparing":  {"removing"},
		"joining":    {"leaving", "removing"},
		"starting":   {"retrying", "leaving", "removing"},
		"retrying":   {"leaving", "removing"},
		"deployed":   {"restarting", "leaving", "removing"},
		"restarting": {"leaving", "removing"},
	}
)

// TestNothingGetsPastTheTableOrTheGate runs lifecycle and the gate together through random histories, which simulation_test.go makes.
func TestNothingGetsPastTheTableOrTheGate(t *testing.T) {
	const seeds, ticks = 150, 120
	reached := map[string]bool{}
	for seed := range uint64(seeds) {
		s := newSimulation(t, seed, reached)
		for range ticks {
			s.tick()
			s.checkBudget()
		}
	}
	// Histories that never got anywhere would pass every check.
	for _, changes := range []stageChanges{byObservation, byOrder} {
		for from, stages := range changes {
			for _, to := range stages {
				isRare := from == spec.StageLeaving && to != spec.StageRemoving && to != spec.StageDeployed
				assert.True(t, isRare || reached[fmt.Sprint(from, " to ", to)], "no daemon went from %s to %s", from, to)
			}
		}
	}
	assert.True(t, reached["a budget of two spent"])
}

func (s *simulation) require(holds bool, format string, args ...any) {
	if !holds {
		latest := s.history[max(0, len(s.history)-25):]
		s.t.Fatalf("seed %d: %s\nbudget %d, %+v\n%s", s.seed, fmt.Sprintf(format, args...), s.svc.Update.Budget(0), s.traits, strings.Join(latest, "\n"))
	}
}

func (s *simulation) checkStageChange(allowed stageChanges, from, to spec.Daemon) {
	if from.Stage == to.Stage {
		return
	}
	change := fmt.Sprint(from.Stage, " to ", to.Stage)
	s.note(from, change)
	s.reached[change] = true
	s.require(slices.Contains(allowed[from.Stage], to.Stage), "%s may not go from %s", from.Name, change)
}

// checkTransition holds for whatever was observed, however absurd.
func (s *simulation) checkTransition(n *node, t lifecycle.Transition) {
	from, to, seen := n.row, t.Next, n.daemon.Seen()
	s.checkStageChange(byObservation, from, to)
	if from.Going() && !to.Going() {
		s.require(to.Stage == from.Before, "%s went back to a stage that it had not been in", from.Name)
	}
	if t.Kind != lifecycle.Store {
		s.require(from.Going(), "%s is given up or forgotten with no order", from.Name)
	}
	if from.Revision != to.Revision || from.Epoch != to.Epoch || isInstallOf(from, seen) {
		s.require(isInstallOf(to, seen), "an observation has made %s due for a restart", from.Name)
	}
}

// checkAction lets a process be stopped only on an order. Where hosts lie, one that shows another install may be repaired.
func (s *simulation) checkAction(n *node) {
	action, seen := n.decision.Host, n.daemon.Seen()
	switch {
	case action.Kind == lifecycle.RemoveFromHost:
		s.require(n.dismissed, "%s is removed with no order", n.row.Name)
	case action.Kind == lifecycle.Disable:
		s.require(n.mayRest, "%s is stopped for maintenance with no order", n.row.Name)
	case action.Install.Stop && seen.State == hostapi.Running:
		s.require(!isInstallOf(n.row, seen), "%s is restarted, though it runs as it is assigned", n.row.Name)
		s.require(s.hostsLie || n.mayRestart, "%s is restarted with no order", n.row.Name)
	}
}

// checkBudget counts the ready daemons that the gate has let stop, for as long as their hosts show them to be away.
func (s *simulation) checkBudget() {
	down := 0
	for _, n := range s.nodes {
		n.takenDown = n.takenDown && s.isMissed(n)
		if n.takenDown {
			down++
		}
	}
	if down == 2 {
		s.reached["a budget of two spent"] = true
	}
	s.require(s.hostsLie || down <= s.svc.Update.Budget(0), "orchd has taken %d daemons down", down)
}

func (s *simulation) isMissed(n *node) bool {
	runs := n.actual.State == hostapi.Running
	switch {
	case n.host.PastGrace && !s.traits.Stateful:
		return false
	case n.dismissed:
		return s.traits.HasQuorum() && runs && n.host.Usable
	}
	return n.mayRest || !isInstallOf(n.row, n.actual) || !runs
}

// isInstallOf reports whether the host has what the assignment calls for.
func isInstallOf(d spec.Daemon, seen hostapi.Observed) bool {
	return seen.Digest.All != "" && seen.Epoch == d.Epoch && (seen.Revision == d.Revision || seen.Revision == d.Found)
}
