package store

import (
	"fmt"
	"maps"
	"time"

	"github.com/orchd/orchd/internal/spec"
)

// keptRuns is how many of a job's newest runs are kept.
const keptRuns = 10

// RunsOf lists a job's kept runs, oldest first.
func (s State) RunsOf(job string) []spec.Run { return s.Runs.Under(job + "/") }

// LastRun returns a job's newest run. Its number is 0 if there is none.
func (s State) LastRun(job string) (last spec.Run) {
	if runs := s.RunsOf(job); len(runs) > 0 {
		return runs[len(runs)-1]
	}
	return last
}

func (s State) lastEndedRun(job string) (last spec.Run) {
	for _, run := range s.RunsOf(job) {
		if !run.Active() {
			last = run
		}
	}
	return last
}

// BeginRun stores a job's next run, with the parts that jobs.Pick has chosen. The same write notes that the revision
// has run on their hosts, so that no leader begins that run twice. The caller has made sure that no other is active.
func (s *State) BeginRun(now time.Time, job, cause string, parts []spec.RunPart) spec.Run {
	now = now.UTC()
	run := spec.Run{Service: job, Number: s.LastRun(job).Number + 1, Cause: cause, State: spec.RunRunning, Started: now}
	ranOn := map[string]spec.HostRun{}
	for _, part := range parts {
		if d, _ := s.Daemons.Get(part.ID.Key()); part.State == spec.RunRunning {
			run.Revision = d.Revision
			ranOn[part.Host] = spec.HostRun{Run: run.Number, State: spec.RunRunning}
		}
	}
	svc, _ := s.Service(job)
	if svc.History.Ran == run.Revision {
		ranOn = merged(svc.History.RanOn, ranOn)
	}
	svc.History = spec.JobHistory{Ran: run.Revision, RanOn: ranOn, Through: svc.History.Through}
	s.Services.Put(svc)

	run = run.WithParts(parts, now)
	s.Runs.Put(run)
	s.Runs.Delete(spec.Run{Service: job, Number: run.Number - keptRuns}.Key())
	s.Record(now, Event{Type: "RunStarted", Service: job, Message: fmt.Sprintf("run %d, %s", run.Number, cause)})
	return run
}

// UpdateRun stores a run that was active, with an event if it has ended.
func (s *State) UpdateRun(now time.Time, run spec.Run) {
	s.Runs.Put(run)
	if !run.Active() {
		s.noteOutcomes(run)
	}
	switch run.State {
	case spec.RunSucceeded:
		s.Record(now, Event{Type: "RunSucceeded", Service: run.Service, Message: fmt.Sprint("run ", run.Number)})
	case spec.RunFailed:
		s.Record(now, Event{Type: "RunFailed", Service: run.Service, Message: fmt.Sprintf("run %d: %s", run.Number, run.Reason)})
	}
}

// noteOutcomes takes a run that has ended. It has failed on a host if any of its parts there has.
func (s *State) noteOutcomes(run spec.Run) {
	svc, exists := s.Service(run.Service)
	if !exists {
		return
	}
	outcomes := map[string]spec.HostRun{}
	for _, part := range run.Parts {
		wasStarted := svc.History.RanOn[part.Host].Run == run.Number
		if wasStarted && outcomes[part.Host].State != spec.RunFailed {
			outcomes[part.Host] = spec.HostRun{Run: run.Number, State: part.State, Reason: part.Reason, Ended: run.Ended}
		}
	}
	svc.History.RanOn = merged(svc.History.RanOn, outcomes)
	s.Services.Put(svc)
}

// merged returns a new map, since earlier states share the old one.
func merged(earlier, later map[string]spec.HostRun) map[string]spec.HostRun {
	all := make(map[string]spec.HostRun, len(earlier))
	maps.Copy(all, earlier)
	maps.Copy(all, later)
	return all
}

// forgetRunsOn has a later host of the same name count as one on which no job has run.
func (s *State) forgetRunsOn(host string) {
	for _, svc := range s.Services.Where(func(svc spec.Service) bool { return svc.History.RanOn[host].Run != 0 }) {
		svc.History.RanOn = maps.Clone(svc.History.RanOn)
		delete(svc.History.RanOn, host)
		s.Services.Put(svc)
	}
}

// restoreRuns keeps a state that may be out of date from starting what has run since. A host remembers only its latest attempt.
func (s *State) restoreRuns(now time.Time) {
	for _, run := range s.Runs.Where(spec.Run.Active) {
		s.UpdateRun(now, run.GivenUp("the state was restored, so its outcome is unknown", now))
	}
	for _, svc := range s.Services.Where(func(svc spec.Service) bool { return !svc.History.Through.IsZero() }) {
		svc.History.Through = now
		s.Services.Put(svc)
	}
}

func (s *State) forgetRuns(job string) {
	for _, run := range s.RunsOf(job) {
		s.Runs.Delete(run.Key())
	}
}

// HookJobOf returns the job that is running the service's before_rollout, if there is one.
func (s State) HookJobOf(service string) (job spec.Service, exists bool) {
	job, exists = s.Service(spec.HookJobName(service))
	return job, exists && job.Owner == service
}

// BeginHookJob stores the job that runs a service's before_rollout, and assigns its daemon. The host may be one that takes no new daemons.
func (s *State) BeginHookJob(now time.Time, svc spec.Service, host string) {
	job := svc.HookJob(host)
	reason := fmt.Sprintf("for revision %d of %s", svc.Revision, svc.Name())
	s.Services.Put(job)
	s.Revisions.Put(spec.Revision{Service: job.Name(), Number: job.Revision, Config: job.RevisionConfig(), Created: now.UTC(), By: "orchd"})
	s.SetStatus(now, job.Name(), spec.ServiceNew, reason)

	on, _ := s.Host(host)
	d := spec.NewDaemon(job.Name(), 0, on, "")
	d.Revision, d.Why = job.Revision, reason
	s.Assign(now, d, reason)
}

// RunFailure is a failure of a job that no later run has made good.
type RunFailure struct {
	Run    int
	Reason string
	Since  time.Time
}

// FailureOf returns that of the job's last run to end, or else that of an earlier run on a host which has had none since.
func (s State) FailureOf(job string) (failure RunFailure, failed bool) {
	if run := s.lastEndedRun(job); run.State == spec.RunFailed {
		return RunFailure{Run: run.Number, Reason: run.Reason, Since: run.Ended}, true
	}
	svc, _ := s.Service(job)
	if !svc.Placement.OnEveryHost() {
		return failure, false
	}
	for _, d := range s.DaemonsOf(job) {
		if on := svc.History.RanOn[d.Host]; on.State == spec.RunFailed {
			return RunFailure{Run: on.Run, Reason: d.Host + ": " + on.Reason, Since: on.Ended}, true
		}
	}
	return failure, false
}
