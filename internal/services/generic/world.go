// Package generic describes the daemons of every type of service that is not
// built in. They follow from the state alone, so it does no I/O.
package generic

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"iter"
	"maps"
	"slices"
	"sync"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/spec/tmpl"
)

// Input is the state that templates can see.
type Input struct {
	Hosts     iter.Seq[inventory.Host]
	Services  iter.Seq[spec.Service]
	Revisions iter.Seq[spec.Revision]
	Daemons   iter.Seq[spec.Daemon]
	// Secret returns a value, or why there is none.
	Secret func(name string) (string, error)
}

// World is an Input, indexed. It is never changed.
type World struct {
	hosts    map[string]inventory.Host
	services map[string]*service
	secret   func(name string) (string, error)
}

type service struct {
	revisions map[int]spec.Generic
	// ports has every revision's, so that in a rollout old and new daemons can each render the other.
	ports map[string]int
	// daemons are its peers, from which members works out the rest once a template asks.
	daemons []spec.Daemon
	members func() membership
}

type membership struct {
	peers, seeds []tmpl.Member
	stamp        stamp
}

// stamp changes whenever a service's peers do.
type stamp [sha256.Size]byte

// NewWorld indexes the state.
func NewWorld(in Input) *World {
	w := &World{hosts: map[string]inventory.Host{}, services: map[string]*service{}, secret: in.Secret}
	for h := range in.Hosts {
		w.hosts[h.Name] = h
	}
	for svc := range in.Services {
		w.services[svc.Name()] = &service{revisions: map[int]spec.Generic{}, ports: map[string]int{}}
	}
	for r := range in.Revisions {
		w.services[r.Service].revisions[r.Number] = r.Spec
		maps.Copy(w.services[r.Service].ports, r.Spec.Ports)
	}
	for d := range in.Daemons {
		if s := w.services[d.Service]; d.Peer() {
			s.daemons = append(s.daemons, d)
		}
	}
	for _, s := range w.services {
		s.members = sync.OnceValue(func() (m membership) {
			for _, d := range s.daemons {
				m.peers = append(m.peers, w.member(d))
			}
			m.peers, m.seeds = arrange(m.peers)
			m.stamp = sha256.Sum256(fmt.Appendf(nil, "%#v", m.peers))
			return m
		})
	}
	return w
}

func (w *World) member(d spec.Daemon) tmpl.Member {
	h, s := w.hosts[d.Host], w.services[d.Service]
	ports := spec.Generic{Ports: s.ports}.PortsAt(d.Slot)
	maps.Copy(ports, s.revisions[d.Revision].PortsAt(d.Slot))
	labels := map[string]string{}
	maps.Copy(labels, h.Labels)
	return tmpl.Member{
		Name: d.Name, Service: d.Service, Ordinal: d.Ordinal, Ports: ports,
		Host: tmpl.Host{Name: h.Name, Addr: h.Addr, Rack: h.RackID().Name, Datacenter: h.Datacenter, Labels: labels},
	}
}

// looksAlike reports whether templates see the same of two versions of a host.
func looksAlike(a, b inventory.Host) bool {
	return a.Addr == b.Addr && a.RackID() == b.RackID() && a.Dir == b.Dir && maps.Equal(a.Labels, b.Labels)
}

// arrange puts members in order of ordinal, and picks the first in each rack.
func arrange(members []tmpl.Member) (peers, seeds []tmpl.Member) {
	slices.SortStableFunc(members, func(a, b tmpl.Member) int { return cmp.Compare(a.Ordinal, b.Ordinal) })
	seeded := map[inventory.RackID]bool{}
	for _, m := range members {
		if rack := (inventory.RackID{Datacenter: m.Host.Datacenter, Name: m.Host.Rack}); !seeded[rack] {
			seeded[rack], seeds = true, append(seeds, m)
		}
	}
	return members, seeds
}

// data has no Peers or Seeds.
func (w *World) data(d spec.Daemon) tmpl.Data {
	s, h := w.services[d.Service], w.hosts[d.Host]
	return tmpl.Data{Member: w.member(d), Dir: d.Dir(h), DataDir: s.revisions[d.Revision].DataPath(d, h), Bootstrap: d.Bootstrap}
}

// around always has the daemon among its own peers.
func (w *World) around(d spec.Daemon) (peers, seeds []tmpl.Member) {
	m := w.services[d.Service].members()
	if d.Peer() {
		return m.peers, m.seeds
	}
	return arrange(append(slices.Clone(m.peers), w.member(d)))
}

func (w *World) peersOf(name string) ([]tmpl.Member, stamp) {
	if s, ok := w.services[name]; ok {
		return s.members().peers, s.members().stamp
	}
	return nil, stamp{}
}
