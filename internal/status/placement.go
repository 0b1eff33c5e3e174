package status

import (
	"maps"
	"slices"

	"github.com/orchd/orchd/internal/immutable"
	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/quantity"
	"github.com/orchd/orchd/internal/scheduler"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/store"
)

// placement is what lets a few services be planned without the rest. scheduler.Claims has the reasoning.
type placement struct {
	// claims finds the services that contend for something.
	claims immutable.Index
	// unsettled has those whose plans add or remove daemons, or that wait for another service.
	unsettled immutable.Map[struct{}]
	// dependOnRoom has those that are planned with any service that has resources.
	dependOnRoom immutable.Map[struct{}]
	// roster has the daemons on each host at the end of every plan, and wanted counts those that all services want.
	roster scheduler.Roster
	wanted int
	// hostChanges is that of the facts from which the roster was made.
	hostChanges uint64
}

// scope is the services to plan, and the scheduler's input for them.
type scope struct {
	// names is in order, and may have services that are gone.
	names []string
	// daemons and claims are by service.
	daemons map[string][]spec.Daemon
	claims  map[string][]string
	input   scheduler.Input
	// others has the load of the services that are not planned.
	others scheduler.Roster
	// due is false if there is nothing to plan.
	due bool
}

// scope finds the services that the news concerns: those that it names, those that
// are unsettled, and all that contend with any of these, before the news or after.
func (v *View) scope(news News) scope {
	s := scope{daemons: map[string][]spec.Daemon{}, claims: map[string][]string{}}
	if !news.Fleet && len(news.Services) == 0 {
		return s
	}
	queue := slices.Collect(maps.Keys(news.Services))
	for name := range v.placement.unsettled.All() {
		queue = append(queue, name)
	}
	if news.Fleet {
		queue = append(queue, v.State.ServiceNames()...)
		for name := range v.summaries.All() {
			queue = append(queue, name)
		}
	}
	included, followed := store.Names{}, store.Names{}
	changesRoom := false
	for ; len(queue) > 0; queue = queue[1:] {
		name := queue[0]
		if included[name] {
			continue
		}
		included[name] = true
		if svc, exists := v.State.Service(name); exists {
			s.daemons[name] = v.State.DaemonsOf(name)
			s.claims[name] = scheduler.Claims(svc, s.daemons[name])
		}
		if !changesRoom && v.hasResources(name) {
			changesRoom = true
			for waiting := range v.placement.dependOnRoom.All() {
				queue = append(queue, waiting)
			}
		}
		for _, claim := range slices.Concat(s.claims[name], v.Service(name).claims) {
			if !followed[claim] && !news.Fleet {
				followed[claim] = true
				queue = slices.AppendSeq(queue, v.placement.claims.Keys(claim))
			}
		}
	}
	s.names = slices.Sorted(maps.Keys(included))
	v.fillInput(&s, news)
	return s
}

// hasResources reports whether the service has any, or had in its last plan.
func (v *View) hasResources(name string) bool {
	svc, _ := v.State.Service(name)
	return !svc.Traits().Resources.IsZero() || !v.PlanOf(name).Resources.IsZero()
}

// Free is what the end state of every plan leaves of a host's resources. It is not known until the host has a capacity or has reported one.
func (v *View) Free(h inventory.Host) (capacity, free quantity.Resources, known bool) {
	capacity = h.Capacity.Or(v.Host(h.Name).Size())
	_, use := v.placement.roster.Load(h.Name)
	return capacity, capacity.Plus(-1, h.Reserved).Plus(-1, use), capacity.CPU > 0 && capacity.Memory > 0
}

func (v *View) fillInput(s *scope, news News) {
	s.due = true
	s.input.OtherWanted = v.placement.wanted
	var earlier []scheduler.ServicePlan
	for _, name := range s.names {
		plan := v.PlanOf(name)
		earlier = append(earlier, plan)
		s.input.OtherWanted -= plan.Wanted
		if svc, exists := v.State.Service(name); exists {
			v.addService(&s.input, v.State, svc, s.daemons[name])
		}
	}
	switch last := v.placement.roster; {
	case news.Fleet:
		s.others = scheduler.NewRoster(v.schedulerHosts(v.State, scheduler.Roster{}))
	case v.hostChanges != v.placement.hostChanges:
		s.others = scheduler.NewRoster(v.schedulerHosts(v.State, last)).Without(earlier)
	default:
		s.others = last.Without(earlier)
	}
	s.input.Hosts = s.others.Hosts()
}

// plan brings the view's summaries up to date for the services in scope.
func (v *View) plan(s scope) {
	if !s.due {
		return
	}
	plan := s.others.Schedule(s.input)
	v.Warnings, v.Replanned = plan.Warnings, s.names
	v.placement.roster, v.placement.hostChanges = s.others.With(plan.Services), v.hostChanges
	v.placement.wanted = s.input.OtherWanted
	summaries := map[string]*Service{}
	for _, name := range s.names {
		v.placement.claims = v.placement.claims.Replace(name, v.Service(name).claims, s.claims[name])
		v.placement.unsettled = v.placement.unsettled.Without(name)
		v.placement.dependOnRoom = v.placement.dependOnRoom.Without(name)
		svc, exists := v.State.Service(name)
		if !exists {
			v.summaries = v.summaries.Without(name)
			continue
		}
		summary := v.sumUp(svc, s.daemons[name], plan.For(name))
		summary.claims = s.claims[name]
		summaries[name] = summary
		v.summaries = v.summaries.With(name, summary)
		v.placement.add(summary.Plan)
		if v.followsOthers(svc, summary) {
			v.placement.unsettled = v.placement.unsettled.With(name, struct{}{})
		}
	}
	explainWaits(summaries)
	v.followAwaited(summaries)
}

func (p *placement) add(plan scheduler.ServicePlan) {
	p.wanted += plan.Wanted
	if !plan.Settled() {
		p.unsettled = p.unsettled.With(plan.Service, struct{}{})
	}
	if plan.DependsOnRoom {
		p.dependOnRoom = p.dependOnRoom.With(plan.Service, struct{}{})
	}
}

// InputOf is the scheduler's input for every service of any state, stored or not.
func (f Facts) InputOf(state store.State) scheduler.Input {
	in := scheduler.Input{Hosts: f.schedulerHosts(state, scheduler.Roster{})}
	for svc := range state.Services.All() {
		f.addService(&in, state, svc, state.DaemonsOf(svc.Name()))
	}
	return in
}

// unavailable is how the scheduler says why a host cannot be worked on.
var unavailable = map[HostState]string{
	"":          "not observed yet",
	HostUnknown: "not observed yet",
	HostOffline: "unreachable",
	HostError:   "unusable",
}

func (f Facts) schedulerHosts(state store.State, loaded scheduler.Roster) []scheduler.Host {
	hosts := make([]scheduler.Host, 0, state.Hosts.Len())
	for h := range state.Hosts.All() {
		seen := f.Host(h.Name)
		why := unavailable[seen.State]
		// A retired host is forgotten with its last daemon, even if it has begun to answer again.
		if why == "" && h.Status == inventory.Offline {
			why = "being retired"
		}
		host := scheduler.Host{Host: h, Unavailable: why, Lacks: seen.Lacks, Arch: seen.Arch(), Size: seen.Size()}
		host.OtherLoad, host.OtherUse = loaded.Load(h.Name)
		hosts = append(hosts, host)
	}
	return hosts
}

func (f Facts) addService(in *scheduler.Input, state store.State, svc spec.Service, daemons []spec.Daemon) {
	name, traits := svc.Name(), svc.Traits()
	in.Services = append(in.Services, scheduler.Service{Service: svc, Program: traits.Program, Exclusive: traits.Exclusive})
	statuses := f.ServiceFacts(name).Daemons
	for _, d := range daemons {
		seen := statuses[d.ID]
		in.Daemons = append(in.Daemons, scheduler.Daemon{
			Daemon: d, Installed: seen.Installed || d.Deployed(), Healthy: seen.PID != 0 && seen.Health.Alive,
			Active: seen.Health.Active, Stale: seen.RestartDue, Hung: seen.Hung, Lost: seen.Lost,
		})
	}
	in.Volumes = append(in.Volumes, state.VolumesOf(name)...)
	// An orphan holds its ordinal, as data on a host does.
	for _, orphan := range f.Orphans {
		if orphan.Service != name {
			continue
		}
		_, adopted := state.Daemons.Get(orphan.ID.Key())
		if _, enrolled := state.Host(orphan.Host); enrolled && !adopted {
			in.Volumes = append(in.Volumes, orphan.Volume)
		}
	}
}
