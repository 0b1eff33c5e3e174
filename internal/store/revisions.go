package store

import (
	"reflect"
	"slices"
	"time"

	"github.com/orchd/orchd/internal/spec"
)

// keptRevisions is how many of a service's newest revisions are kept, besides those in use.
const keptRevisions = 10

// RevisionsOf lists a service's kept revisions, oldest first.
func (s State) RevisionsOf(service string) []spec.Revision { return s.Revisions.Under(service + "/") }

// Revision returns one revision.
func (s State) Revision(service string, number int) (spec.Revision, bool) {
	return s.Revisions.Get(spec.Revision{Service: service, Number: number}.Key())
}

// Revise returns the service with the number of its config. One that equals a kept
// revision gets that number again, so that daemons which still run it are left alone.
func (s *State) Revise(now time.Time, svc spec.Service, by string) spec.Service {
	next := spec.Revision{Service: svc.Name(), Number: 1, Config: svc.RevisionConfig(), Created: now.UTC(), By: by}
	kept := s.RevisionsOf(svc.Name())
	for _, r := range kept {
		if reflect.DeepEqual(r.Config, next.Config) {
			svc.Revision = r.Number
			return svc
		}
		next.Number = r.Number + 1
	}
	s.Revisions.Put(next)
	daemons := s.DaemonsOf(svc.Name())
	for _, r := range kept[:max(0, len(kept)+1-keptRevisions)] {
		if r.Number != svc.Good && !slices.ContainsFunc(daemons, func(d spec.Daemon) bool { return d.Revision == r.Number }) {
			s.Revisions.Delete(r.Key())
		}
	}
	svc.Revision = next.Number
	return svc
}

// Artifacts returns the hashes that kept revisions use.
func (s State) Artifacts() map[string]bool {
	used := map[string]bool{}
	for r := range s.Revisions.All() {
		for _, hash := range artifactsOf(r) {
			used[hash] = true
		}
	}
	return used
}

// NeedsArtifact reports whether a service or a daemon has it now, and not only a revision that could be rolled back to.
func (s State) NeedsArtifact(hash string) bool {
	has := func(service string, number int) bool {
		r, _ := s.Revision(service, number)
		return slices.Contains(artifactsOf(r), hash)
	}
	return len(s.Services.Where(func(svc spec.Service) bool { return has(svc.Name(), svc.Revision) })) > 0 ||
		len(s.Daemons.Where(func(d spec.Daemon) bool { return has(d.Service, d.Revision) })) > 0
}

func artifactsOf(r spec.Revision) []string {
	return spec.Service{Config: r.Config}.Traits().Hashes()
}
