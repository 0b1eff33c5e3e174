package spec

import (
	"cmp"
	"time"
)

// Manual is the Promote of a service whose canaries wait for an operator.
const Manual = "manual"

// PromoteAfter is how long the canaries have to stay ready for the rest to follow by themselves, if they ever do.
func (u Update) PromoteAfter() (wait time.Duration, automatic bool) {
	var given Duration
	if given.UnmarshalText([]byte(u.Promote)) != nil {
		return 0, false
	}
	return time.Duration(given), true
}

// TriesCanaries reports whether only canaries may get the service's revision for now.
// A first revision has nothing to be compared with, and the last good one needs no trial.
func (s Service) TriesCanaries() bool {
	isNew := s.Good != 0 && s.Good != s.Revision
	return s.Update.Canary != Portion{} && isNew && !s.Promoted
}

// HookOutcome says how before_rollout went for a revision. It is empty until that has ended.
type HookOutcome string

// The outcomes.
const (
	HookPassed HookOutcome = "passed"
	HookFailed HookOutcome = "failed"
)

const (
	hookJobSuffix = "before_rollout"
	// defaultHookTimeout is long, since to kill a migration may do more harm than to wait for it.
	defaultHookTimeout = Duration(time.Hour)
)

// HookJobName names the job that runs a service's before_rollout.
func HookJobName(service string) string { return service + "." + hookJobSuffix }

// HookJob returns the job that runs the service's before_rollout on a host. It has the number of the service's revision.
func (s Service) HookJob(host string) Service {
	job := Service{
		Type: s.Type, ID: hookJobSuffix, Owner: s.Name(), Revision: s.Revision,
		Config:    s.Config.(HookConfig).ForBeforeRollout(s.Name()),
		Placement: Placement{Count: new(1), Hosts: []string{host}, Tolerations: s.Placement.Tolerations},
		Job:       &Job{Timeout: cmp.Or(s.Update.Deadline, defaultHookTimeout)},
		// A host that is lost before the run begins is soon given up for another.
		ReplaceAfter: "1m",
	}
	if s.ID != "" {
		job.ID = HookJobName(s.ID)
	}
	return job
}
