package cli

import (
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/term"

	"github.com/orchd/orchd/internal/spec"
)

// A pipe, or a terminal that does not know its size, is taken to be this large.
const (
	defaultWidth  = 100
	defaultHeight = 24
)

// screen is what can be done with a stream.
type screen struct {
	width, height int
	// redraws is set for a terminal that can move its cursor.
	redraws, colours bool
}

func (a *app) screenOf(stream io.Writer) screen {
	s := screen{width: defaultWidth, height: defaultHeight}
	file, ok := stream.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) {
		return s
	}
	if width, height, err := term.GetSize(int(file.Fd())); err == nil && width > 0 && height > 0 {
		s.width, s.height = width, height
	}
	s.redraws = a.Getenv("TERM") != "dumb"
	s.colours = s.redraws && a.Getenv("NO_COLOR") == ""
	return s
}

// style is the parameter of an SGR escape sequence.
type style string

const (
	unstyled style = ""
	bold     style = "1"
	faint    style = "2"
	red      style = "31"
	green    style = "32"
	yellow   style = "33"
	cyan     style = "36"
)

// span is text in one style. Text and style stay apart until render, which is the only way to get colour.
type span struct {
	text  string
	style style
}

type spans []span

func (line spans) width() (n int) {
	for _, s := range line {
		n += utf8.RuneCountInString(s.text)
	}
	return n
}

// cut returns the line in at most this many columns.
func (line spans) cut(width int) (kept spans) {
	if line.width() <= width {
		return line
	}
	for _, s := range line {
		text := []rune(s.text)
		if len(text) >= width {
			return append(kept, span{string(text[:max(width-1, 0)]) + "…", s.style})
		}
		kept, width = append(kept, s), width-len(text)
	}
	return kept
}

func (s screen) render(line spans) string {
	var out strings.Builder
	for _, part := range line {
		if text := printable(part.text); s.colours && part.style != unstyled {
			out.WriteString("\x1b[" + string(part.style) + "m" + text + "\x1b[0m")
		} else {
			out.WriteString(text)
		}
	}
	return strings.TrimRight(out.String(), " ")
}

// signs tell the states apart without colour.
var signs = map[spec.DaemonState]span{
	spec.DaemonRunning:   {"●", green},
	spec.DaemonCreating:  {"▸", cyan},
	spec.DaemonFailed:    {"✗", red},
	spec.DaemonUnknown:   {"◇", yellow},
	spec.DaemonStopped:   {"■", faint},
	spec.DaemonCompleted: {"✓", green},
	spec.DaemonRemoving:  {"–", faint},
}
