package specfile

import (
	"fmt"

	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/spec/field"
	"github.com/orchd/orchd/internal/words"
	"github.com/orchd/orchd/internal/yamlfile"
)

func (r *reader) service(n, kind yamlfile.Node) spec.Service {
	driver := driverFor(n, kind.String())
	svc, wellNamed := named(n, kind, driver)
	config := driver.ReadConfig(serviceDocument{reader: r, node: n, service: &svc})
	svc.Config = config
	switch {
	case config != nil || !wellNamed:
	case services.NameOf(driver) == spec.GenericDriver:
		kind.Failf("%q%s is not built in, so it needs spec.command", svc.Type, words.DidYouMean(svc.Type, knownTypes()))
	default:
		kind.Failf("spec is missing")
	}
	return svc
}

// commonFields are those that every type of service has.
func (r *reader) commonFields(svc *spec.Service) yamlfile.Fields {
	return yamlfile.Fields{
		"service_type": field.Ignore,
		"service_id":   field.Ignore,
		"service_name": field.Ignore,
		"preview_only": field.Ignore,
		// These two are what cephadm observed, not what is wanted.
		"status":    field.Ignore,
		"events":    field.Ignore,
		"placement": func(v yamlfile.Node) { svc.Placement = r.placement(v) },
		"update": field.Nested(yamlfile.Fields{
			"max_unavailable": field.Number(&svc.Update.MaxUnavailable, 1, spec.MaxCount),
			"min_ready":       optionalDuration(&svc.Update.MinReady),
			"monitor":         optionalDuration(&svc.Update.Monitor),
			"deadline":        field.PositiveDuration(&svc.Update.Deadline),
			"auto_rollback":   func(v yamlfile.Node) { svc.Update.AutoRollback = new(v.Bool()) },
		}),
		"replace_after": field.Checked(&svc.ReplaceAfter, func(text string) error {
			if text == spec.Never {
				return nil
			}
			if err := new(spec.Duration).UnmarshalText([]byte(text)); err != nil {
				return fmt.Errorf("%w, nor %s", err, spec.Never)
			}
			return nil
		}),
		"unmanaged": field.Flag(&svc.Unmanaged),
	}
}

// optionalDuration is for a field where zero differs from not being given.
func optionalDuration(into **spec.Duration) field.Reader {
	return func(n yamlfile.Node) {
		*into = new(spec.Duration)
		n.Text(*into)
	}
}
