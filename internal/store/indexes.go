package store

import "github.com/orchd/orchd/internal/spec"

// Indexes are kept in memory beside the rows, and are no part of the stored format. Each term starts with one of these.
const (
	byService  = "service "
	byHost     = "host "
	byName     = "name "
	byArtifact = "artifact "
)

// indexTerms returns the terms by which a row is found, other than its key.
func indexTerms(row Row) (terms []string) {
	switch row := row.(type) {
	case spec.Daemon:
		return []string{byService + row.Service, byHost + row.Host, byName + row.Name}
	case spec.Volume:
		return []string{byService + row.Service, byHost + row.Host}
	case spec.Revision:
		for _, hash := range spec.SortedSet(artifactsOf(row)) {
			terms = append(terms, byArtifact+hash)
		}
	}
	return terms
}

// DaemonsOf lists a service's assignments, oldest first.
func (s State) DaemonsOf(service string) []spec.Daemon { return s.Daemons.indexed(byService + service) }

// DaemonsOn lists a host's assignments, oldest first.
func (s State) DaemonsOn(host string) []spec.Daemon { return s.Daemons.indexed(byHost + host) }

// DaemonsNamed lists the assignments with the name, oldest first. There are two while a named daemon moves.
func (s State) DaemonsNamed(name string) []spec.Daemon { return s.Daemons.indexed(byName + name) }

// VolumesOf lists the data that a service's removed daemons have left.
func (s State) VolumesOf(service string) []spec.Volume { return s.Volumes.indexed(byService + service) }

// VolumesOn lists the data that removed daemons have left on a host.
func (s State) VolumesOn(host string) []spec.Volume { return s.Volumes.indexed(byHost + host) }

// KeepsArtifact reports whether any kept revision has it.
func (s State) KeepsArtifact(hash string) bool { return s.Revisions.index.Has(byArtifact + hash) }
