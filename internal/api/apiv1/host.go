package apiv1

import (
	"cmp"
	"errors"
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

// Apply returns the host as edited, but for its keys.
func (e HostEdit) Apply(old inventory.Host) (inventory.Host, error) {
	h := old
	h.Addr, h.Rack, h.Datacenter = *cmp.Or(e.Addr, &h.Addr), *cmp.Or(e.Rack, &h.Rack), *cmp.Or(e.Datacenter, &h.Datacenter)
	h.SSH.User, h.SSH.Port = *cmp.Or(e.User, &h.SSH.User), *cmp.Or(e.Port, &h.SSH.Port)
	h.SSH.Jump, h.SSH.NoSudo = *cmp.Or(e.Jump, &h.SSH.Jump), *cmp.Or(e.NoSudo, &h.SSH.NoSudo)
	if e.Supervisor != nil {
		h.Supervisor = inventory.Supervisor(*e.Supervisor)
	} else if h.SSH.Root() != old.SSH.Root() {
		h.Supervisor = ""
	}
	var labelErr, taintErr error
	h.Labels, labelErr = h.Labels.Edit(e.Labels)
	h.Taints, taintErr = inventory.EditTaints(h.Taints, e.Taints)
	return h, errors.Join(h.Validate(), labelErr, taintErr)
}

// The values of Reach that clients tell apart.
const (
	ReachUnknown = "unknown"
	ReachOnline  = "online"
)
