package ceph

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
)

func (s *steward) insert(host string, disks ...spec.Disk) {
	s.disks[host] = append(s.disks[host], disks...)
}

func addDisk(host, device string) AddOSDs {
	return AddOSDs{Devices: []HostDevice{{Host: host, Device: device}}}
}

// sanDisk has a WWN, and so is the same disk on every host that has it.
func sanDisk() spec.Disk {
	d := hdd("sdb", 100)
	d.IDFile = "/sys/block/sdb/device/wwid"
	return d
}

func TestAClusterGetsItsIdentityOnceAndBeforeAnyHostIsTouched(t *testing.T) {
	s, svc := bareFleet(t), spec.Service{Type: TypeCluster, Config: ClusterConfig{}}
	s.apply(svc)
	first := s.cluster()
	assert.Len(t, spec.SortedSet([]string{"", first.FSID, first.MonKey, first.AdminKey, first.BootstrapKey}), 5)
	assert.Empty(t, s.changes)
	s.apply(svc)
	assert.Equal(t, first, s.cluster())
}

func TestNoClusterIsFoundedBesideOneThatMayExist(t *testing.T) {
	for want, arrange := range map[string]func(*steward){
		"names cluster other":  func(s *steward) { s.files["h1:"+adminConfPath] = "[global]\nfsid = other\n" },
		"cannot tell whether":  func(s *steward) { s.host("h1").Online = false },
		"belongs to a cluster": func(s *steward) { s.deploy("mds.fs.a", "h2") },
	} {
		s := bareFleet(t)
		s.host("h1").Labels = inventory.Labels{adminLabel: ""}
		arrange(s)
		_, err := s.plan(spec.Service{Type: TypeCluster, Config: ClusterConfig{}})
		assert.ErrorContains(t, err, want)
	}
}

func TestAPlanAsksAboutEveryDiskAndGivesEachToOneGroup(t *testing.T) {
	s := builtCluster(t)
	s.insert("h1", hdd("sdb", 100), ssd("sdc", 50), hdd("sdd", 100))
	s.insert("h2", hdd("sde", 100))
	groups := []spec.Service{driveGroup("a", OSDConfig{Data: byPath("sdb"), DB: solid}, "h1"), driveGroup("b", OSDConfig{Data: everyDisk}, "h1")}
	effects := s.apply(groups...)
	assert.Equal(t, []string{"sdb:100 sdc:50"}, sketch(s.osdsOf("osd.a")))
	assert.Equal(t, []string{"sdd:100"}, sketch(s.osdsOf("osd.b")))
	require.Len(t, effects.Questions, 1)
	assert.Regexp(t, "(?s)make 2 OSDs.*SN-sdb.*SN-sdc.*SN-sdd", effects.Questions[0])
	assert.Empty(t, s.changes)

	again := s.apply(groups...)
	assert.Empty(t, again.Writes)
	assert.Empty(t, again.Questions)
}

func TestOfTwoPlansForOneHostOnlyOneCommits(t *testing.T) {
	s := builtCluster(t)
	s.insert("h1", hdd("sdb", 100))
	slower, err := s.plan(driveGroup("a", OSDConfig{Data: everyDisk}, "h1"))
	require.NoError(t, err)
	s.apply(driveGroup("b", OSDConfig{Data: everyDisk}, "h1"))
	assert.ErrorIs(t, s.Write(t.Context(), slower.Writes...), services.ErrOvertaken)
}

func TestAPlanThatCannotWorkIsRefused(t *testing.T) {
	s := builtCluster(t)
	_, err := s.plan(driveGroup("a", OSDConfig{Data: byPath("sdz")}, "h1"))
	require.ErrorContains(t, err, "osd.a would get no disk")

	s.insert("h1", sanDisk())
	s.insert("h2", sanDisk())
	_, err = s.plan(driveGroup("a", OSDConfig{Data: everyDisk}, "h1", "h2"))
	require.ErrorContains(t, err, "h1 and h2 both see disk")

	s = bareFleet(t)
	s.host("h2").Rack = "r1"
	for _, host := range []string{"h1", "h2", "h3"} {
		s.insert(host, hdd("sdb", 100))
	}
	_, err = s.plan(spec.Service{Type: TypeCluster, Config: ClusterConfig{FailureDomain: bucketRack}}, driveGroup("a", OSDConfig{Data: everyDisk}, "h1", "h2", "h3"))
	assert.ErrorContains(t, err, "pools have 3 copies, one in each rack, and the OSDs are in 2 racks")
}

func TestADiskThatAppearsLaterIsOnlyReportedUnlessTheGroupOptsIn(t *testing.T) {
	for _, optedIn := range []bool{false, true} {
		s := builtCluster(t)
		s.apply(driveGroup("a", OSDConfig{Data: everyDisk, UseNewDisks: optedIn}, "h1"))
		s.insert("h1", hdd("sdb", 100), hdd("sdc", 100))
		s.save(&disksRecord{Host: "h1", Held: []string{"wwn-sdc"}})
		s.pass()
		if optedIn {
			assert.Equal(t, []string{"sdb:100"}, sketch(s.osdsOf("osd.a")))
			continue
		}
		assert.Contains(t, strings.Join(s.pass().Storage.Warnings, "\n"), "selects h1:/dev/sdb, which no plan has listed")
		assert.Empty(t, s.osdsOf("osd.a"))
	}
}

func TestAnOperatorMayNameAHeldDiskButNoOtherThatIsUnavailable(t *testing.T) {
	s := builtCluster(t)
	used := hdd("sdc", 100)
	used.Signatures = []string{"xfs"}
	s.insert("h1", hdd("sdb", 100), used)
	s.save(&disksRecord{Host: "h1", Held: []string{"wwn-sdb", "wwn-sdc"}})
	s.host("h2").Status = inventory.Draining
	for want, request := range map[string]AddOSDs{
		"signature of xfs":       addDisk("h1", "/dev/sdc"),
		"its status is draining": addDisk("h2", "/dev/sdb"),
		"unknown host":           addDisk("h9", "/dev/sdb"),
		"named twice":            {Devices: []HostDevice{{Host: "h1", Device: "/dev/sdb"}, {Host: "h1", Device: "SN-sdb"}}},
		"names 0 things":         {},
	} {
		_, err := s.command(CommandAddOSDs, request)
		assert.ErrorContains(t, err, want)
	}
	assert.Len(t, s.commit(s.command(CommandAddOSDs, addDisk("h1", "SN-sdb"))).Questions, 1)
	assert.Empty(t, s.commit(s.command(CommandAddOSDs, addDisk("h1", "SN-sdb"))).Writes, "a second time")
	disks, err := readDisksRecord(s, "h1")
	require.NoError(t, err)
	assert.Equal(t, []string{"wwn-sdc"}, disks.Held)
}

func TestDeletingASpecOrAHostDestroysNoOSD(t *testing.T) {
	deleted := plainOSDService()
	assert.ErrorContains(t, OSD{}.CheckRemoval(services.Proposal{Service: deleted, HasDaemons: true}, false), "still has OSDs")
	assert.NoError(t, OSD{}.CheckRemoval(services.Proposal{Service: deleted, HasDaemons: true}, true))
	deleted.Purge = true
	assert.ErrorContains(t, OSD{}.CheckRemoval(services.Proposal{Service: deleted, HasDaemons: true}, true), "destroys no OSD")

	s := builtCluster(t)
	assert.ErrorContains(t, Cluster{}.CheckRemoval(services.Proposal{Services: slices.Values(s.services)}, true), "needs the ceph service")
	s.hosts = s.hosts[:3]
	s.undeploy("osd.3")
	assert.Equal(t, "osd.3 was on h4, which is not enrolled", s.pass().Storage.Problems[0].Message)
	s.removeService(TypeOSD)
	s.undeploy("osd.0")
	s.pass()
	assert.Empty(t, s.changes)
	for _, o := range s.osdsOf(TypeOSD) {
		assert.Equal(t, osdActive, o.State)
	}
}

func TestThePlanOfADeletedGroupHoldsNothingUp(t *testing.T) {
	s, _ := planned(t)
	s.changeCluster(func(c *clusterRecord) { c.HasStorage, c.Built = false, false })
	s.removeService("osd.new")
	s.pass()
	report := s.pass()
	assert.True(t, s.cluster().HasStorage, report.Services[TypeCluster].Reason)
}

func TestThePlanOfADeletedGroupIsNotCarriedOutUnasked(t *testing.T) {
	s, _ := planned(t)
	s.removeService("osd.new")
	s.pass()
	s.insert("h2", hdd("sdc", 100))
	effects := s.apply(driveGroup("new", OSDConfig{Data: byPath("sdc")}, "h2"))
	require.Empty(t, containing(effects.Questions, "/dev/sdb"))
	s.pass()
	assert.Empty(t, containing(s.changes, "check_volume block /dev/sdb"))
}

func TestAPlanNamesTheFileSystemsThatAClusterWouldGain(t *testing.T) {
	s := builtCluster(t)
	s.answers["fs ls"] = `[{"name":"myfs"}]`
	effects := s.apply(spec.Service{Type: TypeCluster, Config: ClusterConfig{FileSystems: []string{"myfs", "myfss"}}})
	assert.Equal(t, []string{"ceph: there is no file system myfss, so it is made, with two pools"}, effects.Warnings)
}

func TestANetworkThatLeavesADaemonWithNoAddressIsRefused(t *testing.T) {
	for name, c := range map[string]struct {
		stored, wanted ClusterConfig
		refusal        string
	}{
		"every host is in it": {wanted: ClusterConfig{PublicNetwork: "198.51.100.0/24,192.0.2.0/24"}},
		"public":              {wanted: ClusterConfig{PublicNetwork: "192.0.2.0/30"}, refusal: "public_network 192.0.2.0/30 has no address of h4"},
		"cluster":             {wanted: ClusterConfig{ClusterNetwork: "198.51.100.0/24"}, refusal: "cluster_network 198.51.100.0/24 has no address of h1, h2, h3, h4"},
		"it has not changed":  {stored: ClusterConfig{PublicNetwork: "192.0.2.0/30"}, wanted: ClusterConfig{PublicNetwork: "192.0.2.0/30"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := builtCluster(t)
			_, err := Cluster{}.Admit(t.Context(), s, spec.Service{Type: TypeCluster, Config: c.wanted}, &spec.Service{Type: TypeCluster, Config: c.stored})
			assertRefusal(t, err, c.refusal)
		})
	}
}
