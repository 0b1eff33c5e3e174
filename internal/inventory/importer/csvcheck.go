package importer

import (
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"

	"github.com/orchd/orchd/internal/words"
)

var (
	// equipment matches the roles of devices that share a rack with servers, and run no daemons.
	equipment = regexp.MustCompile(`(?i)\b(pdu|ups|switch|panel)\b`)
	rackTitle = regexp.MustCompile(`rack|cabinet`)
)

// checkHeader warns of a column that was probably meant to be read.
func (r *reader) checkHeader(h header, rows []row) {
	var lacking []string
	for _, role := range []role{roleAddr, roleRack, roleDatacenter, roleUser, rolePort, roleLabels} {
		if len(h.columns[role]) == 0 {
			lacking = append(lacking, titles[role][0]...)
		}
	}
	lacking = slices.DeleteFunc(lacking, func(title string) bool { return len(title) < len(roleRack) })
	position := r.position(h.line + 1)
	for i, title := range h.titles {
		holdsAddress := func(w row) bool { return isAddress(w.cell(column{index: i})) }
		switch hint := words.DidYouMean(normalize(title), lacking); {
		case h.reads(i):
		case hint != "":
			r.warnf("%s: column %.80q is not read%s", position, title, hint)
		case len(h.columns[roleAddr]) == 0 && slices.ContainsFunc(rows, holdsAddress):
			r.warnf("%s: column %.80q has addresses and is not read, so hosts are reached by name; to use it, call it addr", position, title)
		case len(h.columns[roleRack]) == 0 && rackTitle.MatchString(normalize(title)):
			r.warnf("%s: column %.80q is not read; if it has the racks, name it with --rack-from", position, title)
		}
	}
	if racks := h.columns[roleRack]; r.options.RackFrom != "" && (len(racks) == 0 || racks[0].rank != chosenRank) {
		r.warnf("%s: there is no column %s, which --rack-from names", position, r.options.RackFrom)
	}
}

// reads reports whether a column has a role.
func (h header) reads(index int) bool {
	for _, columns := range h.columns {
		if slices.ContainsFunc(columns, func(c column) bool { return c.index == index }) {
			return true
		}
	}
	return false
}

func isAddress(text string) bool {
	text, _, _ = strings.Cut(text, "/")
	_, err := netip.ParseAddr(text)
	return err == nil
}

// fitsHeader reports a row whose cells may be in the wrong columns. The message quotes none, since any could be a password.
func (r *reader) fitsHeader(w row) bool {
	var fix string
	switch cells, titles := len(w.cells), len(w.titles); {
	case cells > titles && strings.Join(w.cells[titles:], "") != "":
		fix = fmt.Sprintf("put a cell that contains %q in double quotes", w.separator)
	case cells < titles && strings.Join(w.titles[cells:], "") != "" && !w.keepsItsColumns():
		fix = fmt.Sprintf("put in a %q for each cell that is empty, so that none is taken for its neighbour", w.separator)
	default:
		return true
	}
	message := fmt.Sprintf("the row has %d cells and the header %d; %s", len(w.cells), len(w.titles), fix)
	r.Problems = append(r.Problems, Problem{w.host.position, "", message})
	return false
}

// keepsItsColumns reports whether a short row shows that the cells which it lacks are its last ones:
// it is a name alone, it ends in an address under that title, or its writer has marked another cell as empty.
func (w row) keepsItsColumns() bool {
	last := len(w.cells) - 1
	endsIn := func(wanted role) bool {
		return slices.ContainsFunc(w.columns[wanted], func(c column) bool { return c.index == last })
	}
	marksEmpty := false
	for i, cell := range w.cells {
		marksEmpty = marksEmpty || cell == "" && w.titles[i] != ""
	}
	return endsIn(roleName) || endsIn(roleAddr) && strings.ContainsAny(w.cells[last], ".:") || marksEmpty
}

// isEquipment warns of each row that it is true of.
func (r *reader) isEquipment(w row) bool {
	kind := w.get(roleKind).Text
	if !equipment.MatchString(kind) {
		return false
	}
	why := fmt.Sprintf("its role is %.80q", kind)
	if w.get(roleAddr).Text == "" {
		why += ", and it has no address"
	}
	r.warnf("%s: %.80q is left out, because %s", w.host.position, w.get(roleName).Text, why)
	return true
}

// requireAddresses is for a list of assets, which is known by its column of roles. There, a device that lacks the address which
// others have is not in service. In a list of hosts, such a one is reached by name.
func requireAddresses(h header, rows []row) {
	hasAddress := func(w row) bool { return w.host.addr.Text != "" }
	if len(h.columns[roleKind]) == 0 || !slices.ContainsFunc(rows, hasAddress) {
		return
	}
	for _, w := range rows {
		if !hasAddress(w) {
			w.host.failf("it has no address, as the other devices have; give it one, which may be its name, or delete the row")
		}
	}
}
