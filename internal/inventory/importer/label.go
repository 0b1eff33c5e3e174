package importer

import (
	"regexp"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/orchd/orchd/internal/inventory"
)

var (
	accent  = regexp.MustCompile(`\pM`)
	foreign = regexp.MustCompile(`[^A-Za-z0-9_.-]+`)
)

// label is what a group or tag becomes. Its Key is empty if it is left out.
type label = inventory.Label

// label reads KEY or KEY=VALUE, and sanitizes one that is malformed. It warns once for each name.
func (r *reader) label(kind, name, text, position string) label {
	if known, ok := r.labels[name]; ok {
		return known
	}
	made, err := inventory.ParseLabel(text)
	if err != nil {
		key, value, _ := strings.Cut(text, "=")
		if _, err := inventory.ParseLabel(key); err != nil {
			key = sanitize(key)
		}
		if value == "" {
			made, _ = inventory.ParseLabel(key)
		} else if value = sanitize(value); value != "" {
			made, _ = inventory.ParseLabel(key + "=" + value)
		}
	}
	if made.Key == "" {
		r.warnf("%s: %s %.80q is left out, because no label can be made of it", position, kind, name)
	} else if made.String() != name {
		r.warnf("%s: %s %.80q is not a valid label, and becomes %s", position, kind, name, made)
	}
	r.labels[name] = made
	return made
}

// sanitize drops accents, and puts '-' for each run of other characters that a label or name cannot have.
func sanitize(text string) string {
	return strings.Trim(foreign.ReplaceAllString(accent.ReplaceAllString(norm.NFD.String(text), ""), "-"), "-.")
}

func (raw *rawHost) checkLabels() (labels inventory.Labels) {
	for _, l := range raw.labels {
		old, twice := labels[l.Key]
		switch {
		case l.Key == "":
		case l.Value != "" && (l.Key == inventory.KeyRack || l.Key == inventory.KeyDatacenter):
			raw.failf("label %s would not place the host; put it in a column named %s", l, l.Key)
		case twice && old != l.Value:
			raw.failf("label %s is given as both %q and %q; keep one", l.Key, old, l.Value)
		case labels == nil:
			labels = inventory.Labels{l.Key: l.Value}
		default:
			labels[l.Key] = l.Value
		}
	}
	return labels
}
