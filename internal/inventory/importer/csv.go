package importer

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/inventory/importer/hostrange"
)

var (
	// placeholders are what people and programs write in a cell that has no value.
	placeholders = []string{"-", "–", "—", "n/a", "#n/a", "null"}
	// idleStatuses are NetBox's, for a device that is not in service.
	idleStatuses = []string{"offline", "planned", "staged", "failed", "inventory", "decommissioning"}

	spacedEquals = regexp.MustCompile(`\s*=\s*`)
	// A NetBox tag may have spaces in it, and a label may not.
	separators = map[role]*regexp.Regexp{roleTags: regexp.MustCompile(`[,;|\n]`), roleLabels: regexp.MustCompile(`[,;|\s]`)}
)

func (r *reader) readCSV(lines []string, h header) error {
	r.Format = CSV
	body := strings.Join(lines[h.line+1:], "\n")
	if line, bad := badQuote(body, h.separator); bad {
		return fmt.Errorf(`%s: a quoted cell is not closed, or text follows its closing quote; write a quote within a cell as ""`, r.position(h.line+1+line))
	}
	rows, err := r.splitRows(body, h)
	if err != nil {
		return err
	}
	r.checkHeader(h, rows)
	rows = slices.DeleteFunc(rows, func(w row) bool { return !r.fitsHeader(w) || r.isEquipment(w) })
	for _, w := range rows {
		r.readRow(w)
	}
	r.placeRows(rows)
	requireAddresses(h, rows)
	for _, w := range rows {
		if err := r.addRange(*w.host); err != nil {
			return err
		}
	}
	return nil
}

// splitRows returns the rows that have content, with their cells trimmed.
func (r *reader) splitRows(body string, h header) (rows []row, err error) {
	records := newCSVReader(body, h.separator)
	for {
		cells, err := records.Read()
		if errors.Is(err, io.EOF) {
			return rows, nil
		} else if err != nil {
			return nil, fmt.Errorf("%s: %w", r.name, err)
		}
		for i, cell := range cells {
			cells[i] = strings.TrimSpace(cell)
		}
		line, _ := records.FieldPos(0)
		if w := (row{h, cells, &rawHost{position: r.position(h.line + 1 + line)}}); !w.isFiller() {
			rows = append(rows, w)
		}
		if len(rows) > hostrange.MaxNames {
			return nil, fmt.Errorf("%s: the file has more than %d hosts; split it", r.position(h.line+1+line), hostrange.MaxNames)
		}
	}
}

// badQuote finds a quote that would swallow the rows after it. One within a cell, as in 19" rack, does no harm.
func badQuote(body string, separator rune) (line int, found bool) {
	rows := newCSVReader(body, separator)
	rows.LazyQuotes = false
	for {
		_, err := rows.Read()
		if mistake, ok := errors.AsType[*csv.ParseError](err); ok && errors.Is(err, csv.ErrQuote) {
			return mistake.StartLine, true
		} else if err != nil && !ok {
			return 0, false
		}
	}
}

// row is one row of a table, and the host that is made of it.
type row struct {
	header
	cells []string
	host  *rawHost
}

// readRow fills in the row's host.
func (r *reader) readRow(w row) {
	raw := w.host
	raw.name = w.get(roleName).Text
	raw.addr = w.get(roleAddr)
	raw.user = w.get(roleUser)
	raw.port = w.get(rolePort)
	raw.rack = w.get(roleRack)
	raw.datacenter = w.get(roleDatacenter)
	raw.name = w.takePort(raw.name)
	raw.addr.Text = w.takePort(raw.addr.Text)
	// NetBox names a device freely. With an address to reach it by, any name will do.
	if sanitized := sanitize(raw.name); raw.addr.Text != "" && !isOneWord(raw.name) && printable.MatchString(raw.name) && inventory.ValidateHostName(sanitized) == nil {
		r.warnf("%s: %q is not a host name, and becomes %s", raw.position, raw.name, sanitized)
		raw.name = sanitized
	}
	for _, role := range []role{roleLabels, roleTags} {
		for _, c := range w.columns[role] {
			for _, tag := range separators[role].Split(spacedEquals.ReplaceAllString(w.cell(c), "="), -1) {
				tag = strings.TrimSpace(tag)
				if tag != "" && raw.checkEncoding(quoted("tag", tag)) {
					raw.labels = append(raw.labels, r.label("tag", tag, tag, raw.position))
				}
			}
		}
	}
	for _, c := range w.columns[roleStatus] {
		if status := normalize(w.cell(c)); slices.Contains(idleStatuses, status) {
			r.warnf("%s: the status of %.80q is %s, which does not keep it from being imported", raw.position, raw.name, status)
		}
	}
}

// isFiller is true of an empty row, a comment, and the header again, as in files that were joined.
func (w row) isFiller() bool {
	name := w.columns[roleName][0]
	isComment := strings.HasPrefix(w.cells[0], "#") && (name.index == 0 || !strings.HasPrefix(w.titles[0], "#") && w.cell(name) == "")
	isHeader := slices.EqualFunc(w.cells, w.titles, strings.EqualFold)
	return isComment || isHeader || strings.Trim(strings.Join(w.cells, ""), "-") == ""
}

func (w row) cell(c column) string {
	if c.index >= len(w.cells) || slices.Contains(placeholders, strings.ToLower(w.cells[c.index])) {
		return ""
	}
	return w.cells[c.index]
}

// get returns a role's value. Columns of one rank have to agree.
func (w row) get(wanted role) (found field) {
	var from column
	for _, c := range w.columns[wanted] {
		switch text := w.cell(c); {
		case text == "":
		case found.Text == "":
			found = quoted(string(wanted), text)
			from = c
		case c.rank == from.rank && text != found.Text:
			w.host.failf("columns %q and %q differ, and either could be the %s; rename the one that is not", w.titles[from.index], w.titles[c.index], wanted)
		}
	}
	return found
}

// takePort moves the port of HOST:PORT to the row's host, and returns HOST.
func (w row) takePort(text string) string {
	host, port := hostrange.SplitPort(text)
	if raw := w.host; port != "" && raw.port.Text == "" {
		raw.port = quoted("port", port)
	} else if port != "" && port != raw.port.Text {
		raw.failf("the row has both port %s and %s; keep one", port, raw.port.Source)
	}
	return host
}
