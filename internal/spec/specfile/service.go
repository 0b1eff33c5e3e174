package specfile

import (
	"fmt"
	"slices"

	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/words"
	"github.com/orchd/orchd/internal/yamlfile"
)

func (r *reader) service(n, kind yamlfile.Node) spec.Service {
	svc, wellNamed := named(n, kind)
	fields := r.commonFields(&svc)
	if svc.IsBuiltIn() {
		r.builtIn(n, &svc, fields)
		return svc
	}
	fields["spec"] = func(v yamlfile.Node) { svc.Spec = r.generic(v) }
	fields["networks"], fields["config"] = onlyBuiltIn, onlyBuiltIn
	n.Map(r.withGaps(n, svc.Name(), fields, serviceGaps...))
	if wellNamed && svc.Spec == nil {
		known := slices.Concat(spec.BuiltIn, []string{"host", "daemon"}, foreignTypes)
		kind.Failf("%q%s is not built in, so it needs spec.command", svc.Type, words.DidYouMean(svc.Type, known))
	}
	return svc
}

func onlyBuiltIn(n yamlfile.Node) {
	if !isEmpty(n) {
		n.Failf("it is only for mds, rgw and nfs services")
	}
}

// commonFields are those that every type of service has.
func (r *reader) commonFields(svc *spec.Service) yamlfile.Fields {
	return yamlfile.Fields{
		"service_type": ignore,
		"service_id":   ignore,
		"service_name": ignore,
		"preview_only": ignore,
		// These two are what cephadm observed, not what is wanted.
		"status":    ignore,
		"events":    ignore,
		"placement": func(v yamlfile.Node) { svc.Placement = r.placement(v) },
		"update": nested(yamlfile.Fields{
			"max_unavailable": number(&svc.Update.MaxUnavailable, 1, spec.MaxCount),
			"min_ready":       func(v yamlfile.Node) { svc.Update.MinReady = new(spec.Duration); v.Text(svc.Update.MinReady) },
			"monitor":         func(v yamlfile.Node) { svc.Update.Monitor = new(spec.Duration); v.Text(svc.Update.Monitor) },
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
	}
}

func positive(into *spec.Duration) field {
	return func(n yamlfile.Node) {
		*into = -1
		if n.Text(into); *into == 0 {
			n.Failf("it has to be above zero")
		}
	}
}
