package jobs

import (
	"fmt"
	"time"

	"github.com/orchd/orchd/internal/spec"
)

// lateness is how long after its time a turn may still begin, as after a change of leader or the reboot of its host.
const lateness = 5 * time.Minute

// longestStepBack is how far a clock may be set back with no turn run twice. Beyond that, it has been wrong, and the schedule goes on from now.
const longestStepBack = 3 * time.Hour

// Turn is what a job's schedule calls for now.
type Turn struct {
	// Through is the new JobHistory.Through.
	Through time.Time
	// Parts are those of the run to begin, if one is to.
	Parts []spec.RunPart
	// Missed is the time of a turn that will not be run, if there is one. It stands for any later ones up to Through.
	Missed    time.Time
	WhyMissed string
	// Again is when to ask again, if nothing else changes. It is zero if there is no need.
	Again time.Time
}

// NextTurn runs only the latest turn that has come, so that an outage is not followed by a burst of runs.
func (j Job) NextTurn(now time.Time) Turn {
	turn := Turn{Through: j.History.Through}
	if turn.Through.IsZero() || turn.Through.After(now.Add(longestStepBack)) {
		turn.Through = now
	}
	first := j.Job.Next(turn.Through)
	if first.IsZero() || first.After(now) {
		turn.Again = first
		return turn
	}
	parts, whyNot := j.Pick(now)
	due := j.latestTurn(now)
	if !due.Equal(first) {
		turn.Missed, turn.WhyMissed = first, whyNot
		if whyNot == "" {
			turn.WhyMissed = "no server led, or none of its hosts could be reached"
		}
	}
	switch {
	case due.IsZero():
		turn.Through = now
	case whyNot == "":
		turn.Through, turn.Parts = due, parts
	case j.Last.Active():
		turn.Through = due
		turn.Missed, turn.WhyMissed = due, whyNot
	default:
		// It may yet begin in time.
		turn.Through = due.Add(-time.Second)
		turn.Again = earliest(due.Add(lateness), j.Job.Next(now))
		return turn
	}
	turn.Again = j.Job.Next(now)
	return turn
}

// latestTurn is zero if every turn that has come is too late.
func (j Job) latestTurn(now time.Time) (due time.Time) {
	from := now.Add(-lateness)
	if j.History.Through.After(from) {
		from = j.History.Through
	}
	for next := j.Job.Next(from); !next.IsZero() && !next.After(now); next = j.Job.Next(next) {
		due = next
	}
	return due
}

// earliest passes over a second time that is zero.
func earliest(a, b time.Time) time.Time {
	if !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

func (j Job) stillRunning() string { return fmt.Sprintf("run %d has not ended", j.Last.Number) }
