package inventory

import (
	"fmt"
	"slices"
	"strings"
)

// String is RACK, or DATACENTER/RACK.
func (r RackID) String() string { return strings.TrimPrefix(r.Datacenter+"/"+r.Name, "/") }

// InRacks names the hosts in the racks, in order. A rack's name will do without its datacenter if no other has it.
func InRacks(hosts []Host, racks []string) (names []string, err error) {
	for _, rack := range racks {
		var known, meant []string
		for _, h := range hosts {
			id := h.RackID()
			known = append(known, id.String())
			if id.Name == rack || id.String() == rack {
				names = append(names, h.Name)
				meant = append(meant, id.String())
			}
		}
		meant = slices.Compact(slices.Sorted(slices.Values(meant)))
		switch {
		case len(meant) == 0:
			return nil, fmt.Errorf("no host is in rack %q; the racks are %s", rack, strings.Join(slices.Compact(slices.Sorted(slices.Values(known))), ", "))
		case len(meant) > 1:
			return nil, fmt.Errorf("rack %q could be any of %s", rack, strings.Join(meant, ", "))
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}
