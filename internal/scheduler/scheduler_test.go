package scheduler

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/spec"
)

// world is a fleet with one service, in which every plan succeeds.
type world struct {
	Input
	t      require.TestingT
	lastID spec.DaemonID
}

// newWorld numbers hosts h1, h2, … through racks r1, r2, … of the given sizes.
func newWorld(t require.TestingT, rackSizes ...int) *world {
	w := &world{t: t}
	for rack, size := range rackSizes {
		for range size {
			host := inventory.Host{Name: fmt.Sprint("h", len(w.Hosts)+1), Rack: fmt.Sprint("r", rack+1)}
			w.Hosts = append(w.Hosts, Host{Host: host})
		}
	}
	w.Services = []Service{{Service: spec.Service{Type: "mds", ID: "fs"}, DefaultCount: 2, Program: "ceph-mds"}}
	return w
}

func (w *world) host(name string) *Host {
	return &w.Hosts[slices.IndexFunc(w.Hosts, func(h Host) bool { return h.Name == name })]
}

func (w *world) daemonOn(host string) *Daemon {
	return &w.Daemons[slices.IndexFunc(w.Daemons, func(d Daemon) bool { return d.Host == host })]
}

func (w *world) label(edit string, hosts ...string) {
	for _, name := range hosts {
		labels, err := w.host(name).Labels.Edit([]string{edit})
		require.NoError(w.t, err)
		w.host(name).Labels = labels
	}
}

func (w *world) taint(edit, host string) {
	taints, err := inventory.EditTaints(w.host(host).Taints, []string{edit})
	require.NoError(w.t, err)
	w.host(host).Taints = taints
}

func (w *world) assign(d spec.Daemon) {
	w.lastID++
	d.ID = w.lastID
	w.Daemons = append(w.Daemons, Daemon{Daemon: d, Installed: true, Healthy: true})
}

func (w *world) place(placement string) ServicePlan {
	var err error
	w.Services[0].Placement, err = spec.ParsePlacement(placement)
	require.NoError(w.t, err)
	return w.settle()
}

func (w *world) settle() ServicePlan {
	plan := Schedule(w.Input).For("mds.fs")
	for _, step := range plan.Steps {
		if step.Action == Add {
			w.assign(step.Daemon)
		} else {
			w.Daemons = slices.DeleteFunc(w.Daemons, func(d Daemon) bool { return d.ID == step.Daemon.ID })
		}
	}
	return plan
}

// steps writes a plan as "+h1.0", "-h2.1", ….
func steps(plan ServicePlan) []string {
	var out []string
	for _, s := range plan.Steps {
		out = append(out, map[Action]string{Add: "+", Remove: "-"}[s.Action]+s.Daemon.Name[len("mds.fs."):])
	}
	return out
}

func TestGrowGoesRoundTheRacksAndFillsEveryHostBeforeDoubling(t *testing.T) {
	plan := newWorld(t, 2, 2, 2).place("7")
	assert.Equal(t, []string{"+h1.0", "+h3.1", "+h5.2", "+h2.3", "+h4.4", "+h6.5", "+h1.6"}, steps(plan))
	assert.Contains(t, plan.Warnings, "mds.fs: more than one daemon will run on h1")
}

func TestARackThatRunsOutOfHostsIsWarnedAbout(t *testing.T) {
	plan := newWorld(t, 1, 3).place("4")
	assert.Equal(t, []string{"+h2.0", "+h1.1", "+h3.2", "+h4.3"}, steps(plan))
	assert.Contains(t, plan.Warnings, "mds.fs: racks are uneven: one has 3 daemons and another 1")
}

func TestRacksOfOneNameInTwoDatacentersAreTwoRacks(t *testing.T) {
	w := newWorld(t, 2, 2)
	for host, dc := range map[string]string{"h1": "a", "h2": "b", "h3": "a", "h4": "b"} {
		w.host(host).Datacenter = dc
	}
	assert.Equal(t, []string{"+h1.0", "+h2.1", "+h3.2", "+h4.3"}, steps(w.place("4")))
}

func TestOtherServicesBreakTies(t *testing.T) {
	w := newWorld(t, 2, 2)
	w.assign(spec.Daemon{Service: "mds.other", Host: "h1"})
	assert.Equal(t, []string{"+h3.0", "+h2.1"}, steps(w.place("2")))
}

func TestDefaultLabelsSteerNewDaemonsAndNeverEvict(t *testing.T) {
	w := newWorld(t, 1, 1, 1)
	assert.Contains(t, w.place("1").Warnings[0], "any host")
	w.label("mds", "h2", "h3")
	assert.Empty(t, w.settle().Steps)
	w.label("mds.fs", "h3")
	plan := w.place("2")
	assert.Equal(t, []string{"+h3.1"}, steps(plan))
	assert.Empty(t, plan.Warnings)
}

func TestWantedWithoutACount(t *testing.T) {
	w := newWorld(t, 2, 2)
	assert.Equal(t, 2, w.settle().Wanted)
	w.label("mds", "h1", "h2", "h3")
	assert.Equal(t, []string{"+h2.2"}, steps(w.place("label:mds")))
	w.label("mds-", "h1")
	assert.Equal(t, []string{"-h1.0"}, steps(w.settle()))
}

func TestPendingSaysWhatRulesOutEachHost(t *testing.T) {
	w := newWorld(t, 5)
	w.label("mds", "h1", "h2", "h3")
	w.taint("dedicated=ceph:NoSchedule", "h1")
	w.host("h2").Unavailable = "unreachable"
	w.host("h3").Lacks = []string{"ceph-mds"}
	plan := w.place("2 label:mds")
	assert.Equal(t, 2, plan.Pending)
	assert.Equal(t, []string{
		"0/5 hosts fit: no label mds (2), ceph-mds is not installed (1), taint dedicated=ceph:NoSchedule (1), unreachable (1)",
		"h1: taint dedicated=ceph:NoSchedule", "h2: unreachable", "h3: ceph-mds is not installed", "h4: no label mds", "h5: no label mds",
	}, plan.PendingReasons)
}

func TestFailedUnreachableAndTaintedDaemonsKeepTheirSlot(t *testing.T) {
	w := newWorld(t, 2, 2, 2)
	w.place("3")
	w.daemonOn("h1").Healthy = false
	w.host("h3").Unavailable = "unreachable"
	w.taint("x:NoSchedule", "h5")
	assert.Empty(t, w.settle().Steps)
}

func TestShrinkOrder(t *testing.T) {
	w := newWorld(t, 1, 1, 1, 1, 1, 1, 1)
	w.place("7")
	w.daemonOn("h1").Installed = false
	w.taint("x:NoExecute", "h2")
	w.daemonOn("h3").Healthy = false
	w.daemonOn("h6").Pinned = true
	w.daemonOn("h7").Active = true
	assert.Equal(t, []string{"-h1.0", "-h2.1", "-h3.2", "-h5.4", "-h4.3", "-h6.5", "-h7.6"}, steps(w.place("0")))
}

func TestShrinkTakesFromTheFullestHostThenRack(t *testing.T) {
	w := newWorld(t, 2, 3, 1)
	for ordinal, host := range []string{"h1", "h1", "h3", "h4", "h5", "h6"} {
		w.assign(spec.NewDaemon("mds.fs", ordinal, w.host(host).Host, ""))
	}
	assert.Equal(t, []string{"-h1.1", "-h5.4", "-h4.3"}, steps(w.place("3")))
}

func TestAMoveKeepsOrdinalAndRackAndIsNotPlannedTwice(t *testing.T) {
	w := newWorld(t, 2, 2)
	w.place("1")
	w.host("h2").Taints = []inventory.Taint{{Key: "x", Effect: inventory.PreferNoSchedule}}
	w.taint("x:NoExecute", "h1")
	plan := Schedule(w.Input).For("mds.fs")
	require.Equal(t, []string{"+h2.0", "-h1.0"}, steps(plan))

	w.assign(plan.Steps[0].Daemon)
	plan = w.settle()
	require.Equal(t, []string{"-h1.0"}, steps(plan))
	assert.Equal(t, "h2", plan.Steps[0].Successor.Host)
}

func TestADaemonWithNowhereToGoKeepsRunning(t *testing.T) {
	w := newWorld(t, 1)
	w.place("1")
	plan := w.place("1 label:gone")
	assert.Empty(t, plan.Steps)
	assert.Equal(t, []string{"mds.fs: mds.fs.h1.0 may not stay on h1 (no label gone) but has nowhere to go"}, plan.Warnings)
}

func TestOnlyADaemonThatNeverStartedLeavesAHostWithoutTheProgram(t *testing.T) {
	w := newWorld(t, 2)
	w.place("1")
	w.host("h1").Lacks = []string{"ceph-mds"}
	assert.Empty(t, w.settle().Steps)
	w.daemonOn("h1").Installed = false
	assert.Equal(t, []string{"+h2.0", "-h1.0"}, steps(w.settle()))
}

func TestAnOrdinalIsNotReusedUntilItsDaemonIsGone(t *testing.T) {
	w := newWorld(t, 1)
	w.place("1")
	w.Daemons[0].Phase = spec.PhaseRemoving
	assert.Equal(t, []string{"+h1.1"}, steps(w.settle()))
}

func TestPinIgnoresDefaultLabelsButNoRule(t *testing.T) {
	w := newWorld(t, 3)
	w.label("mds", "h1")
	w.taint("x:NoSchedule", "h3")
	w.place("1")
	d, err := Pin(w.Input, "mds.fs", "h2", "")
	require.NoError(t, err)
	assert.Equal(t, "mds.fs.h2.1", d.Name)
	assert.True(t, d.Pinned)
	_, err = Pin(w.Input, "mds.fs", "h3", "")
	assert.EqualError(t, err, "h3 may not receive a daemon of mds.fs: taint x:NoSchedule")
}
