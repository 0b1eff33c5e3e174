package specfile

import (
	"strings"

	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/yamlfile"
)

// named returns the service that a document names, and whether the name is well formed.
func named(n, kind yamlfile.Node) (spec.Service, bool) {
	name := kind.String()
	if strings.Contains(name, ".") {
		kind.Failf("%q has a dot; put what follows it in service_id", name)
	}
	svc, err := spec.NewService(name)
	kind.Check(err)
	id, at := serviceID(n, name)
	if err == nil && id != "" {
		svc, err = spec.NewService(name + "." + id)
		at.Check(err)
	}
	if err != nil {
		return spec.Service{Type: name, ID: id}, false
	}
	switch given, hasName := n.Get("service_name"); {
	case svc.Type == spec.MDS && svc.ID == "":
		kind.Failf("an mds service needs a service_id, which is its file system")
	case svc.IsBuiltIn() && svc.ID == "":
		kind.Failf("an %s service needs a service_id", svc.Type)
	case hasName && given.String() != "" && given.String() != svc.Name():
		given.Failf("%q does not agree with service_type and service_id, which make %s", given.String(), svc.Name())
	}
	return svc, true
}

// serviceID also finds an id where cephadm's older files leave it: in the service's name, or an RGW's realm and zone.
func serviceID(n yamlfile.Node, kind string) (id string, at yamlfile.Node) {
	if v, ok := n.Get("service_id"); ok && v.String() != "" {
		return v.String(), v
	}
	if v, ok := n.Get("service_name"); ok {
		if id, ok := strings.CutPrefix(v.String(), kind+"."); ok {
			return id, v
		}
	}
	if kind == spec.RGW {
		if realm, zone := ownText(n, "rgw_realm"), ownText(n, "rgw_zone"); realm != "" && zone != "" {
			return realm + "." + zone, n
		}
	}
	return "", n
}

// ownText returns a field that is under spec or at the top.
func ownText(n yamlfile.Node, key string) (value string) {
	if body, ok := n.Get("spec"); ok {
		if v, ok := body.Get(key); ok {
			text(&value)(v)
		}
	}
	if v, ok := n.Get(key); ok && value == "" {
		text(&value)(v)
	}
	return value
}
