package spec

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/orchd/orchd/internal/inventory"
)

// MaxCount is the most daemons that one service may want.
const MaxCount = 100_000

// Strict is the spread under which a daemon waits rather than make the racks uneven.
const Strict = "strict"

// Placement says how many daemons a service wants and where they may run. Its
// JSON is the shape of a spec file. docs/placement.md says what each field means.
type Placement struct {
	Count        *int                   `json:"count,omitempty"`
	CountPerHost int                    `json:"count_per_host,omitempty"`
	Label        inventory.Label        `json:"label,omitzero"`
	Selector     string                 `json:"selector,omitempty"`
	Hosts        []string               `json:"hosts,omitempty"`
	HostPattern  HostPattern            `json:"host_pattern,omitzero"`
	Racks        []string               `json:"racks,omitempty"`
	Tolerations  []inventory.Toleration `json:"tolerations,omitempty"`
	Prefer       string                 `json:"prefer,omitempty"`
	Avoid        []string               `json:"avoid,omitempty"`
	MaxPerHost   int                    `json:"max_per_host,omitempty"`
	MaxPerRack   int                    `json:"max_per_rack,omitempty"`
	Spread       string                 `json:"spread,omitempty"`
	MaxSkew      int                    `json:"max_skew,omitempty"`
	SpreadBy     string                 `json:"spread_by,omitempty"`
}

// HasLabel reports whether the placement selects by label.
func (p Placement) HasLabel() bool { return p.Label.Key != "" }

// NamesHosts reports whether the placement picks hosts, so that default labels do not apply.
func (p Placement) NamesHosts() bool {
	return p.HasLabel() || p.Selector != "" || len(p.Hosts) > 0 || p.HostPattern.Pattern != ""
}

// OnEveryHost reports whether what is wanted is PerHost daemons on each host that is named.
func (p Placement) OnEveryHost() bool { return p.Count == nil && p.NamesHosts() }

// OnWholeFleet is OnEveryHost for a placement that names hosts only by a pattern which matches them all.
func (p Placement) OnWholeFleet() bool {
	matchesAll := p.HostPattern == HostPattern{Pattern: "*"} || p.HostPattern == HostPattern{Pattern: ".*", Type: Regex}
	return matchesAll && p.Count == nil && !p.HasLabel() && p.Selector == "" && len(p.Hosts) == 0
}

// PerHost is count_per_host, or 1.
func (p Placement) PerHost() int { return max(p.CountPerHost, 1) }

// Validate checks the fields against each other.
func (p Placement) Validate() error {
	switch {
	case p.CountPerHost > 0 && p.Count != nil:
		return errors.New("count and count_per_host exclude each other")
	case p.CountPerHost > 0 && !p.NamesHosts():
		return errors.New("count_per_host needs a label, selector, hosts or host_pattern")
	}
	return nil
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

// HostPattern matches host names, as in cephadm.
type HostPattern struct {
	Pattern string `json:"pattern"`
	// Type is Regex, which need only match the start of a name, or empty for a shell pattern.
	Type string `json:"pattern_type,omitempty"`
}

// Regex is the one Type of a HostPattern that is not the default.
const Regex = "regex"

// Matcher tests a host. It is nil where there is nothing to test.
type Matcher func(inventory.Host) bool

// Compile returns the pattern's Matcher.
func (h HostPattern) Compile() (Matcher, error) {
	if h.Pattern == "" {
		return nil, nil
	}
	if h.Type == Regex {
		re, err := regexp.Compile(h.Pattern)
		if err != nil {
			return nil, fmt.Errorf("host pattern %q: %w", h.Pattern, err)
		}
		return func(host inventory.Host) bool { at := re.FindStringIndex(host.Name); return at != nil && at[0] == 0 }, nil
	}
	glob := strings.ReplaceAll(strings.ToLower(h.Pattern), "[!", "[^")
	if _, err := path.Match(glob, ""); err != nil {
		return nil, fmt.Errorf("host pattern %q: %w", h.Pattern, err)
	}
	return func(host inventory.Host) bool { ok, _ := path.Match(glob, strings.ToLower(host.Name)); return ok }, nil
}

// CompileSelector returns the Matcher of a Kubernetes label selector.
func CompileSelector(text string) (Matcher, error) {
	if text == "" {
		return nil, nil
	}
	selector, err := labels.Parse(text)
	if err != nil {
		return nil, fmt.Errorf("selector %q is malformed: %w", text, err)
	}
	return func(h inventory.Host) bool { return selector.Matches(hostLabels{&h}) }, nil
}

// SelectorNeedsOneOf returns labels of which every host that matches the selector has one, or nil if it can name none.
func SelectorNeedsOneOf(text string) (needed []inventory.Label) {
	requirements, _ := labels.ParseToRequirements(text) // a malformed selector names none
	for _, r := range requirements {
		switch r.Operator() {
		case selection.Equals, selection.DoubleEquals, selection.In:
			needed = nil
			for _, value := range r.ValuesUnsorted() {
				needed = append(needed, inventory.Label{Key: r.Key(), Value: value, HasValue: true})
			}
			return needed
		case selection.Exists:
			needed = []inventory.Label{{Key: r.Key()}}
		}
	}
	return needed
}

// hostLabels implements labels.Labels.
type hostLabels struct{ host *inventory.Host }

func (h hostLabels) Lookup(key string) (string, bool) { return h.host.Label(key) }
func (h hostLabels) Has(key string) bool              { _, ok := h.Lookup(key); return ok }
func (h hostLabels) Get(key string) string            { value, _ := h.Lookup(key); return value }

// SortedSet returns the names in order, each once.
func SortedSet(names []string) []string { return slices.Compact(slices.Sorted(slices.Values(names))) }

// AllowedSkew is MaxSkew, or its default.
func (p Placement) AllowedSkew() int { return max(p.MaxSkew, 1) }
