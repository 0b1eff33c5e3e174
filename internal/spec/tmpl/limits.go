package tmpl

import "fmt"

// MaxOutput bounds what one template may produce, and each string that it builds on the way.
const MaxOutput = 1 << 20

// MaxSteps bounds the work of one template. A step is about one word of it, run once.
//
// Work is counted, and not timed, because a template is rendered again whenever its daemon is described. With a
// deadline, one that apply accepted could fail later on a busy server, and simulate could disagree with apply.
const MaxSteps = 4_000_000

const (
	maxVariables = 1000
	// maxDepth keeps the stack small: Go cannot recover from its overflow.
	maxDepth = 2000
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
)

// Budget bounds the steps of several templates together.
type Budget struct {
	Limit int
	Spent int
}

// Exhausted reports whether the next step would be refused. A nil Budget never is.
func (b *Budget) Exhausted() bool { return b != nil && b.Spent > b.Limit }
