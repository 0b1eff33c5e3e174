package store

import (
	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/spec"
)

// Host returns the one with the name.
func (s State) Host(name string) (inventory.Host, bool) { return s.Hosts.Get(name) }

// Service returns the one with the name.
func (s State) Service(name string) (spec.Service, bool) { return s.Services.Get(name) }

// ServiceNames lists them all, in order.
func (s State) ServiceNames() []string { return s.Services.Keys() }

// ServiceOf returns the daemon's service as of the daemon's revision.
func (s State) ServiceOf(d spec.Daemon) spec.Service {
	svc, _ := s.Services.Get(d.Service)
	if revision, kept := s.Revision(d.Service, d.Revision); kept {
		return svc.Running(revision)
	}
	return svc
}
