package importer

import (
	"errors"
	"fmt"
	"strings"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/spec/specfile"
	"github.com/orchd/orchd/internal/yamlfile"
)

func hasSpecs(documents []yamlfile.Node) bool {
	for _, document := range documents {
		for _, item := range document.Items() {
			if kind, ok := item.Lookup("service_type"); ok && kind.IsScalar() || isListedHost(item) {
				return true
			}
		}
	}
	return false
}

// isListedHost is true of an entry of "ceph orch host ls", which has no service_type.
func isListedHost(n yamlfile.Node) bool {
	_, hasType := n.Lookup("service_type")
	return !hasType && gives(n, "hostname")
}

func (r *reader) readSpecs(documents []yamlfile.Node) {
	r.Format = Specs
	for _, document := range documents {
		for _, item := range document.Items() {
			switch kind, ok := item.Lookup("service_type"); {
			case isListedHost(item):
				r.readSpec(item)
			case !ok || kind.Raw() == "":
				r.Problems = append(r.Problems, Problem{item.Position(), "", "the document has no service_type; add service_type: host"})
			case kind.Raw() == "host":
				r.readSpec(item)
			case gives(item, "hostname"):
				message := fmt.Sprintf("the document has a hostname, but its service_type is %.80q; write service_type: host", kind.Raw())
				r.Problems = append(r.Problems, Problem{item.Position(), "", message})
			default:
				r.warnf("%s: service_type %.80q is left out, because it is not host; orchctl apply takes services", item.Position(), kind.Raw())
			}
		}
	}
}

func (r *reader) readSpec(document yamlfile.Node) {
	h, skipped, err := specfile.ReadHost(document)
	if h.Status == inventory.Offline {
		err = errors.Join(err, errors.New("status offline is only for orchctl simulate; remove it"))
	}
	if err != nil {
		if inventory.ValidateHostName(h.Name) != nil {
			h.Name = ""
		}
		r.Problems = append(r.Problems, Problem{document.Position(), h.Name, strings.ReplaceAll(err.Error(), "\n", ". ")})
		return
	}
	for _, what := range skipped {
		r.warnf("%s, so it is left out", what)
	}
	if status, _ := document.Lookup("status"); isListedHost(document) && gives(document, "status") {
		r.warnf("%s: the status of %s is %.80q, which does not keep it from being imported", document.Position(), h.Name, status.Raw())
	}
	// The spec's defaults would hide that the file is silent.
	if !gives(document, "addr") {
		h.Addr = ""
	}
	if !gives(document, "ssh", "user") {
		h.SSH.User = ""
	}
	if !gives(document, "ssh", "port") {
		h.SSH.Port = 0
	}
	r.Entries = append(r.Entries, Entry{Host: h, Position: document.Position()})
}

func gives(n yamlfile.Node, keys ...string) (ok bool) {
	for _, key := range keys {
		if n, ok = n.Lookup(key); !ok {
			return false
		}
	}
	return !n.IsNull() && n.Raw() != ""
}
