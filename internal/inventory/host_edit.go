package inventory

import "errors"

// HostEdit changes the fields of a host that it has.
type HostEdit struct {
	Addr, Rack, Datacenter *string
	User, Jump             *string
	Port                   *int
	NoSudo                 *bool
	Supervisor             *Supervisor
	// Labels and Taints are as for Labels.Edit and EditTaints.
	Labels, Taints []string
}

// Apply returns the host as edited. One that gains or loses root has its supervisor chosen anew, unless the edit names one.
func (e HostEdit) Apply(old Host) (Host, error) {
	h := old
	setIfGiven(&h.Addr, e.Addr)
	setIfGiven(&h.Rack, e.Rack)
	setIfGiven(&h.Datacenter, e.Datacenter)
	setIfGiven(&h.SSH.User, e.User)
	setIfGiven(&h.SSH.Port, e.Port)
	setIfGiven(&h.SSH.Jump, e.Jump)
	setIfGiven(&h.SSH.NoSudo, e.NoSudo)
	if h.SSH.Root() != old.SSH.Root() {
		h.Supervisor = ""
	}
	setIfGiven(&h.Supervisor, e.Supervisor)
	var labelErr, taintErr error
	h.Labels, labelErr = h.Labels.Edit(e.Labels)
	h.Taints, taintErr = EditTaints(h.Taints, e.Taints)
	return h, errors.Join(h.Validate(), labelErr, taintErr)
}

func setIfGiven[T any](field, value *T) {
	if value != nil {
		*field = *value
	}
}
