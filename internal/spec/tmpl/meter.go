package tmpl

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/template"
	"text/template/parse"
)

// One word of a template can cost far more than another. Each weight below covers work
// with which a template could run for seconds or minutes, while within every cap on size, depth and output.
const (
	// stepsPerBody is for entering the body of a range, if or with, even an empty one.
	stepsPerBody = 8
	// stepsPerParse is for setting a template up, which a Budget may see many thousand times.
	stepsPerParse = 100
	// bytesPerStep is for output, and for strings that are built and never printed.
	bytesPerStep = 32
	// textPerStep is for bytes that are parsed, or formatted by reflection.
	textPerStep = 4
	// comparedPerStep is for eq, lt and the like, which may read all of the longest string at any step.
	comparedPerStep = 32 << 10
	// variablesPerStep is for finding a variable, which text/template does by going through them all.
	variablesPerStep = 50
)

var declaration = regexp.MustCompile(`\$[\pL\p{Nd}_]*\s*:=`)

// meter counts the steps of one run of a template, and collects its output.
//
// text/template cannot be cancelled, and a loop that prints nothing never reaches its writer.
// So attach puts calls to the meter into the template itself, and an error from one of them ends the run.
type meter struct {
	// shared is charged too, unless it is nil.
	shared *Budget
	steps  int
	depth  int
	// longest is the length of the longest string so far, the template's own text included.
	longest int
	// variables is how many the template declares.
	variables int
	out       strings.Builder
}

// spend charges steps, and fails once the template or the shared budget is over its limit.
func (m *meter) spend(steps int) error {
	m.steps += steps
	if m.shared != nil {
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

// restart readies the meter for another run of the same template. The shared budget stays spent.
func (m *meter) restart() {
	m.steps = 0
	m.depth = 0
	m.out.Reset()
}

func (m *meter) Write(p []byte) (int, error) {
	if m.out.Len()+len(p) > MaxOutput {
		return 0, errTooLong
	}
	if err := m.spend(len(p) / bytesPerStep); err != nil {
		return 0, err
	}
	return m.out.Write(p)
}

// admit checks a template's text and charges for parsing it. Call it before the text is parsed.
func (m *meter) admit(text string) error {
	m.variables = len(declaration.FindAllStringIndex(text, maxVariables+1))
	if m.variables > maxVariables {
		return errVariables
	}
	m.longest = len(text)
	return m.spend(stepsPerParse + len(text)/textPerStep)
}

// attach has every body report its steps as it starts, and every template its depth as it starts and ends.
// The text was parsed before the function "meter" was defined, so it cannot call that itself.
func (m *meter) attach(t *template.Template) {
	t.Funcs(template.FuncMap{"meter": m.report})
	for _, defined := range t.Templates() {
		_, depth := instrument(defined.Root)
		enter := meterCall(0, depth)
		leave := meterCall(0, -depth)
		defined.Root.Nodes = slices.Concat([]parse.Node{enter}, defined.Root.Nodes, []parse.Node{leave})
	}
}

// report is the template function "meter". It prints nothing.
func (m *meter) report(steps, depthChange int) (string, error) {
	m.depth += depthChange
	if m.depth > maxDepth {
		return "", errTooDeep
	}
	weight := 1 + m.longest/comparedPerStep + m.variables/variablesPerStep
	return "", m.spend(steps * weight)
}

// instrument puts a meterCall at the start of each body in the node.
// It returns the node's depth, and its steps without those of the bodies, which report their own.
func instrument(node parse.Node) (steps, depth int) {
	for _, child := range children(node) {
		childSteps, childDepth := instrument(child)
		steps += childSteps
		depth = max(depth, childDepth)
	}
	if body, ok := node.(*parse.ListNode); ok {
		body.Nodes = append([]parse.Node{meterCall(steps+stepsPerBody, 0)}, body.Nodes...)
		return 0, depth + 1
	}
	return steps + 1, depth + 1
}

// meterCall is the parsed form of {{meter STEPS DEPTH_CHANGE}}.
func meterCall(steps, depthChange int) parse.Node {
	args := []parse.Node{parse.NewIdentifier("meter")}
	for _, n := range []int{steps, depthChange} {
		args = append(args, &parse.NumberNode{NodeType: parse.NodeNumber, IsInt: true, Int64: int64(n), Text: strconv.Itoa(n)})
	}
	command := &parse.CommandNode{NodeType: parse.NodeCommand, Args: args}
	pipe := &parse.PipeNode{NodeType: parse.NodePipe, Cmds: []*parse.CommandNode{command}}
	return &parse.ActionNode{NodeType: parse.NodeAction, Pipe: pipe}
}
