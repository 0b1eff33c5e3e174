package tmpl

import (
	"errors"
	"reflect"
	"regexp"
	"strings"

	"github.com/orchd/orchd/internal/words"
)

var (
	noise           = regexp.MustCompile(`^template: :(\d+)(?::\d+)?: (?:executing "" at )?`)
	unknownField    = regexp.MustCompile(`can't evaluate field (\w+) in type \*?tmpl\.(\w+)`)
	unknownFunction = regexp.MustCompile(`function "(\w+)" not defined`)

	functionNames = []string{"members", "ready", "secret", "hostport", "quote", "index", "len", "print", "printf", "slice", "urlquery"}
)

// renderError reads well, and still matches its cause.
type renderError struct {
	text  string
	cause error
}

func (e *renderError) Error() string { return e.text }
func (e *renderError) Unwrap() error { return e.cause }

// explain rewords an error from the template whose text is source.
func explain(err error, source string) error {
	if limit, ok := errors.AsType[limitError](err); ok {
		return limit
	}
	where := ""
	if strings.Contains(strings.TrimSpace(source), "\n") {
		where = "line $1 of the template: "
	}
	text := noise.ReplaceAllString(err.Error(), where)
	if match := unknownFunction.FindStringSubmatch(text); match != nil {
		if match[1] == "secret" {
			return ErrSecretExposed
		}
		text += words.DidYouMean(match[1], functionNames)
	}
	if match := unknownField.FindStringSubmatch(text); match != nil {
		known := fieldsOf(match[2])
		text = strings.Replace(text, match[0], "there is no "+match[1]+words.DidYouMean(match[1], known)+"; the keys are "+strings.Join(known, ", "), 1)
	}
	if strings.Contains(text, "bad character U+002D") {
		text += `; write a key with a dash as (index .Ports "a-b")`
	}
	return &renderError{text, err}
}

func fieldsOf(typeName string) (names []string) {
	for _, sample := range []reflect.Type{reflect.TypeFor[Data](), reflect.TypeFor[Member](), reflect.TypeFor[Host]()} {
		for _, field := range reflect.VisibleFields(sample) {
			if sample.Name() == typeName && !field.Anonymous {
				names = append(names, field.Name)
			}
		}
	}
	return names
}
