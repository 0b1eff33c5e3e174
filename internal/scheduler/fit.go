package scheduler

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/orchd/orchd/internal/quantity"
	"github.com/orchd/orchd/internal/spec"
)

// Resources only filter hosts. They never rank one, and never make a daemon leave.

// unlimited stands for the amount on a host that has not said what it has, as in a simulation.
const unlimited = math.MaxInt64 / 2

// Allocatable is the host's capacity less what is reserved for its system. It is practically unlimited where the capacity is not known.
func (h *Host) Allocatable() quantity.Resources {
	capacity := h.Capacity.Or(h.Size).Or(quantity.Resources{CPU: unlimited, Memory: unlimited})
	return capacity.Plus(-1, h.Reserved)
}

// Shortfall is how much more than the free resources it would take to hold the wanted ones.
// What is not wanted is never short, even on a host that is overcommitted.
func Shortfall(wanted, free quantity.Resources) (short quantity.Resources) {
	if wanted.CPU > max(free.CPU, 0) {
		short.CPU = wanted.CPU - free.CPU
	}
	if wanted.Memory > max(free.Memory, 0) {
		short.Memory = wanted.Memory - free.Memory
	}
	return short
}

// shortage says which resources a host lacks. It has a bit for each.
type shortage int

const (
	shortOfCPU shortage = 1 << iota
	shortOfMemory
)

const makeRoom = "add a host, or lower resources"

// shortages are by shortage. They have no amounts, so that hosts can be counted by them.
var shortages = [...]obstacle{
	shortOfCPU:                 is("short of CPU", makeRoom),
	shortOfMemory:              is("short of memory", makeRoom),
	shortOfCPU | shortOfMemory: is("short of CPU and memory", makeRoom),
}

// shortageOn is 0 if the host has room for one more daemon.
func (p *planner) shortageOn(m *machine) (s shortage) {
	short := Shortfall(p.resources, m.free)
	if short.CPU > 0 {
		s |= shortOfCPU
	}
	if short.Memory > 0 {
		s |= shortOfMemory
	}
	return s
}

// shortageCounts counts hosts by their shortage.
type shortageCounts [len(shortages)]int

func (p *planner) countShortages(class *hostClass) (counts shortageCounts) {
	if p.resources.IsZero() {
		return shortageCounts{len(class.viewHosts)}
	}
	for _, host := range class.viewHosts {
		counts[p.shortageOn(host.machine)]++
	}
	return counts
}

// hasRoomIn reports whether any host of the class has room for one more daemon.
func (p *planner) hasRoomIn(class *hostClass) bool {
	return slices.ContainsFunc(class.viewHosts, func(host *viewHost) bool { return p.shortageOn(host.machine) == 0 })
}

// timesFitting is how many more daemons the host has room for.
func (p *planner) timesFitting(m *machine) int {
	times := int64(spec.MaxCount)
	if p.resources.CPU > 0 {
		times = min(times, int64(m.free.CPU/p.resources.CPU))
	}
	if p.resources.Memory > 0 {
		times = min(times, int64(m.free.Memory/p.resources.Memory))
	}
	return int(max(times, 0))
}

// holderOfRoom returns a daemon that is leaving the host, if a new one fits there only without those.
func (p *planner) holderOfRoom(m *machine) (holder *allocation) {
	free := m.free
	for _, alloc := range m.allocations {
		// One that this plan has both added and removed never takes any.
		if alloc.leaving && alloc.ID != 0 && !alloc.planner.resources.IsZero() {
			free = free.Plus(-1, alloc.planner.resources)
			holder = cmp.Or(holder, alloc)
		}
	}
	if Shortfall(p.resources, free).IsZero() {
		return nil
	}
	return holder
}

// inDetail words an obstacle for one host, with the amounts if it is a shortage.
func (p *planner) inDetail(why obstacle, m *machine) string {
	if why.fix != makeRoom {
		return why.one
	}
	return fmt.Sprintf("is short by %v: a daemon takes %v", Shortfall(p.resources, m.free), p.resources)
}

// nearestMiss names the open host that lacks the smallest share of a daemon's resources, and what it lacks.
func (p *planner) nearestMiss(from *candidate) string {
	var nearest *viewHost
	least := math.Inf(1)
	for _, class := range p.view.open {
		if !p.whyNotClass(p.classCountOf(class), p.levels.least).none() {
			continue
		}
		for _, host := range class.viewHosts {
			share := p.shareLacking(host.machine)
			isNearer := share < least || share == least && host.index < nearest.index
			if share > 0 && isNearer && p.isOnlyShort(host.machine, from) {
				nearest, least = host, share
			}
		}
	}
	if nearest == nil {
		return ""
	}
	return fmt.Sprintf("; %s is the nearest, short by %v", nearest.Name, Shortfall(p.resources, nearest.free))
}

func (p *planner) shareLacking(m *machine) float64 {
	short := Shortfall(p.resources, m.free)
	return float64(short.CPU)/float64(max(p.resources.CPU, 1)) + float64(short.Memory)/float64(max(p.resources.Memory, 1))
}

// isOnlyShort reports whether more room would be enough for a host of an open class.
func (p *planner) isOnlyShort(m *machine, from *candidate) bool {
	return p.whyNotTarget(p.candidateOn(m), from).fix == makeRoom
}

// dependsOnRoom is as ServicePlan has it. Call it once the plan is complete.
func (p *planner) dependsOnRoom() bool {
	if p.resources.IsZero() {
		return false
	}
	waits := p.plan.Pending > 0 || len(p.plan.Misplaced) > 0 || len(p.retired) > 0
	return waits || p.existing > len(p.live)
}
