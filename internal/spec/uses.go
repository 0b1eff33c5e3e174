package spec

import (
	"maps"
	"slices"

	"github.com/orchd/orchd/internal/spec/tmpl"
)

// Uses lists the secrets and services that the spec's templates name. It misses a name that a template computes.
func (g Generic) Uses() (uses tmpl.Uses) {
	texts := slices.Concat(g.Command, slices.Collect(maps.Values(g.Env)), g.Health.Command, []string{g.Health.HTTP, g.Health.TCP})
	for _, f := range g.Files {
		texts = append(texts, f.Content)
	}
	for _, hook := range g.Hooks.All() {
		texts = append(texts, hook.Command...)
	}
	for _, text := range texts {
		_ = uses.Check(text, g.Ports, true) // a stored spec has passed it
	}
	return tmpl.Uses{Secrets: SortedSet(uses.Secrets), Services: SortedSet(uses.Services)}
}

// Secrets lists those that the service's spec names.
func (s Service) Secrets() []string {
	if s.Ceph.TLSSecret != "" {
		return []string{s.Ceph.TLSSecret}
	}
	return s.Generic().Uses().Secrets
}
