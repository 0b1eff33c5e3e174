package importer

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/orchd/orchd/internal/inventory"
)

var (
	// notInAPlace are the characters that people write in the name of a rack or site, and that orchd does not take.
	notInAPlace = regexp.MustCompile(`[^\pL\pN_.:/-]+`)
	// rackUnit is a height in a rack, which some sheets call the location.
	rackUnit = regexp.MustCompile(`(?i)^((u|ru|he|slot|unit) ?\d+.*|[\d-]+ ?(u|ru|he)?)$`)
)

// placeRows settles the rack and datacenter of each row's host.
func (r *reader) placeRows(rows []row) {
	r.checkEmptyRacks(rows)
	r.qualifyByRoom(rows)
	mended := map[string]bool{}
	for _, w := range rows {
		for _, place := range []*field{&w.host.rack, &w.host.datacenter} {
			name := mendPlace(place.Text)
			if name != place.Text && !mended[place.Text] {
				mended[place.Text] = true
				r.warnf("%s: %s is not a valid name, and becomes %q", w.host.position, place.Source, name)
			}
			place.Text = name
		}
	}
}

// mendPlace leaves a name that is valid, and one that it cannot make valid, as it is.
func mendPlace(name string) string {
	if name == "" || inventory.ValidateRack(name) == nil || strings.ContainsRune(name, utf8.RuneError) {
		return name
	}
	mended := strings.Trim(notInAPlace.ReplaceAllString(name, " "), " _.:/-")
	if inventory.ValidateRack(mended) != nil {
		return name
	}
	return mended
}

// checkEmptyRacks reports a row with no rack below one that has one. A spreadsheet saves merged cells so, with each rack once.
// If some rack is written twice, the cells were not merged, and the host may well be in none.
func (r *reader) checkEmptyRacks(rows []row) {
	written := map[inventory.RackID]int{}
	for _, w := range rows {
		if w.host.rack.Text != "" {
			written[inventory.RackID{Datacenter: w.host.datacenter.Text, Name: w.host.rack.Text}]++
		}
	}
	mayBeMerged := !r.hasDefaultRack && !slices.ContainsFunc(slices.Collect(maps.Values(written)), func(times int) bool { return times > 1 })
	var above field
	for _, w := range rows {
		switch raw := w.host; {
		case raw.rack.Text != "":
			above = raw.rack
		case above.Text == "" || w.hasPlaceholder(roleRack):
		case mayBeMerged:
			raw.failf("its rack is empty, below %s, as merged cells are saved; fill it in, or write - for a host in no rack", above.Source)
		case !r.hasDefaultRack:
			r.warnf("%s: %.80q has no rack, so it counts as rack %q", raw.position, raw.name, inventory.DefaultRack)
		}
	}
}

// hasPlaceholder reports whether one of a role's cells says that there is no value.
func (w row) hasPlaceholder(wanted role) bool {
	return slices.ContainsFunc(w.columns[wanted], func(c column) bool { return c.index < len(w.cells) && w.cells[c.index] != w.cell(c) })
}

// qualifyByRoom calls a rack ROOM/RACK if one datacenter has a rack of that name in several rooms, as NetBox allows.
func (r *reader) qualifyByRoom(rows []row) {
	rackOf := func(w row) inventory.RackID {
		return inventory.RackID{Datacenter: w.host.datacenter.Text, Name: w.host.rack.Text}
	}
	roomOf := func(w row) string {
		for _, c := range w.columns[roleRoom] {
			if room := w.cell(c); room != "" && (normalize(w.titles[c.index]) != "location" || !rackUnit.MatchString(room)) {
				return room
			}
		}
		return ""
	}
	firstRoom := map[inventory.RackID]string{}
	inSeveral := map[inventory.RackID]bool{}
	for _, w := range rows {
		rack, room := rackOf(w), roomOf(w)
		switch first := firstRoom[rack]; {
		case rack.Name == "" || room == "" || inSeveral[rack]:
		case first == "":
			firstRoom[rack] = room
		case normalize(first) != normalize(room):
			inSeveral[rack] = true
			r.warnf("%s: both %.80q and %.80q have a rack %.80q, so each gets its room in front of its name", w.host.position, first, room, rack.Name)
		}
	}
	for _, w := range rows {
		switch room := roomOf(w); {
		case !inSeveral[rackOf(w)]:
		case room == "":
			w.host.failf("several rooms have a %s, and the row names none of them; fill its room in", w.host.rack.Source)
		default:
			w.host.rack = quoted("rack", room+"/"+w.host.rack.Text)
		}
	}
}
