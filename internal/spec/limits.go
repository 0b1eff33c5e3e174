package spec

import (
	"fmt"
	"regexp/syntax"
)

const (
	maxPattern  = 1024
	maxSelector = 4096
	// maxRegexSteps bounds what a regular expression compiles to, which each plan runs on each host.
	maxRegexSteps = 4000
)

// Validate is for a pattern that is being given. Compile has no limits, so that a stored one keeps working.
func (h HostPattern) Validate() error {
	if len(h.Pattern) > maxPattern {
		return fmt.Errorf("the host pattern is over the limit of %d bytes", maxPattern)
	}
	if parsed, err := syntax.Parse(h.Pattern, syntax.Perl); err == nil && h.Type == Regex {
		if program, err := syntax.Compile(parsed.Simplify()); err == nil && len(program.Inst) > maxRegexSteps {
			return fmt.Errorf("host pattern %q repeats too much: the limit is %d steps", h.Pattern, maxRegexSteps)
		}
	}
	_, err := h.Compile()
	return err
}

// ValidateSelector is for a selector that is being given.
func ValidateSelector(text string) error {
	if len(text) > maxSelector {
		return fmt.Errorf("the selector is over the limit of %d bytes", maxSelector)
	}
	_, err := CompileSelector(text)
	return err
}
