package ceph

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/sshexec"
)

const (
	safeQuestion = "osd safe-to-destroy 3"
	safeAnswer   = `{"safe_to_destroy":[3]}`
)

// remove asks for that of osd.3.
func (s *steward) remove(request RemoveOSDs) {
	s.t.Helper()
	request.OSDs = []string{"3"}
	s.commit(s.command(CommandRemoveOSDs, request))
}

// drained has osd.3 empty and running, and Ceph about to find it safe to destroy.
func drained(t *testing.T, request RemoveOSDs) *steward {
	s := builtCluster(t)
	s.remove(request)
	if request.Replace {
		s.mapped(3).reweight = 0
	} else {
		s.mapped(3).weight = 0
	}
	s.mapped(3).pgs, s.answers[safeQuestion] = 0, safeAnswer
	return s
}

// stopped has osd.3 found safe once, and then stopped.
func stopped(t *testing.T, request RemoveOSDs) *steward {
	s := drained(t, request)
	s.pass()
	require.Equal(t, osdStopping, s.osd(uuidOf(3)).State)
	s.undeploy("osd.3")
	s.mapped(3).down = true
	return s
}

// destroyed has osd.3 gone from Ceph, and not yet from its host.
func destroyed(t *testing.T, request RemoveOSDs) *steward {
	s := stopped(t, request)
	s.pass()
	s.mapped(3).destroyed = true
	if !request.Replace {
		s.unmap(3)
	}
	s.pass()
	require.Equal(t, osdClearing, s.osd(uuidOf(3)).State)
	return s
}

func TestARemovalDrainsAsksStopsAsksAgainAndThenDestroys(t *testing.T) {
	for name, c := range map[string]struct {
		request               RemoveOSDs
		empty, destroy, clear string
	}{
		"plain":   {RemoveOSDs{}, "crush reweight osd.3 0", "purge", "close_volume"},
		"zap":     {RemoveOSDs{Zap: true}, "crush reweight osd.3 0", "purge", "zap_volume"},
		"replace": {RemoveOSDs{Replace: true}, "out osd.3", "destroy", "close_volume"},
	} {
		t.Run(name, func(t *testing.T) {
			s := builtCluster(t)
			s.remove(c.request)
			s.pass()
			assert.Equal(t, []string{"ceph osd " + c.empty}, s.changes)

			s = drained(t, c.request)
			step := func(want ...string) {
				t.Helper()
				s.passAsNewLeader()
				assert.Equal(t, want, containing(s.log, "osd.3", safeQuestion, "h4: select_osd", "_volume", "_folder"))
			}
			step("ceph " + safeQuestion)
			step("dismiss osd.3")
			step()
			s.undeploy("osd.3")
			step("ceph osd down osd.3")
			s.mapped(3).down = true
			step("ceph "+safeQuestion, "ceph osd "+c.destroy+" osd.3 --yes-i-really-mean-it")
			s.mapped(3).destroyed = true
			if !c.request.Replace {
				s.unmap(3)
			}
			step()
			step("h4: select_osd 3 uuid-3", "h4: "+c.clear+" block  ", "h4: remove_folder")
			step()
			assert.Equal(t, c.request.Replace, s.osd(uuidOf(3)) != nil, "the record stays for its ID")
			assert.Contains(t, string(s.records["ceph/disks/h4/"]), `"held":["wwn-sda"]`)
		})
	}
}

func TestOnlyAnAnswerThatListsTheOSDIsAYes(t *testing.T) {
	for _, answer := range []string{
		`{"safe_to_destroy":[],"active":[3]}`, `{"safe_to_destroy":[2,33]}`, `{}`, ``, `OSD(s) 3 are safe to destroy`, `{"safe_to_destroy":[3,"x"]}`,
		"Error EAGAIN: 12 pgs have unknown state", "Error EBUSY: 3 has 32 pgs", "no manager",
	} {
		for state, arrange := range map[osdState]func(*testing.T, RemoveOSDs) *steward{osdDraining: drained, osdStopping: stopped} {
			s := arrange(t, RemoveOSDs{Zap: true})
			s.answers[safeQuestion] = answer
			if answer == "no manager" {
				s.answers[safeQuestion], s.managerDown = safeAnswer, true
			}
			s.pass()
			assert.Empty(t, s.changes, "%s: %s", state, answer)
			assert.Equal(t, state, s.osd(uuidOf(3)).State, answer)
		}
	}
}

func TestAnotherOSDWithTheSameIDIsNeverTouched(t *testing.T) {
	for _, arrange := range []func(*testing.T, RemoveOSDs) *steward{drained, stopped} {
		s := arrange(t, RemoveOSDs{})
		s.undeploy("osd.3")
		*s.mapped(3) = mappedOSD{id: 3, uuid: "stranger", host: "h1", rack: "r1", down: true, weight: 1, reweight: 1}
		for range 5 {
			s.pass()
			assert.Empty(t, containing(s.changes, "ceph osd"))
			s.undeploy("osd.3")
		}
		assert.Nil(t, s.osd(uuidOf(3)))
	}
}

func TestACancellationRestoresTheWeightsFromBeforeTheFirstRequest(t *testing.T) {
	s := builtCluster(t)
	s.mapped(3).reweight = 0.75
	s.remove(RemoveOSDs{})
	s.mapped(3).weight = 0
	s.remove(RemoveOSDs{Replace: true})
	s.mapped(3).reweight = 0
	s.remove(RemoveOSDs{Cancel: true})
	s.pass()
	assert.Equal(t, []string{"ceph osd crush reweight osd.3 0.5", "ceph osd in osd.3", "ceph osd reweight osd.3 0.75"}, s.changes)
	assert.Equal(t, osdActive, s.osd(uuidOf(3)).State)
	assert.Nil(t, s.osd(uuidOf(3)).Removal)
}

func TestACancellationAndADestructionExcludeEachOther(t *testing.T) {
	s := stopped(t, RemoveOSDs{})
	s.before = func(line string) {
		if line == "ceph "+safeQuestion {
			s.remove(RemoveOSDs{Cancel: true})
		}
	}
	s.pass()
	assert.Empty(t, s.changes)
	s.pass()
	assert.Equal(t, []string{"assign osd.3", "ceph osd crush reweight osd.3 0.5"}, s.changes)

	s = stopped(t, RemoveOSDs{})
	s.pass()
	_, err := s.command(CommandRemoveOSDs, RemoveOSDs{OSDs: []string{"3"}, Cancel: true})
	assert.ErrorContains(t, err, "destroyed already")
}

func TestTheDrainOfAHostRemovesItsOSDsUntilItEnds(t *testing.T) {
	s := builtCluster(t)
	s.host("h4").Status = inventory.Draining
	effects := s.commit(Cluster{}.Plan(t.Context(), s, services.Draft{Hosts: []inventory.Host{s.host("h4").Host}}))
	assert.Len(t, containing(effects.Questions, "osd.3 of h4"), 1)
	assert.False(t, s.osd(uuidOf(3)).Removal.Zap)
	s.pass()
	assert.Equal(t, []string{"ceph osd crush reweight osd.3 0"}, s.changes)

	s.mapped(3).weight, s.host("h4").Status = 0, ""
	s.pass()
	s.pass()
	assert.Equal(t, []string{"ceph osd crush reweight osd.3 0.5"}, s.changes)
}

func TestAKeptIDIsGivenUpByAPlainRemoval(t *testing.T) {
	s := destroyed(t, RemoveOSDs{Replace: true})
	s.pass()
	s.remove(RemoveOSDs{Zap: true})
	s.pass()
	assert.Empty(t, containing(s.changes, "purge"), "a zap keeps it")

	s = destroyed(t, RemoveOSDs{Replace: true})
	s.pass()
	s.remove(RemoveOSDs{})
	s.pass()
	assert.Len(t, containing(s.changes, "osd purge osd.3"), 1)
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
