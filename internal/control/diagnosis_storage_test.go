package control

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/spec"
)

func TestStorageProblemsComeAfterThoseOfTheFleetAndOfHosts(t *testing.T) {
	troubled := func(c *cluster) {
		c.fleet.facts.Storage = []spec.Storage{{
			Service:  "ceph",
			Problems: []spec.StorageProblem{{Message: "1 disk is down", Next: "orchctl ps"}, {Message: "it is full", Next: "add disks"}},
			Warnings: []string{"ceph: a pool has one copy"},
		}}
	}
	diagnosis := diagnose(t, given{did(pauseFleet), offline("h1"), troubled})

	var subjects []string
	for _, p := range diagnosis.Problems {
		subjects = append(subjects, p.Subject)
	}
	require.Equal(t, []string{"fleet", "host h1", "ceph", "ceph"}, subjects)
	assert.Equal(t, Problem{Subject: "ceph", Message: "1 disk is down", Next: "orchctl ps"}, diagnosis.Problems[2])
	assert.Equal(t, []string{"ceph: a pool has one copy"}, diagnosis.Warnings)
}
