package control

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/lifecycle"
	"github.com/orchd/orchd/internal/services/servicestest"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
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

func TestAClusterThatDoesNotAnswerIsOneProblemBelowTheStopThatCausedIt(t *testing.T) {
	silent := func(c *cluster) {
		c.fleet.facts.Storage = []spec.Storage{{Service: servicestest.Yard, Grade: spec.GradeUnknown, Problems: []spec.StorageProblem{{Message: "no quorum"}}}}
		c.fleet.facts.SetService(servicestest.Yard, status.ServiceFacts{Setup: &status.Setup{Progress: spec.Blocked, Reason: "no answer"}})
		for _, d := range c.cfg.Store.State().DaemonsOf(servicestest.Door) {
			daemonSeen(d.Name, func(d *lifecycle.Status) { d.State, d.Progress = spec.DaemonUnknown, spec.Blocked })(c)
		}
	}
	services := running(yard, "service_type: door\n", "service_type: keeper\n")
	stopped := stored(func(s *store.State) {
		keeper, _ := s.Service(servicestest.Keeper)
		keeper.Stopped = true
		s.Services.Put(keeper)
	})
	problems := diagnose(t, given{services, stopped, silent}).Problems

	require.Len(t, problems, 2)
	assert.Equal(t, "orchctl service start keeper", problems[0].Next)
	assert.Equal(t, "no quorum", problems[1].Message)
	require.Len(t, problems[1].Affected, 1)
	assert.Equal(t, servicestest.Door, problems[1].Affected[0].Service)
}
