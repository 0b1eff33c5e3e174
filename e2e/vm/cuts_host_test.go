//go:build e2e && full

package vm

import (
	"cmp"
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/crypto/ssh"

	"github.com/orchd/orchd/internal/client"
	"github.com/orchd/orchd/internal/hostapi/wire"
)

// workKind is a change of the service db.
type workKind string

const (
	install workKind = "install"
	restart workKind = "rollout by restart"
	reload  workKind = "rollout by reload"
	purge   workKind = "purge"
)

// outcome is how db comes back from a cut.
type outcome string

const (
	cameOld outcome = "old"
	cameNew outcome = "new"
	// halfDone is not started, and has something on the host.
	halfDone outcome = "half done"
)

// A moment is a share of the writes that the work takes. From 1 on, the cut follows the command's success.
const latestMoment = 1.15

// healLimit is how long orchd may take to finish work that was cut short.
const healLimit = 5 * time.Minute

// work takes db from one revision to another. Nil is none.
type work struct {
	kind     workKind
	from, to *witness
}

// mounted is a kind of work under one setting of leanMachine.dirsync.
type mounted struct {
	kind    workKind
	dirsync bool
}

// hostRig is a host whose power is cut, and a server that keeps its own.
type hostRig struct {
	m   *leanMachine
	c   *cluster
	api *client.Client
	// keeper is another stateful service, which no work concerns.
	keeper witness
	// latest is the last revision that db has been given.
	latest witness
	// fence is the host's when it was last at rest.
	fence wire.Fence
	// lengths are in writes to the disks.
	lengths  map[mounted]int
	outcomes map[workKind][]outcome
	// acknowledged counts the cuts that followed the command's success.
	acknowledged map[workKind]int
}

func TestPowerCutsOfAHost(t *testing.T) {
	random := newRandom(t)
	r := newHostRig(t)
	r.measure(t)
	r.m.dirsync = true
	r.m.sh("sync").OK(t)
	r.m.cut()
	r.reboot(t, func() {})
	r.awaitDone(t, work{kind: purge})
	r.measure(t)

	installs, rollouts, purges := spread(random, latestMoment), spread(random, latestMoment), spread(random, latestMoment)
	for round := range *cuts {
		dirsync := r.m.dirsync
		r.cutDuring(t, r.next(install), dirsync, installs[round])
		r.fill(t)
		rollout := restart
		if round%3 == 2 {
			rollout = reload
		}
		r.cutDuring(t, r.next(rollout), dirsync, rollouts[round])
		// The boot that follows the purge is the next round's.
		r.m.dirsync = !dirsync
		r.cutDuring(t, r.next(purge), dirsync, purges[round])
	}
	r.report(t)
}

func newHostRig(t *testing.T) *hostRig {
	t.Helper()
	r := &hostRig{
		c: startCluster(t, orchdForHosts(t)), m: bootLean(t, nil),
		keeper: witness{service: "keeper", hasData: true}, latest: witness{service: "db"},
		lengths: map[mounted]int{}, outcomes: map[workKind][]outcome{}, acknowledged: map[workKind]int{},
	}
	r.api = client.NewLocal(r.c.socket())
	t.Cleanup(r.api.Close)
	r.m.sh("cat >>/root/.ssh/authorized_keys <<'END'\n" + r.c.ctl("ssh", "pubkey").OK(t) + "END").OK(t)
	addr, port, _ := net.SplitHostPort(r.m.address)
	r.c.ctl("host", "add", guestName, addr, "--port", port, "--user", "root", "--host-key", ssh.FingerprintSHA256(r.m.hostKey), "--ssh-config", "none").OK(t)
	r.m.sh("mkdir -p /srv/data/keeper.0\n" + r.keeper.fillScript()).OK(t)
	r.c.ctl("apply", "--yes", "-f", r.keeper.writeSpec(t)).OK(t)
	r.m.sh("sync").OK(t)
	return r
}

func (r *hostRig) next(kind workKind) work {
	from := r.latest
	switch kind {
	case install:
		r.latest = from.restarted()
		r.latest.hasData = false
		return work{kind, nil, new(r.latest)}
	case restart:
		r.latest = from.restarted()
	case reload:
		r.latest = from.reloaded()
	case purge:
		return work{kind, &from, nil}
	}
	return work{kind, &from, new(r.latest)}
}

// measure does each kind of work with no cut.
func (r *hostRig) measure(t *testing.T) {
	t.Helper()
	for _, kind := range []workKind{install, restart, reload, purge} {
		w, before := r.next(kind), r.m.writes.now()
		command := r.begin(t, w)
		require.NoError(t, command.wait(t), command.tail())
		length := r.m.writes.now() - before
		require.Positive(t, length, "QEMU has traced no write")
		r.lengths[mounted{kind, r.m.dirsync}] = length
		t.Logf("%s, dirsync %t: %d writes", kind, r.m.dirsync, length)
		r.awaitDone(t, w)
		if kind == install {
			r.fill(t)
		}
	}
}

// begin returns orchctl once the server has stored the change. It exits when the work is done.
func (r *hostRig) begin(t *testing.T, w work) *process {
	t.Helper()
	args := []string{"service", "rm", "db", "--purge"}
	if w.to != nil {
		args = []string{"apply", "--ssh-config", "none", "-f", w.to.writeSpec(t)}
	}
	before, err := r.api.Audit(t.Context(), 1)
	require.NoError(t, err)
	command := spawn(t, filepath.Join(t.TempDir(), "orchctl.log"), r.c.ctlCommand(append(args, "--yes", "--accept-downtime")...)...)
	t.Cleanup(command.kill)
	for deadline := time.Now().Add(patience); ; time.Sleep(5 * time.Millisecond) {
		hasEnded := command.hasEnded()
		latest, err := r.api.Audit(t.Context(), 1)
		require.NoError(t, err)
		if latest[0].Seq != before[0].Seq {
			return command
		}
		if hasEnded || time.Now().After(deadline) {
			t.Fatalf("the server has not stored the %s:\n%s", w.kind, command.tail())
		}
	}
}

// fill gives db its data, and waits until the run file would refuse an empty folder.
func (r *hostRig) fill(t *testing.T) {
	t.Helper()
	r.latest.hasData = true
	const awaitGuard = "cd /var/lib/orchd-host; until grep -qx data=held daemons/db.vm1.0/.orchd/manifest; do sleep 1; done; flock lock cat fence"
	r.fence = parseFence(t, r.m.sh(r.latest.fillScript()+awaitGuard).OK(t))
}

// cutDuring cuts the power at a moment of the work, checks how the host comes back by itself, and has orchd finish the work.
func (r *hostRig) cutDuring(t *testing.T, w work, dirsync bool, moment float64) {
	t.Helper()
	length, before := r.lengths[mounted{w.kind, dirsync}], r.m.writes.now()
	command := r.begin(t, w)
	if moment < 1 {
		r.m.cutAtWrite(before + 1 + int(moment*float64(length)))
	}
	var acknowledged bool
	select {
	case <-r.m.qemu.ended:
	case <-command.ended:
		acknowledged = command.err == nil
	case <-time.After(patience):
	}
	r.m.cut()
	writes := r.m.writes.now() - before
	require.True(t, acknowledged || writes > int(moment*float64(length)), "the %s did not get as far as its cut:\n%s", w.kind, command.tail())
	command.kill()

	when := fmt.Sprintf("%s, dirsync %t, cut at write %d of %d", w.kind, dirsync, writes, length)
	if acknowledged {
		when += ", acknowledged"
		r.acknowledged[w.kind]++
	}
	r.reboot(t, func() {
		came := r.judge(t, w, look(t, r.m), when)
		if acknowledged {
			require.Equal(t, cameNew, came, "%s: the work was lost", when)
		}
		r.outcomes[w.kind] = append(r.outcomes[w.kind], came)
		t.Logf("%s: %s", when, came)
	})
	r.awaitDone(t, w)
}

// reboot follows a cut. The server is stopped until the check has seen the host.
func (r *hostRig) reboot(t *testing.T, check func()) {
	t.Helper()
	r.c.stop(t)
	r.m.powerOn(t)
	check()
	r.c.start(t)
}

// judge fails the test for a host that no cut may leave.
func (r *hostRig) judge(t *testing.T, w work, found hostState, when string) (came outcome) {
	t.Helper()
	// Staged files may lie beside the old ones, under names that no daemon is given.
	notes := slices.DeleteFunc(found.db, func(line string) bool { return strings.HasSuffix(line, ".orchd-new") })
	is := func(revision *witness) bool {
		if revision == nil {
			return len(notes) == 0 && len(found.traces) == 0
		}
		return slices.Equal(notes, revision.notes())
	}
	switch {
	case is(w.from):
		came = cameOld
	case is(w.to):
		came = cameNew
	case len(notes) == 0:
		came = halfDone
	default:
		require.Equal(t, cmp.Or(w.from, w.to).notes(), notes, "%s: db has started as neither revision", when)
	}

	require.Equal(t, r.keeper.notes(), found.keeper, "%s: another service has suffered", when)
	if w.from != nil && (w.to != nil || found.hasDataFolder) {
		require.Equal(t, w.from.data().sums(""), found.data, "%s: the data is not whole", when)
	}
	require.False(t, r.fence.IsAbove(found.fence), "%s: the fence went back from %v to %v", when, r.fence, found.fence)
	if came != cameOld {
		require.True(t, found.fence.IsAbove(r.fence), "%s: the work is on the disk, and its fence is not", when)
	}
	return came
}

// awaitDone waits until both orchd and the host show the work's result. It gives orchd no command.
func (r *hostRig) awaitDone(t *testing.T, w work) {
	t.Helper()
	var found hostState
	require.EventuallyWithT(t, func(c *assert.CollectT) {
		status, err := r.api.Status(t.Context())
		require.NoError(c, err)
		require.Empty(c, status.Problems)
		require.Equal(c, 1, status.HostsOnline)
		for _, service := range status.Services {
			require.EqualValues(c, "Running", service.State, service.Name)
		}

		found = look(c, r.m)
		assert.Equal(c, r.keeper.notes(), found.keeper)
		if w.to != nil {
			assert.Equal(c, w.to.notes(), found.db)
			return
		}
		assert.Len(c, status.Services, 1)
		assert.Empty(c, found.db)
		assert.Empty(c, found.traces)
	}, healLimit, 250*time.Millisecond, "orchd has not finished the %s", w.kind)
	r.fence = found.fence
}

func (r *hostRig) report(t *testing.T) {
	t.Helper()
	for _, kind := range []workKind{install, restart, reload, purge} {
		count := map[outcome]int{}
		for _, came := range r.outcomes[kind] {
			count[came]++
		}
		t.Logf("%s: %d cuts; %d old, %d half done, %d new, of which %d acknowledged",
			kind, len(r.outcomes[kind]), count[cameOld], count[halfDone], count[cameNew], r.acknowledged[kind])
		// There are too few reloads to be sure of a hit.
		if *cuts >= enoughCuts && kind != reload {
			assert.Positive(t, count[halfDone], "no cut fell inside a %s", kind)
		}
	}
}
