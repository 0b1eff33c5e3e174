package specfile

import (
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

	ServiceID    string         `json:"service_id,omitempty"`
	Placement    spec.Placement `json:"placement,omitzero"`
	Spec         *spec.Generic  `json:"spec,omitempty"`
	Update       spec.Update    `json:"update,omitzero"`
	ReplaceAfter string         `json:"replace_after,omitempty"`
	Unmanaged    bool           `json:"unmanaged,omitempty"`
}

type location struct {
	Datacenter string `json:"datacenter,omitempty"`
	Rack       string `json:"rack,omitempty"`
}

type login struct {
	User    string `json:"user"`
	Port    int    `json:"port"`
	Sudo    *bool  `json:"sudo,omitempty"`
	HostKey string `json:"host_key,omitempty"`
}

// ForHost leaves out the host's status.
func ForHost(h inventory.Host) Document {
	d := Document{
		ServiceType: "host", Hostname: h.Name, Addr: h.Addr, Location: location{h.Datacenter, h.Rack}, Labels: h.Labels.Strings(),
		SSH: login{User: h.SSH.User, Port: h.SSH.Port, HostKey: h.SSH.HostKey}, Supervisor: h.Supervisor,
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
		ServiceType: s.Type, ServiceID: s.ID, Placement: s.Placement, Spec: s.Spec,
		Update: s.Update, ReplaceAfter: s.ReplaceAfter, Unmanaged: s.Unmanaged,
	}
}
