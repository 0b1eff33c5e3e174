package control

import (
	"context"
	"fmt"
	"path"
	"slices"
	"time"

	"github.com/orchd/orchd/internal/scheduler"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/store"
	"github.com/orchd/orchd/internal/words"
)

// Job is a job with its kept runs, oldest first.
type Job struct {
	Name string
	spec.Job
	History spec.JobHistory
	// Next is when its schedule is due. It is zero if there is none.
	Next time.Time
	// Paused is set in a pause of the job or of the fleet, in which its turns are missed.
	Paused bool
	Runs   []spec.Run
	// Failure is zero if it has none.
	Failure store.RunFailure
}

// jobNames has the services that are jobs, and each before_rollout that has kept runs.
func jobNames(state store.State) (names []string) {
	for svc := range state.Services.All() {
		if svc.Job != nil {
			names = append(names, svc.Name())
		} else if hook := spec.HookJobName(svc.Name()); state.LastRun(hook).Number != 0 {
			names = append(names, hook)
		}
	}
	return spec.SortedSet(names)
}

// Jobs lists them by name.
func Jobs(state store.State, now time.Time) []Job {
	return mapSlice(jobNames(state), func(name string) Job { return jobOf(state, name, now) })
}

// FindJob returns the job, or an error that suggests another name.
func FindJob(state store.State, name string, now time.Time) (Job, error) {
	svc, isService := state.Service(name)
	switch {
	case svc.Job != nil || state.LastRun(name).Number != 0:
		return jobOf(state, name, now), nil
	case svc.Traits().BeforeRollout:
		return Job{}, invalidf("%s is no job; its before_rollout runs as %s", name, spec.HookJobName(name))
	case isService:
		return Job{}, invalidf("%s is no job; see orchctl service show %[1]s", name)
	case path.Ext(name) == ".yaml" || path.Ext(name) == ".yml":
		return Job{}, errorf(NotFound, "unknown job %q; a spec file goes to orchctl apply", name)
	}
	return Job{}, notFound("job", name, jobNames(state))
}

func jobOf(state store.State, name string, now time.Time) Job {
	job := Job{Name: name, Runs: state.RunsOf(name)}
	job.Failure, _ = state.FailureOf(name)
	if svc, _ := state.Service(name); svc.Job != nil {
		job.Job, job.History, job.Next = *svc.Job, svc.History, svc.Job.Next(now)
		job.Paused = state.Paused(name)
	}
	return job
}

// Run returns a kept run, or with 0, the newest.
func (j Job) Run(number int) (spec.Run, error) {
	if len(j.Runs) == 0 {
		return spec.Run{}, errorf(NotFound, "%s has not run yet", j.Name)
	}
	first, last := j.Runs[0], j.Runs[len(j.Runs)-1]
	if number == 0 {
		return last, nil
	}
	if i := slices.IndexFunc(j.Runs, func(r spec.Run) bool { return r.Number == number }); i >= 0 {
		return j.Runs[i], nil
	}
	return spec.Run{}, errorf(NotFound, "%s has no run %d; those from %d to %d are kept", j.Name, number, first.Number, last.Number)
}

func errIsJob(svc spec.Service) error {
	return invalidf("%s is a job, so it has nothing to restart; orchctl job run %[1]s runs it", svc.Name())
}

// withJob starts a new schedule from now, so that none of its earlier turns counts as missed.
func withJob(svc spec.Service, job *spec.Job, now time.Time) spec.Service {
	sameTimes := svc.Job != nil && job != nil && svc.Job.Schedule == job.Schedule && svc.Job.TimeZone == job.TimeZone
	if !sameTimes {
		svc.History = spec.JobHistory{Ran: svc.History.Ran, RanOn: svc.History.RanOn}
	}
	if !sameTimes && job != nil && job.Schedule != "" {
		svc.History.Through = now.UTC()
	}
	svc.Job = job
	return svc
}

// runSubject is the subject of a write about one run.
func runSubject(run spec.Run) string { return fmt.Sprintf("%s/%d", run.Service, run.Number) }

// RunJob begins a run on each of a job's daemons. It is refused while another has not ended.
func (c *Control) RunJob(ctx context.Context, caller Caller, opts Options, name string) (Result, error) {
	if err := c.refresh(ctx, hostsOnly); err != nil {
		return Result{}, err
	}
	return c.changeAndRetry(ctx, caller, opts, func(tx *transaction) error {
		if _, err := FindJob(*tx.State, name, tx.now); err != nil {
			return err
		}
		if svc, _ := tx.Service(name); svc.Job == nil || svc.Owner != "" {
			return invalidf("%s runs only as a part of a release; apply its service again to repeat one that has failed", name)
		}
		parts, whyNot := tx.before.Job(name).Pick(tx.now)
		if whyNot != "" {
			return conflictf("%s cannot run now: %s", name, whyNot)
		}
		tx.subject = runSubject(tx.BeginRun(tx.now, name, "by "+tx.actor, parts))
		for _, part := range parts {
			if part.State == spec.RunFailed {
				tx.warnf("%s: %s", part.Daemon, part.Reason)
				continue
			}
			tx.extraSteps = append(tx.extraSteps, Step{Action: scheduler.Update, Service: name, Daemon: part.Daemon, Host: part.Host, Reason: "it runs"})
		}
		return nil
	})
}

// CancelJob has the processes of a job's active run stopped. The run ends once they have.
// With hostIsFenced, it ends at once on the hosts that do not answer, since the caller vouches that nothing runs there.
func (c *Control) CancelJob(ctx context.Context, caller Caller, opts Options, name string, hostIsFenced bool) (Result, error) {
	return c.change(ctx, caller, opts, func(tx *transaction) error {
		if _, err := FindJob(*tx.State, name, tx.now); err != nil {
			return err
		}
		run := tx.LastRun(name)
		if !run.Active() {
			return invalidf("%s is not running", name)
		}
		if tx.Paused(name) {
			return conflictf("%s cannot be stopped now: %s", name, tx.before.Group(name).Paused)
		}
		tx.subject = runSubject(run)
		if run.CancelledBy == "" {
			run.CancelledBy = tx.actor
			tx.record(store.Event{Type: "RunCancelled", Service: name, Message: fmt.Sprint("run ", run.Number)})
		}
		parts := slices.Clone(run.Parts)
		for i, part := range parts {
			switch {
			case part.State != spec.RunRunning:
			case tx.view.Answers(part.Host):
				tx.extraSteps = append(tx.extraSteps, Step{Action: scheduler.Update, Service: name, Daemon: part.Daemon, Host: part.Host, Reason: "its run is stopped"})
			case hostIsFenced:
				parts[i].State, parts[i].Reason = spec.RunFailed, "it was given up by "+tx.actor+", so its outcome is unknown"
			default:
				tx.warnf("%s does not answer, so the run lasts until it does; if nothing runs there, add --host-is-fenced", part.Host)
			}
		}
		tx.UpdateRun(tx.now, run.WithParts(parts, tx.now.UTC()))
		return nil
	})
}

// describeOwedRuns says in a dry run which jobs the write would have run, and where.
func (tx *transaction) describeOwedRuns() (notes []string) {
	for _, svc := range tx.Services.Where(spec.Service.RunsOnce) {
		var hosts []string
		for _, d := range tx.after.PlanOf(svc.Name()).Daemons {
			if svc.OwesRun(d.Host) {
				hosts = append(hosts, d.Host)
			}
		}
		if len(hosts) > 0 {
			notes = append(notes, fmt.Sprintf("%s: revision %d runs on %s", svc.Name(), svc.Revision, words.Abridge(spec.SortedSet(hosts), 10)))
		}
	}
	return notes
}
