package simulate

import (
	"maps"
	"slices"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/spec"
)

// documents is a services.State with the hosts and services of spec files, and nothing deployed.
type documents struct {
	hosts    map[string]inventory.Host
	services map[string]spec.Service
}

func (d documents) Host(name string) (inventory.Host, bool) {
	host, found := d.hosts[name]
	return host, found
}

func (d documents) Service(name string) (spec.Service, bool) {
	svc, found := d.services[name]
	return svc, found
}

func (d documents) ServiceNames() []string { return slices.Sorted(maps.Keys(d.services)) }

func (documents) RevisionsOf(string) []spec.Revision { return nil }

func (documents) DaemonsOf(string) []spec.Daemon { return nil }

// anySecret stands in for the secrets, which files do not have.
type anySecret struct{}

func (anySecret) Value(string) (string, error) { return "secret", nil }

func (anySecret) Redact(_, text string) string { return text }
