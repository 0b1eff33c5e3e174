package specfile

import (
	"encoding"
	"slices"
	"strings"

	"github.com/orchd/orchd/internal/words"
	"github.com/orchd/orchd/internal/yamlfile"
)

// A field reads one key's value into place.
type field = func(yamlfile.Node)

func ignore(yamlfile.Node) {}

func text(into *string) field {
	return func(n yamlfile.Node) { *into = strings.TrimSpace(n.String()) }
}

// checked is text that has to pass a check.
func checked(into *string, check func(string) error) field {
	return func(n yamlfile.Node) {
		if text(into)(n); n.IsScalar() {
			n.Check(check(*into))
		}
	}
}

func each(into *[]string, check func(string) error) field {
	return func(n yamlfile.Node) {
		for _, item := range n.Items() {
			var value string
			checked(&value, check)(item)
			*into = append(*into, value)
		}
	}
}

func number(into *int, least, most int) field {
	return func(n yamlfile.Node) { *into = n.Int(least, most) }
}

func flag(into *bool) field { return func(n yamlfile.Node) { *into = n.Bool() } }

func parsed(into encoding.TextUnmarshaler) field { return func(n yamlfile.Node) { n.Text(into) } }

func nested(fields yamlfile.Fields) field { return func(n yamlfile.Node) { n.Map(fields) } }

func need(n yamlfile.Node, keys ...string) {
	for _, key := range keys {
		if _, ok := n.Get(key); !ok && n.IsMap() {
			n.Failf("%s is missing", key)
		}
	}
}

func hintType(key yamlfile.Node) {
	if hint := words.DidYouMean(key.String(), []string{"service_type"}); hint != "" && key.String() != "service_type" {
		key.Failf("unknown key %q%s", key.String(), hint)
	}
}

// keyOf returns a key that the mapping has. Its value may start on a later line.
func keyOf(n yamlfile.Node, name string) yamlfile.Node {
	found := n
	n.Each(func(key, _ yamlfile.Node) {
		if key.String() == name {
			found = key
		}
	})
	return found
}

func isEmpty(n yamlfile.Node) bool {
	switch {
	case n.IsScalar():
		return n.String() == ""
	case n.IsMap():
		empty := true
		n.Each(func(_, _ yamlfile.Node) { empty = false })
		return empty
	}
	return len(n.Items()) == 0
}

func isOff(n yamlfile.Node) bool {
	return n.IsScalar() && slices.Contains([]string{"false", "no", "off"}, strings.ToLower(n.String()))
}
