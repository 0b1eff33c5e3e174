package disruption

import (
	"fmt"
	"slices"
	"strings"

	"github.com/orchd/orchd/internal/spec"
)

// inQuorum applies a rule only to a service whose daemons count on each other.
func inQuorum(applied rule) rule {
	return func(s situation, stopping []Member) string {
		if !s.Traits.HasQuorum() {
			return ""
		}
		return applied(s, stopping)
	}
}

// ifScheduled leaves the daemons that a driver places to that driver, which knows how they share their work.
func ifScheduled(applied rule) rule {
	return func(s situation, stopping []Member) string {
		if s.Traits.PlacedByDriver != "" {
			return ""
		}
		return applied(s, stopping)
	}
}

// notWhilePaused refuses a stop that would wait for a resume, where the gate's answer has to hold at that moment.
func notWhilePaused(s situation, stopping []Member) string {
	answerMayChange := s.Traits.HasQuorum() || s.Traits.StopCheck != spec.NoStopCheck
	i := slices.IndexFunc(stopping, Member.MayServe)
	if s.Paused == "" || !answerMayChange || i < 0 {
		return ""
	}
	return stopping[i].Name + " would stop at the resume, when it may be needed: " + s.Paused
}

// notDuringRun lets a job's run come to its end.
func notDuringRun(s situation, stopping []Member) string {
	for _, m := range stopping {
		if m.InRun {
			return fmt.Sprintf("%s is in the middle of a run; wait for it, or run orchctl job cancel %s", m.Name, s.Service.Name())
		}
	}
	return ""
}

// withinBudget keeps the ready daemons while as many are down as max_unavailable allows. One that is down itself may stop.
func withinBudget(s situation, stopping []Member) string {
	down := slices.Clip(s.down())
	budget := s.budget()
	for _, m := range stopping {
		if !m.takesWork() {
			continue
		}
		if !m.Ready() {
			down = allBut(m, down)
		}
		if len(down) >= budget {
			return fmt.Sprintf("max_unavailable is %d, and %s", budget, down[0].whyDown())
		}
		down = append(down, m)
	}
	return ""
}

// unknownWithinBudget keeps a member that cannot be observed, while the others that are down leave no room for it.
// It may be serving, and the quorum resting on it. A driver that judges the whole set knows better.
func unknownWithinBudget(s situation, stopping []Member) string {
	for _, m := range stopping {
		if m.State != spec.DaemonUnknown || !m.MayServe() || s.Traits.StopCheck == spec.CheckWholeSet {
			continue
		}
		others := allBut(m, s.down())
		if budget := s.budget(); len(others) >= budget {
			return fmt.Sprintf("%s may still be serving, max_unavailable is %d, and %s", m.Name, budget, others[0].whyDown())
		}
	}
	return ""
}

// oneRackAtATime keeps a daemon that takes work while one in another rack is restarting.
func oneRackAtATime(s situation, stopping []Member) string {
	for _, m := range stopping {
		if why := whyOtherRackFirst(s.down(), m); why != "" && m.takesWork() {
			return why
		}
	}
	return ""
}

func whyOtherRackFirst(down []Member, m Member) string {
	for _, other := range down {
		if other.Restarting() && other.Rack != m.Rack {
			return fmt.Sprintf("racks go one at a time, and %s is restarting in %s", other.Name, other.Rack.Name)
		}
	}
	return ""
}

// oneMemberChangesAtATime keeps a daemon while another joins or leaves, in a service that changes one at a time.
func oneMemberChangesAtATime(s situation, stopping []Member) string {
	if !s.Traits.LeavesInTurn() {
		return ""
	}
	for _, other := range s.Members {
		if other.Changing() && !other.neverStarts() && !contains(stopping, other) {
			return "members change one at a time: " + other.Name + ": " + other.Reason
		}
	}
	return ""
}

// keepsOneReady refuses to stop the last of a service's ready daemons.
func keepsOneReady(s situation, stopping []Member) string {
	staysReady := func(m Member) bool { return m.Ready() && !contains(stopping, m) }
	if slices.ContainsFunc(stopping, Member.takesWork) && !slices.ContainsFunc(s.Members, staysReady) {
		return s.Service.Name() + " would have no ready daemon left"
	}
	return ""
}

// wholeSetWithinBudget counts every member that stops, ready or not, with those that are down already.
// It leaves that to a driver which judges the whole set.
func wholeSetWithinBudget(s situation, stopping []Member) string {
	if s.Traits.StopCheck == spec.CheckWholeSet || !slices.ContainsFunc(stopping, Member.MayServe) {
		return ""
	}
	var taken, others []string
	for _, m := range stopping {
		if m.Introduced() {
			taken = append(taken, m.Name)
		}
	}
	for _, m := range s.down() {
		if !slices.Contains(taken, m.Name) {
			others = append(others, m.whyDown())
		}
	}
	budget := s.budget()
	if len(taken)+len(others) <= budget {
		return ""
	}
	why := fmt.Sprintf("max_unavailable of %s is %d, and this would stop %s", s.Service.Name(), budget, strings.Join(taken, " and "))
	if len(others) > 0 {
		why += " while " + strings.Join(others, ", and ")
	}
	return why
}

func allBut(m Member, members []Member) []Member {
	return slices.DeleteFunc(slices.Clone(members), func(other Member) bool { return other.ID == m.ID })
}

func contains(members []Member, m Member) bool {
	return slices.ContainsFunc(members, func(other Member) bool { return other.ID == m.ID })
}
