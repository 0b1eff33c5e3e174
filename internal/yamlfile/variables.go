package yamlfile

import (
	"crypto/rand"
	"encoding/hex"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v4"

	"github.com/orchd/orchd/internal/words"
)

// Variables are the values of ${var.NAME}. With none at all, such text is left as it is. $${var.NAME} is the text itself.
//
// A value goes into a file only once that is parsed, so no quote, colon or line break in it can change the file's structure.
// Until then, a reference is hidden, since YAML would take its braces for a map.
type Variables map[string]string

// docs/limits.md lists these.
const (
	maxVariables    = 1000
	maxVariableText = 16 << 20
)

// A hidden reference is its name in hex, which means nothing to YAML, between these. No file can have the first by chance.
var opening, closing = "\ue000" + rand.Text(), "\ue001"

var (
	variableName    = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_-]{0,127}$`)
	reference       = regexp.MustCompile(`(\$?)\$\{var\.([^{}\n]*)\}`)
	hiddenReference = regexp.MustCompile(`(\$?)` + opening + `([0-9a-f]*)` + closing)
)

// Check refuses a name that is malformed, and too many.
func (v Variables) Check() error {
	if len(v) > maxVariables {
		return fmt.Errorf("there are %d variables, and the limit is %d", len(v), maxVariables)
	}
	for _, name := range slices.Sorted(maps.Keys(v)) {
		if !variableName.MatchString(name) {
			return fmt.Errorf("%q is not a variable's name: use letters, digits, '_' and '-'", Clip(name))
		}
	}
	return nil
}

// Expand replaces the references in a text that is not YAML, and charges what that adds to the batch.
func (b *Batch) Expand(text string) (string, error) {
	return b.replace(reference, text, func(name string) string { return name })
}

func (b *Batch) hideReferences(text string) string {
	if b.Variables == nil {
		return text
	}
	return reference.ReplaceAllStringFunc(text, func(found string) string {
		parts := reference.FindStringSubmatch(found)
		return parts[1] + opening + hex.EncodeToString([]byte(parts[2])) + closing
	})
}

func revealName(hidden string) string {
	name, _ := hex.DecodeString(hidden) // hideReferences wrote it
	return string(name)
}

func (b *Batch) replace(references *regexp.Regexp, text string, nameOf func(string) string) (replaced string, err error) {
	if b.Variables == nil {
		return text, nil
	}
	return references.ReplaceAllStringFunc(text, func(found string) string {
		parts := references.FindStringSubmatch(found)
		escaped, name := parts[1] != "", nameOf(parts[2])
		value, given := b.Variables[name]
		b.variableText += len(value)
		switch {
		case err != nil:
		case escaped:
			return "${var." + name + "}"
		case !given:
			hint := words.DidYouMean(Clip(name), slices.Sorted(maps.Keys(b.Variables)))
			err = fmt.Errorf("variable %q%s has no value; give it with --var or --var-file", name, hint)
		case b.variableText > maxVariableText:
			err = fmt.Errorf("the variables expand to more than the limit of %d MiB", maxVariableText>>20)
		default:
			return value
		}
		return ""
	}), err
}

// fillIn replaces the hidden references in every value below a node, and reports whether all of them had one.
func (f *File) fillIn(node *yaml.Node) (complete bool) {
	complete = true
	if node.Kind == yaml.ScalarNode {
		var err error
		if node.Value, err = f.batch.replace(hiddenReference, node.Value, revealName); err != nil {
			f.fail(node.Line, err.Error())
			complete = false
		}
	}
	for _, child := range node.Content {
		complete = f.fillIn(child) && complete
	}
	return complete
}
