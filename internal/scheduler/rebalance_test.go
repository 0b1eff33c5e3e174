package scheduler

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/spec"
)

func TestPropertyRebalanceMatchesBruteForce(t *testing.T) {
	moves := 0
	forEachSeed(t, func(h history) {
		h.populate(1 + h.IntN(3))
		for range 4 {
			// Daemons that were placed before a host came leave something to balance.
			h.service("web").SetCount(1 + h.IntN(6))
			h.settle()
			h.enrol()
			h.change()
			h.settle()
			if was := h.snapshot().oracle("web"); len(h.Hosts) <= 7 && len(was.daemons()) <= 7 {
				moves += requireBestRebalance(t, h, was)
			}
		}
	})
	require.Positive(t, moves)
}

func TestPropertyRebalanceMatchesBruteForceOnUnevenRacks(t *testing.T) {
	forEachSeed(t, func(h history) {
		var running []string
		for i, rack := range pick(h, "1112223", "1111223", "1122334", "1111123") {
			h.addHost(fmt.Sprint("h", i), pick(h, "a/", "b/")+"r1")
			h.edit(fmt.Sprint("h", i), "pdu="+string(rack))
		}
		for range 4 + h.IntN(4) {
			running = append(running, pick(h, h.Hosts...).Name)
		}
		h.run("web", strings.Join(running, " "))
		h.set("web", fmt.Sprintf("count: %d, spread_by: pdu, spread: strict, max_skew: %d", len(running), 1+h.IntN(2)))
		h.Daemons[0].Pinned = h.oneIn(2)
		requireBestRebalance(t, h, h.snapshot().oracle("web"))
	})
}

func requireBestRebalance(t *testing.T, h history, was oracle) (moves int) {
	successors, err := Rebalance(h.Input, "web")
	require.NoError(t, err)
	for _, d := range successors {
		h.assign(d)
	}
	plan := Schedule(h.Input).For("web")
	for _, step := range plan.Steps {
		if step.Action == Remove && step.Successor != nil && step.Successor.ID != 0 {
			require.False(t, was.daemon(step.Daemon.Name).Pinned, step.Daemon.Name)
			h.carryOut(step)
		}
	}
	o := h.oracle("web")
	require.Len(t, o.daemons(), len(was.daemons()))
	for _, d := range successors {
		require.False(t, o.clashes(d.Host, d.Slot, h.daemon(d.Name).ID), d.Name)
		require.True(t, o.hasRoom(d.Host, 1, h.daemon(d.Name).ID), d.Name)
	}
	counts, _ := o.counts()
	if best := was.bruteForce(); best == nil {
		require.Empty(t, successors)
	} else {
		require.True(t, was.allows(counts), "%v breaks a rule", counts)
		require.Equal(t, best, was.score(counts))
		require.Len(t, successors, best[len(best)-1])
	}
	return len(successors)
}

// bruteForce returns the least score of every way to share out the daemons, or nil if none keeps the rules.
func (o oracle) bruteForce() (best []int) {
	counts, least, most := map[string]int{}, map[string]int{}, map[string]int{}
	for _, host := range o.world.Hosts {
		least[host.Name], most[host.Name] = o.bounds(&host)
	}
	var deal func(hosts []Host, left int)
	deal = func(hosts []Host, left int) {
		if len(hosts) > 0 {
			name := hosts[0].Name
			for counts[name] = least[name]; counts[name] <= min(most[name], left); counts[name]++ {
				deal(hosts[1:], left-counts[name])
			}
		} else if left == 0 && (best == nil || best[0] > 0 || squares(counts) <= best[1]) && o.racksAllow(counts) {
			if score := o.score(counts); best == nil || slices.Compare(score, best) < 0 {
				best = score
			}
		}
	}
	deal(o.world.Hosts, len(o.daemons()))
	return best
}

// bounds is how many daemons the host has to keep, and how many it could end up with.
func (o oracle) bounds(h *Host) (least, most int) {
	taken := map[int]bool{}
	for _, d := range o.daemons() {
		if d.Host == h.Name {
			most++
			taken[d.Slot] = true
			if d.Pinned || h.Unavailable != "" || h.Status == inventory.Maintenance || !o.mayStay(d) {
				least++
			}
		}
	}
	if _, racked := o.rackOf(h); !o.open(h) || o.offDefaultLabel(h) || o.Spread == spec.Strict && !racked {
		return least, most
	}
	existing := most
	for slot := 0; most < min(o.perHost(), len(o.daemons())) && (taken[slot] || !o.clashes(h.Name, slot, 0)); slot++ {
		if !taken[slot] && o.hasRoom(h.Name, most+1-existing, 0) {
			most++
		} else if !taken[slot] {
			break
		}
	}
	return least, most
}

func (o oracle) allows(counts map[string]int) bool {
	return o.racksAllow(counts) && !slices.ContainsFunc(o.world.Hosts, func(h Host) bool {
		least, most := o.bounds(&h)
		return counts[h.Name] < least || counts[h.Name] > most
	})
}

func (o oracle) racksAllow(counts map[string]int) bool {
	_, before := o.counts()
	racks := map[string]int{}
	for host, count := range counts {
		racks[o.rack(host)] += count
	}
	for rack, count := range racks {
		if count > max(o.perRack(), before[rack]) || o.Spread == spec.Strict && count-o.emptiest(racks) > max(o.MaxSkew, 1) {
			return false
		}
	}
	return true
}

// score is the daemons off the default label, the sums of squares per host, rack and datacenter, and the moves.
func (o oracle) score(counts map[string]int) []int {
	before, _ := o.counts()
	racks, datacenters := map[string]int{}, map[string]int{}
	off, moves := 0, 0
	for host, count := range counts {
		racks[o.rack(host)] += count
		datacenters[o.host(host).Datacenter] += count
		moves += max(count-before[host], 0)
		if o.offDefaultLabel(o.host(host)) {
			off += count
		}
	}
	return []int{off, squares(counts), squares(racks), squares(datacenters), moves}
}

func squares(counts map[string]int) (sum int) {
	for _, count := range counts {
		sum += count * count
	}
	return sum
}
