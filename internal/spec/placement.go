package spec

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/suggest"
)

// MaxCount is the most daemons that one service may want.
const MaxCount = 100_000

// Placement says how many daemons a service wants and where they may run.
// Every field that is set must hold.
type Placement struct {
	// Count is nil for one daemon on each named host, or for the type's
	// default if no hosts are named.
	Count *int            `json:"count,omitempty"`
	Label inventory.Label `json:"label,omitzero"`
	Hosts []string        `json:"hosts,omitempty"`
}

// HasLabel reports whether the placement selects by label.
func (p Placement) HasLabel() bool { return p.Label.Key != "" }

// NamesHosts reports whether the placement restricts hosts in any way.
func (p Placement) NamesHosts() bool { return p.HasLabel() || len(p.Hosts) > 0 }

// String writes the form that ParsePlacement reads.
func (p Placement) String() string {
	var parts []string
	if p.Count != nil {
		parts = append(parts, "count:"+strconv.Itoa(*p.Count))
	}
	if p.HasLabel() {
		parts = append(parts, "label:"+p.Label.String())
	}
	if len(p.Hosts) > 0 {
		parts = append(parts, strings.Join(p.Hosts, ","))
	}
	return strings.Join(parts, " ")
}

// ValidateCount accepts 0 to MaxCount.
func ValidateCount(count int) error {
	switch {
	case count < 0:
		return fmt.Errorf("count %d is negative", count)
	case count > MaxCount:
		return fmt.Errorf("count %d is over the limit of %d", count, MaxCount)
	}
	return nil
}

// ParsePlacement reads a count, label:LABEL and host names, in any order and
// separated by spaces, commas or semicolons: "3 label:mds", "h1,h2".
func ParsePlacement(text string) (Placement, error) {
	var p Placement
	words := strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || r == ',' || r == ';' })
	if len(words) == 0 {
		return p, errors.New("the placement is empty: give a count, label:LABEL or host names")
	}
	for _, word := range words {
		if err := p.parseWord(word); err != nil {
			return Placement{}, fmt.Errorf("placement %q: %w", text, err)
		}
	}
	slices.Sort(p.Hosts)
	p.Hosts = slices.Compact(p.Hosts)
	return p, nil
}

func (p *Placement) parseWord(word string) (err error) {
	key, value, keyed := strings.Cut(word, ":")
	if strings.Trim(word, "+-0123456789") == "" {
		key, value, keyed = "count", word, true
	}
	switch {
	case !keyed:
		p.Hosts = append(p.Hosts, word)
		return inventory.ValidateHostName(word)
	case key == "count" && p.Count != nil, key == "label" && p.HasLabel():
		return fmt.Errorf("it has more than one %s", key)
	case key == "count":
		count, err := strconv.Atoi(value)
		if err != nil {
			return fmt.Errorf("count %q is not a whole number from 0 to %d", value, MaxCount)
		}
		p.Count = &count
		return ValidateCount(count)
	case key == "label":
		p.Label, err = inventory.ParseLabel(value)
		return err
	}
	return fmt.Errorf("%q is not a known key%s; the keys are count and label", key, suggest.DidYouMean(key, []string{"count", "label"}))
}
