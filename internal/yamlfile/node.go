package yamlfile

import (
	"encoding"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/orchd/orchd/internal/words"
)

// Node is one value in a File. Reading it as the wrong kind records a mistake and gives the zero value.
type Node struct {
	file *File
	node *yaml.Node
	// path names it in messages: "placement.count".
	path string
}

// Fields has a reader for each key that a mapping may have.
type Fields map[string]func(Node)

func (n Node) at(node *yaml.Node, path string) Node {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	if n.file.batch.stopped {
		node = &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!null"}
	}
	return Node{file: n.file, node: node, path: path}
}

// Position is FILE:LINE.
func (n Node) Position() string { return fmt.Sprintf("%s:%d", n.file.name, n.node.Line) }

// Failf records a mistake at this value.
func (n Node) Failf(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	if n.path != "" {
		text = n.path + ": " + text
	}
	n.file.fail(n.node.Line, text)
}

// Stopf records that a limit has been passed at this value. Every value after it reads as empty.
func (n Node) Stopf(format string, args ...any) { n.file.stop(n.node.Line, format, args...) }

// Stopped reports whether a limit has ended the reading.
func (n Node) Stopped() bool { return n.file.batch.stopped }

// Len is the number of items in a list, or of keys in a map with those that it merges in.
func (n Node) Len() (count int) {
	if !n.IsMap() {
		return len(n.node.Content)
	}
	n.Each(func(_, _ Node) { count++ })
	return count
}

// Check records an error, or each of those that it joins.
func (n Node) Check(err error) {
	if err != nil {
		for line := range strings.Lines(err.Error()) {
			n.Failf("%s", strings.TrimSpace(line))
		}
	}
}

// IsNull reports whether the value is left empty.
func (n Node) IsNull() bool { return n.IsScalar() && n.node.ShortTag() == "!!null" }

// IsScalar reports whether the value is neither a list nor a map.
func (n Node) IsScalar() bool { return n.node.Kind == yaml.ScalarNode }

// IsMap reports whether the value has keys.
func (n Node) IsMap() bool { return n.node.Kind == yaml.MappingNode }

// String returns a scalar as it was typed, so that 1.10 stays 1.10. It is empty for a null.
func (n Node) String() string {
	if n.IsNull() {
		return ""
	}
	return n.Literal()
}

// Literal is String for a place where ~ and null are words like any other.
func (n Node) Literal() string {
	if !n.IsScalar() {
		n.Failf("expected a single value, not a list or a map; put text that starts with { or [ in quotes")
	} else if n.node.Style&yaml.TaggedStyle != 0 && !slices.Contains([]string{"!!str", "!!int", "!!bool", "!!float", "!!null"}, n.node.ShortTag()) {
		n.Failf("the tag %s is not supported; put text that starts with ! in quotes", n.node.Tag)
	}
	return n.node.Value
}

// Int returns a whole number within the bounds, whether or not it is in quotes.
func (n Node) Int(least, most int) int {
	number, err := strconv.Atoi(strings.TrimSpace(n.String()))
	if n.IsScalar() && (err != nil || number < least || number > most) {
		n.Failf("%q is not a whole number from %d to %d", n.node.Value, least, most)
		return least
	}
	return number
}

// Bool also takes yes, no, on and off, as older YAML does.
func (n Node) Bool() bool {
	text := strings.ToLower(strings.TrimSpace(n.String()))
	value := slices.Contains([]string{"true", "yes", "on"}, text)
	if n.IsScalar() && !value && !slices.Contains([]string{"false", "no", "off"}, text) {
		n.Failf("%q is neither true nor false", n.node.Value)
	}
	return value
}

// Text reads a scalar with into's UnmarshalText, and records its error as a mistake.
func (n Node) Text(into encoding.TextUnmarshaler) {
	if text := n.String(); n.IsScalar() {
		n.Check(into.UnmarshalText([]byte(strings.TrimSpace(text))))
	}
}

// OneOf returns a scalar that has to be among the choices.
func (n Node) OneOf(choices ...string) string {
	text := n.String()
	if n.IsScalar() && !slices.Contains(choices, text) {
		n.Failf("%q%s is not one of %s", text, words.DidYouMean(Clip(text), choices), strings.Join(choices, ", "))
	}
	return text
}

// Items returns a list's values. Anything else counts as a list of one.
func (n Node) Items() []Node {
	if n.node.Kind != yaml.SequenceNode {
		return []Node{n}
	}
	items := make([]Node, 0, len(n.node.Content))
	for _, item := range n.node.Content {
		items = append(items, n.at(item, n.path))
	}
	return items
}

// Map reads a mapping with known keys. A key that is left empty counts as not given.
func (n Node) Map(fields Fields) {
	n.Each(func(key, value Node) {
		if read, known := fields[key.String()]; !known {
			key.Failf("unknown key %q%s", key.String(), words.DidYouMean(key.String(), slices.Sorted(maps.Keys(fields))))
		} else if !value.IsNull() {
			read(value)
		}
	})
}

// Get returns the value of a key, if this is a mapping that has one.
func (n Node) Get(name string) (found Node, ok bool) {
	if n.IsMap() {
		n.Each(func(key, value Node) {
			if key.node.Value == name && !value.IsNull() {
				found, ok = value, true
			}
		})
	}
	return found, ok
}

// Each visits a mapping's entries, and then those that it merges in with "<<" and does not override.
func (n Node) Each(visit func(key, value Node)) { n.each(visit, map[string]bool{}, 0) }

func (n Node) each(visit func(key, value Node), overridden map[string]bool, depth int) {
	switch {
	case n.Stopped():
		return
	case !n.IsMap():
		n.Failf("expected keys with values")
		return
	case depth > maxMergeDepth:
		n.Failf("it merges more than the limit of %d maps in a chain", maxMergeDepth)
		return
	}
	lines := map[string]int{}
	var merged []Node
	for entry := range slices.Chunk(n.node.Content, 2) {
		key := n.at(entry[0], n.path)
		if key.node.ShortTag() == "!!merge" {
			merged = append(merged, n.at(entry[1], n.path).Items()...)
			continue
		}
		name := key.Literal()
		if n.Stopped() {
			return
		}
		if line, twice := lines[name]; twice {
			key.Failf("key %q is given twice, first on line %d", name, line)
			continue
		}
		lines[name] = key.node.Line
		if !overridden[name] {
			overridden[name] = true
			visit(key, n.at(entry[1], strings.TrimPrefix(n.path+"."+name, ".")))
		}
	}
	for _, source := range merged {
		source.each(visit, overridden, depth+1)
	}
}
