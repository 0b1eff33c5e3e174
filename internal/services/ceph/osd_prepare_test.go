package ceph

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/sshexec"
)

// planned has a confirmed plan for /dev/sdb of h1, in osd.new. Ceph is going to call that osd.4.
func planned(t *testing.T) (s *steward, uuid string) {
	s = builtCluster(t)
	s.insert("h1", hdd("sdb", 100))
	s.apply(driveGroup("new", OSDConfig{Data: everyDisk, Encrypted: true}, "h1"))
	s.replies["make_store"] = sshexec.Reply{Stdout: "4\n"}
	return s, s.osdsOf("osd.new")[0].UUID
}

func TestAnOSDIsRecordedThenCheckedThenWrittenAndThenStarted(t *testing.T) {
	s, uuid := planned(t)
	s.disks["h1"][1].Path = "/dev/sdq" // as after a reboot
	s.insert("h1", spec.Disk{Path: "/dev/sdb", ID: "another", Size: 100 * gib})
	var calls []string
	s.before = func(line string) {
		if call, onHost := strings.CutPrefix(line, "h1: "); onHost && !strings.HasPrefix(call, "print_file") {
			calls = append(calls, strings.Fields(call)[0])
			assert.Equal(t, osdPreparing, s.osd(uuid).State)
		}
	}
	s.pass()
	assert.Equal(t, strings.Fields("select_osd same_disk check_volume register make_folder same_disk make_volume make_store"), calls)
	assert.Len(t, containing(s.changes, "make_volume block /dev/sdq"), 1)
	assert.Empty(t, containing(s.changes, "/dev/sdb"))

	s.pass()
	assert.Equal(t, []string{"assign osd.4"}, s.changes)
	o := s.osd(uuid)
	assert.Empty(t, o.Passphrase, "the monitors have it")
	assert.Contains(t, o.settings(ClusterConfig{}, spec.Service{}), "crush_location = root=default rack=r1 host=h1")
}

func TestADiskThatHasChangedSinceThePlanIsNotWrittenTo(t *testing.T) {
	for want, spoil := range blemishes {
		s, uuid := planned(t)
		d := &s.disks["h1"][1]
		spoil(d)
		// Only the script can tell whether a signature is that of an earlier attempt.
		if len(d.Signatures) > 0 || labelOf(*d) != "" {
			s.replies["check_volume"] = sshexec.Reply{Status: 1, Stderr: "not blank any more"}
		}
		s.pass()
		assert.Empty(t, containing(s.changes, "register", "make_"), want)
		assert.NotEmpty(t, s.osd(uuid).Failure, want)
	}
}

func TestAFailedPreparationNeitherLoopsNorZaps(t *testing.T) {
	for name, c := range map[string]struct {
		reply    sshexec.Reply
		attempts int
	}{
		"for good":        {sshexec.Reply{Status: 1, Stderr: "mkfs failed"}, 1},
		"with no ID":      {sshexec.Reply{Stdout: "done"}, 1},
		"again and again": {sshexec.Reply{Status: tryAgain, Stderr: "not now"}, maxAttempts},
	} {
		t.Run(name, func(t *testing.T) {
			s, uuid := planned(t)
			s.replies["make_store"] = c.reply
			var changes []string
			for range 2 * maxAttempts {
				s.passAsNewLeader()
				changes = append(changes, s.changes...)
			}
			assert.Len(t, containing(changes, "make_store"), c.attempts)
			assert.Equal(t, spec.Failed, s.pass().Services["osd.new"].Progress)

			s.replies["make_store"] = sshexec.Reply{Stdout: "4\n"}
			s.commit(s.command(CommandAddOSDs, addDisk("h1", "/dev/sdb")))
			s.passAsNewLeader()
			assert.Equal(t, osdActive, s.osd(uuid).State, "the same OSD, once an operator asks")
			assert.Empty(t, containing(append(changes, s.changes...), "zap_", "wipe", "purge"))
		})
	}
}

func TestAReplacementGetsTheKeptIDAndTheWeightOfItsOwnDisk(t *testing.T) {
	s := destroyed(t, RemoveOSDs{Replace: true})
	s.pass()
	s.insert("h4", hdd("sdb", 2048))
	s.replies["make_store"] = sshexec.Reply{Stdout: "3\n"}
	s.commit(s.command(CommandAddOSDs, addDisk("h4", "/dev/sdb")))
	s.pass()
	registered := containing(s.changes, "register")
	require.Len(t, registered, 1)
	assert.True(t, strings.HasSuffix(registered[0], "} 3"), registered[0])
	assert.Equal(t, []string{"ceph osd in osd.3", "ceph osd crush reweight osd.3 2.00000"}, containing(s.changes, "ceph osd"))
	assert.Nil(t, s.osd(uuidOf(3)))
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

func TestAGroupThatWaitsForItsTurnOnAHostIsNotStuck(t *testing.T) {
	s, _ := planned(t)
	s.insert("h1", hdd("sdc", 100))
	s.apply(driveGroup("other", OSDConfig{Data: byPath("sdc")}, "h1"))
	report := s.pass()
	assert.Equal(t, spec.Working, report.Services["osd.new"].Progress)
	assert.Equal(t, spec.Working, report.Services["osd.other"].Progress)
}
