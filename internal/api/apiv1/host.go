package apiv1

import (
	"cmp"
	"maps"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/pki"
)

// NewHost describes a host with no daemons.
func NewHost(h inventory.Host, reach string) Host {
	out := Host{
		Name: h.Name, Addr: h.Addr, Rack: h.Rack, Datacenter: h.Datacenter, Labels: map[string]string{}, Taints: []string{},
		SSH:        SSH{User: h.SSH.User, Port: h.SSH.Port, Jump: h.SSH.Jump, Sudo: h.SSH.Sudo(), Fingerprint: pki.Fingerprint(h.SSH.HostKey)},
		Supervisor: string(h.Supervisor), Dir: h.Dir, Reach: reach, Status: cmp.Or(string(h.Status), reach), Daemons: []string{},
	}
	maps.Copy(out.Labels, h.Labels)
	for _, taint := range h.Taints {
		out.Taints = append(out.Taints, taint.String())
	}
	return out
}

// Fields is the part of the edit that says nothing of keys.
func (e HostEdit) Fields() inventory.HostEdit {
	return inventory.HostEdit{
		Addr: e.Addr, Rack: e.Rack, Datacenter: e.Datacenter,
		User: e.User, Port: e.Port, Jump: e.Jump, NoSudo: e.NoSudo,
		Supervisor: (*inventory.Supervisor)(e.Supervisor),
		Labels:     e.Labels, Taints: e.Taints,
	}
}

// The values of Reach that clients tell apart.
const (
	ReachUnknown = "unknown"
	ReachOnline  = "online"
)
