package ceph

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/sshexec"
)

func TestAPassAtRestWritesNothing(t *testing.T) {
	s := builtCluster(t)
	for range 3 {
		report := s.pass()
		assert.Empty(t, s.changes)
		assert.Empty(t, s.written)
		assert.Empty(t, s.events)
		assert.Empty(t, report.Services)
		assert.Empty(t, report.Storage.Problems)
		assert.Empty(t, report.Storage.Warnings)
		assert.Equal(t, idlePause, report.Again)
	}
}

func TestAPassChangesNothingThatItCannotBeSureOf(t *testing.T) {
	for want, arrange := range map[string]func(*steward){
		"changes are paused":         func(s *steward) { s.paused = true },
		`answer for cluster "other"`: func(s *steward) { s.answers["status"] = `{"fsid":"other"}` },
		"cannot read the output":     func(s *steward) { s.answers["osd dump"] = "epoch 5" },
		"did not answer":             func(s *steward) { s.replies["ceph_batch"] = sshexec.Reply{Status: timedOut} },
	} {
		s := stopped(t, RemoveOSDs{Zap: true})
		s.host("h1").Status = inventory.Maintenance
		arrange(s)
		standing := s.passAsNewLeader().Services[TypeOSD]
		assert.Empty(t, s.changes, want)
		assert.Empty(t, s.written, want)
		assert.Equal(t, spec.Blocked, standing.Progress)
		assert.Contains(t, standing.Reason, want)
	}
}

func TestNoOutIsRecordedBeforeItIsSetAndOnlyOrchdsOwnIsTakenBack(t *testing.T) {
	s := builtCluster(t)
	s.noOut = []string{"h2", "h4"}
	s.host("h1").Status, s.host("h2").Status = inventory.Maintenance, inventory.Maintenance
	s.daemon("osd.2").Stage = spec.StageRestarting
	s.before = func(line string) {
		if strings.Contains(line, " set-group") {
			assert.Equal(t, []string{"h1", "h3"}, s.cluster().NoOut)
		}
	}
	s.pass()
	assert.Equal(t, []string{"ceph osd set-group noout h1 h3"}, s.changes)

	s.noOut = []string{"h1", "h2", "h3", "h4"}
	s.daemon("osd.2").Failed = true // so that Ceph may heal
	s.passAsNewLeader()
	assert.Equal(t, []string{"ceph osd unset-group noout h3"}, s.changes)

	s.host("h1").Status, s.host("h2").Status = "", ""
	s.answers["osd unset-group noout h1"] = "Error EAGAIN: later"
	s.pass()
	assert.Equal(t, []string{"h1"}, s.cluster().NoOut, "until Ceph has taken it back")
	clear(s.answers)
	s.pass()
	assert.Equal(t, []string{"ceph osd unset-group noout h1"}, s.changes)
	assert.Empty(t, s.cluster().NoOut)
}

func TestGatewaysAndFileSystemsWaitForOSDsEnough(t *testing.T) {
	s := builtCluster(t)
	s.changeCluster(func(c *clusterRecord) { c.HasStorage, c.Built = false, false })
	s.service(TypeCluster).Config = ClusterConfig{FileSystems: []string{"fs"}}
	s.put(spec.Service{Type: TypeMDS, ID: "fs", Config: MDSConfig{}})
	s.mapped(0).down, s.mapped(1).down = true, true
	report := s.pass()
	assert.Empty(t, s.changes)
	assert.True(t, report.Services["mds.fs"].Holds)
	assert.False(t, report.Services[TypeMgr].Holds)

	s.mapped(0).down = false
	assert.False(t, s.pass().Services["mds.fs"].Holds)
	assert.Contains(t, s.changes, "ceph fs new fs cephfs.fs.meta cephfs.fs.data")
	assert.True(t, s.cluster().Built)
}

func TestANewClustersDaemonsWaitForItsLastMonitor(t *testing.T) {
	for name, c := range map[string]struct {
		last     spec.Stage
		monitors spec.Progress
		built    bool
		holds    bool
	}{
		"while it is on its way":       {last: spec.StageJoining, monitors: spec.Working, holds: true},
		"not once it is in quorum":     {last: spec.StageDeployed, monitors: spec.Working},
		"not if its host is down":      {last: spec.StageJoining, monitors: spec.Blocked},
		"not if it has failed":         {last: spec.StageJoining, monitors: spec.Failed},
		"not in a cluster that serves": {last: spec.StageJoining, monitors: spec.Working, built: true},
	} {
		t.Run(name, func(t *testing.T) {
			s := builtCluster(t)
			s.changeCluster(func(cluster *clusterRecord) { cluster.Built = c.built })
			s.put(spec.Service{Type: TypeMDS, ID: "fs", Config: MDSConfig{}})
			s.daemon("mon.h3").Stage = c.last
			s.progress = map[string]spec.Progress{TypeMon: c.monitors}
			standings := s.pass().Services
			assert.False(t, standings[TypeMon].Holds)
			for _, service := range []string{TypeMgr, s.daemon("osd.0").Service, "mds.fs"} {
				assert.Equal(t, c.holds, standings[service].Holds, service)
				if c.holds {
					assert.Equal(t, "waiting for mon.h3 to join the quorum", standings[service].Reason)
				}
			}
		})
	}
}

func TestTheRecordsOutliveTheServiceUnlessItIsPurged(t *testing.T) {
	s := builtCluster(t)
	s.service(TypeCluster).Deleting = true
	s.pass()
	assert.Empty(t, s.written)
	assert.Empty(t, s.changes)
	s.service(TypeCluster).Purge = true
	s.pass()
	assert.Empty(t, s.records)
	assert.Equal(t, containing(s.changes, "remove_file", "set_aside_conf"), s.changes)
}

func TestAnotherClustersFilesAreLeftAlone(t *testing.T) {
	s := builtCluster(t)
	s.host("h1").Labels, s.host("h2").Labels = inventory.Labels{adminLabel: ""}, inventory.Labels{adminLabel: ""}
	s.files["h1:"+adminKeyringPath] = keyringText(adminEntity, "theirs")
	s.files["h4:"+adminConfPath] = "[global]\nfsid = other\n"
	s.pass()
	assert.Len(t, s.changes, 1)
	assert.Equal(t, s.cluster().adminKeyring(), s.files["h2:"+adminKeyringPath])
}

func TestOSDsKeepRunningUntilNoOutIsSet(t *testing.T) {
	s := builtCluster(t)
	s.host("h1").Status = inventory.Maintenance
	s.answers["osd set-group noout h1"] = "Error EAGAIN: later"
	group := s.daemon("osd.0").Service
	assert.True(t, s.pass().Services[group].DefersStops)
	clear(s.answers)
	assert.False(t, s.pass().Services[group].DefersStops)
}

func TestWithNoQuorumNothingIsSaidOfTheDisksAndTheProblemNamesTheMonitors(t *testing.T) {
	s := builtCluster(t)
	s.replies["ceph_batch"] = sshexec.Reply{Status: timedOut}
	storage := s.pass().Storage
	assert.Empty(t, storage.Racks)
	require.Len(t, storage.Problems, 1)
	assert.Contains(t, storage.Problems[0].Next, "2 of the monitors on h1, h2, h3")

	osds, err := queryOSDs(t.Context(), s, "")
	require.NoError(t, err)
	require.Len(t, osds, 4)
	assert.Nil(t, osds[0].Up)
	assert.Nil(t, osds[0].In)
}

func TestAnIDThatWaitsForItsDiskIsWarnedOf(t *testing.T) {
	s := destroyed(t, RemoveOSDs{Replace: true})
	s.pass()
	assert.Len(t, containing(s.pass().Storage.Warnings, "osd.3 waits for a new disk in h4"), 1)
}

// stoppedCluster has lost every daemon with its service, and has been applied again.
func stoppedCluster(t *testing.T) *steward {
	s := builtCluster(t)
	s.daemons = nil
	s.replies["ceph_batch"] = sshexec.Reply{Status: timedOut}
	s.put(spec.Service{Type: TypeRGW, ID: "s3", Config: RGWConfig{}})
	return s
}

func TestAStoppedClusterAdmitsItsServicesWithoutCeph(t *testing.T) {
	s := stoppedCluster(t)
	for name, admitter := range map[string]services.Admitter{TypeMon: Mon{}, TypeMgr: Mgr{}, TypeOSD: OSD{}, "rgw.s3": RGW{}} {
		_, err := admitter.Admit(t.Context(), s, *s.service(name), nil)
		assert.NoError(t, err, name)
	}

	// With monitors and no OSD, only the tools that need a pool go unanswered.
	delete(s.replies, "ceph_batch")
	s.deploy("mon.h1", "h1")
	s.answers["osd pool ls"] = `[".rgw.root"]`
	s.replies["tool"] = sshexec.Reply{Status: timedOut}
	_, err := RGW{}.Admit(t.Context(), s, *s.service("rgw.s3"), nil)
	require.NoError(t, err)
	s.deploy("osd.0", "h1")
	_, err = RGW{}.Admit(t.Context(), s, *s.service("rgw.s3"), nil)
	assert.ErrorIs(t, err, spec.ErrUnavailable)
}

func TestAStoppedClusterStartsAgainInOrder(t *testing.T) {
	s := stoppedCluster(t)
	report := s.pass()
	assert.Empty(t, report.Storage.Problems)
	for _, name := range []string{TypeCluster, TypeMgr, TypeOSD, "rgw.s3"} {
		assert.Equal(t, spec.Working, report.Services[name].Progress, name)
	}
	assert.True(t, report.Services[TypeMgr].Holds)
	assert.False(t, report.Services[TypeMon].Holds)

	delete(s.replies, "ceph_batch")
	s.deploy("mon.h1", "h1")
	for i := range s.osdMap {
		s.osdMap[i].down = true
	}
	report = s.pass()
	assert.False(t, report.Services[TypeMgr].Holds)
	assert.Equal(t, services.Standing{Progress: spec.Working, Reason: "waiting for the OSDs: none is up", Holds: true}, report.Services["rgw.s3"])

	s.osdMap[0].down = false
	assert.False(t, s.pass().Services["rgw.s3"].Holds)
}

func TestAClusterThatNeverHadAQuorumCanBeTakenApart(t *testing.T) {
	s := bareFleet(t)
	s.replies["ceph_batch"] = sshexec.Reply{Status: timedOut}
	s.insert("h1", hdd("sdb", 100))
	s.apply(spec.Service{Type: TypeCluster, Config: ClusterConfig{}}, driveGroup("a", OSDConfig{Data: everyDisk}, "h1"))
	s.service("osd.a").Deleting = true
	assert.Zero(t, s.pass().Services["osd.a"])
	assert.Empty(t, s.osdsOf("osd.a"))

	gone := []services.Gone{{Daemon: spec.Daemon{Name: "x.a", Host: "h1"}}}
	for _, provisioner := range []services.Provisioner{Mgr{}, MDS{}, RGW{}, new(NFS)} {
		assert.NoError(t, provisioner.Release(t.Context(), s, spec.Service{}, gone))
	}
	assert.NoError(t, base{}.Dismantle(t.Context(), s, spec.Service{Type: TypeRGW, ID: "a"}))
}
