package store

import (
	"crypto/sha256"
	"fmt"

	"github.com/orchd/orchd/internal/pki"
	"github.com/orchd/orchd/internal/spec"
)

// GivenSecret is a value that daemons of a service may have, and so may be in their logs. It outlives its Secret.
type GivenSecret struct {
	Service string `json:"service"`
	// Name and Value are empty for one that the state does not have.
	Name  string     `json:"name"`
	Value pki.Sealed `json:"value"`
	// LastDaemon is the newest that it was given to.
	LastDaemon spec.DaemonID `json:"last_daemon"`
}

// Key implements Row. Sealed values differ in their first bytes, which are random.
func (g GivenSecret) Key() string {
	return fmt.Sprintf("%s/%s/%.8x", g.Service, g.Name, sha256.Sum256(g.Value[:min(len(g.Value), 64)]))
}

// GiveSecret notes that a service's daemons, up to the one with the ID, get a secret's value.
// Its former values are noted too, since one may have been replaced before it could be.
func (s *State) GiveSecret(service, name string, last spec.DaemonID) {
	secret, _ := s.Secrets.Get(name)
	for i, value := range secret.Values {
		given := GivenSecret{Service: service, Name: name, Value: value, LastDaemon: last}
		if noted, found := s.Given.Get(given.Key()); !found || i == 0 && noted.LastDaemon < last {
			s.Given.Put(given)
		}
	}
}

// GiveUnknownSecret notes that a daemon runs a spec which the state does not have, and so may have any secret.
func (s *State) GiveUnknownSecret(d spec.Daemon) {
	unknown := GivenSecret{Service: d.Service, LastDaemon: d.ID}
	if noted, _ := s.Given.Get(unknown.Key()); noted.LastDaemon < d.ID {
		s.Given.Put(unknown)
	}
}

// ForgetGivenSecrets drops the service's values that no daemon was given which still exists.
func (s *State) ForgetGivenSecrets(service string) {
	values := s.Given.Under(service + "/")
	if len(values) == 0 {
		return
	}
	daemons := s.DaemonsOf(service)
	for _, given := range values {
		if len(daemons) == 0 || daemons[0].ID > given.LastDaemon {
			s.Given.Delete(given.Key())
		}
	}
}

// HasSecrets reports whether any daemon of the service may have been given a secret.
func (s State) HasSecrets(service string) bool {
	if s.Format() == 1 {
		return len(s.namedSecrets(service)) > 0
	}
	return len(s.Given.Under(service+"/")) > 0
}

// namedSecrets lists those in any kept revision of a service, which is all that a state of format 1 can tell.
func (s State) namedSecrets(service string) (names []string) {
	svc, _ := s.Services.Get(service)
	for _, revision := range s.RevisionsOf(service) {
		names = append(names, svc.Running(revision).Secrets()...)
	}
	return spec.SortedSet(names)
}
