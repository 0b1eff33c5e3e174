package control

import (
	"cmp"
	"slices"
	"strings"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/store"
	"github.com/orchd/orchd/internal/words"
)

// FindHost returns the host, or a NotFound error that suggests another name.
func FindHost(state store.State, name string) (inventory.Host, error) {
	host, ok := state.Hosts.Get(name)
	if !ok {
		return host, notFound("host", name, state.Hosts.Keys())
	}
	return host, nil
}

// FindService returns the service, or a NotFound error that suggests another name.
func FindService(state store.State, name string) (spec.Service, error) {
	if svc, found := state.Services.Get(name); found {
		return svc, nil
	}
	known := state.Services.Keys()
	ofThatType := filter(known, func(other string) bool { return spec.TypeOf(other) == name })
	var hint string
	switch _, isHost := state.Hosts.Get(name); {
	case len(state.VolumesOf(name)) > 0:
		hint = "; it is deleted, and its data is kept in " + locate(state.VolumesOf(name))
	case len(ofThatType) > 0:
		hint = " (did you mean " + words.Abridge(ofThatType, 3) + "?)"
	case len(state.DaemonsNamed(name)) > 0:
		hint = "; that is a daemon, so see orchctl daemon show " + name
	case isHost:
		hint = "; that is a host, so see orchctl host show " + name + " and orchctl ps --host " + name
	default:
		hint = words.DidYouMean(name, known)
	}
	return spec.Service{}, errorf(NotFound, "unknown service %q%s", name, hint)
}

// FindDaemon returns the oldest assignment with the name, or a NotFound error that suggests another name.
func FindDaemon(state store.State, name string) (spec.Daemon, error) {
	if named := state.DaemonsNamed(name); len(named) > 0 {
		return named[0], nil
	}
	if daemons := state.DaemonsOf(name); len(daemons) > 0 {
		names := mapSlice(daemons, func(d spec.Daemon) string { return d.Name })
		return spec.Daemon{}, errorf(NotFound, "unknown daemon %q; that is a service, whose daemons are %s", name, words.Abridge(names, 3))
	}
	var names []string
	for d := range state.Daemons.All() {
		names = append(names, d.Name)
	}
	return spec.Daemon{}, notFound("daemon", name, names)
}

func hostOf(state store.State, d spec.Daemon) inventory.Host {
	host, _ := state.Hosts.Get(d.Host)
	return host
}

// daemonsOn lists the assignments of the hosts, oldest first.
func daemonsOn(state store.State, hosts ...string) (daemons []spec.Daemon) {
	for _, host := range spec.SortedSet(hosts) {
		daemons = append(daemons, state.DaemonsOn(host)...)
	}
	slices.SortFunc(daemons, func(a, b spec.Daemon) int { return cmp.Compare(a.ID, b.ID) })
	return daemons
}

// retiredDataOn lists the data on a host to which a member may still return.
func retiredDataOn(state store.State, host string) []spec.Volume {
	return filter(state.VolumesOn(host), func(v spec.Volume) bool { return v.Fate == spec.Retire })
}

// ordinalHolders returns the assignments of the daemon's ordinal that are not on their way out: two, during a move.
// For a daemon that is on its way out itself, only a successor of the same name counts.
func ordinalHolders(state store.State, d spec.Daemon) (holders []spec.Daemon) {
	for _, other := range state.DaemonsOf(d.Service) {
		if other.Ordinal == d.Ordinal && !other.Going() && (!d.Going() || other.Name == d.Name) {
			holders = append(holders, other)
		}
	}
	return holders
}

func isLeavingOrMoving(state store.State, d spec.Daemon) bool {
	return d.Going() || len(ordinalHolders(state, d)) > 1
}

// countOrdinals counts a service's daemons that are to stay. A daemon and its successor count once.
func countOrdinals(state store.State, service string) int {
	ordinals := map[int]bool{}
	for _, d := range state.DaemonsOf(service) {
		if !d.Going() {
			ordinals[d.Ordinal] = true
		}
	}
	return len(ordinals)
}

// hasPeer reports whether another daemon of the service is a member of its cluster.
func hasPeer(state store.State, d spec.Daemon) bool {
	return slices.ContainsFunc(state.DaemonsOf(d.Service), func(other spec.Daemon) bool { return other.ID != d.ID && other.Peer() })
}

func namesOf(daemons []spec.Daemon) string {
	return strings.Join(mapSlice(daemons, func(d spec.Daemon) string { return d.Name }), ", ")
}
