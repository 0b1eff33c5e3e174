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

// lineOverMaxEntries returns the line at which a document passes maxEntries, or 0 if none does.
//
// No other cap can do this. The parser builds a whole document before any value can be counted, and takes about 1 KiB
// for each, so 2 MiB of "a," needs 1 GiB. A cap on size that low would refuse a spec with a few large files.
// So entries are counted beforehand by the marks that could start one, even inside text, which errs on the high side.
func lineOverMaxEntries(text string) int {
	blank := func(i int) bool { return i >= len(text) || text[i] <= ' ' || text[i] > '~' }
	entries := 0
	// counted is set after a { or a comma, so that the colon of the same entry does not count again.
	counted := false
	for i := range len(text) {
		switch c := text[i]; {
		case c == '\n' && startsDocument(text[i+1:]):
			entries = 0
			counted = false
		case c == ':' && counted:
			counted = false
		case c == '{' || c == ',':
			entries++
			counted = true
		case c == '[' || c == '#', (c == '-' || c == '?' || c == ':') && blank(i+1):
			entries++
			counted = false
		}
		if entries > maxEntries {
			return 1 + strings.Count(text[:i], "\n")
		}
	}
	return 0
}

// startsDocument reports whether the text starts with YAML's "---" marker.
func startsDocument(text string) bool {
	rest, found := strings.CutPrefix(text, "---")
	return found && (rest == "" || rest[0] <= ' ')
}

// size is how many values and bytes of text a node has, with its aliases expanded.
type size struct{ values, text int }

// measure charges a node to the batch, and stops the reading if that passes a limit.
// Reading a node that is within the limits takes bounded work, however its aliases nest.
func (f *File) measure(node *yaml.Node) (total size) {
	total = size{1, len(node.Value)}
	f.batch.values++
	if node.Kind == yaml.AliasNode {
		var whole bool
		total, whole = f.anchors[node.Alias]
		if !whole {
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
