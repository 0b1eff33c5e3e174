package tmpl

import (
	"fmt"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"text/template"
)

// maxFormatted bounds what widths and repeated arguments may add to the result of one printf. A cap on the result
// would come too late: "%999999v" pads every field of every item in a list, and takes gigabytes before it returns.
const maxFormatted = 8 * MaxOutput

var (
	// verbOptions is what stands between a % and its verb.
	verbOptions = regexp.MustCompile(`%[-+# 0-9.*\[\]]*`)
	digits      = regexp.MustCompile(`[0-9]+`)
)

// builders returns the template functions that make strings, text/template's own included, each with a bound.
// The cap on output does not see a string that is only kept in a variable, and doubled in a loop.
func (m *meter) builders() template.FuncMap {
	return template.FuncMap{
		"printf":   m.printf,
		"print":    m.bounded(fmt.Sprint),
		"println":  m.bounded(fmt.Sprintln),
		"html":     m.bounded(template.HTMLEscaper),
		"js":       m.bounded(template.JSEscaper),
		"urlquery": m.bounded(template.URLQueryEscaper),
		"hostport": func(host string, port int) (string, error) { return m.built(hostport(host, port), nil) },
		"quote":    func(text string) (string, error) { return m.built(quote(text)) },
	}
}

// bounded wraps a function whose result is at most a few times as long as its arguments.
func (m *meter) bounded(build func(...any) string) func(...any) (string, error) {
	return func(args ...any) (string, error) {
		if _, err := m.measure(args); err != nil {
			return "", err
		}
		return m.built(build(args...), nil)
	}
}

// built checks and charges for a string that a function has made, or passes that function's error on.
func (m *meter) built(text string, err error) (string, error) {
	m.longest = max(m.longest, len(text))
	switch {
	case err != nil:
		return "", err
	case len(text) > MaxOutput:
		return "", errBigString
	}
	return text, m.spend(len(text) / bytesPerStep)
}

// argumentSize has the largest measures among a function's arguments.
type argumentSize struct {
	// length is that of an argument when it is printed.
	length int
	// parts is at least the number of fields and items in an argument. A width pads each of them.
	parts int
	// number is the magnitude of an integer argument, which a * in a format takes as a width.
	number int
}

// measure sizes up a function's arguments, and fails if they print as more than MaxOutput together.
func (m *meter) measure(args []any) (argumentSize, error) {
	size := argumentSize{parts: 2} // a complex number has two
	total := 0
	for _, arg := range args {
		text, isString := arg.(string)
		if !isString {
			text = fmt.Sprint(arg)
			if err := m.spend(len(text) / textPerStep); err != nil {
				return size, err
			}
		}
		total += len(text)
		if total > MaxOutput {
			return size, errBigString
		}
		size.length = max(size.length, len(text))
		value := reflect.ValueOf(arg)
		switch kind := value.Kind(); {
		case kind == reflect.Struct || kind == reflect.Slice || kind == reflect.Map:
			size.parts = max(size.parts, len(text))
		case value.CanInt():
			magnitude := max(value.Int(), -value.Int())
			size.number = max(size.number, int(min(magnitude, maxFormatted)))
		}
	}
	return size, nil
}

// printf is fmt.Sprintf, but refuses beforehand a call that could take too much memory.
func (m *meter) printf(format string, args ...any) (string, error) {
	size, err := m.measure(args)
	if err != nil {
		return "", err
	}
	// Going through a format costs about a step for each byte, even if it prints nothing.
	if err := m.spend(len(format)); err != nil {
		return "", err
	}
	if mayOverflow(format, size) {
		return "", errBigString
	}
	return m.built(fmt.Sprintf(format, args...), nil)
}

// mayOverflow reports whether a format could add more than maxFormatted bytes to arguments of that size.
func mayOverflow(format string, size argumentSize) bool {
	added := 0
	for _, options := range verbOptions.FindAllString(format, -1) {
		width := strings.Count(options, "*") * size.number
		for _, number := range digits.FindAllString(options, -1) {
			n, _ := strconv.Atoi(number) // one that is too large comes back as the largest
			width += min(n, maxFormatted)
		}
		added += min(width, maxFormatted) * size.parts
		// An index, as in %[1]s, may print an argument again.
		if strings.Contains(options, "[") {
			added += size.length
		}
		if added > maxFormatted {
			return true
		}
	}
	return false
}
