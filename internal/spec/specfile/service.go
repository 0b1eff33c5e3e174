package specfile

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/suggest"
	"github.com/orchd/orchd/internal/yamlfile"
)

// reserved types are Ceph's gateways, whose names no generic service may take.
var reserved = []string{"rgw", "nfs"}

func (r *reader) service(n, kind yamlfile.Node) spec.Service {
	name := kind.String()
	if strings.Contains(name, ".") {
		kind.Failf("%q has a dot; put what follows it in service_id", name)
	}
	svc, err := spec.NewService(name)
	kind.Check(err)
	if id, ok := n.Get("service_id"); ok && err == nil && id.String() != "" {
		svc, err = spec.NewService(name + "." + id.String())
		if id.Check(err); err != nil {
			svc.ID = id.String()
		}
	}
	if err != nil {
		svc.Type = name
	}
	n.Map(yamlfile.Fields{
		"service_type": ignore,
		"service_id":   ignore,
		"placement":    func(v yamlfile.Node) { svc.Placement = readPlacement(v) },
		"spec": func(v yamlfile.Node) {
			if svc.Type == spec.MDS {
				v.Map(nil)
			} else if !slices.Contains(reserved, svc.Type) {
				svc.Spec = r.generic(v)
			}
		},
		"update": nested(yamlfile.Fields{
			"max_unavailable": number(&svc.Update.MaxUnavailable, 1, spec.MaxCount),
			"min_ready":       func(v yamlfile.Node) { svc.Update.MinReady = new(spec.Duration); v.Text(svc.Update.MinReady) },
			"deadline":        positive(&svc.Update.Deadline),
			"auto_rollback":   func(v yamlfile.Node) { svc.Update.AutoRollback = new(v.Bool()) },
		}),
		"replace_after": checked(&svc.ReplaceAfter, func(text string) error {
			if text == spec.Never {
				return nil
			}
			if err := new(spec.Duration).UnmarshalText([]byte(text)); err != nil {
				return fmt.Errorf("%w, nor %s", err, spec.Never)
			}
			return nil
		}),
		"unmanaged": flag(&svc.Unmanaged),
	})
	switch {
	case err != nil:
	case slices.Contains(reserved, svc.Type):
		kind.Failf("orchd does not run %s", svc.Type)
	case svc.Type == spec.MDS && svc.ID == "":
		kind.Failf("an mds service needs a service_id, which is its file system")
	case svc.Type != spec.MDS && svc.Spec == nil:
		kind.Failf("%q%s is not built in, so it needs spec.command", svc.Type, suggest.DidYouMean(svc.Type, []string{spec.MDS, "host", "daemon"}))
	}
	return svc
}

func positive(into *spec.Duration) field {
	return func(n yamlfile.Node) {
		*into = -1
		if n.Text(into); *into == 0 {
			n.Failf("it has to be above zero")
		}
	}
}

func readPlacement(n yamlfile.Node) (p spec.Placement) {
	defer func() { n.Check(p.Validate()) }()
	if n.IsScalar() {
		short, err := spec.ParsePlacement(n.String())
		n.Check(err)
		return short
	}
	selector := func(text string) error { _, err := spec.CompileSelector(text); return err }
	n.Map(yamlfile.Fields{
		"count":          func(v yamlfile.Node) { p.Count = new(v.Int(0, spec.MaxCount)) },
		"count_per_host": number(&p.CountPerHost, 1, spec.MaxCount),
		"label":          parsed(&p.Label),
		"selector":       checked(&p.Selector, selector),
		"prefer":         checked(&p.Prefer, selector),
		"hosts":          each(&p.Hosts, inventory.ValidateHostName),
		"host_pattern":   func(v yamlfile.Node) { p.HostPattern = readHostPattern(v) },
		"racks":          each(&p.Racks, inventory.ValidateRack),
		"avoid":          each(&p.Avoid, func(name string) error { _, err := spec.NewService(name); return err }),
		"tolerations": func(v yamlfile.Node) {
			for _, item := range v.Items() {
				p.Tolerations = append(p.Tolerations, readToleration(item))
			}
		},
		"max_per_host": number(&p.MaxPerHost, 1, spec.MaxCount),
		"max_per_rack": number(&p.MaxPerRack, 1, spec.MaxCount),
		"max_skew":     number(&p.MaxSkew, 1, spec.MaxCount),
		"spread":       func(v yamlfile.Node) { p.Spread = v.OneOf("soft", spec.Strict) },
		"spread_by": checked(&p.SpreadBy, func(key string) error {
			label, err := inventory.ParseLabel(key)
			if label.HasValue {
				return errors.New("it takes a label's key, without a value")
			}
			return err
		}),
	})
	p.Hosts, p.Avoid = spec.SortedSet(p.Hosts), spec.SortedSet(p.Avoid)
	return p
}

func readHostPattern(n yamlfile.Node) (pattern spec.HostPattern) {
	if n.IsMap() {
		n.Map(yamlfile.Fields{
			"pattern":      text(&pattern.Pattern),
			"pattern_type": func(v yamlfile.Node) { pattern.Type = strings.TrimPrefix(v.OneOf("fnmatch", spec.Regex), "fnmatch") },
		})
		need(n, "pattern")
	} else {
		text(&pattern.Pattern)(n)
		if regex, ok := strings.CutPrefix(pattern.Pattern, "regex:"); ok {
			pattern = spec.HostPattern{Pattern: regex, Type: spec.Regex}
		}
	}
	_, err := pattern.Compile()
	n.Check(err)
	return pattern
}

func readToleration(n yamlfile.Node) (t inventory.Toleration) {
	n.Map(yamlfile.Fields{
		"key":      text(&t.Key),
		"operator": text(&t.Operator),
		"value":    text(&t.Value),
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
