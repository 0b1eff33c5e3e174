package yamlfile

import (
	"fmt"
	"strings"

	"go.yaml.in/yaml/v4"
)

// docs/limits.md lists these.
const (
	maxDepth      = 64
	maxMergeDepth = 20
	maxEntries    = 750_000
	maxKeys       = 100_000
	maxKey        = 1 << 10
	maxScalar     = 1 << 20
	maxValues     = 3_000_000
	maxAliasText  = 16 << 20
	maxProblems   = 100
	maxMessage    = 600
)

// Clip shortens a message that quotes a long value. It keeps both ends, since the reason tends to come last.
func Clip(text string) string {
	if len(text) <= maxMessage {
		return text
	}
	return strings.ToValidUTF8(text[:maxMessage/2]+"…"+text[len(text)-maxMessage/2:], "")
}

func checkDepth(depth int, _ *yaml.DepthContext) error {
	if depth > maxDepth {
		return fmt.Errorf("it is nested deeper than the limit of %d", maxDepth)
	}
	return nil
}

// crowdedLine returns the line at which a document passes maxEntries, or 0. The parser holds a whole document, at
// hundreds of bytes a value, so entries are counted beforehand by the marks that could start one, even inside text.
func crowdedLine(text string) int {
	blank := func(i int) bool { return i >= len(text) || text[i] <= ' ' || text[i] > '~' }
	entries, keyed := 0, false
	for i := range len(text) {
		switch c := text[i]; {
		case c == '\n' && strings.HasPrefix(text[i+1:], "---") && (i+4 == len(text) || text[i+4] <= ' '):
			entries, keyed = 0, false
		case c == ':' && keyed:
			keyed = false
		case c == '{' || c == ',' || c == '[' || c == '#' || (c == '-' || c == '?' || c == ':') && blank(i+1):
			if entries, keyed = entries+1, c == '{' || c == ','; entries > maxEntries {
				return 1 + strings.Count(text[:i], "\n")
			}
		}
	}
	return 0
}

// size is that of a value with its aliases expanded.
type size struct{ values, text int }

// measure charges a value to the batch. Once it has passed, reading it takes bounded work.
func (f *File) measure(node *yaml.Node) (total size) {
	total = size{1, len(node.Value)}
	f.batch.values++
	if node.Kind == yaml.AliasNode {
		var whole bool
		if total, whole = f.anchors[node.Alias]; !whole {
			f.stop(node.Line, "an alias contains itself")
		}
		f.batch.values += total.values
		f.batch.aliasText += total.text
	}
	isMap := node.Kind == yaml.MappingNode
	switch {
	case f.batch.values > maxValues:
		f.stop(node.Line, "with their aliases expanded, the files are over the limit of %d values", maxValues)
	case f.batch.aliasText > maxAliasText:
		f.stop(node.Line, "the aliases expand to more than the limit of %d MiB", maxAliasText>>20)
	case len(node.Value) > maxScalar:
		f.stop(node.Line, "a value is over the limit of %d MiB; ship large files as artifacts", maxScalar>>20)
	case isMap && len(node.Content) > 2*maxKeys:
		f.stop(node.Line, "a map is over the limit of %d keys", maxKeys)
	}
	for i, child := range node.Content {
		if f.batch.stopped {
			break
		}
		part := f.measure(child)
		if isMap && i%2 == 0 && part.text > maxKey {
			f.stop(child.Line, "a key is over the limit of %d bytes", maxKey)
		}
		total = size{total.values + part.values, total.text + part.text}
	}
	if node.Anchor != "" {
		f.anchors[node] = total
	}
	return total
}
