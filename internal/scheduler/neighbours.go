package scheduler

import (
	"fmt"
	"slices"
)

const maxPort = 65535

// Which of a host's tenants a question is about.
func staying(t *tenant) bool { return !t.leaving }
func leaving(t *tenant) bool { return t.leaving }

func (p *planner) avoids(t *tenant) bool { return slices.Contains(p.placement.Avoid, t.Service) }

// whyNotShare says which of the host's tenants keep one more daemon off it.
func (p *planner) whyNotShare(m *machine) obstacle {
	if t := p.rival(m, staying); t != nil {
		return has("a daemon of "+t.Service+", which it may not share a host with", "add a host, or lift the avoid")
	}
	_, why := p.freeSlot(m)
	return why
}

// rival returns a tenant that this service avoids, or that avoids it.
func (p *planner) rival(m *machine, among func(*tenant) bool) *tenant {
	if len(p.rivals) == 0 {
		return nil
	}
	for _, t := range m.tenants {
		if among(t) && (p.avoids(t) || slices.Contains(t.of.placement.Avoid, p.name)) {
			return t
		}
	}
	return nil
}

// portHolder returns a tenant that has one of the ports of this service's slot, and the port.
func (p *planner) portHolder(m *machine, slot int, among func(*tenant) bool) (*tenant, int) {
	for _, port := range p.ports {
		for _, t := range m.tenants {
			if among(t) && slices.Contains(t.of.ports, port+slot-t.Slot) {
				return t, port + slot
			}
		}
	}
	return nil, 0
}

// freeSlot steps past the service's own daemons, but not past another's: a port in a spec is a promise.
func (p *planner) freeSlot(m *machine) (int, obstacle) {
	if len(p.ports) == 0 {
		return 0, obstacle{}
	}
	own := map[int]bool{}
	for _, t := range m.tenants {
		if t.of == p && staying(t) {
			for _, port := range p.ports {
				own[port+t.Slot] = true
			}
		}
	}
	for slot := 0; slot+p.ports[len(p.ports)-1] <= maxPort; slot++ {
		if slices.ContainsFunc(p.ports, func(port int) bool { return own[port+slot] }) {
			continue
		}
		if t, port := p.portHolder(m, slot, staying); t != nil {
			return 0, has(fmt.Sprintf("port %d in use by %s", port, t.Service), "add a host, or choose another port")
		}
		return slot, obstacle{}
	}
	return 0, has("no further port", "choose a lower port")
}

// inTheWay returns a tenant that has to be gone before the daemon can be on its seat.
func (p *planner) inTheWay(d *tenant) *tenant {
	s := d.seat
	if s.load == len(s.tenants) {
		return nil // none is leaving
	}
	// A daemon that moves back to a host would share its folder with the one being removed there.
	if i := slices.IndexFunc(s.tenants, func(t *tenant) bool { return t.Going() && t.Name == d.Name }); i >= 0 {
		return s.tenants[i]
	}
	if t, _ := p.portHolder(s.machine, d.Slot, leaving); t != nil {
		return t
	}
	if p.hostCap > 0 {
		var own []*tenant
		for _, t := range s.tenants {
			if t.leaving && t.of == p {
				own = append(own, t)
			}
		}
		if len(own) > 0 && s.count+len(own) >= p.hostCap {
			return own[0]
		}
	}
	return p.rival(s.machine, leaving)
}
