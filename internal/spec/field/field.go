// Package field has the readers from which the fields of a spec file are put together. Each records
// its mistakes at the value's position, so that one reading reports them all.
package field

import (
	"encoding"
	"slices"
	"strings"

	"github.com/orchd/orchd/internal/quantity"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/yamlfile"
)

// Reader reads one key's value into place.
type Reader = func(yamlfile.Node)

// Ignore accepts any value.
func Ignore(yamlfile.Node) {}

// Text reads a single value, without the space around it.
func Text(into *string) Reader {
	return func(n yamlfile.Node) { *into = strings.TrimSpace(n.String()) }
}

// Checked is Text that has to pass a check.
func Checked(into *string, check func(string) error) Reader {
	return func(n yamlfile.Node) {
		Text(into)(n)
		if n.IsScalar() {
			n.Check(check(*into))
		}
	}
}

// List reads values that each have to pass a check.
func List(into *[]string, check func(string) error) Reader {
	return func(n yamlfile.Node) {
		for _, item := range n.Items() {
			var value string
			Checked(&value, check)(item)
			*into = append(*into, value)
		}
	}
}

// Number reads a whole number within the bounds.
func Number(into *int, least, most int) Reader {
	return func(n yamlfile.Node) { *into = n.Int(least, most) }
}

// Flag reads true or false.
func Flag(into *bool) Reader {
	return func(n yamlfile.Node) { *into = n.Bool() }
}

// Parsed has a value read itself.
func Parsed(into encoding.TextUnmarshaler) Reader {
	return func(n yamlfile.Node) { n.Text(into) }
}

// PositiveDuration reads a duration above zero.
func PositiveDuration(into *spec.Duration) Reader {
	return func(n yamlfile.Node) {
		*into = -1 // so that text which is no duration is not also reported as zero
		n.Text(into)
		if *into == 0 {
			n.Failf("it has to be above zero")
		}
	}
}

// OptionalDuration is for a field where zero differs from not being given.
func OptionalDuration(into **spec.Duration) Reader {
	return func(n yamlfile.Node) {
		*into = new(spec.Duration)
		n.Text(*into)
	}
}

// Nested reads a mapping with known keys.
func Nested(fields yamlfile.Fields) Reader {
	return func(n yamlfile.Node) { n.Map(fields) }
}

// Limited reads a list or map only if it has at most so many entries.
func Limited(most int, read Reader) Reader {
	return func(n yamlfile.Node) {
		if n.Len() > most {
			n.Failf("it has %d entries, and the limit is %d", n.Len(), most)
			return
		}
		read(n)
	}
}

// Require reports each of the keys that a mapping lacks.
func Require(n yamlfile.Node, keys ...string) {
	for _, key := range keys {
		if _, ok := n.Get(key); !ok && n.IsMap() {
			n.Failf("%s is missing", key)
		}
	}
}

// IsEmpty reports whether a value is empty text, an empty list or an empty mapping.
func IsEmpty(n yamlfile.Node) bool {
	switch {
	case n.IsScalar():
		return n.String() == ""
	case n.IsMap():
		return n.Len() == 0
	}
	return len(n.Items()) == 0
}

// IsOff reports whether a value is one of YAML's words for false.
func IsOff(n yamlfile.Node) bool {
	return n.IsScalar() && slices.Contains([]string{"false", "no", "off"}, strings.ToLower(n.String()))
}

// maxMemory keeps any sum of resources far from overflowing.
const maxMemory = 64 << 40

// Resources reads cpu and memory, either of which may be 0.
func Resources(into *quantity.Resources) Reader {
	return Nested(yamlfile.Fields{
		"cpu": Parsed(&into.CPU),
		"memory": func(n yamlfile.Node) {
			if n.String() != "0" {
				n.Text(&into.Memory)
			}
			if into.Memory > maxMemory {
				n.Failf("it is over the limit of %s", quantity.Bytes(maxMemory).Rounded())
			}
		},
	})
}
