package spec

import (
	"fmt"
	"slices"
	"time"

	"github.com/orchd/orchd/internal/spec/schedule"
)

// Job makes a service's daemons run to their end. They stay installed, and have a process only during a Run.
type Job struct {
	// Schedule is a cron expression. Without one, the job runs once for each revision.
	Schedule string `json:"schedule,omitempty"`
	TimeZone string `json:"time_zone,omitempty"`
	// Timeout limits each attempt. Zero is no limit.
	Timeout Duration `json:"timeout,omitempty"`
	Retries int      `json:"retries,omitempty"`
}

// Next returns when the schedule is next due after a time. It is zero if there is none.
func (j Job) Next(after time.Time) time.Time {
	parsed, err := schedule.Parse(j.Schedule, j.TimeZone)
	if err != nil {
		return time.Time{} // any schedule that is stored has been parsed
	}
	return parsed.Next(after)
}

// JobHistory is what has to be known of a job's past, however few of its runs are kept.
type JobHistory struct {
	// Ran is the revision that it last ran as. RanOn has the latest run of that on each host, by the host's name.
	Ran   int                `json:"ran,omitempty"`
	RanOn map[string]HostRun `json:"ran_on,omitempty"`
	// Through is the time up to which each turn of its schedule has been run or reported as missed.
	Through time.Time `json:"through,omitzero"`
	// Missed is the last turn that was not run, if no run has begun since.
	Missed    time.Time `json:"missed,omitzero"`
	WhyMissed string    `json:"why_missed,omitempty"`
}

// HostRun is how a run went on one host. Reason and Ended are as in the Run.
type HostRun struct {
	Run    int       `json:"run"`
	State  RunState  `json:"state"`
	Reason string    `json:"reason,omitempty"`
	Ended  time.Time `json:"ended,omitzero"`
}

// RunsOnce reports whether the service is a job with no schedule.
func (s Service) RunsOnce() bool { return s.Job != nil && s.Job.Schedule == "" }

// OwesRun reports whether a job with no schedule has yet to run for its revision on a host where it has a daemon.
// One with a count runs once in all, so that a move does not repeat it.
func (s Service) OwesRun(host string) bool {
	_, ranThere := s.History.RanOn[host]
	hasRun := s.History.Ran == s.Revision && (ranThere || !s.Placement.OnEveryHost())
	return s.RunsOnce() && !hasRun
}

// RunState is where a run, or one daemon's part in it, stands.
type RunState string

// The run states.
const (
	RunRunning   RunState = "Running"
	RunSucceeded RunState = "Succeeded"
	RunFailed    RunState = "Failed"
)

// Run is one execution of a job. It is stored before any host hears of it.
type Run struct {
	Service string `json:"service"`
	// Number counts the job's runs.
	Number   int `json:"number"`
	Revision int `json:"revision"`
	// Cause says what began it.
	Cause string   `json:"cause"`
	State RunState `json:"state"`
	// Reason says why it failed.
	Reason  string    `json:"reason,omitempty"`
	Started time.Time `json:"started"`
	Ended   time.Time `json:"ended,omitzero"`
	// CancelledBy names who has asked for its end.
	CancelledBy string    `json:"cancelled_by,omitempty"`
	Parts       []RunPart `json:"parts"`
}

// RunPart is what one daemon does in a run.
type RunPart struct {
	ID      DaemonID `json:"id"`
	Daemon  string   `json:"daemon"`
	Ordinal int      `json:"ordinal"`
	Host    string   `json:"host"`
	State   RunState `json:"state"`
	// Attempt counts from 1. The latest is not started before Due, and is Begun once its host has been seen to have it.
	Attempt int       `json:"attempt"`
	Due     time.Time `json:"due"`
	Begun   bool      `json:"begun,omitempty"`
	// Exit is as a shell gives it. It is nil if no process is known to have ended.
	Exit *int `json:"exit,omitempty"`
	// Reason says why it failed, and Output is the end of what its last attempt printed.
	Reason string   `json:"reason,omitempty"`
	Output []string `json:"output,omitempty"`
}

// Key is the run's identity in the store.
func (r Run) Key() string { return fmt.Sprintf("%s/%010d", r.Service, r.Number) }

// Active reports whether any of its processes may be running, or may yet start.
func (r Run) Active() bool { return r.State == RunRunning }

// Token names a part's latest attempt on its host, which starts each at most once. The time tells it from a run
// that got the same number before a restore.
func (r Run) Token(part RunPart) string {
	return fmt.Sprintf("%d.%d.%d", r.Started.UnixMilli(), r.Number, part.Attempt)
}

// WithParts returns the run with other parts. It has ended once they all have.
func (r Run) WithParts(parts []RunPart, now time.Time) Run {
	r.Parts = parts
	if slices.ContainsFunc(parts, func(p RunPart) bool { return p.State == RunRunning }) {
		return r
	}
	r.State, r.Ended = RunSucceeded, now
	if failed, found := r.FirstFailure(); found {
		r.State, r.Reason = RunFailed, failed.Daemon+": "+failed.Reason
	}
	return r
}

// GivenUp returns the run as ended with no word from the hosts that it still waits for.
func (r Run) GivenUp(why string, now time.Time) Run {
	parts := slices.Clone(r.Parts)
	for i := range parts {
		if parts[i].State == RunRunning {
			parts[i].State, parts[i].Reason = RunFailed, why
		}
	}
	return r.WithParts(parts, now)
}

// FirstFailure returns the first part that has failed.
func (r Run) FirstFailure() (part RunPart, found bool) {
	i := slices.IndexFunc(r.Parts, func(p RunPart) bool { return p.State == RunFailed })
	if i < 0 {
		return part, false
	}
	return r.Parts[i], true
}
