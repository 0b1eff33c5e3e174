package apiv1

import (
	"time"

	"github.com/orchd/orchd/internal/spec"
)

// Job is a service whose daemons run to their end, or the before_rollout of a service.
type Job struct {
	Name     string     `json:"name"`
	Schedule string     `json:"schedule" doc:"Empty if it runs once for each revision."`
	TimeZone string     `json:"time_zone"`
	Next     *time.Time `json:"next" doc:"When its schedule is due. Null if it has none."`
	Paused   bool       `json:"paused" doc:"The job or the fleet is paused, so turns of its schedule are missed."`
	Last     *Run       `json:"last" doc:"Null if it has not run yet."`
	Failure  string     `json:"failure,omitempty" doc:"A failure that no later run has made good. On a job for every host, it may be that of an earlier run than the last."`
	Missed   *Missed    `json:"missed,omitempty" doc:"The last turn of its schedule that was not run, if no run has begun since."`
}

// Missed is a turn of a schedule that was not run.
type Missed struct {
	Time   time.Time `json:"time"`
	Reason string    `json:"reason"`
}

// JobDetail is a job with its kept runs.
type JobDetail struct {
	Job
	Runs []RunDetail `json:"runs" doc:"Oldest first."`
}

// Run is one execution of a job.
type Run struct {
	Run      int           `json:"run" doc:"Counts the job's runs."`
	State    spec.RunState `json:"state" enum:"Running,Succeeded,Failed"`
	Exit     *int          `json:"exit" doc:"The exit status, as a shell gives it; of several daemons, that of the first to fail. Null while it runs, and if none is known."`
	Started  time.Time     `json:"started"`
	Ended    *time.Time    `json:"ended" doc:"Null while it runs."`
	Revision int           `json:"revision"`
	Cause    string        `json:"cause" doc:"What began it."`
	Reason   string        `json:"reason" doc:"Why it failed."`
}

// RunDetail is a run with what each daemon did in it.
type RunDetail struct {
	Run
	Daemons []RunPart `json:"daemons"`
}

// RunPart is what one daemon does in a run.
type RunPart struct {
	Daemon   string        `json:"daemon"`
	Host     string        `json:"host"`
	State    spec.RunState `json:"state" enum:"Running,Succeeded,Failed"`
	Attempts int           `json:"attempts"`
	Exit     *int          `json:"exit"`
	Reason   string        `json:"reason" doc:"Why it failed, or why it does not end."`
	Stuck    bool          `json:"stuck,omitempty" doc:"It has not ended, and its host does not answer."`
}

// RunOutput is what one daemon has printed in a run.
type RunOutput struct {
	Daemon string   `json:"daemon"`
	Host   string   `json:"host"`
	Lines  []string `json:"lines"`
}
