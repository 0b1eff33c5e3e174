package services

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/spec/tmpl"
)

// State is what daemons are rendered from.
type State interface {
	Host(name string) (inventory.Host, bool)
	Service(name string) (spec.Service, bool)
	ServiceNames() []string
	RevisionsOf(service string) []spec.Revision
	DaemonsOf(service string) []spec.Daemon
}

// Secrets gives their values, and keeps them out of messages.
type Secrets interface {
	// Value returns a secret, or why there is none.
	Value(name string) (string, error)
	// Redact returns a text about the daemon as it may be stored and shown.
	Redact(daemon, text string) string
}

// World is a State that never changes, with what has been worked out from it so far.
// It reads only the services that it is asked about. Any goroutine may use it.
type World struct {
	state   State
	secrets Secrets

	mu       sync.Mutex
	services map[string]*service
}

// service is what rendering needs of one.
type service struct {
	// revisions has the service as of each.
	revisions map[int]spec.Service
	// ports has every revision's, so that in a rollout old and new daemons can each render the other.
	ports map[string]int
	// members is worked out once a driver asks.
	members func() membership
	// ready is the same for those that may take traffic. It has no seeds.
	ready func() membership
}

type membership struct {
	peers, seeds []tmpl.Member
	stamp        stamp
}

// stamp changes whenever a service's peers do.
type stamp [sha256.Size]byte

// NewWorld returns the world of the state.
func NewWorld(state State, secrets Secrets) *World {
	return &World{state: state, secrets: secrets, services: map[string]*service{}}
}

// service returns an empty one for an unknown name.
func (w *World) service(name string) *service {
	w.mu.Lock()
	defer w.mu.Unlock()
	if s, known := w.services[name]; known {
		return s
	}
	s := &service{revisions: map[int]spec.Service{}, ports: map[string]int{}}
	current, exists := w.state.Service(name)
	if !exists {
		s.members = func() membership { return membership{} }
		s.ready = s.members
		return s
	}
	for _, revision := range w.state.RevisionsOf(name) {
		s.revisions[revision.Number] = current.Running(revision)
		maps.Copy(s.ports, s.revisions[revision.Number].Traits().Ports)
	}
	s.members = sync.OnceValue(func() membership { return w.membershipOf(w.state.DaemonsOf(name)) })
	s.ready = sync.OnceValue(func() membership { return w.membershipOf(w.readyDaemons(name)) })
	w.services[name] = s
	return s
}

// serviceOf returns the daemon's service as of the daemon's revision.
func (w *World) serviceOf(d spec.Daemon) spec.Service {
	if svc, kept := w.service(d.Service).revisions[d.Revision]; kept {
		return svc
	}
	svc, _ := w.state.Service(d.Service)
	return svc
}

// readyDaemons goes by the stored rows alone, so that a new leader, or one that cannot reach a host, changes no list.
// If every daemon fails its check, the fault is most likely not theirs, and they are all listed.
func (w *World) readyDaemons(service string) []spec.Daemon {
	var inRotation, passing []spec.Daemon
	for _, d := range w.state.DaemonsOf(service) {
		if host, _ := w.state.Host(d.Host); !d.InRotation(host.Status == inventory.Maintenance) {
			continue
		}
		inRotation = append(inRotation, d)
		if !d.Failing {
			passing = append(passing, d)
		}
	}
	if len(passing) == 0 {
		return inRotation
	}
	return passing
}

func (w *World) membershipOf(daemons []spec.Daemon) membership {
	var members []tmpl.Member
	for _, d := range daemons {
		if d.Peer() {
			members = append(members, w.member(d))
		}
	}
	peers, seeds := arrange(members)
	return membership{peers: peers, seeds: seeds, stamp: sha256.Sum256(fmt.Appendf(nil, "%#v", peers))}
}

func (w *World) member(d spec.Daemon) tmpl.Member {
	h, _ := w.state.Host(d.Host)
	ports := spec.Traits{Ports: w.service(d.Service).ports}.PortsAt(d.Slot)
	maps.Copy(ports, w.serviceOf(d).Traits().PortsAt(d.Slot))
	labels := map[string]string{}
	maps.Copy(labels, h.Labels)
	return tmpl.Member{
		Name: d.Name, Service: d.Service, Ordinal: d.Ordinal, Ports: ports,
		Host: tmpl.Host{Name: h.Name, Addr: d.SeesHost(h).Addr, Rack: h.RackID().Name, Datacenter: h.Datacenter, Labels: labels},
	}
}

// arrange puts members in order of ordinal, and picks the first in each rack.
func arrange(members []tmpl.Member) (peers, seeds []tmpl.Member) {
	slices.SortStableFunc(members, func(a, b tmpl.Member) int { return cmp.Compare(a.Ordinal, b.Ordinal) })
	seeded := map[inventory.RackID]bool{}
	for _, m := range members {
		rack := inventory.RackID{Datacenter: m.Host.Datacenter, Name: m.Host.Rack}
		if !seeded[rack] {
			seeded[rack] = true
			seeds = append(seeds, m)
		}
	}
	return members, seeds
}
