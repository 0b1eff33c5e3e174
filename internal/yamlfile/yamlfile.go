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
	"go.yaml.in/yaml/v4/plugin/loaderlimits"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Batch reads files that share one allowance of values and mistakes. The zero value is ready.
type Batch struct {
	Variables Variables

	values, aliasText, variableText, problems int
	// stopped is set once a limit is passed. From then on nothing is read or recorded.
	stopped bool
}

// File is a parsed file, and the mistakes found in it so far.
type File struct {
	name     string
	batch    *Batch
	problems []problem
	// last is why the reading stopped, if it did so in this file.
	last    []problem
	anchors map[*yaml.Node]size
}

type problem struct {
	line int
	text string
}

// Parse returns the documents that are not empty. It takes UTF-8 and, with a byte order mark, UTF-16.
func Parse(name string, data []byte) (file *File, documents []Node) {
	file = new(Batch).Read(name, data, func(document Node) { documents = append(documents, document) })
	return file, documents
}

// Read is Parse for one document at a time, so that a file of many is never held whole.
func (b *Batch) Read(name string, data []byte, visit func(document Node)) *File {
	f := &File{name: Clip(name), batch: b, anchors: map[*yaml.Node]size{}}
	// Files that were joined with cat each bring their own byte order mark.
	text := strings.ReplaceAll(ToUTF8(data), "\n\ufeff", "\n")
	if !utf8.ValidString(text) {
		line := 1
		for content := range strings.Lines(text) {
			if !utf8.ValidString(content) {
				break
			}
			line++
		}
		f.fail(line, "it is not UTF-8; save the file in that encoding")
		return f
	}
	if line := lineOverMaxEntries(text); line > 0 {
		f.stop(line, "the document is over the limit of %d entries; split it with ---", maxEntries)
		return f
	}
	text = b.hideReferences(text)
	if line := lineOfJSONComment(text); line > 0 {
		f.fail(line, "this is a comment, which JSON does not have; delete it")
		return f
	}
	if json.Valid([]byte(text)) {
		text = jsonAsYAML(text)
	}
	f.load(text, visit)
	f.anchors = nil
	return f
}

func (f *File) load(text string, visit func(Node)) {
	depthLimit := yaml.WithPlugin(loaderlimits.New(loaderlimits.DepthFunc(checkDepth)))
	loader, err := yaml.NewLoader(strings.NewReader(text), yaml.WithV3Defaults(), depthLimit)
	for err == nil && !f.batch.stopped {
		var document yaml.Node
		err = loader.Load(&document)
		for _, root := range document.Content {
			// What a missing variable leaves would be reported as further mistakes.
			if f.batch.Variables != nil && !f.fillIn(root) {
				continue
			}
			f.measure(root)
			if node := (Node{file: f}).at(root, ""); !node.IsNull() {
				visit(node)
			}
		}
	}
	if syntax, ok := errors.AsType[*yaml.LoadError](err); ok {
		f.fail(syntax.Mark.Line, "not valid YAML: "+syntax.Message+hint(text, syntax.Mark.Line))
	} else if err != nil && !errors.Is(err, io.EOF) {
		f.Failf("%v", err)
	}
}

// hint names a cause of a syntax error that is hard to see. The parser may notice it one line late.
func hint(text string, line int) string {
	var lines [2]string
	count := 0
	for content := range strings.SplitSeq(text, "\n") {
		if count++; count > line {
			break
		}
		lines[count%2] = content
	}
	for n := min(line, count); n > max(line-2, 0); n-- {
		switch start := strings.TrimLeft(lines[n%2], " "); {
		case strings.HasPrefix(start, "\t"):
			return fmt.Sprintf("; line %d is indented with a tab, so use spaces", n)
		case strings.ContainsRune(start, '\u00a0'):
			return fmt.Sprintf("; line %d has a no-break space, so type a plain one", n)
		case strings.Contains(start, "${var."):
			return fmt.Sprintf("; line %d has a variable, so give --var or --var-file", n)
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
	for _, p := range slices.Concat(f.problems, f.last) {
		if p.line == 0 {
			errs = append(errs, fmt.Errorf("%s: %s", f.name, p.text))
		} else {
			errs = append(errs, fmt.Errorf("%s:%d: %s", f.name, p.line, p.text))
		}
	}
	return errors.Join(errs...)
}

// Failf records a mistake that belongs to no line.
func (f *File) Failf(format string, args ...any) { f.fail(0, fmt.Sprintf(format, args...)) }

// fail records a mistake once, though its value may be read more often.
func (f *File) fail(line int, text string) {
	if f.batch.Variables == nil && reference.MatchString(text) {
		text += "; give its variables with --var or --var-file"
	}
	switch p := (problem{line, Clip(text)}); {
	case f.batch.stopped || slices.Contains(f.problems, p):
	case f.batch.problems == maxProblems:
		f.stop(0, "and more; reading stops after %d mistakes", maxProblems)
	default:
		f.batch.problems++
		f.problems = append(f.problems, p)
	}
}

func (f *File) stop(line int, format string, args ...any) {
	if !f.batch.stopped {
		f.batch.stopped = true
		f.last = []problem{{line, Clip(fmt.Sprintf(format, args...))}}
	}
}

// ToUTF8 returns a file's text without its byte order mark.
func ToUTF8(data []byte) string {
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data) // it does not fail on what is malformed
	return string(text)
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// ToUnixText is ToUTF8 for a file that is read by the line: whichever line ends it has become Unix ones.
func ToUnixText(data []byte) string { return lineEnds.Replace(ToUTF8(data)) }
