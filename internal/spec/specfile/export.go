package specfile

import (
	"encoding/json"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/quantity"
	"github.com/orchd/orchd/internal/services"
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
	Capacity   quantity.Resources   `json:"capacity,omitzero"`
	Reserved   quantity.Resources   `json:"reserved,omitzero"`

	ServiceID string            `json:"service_id,omitempty"`
	Placement spec.Placement    `json:"placement,omitzero"`
	After     []string          `json:"after,omitempty"`
	Job       *spec.Job         `json:"job,omitempty"`
	Networks  []string          `json:"networks,omitempty"`
	Config    map[string]string `json:"config,omitempty"`
	// Spec has the fields that only the service's driver knows.
	Spec         json.RawMessage `json:"spec,omitempty"`
	Update       spec.Update     `json:"update,omitzero"`
	ReplaceAfter string          `json:"replace_after,omitempty"`
	Unmanaged    bool            `json:"unmanaged,omitempty"`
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

// ForHost leaves out the host's status.
func ForHost(h inventory.Host) Document {
	d := Document{
		ServiceType: "host", Hostname: h.Name, Addr: h.Addr, Location: location{h.Datacenter, h.Rack}, Labels: h.Labels.Strings(),
		SSH: login{User: h.SSH.User, Port: h.SSH.Port, Jump: h.SSH.Jump, HostKey: h.SSH.HostKey}, Supervisor: h.Supervisor,
		Capacity: h.Capacity, Reserved: h.Reserved,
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
	own := exportConfig(s.Config)
	return Document{
		ServiceType: s.Type, ServiceID: s.ID, Placement: s.Placement, Networks: own.Networks, Config: own.Options, Spec: own.Spec,
		Update: s.Update, ReplaceAfter: s.ReplaceAfter, Unmanaged: s.Unmanaged, After: s.After, Job: s.Job,
	}
}

// exportConfig is empty for a service of which only data is left, which has no config.
func exportConfig(config spec.Config) services.Exported {
	if config == nil {
		return services.Exported{}
	}
	if exporter, ok := services.Lookup(config.Driver()).(services.Exporter); ok {
		return exporter.Export(config)
	}
	return services.Exported{Spec: services.EncodeJSON(config)}
}
