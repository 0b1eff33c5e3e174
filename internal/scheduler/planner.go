package scheduler

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/quantity"
	"github.com/orchd/orchd/internal/spec"
)

// planner holds one service's part of the plan. Where a daemon goes is in
// choose.go, which one leaves in shrink.go, and which may not stay in move.go.
type planner struct {
	*fleet
	svc                                *Service
	name                               string
	placement                          *spec.Placement
	view                               *view
	hostCap                            int
	ports                              []int
	resources                          quantity.Resources
	sysctls                            spec.Sysctls
	stateful, joinsInTurn, onEveryHost bool
	// These are as in the service and its traits.
	holdsStill, copiesData, namedAfterHost bool
	// rivals are the services that it avoids, or that avoid it.
	rivals []*planner

	// These obstacles name the service's own limits. They are worded once, by phraseObstacles.
	hostFull, rackFull, unlabelled, rackless, tooUneven obstacle

	// The service's counts by host, class, rack and datacenter.
	candidates  map[*machine]*candidate
	classCounts map[*hostClass]*classCount
	racks       map[*viewRack]*rackCount
	datacenters map[string]*int
	// counted and levels are empty unless the spread is strict.
	counted map[inventory.RackID]bool
	levels  levels
	// chooser is set from the first chooseCandidate until stopChoosing.
	chooser *chooser

	// existing counts its daemons in the input.
	existing int
	// live has one daemon for each ordinal that counts toward wanted. A stage drops those that it removed when it ends.
	live []*allocation
	// outgoing daemons have a successor, from a move that is under way.
	outgoing []*allocation
	retired  []retired
	// taken has the ordinals from nextOrdinal on that are not free, ascending: those of retired daemons too, and of those still being removed.
	taken       []int
	nextOrdinal int
	steps       []step
	plan        ServicePlan
}

// step is a Step, which is large, before it is written out.
type step struct {
	action                Action
	allocation, successor *allocation
	reason                string
}

// retired is an ordinal whose data waits on a host.
type retired struct {
	ordinal   int
	host      string
	bootstrap bool
	// stopping is its daemon, until that is gone.
	stopping *allocation
}

func newPlanner(f *fleet, svc *Service) *planner {
	traits := svc.Traits()
	filter := f.filterOf(*svc)
	p := &planner{
		fleet:       f,
		svc:         svc,
		name:        svc.Name(),
		placement:   &svc.Placement,
		view:        f.viewOf(filter),
		hostCap:     svc.HostCap(),
		ports:       slices.Sorted(maps.Values(traits.Ports)),
		resources:   traits.Resources,
		sysctls:     traits.Requires.Sysctls,
		stateful:    traits.Stateful,
		joinsInTurn: traits.JoinsInTurn(),
		onEveryHost: svc.Placement.OnEveryHost(),

		holdsStill:     svc.HoldsStill(),
		copiesData:     traits.CopiesData,
		namedAfterHost: traits.NamedAfterHost,
	}
	p.plan = ServicePlan{Service: p.name, Resources: p.resources, removes: map[spec.DaemonID]bool{}}
	p.phraseObstacles()
	if p.placement.Spread == spec.Strict {
		// A rack counts whether or not it has the default label.
		filter.defaultLabel = ""
		p.counted = f.viewOf(filter).counted
		p.levels.racks = map[int]int{0: len(p.counted)}
	}
	return p
}

// allocateDaemons puts the service's existing daemons on their hosts, and sorts them into live, outgoing and retired.
func (p *planner) allocateDaemons(daemons []*Daemon) {
	// racks and hosts are estimates, to size the maps.
	racks := min(len(daemons), len(p.view.viewRacks))
	if count := p.placement.Count; count != nil && *count > len(daemons) {
		racks = max(racks, p.view.openRacks) // a chooser makes a record for each
	}
	hosts := max(min(len(daemons), len(p.machines)), racks)
	p.candidates = make(map[*machine]*candidate, hosts)
	p.classCounts = make(map[*hostClass]*classCount, racks)
	p.racks = make(map[*viewRack]*rackCount, racks)
	p.datacenters = map[string]*int{}
	p.live = make([]*allocation, 0, len(daemons))
	p.taken = make([]int, len(daemons))
	p.existing = len(daemons)

	// Of two daemons with one ordinal, the newer comes first and is the live one.
	slices.SortFunc(daemons, func(a, b *Daemon) int { return cmp.Or(cmp.Compare(a.Ordinal, b.Ordinal), cmp.Compare(b.ID, a.ID)) })
	for i, d := range daemons {
		alloc := p.slabs.allocations.one()
		*alloc = allocation{Daemon: d, planner: p, candidate: p.candidateNamed(d.Host), leaving: true}
		alloc.candidate.allocations = append(alloc.candidate.allocations, alloc)
		p.taken[i] = d.Ordinal
		switch {
		case d.Stage == spec.StageRemoving && d.Fate == spec.Retire:
			p.retired = append(p.retired, retired{d.Ordinal, d.Host, d.Bootstrap, alloc})
		case d.Going():
		case len(p.live) > 0 && p.live[len(p.live)-1].Ordinal == d.Ordinal:
			p.outgoing = append(p.outgoing, alloc)
		default:
			p.live = append(p.live, alloc)
			alloc.arrive()
		}
	}
}

// holdOrdinals marks as taken the ordinals whose data is still on a host. Call it after allocateDaemons.
func (p *planner) holdOrdinals(volumes []spec.Volume) {
	// Of two volumes with one ordinal, the newer counts.
	slices.SortFunc(volumes, func(a, b spec.Volume) int {
		if a.ID != b.ID {
			return cmp.Compare(b.ID, a.ID)
		}
		return cmp.Compare(a.Key(), b.Key())
	})
	held := map[int]bool{}
	for _, v := range volumes {
		// Data that is about to be deleted holds its ordinal too, or a new daemon's could go with it.
		if _, assigned := slices.BinarySearch(p.taken, v.Ordinal); assigned || held[v.Ordinal] || !v.HoldsOrdinal() {
			continue
		}
		held[v.Ordinal] = true
		if v.Fate == spec.Retire {
			p.retired = append(p.retired, retired{ordinal: v.Ordinal, host: v.Host, bootstrap: v.Bootstrap})
		}
	}
	p.taken = slices.AppendSeq(p.taken, maps.Keys(held))
	slices.Sort(p.taken)
	slices.SortFunc(p.retired, func(a, b retired) int { return cmp.Compare(a.ordinal, b.ordinal) })
}

// frozen reports whether the plan has to leave the service's daemons where they are.
func (p *planner) frozen() bool { return p.holdsStill && !p.svc.Deleting }

// finish adds the updates, explanations and warnings, once no service has anything left to place.
func (p *planner) finish() ServicePlan {
	slices.SortFunc(p.live, byOrdinal)
	p.finishMoves()
	p.plan.Daemons = slices.Grow(p.plan.Daemons, len(p.live))
	for _, alloc := range p.live {
		p.plan.Daemons = append(p.plan.Daemons, alloc.Daemon.Daemon)
		if reason := p.whyUpdate(alloc); reason != "" {
			p.steps = append(p.steps, step{action: Update, allocation: alloc, reason: reason})
		}
	}
	p.writeSteps()
	p.plan.Pending = p.plan.Wanted - len(p.live)
	if p.plan.Pending > 0 {
		p.explainPending()
	}
	p.warn()
	p.plan.DependsOnRoom = p.dependsOnRoom()
	return p.plan
}

func (p *planner) whyUpdate(alloc *allocation) string {
	switch {
	case alloc.RestartRequest != p.svc.RestartRequest:
		return "an operator asked for a restart, or changed a secret that it has"
	case p.frozen() && p.svc.Unmanaged:
	case alloc.Revision != p.svc.Revision:
		return fmt.Sprintf("revision %d replaces %d", p.svc.Revision, alloc.Revision)
	case alloc.Stale && alloc.Found != 0:
		return fmt.Sprintf("it runs a spec that the state does not have, and gets revision %d", p.svc.Revision)
	case alloc.Stale:
		return "a file with on_change: restart has changed"
	case alloc.Hung:
		return "its check has failed for longer than restart_after"
	}
	return ""
}

func (p *planner) writeSteps() {
	p.plan.Steps = slices.Grow(p.plan.Steps, len(p.steps))
	for _, s := range p.steps {
		out := Step{Action: s.action, Daemon: s.allocation.Daemon.Daemon, Reason: s.reason}
		if s.successor != nil {
			out.Successor = new(s.successor.Daemon.Daemon)
			out.Exclusive = p.svc.Exclusive || s.successor.Name == s.allocation.Name
		}
		if s.action == Add && s.allocation.waitsFor != nil {
			out.WaitsFor = new(s.allocation.waitsFor.Daemon.Daemon)
		}
		if s.action == Remove {
			p.plan.removes[s.allocation.ID] = true
		}
		p.plan.Steps = append(p.plan.Steps, out)
	}
}

func (p *planner) newDaemon(cand *candidate, ordinal int, givenName string) spec.Daemon {
	d := p.nameDaemon(cand, ordinal, givenName)
	if p.joinsInTurn {
		d.Stage = spec.StagePlanned
	}
	return d
}

func (p *planner) nameDaemon(cand *candidate, ordinal int, givenName string) spec.Daemon {
	if p.namedAfterHost {
		givenName = cand.Name
	}
	return spec.NewDaemon(p.name, ordinal, cand.Host.Host, givenName)
}

// add puts a new daemon in the end state, and plans the step for it.
func (p *planner) add(cand *candidate, d spec.Daemon, reason string, waitsFor *allocation) *allocation {
	d.Revision = p.svc.Revision
	d.RestartRequest = p.svc.RestartRequest
	d.Why = reason
	d.Slot, _ = p.freeSlot(cand.machine)
	alloc := p.slabs.allocations.one()
	alloc.planner = p
	alloc.candidate = cand
	alloc.Daemon = p.slabs.daemons.one()
	alloc.Daemon.Daemon = d
	alloc.waitsFor = cmp.Or(waitsFor, p.inTheWay(alloc))
	cand.allocations = append(cand.allocations, alloc)
	p.live = append(p.live, alloc)
	alloc.arrive()
	p.steps = append(p.steps, step{action: Add, allocation: alloc, reason: reason})
	return alloc
}

// remove plans the step that removes a daemon. The daemon has to have departed already.
func (p *planner) remove(alloc *allocation, reason string, successor *allocation) {
	if !alloc.mayStay() {
		reason += ": " + alloc.Host + " " + alloc.misplaced
	}
	p.steps = append(p.steps, step{Remove, alloc, successor, reason})
}

// takeOrdinal returns the lowest free ordinal, which is then no longer free.
func (p *planner) takeOrdinal() int {
	for ; len(p.taken) > 0 && p.taken[0] <= p.nextOrdinal; p.taken = p.taken[1:] {
		p.nextOrdinal = max(p.nextOrdinal, p.taken[0]+1)
	}
	p.nextOrdinal++
	return p.nextOrdinal - 1
}
