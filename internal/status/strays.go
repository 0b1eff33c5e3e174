package status

import (
	"cmp"
	"slices"

	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/store"
)

// Strays lists those of every host, oldest first.
func (f Facts) Strays() (strays []store.Stray) {
	for _, seen := range f.Hosts {
		strays = append(strays, seen.Strays...)
	}
	slices.SortFunc(strays, func(a, b store.Stray) int { return cmp.Or(cmp.Compare(a.ID, b.ID), cmp.Compare(a.Host, b.Host)) })
	return strays
}

// FindStray returns the newest one with the name.
func (f Facts) FindStray(name string) (store.Stray, bool) {
	for _, stray := range slices.Backward(f.Strays()) {
		if stray.Daemon == name {
			return stray, true
		}
	}
	return store.Stray{}, false
}

// StrayOn returns the newer daemon whose data is where the volume is.
func (f Facts) StrayOn(v spec.Volume) (store.Stray, bool) {
	for _, stray := range f.Hosts[v.Host].Strays {
		if stray.ID != v.ID && stray.Service == v.Service && stray.Ordinal == v.Ordinal && v.Fate != spec.SetAside {
			return stray, true
		}
	}
	return store.Stray{}, false
}
