package control

import (
	"slices"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/store"
)

// HostSelection picks hosts, in exactly one of its ways.
type HostSelection struct {
	Hosts, Racks []string
	Selector     string
	All          bool
}

// resolve returns at least one host, in order of name. One that is being retired counts only if it is named, and is then refused.
func (s HostSelection) resolve(state store.State) (hosts []inventory.Host, err error) {
	ways := filter([]bool{len(s.Hosts) > 0, len(s.Racks) > 0, s.Selector != "", s.All}, func(given bool) bool { return given })
	if len(ways) != 1 {
		return nil, invalidf("choose the hosts in one way: by their names, by their racks, by a selector, or all")
	}
	for _, name := range spec.SortedSet(s.Hosts) {
		h, err := FindHost(state, name)
		if err != nil {
			return nil, err
		}
		if err := checkNotRetiring(h); err != nil {
			return nil, err
		}
		hosts = append(hosts, h)
	}
	if len(hosts) > 0 {
		return hosts, nil
	}
	matches, err := s.matcher(state)
	if err != nil {
		return nil, invalid(err)
	}
	hosts = state.Hosts.Where(func(h inventory.Host) bool { return h.Status != inventory.Offline && matches(h) })
	switch {
	case len(hosts) > 0:
		return hosts, nil
	case s.Selector != "":
		return nil, invalidf("no host matches the selector %q", s.Selector)
	}
	return nil, invalidf("there is no host")
}

func (s HostSelection) matcher(state store.State) (spec.Matcher, error) {
	switch {
	case s.All:
		return func(inventory.Host) bool { return true }, nil
	case s.Selector != "":
		return spec.CompileSelector(s.Selector)
	}
	names, err := inventory.InRacks(slices.Collect(state.Hosts.All()), s.Racks)
	return func(h inventory.Host) bool { return slices.Contains(names, h.Name) }, err
}
