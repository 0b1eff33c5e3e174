package ceph

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/sshexec"
)

// agreeableCluster says yes to a stop of osd.0 or mon.h1.
func agreeableCluster(t *testing.T) *steward {
	s := builtCluster(t)
	s.answers["osd ok-to-stop 0"], s.answers["mon ok-to-stop h1"], s.answers["mon ok-to-rm h1"] = `{"ok_to_stop":true}`, "", ""
	return s
}

func TestAnOSDStopsOnlyWhileTheOtherFailureDomainsAreWhole(t *testing.T) {
	for name, c := range map[string]struct {
		arrange func(*steward)
		refusal string
	}{
		"all is well":          {func(*steward) {}, ""},
		"another rack is down": {func(s *steward) { s.mapped(1).down = true }, "osd.1 in r2 is down"},
		"down and out":         {func(s *steward) { s.mapped(1).down, s.mapped(1).reweight = true, 0 }, ""},
		"its rack has begun":   {func(s *steward) { s.mapped(1).down, s.mapped(1).rack, s.pgs = true, "r1", "active+degraded" }, ""},
		"degraded":             {func(s *steward) { s.pgs = "active+recovering+degraded" }, "32 placement groups may lack a copy"},
		"unknown":              {func(s *steward) { s.pgs = "unknown" }, "may lack a copy"},
		"only misplaced":       {func(s *steward) { s.pgs = "active+remapped+backfilling" }, ""},
		"no manager":           {func(s *steward) { s.managerDown = true }, "no manager is active"},
		"not in the map":       {func(s *steward) { s.unmap(0) }, "not in Ceph's map"},
		"Ceph says no":         {func(s *steward) { s.answers["osd ok-to-stop 0"] = `{"ok_to_stop":false}` }, "refuses"},
		"Ceph says later":      {func(s *steward) { s.answers["osd ok-to-stop 0"] = "Error EAGAIN: unknown state" }, "EAGAIN"},
		"Ceph says nothing":    {func(s *steward) { s.answers["osd ok-to-stop 0"] = "" }, "cannot read"},
		"a timeout":            {func(s *steward) { s.replies["ceph_batch"] = sshexec.Reply{Status: timedOut} }, "did not answer"},
	} {
		t.Run(name, func(t *testing.T) {
			s := agreeableCluster(t)
			c.arrange(s)
			assertRefusal(t, OSD{}.OkToStop(t.Context(), s, s.members(false, "osd.0")), c.refusal)
			assert.Empty(t, s.changes)
		})
	}
}

func TestCephIsDisruptedInOnePlaceAtATime(t *testing.T) {
	for name, c := range map[string]struct {
		arrange func(*steward)
		refusal string
	}{
		"a restart in its rack": {func(s *steward) { s.host("h4").Rack, s.daemon("osd.3").Stage = "r1", spec.StageRestarting }, ""},
		"a restart elsewhere":   {func(s *steward) { s.daemon("mgr.h2").Stage = spec.StageRestarting }, "mgr.h2 in rack r2 is restarting"},
		"a maintenance":         {func(s *steward) { s.host("h4").Status = inventory.Maintenance }, "osd.3 in rack r4 is in maintenance"},
		"a monitor leaves":      {func(s *steward) { s.daemon("mon.h3").Stage = spec.StageLeaving }, "mon.h3 in rack r3 is leaving"},
		"an empty OSD goes":     {func(s *steward) { s.daemon("osd.3").Stage = spec.StageRemoving }, ""},
		"hosts with no rack": {func(s *steward) {
			s.host("h1").Rack, s.host("h4").Rack, s.daemon("osd.3").Stage = "", "", spec.StageRestarting
		}, "osd.3 in host h4"},
	} {
		for daemon, driver := range map[string]services.StopChecker{"mon.h1": Mon{}, "mgr.h1": Mgr{}, "osd.0": OSD{}} {
			t.Run(name+"/"+daemon, func(t *testing.T) {
				s := agreeableCluster(t)
				c.arrange(s)
				assertRefusal(t, driver.OkToStop(t.Context(), s, s.members(false, daemon)), c.refusal)
			})
		}
	}
	s := agreeableCluster(t)
	assert.ErrorContains(t, OSD{}.OkToStop(t.Context(), s, s.members(false, "osd.0", "osd.1")), "osd.0 is in rack r1, and osd.1 in rack r2")
}

func TestAMonitorStopsOnlyIfCephKnowsItAndAgrees(t *testing.T) {
	s := agreeableCluster(t)
	s.deploy("mon.h4", "h4")
	s.answers["mon ok-to-stop h4"] = ""
	assert.ErrorContains(t, Mon{}.OkToStop(t.Context(), s, s.members(false, "mon.h4")), "not in Ceph's map of monitors")
	assert.NoError(t, Mon{}.OkToStop(t.Context(), s, s.members(true, "mon.h4")), "it has left already")

	s.answers["mon ok-to-rm h1"] = "Error EBUSY: no quorum"
	assert.NoError(t, Mon{}.OkToStop(t.Context(), s, s.members(false, "mon.h1")))
	assert.ErrorContains(t, Mon{}.OkToStop(t.Context(), s, s.members(true, "mon.h1")), "the quorum would not hold")

	s.host("h2").Rack = "r1"
	s.answers["mon ok-to-stop h1 h2"] = "Error EBUSY: no quorum"
	assert.ErrorContains(t, Mon{}.OkToStop(t.Context(), s, s.members(false, "mon.h1", "mon.h2")), "the quorum would not hold")
}

func TestTheLastManagerInTheMapStays(t *testing.T) {
	s := builtCluster(t)
	assert.ErrorContains(t, Mgr{}.OkToStop(t.Context(), s, s.members(true, "mgr.h1", "mgr.h2")), "no other manager")
	s.answers["mgr dump"] = `{"active_name":"h1","available":true,"standbys":[]}`
	assert.ErrorContains(t, Mgr{}.OkToStop(t.Context(), s, s.members(false, "mgr.h1")), "no other manager")
	assert.NoError(t, Mgr{}.OkToStop(t.Context(), s, s.members(false, "mgr.h2")))
}

func TestARestartedOSDIsReadyOnlyAsANewProcessThatHasCaughtUp(t *testing.T) {
	s := builtCluster(t)
	d := s.daemon("osd.0")
	d.Stage = spec.StageRestarting
	for _, c := range []struct {
		formerUpFrom int
		pgs, detail  string
	}{
		{5, "active+clean", "booting"},
		{4, "active+recovering+degraded", "up; 32 placement groups yet to recover"},
		{4, "active+clean", "up and in"},
	} {
		s.pgs = c.pgs
		s.changeOSD(uuidOf(0), func(o *osdRecord) {
			o.Restart = &restart{Of: restartOf(d.Daemon), UpFrom: c.formerUpFrom, At: time.Now()}
		})
		health, err := OSD{}.Health(t.Context(), s)
		require.NoError(t, err)
		assert.Equal(t, spec.Health{Alive: true, Ready: c.detail == "up and in", Detail: c.detail}, health["osd.0"])
	}
}

func TestAnOSDThatIsOutAndFailsToRestartHoldsUpNoOtherRack(t *testing.T) {
	s := agreeableCluster(t)
	s.daemon("osd.3").Stage, s.daemon("osd.3").Failed = spec.StageRestarting, true
	s.mapped(3).down, s.mapped(3).reweight = true, 0
	s.answers["osd ok-to-stop 0 3"] = `{"ok_to_stop":true}`
	// The gate adds every daemon that is restarting to those that it asks about.
	assert.NoError(t, OSD{}.OkToStop(t.Context(), s, s.members(false, "osd.0", "osd.3")))
}

func TestOSDsOfTwoRacksInCRUSHDoNotStopTogether(t *testing.T) {
	s := builtCluster(t)
	s.host("h2").Rack = "r1" // and its bucket has not been moved
	s.answers["osd ok-to-stop 0 1"] = `{"ok_to_stop":true}`
	assert.Error(t, OSD{}.OkToStop(t.Context(), s, s.members(false, "osd.0", "osd.1")))
}
