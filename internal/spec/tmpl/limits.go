package tmpl

import (
	"fmt"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"text/template"
	"text/template/parse"
)

// MaxOutput bounds what one template may produce, and each string that it builds on the way.
const MaxOutput = 1 << 20

// MaxSteps bounds the work of one template. A step is about one word of it, run once.
const MaxSteps = 4_000_000

const (
	maxVariables = 1000
	// maxDepth keeps the stack small: Go cannot recover from its overflow.
	maxDepth = 2000
	// maxFormatted bounds the worst case of one printf, which is known before it runs.
	maxFormatted = 8 * MaxOutput

	// What other work counts as.
	stepsPerBody     = 8
	stepsPerParse    = 100
	bytesPerStep     = 32
	comparedPerStep  = 32 << 10
	variablesPerStep = 50
	textPerStep      = 4
)

// limitError is reported without its place in the template, which would be that of the meter's own calls.
type limitError string

func (e limitError) Error() string { return string(e) }

var (
	errTooLong   = limitError(fmt.Sprintf("the result is over %d MiB; use an artifact", MaxOutput>>20))
	errBigString = limitError(fmt.Sprintf("it builds a string that could be over the limit of %d MiB", MaxOutput>>20))
	errEndless   = limitError(fmt.Sprintf("it loops too often: the limit is %d steps", MaxSteps))
	errTooDeep   = limitError(fmt.Sprintf("it nests, or calls itself, deeper than the limit of %d", maxDepth))
	errVariables = limitError(fmt.Sprintf("it declares more than the limit of %d variables", maxVariables))

	declaration = regexp.MustCompile(`\$[\pL\p{Nd}_]*\s*:=`)
	// verbOptions is what stands between a % and its verb.
	verbOptions = regexp.MustCompile(`%[-+# 0-9.*\[\]]*`)
	digits      = regexp.MustCompile(`[0-9]+`)
)

// Budget bounds the steps of several templates together.
type Budget struct {
	Limit int
	Spent int
}

// Exhausted reports whether the next step would be refused.
func (b *Budget) Exhausted() bool { return b != nil && b.Spent > b.Limit }

// meter watches one run of a template, and is its output.
type meter struct {
	shared       *Budget
	steps, depth int
	// Comparing long strings and finding one of many variables make every step dearer.
	longest, variables int
	out                strings.Builder
}

func (m *meter) spend(steps int) error {
	if m.steps += steps; m.shared != nil {
		m.shared.Spent += steps
	}
	switch {
	case m.steps > MaxSteps:
		return errEndless
	case m.shared.Exhausted():
		return limitError(fmt.Sprintf("the templates together take more than the limit of %d steps", m.shared.Limit))
	}
	return nil
}

// restart is for another run of the same template.
func (m *meter) restart() { m.steps, m.depth, m.out = 0, 0, strings.Builder{} }

func (m *meter) Write(p []byte) (int, error) {
	if m.out.Len()+len(p) > MaxOutput {
		return 0, errTooLong
	}
	if err := m.spend(len(p) / bytesPerStep); err != nil {
		return 0, err
	}
	return m.out.Write(p)
}

// admit is for a template's text, before it is parsed.
func (m *meter) admit(text string) error {
	if m.variables = len(declaration.FindAllStringIndex(text, maxVariables+1)); m.variables > maxVariables {
		return errVariables
	}
	m.longest = len(text)
	return m.spend(stepsPerParse + len(text)/textPerStep)
}

// attach has every body report its steps as it starts, and every template its depth, so that a loop that prints
// nothing still ends. The text has been parsed without the function that they call, so it cannot call that itself.
func (m *meter) attach(t *template.Template) {
	t.Funcs(template.FuncMap{"meter": func(steps, depth int) (string, error) {
		if m.depth += depth; m.depth > maxDepth {
			return "", errTooDeep
		}
		return "", m.spend(steps * (1 + m.longest/comparedPerStep + m.variables/variablesPerStep))
	}})
	for _, defined := range t.Templates() {
		_, depth := instrument(defined.Root)
		defined.Root.Nodes = append(append([]parse.Node{meterCall(0, depth)}, defined.Root.Nodes...), meterCall(0, -depth))
	}
}

// instrument returns the steps of a node, without those of the bodies in it, and its depth.
func instrument(node parse.Node) (steps, depth int) {
	for _, child := range children(node) {
		s, d := instrument(child)
		steps, depth = steps+s, max(depth, d)
	}
	if list, ok := node.(*parse.ListNode); ok {
		list.Nodes = append([]parse.Node{meterCall(steps+stepsPerBody, 0)}, list.Nodes...)
		return 0, depth + 1
	}
	return steps + 1, depth + 1
}

func meterCall(steps, depth int) parse.Node {
	args := []parse.Node{parse.NewIdentifier("meter")}
	for _, n := range []int{steps, depth} {
		args = append(args, &parse.NumberNode{NodeType: parse.NodeNumber, IsInt: true, Int64: int64(n), Text: strconv.Itoa(n)})
	}
	return &parse.ActionNode{NodeType: parse.NodeAction, Pipe: &parse.PipeNode{
		NodeType: parse.NodePipe, Cmds: []*parse.CommandNode{{NodeType: parse.NodeCommand, Args: args}},
	}}
}

// builders are the functions that make strings, each with a bound.
func (m *meter) builders() template.FuncMap {
	funcs := template.FuncMap{
		"printf":   m.printf,
		"hostport": func(host string, port int) (string, error) { return m.built(hostport(host, port), nil) },
		"quote":    func(text string) (string, error) { return m.built(quote(text)) },
	}
	for name, build := range map[string]func(...any) string{
		"print": fmt.Sprint, "println": fmt.Sprintln, "html": template.HTMLEscaper, "js": template.JSEscaper, "urlquery": template.URLQueryEscaper,
	} {
		funcs[name] = func(args ...any) (string, error) {
			if _, _, err := m.weigh(args); err != nil {
				return "", err
			}
			return m.built(build(args...), nil)
		}
	}
	return funcs
}

func (m *meter) built(text string, err error) (string, error) {
	switch m.longest = max(m.longest, len(text)); {
	case err != nil:
		return "", err
	case len(text) > MaxOutput:
		return "", errBigString
	}
	return text, m.spend(len(text) / bytesPerStep)
}

// weigh returns the longest that an argument prints as, and the most parts that one may have, each of which a width pads.
func (m *meter) weigh(args []any) (longest, parts int, err error) {
	total := 0
	for _, arg := range args {
		text, plain := arg.(string)
		if !plain {
			text = fmt.Sprint(arg)
			if err := m.spend(len(text) / textPerStep); err != nil {
				return 0, 0, err
			}
		}
		if kind := reflect.ValueOf(arg).Kind(); kind == reflect.Struct || kind == reflect.Slice || kind == reflect.Map {
			parts = max(parts, len(text))
		}
		if total, longest = total+len(text), max(longest, len(text)); total > MaxOutput {
			return 0, 0, errBigString
		}
	}
	return longest, max(parts, 2), nil
}

// printf allows for a verb that repeats an argument, and for any width.
func (m *meter) printf(format string, args ...any) (string, error) {
	longest, parts, err := m.weigh(args)
	if err == nil {
		err = m.spend(len(format))
	}
	if err != nil {
		return "", err
	}
	widest := 0
	for _, arg := range args {
		if n := reflect.ValueOf(arg); n.CanInt() {
			widest = max(widest, int(min(max(n.Int(), -n.Int()), maxFormatted)))
		}
	}
	worst := 0
	for _, options := range verbOptions.FindAllString(format, -1) {
		width := strings.Count(options, "*") * widest
		for _, number := range digits.FindAllString(options, -1) {
			n, _ := strconv.Atoi(number) // one that is too large comes back as the largest
			width += min(n, maxFormatted)
		}
		if worst += min(width, maxFormatted) * parts; strings.Contains(options, "[") {
			worst += longest
		}
		if worst > maxFormatted {
			return "", errBigString
		}
	}
	return m.built(fmt.Sprintf(format, args...), nil)
}
