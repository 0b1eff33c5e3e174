package ceph

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/sshexec"
)

// Each of these shows a fault, and fails until that is mended. It then belongs with the other tests of its subject.

func TestADiskThatAnotherHostsOSDHasIsNeitherZappedNorTaken(t *testing.T) {
	s := builtCluster(t)
	s.insert("h1", sanDisk())
	s.insert("h2", sanDisk())
	s.apply(driveGroup("a", OSDConfig{Data: everyDisk, Method: methodRaw, Encrypted: true}, "h1"))
	_, err := s.command(CommandAddOSDs, addDisk("h2", "/dev/sdb"))
	assert.Error(t, err, "an OSD on h2, before h1 has written to it")

	s.replies["make_store"] = sshexec.Reply{Stdout: "4\n"}
	s.pass()
	require.Equal(t, osdActive, s.osdsOf("osd.a")[0].State)
	s.disks["h2"][1].Signatures = []string{"crypto_LUKS"}
	_, err = s.command(CommandZapDevice, ZapDevice{Host: "h2", Device: "/dev/sdb"})
	assert.Error(t, err, "a zap on h2, while it runs on h1")
}

func TestAPhysicalVolumeThatLVMCannotReadIsNotZapped(t *testing.T) {
	disk := filepath.Join(t.TempDir(), "image")
	require.NoError(t, os.WriteFile(disk, nil, 0o600))
	const stubs = `
lvm() { echo "cannot get the lock" >&2; return 5; }
wipefs() { echo LVM2_member; }
blkid() { echo LVM2_member; }
wipe() { echo wiped; }
`
	script := adminScript + volumesScript + osdDisksScript + stubs + sshexec.Call("zap_disk", disk, uuidOf(0))
	out, err := exec.CommandContext(t.Context(), "sh", "-c", script).Output()
	assert.Error(t, err)
	assert.NotContains(t, string(out), "wiped")
}

func TestAZapAsksCephThroughAnyAdminHost(t *testing.T) {
	s := handBuilt(t, "")
	s.host("h2").Labels = inventory.Labels{adminLabel: ""}
	delete(s.files, "h1:"+adminConfPath)
	_, err := s.command(CommandZapDevice, ZapDevice{Host: "h4", Device: "/dev/sda"})
	assert.ErrorContains(t, err, "which is in the cluster")
}

func TestAnIDThatCephHasGivenOutAgainMeansTheNewOSD(t *testing.T) {
	s := destroyed(t, RemoveOSDs{})
	s.host("h4").Online = false // so the former osd.3 is not cleared away
	s.hosts = append(s.hosts, placedHost("h5", "r5", ""))
	s.insert("h5", hdd("sdb", 100))
	s.replies["make_store"] = sshexec.Reply{Stdout: "3\n"}
	s.commit(s.command(CommandAddOSDs, addDisk("h5", "/dev/sdb")))
	s.pass()
	s.pass()
	successor := onHostNamed(s.osdsOf(TypeOSD), "h5")[0]

	target := services.Target{Daemon: s.daemon("osd.3").Daemon, Host: s.host("h5").Host}
	processes, err := OSD{}.Provision(t.Context(), s, plainOSDService(), []services.Target{target})
	require.NoError(t, err)
	assert.Contains(t, processes[0].Files[1].Content, successor.Key)
	meant, err := findOSD(s.osdsOf(TypeOSD), "3")
	require.NoError(t, err)
	assert.Equal(t, successor.UUID, meant.UUID, "for osd rm")
}

// lateReply has the first purge take effect, and time out.
type lateReply struct{ *steward }

func (l lateReply) Change(ctx context.Context, host string, script sshexec.Script) (sshexec.Reply, error) {
	reply, err := l.steward.Change(ctx, host, script)
	if len(containing(l.changes, "osd purge")) == 1 {
		l.mapped(3).uuid, reply.Status = "successor", timedOut
	}
	return reply, err
}

func TestAPurgeThatTimesOutIsNotRepeatedByIDAlone(t *testing.T) {
	s := stopped(t, RemoveOSDs{})
	Cluster{}.NewTending(lateReply{s}).Pass(t.Context())
	assert.Len(t, containing(s.changes, "osd purge"), 1)
}

func TestTheRackRuleWaitsUntilCRUSHHasTheRacks(t *testing.T) {
	s := builtCluster(t)
	s.changeCluster(func(c *clusterRecord) { c.FailureDomain = "" })
	for i := range s.osdMap {
		s.osdMap[i].rack = "" // the hosts got their racks after their OSDs
	}
	s.answers["osd crush rule dump replicated_rack"] = replicatedRule(1, bucketRack)
	s.pass()
	assert.Empty(t, containing(s.changes, "osd_pool_default_crush_rule"))
}

func TestARackWithDataIsNotMovedForANewOSD(t *testing.T) {
	s := builtCluster(t)
	s.host("h1").Datacenter = "east"
	s.hosts = append(s.hosts, placedHost("h5", "r1", "east"))
	s.answers["osd tree"] = string(services.EncodeJSON(treeOf("rack=r1 host=h1 osd=osd.0", "rack=r1 host=h5")))
	s.insert("h5", hdd("sdb", 100))
	s.commit(s.command(CommandAddOSDs, addDisk("h5", "/dev/sdb")))
	s.pass()
	assert.Empty(t, containing(s.changes, "crush move r1"))
}

func TestAFailureDomainThatTheOSDsCannotFillIsNotAcceptedInSilence(t *testing.T) {
	s := builtCluster(t)
	effects, err := s.plan(spec.Service{Type: TypeCluster, Config: ClusterConfig{FailureDomain: bucketDatacenter}})
	report := s.pass()
	assert.True(t, err != nil || len(effects.Warnings)+len(report.Storage.Warnings)+len(report.Storage.Problems)+len(report.Services) > 0)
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

func TestAZapThatKeepsFailingCanBeGivenUp(t *testing.T) {
	s := destroyed(t, RemoveOSDs{Replace: true, Zap: true})
	s.replies["zap_volume"] = sshexec.Reply{Status: 1, Stderr: "Input/output error"}
	for range 2 * maxAttempts {
		s.passAsNewLeader()
	}
	assert.Empty(t, containing(s.changes, "zap_volume"), "a failure does not loop")
	s.remove(RemoveOSDs{Replace: true})
	s.passAsNewLeader()
	assert.Equal(t, osdRemoved, s.osd(uuidOf(3)).State, "once it is asked for without --zap")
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

func TestADrainCountsTheRacksOfARuleWithTwoSteps(t *testing.T) {
	s := builtCluster(t)
	s.mapped(1).rack = "r1"
	s.answers["osd crush rule dump"] = `[{"rule_id":1,"steps":[{"op":"take","item_name":"default"},
		{"op":"choose_firstn","num":0,"type":"rack"},{"op":"chooseleaf_firstn","num":1,"type":"host"},{"op":"emit"}]}]`
	_, err := s.command(CommandRemoveOSDs, RemoveOSDs{OSDs: []string{"3"}})
	assert.ErrorContains(t, err, "2 racks")
}

func TestNoTwoHostsOrRacksShareABucket(t *testing.T) {
	places := crushPlaces([]services.Host{placedHost("n.a", "r1", ""), placedHost("n.b", "r1", "")}, treeOf("rack=r1 host=n osd=osd.0"))
	assert.NotEqual(t, places["n.a"].Host, places["n.b"].Host)
	places = crushPlaces([]services.Host{placedHost("h1", "a b", ""), placedHost("h2", "a_b", "")}, treeOf())
	assert.NotEqual(t, places["h1"].Rack, places["h2"].Rack)
}

func TestOneHostsAddressIsNotStoredForEveryDaemon(t *testing.T) {
	var daemons []*adoptedRecord
	for _, name := range []string{"mon.a", "mgr.a", "osd.0"} {
		daemons = append(daemons, &adoptedRecord{Daemon: name, Service: spec.TypeOf(name), Host: "h1", Settings: map[string]string{"public_addr": "192.0.2.1"}})
	}
	assert.Empty(t, sharedSettings(daemons, nil))
}

func TestTheKeptIDOfAZappedOSDCanBeGivenUp(t *testing.T) {
	s := destroyed(t, RemoveOSDs{Replace: true, Zap: true})
	s.pass()
	s.remove(RemoveOSDs{})
	s.pass()
	assert.NotEmpty(t, containing(s.changes, "osd purge osd.3"))
}

func TestAnIDThatIsGivenUpBeforeItsHostIsClearedIsPurged(t *testing.T) {
	s := destroyed(t, RemoveOSDs{Replace: true})
	s.remove(RemoveOSDs{})
	s.pass()
	assert.NotEmpty(t, containing(s.changes, "osd purge osd.3"))
}

func TestAReplacementThatCephLeavesOutIsNotCalledDone(t *testing.T) {
	s := destroyed(t, RemoveOSDs{Replace: true})
	s.pass()
	s.insert("h4", hdd("sdb", 100))
	s.replies["make_store"], s.answers["osd in osd.3"] = sshexec.Reply{Stdout: "3\n"}, "Error EAGAIN: try again"
	s.commit(s.command(CommandAddOSDs, addDisk("h4", "/dev/sdb")))
	s.pass()
	assert.NotEqual(t, osdActive, liveNamed(s.osdsOf(TypeOSD), "osd.3").State)
}

func TestAnOSDThatWasNeverWrittenTakesNoRoom(t *testing.T) {
	h, group := hostWith(hdd("a", 100), hdd("b", 100), ssd("x", 60)), OSDConfig{Data: spinning, DB: solid}
	givenUp := layOut(h, "g", group).added[0]
	givenUp.beginRemoval(removal{Zap: true})
	givenUp.State = osdRemoved
	h.disks[0] = hdd("c", 100)
	assert.Equal(t, []string{"c:100 x:30"}, sketch(layOut(h, "g", group).added))
}

func TestAKeyAmongTheFirstWordsOfACommandIsNotRecorded(t *testing.T) {
	s := builtCluster(t)
	assert.NotContains(t, shown(s.commit(s.command(CommandExec, Exec{Args: []string{"--key", "SECRET", "status"}}))), "SECRET")
}
