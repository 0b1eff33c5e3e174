package reconciler

import (
	"time"

	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
)

// before_rollout runs as a job of its own, which is made for one revision and deleted once its run has ended.
// So it has all that a job has: the revision's packages, image and files, a run that starts at most once, and kept output.

// recordHookJob makes the job that a service's release waits for. For such a job itself, it reports whether that has just been ended.
func recordHookJob(state *store.State, view *status.View, service string, now time.Time) (ended bool) {
	svc, _ := state.Service(service)
	if svc.Owner != "" {
		return endHookJob(state, view, svc)
	}
	if host := view.Service(service).Release.HookHost; host != "" {
		state.BeginHookJob(now, svc, host)
	}
	return false
}

// endHookJob never interrupts a run, even if the revision is no longer wanted: half a migration is worse than a whole one.
func endHookJob(state *store.State, view *status.View, job spec.Service) (ended bool) {
	run := state.LastRun(job.Name())
	if job.Deleting || run.Active() {
		return false
	}
	owner, _ := state.Service(job.Owner)
	summary := view.Service(job.Name())
	hasRun := job.History.Ran != 0
	switch {
	case hasRun && run.State == spec.RunSucceeded:
		putHookOutcome(state, job, spec.HookPassed, "")
	case hasRun:
		failure, _ := run.FirstFailure()
		putHookOutcome(state, job, spec.HookFailed, "before_rollout failed on "+failure.Host+": "+failure.Reason)
	case summary.Progress == spec.Failed:
		putHookOutcome(state, job, spec.HookFailed, "before_rollout cannot run: "+summary.Reason)
	case owner.Deleting || owner.Revision != job.Revision || !owner.Traits().BeforeRollout:
	case lostItsHost(view, job) || summary.Plan.Wanted == 0:
	default:
		return false
	}
	job.Deleting = true
	state.Services.Put(job)
	return true
}

// lostItsHost is false until this leader has asked the host.
func lostItsHost(view *status.View, job spec.Service) bool {
	host := job.Placement.Hosts[0]
	return !view.Workable(host) && view.Host(host).State != status.HostUnknown
}

func putHookOutcome(state *store.State, job spec.Service, outcome spec.HookOutcome, failure string) {
	if revision, kept := state.Revision(job.Owner, job.Revision); kept {
		revision.Hook, revision.Failure = outcome, failure
		state.Revisions.Put(revision)
	}
}

// hookLog is the end of what the service's before_rollout printed, if the revision's failure was that of a run.
func hookLog(state store.State, revision spec.Revision) []string {
	const lines = 10
	run := state.LastRun(spec.HookJobName(revision.Service))
	failure, _ := run.FirstFailure()
	if run.Revision != revision.Number {
		return []string{}
	}
	return append([]string{}, failure.Output[max(len(failure.Output)-lines, 0):]...)
}
