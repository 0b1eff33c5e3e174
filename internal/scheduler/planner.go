package scheduler

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/orchd/orchd/internal/spec"
)

// planner holds one service's part of the plan. Where a daemon goes is in
// grow.go, which one leaves in shrink.go, and which may not stay in move.go.
type planner struct {
	*fleet
	svc          Service
	name         string
	placement    spec.Placement
	defaultLabel string
	hostCap      int
	ports        []int
	// shy services avoid another, or are avoided.
	shy bool

	hostFull, rackFull, unlabelled, rackless, tooUneven obstacle

	seats []*seat
	racks []*rack
	// live has one daemon for each ordinal that counts toward wanted.
	live []*tenant
	// outgoing daemons have a successor, from a move that is under way.
	outgoing []*tenant
	retired  []retired
	// misplaced says why a live daemon may not stay where it is.
	misplaced map[*tenant]obstacle
	// taken includes the ordinals of retired daemons and of those still being removed.
	taken       map[int]bool
	nextOrdinal int
	plan        ServicePlan
}

// retired is an ordinal whose data waits on a host.
type retired struct {
	ordinal   int
	host      string
	bootstrap bool
	// stopping is its daemon, until that is gone.
	stopping *tenant
}

func newPlanner(f *fleet, svc Service, daemons []Daemon, volumes []spec.Volume) *planner {
	p := &planner{
		fleet: f, svc: svc, name: svc.Name(), placement: svc.Placement, hostCap: svc.HostCap(),
		ports: slices.Sorted(maps.Values(svc.Generic().Ports)), taken: map[int]bool{},
	}
	p.defaultLabel = p.findDefaultLabel()
	p.phraseObstacles()
	p.makeSeats()

	slices.SortFunc(daemons, func(a, b Daemon) int { return cmp.Or(byOrdinal(a.Daemon, b.Daemon), cmp.Compare(b.ID, a.ID)) })
	for _, d := range daemons {
		t := &tenant{Daemon: d, of: p, seat: p.seat(d.Host), leaving: true}
		t.seat.tenants, p.taken[d.Ordinal] = append(t.seat.tenants, t), true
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
	// Of two volumes with one ordinal, the newer counts.
	slices.SortFunc(volumes, func(a, b spec.Volume) int { return cmp.Or(cmp.Compare(b.ID, a.ID), cmp.Compare(a.Key(), b.Key())) })
	for _, v := range volumes {
		// Data that is about to be deleted holds its ordinal too, or a newcomer's could go with it.
		if v.Fate == spec.Retire && !p.taken[v.Ordinal] {
			p.retired = append(p.retired, retired{ordinal: v.Ordinal, host: v.Host, bootstrap: v.Bootstrap})
		}
		p.taken[v.Ordinal] = p.taken[v.Ordinal] || v.HoldsOrdinal()
	}
	slices.SortFunc(p.retired, func(a, b retired) int { return cmp.Compare(a.ordinal, b.ordinal) })
	p.plan = ServicePlan{Service: p.name, Wanted: p.wanted(), removes: map[spec.DaemonID]bool{}}
	return p
}

func (t *tenant) arrive() { t.leaving = false; t.seat.take(t.Ordinal) }
func (t *tenant) depart() { t.leaving = true; t.seat.vacate(t.Ordinal) }

func (p *planner) frozen() bool { return p.svc.Unmanaged && !p.svc.Deleting }

func (p *planner) finish() ServicePlan {
	slices.SortFunc(p.live, func(a, b *tenant) int { return cmp.Compare(a.Ordinal, b.Ordinal) })
	p.finishMoves()
	for _, t := range p.live {
		p.plan.Daemons = append(p.plan.Daemons, t.Daemon.Daemon)
		switch {
		case t.Round != p.svc.Round:
			p.step(Step{Action: Update, Daemon: t.Daemon.Daemon, Reason: "an operator asked for a restart"})
		case p.frozen():
		case t.Revision != p.svc.Revision:
			p.step(Step{Action: Update, Daemon: t.Daemon.Daemon, Reason: fmt.Sprintf("revision %d replaces %d", p.svc.Revision, t.Revision)})
		case t.Stale && t.Found != 0:
			p.step(Step{Action: Update, Daemon: t.Daemon.Daemon, Reason: fmt.Sprintf("it runs a spec that the state does not have, and gets revision %d", p.svc.Revision)})
		case t.Stale:
			p.step(Step{Action: Update, Daemon: t.Daemon.Daemon, Reason: "a file with on_change: restart has changed"})
		}
	}
	if p.plan.Pending = p.plan.Wanted - len(p.live); p.plan.Pending > 0 {
		p.explainNoHost()
	}
	p.warn()
	return p.plan
}

func (p *planner) step(s Step) {
	s.Exclusive = s.Successor != nil && (p.svc.Exclusive || s.Successor.Name == s.Daemon.Name)
	p.plan.Steps = append(p.plan.Steps, s)
	if s.Action == Remove {
		p.plan.removes[s.Daemon.ID] = true
	}
}

func (p *planner) newcomer(s *seat, ordinal int, givenName string) spec.Daemon {
	d := spec.NewDaemon(p.name, ordinal, s.Host.Host, givenName)
	if p.svc.Generic().JoinsInTurn() {
		d.Member = spec.Planned
	}
	return d
}

func (p *planner) add(s *seat, d spec.Daemon, reason string, waitsFor *tenant) spec.Daemon {
	d.Revision, d.Round, d.Why = p.svc.Revision, p.svc.Round, reason
	d.Slot, _ = p.freeSlot(s, staying)
	step := Step{Action: Add, Daemon: d, Reason: reason}
	if waitsFor = cmp.Or(waitsFor, p.inTheWay(s, d)); waitsFor != nil {
		step.WaitsFor = &waitsFor.Daemon.Daemon
	}
	t := &tenant{Daemon: Daemon{Daemon: d}, of: p, seat: s}
	s.tenants, p.live = append(s.tenants, t), append(p.live, t)
	t.arrive()
	p.step(step)
	return d
}

// remove is for a daemon that has departed its seat.
func (p *planner) remove(t *tenant, reason string, successor *spec.Daemon) {
	if why, misplaced := p.misplaced[t]; misplaced {
		reason += ": " + t.Host + " " + why.one
		delete(p.misplaced, t)
	}
	p.live = slices.DeleteFunc(p.live, func(l *tenant) bool { return l == t })
	p.step(Step{Action: Remove, Daemon: t.Daemon.Daemon, Reason: reason, Successor: successor})
}

func (p *planner) takeOrdinal() int {
	for p.taken[p.nextOrdinal] {
		p.nextOrdinal++
	}
	p.taken[p.nextOrdinal] = true
	return p.nextOrdinal
}
