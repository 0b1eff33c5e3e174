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
	checkJob(n, svc)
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
			"max_unavailable": field.Parsed(&svc.Update.MaxUnavailable),
			"min_ready":       field.OptionalDuration(&svc.Update.MinReady),
			"monitor":         field.OptionalDuration(&svc.Update.Monitor),
			"canary": func(v yamlfile.Node) {
				if v.String() != "0" {
					v.Text(&svc.Update.Canary)
				}
			},
			"promote":       durationOr(spec.Manual, &svc.Update.Promote),
			"deadline":      field.PositiveDuration(&svc.Update.Deadline),
			"auto_rollback": func(v yamlfile.Node) { svc.Update.AutoRollback = new(v.Bool()) },
		}),
		"replace_after": durationOr(spec.Never, &svc.ReplaceAfter),
		"unmanaged":     field.Flag(&svc.Unmanaged),
		"after":         field.Limited(maxNames, func(v yamlfile.Node) { svc.After = readAfter(v, svc.Name()) }),
		"job":           func(v yamlfile.Node) { svc.Job = readJob(v) },
	}
}

// durationOr reads a duration as text, or the one word that may stand in its place.
func durationOr(word string, into *string) field.Reader {
	return field.Checked(into, func(text string) error {
		if text == word {
			return nil
		}
		if err := new(spec.Duration).UnmarshalText([]byte(text)); err != nil {
			return fmt.Errorf("%w, nor %s", err, word)
		}
		return nil
	})
}

func readAfter(n yamlfile.Node, own string) (names []string) {
	field.List(&names, func(name string) error {
		if name == own {
			return fmt.Errorf("%s cannot come after itself", name)
		}
		_, err := spec.NewService(name)
		return err
	})(n)
	return spec.SortedSet(names)
}
