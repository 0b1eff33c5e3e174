package ceph

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/sshexec"
)

const (
	pacific = "ceph version 16.2.15 (618f440892089921c3e944a991122ddc44e60516) pacific (stable)"
	reef    = "ceph version 18.2.7 (6b0e988052ec84cf2d4a54ff9bbbc5e720b621ad) reef (stable)"
)

// runs has every daemon say that it is the banner, but for the exceptions.
func (s *steward) runs(banner string, except map[string]string) {
	for _, kind := range []string{TypeMon, TypeMgr, TypeOSD, TypeMDS} {
		var entries []string
		for _, d := range s.Daemons(kind) {
			id := fmt.Sprintf(`"name":%q`, idOf(d.Name))
			if kind == TypeOSD {
				id = `"id":` + idOf(d.Name)
			}
			entries = append(entries, fmt.Sprintf(`{%s,"ceph_version":%q}`, id, cmp.Or(except[d.Name], banner)))
		}
		s.answers[kind+" metadata"] = "[" + strings.Join(entries, ",") + "]"
	}
}

// amendOSDMap adds fields to the map as it is now.
func (s *steward) amendOSDMap(fields string) {
	s.answers["osd dump"] = "{" + fields + "," + s.osdDump()[1:]
}

func pacificCluster(t *testing.T) *steward {
	s := builtCluster(t)
	s.answers["fs dump"], s.answers["service dump"] = "{}", "{}"
	s.runs(pacific, nil)
	s.amendOSDMap(`"require_osd_release":"pacific"`)
	return s
}

func TestAnUpgradeGivesAHostItsPackagesRightBeforeItsFirstDaemonsTurn(t *testing.T) {
	s := pacificCluster(t)
	s.host("h4").Rack = "r3"
	s.hosts = append(s.hosts, placedHost("h5", "r1", ""), placedHost("h6", "r2", ""))
	s.deploy("nfs.files.h1.0", "h1")
	s.deploy("rgw.s3.h6.0", "h6")
	s.deploy("mds.fs.h5.0", "h5")
	var order []string
	for _, task := range upgradeTasks(s) {
		order = append(order, fmt.Sprint(task.Group, ": ", task.Action, " ", task.Subject()))
	}
	assert.Equal(t, []string{
		"monitor on h1: run h1", "monitor on h1: restart mon.h1", "monitor on h2: run h2", "monitor on h2: restart mon.h2",
		"monitor on h3: run h3", "monitor on h3: restart mon.h3",
		"managers: restart mgr.h1", "managers: restart mgr.h2",
		"first OSD: restart osd.0", "OSDs in rack r2: restart osd.1",
		"OSDs in rack r3: run h4", "OSDs in rack r3: restart osd.2", "OSDs in rack r3: restart osd.3",
		"metadata servers: step one active MDS", "metadata servers: run h5", "metadata servers: restart mds.fs.h5.0", "metadata servers: step restore the MDS settings",
		"object gateways: run h6", "object gateways: restart rgw.s3.h6.0", "NFS gateways: restart nfs.files.h1.0",
		"the whole cluster: step require-osd-release",
	}, order)
}

func TestWhatKeepsAnUpgradeFromBeginning(t *testing.T) {
	warns := func(check string) func(*steward) {
		return func(s *steward) { s.answers["status"] = `{"health":{"checks":{` + check + `}}}` }
	}
	for name, c := range map[string]struct {
		arrange           func(*steward)
		to                string
		refusal, obstacle string
	}{
		"two releases ahead":       {to: "18"},
		"its own release":          {to: "16"},
		"three releases ahead":     {to: "19.2.1", refusal: "go to 18 first"},
		"an earlier release":       {to: "15", refusal: "downgrade"},
		"an earlier point release": {to: "16.2.9", refusal: "downgrade"},
		"one behind a new daemon":  {arrange: func(s *steward) { s.runs(pacific, map[string]string{"mon.h1": reef}) }, to: "17", refusal: "mon.h1 runs 18.2.7"},
		"no version":               {to: "reef", refusal: "not a version"},
		"an unfinished upgrade":    {arrange: func(s *steward) { s.amendOSDMap(`"require_osd_release":"octopus"`) }, to: "18", refusal: "require-osd-release, which is octopus"},
		"another cluster":          {arrange: func(s *steward) { s.answers["osd dump"] = `{"fsid":"other"}` }, refusal: `answer for cluster "other"`},
		"a warning":                {arrange: warns(`"PG_DEGRADED":{}`), obstacle: "not healthy: PG_DEGRADED"},
		"a muted one":              {arrange: warns(`"MON_DISK_LOW":{"muted":true}`)},
		"a harmless flag":          {arrange: warns(`"OSDMAP_FLAGS":{}`)},
		"a harmful one":            {arrange: func(s *steward) { s.amendOSDMap(`"flags":"noscrub,noup"`) }, obstacle: "the flag noup"},
		"a daemon that is down":    {arrange: func(s *steward) { s.daemon("mgr.h2").Ready = false }, obstacle: "are not: mgr.h2"},
		"another tool's OSD":       {arrange: func(s *steward) { s.undeploy("osd.3") }, obstacle: "orchd does not run osd.3"},
	} {
		t.Run(name, func(t *testing.T) {
			s := pacificCluster(t)
			if c.arrange != nil {
				c.arrange(s)
			}
			plan, err := Cluster{}.PlanUpgrade(t.Context(), s, c.to)
			assertRefusal(t, err, c.refusal)
			assert.Equal(t, c.obstacle == "", len(plan.Obstacles) == 0, plan.Obstacles)
			assert.Contains(t, strings.Join(plan.Obstacles, "\n"), c.obstacle)
			assert.Empty(t, s.changes)
		})
	}
}

func TestWhatTheCommandHasInstalledIsChecked(t *testing.T) {
	for _, c := range []struct{ banner, to, installed, refusal string }{
		{banner: reef, installed: "18.2.7"},
		{banner: reef, to: "18", installed: "18.2.7"},
		{banner: "ceph version 18.2.1-194.el9cp (04a9927) reef (stable)", installed: "18.2.1"},
		{banner: pacific, to: "18.2.7", refusal: "has left ceph-mon at 16.2.15"},
		{banner: "ceph version 15.2.17 (8a82819) octopus (stable)", refusal: "downgrade"},
		{banner: "ceph version 19.2.3 (c92aebb) squid (stable)", refusal: "more than 2 releases"},
		{banner: "ceph version Development (no_version) reef (stable)", refusal: "names no version"},
	} {
		s := pacificCluster(t)
		s.replies["tool"] = sshexec.Reply{Stdout: c.banner + "\n"}
		installed, err := Cluster{}.CheckInstalled(t.Context(), s, "h1", c.to)
		assertRefusal(t, err, c.refusal)
		assert.Equal(t, c.installed, installed)
	}
}

func TestTheReleaseIsRequiredOnlyOnceEveryDaemonIsKnownToBeNew(t *testing.T) {
	for refusal, except := range map[string]map[string]string{
		"":                                nil,
		"osd.3 runs 16.2.15, not 18.2.7":  {"osd.3": pacific},
		"do not say which version osd.3":  {"osd.3": "?"},
		"mgr.h2 runs 16.2.15, not 18.2.7": {"mgr.h2": pacific},
	} {
		s := pacificCluster(t)
		s.mapped(3).down, s.mapped(3).reweight = true, 0
		s.amendOSDMap(`"require_osd_release":"pacific"`)
		s.runs(reef, except)
		assertRefusal(t, Cluster{}.RunUpgradeStep(t.Context(), s, stepRequireRelease, "18.2.7"), refusal)
		if refusal == "" {
			assert.Equal(t, []string{"ceph osd require-osd-release reef"}, s.changes)
		} else {
			assert.Empty(t, s.changes)
		}
	}
}

func TestTheMDSSettingsAreRecordedBeforeTheyChangeAndOnlyThoseArePutBack(t *testing.T) {
	s := pacificCluster(t)
	has := func(maxMDS, flags int, second string) {
		s.answers["fs dump"] = fmt.Sprintf(`{"filesystems":[{"id":2,"mdsmap":{"fs_name":"plain","max_mds":1,"flags":18}},
			{"id":1,"mdsmap":{"fs_name":"big","max_mds":%d,"flags":%d,"info":{"a":{"rank":0,"state":"up:active"}%s}}}]}`, maxMDS, flags, second)
	}
	reduce := func() error { return Cluster{}.RunUpgradeStep(t.Context(), s, stepOneRank, "18") }
	s.before = func(line string) {
		if strings.HasPrefix(line, "ceph fs set") {
			assert.Contains(t, s.records, ranksKey)
		}
	}
	has(3, 50, `,"b":{"rank":1,"state":"up:active"}`)
	require.ErrorIs(t, reduce(), spec.ErrUnavailable)
	assert.Equal(t, []string{"ceph fs set big allow_standby_replay false", "ceph fs set big max_mds 1"}, s.changes)

	// The first of the two has taken effect, and the leader has changed.
	has(3, 18, `,"b":{"rank":1,"state":"up:active"}`)
	require.ErrorIs(t, reduce(), spec.ErrUnavailable)
	has(1, 18, `,"b":{"rank":1,"state":"up:stopping"}`)
	require.ErrorContains(t, reduce(), "up:stopping")
	has(1, 18, "")
	require.NoError(t, reduce())

	s.clearLogs()
	for range 2 {
		require.NoError(t, Cluster{}.UndoUpgradeSteps(t.Context(), s))
	}
	assert.Equal(t, []string{"ceph fs set big max_mds 3", "ceph fs set big allow_standby_replay true"}, s.changes)
	assert.NotContains(t, s.records, ranksKey)
}

func TestRecovery(t *testing.T) {
	justNow := `"last_up_change":"` + time.Now().Format("2006-01-02T15:04:05.000000-0700") + `"`
	for name, c := range map[string]struct {
		arrange func(*steward)
		want    spec.Progress
	}{
		"all is well":          {func(*steward) {}, spec.Done},
		"only misplaced":       {func(s *steward) { s.pgs = "active+remapped+backfilling" }, spec.Done},
		"recovering":           {func(s *steward) { s.pgs = "active+recovering+degraded" }, spec.Working},
		"an OSD has just come": {func(s *steward) { s.amendOSDMap(justNow) }, spec.Working},
		"short of a copy":      {func(s *steward) { s.pgs = "active+undersized" }, spec.Blocked},
		"an OSD is down":       {func(s *steward) { s.mapped(1).down = true }, spec.Blocked},
		"no manager":           {func(s *steward) { s.managerDown = true }, spec.Blocked},
		"a monitor is out":     {func(s *steward) { s.answers["quorum_status"] = strings.Replace(quorumOf(3, 1, 2, 3), `,"h3"]`, "]", 1) }, spec.Blocked},
		"no answer":            {func(s *steward) { s.replies["ceph_batch"] = sshexec.Reply{Status: timedOut} }, spec.Blocked},
	} {
		s := builtCluster(t)
		c.arrange(s)
		assert.Equal(t, c.want, Cluster{}.Recovery(t.Context(), s).Progress, name)
	}
}
