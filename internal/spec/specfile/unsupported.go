package specfile

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/orchd/orchd/internal/words"
	"github.com/orchd/orchd/internal/yamlfile"
)

// foreignTypes are those that cephadm runs and orchd does not.
var foreignTypes = strings.Fields(`mon mgr osd crash ingress iscsi nvmeof smb rbd-mirror cephfs-mirror container agent
	prometheus grafana alertmanager node-exporter ceph-exporter cephadm-exporter loki promtail alloy snmp-gateway node-proxy
	mgmt-gateway oauth2-proxy elasticsearch jaeger-agent jaeger-collector jaeger-query jaeger-tracing`)

// A gap is a group of cephadm's keys that orchd lacks for one reason.
type gap struct {
	keys, why string
	// vital reports whether going without the value could turn TLS off or widen access. It may be nil.
	vital func(yamlfile.Node) bool
}

func always(yamlfile.Node) bool { return true }

var serviceGaps = []gap{
	{keys: "extra_container_args extra_entrypoint_args custom_configs", why: "orchd runs no containers"},
	{keys: "targets", why: "orchd does not configure Prometheus"},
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
func (r *reader) withGaps(n yamlfile.Node, owner string, fields yamlfile.Fields, gaps ...gap) yamlfile.Fields {
	fields = maps.Clone(fields)
	for _, g := range gaps {
		for name := range strings.FieldsSeq(g.keys) {
			fields[name] = func(v yamlfile.Node) {
				switch what := name + " of " + owner; {
				case isEmpty(v) || isOff(v):
				case g.vital != nil && g.vital(v):
					keyOf(n, name).Failf("%s is not supported, because %s; it cannot be skipped, as that could turn TLS off or widen access", what, g.why)
				default:
					r.unsupported(keyOf(n, name), what, g.why)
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
	if slices.Contains(foreignTypes, kind.String()) && !hasCommand(n) {
		r.unsupported(kind, what, "orchd does not run cephadm's "+kind.String())
		return true
	}
	if preview, ok := n.Get("preview_only"); ok && !isEmpty(preview) && preview.Bool() {
		r.unsupported(preview, what, "it is preview_only, for which orchd has --dry-run")
		return true
	}
	return false
}

// hasCommand also counts a misspelt one, so that the mistake is reported and the service is not skipped.
func hasCommand(document yamlfile.Node) (found bool) {
	if body, ok := document.Get("spec"); ok && body.IsMap() {
		body.Each(func(key, _ yamlfile.Node) {
			found = found || words.DidYouMean(key.String(), []string{"command"}) != ""
		})
	}
	return found
}
