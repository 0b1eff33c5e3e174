package inventory

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// The keys under which a host's location can be selected.
const (
	KeyRack       = "rack"
	KeyDatacenter = "datacenter"
)

// MaxLabels bounds the labels of one host.
const MaxLabels = 256

// ErrLabels means that a host would have more than MaxLabels.
var ErrLabels = fmt.Errorf("a host is over the limit of %d labels", MaxLabels)

const (
	// maxKey is that of Kubernetes: a prefix as long as a DNS name, a '/' and a word.
	maxKey = maxHostName + 1 + maxWord
	// word is Kubernetes' label syntax, widened to allow Ceph's "_admin".
	word = `[A-Za-z0-9_]([A-Za-z0-9_.-]*[A-Za-z0-9_])?`
)

var (
	keyPattern   = regexp.MustCompile(`^(` + word + `/)?` + word + `$`)
	valuePattern = regexp.MustCompile(`^(` + word + `)?$`)
)

// Labels maps a key to its value. A bare label has the empty value.
type Labels map[string]string

// Label is KEY or KEY=VALUE. As a selector, the bare form matches any value.
type Label struct {
	Key      string
	Value    string
	HasValue bool
}

// ParseLabel reads KEY or KEY=VALUE.
func ParseLabel(text string) (Label, error) {
	label, err := parsePair(text)
	if err != nil {
		return Label{}, fmt.Errorf("label %q is malformed: %w", text, err)
	}
	return label, nil
}

func parsePair(text string) (Label, error) {
	key, value, hasValue := strings.Cut(text, "=")
	const rule = "letters, digits and '_', with '.' and '-' between them"
	if len(key) > maxKey || !keyPattern.MatchString(key) {
		return Label{}, fmt.Errorf("a key is 1 to %d %s, and at most one '/'", maxKey, rule)
	}
	if len(value) > maxWord || !valuePattern.MatchString(value) {
		return Label{}, fmt.Errorf("a value is at most %d %s", maxWord, rule)
	}
	return Label{Key: key, Value: value, HasValue: hasValue}, nil
}

func (l Label) String() string {
	if l.HasValue {
		return l.Key + "=" + l.Value
	}
	return l.Key
}

// MarshalText writes the form that ParseLabel reads.
func (l Label) MarshalText() ([]byte, error) { return []byte(l.String()), nil }

// UnmarshalText is ParseLabel.
func (l *Label) UnmarshalText(text []byte) (err error) {
	*l, err = ParseLabel(string(text))
	return err
}

// Matches reports whether the host carries the label.
func (l Label) Matches(h Host) bool {
	value, ok := h.Label(l.Key)
	return ok && (!l.HasValue || value == l.Value)
}

// Edit returns a copy with the edits applied in order: KEY[=VALUE] sets a
// label, and the same with a trailing '-' removes what it matches.
func (ls Labels) Edit(edits []string) (Labels, error) {
	edited := Labels{}
	maps.Copy(edited, ls)
	for _, edit := range edits {
		text, remove := strings.CutSuffix(edit, "-")
		label, err := ParseLabel(text)
		switch {
		case err != nil:
			return nil, err
		case remove:
			if !label.HasValue || edited[label.Key] == label.Value {
				delete(edited, label.Key)
			}
		case label.Value != "" && (label.Key == KeyRack || label.Key == KeyDatacenter):
			return nil, fmt.Errorf("label %q would not move the host: use orchctl host set HOST --%s %s", text, label.Key, label.Value)
		default:
			edited[label.Key] = label.Value
		}
	}
	// A host that was stored with more can still be edited, as long as it gains none.
	if len(edited) > max(MaxLabels, len(ls)) {
		return nil, ErrLabels
	}
	if len(edited) == 0 {
		edited = nil
	}
	return edited, nil
}

// Strings lists the labels in order of key.
func (ls Labels) Strings() []string {
	texts := make([]string, 0, len(ls))
	for _, key := range slices.Sorted(maps.Keys(ls)) {
		texts = append(texts, Label{Key: key, Value: ls[key], HasValue: ls[key] != ""}.String())
	}
	return texts
}
