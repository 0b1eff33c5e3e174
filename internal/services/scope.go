package services

import (
	"errors"
	"fmt"
	"slices"

	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/spec/tmpl"
)

const (
	// MaxLookups bounds the services whose members one daemon may list, since a Rendering keeps their names.
	MaxLookups    = 1000
	maxLookupName = 255
)

// Scope is one daemon's window on the state. It notes what is read through it.
type Scope struct {
	Target
	// Service is as of the daemon's revision.
	Service spec.Service
	// Steps is charged with the work of the daemon's templates.
	Steps tmpl.Budget

	world *World
	read  reads
}

// reads are the inputs of a rendering, other than the daemon and its host.
type reads struct {
	ports   map[string]int
	members map[string]stamp
	ready   map[string]stamp
	secrets map[string]string
	// atStart names the secrets that the process reads only at its start.
	atStart []string
}

// Scope returns a new one for the daemon.
func (w *World) Scope(d spec.Daemon) *Scope {
	host, _ := w.state.Host(d.Host)
	return &Scope{
		Target:  Target{Daemon: d, Host: d.SeesHost(host)},
		Service: w.serviceOf(d),
		world:   w,
		read:    reads{ports: w.service(d.Service).ports, members: map[string]stamp{}, ready: map[string]stamp{}, secrets: map[string]string{}},
	}
}

// Self is the daemon as its peers see it.
func (s *Scope) Self() tmpl.Member { return s.world.member(s.Daemon) }

// DataDir is the daemon's data folder on its host.
func (s *Scope) DataDir() string { return s.Service.Traits().DataPath(s.Daemon, s.Host) }

// Peers lists the members of the daemon's own service by ordinal, always with the daemon among them. Seeds are the first in each rack.
func (s *Scope) Peers() (peers, seeds []tmpl.Member) {
	peers, seeds = s.PeersOf(s.Daemon.Service)
	if s.Daemon.Peer() {
		return peers, seeds
	}
	return arrange(append(slices.Clone(peers), s.Self()))
}

// PeersOf is Peers for a service that the daemon need not belong to.
func (s *Scope) PeersOf(service string) (peers, seeds []tmpl.Member) {
	members := s.world.service(service).members()
	s.read.members[service] = members.stamp
	return members.peers, members.seeds
}

// Members lists those of any service, by ordinal. An unknown service has none.
func (s *Scope) Members(service string) ([]tmpl.Member, error) {
	return s.list(service, s.read.members, func() membership { return s.world.service(service).members() })
}

// Ready is Members for those that may take traffic.
func (s *Scope) Ready(service string) ([]tmpl.Member, error) {
	return s.list(service, s.read.ready, func() membership { return s.world.service(service).ready() })
}

func (s *Scope) list(service string, noted map[string]stamp, find func() membership) ([]tmpl.Member, error) {
	if _, known := noted[service]; !known && len(s.read.members)+len(s.read.ready) > MaxLookups {
		return nil, fmt.Errorf("its templates list the members of more than the limit of %d services", MaxLookups)
	}
	if len(service) > maxLookupName {
		return nil, nil // no service has such a name
	}
	members := find()
	noted[service] = members.stamp
	return members.peers, nil
}

// Secret returns a value, and notes that the daemon is given it.
func (s *Scope) Secret(name string) (string, error) {
	value, err := s.world.secrets.Value(name)
	s.read.secrets[name] = value
	return value, err
}

// ReadsAtStart notes secrets that the daemon is given, and of which it takes a restart to get a new value.
func (s *Scope) ReadsAtStart(secrets ...string) {
	for _, name := range secrets {
		_, _ = s.Secret(name) // a missing one fails whatever needs its value
	}
	s.read.atStart = append(s.read.atStart, secrets...)
}

// CannotRender turns a template's error, which may quote a secret, into one that may be stored and shown.
func (s *Scope) CannotRender(err error) error {
	return errors.New("cannot render " + s.world.secrets.Redact(s.Daemon.Name, err.Error()))
}
