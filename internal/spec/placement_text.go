package spec

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/words"
)

var placementKeys = []string{"count", "count-per-host", "label", "regex"}

// ParsePlacement reads cephadm's short form: "3 label:mds", "h1,h2", "h*",
// "regex:h[1-3]", "count-per-host:2 label:rgw". Words may come in any order.
func ParsePlacement(text string) (Placement, error) {
	var p Placement
	var words []string
	for _, word := range strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || r == ';' }) {
		// A comma parts words too, except inside a regular expression.
		head, pattern, isRegex := strings.Cut(","+word, ",regex:")
		words = append(words, strings.FieldsFunc(head, func(r rune) bool { return r == ',' })...)
		if isRegex {
			words = append(words, "regex:"+pattern)
		}
	}
	if len(words) == 0 {
		return p, errors.New("the placement is empty: give a count, label:LABEL or host names")
	}
	given := map[string]bool{}
	for _, word := range words {
		if err := p.parseWord(word, given); err != nil {
			return Placement{}, fmt.Errorf("placement %q: %w", text, err)
		}
	}
	p.Hosts = SortedSet(p.Hosts)
	return p, nil
}

func (p *Placement) parseWord(word string, given map[string]bool) (err error) {
	key, value, keyed := strings.Cut(word, ":")
	switch {
	case keyed:
		key = strings.ReplaceAll(key, "_", "-")
	case strings.Trim(strings.Replace(word, ".", "", 1), "+-0123456789") == "":
		key, value = "count", word
	case strings.ContainsAny(word, "*?["):
		key, value = "host pattern", word
	default:
		if name, _, paired := strings.Cut(word, "="); paired {
			return fmt.Errorf("%q is not a host name%s; a key is followed by a colon", word, words.DidYouMean(name, placementKeys))
		}
		p.Hosts = append(p.Hosts, word)
		return inventory.ValidateHostName(word)
	}
	kind := strings.Replace(key, Regex, "host pattern", 1)
	if given[kind] {
		return fmt.Errorf("it has more than one %s", kind)
	}
	given[kind] = true
	return p.set(key, value)
}

func (p *Placement) set(key, value string) (err error) {
	number, notNumber := strconv.Atoi(value)
	switch key {
	case "count":
		if notNumber != nil {
			return fmt.Errorf("count %q is not a whole number from 0 to %d", value, MaxCount)
		}
		p.Count = &number
		err = ValidateCount(number)
	case "count-per-host":
		p.CountPerHost = number
		if notNumber != nil || number < 1 || number > MaxCount {
			return fmt.Errorf("count-per-host %q is not a whole number from 1 to %d", value, MaxCount)
		}
	case "label":
		p.Label, err = inventory.ParseLabel(value)
	case Regex, "host pattern":
		p.HostPattern.Pattern = value
		if key == Regex {
			p.HostPattern.Type = Regex
		}
		err = p.HostPattern.Validate()
		if value == "" {
			err = errors.New("the regular expression is empty")
		}
	default:
		err = fmt.Errorf("%q is not a known key%s; the keys are %s", key, words.DidYouMean(key, placementKeys), strings.Join(placementKeys, ", "))
	}
	return err
}

// String sums the placement up. It is the form that ParsePlacement reads, as far as that goes.
func (p Placement) String() string {
	var parts []string
	add := func(key, value string) {
		if value != "" {
			parts = append(parts, key+value)
		}
	}
	if p.Count != nil {
		add("count:", strconv.Itoa(*p.Count))
	}
	if p.CountPerHost > 0 {
		add("count-per-host:", strconv.Itoa(p.CountPerHost))
	}
	add("label:", p.Label.String())
	add("", strings.Join(p.Hosts, ","))
	add(strings.TrimPrefix(p.HostPattern.Type+":", ":"), p.HostPattern.Pattern)
	add("selector:", p.Selector)
	add("racks:", strings.Join(p.Racks, ","))
	add("spread:", p.Spread)
	return strings.Join(parts, " ")
}
