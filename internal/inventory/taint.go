package inventory

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Effect is what a taint does to daemons.
type Effect string

// The effects, as in Kubernetes.
const (
	NoSchedule       Effect = "NoSchedule"
	PreferNoSchedule Effect = "PreferNoSchedule"
	NoExecute        Effect = "NoExecute"
)

var errEffect = errors.New("write KEY[=VALUE]:EFFECT, where EFFECT is NoSchedule, PreferNoSchedule or NoExecute")

// Taint keeps daemons off a host. A host has at most one per key and effect.
type Taint struct {
	Key    string `json:"key"`
	Value  string `json:"value,omitempty"`
	Effect Effect `json:"effect"`
}

func (t Taint) String() string {
	return Label{Key: t.Key, Value: t.Value, HasValue: t.Value != ""}.String() + ":" + string(t.Effect)
}

// EditTaints returns a copy with the edits applied in order: KEY[=VALUE]:EFFECT
// sets a taint, and KEY[=VALUE][:EFFECT]- removes those that it matches.
func EditTaints(taints []Taint, edits []string) ([]Taint, error) {
	edited := slices.Clone(taints)
	for _, edit := range edits {
		text, remove := strings.CutSuffix(edit, "-")
		pair, effectText, hasEffect := strings.Cut(text, ":")
		effect := Effect(effectText)
		label, err := parsePair(pair)
		if (hasEffect || !remove) && !slices.Contains([]Effect{NoSchedule, PreferNoSchedule, NoExecute}, effect) {
			err = errEffect
		}
		if err != nil {
			return nil, fmt.Errorf("taint %q is malformed: %w", edit, err)
		}
		edited = slices.DeleteFunc(edited, func(t Taint) bool {
			otherValue := remove && label.HasValue && t.Value != label.Value
			return t.Key == label.Key && (!hasEffect || t.Effect == effect) && !otherValue
		})
		if !remove {
			edited = append(edited, Taint{Key: label.Key, Value: label.Value, Effect: effect})
		}
	}
	slices.SortFunc(edited, func(a, b Taint) int { return cmp.Or(cmp.Compare(a.Key, b.Key), cmp.Compare(a.Effect, b.Effect)) })
	if len(edited) == 0 {
		edited = nil
	}
	return edited, nil
}

// TaintsWith returns the host's taints that have the effect.
func (h Host) TaintsWith(effect Effect) []Taint {
	var found []Taint
	for _, t := range h.Taints {
		if t.Effect == effect {
			found = append(found, t)
		}
	}
	return found
}
