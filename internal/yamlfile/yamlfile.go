// Package yamlfile reads YAML as people save it, and reports every mistake with its line.
package yamlfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	aliasAllowance = 4 << 20
	maxMergeDepth  = 20
	maxProblems    = 100
)

// File is a parsed file, and the mistakes found in it so far.
type File struct {
	name     string
	problems []problem
	// budget is how many more values may be read. It bounds what aliases can blow a file up to.
	budget int
}

type problem struct {
	line int
	text string
}

// Parse returns the documents that are not empty. It takes UTF-8 and, with a byte order mark, UTF-16.
func Parse(name string, data []byte) (*File, []Node) {
	f := &File{name: name, budget: aliasAllowance + 20*len(data)}
	// Files that were joined with cat each bring their own mark.
	text := strings.ReplaceAll(ToUTF8(data), "\n\ufeff", "\n")
	if !utf8.ValidString(text) {
		line := 1 + slices.IndexFunc(strings.Split(text, "\n"), func(line string) bool { return !utf8.ValidString(line) })
		f.problems = []problem{{line, "it is not UTF-8; save the file in that encoding"}}
		return f, nil
	}
	if json.Valid([]byte(text)) {
		text = jsonAsYAML(text)
	}
	decoder := yaml.NewDecoder(strings.NewReader(text))
	var documents []Node
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		if syntax, ok := errors.AsType[*yaml.LoadError](err); ok {
			f.problems = append(f.problems, problem{syntax.Mark.Line, "not valid YAML: " + syntax.Message + hint(text, syntax.Mark.Line)})
		} else if err != nil && !errors.Is(err, io.EOF) {
			f.Failf("%v", err)
		}
		if err != nil {
			return f, documents
		}
		for _, root := range document.Content {
			if node := (Node{file: f}).at(root, ""); !node.IsNull() {
				documents = append(documents, node)
			}
		}
	}
}

// hint names a cause of a syntax error that is hard to see. The parser may notice it one line late.
func hint(text string, line int) string {
	lines := strings.Split(text, "\n")
	for n := min(line, len(lines)); n > max(line-2, 0); n-- {
		switch start := strings.TrimLeft(lines[n-1], " "); {
		case strings.HasPrefix(start, "\t"):
			return fmt.Sprintf("; line %d is indented with a tab, so use spaces", n)
		case strings.ContainsRune(start, '\u00a0'):
			return fmt.Sprintf("; line %d has a no-break space, so type a plain one", n)
		case strings.HasPrefix(start, "```"):
			return fmt.Sprintf("; line %d is a Markdown fence, so delete it", n)
		}
	}
	return ""
}

// ReadSettings reads a file that holds one mapping.
func ReadSettings(path string, fields Fields) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	file, documents := Parse(path, data)
	for i, document := range documents {
		if i > 0 {
			document.Failf("only one document is expected")
			break
		}
		document.Map(fields)
	}
	return file.Err()
}

// Err lists the mistakes in order of line.
func (f *File) Err() error {
	slices.SortStableFunc(f.problems, func(a, b problem) int { return a.line - b.line })
	var errs []error
	// A value may have been read more than once.
	seen := map[problem]bool{}
	f.problems = slices.DeleteFunc(f.problems, func(p problem) (again bool) {
		again, seen[p] = seen[p], true
		return again
	})
	for i, p := range f.problems {
		if i == maxProblems {
			errs = append(errs, fmt.Errorf("%s: and %d more", f.name, len(f.problems)-i))
			break
		}
		if p.line == 0 {
			errs = append(errs, fmt.Errorf("%s: %s", f.name, p.text))
		} else {
			errs = append(errs, fmt.Errorf("%s:%d: %s", f.name, p.line, p.text))
		}
	}
	return errors.Join(errs...)
}

// Failf records a mistake that belongs to no line.
func (f *File) Failf(format string, args ...any) {
	f.problems = append(f.problems, problem{0, fmt.Sprintf(format, args...)})
}

// ToUTF8 returns a file's text without its byte order mark.
func ToUTF8(data []byte) string {
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data) // it does not fail on what is malformed
	return string(text)
}
