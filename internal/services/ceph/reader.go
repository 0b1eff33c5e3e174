package ceph

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/spec/field"
	"github.com/orchd/orchd/internal/yamlfile"
)

// cephadmTypes are those that cephadm runs, besides the ones that have a driver here.
var cephadmTypes = strings.Fields(`crash ingress iscsi nvmeof smb rbd-mirror cephfs-mirror container agent
	prometheus grafana alertmanager node-exporter ceph-exporter cephadm-exporter loki promtail alloy snmp-gateway node-proxy
	mgmt-gateway oauth2-proxy elasticsearch jaeger-agent jaeger-collector jaeger-query jaeger-tracing`)

// vitalKey matches a key that may protect a service, or say which disks it takes, so that going without it could do harm.
var vitalKey = regexp.MustCompile(`(?i)ssl|tls|cert|crypt|auth|secur|secret|passw|token|key|kerberos|krb|acl|allow|deny|access|bind|client|squash|read_?only|device|disk|path|filter|limit|exclu`)

// Predecessor implements services.Successor.
func (base) Predecessor() (tool string, types []string) { return "cephadm", cephadmTypes }

// reader reads a document as cephadm does: a type's own fields may stand at the top or under spec.
type reader struct {
	doc    services.Document
	common *Common
	// given has the value of each field so far that is not empty.
	given map[string]yamlfile.Node
}

func newReader(doc services.Document, into *Common) *reader {
	return &reader{doc: doc, common: into, given: map[string]yamlfile.Node{}}
}

// read reads the type's own fields, and those of Common.
func (r *reader) read(own yamlfile.Fields, gaps ...services.Gap) {
	own["networks"] = field.List(&r.common.Networks, validateNetwork)
	own["config"] = func(v yamlfile.Node) { v.Each(r.option) }
	for key, read := range own {
		own[key] = r.once(key, read)
	}
	top := maps.Clone(own)
	top["spec"] = func(v yamlfile.Node) {
		if !field.IsEmpty(v) {
			r.doc.ReadForeign(v, own, vitalKey.MatchString, gaps...)
		}
	}
	r.doc.Read(top, gaps...)
}

// once skips an empty value, and refuses a key that is both at the top and under spec.
func (r *reader) once(key string, read field.Reader) field.Reader {
	return func(v yamlfile.Node) {
		first, twice := r.given[key]
		switch {
		case v.IsScalar() && v.String() == "":
		case twice:
			v.Failf("it is given twice, first at %s", first.Position())
		case slices.Contains(pemKeys, key) && v.IsMap():
			// Reading its keys could quote them.
			v.Failf("expected text or a list of lines")
		case !field.IsEmpty(v):
			r.given[key] = v
			read(v)
		}
	}
}

func (r *reader) option(key, value yamlfile.Node) {
	if !value.IsNull() {
		r.setOption(key, key.Literal(), value.String())
	}
}

func (r *reader) setOption(at yamlfile.Node, name, value string) {
	name, err := parseOption(name, value)
	if err != nil {
		at.Check(err)
		return
	}
	if _, twice := r.common.Options[name]; twice {
		at.Failf("option %s is given twice", name)
	}
	if r.common.Options == nil {
		r.common.Options = map[string]string{}
	}
	r.common.Options[name] = value
}

// nameField reads the name of something in Ceph, such as a pool.
func nameField(what string, into *string) field.Reader {
	return field.Checked(into, func(name string) error { return validateOptionalName(what, name) })
}

// always is for a Gap that is vital whatever its value.
func always(yamlfile.Node) bool { return true }

// exported puts a type's own fields, under cephadm's names, beside those of Common.
func exported[Fields any](c Common, own Fields) services.Exported {
	return services.Exported{Networks: c.Networks, Options: c.Options, Spec: encodeUnlessEmpty(own)}
}

// refuse reports a field of Common that the type does not have.
func (r *reader) refuse(key, instead string) {
	if at, given := r.given[key]; given {
		at.Failf("a service of type %s has no %s; %s", r.doc.Service().Type, key, instead)
	}
}

// refuseID is for a type of which a cluster has one service.
func (r *reader) refuseID() {
	if svc := r.doc.Service(); svc.ID != "" {
		r.doc.Node().Failf("%s", errHasID(svc))
	}
}

func errHasID(svc spec.Service) error {
	return fmt.Errorf("a cluster has one %s service, so it takes no service_id; leave out %q", svc.Type, svc.ID)
}
