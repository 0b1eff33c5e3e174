package ceph

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/sshexec"
)

func TestAZapLeavesAloneWhatIsInUseOrCannotBeChecked(t *testing.T) {
	for want, arrange := range map[string]func(*steward, *spec.Disk){
		"it is used by osd.0":     func(_ *steward, d *spec.Disk) { *d = withLabel(*d, uuidOf(0)) },
		"it is used by the OSD":   func(s *steward, _ *spec.Disk) { s.commit(s.command(CommandAddOSDs, addDisk("h1", "/dev/sdb"))) },
		"mounted on /":            func(_ *steward, d *spec.Disk) { d.Signatures, d.Mounts = []string{"LVM2_member"}, []string{"/"} },
		"swap":                    func(_ *steward, d *spec.Disk) { d.Swap = true },
		"held by md0":             func(_ *steward, d *spec.Disk) { d.Holders = []string{"md0"} },
		"has it open":             func(_ *steward, d *spec.Disk) { d.Busy = true },
		"no WWN or serial":        func(_ *steward, d *spec.Disk) { d.ID = "" },
		"type rbd":                func(_ *steward, d *spec.Disk) { d.Kind = spec.DiskRBD },
		"it cannot be probed":     func(_ *steward, d *spec.Disk) { d.Failure = "I/O error" },
		"no whole disk":           func(_ *steward, d *spec.Disk) { d.Path = "/dev/sdc" },
		"h1 cannot be probed":     func(s *steward, _ *spec.Disk) { delete(s.disks, "h1") },
		"cannot tell whether":     func(s *steward, _ *spec.Disk) { s.answers["osd dump"] = "epoch 5" },
		"on which orchd is root":  func(s *steward, _ *spec.Disk) { s.host("h1").SSH.User, s.host("h1").SSH.NoSudo = "ops", true },
		"which is in the cluster": func(s *steward, d *spec.Disk) { *d, s.mapped(1).uuid = withLabel(*d, "stranger"), "stranger" },
	} {
		s := builtCluster(t)
		s.insert("h1", hdd("sdb", 100))
		arrange(s, &s.disks["h1"][1])
		_, err := s.command(CommandZapDevice, ZapDevice{Host: "h1", Device: "/dev/sdb"})
		assert.ErrorContains(t, err, want)
		assert.Empty(t, s.changes)
	}
}

func TestAZapNamesTheSerialChecksTheDiskAgainAndHoldsIt(t *testing.T) {
	s := builtCluster(t)
	s.insert("h1", withLabel(hdd("sdb", 100), "former"))
	effects, err := s.command(CommandZapDevice, ZapDevice{Host: "h1", Device: "SN-sdb"})
	assert.Empty(t, s.changes, "before the yes")
	s.commit(effects, err)
	assert.Regexp(t, "data of OSD former; this would destroy all data on /dev/sdb .serial SN-sdb", effects.Questions[0])
	assert.Equal(t, []string{"h1: same_disk /dev/sdb /sys/block/sdb/serial sum-sdb", "h1: zap_disk /dev/sdb uuid-0 uuid-1 uuid-2 uuid-3"}, s.changes)

	s.disks["h1"][1] = hdd("sdb", 100)
	assert.Empty(t, s.apply(driveGroup("a", OSDConfig{Data: everyDisk}, "h1")).Writes)
}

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
