// Package jobs has the rules of a job's runs: when one begins, which daemons have a part in it, and when a part has ended.
// It does no I/O and reads no clock. Package lifecycle has each daemon started for its part.
package jobs

import (
	"cmp"
	"time"

	"github.com/orchd/orchd/internal/disruption"
	"github.com/orchd/orchd/internal/spec"
)

// Job is a service with a spec.Job, as it stands.
type Job struct {
	spec.Service
	// Members are the daemons that stay.
	Members []disruption.Member
	// Last is its newest run, which is zero if there is none.
	Last spec.Run
	// Paused is as in disruption.Group.
	Paused string
	// Changing is set while its plan has steps that are about to be taken.
	Changing bool
	// Shortfall says why it has fewer daemons than it wants, if it does.
	Shortfall string
}

// Pick returns the parts of a run on every daemon that begins now, or why none can. A daemon that cannot run fails its part, unless its host is in maintenance.
func (j Job) Pick(now time.Time) (parts []spec.RunPart, whyNot string) {
	if whyNot := j.whyNotBegin(); whyNot != "" {
		return nil, whyNot
	}
	var anyIdle bool
	for _, m := range j.Members {
		part := newPart(m, now)
		switch {
		case m.Idle:
			anyIdle = true
			parts = append(parts, part)
			continue
		case m.Progress == spec.Working:
			return nil, m.Name + ": " + m.Reason
		case !m.Maintenance:
			parts = append(parts, failed(part, "it was not started: "+m.Reason))
		}
		whyNot = cmp.Or(whyNot, m.Name+": "+m.Reason)
	}
	if !anyIdle {
		return nil, cmp.Or(whyNot, j.Shortfall, "it has no daemon")
	}
	return parts, ""
}

// PickOwed returns the parts of the run that a job with no schedule owes its revision, if that can begin now.
// A job with a count runs once, and so waits for all of its daemons. One on every host runs on each as soon as it can.
func (j Job) PickOwed(now time.Time) (parts []spec.RunPart) {
	together := !j.Placement.OnEveryHost()
	if j.whyNotBegin() != "" || together && j.Shortfall != "" {
		return nil
	}
	for _, m := range j.Members {
		switch {
		case !j.OwesRun(m.Host):
		case m.Idle && m.Revision == j.Revision:
			parts = append(parts, newPart(m, now))
		case together || m.Progress == spec.Working && m.Revision == j.Revision:
			return nil
		}
	}
	return parts
}

func (j Job) whyNotBegin() string {
	switch {
	case j.Last.Active():
		return j.stillRunning()
	case j.Deleting:
		return "it is being deleted"
	case j.Paused != "":
		return j.Paused
	case j.Changing:
		return "its daemons are being placed or updated"
	}
	return ""
}

func newPart(m disruption.Member, now time.Time) spec.RunPart {
	return spec.RunPart{ID: m.ID, Daemon: m.Name, Ordinal: m.Ordinal, Host: m.Host, State: spec.RunRunning, Attempt: 1, Due: now.UTC()}
}

func failed(part spec.RunPart, reason string) spec.RunPart {
	part.State, part.Reason = spec.RunFailed, reason
	return part
}
