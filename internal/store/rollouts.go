package store

import "github.com/orchd/orchd/internal/spec"

// keptRollouts is how many of a service's newest rollouts are kept.
const keptRollouts = 10

// RolloutsOf lists a service's kept rollouts, oldest first. A state of format 1 has none.
func (s State) RolloutsOf(service string) []spec.Rollout { return s.Rollouts.Under(service + "/") }

// PutRollout stores one, and forgets the oldest when there are too many.
func (s *State) PutRollout(r spec.Rollout) {
	s.Rollouts.Put(r)
	s.Rollouts.Delete(spec.Rollout{Service: r.Service, Number: r.Number - keptRollouts}.Key())
}

// ForgetService deletes a service that has no daemons left, with its history.
func (s *State) ForgetService(name string) {
	for _, revision := range s.RevisionsOf(name) {
		s.Revisions.Delete(revision.Key())
	}
	for _, rollout := range s.RolloutsOf(name) {
		s.Rollouts.Delete(rollout.Key())
	}
	// The runs of a before_rollout outlast the job that made them, and go with its service.
	if svc, _ := s.Service(name); svc.Owner == "" {
		s.forgetRuns(name)
	}
	if _, isAnothers := s.Service(spec.HookJobName(name)); !isAnothers {
		s.forgetRuns(spec.HookJobName(name))
	}
	s.Services.Delete(name)
	s.Statuses.Delete(name)
	s.ForgetGivenSecrets(name)
}
