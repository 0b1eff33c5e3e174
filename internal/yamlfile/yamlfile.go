// Package yamlfile reads YAML as people save it, and reports every mistake with its line.
package yamlfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"

	"go.yaml.in/yaml/v4"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/orchd/orchd/internal/suggest"
)

// File is a parsed file, and the mistakes found in it so far.
type File struct {
	name     string
	problems []problem
}

type problem struct {
	line int
	text string
}

// Node is one value in a File. Reading it as the wrong kind records a mistake and gives the zero value.
type Node struct {
	file *File
	node *yaml.Node
	// path names it in messages: "placement.count".
	path string
}

// Fields has a reader for each key that a mapping may have.
type Fields map[string]func(Node)

// Parse returns the documents that are not empty. It takes UTF-8 and, with a byte order mark, UTF-16.
func Parse(name string, data []byte) (*File, []Node) {
	f := &File{name: name}
	decoder := yaml.NewDecoder(transform.NewReader(bytes.NewReader(data), unicode.BOMOverride(transform.Nop)))
	var documents []Node
	for {
		var document yaml.Node
		err := decoder.Decode(&document)
		if syntax, ok := errors.AsType[*yaml.LoadError](err); ok {
			f.problems = append(f.problems, problem{syntax.Mark.Line, "not valid YAML: " + syntax.Message})
		} else if err != nil && !errors.Is(err, io.EOF) {
			f.problems = append(f.problems, problem{0, err.Error()})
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
	for _, p := range slices.Compact(f.problems) {
		if p.line == 0 {
			errs = append(errs, fmt.Errorf("%s: %s", f.name, p.text))
		} else {
			errs = append(errs, fmt.Errorf("%s:%d: %s", f.name, p.line, p.text))
		}
	}
	return errors.Join(errs...)
}

func (n Node) at(node *yaml.Node, path string) Node {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	return Node{file: n.file, node: node, path: path}
}

// Failf records a mistake at this value.
func (n Node) Failf(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	if n.path != "" {
		text = n.path + ": " + text
	}
	n.file.problems = append(n.file.problems, problem{n.node.Line, text})
}

// IsNull reports whether the value is left empty.
func (n Node) IsNull() bool { return n.node.Kind == yaml.ScalarNode && n.node.ShortTag() == "!!null" }

// String returns a scalar as it was typed, so that 1.10 stays 1.10.
func (n Node) String() string {
	if n.node.Kind != yaml.ScalarNode {
		n.Failf("expected a single value, not a list or a map; put text that starts with { or [ in quotes")
	}
	if n.IsNull() {
		return ""
	}
	return n.node.Value
}

// Items returns a list's values. Anything else counts as a list of one.
func (n Node) Items() []Node {
	if n.node.Kind != yaml.SequenceNode {
		return []Node{n}
	}
	var items []Node
	for _, item := range n.node.Content {
		items = append(items, n.at(item, n.path))
	}
	return items
}

// Strings returns the Items as text.
func (n Node) Strings() []string {
	var texts []string
	for _, item := range n.Items() {
		texts = append(texts, item.String())
	}
	return texts
}

// Map reads a mapping with known keys. A key that is left empty counts as not given.
func (n Node) Map(fields Fields) {
	n.Each(func(key, value Node) {
		if read, known := fields[key.String()]; !known {
			key.Failf("unknown key %q%s", key.String(), suggest.DidYouMean(key.String(), slices.Sorted(maps.Keys(fields))))
		} else if !value.IsNull() {
			read(value)
		}
	})
}

// Each visits a mapping's entries.
func (n Node) Each(visit func(key, value Node)) {
	if n.node.Kind != yaml.MappingNode {
		n.Failf("expected keys with values")
		return
	}
	seen := map[string]int{}
	for entry := range slices.Chunk(n.node.Content, 2) {
		key := n.at(entry[0], n.path)
		name := key.String()
		if line, twice := seen[name]; twice {
			key.Failf("key %q is given twice, first on line %d", name, line)
			continue
		}
		seen[name] = key.node.Line
		if n.path != "" {
			name = n.path + "." + name
		}
		visit(key, n.at(entry[1], name))
	}
}
