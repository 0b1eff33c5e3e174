package lifecycle

import (
	"fmt"
	"time"

	"github.com/orchd/orchd/internal/backoff"
	"github.com/orchd/orchd/internal/spec"
)

// A job's daemon is installed like any other, but is started only for an attempt in a stored run. Package jobs has the runs' rules.

// failureLogLines is how much of a failed run's output a daemon's status has.
const failureLogLines = 10

// Job is what a job's runs mean for one of its daemons. It is zero for any other.
type Job struct {
	// Run numbers the latest in which it had a Part, or the daemon did whose place it has taken. It is 0 if there is none.
	Run  int
	Part spec.RunPart
	// Token names its attempt, if the part is its own and has not ended. Cancelled is set if that is to end now.
	Token     string
	Cancelled bool
	Timeout   time.Duration
	// Scheduled is set if the job has a schedule. Otherwise Owed may say that it has yet to run for its revision.
	Scheduled, Owed bool
}

func (j Job) isActive() bool { return j.Token != "" }

// attemptIsDue is false once the host has been seen with the attempt, even if it has lost its record since.
func (e *evaluation) attemptIsDue() bool {
	job := e.Job
	unstarted := job.isActive() && !job.Part.Begun && e.seen.Attempt.Token != job.Token
	return unstarted && !job.Cancelled && !e.timer.await(job.Part.Due)
}

func (e *evaluation) isIdle() bool {
	return e.policy.RunsToEnd && e.placed() && (e.held == "" || e.policy.Paused) && !e.On.Maintenance && !e.Going() && !e.Job.isActive() && !e.seen.Attempt.Active
}

// verdictOfJob goes by the last run. Whoever applies a job with a schedule waits only for it to be installed.
func (e *evaluation) verdictOfJob() verdict {
	job := e.Job
	v, waits := e.verdictOfInstall()
	// The install that starts an attempt is a part of the run, unless something is wrong with it.
	inRun := job.isActive() && (job.Part.Begun || e.seen.Attempt.Token == job.Token || v.progress == spec.Working)
	if waits && !inRun {
		if v.state == spec.DaemonStopped {
			v.state = spec.DaemonCreating
		}
		return v
	}
	if e.install.why == "" && !job.Cancelled {
		// A start that failed for one run says nothing of the next.
		e.attempts = backoff.Backoff{}
	}
	switch {
	case job.isActive():
		v = working(spec.DaemonRunning, fmt.Sprint("it is in run ", job.Run))
	case job.Owed && e.held != "":
		v = blocked(spec.DaemonCreating, "its run is due, and "+e.held)
	case job.Owed:
		v = working(spec.DaemonCreating, "waiting for its run")
	case job.Part.State == spec.RunFailed:
		v = failed(fmt.Sprintf("run %d failed: %s", job.Run, job.Part.Reason))
	case job.Part.State == spec.RunSucceeded:
		v = verdict{spec.DaemonCompleted, spec.Done, fmt.Sprintf("run %d succeeded", job.Run)}
	default:
		v = verdict{spec.DaemonStopped, spec.Done, "waiting for its next run"}
	}
	if job.Scheduled {
		v.progress = spec.Done
	}
	return v
}

// advanceJob counts the daemon as deployed once it is installed. Its runs have events of their own.
func (d *Daemon) advanceJob(decided Decision) Transition {
	if d.Going() || !d.Starting() || !decided.placed {
		return Transition{}
	}
	return Transition{Kind: Store, Next: fire(d.Daemon, Ready), Event: eventReady, Message: "it is installed"}
}

// Installing reports whether a round trip is under way that may start the daemon.
func (d *Daemon) Installing() bool { return d.underWay == Install }
