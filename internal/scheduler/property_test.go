package scheduler

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/services/generic"
	"github.com/orchd/orchd/internal/spec"
)

func TestPropertyInputOrderDoesNotMatter(t *testing.T) {
	forEachChange(t, func(h history) {
		shuffled := h.snapshot()
		shuffle(h, shuffled.Hosts)
		shuffle(h, shuffled.Services)
		shuffle(h, shuffled.Daemons)
		shuffle(h, shuffled.Volumes)
		require.Equal(t, Schedule(h.Input), Schedule(shuffled.Input))
	})
}

func TestPropertyPlanningAgainGivesNothing(t *testing.T) {
	forEachChange(t, func(h history) {
		h.settle()
		for _, plan := range Schedule(h.Input).Services {
			require.Empty(t, plan.Steps)
		}
	})
}

func TestPropertyNoHardRuleIsBroken(t *testing.T) {
	forEachChange(t, func(h history) {
		before := h.snapshot()
		for _, plan := range h.settle().Services {
			o := h.oracle(plan.Service)
			requireArrivalsKeepTheRules(t, before.oracle(plan.Service), o)
			for _, d := range o.daemons() {
				if !o.allowsToStay(h.host(d.Host)) {
					require.Contains(t, plan.Misplaced, d.Ordinal, d.Name)
				}
				if _, misplaced := plan.Misplaced[d.Ordinal]; misplaced && !o.svc.Config.(generic.Config).Stateful {
					requireNowhereToGo(t, o, d)
				}
			}
		}
	})
}

func requireArrivalsKeepTheRules(t *testing.T, was, o oracle) {
	hosts, racks := o.counts()
	_, racksBefore := was.counts()
	ordinals := map[int]bool{}
	for _, d := range o.daemons() {
		require.False(t, ordinals[d.Ordinal], "%s has an ordinal that is taken", d.Name)
		if ordinals[d.Ordinal] = true; d.ID <= was.lastID {
			continue
		}
		host := o.host(d.Host)
		rack, racked := o.rackOf(host)
		require.True(t, o.open(host), "%s is on a host that may not receive it", d.Name)
		require.False(t, o.clashes(d.Host, d.Slot, d.ID), "%s clashes with a neighbour", d.Name)
		require.True(t, o.hasRoom(d.Host, 1, d.ID), "%s does not fit", d.Name)
		require.LessOrEqual(t, hosts[d.Host], o.perHost(), d.Name)
		require.LessOrEqual(t, racks[rack], max(o.perRack(), racksBefore[rack]), d.Name)
		if i := slices.IndexFunc(was.Volumes, func(v spec.Volume) bool { return v.Service == d.Service && v.Ordinal == d.Ordinal }); i >= 0 {
			require.Equal(t, was.Volumes[i].Host, d.Host, "%s is away from its data", d.Name)
			continue
		}
		moved := slices.ContainsFunc(was.daemons(), func(old Daemon) bool { return old.Ordinal == d.Ordinal })
		require.False(t, moved && o.svc.Config.(generic.Config).Stateful, "%s has left its data", d.Name)
		require.False(t, o.offDefaultLabel(host), d.Name)
		if o.Spread == spec.Strict {
			require.True(t, racked, d.Name)
			// Daemons that leave the emptiest rack afterwards may widen the gap.
			floors := map[string]int{}
			for _, other := range o.world.Hosts {
				r := o.rack(other.Name)
				floors[r] = max(racks[r], racksBefore[r])
			}
			require.LessOrEqual(t, racks[rack], max(o.emptiest(floors)+max(o.MaxSkew, 1), racksBefore[rack]), d.Name)
		}
	}
}

func requireNowhereToGo(t *testing.T, o oracle, d Daemon) {
	o.world = o.snapshot()
	o.Daemons = slices.DeleteFunc(o.Daemons, func(other Daemon) bool { return other.ID == d.ID })
	for _, host := range o.world.Hosts {
		require.False(t, host.Name != d.Host && o.fits(&host), "%s could move to %s", d.Name, host.Name)
	}
}

func TestPropertyPlacedPlusPendingIsWanted(t *testing.T) {
	forEachChange(t, func(h history) {
		for _, plan := range h.settle().Services {
			o := h.oracle(plan.Service)
			require.Equal(t, o.wanted(), plan.Wanted)
			require.Equal(t, o.wanted(), len(o.daemons())+plan.Pending)
			require.Len(t, plan.Daemons, len(o.daemons()))
			require.GreaterOrEqual(t, plan.Pending, 0)
			if plan.Pending > 0 {
				require.Len(t, plan.PendingReasons, 1+len(h.Hosts))
				require.NotEmpty(t, plan.Fixes)
				require.False(t, slices.ContainsFunc(h.Hosts, func(host Host) bool { return o.fits(&host) }), "%s is pending, but a host fits", plan.Service)
			}
		}
	})
}

func TestPropertyScalingAndNewHostsMoveNoSurvivor(t *testing.T) {
	forEachChange(t, func(h history) {
		h.settle()
		if svc := &h.Services[h.IntN(len(h.Services))]; h.oneIn(2) {
			svc.SetCount(h.IntN(9))
		} else {
			h.enrol()
		}
		before := h.snapshot()
		for _, plan := range h.settle().Services {
			o, removed := before.oracle(plan.Service), 0
			for _, step := range plan.Steps {
				if step.Successor != nil {
					require.False(t, o.mayStay(*before.daemon(step.Daemon.Name)), "%s is moved", step.Daemon.Name)
				} else if step.Action == Remove {
					removed++
				}
			}
			require.Equal(t, max(len(o.daemons())-o.wanted(), 0), removed)
		}
	})
}

func TestPropertyEvenRacksAreWithinOneAfterEveryStep(t *testing.T) {
	forEachSeed(t, func(h history) {
		racks, size, datacenters := 1+h.IntN(4), 1+h.IntN(3), 1+h.IntN(2)
		for i, name := range h.Perm(racks * size) {
			h.addHost(fmt.Sprint("h", name), fmt.Sprintf("dc%d/r%d", i%racks%datacenters, i%racks))
			h.edit(fmt.Sprint("h", name), pick(h, "well", "nvme", "k:PreferNoSchedule"))
		}
		h.set("api", "count: 0, spread: strict")
		h.set("db", "count: 0", stateful)
		h.set("web", "count: 0, prefer: nvme")
		for range 12 {
			o := h.oracle(pick(h, "api", "db", "web"))
			h.service(o.svc.Name()).SetCount(h.IntN(2*racks*size + 2))
			for _, step := range Schedule(h.Input).For(o.svc.Name()).Steps {
				h.carryOut(step)
				_, counts := o.counts()
				for _, count := range counts {
					require.LessOrEqual(t, count-o.emptiest(counts), 1, "%s: %v", o.svc.Name(), counts)
				}
			}
		}
	})
}

func TestPropertyOtherResourcesMoveNoDaemon(t *testing.T) {
	forEachChange(t, func(h history) {
		before := h.settle()
		svc := &h.Services[h.IntN(len(h.Services))]
		config := svc.Config.(generic.Config)
		config.Resources = config.Resources.Plus(1+h.IntN(8), h.resources())
		svc.Config = config
		for _, plan := range Schedule(h.Input).Services {
			require.Empty(t, plan.Steps)
			require.Equal(t, before.For(plan.Service).Misplaced, plan.Misplaced)
		}
	})
}
