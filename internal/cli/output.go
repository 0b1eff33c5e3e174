package cli

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"
	"unicode/utf16"

	"github.com/orchd/orchd/internal/yamlfile"
)

// format is the value of --output.
type format string

const (
	formatTable format = "table"
	// formatWide is a table, with more columns where a command has any.
	formatWide format = "wide"
	formatJSON format = "json"
	formatYAML format = "yaml"
)

func (f *format) String() string { return string(*f) }
func (*format) Type() string     { return "format" }

func (f format) isTable() bool { return f == formatTable || f == formatWide }

func (f *format) Set(text string) error {
	if !slices.Contains([]format{formatTable, formatWide, formatJSON, formatYAML}, format(text)) {
		return errors.New("use table, wide, json or yaml")
	}
	*f = format(text)
	return nil
}

// print writes a result to stdout: the value itself, or what draw makes of it for people.
func (a *app) print(value any, draw func(*table)) error {
	a.endLive()
	switch a.format {
	case formatJSON:
		return a.printJSON(value, "  ")
	case formatYAML:
		text, err := yamlfile.Marshal(value)
		if err == nil {
			_, err = a.Stdout.Write(text)
		}
		return err
	}
	// A tabwriter writes each cell and its padding apart.
	buffered := bufio.NewWriter(a.Stdout)
	t := newTable(buffered, a.screenOf(a.Stdout))
	t.wide = a.format == formatWide
	draw(t)
	return cmp.Or(t.out.Flush(), buffered.Flush())
}

// printJSON writes one line if indent is empty. It escapes what encoding/json leaves raw: DEL, C1 controls and bidi overrides.
func (a *app) printJSON(value any, indent string) error {
	var raw, safe strings.Builder
	encoder := json.NewEncoder(&raw)
	encoder.SetIndent("", indent)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	for _, r := range raw.String() {
		if r == '\n' || unicode.IsGraphic(r) {
			safe.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&safe, `\u%04x`, unit)
		}
	}
	_, err := io.WriteString(a.Stdout, safe.String())
	return err
}

// table aligns the cells of consecutive rows.
type table struct {
	out    *tabwriter.Writer
	screen screen
	// wide asks for the columns that are otherwise left out.
	wide bool
}

func newTable(out io.Writer, s screen) *table {
	return &table{out: tabwriter.NewWriter(out, 0, 0, 2, ' ', 0), screen: s}
}

// styled shows a line that is laid out already.
func (t *table) styled(line spans) { fmt.Fprintln(t.out, t.screen.render(line)) }

// row shows an empty cell as "-", except the last.
func (t *table) row(cells ...any) {
	texts := make([]string, len(cells))
	for i, cell := range cells {
		if texts[i] = printable(fmt.Sprint(cell)); i < len(cells)-1 {
			texts[i] = cmp.Or(texts[i], "-")
		}
	}
	fmt.Fprintln(t.out, strings.Join(texts, "\t"))
}

// wideRow has more cells before the last, if the table is wide.
func (t *table) wideRow(cells, more []any, last any) {
	if t.wide {
		cells = append(cells, more...)
	}
	t.row(append(cells, last)...)
}

// text shows lines as they are.
func (t *table) text(lines string) {
	for line := range strings.Lines(lines) {
		t.row(strings.TrimSuffix(line, "\n"))
	}
}

// notef writes progress, a warning or an error to stderr.
func (a *app) notef(format string, args ...any) {
	for line := range strings.SplitSeq(fmt.Sprintf(format, args...), "\n") {
		if a.live != nil {
			a.live.above(printable(line) + "\n")
		} else {
			fmt.Fprintln(a.Stderr, printable(line))
		}
	}
}

// printable keeps text from a host from acting on the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r):
			return ' '
		case !unicode.IsGraphic(r):
			return '?'
		}
		return r
	}, text)
}

// printableLines is printable for a text whose line breaks stay.
func printableLines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = printable(line)
	}
	return strings.Join(lines, "\n")
}

func age(since time.Time) string {
	switch d := max(time.Since(since), 0); {
	case since.IsZero():
		return ""
	case d < 2*time.Minute:
		return fmt.Sprintf("%.0fs", d.Seconds())
	case d < 2*time.Hour:
		return fmt.Sprintf("%.0fm", d.Minutes())
	case d < 48*time.Hour:
		return fmt.Sprintf("%.0fh", d.Hours())
	default:
		return fmt.Sprintf("%.0fd", d.Hours()/24)
	}
}

// size shows bytes in the largest binary unit of which there is one or more.
func size(bytes float64) string {
	unit := 0
	for ; bytes >= 1024 && unit < len("KMGTP"); unit++ {
		bytes /= 1024
	}
	digits := 0
	if bytes < 10 && unit > 0 {
		digits = 1
	}
	return fmt.Sprintf("%.*f%c", digits, bytes, "BKMGTP"[unit])
}
