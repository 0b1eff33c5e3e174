package specfile

import (
	"reflect"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/spec"
)

// Document is a host or a service as a file has it. Read takes its JSON or YAML back unchanged.
type Document struct {
	ServiceType string `json:"service_type"`

	Hostname   string               `json:"hostname,omitempty"`
	Addr       string               `json:"addr,omitempty"`
	Location   location             `json:"location,omitzero"`
	Labels     []string             `json:"labels,omitempty"`
	Taints     []string             `json:"taints,omitempty"`
	SSH        login                `json:"ssh,omitzero"`
	Supervisor inventory.Supervisor `json:"supervisor,omitempty"`

	ServiceID string            `json:"service_id,omitempty"`
	Placement spec.Placement    `json:"placement,omitzero"`
	Networks  []string          `json:"networks,omitempty"`
	Config    map[string]string `json:"config,omitempty"`
	// Spec is a *spec.Generic, or a built-in type's own fields.
	Spec         any         `json:"spec,omitempty"`
	Update       spec.Update `json:"update,omitzero"`
	ReplaceAfter string      `json:"replace_after,omitempty"`
	Unmanaged    bool        `json:"unmanaged,omitempty"`
}

type location struct {
	Datacenter string `json:"datacenter,omitempty"`
	Rack       string `json:"rack,omitempty"`
}

type login struct {
	User    string `json:"user"`
	Port    int    `json:"port"`
	Jump    string `json:"jump,omitempty"`
	Sudo    *bool  `json:"sudo,omitempty"`
	HostKey string `json:"host_key,omitempty"`
}

// cephFields are the built-in types' own, under cephadm's names.
type cephFields struct {
	Shared bool `json:"shared,omitempty"`

	Realm        string `json:"rgw_realm,omitempty"`
	Zonegroup    string `json:"rgw_zonegroup,omitempty"`
	Zone         string `json:"rgw_zone,omitempty"`
	FrontendPort int    `json:"rgw_frontend_port,omitempty"`
	SSL          bool   `json:"ssl,omitempty"`
	TLSSecret    string `json:"tls_secret,omitempty"`

	Port      int      `json:"port,omitempty"`
	Pool      string   `json:"pool,omitempty"`
	Namespace string   `json:"namespace,omitempty"`
	FS        string   `json:"fs,omitempty"`
	Pseudo    string   `json:"pseudo,omitempty"`
	Clients   []string `json:"clients,omitempty"`
	Squash    string   `json:"squash,omitempty"`
}

// ForHost leaves out the host's status.
func ForHost(h inventory.Host) Document {
	d := Document{
		ServiceType: "host", Hostname: h.Name, Addr: h.Addr, Location: location{h.Datacenter, h.Rack}, Labels: h.Labels.Strings(),
		SSH: login{User: h.SSH.User, Port: h.SSH.Port, Jump: h.SSH.Jump, HostKey: h.SSH.HostKey}, Supervisor: h.Supervisor,
	}
	for _, taint := range h.Taints {
		d.Taints = append(d.Taints, taint.String())
	}
	if h.SSH.NoSudo {
		d.SSH.Sudo = new(false)
	}
	return d
}

// ForService has templates, not what they render to, so it holds no secret.
func ForService(s spec.Service) Document {
	return Document{
		ServiceType: s.Type, ServiceID: s.ID, Placement: s.Placement, Networks: s.Ceph.Networks, Config: s.Config, Spec: ownFields(s),
		Update: s.Update, ReplaceAfter: s.ReplaceAfter, Unmanaged: s.Unmanaged,
	}
}

// ownFields is nil where there is nothing to write under spec.
func ownFields(s spec.Service) any {
	if s.Spec != nil {
		return s.Spec
	}
	c := s.Ceph.WithExplicitExport()
	fields := cephFields{
		Shared: c.Shared, Realm: c.Realm, Zonegroup: c.Zonegroup, Zone: c.Zone, SSL: c.TLSSecret != "", TLSSecret: c.TLSSecret,
		Port: c.Port, Pool: c.Pool, Namespace: c.Namespace, FS: c.FS, Pseudo: c.Pseudo, Clients: c.Clients, Squash: c.Squash,
	}
	if s.Type == spec.RGW {
		fields.FrontendPort, fields.Port = c.Port, 0
	}
	if reflect.ValueOf(fields).IsZero() {
		return nil
	}
	return fields
}
