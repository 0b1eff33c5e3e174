package services

import (
	"maps"
	"slices"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/spec"
)

// Rendering is what a daemon runs, or why that cannot be said.
type Rendering struct {
	Process spec.Process
	// Err may quote a secret.
	Err error

	// It was made from these.
	daemon spec.Daemon
	host   inventory.Host
	read   reads
}

// Secrets names those that the daemon is given.
func (r *Rendering) Secrets() []string { return slices.Sorted(maps.Keys(r.read.secrets)) }

// StartSecrets names those of which a new value restarts it.
func (r *Rendering) StartSecrets() []string { return spec.SortedSet(r.read.atStart) }

// StartSecretValues has the value of each of those, in their order. That of a missing one is empty.
func (r *Rendering) StartSecretValues() (values []string) {
	for _, name := range r.StartSecrets() {
		values = append(values, r.read.secrets[name])
	}
	return values
}

// Services names those whose members it lists, ready or not.
func (r *Rendering) Services() []string {
	return spec.SortedSet(slices.AppendSeq(r.Backends(), maps.Keys(r.read.members)))
}

// Backends names the services whose ready members it lists.
func (r *Rendering) Backends() []string { return slices.Sorted(maps.Keys(r.read.ready)) }

// HasBackend reports whether the service is among those.
func (r *Rendering) HasBackend(service string) bool {
	_, has := r.read.ready[service]
	return has
}

// Render asks the driver what the daemon runs. It returns previous itself, which may be nil, if nothing that was read for it has changed.
func (w *World) Render(driver Driver, d spec.Daemon, previous *Rendering) *Rendering {
	if previous != nil && w.stillHolds(previous, d) {
		return previous
	}
	scope := w.Scope(d)
	process, err := driver.Render(scope)
	return &Rendering{Process: process, Err: err, daemon: d, host: scope.Host, read: scope.read}
}

func (w *World) stillHolds(made *Rendering, d spec.Daemon) bool {
	host, _ := w.state.Host(d.Host)
	if made.Err != nil || made.daemon != d || !rendersAlike(made.host, d.SeesHost(host)) {
		return false
	}
	if !maps.Equal(made.read.ports, w.service(d.Service).ports) {
		return false
	}
	for name, was := range made.read.members {
		if w.service(name).members().stamp != was {
			return false
		}
	}
	for name, was := range made.read.ready {
		if w.service(name).ready().stamp != was {
			return false
		}
	}
	for name, was := range made.read.secrets {
		if now, err := w.secrets.Value(name); err != nil || now != was {
			return false
		}
	}
	return true
}

// rendersAlike reports whether drivers see the same of two versions of a host.
func rendersAlike(a, b inventory.Host) bool {
	return a.Addr == b.Addr && a.RackID() == b.RackID() && a.Dir == b.Dir && maps.Equal(a.Labels, b.Labels)
}
