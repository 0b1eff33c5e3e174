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

// MaxTaints bounds the taints of one host.
const MaxTaints = 64

var effects = []Effect{NoSchedule, PreferNoSchedule, NoExecute}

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
		if (hasEffect || !remove) && !slices.Contains(effects, effect) {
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
		// A host that was stored with more can still be edited, as long as it gains none.
		if len(edited) > max(MaxTaints, len(taints)) {
			return nil, fmt.Errorf("a host is over the limit of %d taints", MaxTaints)
		}
	}
	slices.SortFunc(edited, func(a, b Taint) int { return cmp.Or(cmp.Compare(a.Key, b.Key), cmp.Compare(a.Effect, b.Effect)) })
	if len(edited) == 0 {
		edited = nil
	}
	return edited, nil
}

// ParseEffect accepts the three effects.
func ParseEffect(text string) (Effect, error) {
	if !slices.Contains(effects, Effect(text)) {
		return "", fmt.Errorf("effect %q is not NoSchedule, PreferNoSchedule or NoExecute", text)
	}
	return Effect(text), nil
}

// Toleration lets a service's daemons ignore the taints that it matches, as in Kubernetes.
type Toleration struct {
	// An empty Key, which needs the operator Exists, and an empty Effect match any.
	Key      string `json:"key,omitempty"`
	Operator string `json:"operator,omitempty"`
	Value    string `json:"value,omitempty"`
	Effect   Effect `json:"effect,omitempty"`
}

// The operators of a Toleration. Without one, it is Equal.
const (
	Equal  = "Equal"
	Exists = "Exists"
)

// Validate refuses a toleration that could match nothing, or that says more than it means.
func (t Toleration) Validate() error {
	switch {
	case t.Operator != "" && t.Operator != Equal && t.Operator != Exists:
		return fmt.Errorf("operator %q is neither Equal nor Exists", t.Operator)
	case t.Operator == Exists && t.Value != "":
		return errors.New("the operator Exists takes no value")
	case t.Key == "" && t.Operator != Exists:
		return errors.New("a toleration without a key needs the operator Exists")
	case t.Key == "":
		return nil
	}
	_, err := parsePair(t.Key + "=" + t.Value)
	return err
}

// Untolerated returns the host's taints of the effect that none of the tolerations matches.
func (h Host) Untolerated(effect Effect, tolerations []Toleration) []Taint {
	var found []Taint
	for _, taint := range h.Taints {
		tolerates := func(t Toleration) bool {
			return (t.Effect == "" || t.Effect == effect) && (t.Key == "" || t.Key == taint.Key) && (t.Operator == Exists || t.Value == taint.Value)
		}
		if taint.Effect == effect && !slices.ContainsFunc(tolerations, tolerates) {
			found = append(found, taint)
		}
	}
	return found
}
