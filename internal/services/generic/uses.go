package generic

import (
	"maps"
	"slices"

	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/spec/tmpl"
)

// uses lists the secrets and services that the spec's templates name. It misses a name that a template computes.
func (c Config) uses() (uses tmpl.Uses) {
	texts := slices.Concat(c.Command, c.Args, c.Validate, slices.Collect(maps.Values(c.Env)), c.Health.Command, []string{c.Health.HTTP, c.Health.TCP})
	for _, f := range c.Files {
		texts = append(texts, f.Content)
	}
	for _, hook := range c.Hooks.All() {
		texts = append(texts, hook.Command...)
	}
	for _, text := range texts {
		_ = uses.Check(text, c.Ports, true) // a stored spec has passed it
	}
	return tmpl.Uses{Secrets: spec.SortedSet(uses.Secrets), Services: spec.SortedSet(uses.Services)}
}

// Secrets implements spec.SecretConfig.
func (c Config) Secrets() []string { return c.uses().Secrets }
