package inventory

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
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

// RackSpellings finds racks whose names differ only as people's typing does: in case, punctuation or leading zeros,
// or in that one has a datacenter and the other none. The zero value is ready.
type RackSpellings struct {
	// byName has the racks so far, under their folded names.
	byName map[string][]RackID
}

// Add notes a rack, unless an earlier one is the same but for its spelling. Then it returns that one.
func (s *RackSpellings) Add(rack RackID) (earlier RackID, found bool) {
	name := foldPlace(rack.Name)
	if slices.Contains(s.byName[name], rack) {
		return RackID{}, false
	}
	for _, other := range s.byName[name] {
		if other.Datacenter == "" || rack.Datacenter == "" || foldPlace(other.Datacenter) == foldPlace(rack.Datacenter) {
			return other, true
		}
	}
	if s.byName == nil {
		s.byName = map[string][]RackID{}
	}
	s.byName[name] = append(s.byName[name], rack)
	return RackID{}, false
}

var lettersOrNumber = regexp.MustCompile(`\pL+|\pN+`)

// foldPlace makes "R-01" and "r1" one, and keeps "1.10" apart from "11.0".
func foldPlace(name string) string {
	var folded strings.Builder
	for _, part := range lettersOrNumber.FindAllString(strings.ToLower(name), -1) {
		if unicode.IsDigit(rune(part[0])) {
			part = "#" + strings.TrimLeft(part, "0")
		}
		folded.WriteString(part)
	}
	return folded.String()
}
