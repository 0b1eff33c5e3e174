package cli

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/spec"
)

const (
	// Racks go below one another rather than become narrower than this.
	narrowestRack = 30
	rackGap       = 3
)

// drawRacks draws racks as columns, then a legend, then each service's count by rack.
func drawRacks(t *table, racks []*rack) {
	if len(racks) == 0 {
		t.row("no hosts; orchctl host add enrols one")
		return
	}
	racks = slices.SortedFunc(slices.Values(racks), func(a, b *rack) int { return byNumber(a.title(), b.title()) })
	room := min(max((t.screen.width+rackGap)/len(racks)-rackGap, narrowestRack), t.screen.width)
	columns, width := make([][]spans, len(racks)), 0
	for i, r := range racks {
		columns[i] = r.column(room)
		for _, line := range columns[i] {
			width = max(width, line.width())
		}
	}
	first := true
	for band := range slices.Chunk(columns, max((t.screen.width+rackGap)/(width+rackGap), 1)) {
		if !first {
			t.row()
		}
		first = false
		drawBand(t, band, width)
	}
	drawLegend(t, racks)
	drawSpread(t, racks)
}

// column is the rack's title and its hosts. Chips wrap to fit the room, but no name is cut short.
func (r *rack) column(room int) []spans {
	lines, indent := []spans{{{r.title(), bold}}}, len(slices.MaxFunc(r.Hosts, func(a, b string) int { return len(a) - len(b) }))
	for _, h := range slices.SortedFunc(slices.Values(r.members), func(a, b *rackHost) int { return byNumber(a.Name, b.Name) }) {
		line := spans{{fmt.Sprintf("%-*s", indent, h.Name), unstyled}}
		for _, chip := range h.chips() {
			if len(line) > 1 && line.width()+2+chip.width() > room {
				lines, line = append(lines, line), spans{{strings.Repeat(" ", indent), unstyled}}
			}
			line = slices.Concat(line, spans{{"  ", unstyled}}, chip)
		}
		lines = append(lines, line)
	}
	return lines
}

// chips are what is amiss with the host, and then its daemons.
func (h *rackHost) chips() (chips []spans) {
	if h.Status != h.Reach {
		chips = append(chips, spans{{"[" + h.Status + "]", yellow}})
	}
	if h.Reach != apiv1.ReachOnline && h.Status != string(inventory.Maintenance) {
		chips = append(chips, spans{{"[" + h.Reach + "]", red}})
	}
	for _, d := range h.daemons {
		chips = append(chips, spans{signs[d.State], {" " + d.Service, unstyled}, {fmt.Sprint(".", d.Ordinal), faint}})
	}
	return chips
}

func drawBand(t *table, columns [][]spans, width int) {
	for i, column := range columns {
		columns[i] = slices.Insert(column, 1, spans{{strings.Repeat("─", width), faint}})
	}
	for row := range len(slices.MaxFunc(columns, func(a, b []spans) int { return len(a) - len(b) })) {
		var line spans
		for i, column := range columns {
			if row < len(column) {
				line = slices.Concat(line, spans{{strings.Repeat(" ", i*(width+rackGap)-line.width()), unstyled}}, column[row])
			}
		}
		t.styled(line)
	}
}

// drawLegend explains only the signs that are in the drawing.
func drawLegend(t *table, racks []*rack) {
	counts := map[spec.DaemonState]int{}
	for _, r := range racks {
		for _, h := range r.members {
			for _, d := range h.daemons {
				counts[d.State]++
			}
		}
	}
	var legend spans
	for _, state := range slices.Sorted(maps.Keys(counts)) {
		legend = append(legend, signs[state], span{fmt.Sprintf(" %d %s   ", counts[state], state), unstyled})
	}
	if len(legend) > 0 {
		t.row()
		t.styled(legend)
	}
}

func drawSpread(t *table, racks []*rack) {
	const heading = "SERVICE"
	var services []string
	nameWidth, rackWidth := len(heading), len("999")
	for _, r := range racks {
		rackWidth = max(rackWidth, len(r.title()))
		for service := range r.Daemons {
			services, nameWidth = append(services, service), max(nameWidth, len(service))
		}
	}
	if services = spec.SortedSet(services); len(services) == 0 {
		return
	}
	for band := range slices.Chunk(racks, max((t.screen.width-nameWidth)/(rackWidth+2), 1)) {
		row := func(first string, cell func(*rack) string) {
			cells := []any{first}
			for _, r := range band {
				cells = append(cells, cell(r))
			}
			t.row(cells...)
		}
		t.row()
		row(heading, (*rack).title)
		for _, service := range services {
			row(service, func(r *rack) string { return fmt.Sprint(r.Daemons[service]) })
		}
	}
}

var digits = regexp.MustCompile(`\d+`)

// byNumber puts h2 before h10.
func byNumber(a, b string) int {
	padded := func(name string) string {
		return digits.ReplaceAllStringFunc(name, func(n string) string { return fmt.Sprintf("%020s", n) })
	}
	return cmp.Or(cmp.Compare(padded(a), padded(b)), cmp.Compare(a, b))
}
