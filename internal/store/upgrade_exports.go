package store

import "github.com/orchd/orchd/internal/spec"

// upgradeExports writes out who could mount each NFS export of format 1, and that root was not squashed.
// A service and its revisions change alike and keep their numbers, so no daemon restarts.
func (s *State) upgradeExports() {
	implicit := func(c spec.Ceph) bool { return c.Squash != c.WithExplicitExport().Squash }
	for _, svc := range s.Services.Where(func(svc spec.Service) bool { return implicit(svc.Ceph) }) {
		svc.Ceph = svc.Ceph.WithExplicitExport()
		s.Services.Put(svc)
	}
	for _, revision := range s.Revisions.Where(func(r spec.Revision) bool { return implicit(r.Ceph) }) {
		revision.Ceph = revision.Ceph.WithExplicitExport()
		s.Revisions.Put(revision)
	}
}
