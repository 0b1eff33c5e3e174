package cli

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/orchd/orchd/internal/yamlfile"
)

// format is the value of --output.
type format string

const (
	formatTable format = "table"
	formatJSON  format = "json"
	formatYAML  format = "yaml"
)

func (f *format) String() string { return string(*f) }
func (*format) Type() string     { return "format" }

func (f *format) Set(text string) error {
	if !slices.Contains([]format{formatTable, formatJSON, formatYAML}, format(text)) {
		return errors.New("use table, json or yaml")
	}
	*f = format(text)
	return nil
}

// print writes a result to stdout: the value itself, or what draw makes of it for people.
func (a *app) print(value any, draw func(*table)) error {
	switch a.format {
	case formatJSON:
		encoder := json.NewEncoder(a.Stdout)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		return encoder.Encode(value)
	case formatYAML:
		text, err := yamlfile.Marshal(value)
		if err == nil {
			_, err = a.Stdout.Write(text)
		}
		return err
	}
	// A tabwriter writes each cell and its padding apart.
	buffered := bufio.NewWriter(a.Stdout)
	t := &table{tabwriter.NewWriter(buffered, 0, 0, 2, ' ', 0)}
	draw(t)
	return cmp.Or(t.out.Flush(), buffered.Flush())
}

// table aligns the cells of consecutive rows.
type table struct{ out *tabwriter.Writer }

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

// text shows lines as they are.
func (t *table) text(lines string) {
	for line := range strings.Lines(lines) {
		t.row(strings.TrimSuffix(line, "\n"))
	}
}

// notef writes progress, a warning or an error to stderr.
func (a *app) notef(format string, args ...any) {
	for line := range strings.SplitSeq(fmt.Sprintf(format, args...), "\n") {
		fmt.Fprintln(a.Stderr, printable(line))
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
