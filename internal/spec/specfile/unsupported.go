package specfile

import (
	"fmt"
	"maps"
	"strings"

	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec/field"
	"github.com/orchd/orchd/internal/words"
	"github.com/orchd/orchd/internal/yamlfile"
)

// serviceGaps are the keys that cephadm takes for any service.
var serviceGaps = []services.Gap{
	{Keys: "extra_container_args extra_entrypoint_args custom_configs", Why: "orchd has no container engine"},
	{Keys: "targets", Why: "orchd does not configure Prometheus"},
}

// unsupported refuses something, or lists it as skipped.
func (r *reader) unsupported(n yamlfile.Node, what, why string) {
	switch {
	case len(r.set.Skipped) == maxSkipped:
		n.Stopf("more than the limit of %d things would be skipped", maxSkipped)
	case r.source.SkipUnsupported:
		r.set.Skipped = append(r.set.Skipped, fmt.Sprintf("%s: %s, because %s", n.Position(), yamlfile.Clip(what), why))
	default:
		n.Failf("%s is not supported, because %s; --skip-unsupported takes the rest", what, why)
	}
}

// withGaps adds the keys of the gaps to the fields of the mapping n. No message quotes a value, which may be a password.
func (r *reader) withGaps(n yamlfile.Node, owner string, fields yamlfile.Fields, gaps ...services.Gap) yamlfile.Fields {
	fields = maps.Clone(fields)
	for _, g := range gaps {
		for name := range strings.FieldsSeq(g.Keys) {
			fields[name] = func(v yamlfile.Node) {
				switch what := name + " of " + owner; {
				case field.IsEmpty(v) || field.IsOff(v):
				case g.Vital != nil && g.Vital(v):
					keyOf(n, name).Failf("%s is not supported, because %s; it cannot be skipped, as that could turn TLS off or widen access", what, g.Why)
				default:
					r.unsupported(keyOf(n, name), what, g.Why)
				}
			}
		}
	}
	return fields
}

// foreign deals with a service that is not for orchd to run, and reports whether this is one.
func (r *reader) foreign(n, kind yamlfile.Node) bool {
	what := "service " + kind.String()
	if id, ok := n.Get("service_id"); ok && id.String() != "" {
		what += "." + id.String()
	}
	if tool, found := predecessorOf(kind.String()); found && !mayHaveCommand(n) {
		r.unsupported(kind, what, fmt.Sprintf("orchd does not run %s's %s", tool, kind.String()))
		return true
	}
	if cluster, lacks := r.lacksTender(n, kind.String()); lacks && r.source.SkipUnsupported {
		r.unsupported(kind, what, "there is no service of type "+cluster)
		return true
	}
	if preview, ok := n.Get("preview_only"); ok && !field.IsEmpty(preview) && preview.Bool() {
		r.unsupported(preview, what, "it is preview_only, for which orchd has --dry-run")
		return true
	}
	return false
}

// lacksTender reports whether the document needs a cluster that orchd neither looks after nor is about to.
func (r *reader) lacksTender(document yamlfile.Node, kind string) (cluster string, lacks bool) {
	traits := driverFor(document, kind).ZeroConfig().Traits()
	isTended := r.types[traits.Cluster] || r.source.IsTended != nil && r.source.IsTended(traits.Cluster)
	return traits.Cluster, traits.NeedsTender && !isTended && !mayHaveCommand(document)
}

// typesIn leaves out generic services. It leaves the mistakes in the sources to the reading that follows.
func typesIn(variables yamlfile.Variables, sources []Source) map[string]bool {
	types := map[string]bool{}
	batch := yamlfile.Batch{Variables: variables}
	for _, source := range sources {
		batch.Read(source.Name, source.Text, func(n yamlfile.Node) {
			for _, document := range n.Items() {
				if kind, found := document.Get("service_type"); found && !hasCommand(document) {
					types[kind.String()] = true
				}
			}
		})
	}
	return types
}

// mayHaveCommand also counts a misspelt one, so that the mistake is reported and the service is not skipped.
func mayHaveCommand(document yamlfile.Node) (found bool) {
	if body, ok := document.Get("spec"); ok && body.IsMap() {
		found = hasImage(body)
		body.Each(func(key, _ yamlfile.Node) {
			found = found || words.DidYouMean(key.String(), []string{"command"}) != ""
		})
	}
	return found
}

// keyOf returns a key that the mapping has. Its value may start on a later line.
func keyOf(n yamlfile.Node, name string) yamlfile.Node {
	found := n
	n.Each(func(key, _ yamlfile.Node) {
		if key.String() == name {
			found = key
		}
	})
	return found
}
