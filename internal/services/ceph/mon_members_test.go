package ceph

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/sshexec"
)

// firstMonitor is marked as the very first of its service, as it would also be if the service were made anew.
var firstMonitor = services.Member{Daemon: spec.Daemon{ID: 9, Name: "mon.h4", Service: TypeMon, Host: "h4", Bootstrap: true}}

func clockAt(offset time.Duration) sshexec.Reply {
	return sshexec.Reply{Stdout: fmt.Sprintln(time.Now().Add(offset).UnixNano())}
}

func TestAClusterIsFoundedOnlyUntilItHasHadAQuorum(t *testing.T) {
	s := bareFleet(t)
	s.put(spec.Service{Type: TypeMon, Config: MonConfig{}})
	require.Error(t, Mon{}.Join(t.Context(), s, firstMonitor))
	assert.Empty(t, s.changes, "with no identity")

	s.put(spec.Service{Type: TypeCluster, Config: ClusterConfig{}})
	s.save(&clusterRecord{FSID: testFSID})
	require.NoError(t, Mon{}.Join(t.Context(), s, firstMonitor))
	assert.Equal(t, []string{
		"h4: select_store " + testFSID + " h4 /var/lib/ceph/mon/ceph-h4 9", "h4: found_cluster [v2:192.0.2.4:3300,v1:192.0.2.4:6789]",
	}, s.changes)

	s.deploy("mon.h4", "h4")
	s.answers["quorum_status"] = quorumOf(1, 4)
	s.pass()
	s.clearLogs()
	s.replies["ceph_batch"] = sshexec.Reply{Status: timedOut}
	require.ErrorContains(t, Mon{}.Join(t.Context(), s, firstMonitor), "exists, so a new monitor needs its quorum")
	assert.Empty(t, s.changes)
}

func TestAMonitorJoinsOnlyAQuorumThatCanTakeIt(t *testing.T) {
	const busy = "Error EBUSY: no quorum"
	for name, c := range map[string]struct {
		arrange func(*steward)
		refusal string
	}{
		"a fourth": {func(*steward) {}, ""},
		"a second": {func(s *steward) {
			s.answers["quorum_status"], s.answers["mon ok-to-add-offline"] = quorumOf(4, 1), busy
		}, ""},
		"Ceph refuses":    {func(s *steward) { s.answers["mon ok-to-add-offline"] = busy }, "too few monitors"},
		"its name is had": {func(s *steward) { s.answers["quorum_status"] = quorumOf(4, 1, 4) }, "has a monitor named h4 already"},
		"a wrong clock":   {func(s *steward) { s.replies["h4: date"] = clockAt(-2 * time.Second) }, "set up NTP"},
		"another cluster": {func(s *steward) {
			s.answers["quorum_status"] = strings.ReplaceAll(quorumOf(4, 1), testFSID, "other")
		}, `answer for cluster "other"`},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := builtCluster(t)
				s.answers["mon ok-to-add-offline"], s.replies["date"] = "", clockAt(0)
				c.arrange(s)
				assertRefusal(t, Mon{}.Join(t.Context(), s, firstMonitor), c.refusal)
				assert.Equal(t, c.refusal == "", len(containing(s.changes, "join_cluster")) == 1)
				assert.Empty(t, containing(s.changes, "found_cluster"))
			})
		})
	}
}

// monitorLeaving has mon.h3 past the gate, and the files of every daemon without it.
func monitorLeaving(t *testing.T) *steward {
	s := builtCluster(t)
	s.daemon("mon.h3").Stage, s.daemon("mon.h3").Before = spec.StageLeaving, spec.StageDeployed
	s.answers["mon ok-to-rm h3"] = ""
	without := s.cluster()
	without.Monitors = without.Monitors[:2]
	for i := range s.daemons {
		s.daemons[i].Settings = without.conf(ClusterConfig{}).digest()
	}
	return s
}

func TestAMonitorLeavesEveryMonHostBeforeTheMap(t *testing.T) {
	for name, c := range map[string]struct {
		arrange func(*steward)
		refusal string
	}{
		"all is well":           {func(*steward) {}, ""},
		"its host is lost":      {func(s *steward) { s.host("h3").Online = false }, ""},
		"a daemon is behind":    {func(s *steward) { s.daemon("osd.1").Settings = "old" }, "osd.1 still names this monitor"},
		"a file has just moved": {func(s *steward) { s.replies["h4: replace_file"] = sshexec.Reply{Status: tryAgain} }, "h4"},
		"Ceph refuses":          {func(s *steward) { s.answers["mon ok-to-rm h3"] = "Error EBUSY: no" }, "the quorum would not hold"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := monitorLeaving(t)
				c.arrange(s)
				s.before = func(line string) {
					if line == "ceph mon rm h3" {
						assert.Equal(t, "[v2:192.0.2.1:3300] [v2:192.0.2.2:3300]", globalOptions(s.files["h4:"+adminConfPath])["mon_host"])
					}
				}
				assertRefusal(t, Mon{}.Leave(t.Context(), s, s.members(true, "mon.h3")[0]), c.refusal)
				assert.Equal(t, c.refusal == "", len(containing(s.changes, "mon rm h3")) == 1)
			})
		})
	}
}

func TestAnOlderMapOfMonitorsDoesNotOverruleTheRecord(t *testing.T) {
	s := builtCluster(t)
	s.answers["quorum_status"] = quorumOf(2, 1, 2)
	s.pass()
	assert.Len(t, s.cluster().Monitors, 3)
	s.answers["quorum_status"] = quorumOf(4, 1, 2)
	s.pass()
	assert.Len(t, s.cluster().Monitors, 2)
	assert.Len(t, containing(s.pass().Storage.Warnings, "holds half of the monitors"), 2)
}

func TestAMonitorIsNotRemovedWhileAnotherIsAboutToStop(t *testing.T) {
	s := agreeableCluster(t)
	s.host("h2").Status = inventory.Maintenance // mon.h2 is still in the quorum
	s.answers["mon ok-to-stop h2"] = ""
	// Ceph agrees to each alone. Together they leave one of two.
	assert.Error(t, Mon{}.OkToStop(t.Context(), s, append(s.members(true, "mon.h1"), s.members(false, "mon.h2")...)))
}

func TestAMonitorStaysWhileAHostsConfCannotBeWritten(t *testing.T) {
	s := monitorLeaving(t)
	s.replies["h4: replace_file"] = sshexec.Reply{Status: 1, Stderr: "No space left on device"}
	assert.Error(t, Mon{}.Leave(t.Context(), s, s.members(true, "mon.h3")[0]))
	assert.Empty(t, containing(s.changes, "mon rm"))
}
