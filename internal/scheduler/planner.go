package scheduler

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/orchd/orchd/internal/inventory"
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
	stateful, joinsInTurn, onEveryHost bool
	// rivals are the services that it avoids, or that avoid it.
	rivals []*planner

	hostFull, rackFull, unlabelled, rackless, tooUneven obstacle

	seats       map[*machine]*seat
	cells       map[*bay]*cell
	racks       map[*zone]*rack
	datacenters map[string]*int
	// counted and levels are empty unless the spread is strict.
	counted map[inventory.RackID]bool
	levels  levels
	chooser *chooser

	// live has one daemon for each ordinal that counts toward wanted. A stage drops those that it removed when it ends.
	live []*tenant
	// outgoing daemons have a successor, from a move that is under way.
	outgoing []*tenant
	retired  []retired
	// taken has the ordinals from nextOrdinal on that are not free, ascending: those of retired daemons too, and of those still being removed.
	taken       []int
	nextOrdinal int
	steps       []step
	plan        ServicePlan
}

// step is a Step, which is large, before it is written out.
type step struct {
	action            Action
	tenant, successor *tenant
	reason            string
}

// retired is an ordinal whose data waits on a host.
type retired struct {
	ordinal   int
	host      string
	bootstrap bool
	// stopping is its daemon, until that is gone.
	stopping *tenant
}

func newPlanner(f *fleet, svc *Service) *planner {
	generic, filter := svc.Generic(), f.filterOf(*svc)
	p := &planner{
		fleet: f, svc: svc, name: svc.Name(), placement: &svc.Placement, view: f.viewOf(filter), hostCap: svc.HostCap(),
		ports:    slices.Sorted(maps.Values(generic.Ports)),
		stateful: generic.Stateful, joinsInTurn: generic.JoinsInTurn(), onEveryHost: svc.Placement.OnEveryHost(),
	}
	p.plan = ServicePlan{Service: p.name, removes: map[spec.DaemonID]bool{}}
	p.phraseObstacles()
	if p.placement.Spread == spec.Strict {
		// A rack counts whether or not it has the default label.
		filter.defaultLabel = ""
		p.counted = f.viewOf(filter).counted
		p.levels.racks = map[int]int{0: len(p.counted)}
	}
	return p
}

func (p *planner) seatDaemons(daemons []*Daemon) {
	racks := min(len(daemons), len(p.view.zones))
	if count := p.placement.Count; count != nil && *count > len(daemons) {
		racks = max(racks, p.view.openZones) // a chooser looks at each
	}
	hosts := max(min(len(daemons), len(p.machines)), racks)
	p.seats, p.cells, p.racks = make(map[*machine]*seat, hosts), make(map[*bay]*cell, racks), make(map[*zone]*rack, racks)
	p.datacenters, p.live, p.taken = map[string]*int{}, make([]*tenant, 0, len(daemons)), make([]int, len(daemons))
	slices.SortFunc(daemons, func(a, b *Daemon) int { return cmp.Or(cmp.Compare(a.Ordinal, b.Ordinal), cmp.Compare(b.ID, a.ID)) })
	for i, d := range daemons {
		t := p.slabs.tenants.one()
		*t = tenant{Daemon: d, of: p, seat: p.seat(d.Host), leaving: true}
		t.seat.tenants, p.taken[i] = append(t.seat.tenants, t), d.Ordinal
		switch {
		case d.Phase == spec.PhaseRemoving && d.Fate == spec.Retire:
			p.retired = append(p.retired, retired{d.Ordinal, d.Host, d.Bootstrap, t})
		case d.Going():
		case len(p.live) > 0 && p.live[len(p.live)-1].Ordinal == d.Ordinal:
			p.outgoing = append(p.outgoing, t)
		default:
			p.live = append(p.live, t)
			t.arrive()
		}
	}
}

// holdOrdinals follows seatDaemons.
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
		// Data that is about to be deleted holds its ordinal too, or a newcomer's could go with it.
		if _, assigned := slices.BinarySearch(p.taken, v.Ordinal); assigned || held[v.Ordinal] || !v.HoldsOrdinal() {
			continue
		}
		if held[v.Ordinal] = true; v.Fate == spec.Retire {
			p.retired = append(p.retired, retired{ordinal: v.Ordinal, host: v.Host, bootstrap: v.Bootstrap})
		}
	}
	p.taken = slices.AppendSeq(p.taken, maps.Keys(held))
	slices.Sort(p.taken)
	slices.SortFunc(p.retired, func(a, b retired) int { return cmp.Compare(a.ordinal, b.ordinal) })
}

func (p *planner) frozen() bool { return p.svc.Unmanaged && !p.svc.Deleting }

func (p *planner) finish() ServicePlan {
	slices.SortFunc(p.live, byOrdinal)
	p.finishMoves()
	p.plan.Daemons = slices.Grow(p.plan.Daemons, len(p.live))
	for _, t := range p.live {
		p.plan.Daemons = append(p.plan.Daemons, t.Daemon.Daemon)
		if reason := p.whyUpdate(t); reason != "" {
			p.steps = append(p.steps, step{action: Update, tenant: t, reason: reason})
		}
	}
	p.writeSteps()
	if p.plan.Pending = p.plan.Wanted - len(p.live); p.plan.Pending > 0 {
		p.explainPending()
	}
	p.warn()
	return p.plan
}

func (p *planner) whyUpdate(t *tenant) string {
	switch {
	case t.Round != p.svc.Round:
		return "an operator asked for a restart, or changed a secret that it has"
	case p.frozen():
	case t.Revision != p.svc.Revision:
		return fmt.Sprintf("revision %d replaces %d", p.svc.Revision, t.Revision)
	case t.Stale && t.Found != 0:
		return fmt.Sprintf("it runs a spec that the state does not have, and gets revision %d", p.svc.Revision)
	case t.Stale:
		return "a file with on_change: restart has changed"
	}
	return ""
}

func (p *planner) writeSteps() {
	p.plan.Steps = slices.Grow(p.plan.Steps, len(p.steps))
	for _, s := range p.steps {
		out := Step{Action: s.action, Daemon: s.tenant.Daemon.Daemon, Reason: s.reason}
		if s.successor != nil {
			out.Successor, out.Exclusive = new(s.successor.Daemon.Daemon), p.svc.Exclusive || s.successor.Name == s.tenant.Name
		}
		if s.action == Add && s.tenant.waitsFor != nil {
			out.WaitsFor = new(s.tenant.waitsFor.Daemon.Daemon)
		}
		if s.action == Remove {
			p.plan.removes[s.tenant.ID] = true
		}
		p.plan.Steps = append(p.plan.Steps, out)
	}
}

func (p *planner) newcomer(s *seat, ordinal int, givenName string) spec.Daemon {
	d := spec.NewDaemon(p.name, ordinal, s.Host.Host, givenName)
	if p.joinsInTurn {
		d.Member = spec.Planned
	}
	return d
}

func (p *planner) add(s *seat, d spec.Daemon, reason string, waitsFor *tenant) *tenant {
	d.Revision, d.Round, d.Why = p.svc.Revision, p.svc.Round, reason
	d.Slot, _ = p.freeSlot(s.machine)
	t := p.slabs.tenants.one()
	t.Daemon, t.of, t.seat = p.slabs.daemons.one(), p, s
	t.Daemon.Daemon = d
	t.waitsFor = cmp.Or(waitsFor, p.inTheWay(t))
	s.tenants, p.live = append(s.tenants, t), append(p.live, t)
	t.arrive()
	p.steps = append(p.steps, step{action: Add, tenant: t, reason: reason})
	return t
}

// remove is for a daemon that has departed its seat.
func (p *planner) remove(t *tenant, reason string, successor *tenant) {
	if !t.mayStay() {
		reason += ": " + t.Host + " " + t.misplaced
	}
	p.steps = append(p.steps, step{Remove, t, successor, reason})
}

func (p *planner) takeOrdinal() int {
	for ; len(p.taken) > 0 && p.taken[0] <= p.nextOrdinal; p.taken = p.taken[1:] {
		p.nextOrdinal = max(p.nextOrdinal, p.taken[0]+1)
	}
	p.nextOrdinal++
	return p.nextOrdinal - 1
}
