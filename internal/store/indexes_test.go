package store

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/services/generic"
	"github.com/orchd/orchd/internal/spec"
)

// indexedNames are prefixes of each other, which is what an index could confuse.
var indexedNames = []string{"a", "a.b", "ab"}

func writeIndexedRow(s *State, rng *rand.Rand) {
	name := func() string { return indexedNames[rng.IntN(len(indexedNames))] }
	daemon := spec.Daemon{ID: spec.DaemonID(1 + rng.UintN(12)), Name: name(), Service: name(), Host: name(), Stage: spec.StageDeployed}
	volume := spec.Volume{Service: name(), Host: name(), Path: "/" + name()}
	revision := spec.Revision{Service: name(), Number: 1, Config: generic.Config{Artifacts: []spec.Artifact{{SHA256: name()}}}}
	switch rng.IntN(6) {
	case 0:
		s.Daemons.Put(daemon)
	case 1:
		s.Daemons.Delete(daemon.Key())
	case 2:
		s.Volumes.Put(volume)
	case 3:
		s.Volumes.Delete(volume.Key())
	case 4:
		s.Revisions.Put(revision)
	case 5:
		s.Revisions.Delete(revision.Key())
	}
}

func requireIndexesMatchAScan(t *testing.T, s State) {
	for _, name := range indexedNames {
		require.Equal(t, s.Daemons.Where(func(d spec.Daemon) bool { return d.Service == name }), s.DaemonsOf(name))
		require.Equal(t, s.Daemons.Where(func(d spec.Daemon) bool { return d.Host == name }), s.DaemonsOn(name))
		require.Equal(t, s.Daemons.Where(func(d spec.Daemon) bool { return d.Name == name }), s.DaemonsNamed(name))
		require.Equal(t, s.Volumes.Where(func(v spec.Volume) bool { return v.Service == name }), s.VolumesOf(name))
		require.Equal(t, s.Volumes.Where(func(v spec.Volume) bool { return v.Host == name }), s.VolumesOn(name))
		require.Equal(t, s.Artifacts()[name], s.KeepsArtifact(name))
	}
}

func TestTheIndexesFindWhatAScanFinds(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 1))
	state := State{Cluster: Cluster{Format: Format}}
	for range 200 {
		before := state
		state = committed(before, func(s *State) {
			for range 4 {
				writeIndexedRow(s, rng)
			}
			requireIndexesMatchAScan(t, *s)
		})
		requireIndexesMatchAScan(t, state)
		requireIndexesMatchAScan(t, before)
	}
	requireIndexesMatchAScan(t, restored(t, state))
}
