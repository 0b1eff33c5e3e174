package status

import (
	"cmp"
	"slices"
)

// Strays lists those of every host, oldest first.
func (f Facts) Strays() (strays []Stray) {
	for _, seen := range f.Hosts {
		strays = append(strays, seen.Strays...)
	}
	slices.SortFunc(strays, func(a, b Stray) int { return cmp.Or(cmp.Compare(a.ID, b.ID), cmp.Compare(a.Host, b.Host)) })
	return strays
}

// FindStray returns the newest one with the name.
func (f Facts) FindStray(name string) (Stray, bool) {
	for _, stray := range slices.Backward(f.Strays()) {
		if stray.Daemon == name {
			return stray, true
		}
	}
	return Stray{}, false
}
