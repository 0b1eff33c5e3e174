package specfile

import (
	"errors"
	"fmt"
	"strings"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/spec/field"
	"github.com/orchd/orchd/internal/yamlfile"
)

// placingKeys are those of a placement that cephadm has too.
var placingKeys = []string{"count", "count_per_host", "label", "hosts", "host_pattern"}

func (r *reader) placement(n yamlfile.Node) (p spec.Placement) {
	defer func() { n.Check(p.Validate()) }()
	if n.IsScalar() {
		short, err := spec.ParsePlacement(n.String())
		n.Check(err)
		return short
	}
	n.Map(yamlfile.Fields{
		"count":          func(v yamlfile.Node) { p.Count = new(v.Int(0, spec.MaxCount)) },
		"count_per_host": field.Number(&p.CountPerHost, 1, spec.MaxCount),
		"label":          field.Parsed(&p.Label),
		"selector":       field.Checked(&p.Selector, spec.ValidateSelector),
		"prefer":         field.Checked(&p.Prefer, spec.ValidateSelector),
		"hosts": field.Limited(maxHosts, func(v yamlfile.Node) {
			for _, item := range v.Items() {
				p.Hosts = append(p.Hosts, r.placedHost(item))
			}
		}),
		"host_pattern": func(v yamlfile.Node) { p.HostPattern = readHostPattern(v) },
		"racks":        field.Limited(maxNames, field.List(&p.Racks, inventory.ValidateRack)),
		"avoid":        field.Limited(maxNames, field.List(&p.Avoid, func(name string) error { _, err := spec.NewService(name); return err })),
		"tolerations": field.Limited(maxTolerations, func(v yamlfile.Node) {
			for _, item := range v.Items() {
				p.Tolerations = append(p.Tolerations, readToleration(item))
			}
		}),
		"max_per_host": field.Number(&p.MaxPerHost, 1, spec.MaxCount),
		"max_per_rack": field.Number(&p.MaxPerRack, 1, spec.MaxCount),
		"max_skew":     field.Number(&p.MaxSkew, 1, spec.MaxCount),
		"spread":       func(v yamlfile.Node) { p.Spread = v.OneOf("soft", spec.Strict) },
		"spread_by": field.Checked(&p.SpreadBy, func(key string) error {
			label, err := inventory.ParseLabel(key)
			if label.HasValue {
				return errors.New("it takes a label's key, without a value")
			}
			return err
		}),
	})
	p.Hosts = spec.SortedSet(p.Hosts)
	p.Avoid = spec.SortedSet(p.Avoid)
	return p
}

// placedHost reads HOST[:NETWORK][=NAME], or a map of those, and returns the host.
func (r *reader) placedHost(n yamlfile.Node) (host string) {
	var network, name string
	if n.IsMap() {
		n.Map(yamlfile.Fields{"hostname": field.Checked(&host, inventory.ValidateHostName), "network": field.Text(&network), "name": field.Text(&name)})
		field.Require(n, "hostname")
	} else {
		field.Text(&host)(n)
	}
	if n.IsScalar() {
		host, name, _ = strings.Cut(host, "=")
		host, network, _ = strings.Cut(host, ":")
		n.Check(inventory.ValidateHostName(host))
	}
	if network != "" {
		r.unsupported(n, fmt.Sprintf("network %q on host %s", network, host), "orchd takes networks for a whole service")
	}
	if name != "" {
		r.unsupported(n, fmt.Sprintf("daemon name %q on host %s", name, host), "a placement does not name daemons")
	}
	return host
}

func readHostPattern(n yamlfile.Node) (pattern spec.HostPattern) {
	if n.IsMap() {
		n.Map(yamlfile.Fields{
			"pattern":      field.Text(&pattern.Pattern),
			"pattern_type": func(v yamlfile.Node) { pattern.Type = strings.TrimPrefix(v.OneOf("fnmatch", spec.Regex), "fnmatch") },
		})
		field.Require(n, "pattern")
	} else {
		field.Text(&pattern.Pattern)(n)
		if regex, ok := strings.CutPrefix(pattern.Pattern, "regex:"); ok {
			pattern = spec.HostPattern{Pattern: regex, Type: spec.Regex}
		}
	}
	n.Check(pattern.Validate())
	return pattern
}

func readToleration(n yamlfile.Node) (t inventory.Toleration) {
	n.Map(yamlfile.Fields{
		"key":      field.Text(&t.Key),
		"operator": field.Text(&t.Operator),
		"value":    field.Text(&t.Value),
		"effect": func(v yamlfile.Node) {
			if effect := v.String(); effect != "" {
				var err error
				t.Effect, err = inventory.ParseEffect(effect)
				v.Check(err)
			}
		},
	})
	if n.IsMap() {
		n.Check(t.Validate())
	}
	return t
}
