package specfile

import (
	"strings"

	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/yamlfile"
)

// named returns the service that a document names, and whether the name is well formed.
func named(n, kind yamlfile.Node, driver services.Driver) (spec.Service, bool) {
	name := kind.String()
	before, after, hasDot := strings.Cut(name, ".")
	if hasDot && before != "" && after == "" {
		kind.Failf("%q ends in a dot; write %s", name, before)
		return spec.Service{Type: before}, false
	}
	if hasDot {
		kind.Failf("%q has a dot; put what follows it in service_id", name)
	}
	svc, err := spec.NewService(name)
	kind.Check(err)
	id, at := givenID(n, name)
	var missingID error
	if finder, ok := driver.(services.IDFinder); ok && id == "" {
		id, missingID = finder.FindID(n)
	}
	if err == nil && id != "" {
		svc, err = spec.NewService(name + "." + id)
		at.Check(err)
	}
	if err != nil {
		return spec.Service{Type: name, ID: id}, false
	}
	given, hasName := n.Get("service_name")
	switch {
	case missingID != nil:
		kind.Check(missingID)
	case hasName && given.String() != "" && given.String() != svc.Name():
		given.Failf("%q does not agree with service_type and service_id, which make %s", given.String(), svc.Name())
	}
	return svc, true
}

// givenID also finds an ID where cephadm's older files leave it: in the service's name.
func givenID(n yamlfile.Node, kind string) (id string, at yamlfile.Node) {
	if v, ok := n.Get("service_id"); ok && v.String() != "" {
		return v.String(), v
	}
	if v, ok := n.Get("service_name"); ok {
		if id, ok := strings.CutPrefix(v.String(), kind+"."); ok {
			return id, v
		}
	}
	return "", n
}
