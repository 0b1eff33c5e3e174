package scheduler

import (
	"cmp"
	"fmt"
	"slices"
)

const maxPort = 65535

// staying and leaving select among a host's allocations.
func staying(alloc *allocation) bool { return !alloc.leaving }
func leaving(alloc *allocation) bool { return alloc.leaving }

func (p *planner) avoids(alloc *allocation) bool {
	return slices.Contains(p.placement.Avoid, alloc.Service)
}

// whyNotShare says which of the host's allocations keep one more daemon off it.
func (p *planner) whyNotShare(m *machine) obstacle {
	if alloc := p.rival(m, staying); alloc != nil {
		return has("a daemon of "+alloc.Service+", which it may not share a host with", "add a host, or lift the avoid")
	}
	if alloc, name := p.sysctlRival(m, staying); alloc != nil {
		return has(fmt.Sprintf("%s = %s for %s", name, alloc.planner.sysctls[name], alloc.Service), "add a host, or give both services one value of "+name)
	}
	if _, why := p.freeSlot(m); !why.none() {
		return why
	}
	return shortages[p.shortageOn(m)]
}

// sysctlRival returns an allocation that wants another value of one of this service's sysctls, and its name.
func (p *planner) sysctlRival(m *machine, among func(*allocation) bool) (*allocation, string) {
	if len(p.sysctls) == 0 {
		return nil, ""
	}
	for _, alloc := range m.allocations {
		if name := p.sysctls.Conflict(alloc.planner.sysctls); name != "" && among(alloc) {
			return alloc, name
		}
	}
	return nil, ""
}

// rival returns an allocation that this service avoids, or that avoids it.
func (p *planner) rival(m *machine, among func(*allocation) bool) *allocation {
	if len(p.rivals) == 0 {
		return nil
	}
	for _, alloc := range m.allocations {
		if among(alloc) && (p.avoids(alloc) || slices.Contains(alloc.planner.placement.Avoid, p.name)) {
			return alloc
		}
	}
	return nil
}

// portHolder returns an allocation that has one of the ports of this service's slot, and the port.
func (p *planner) portHolder(m *machine, slot int, among func(*allocation) bool) (*allocation, int) {
	for _, port := range p.ports {
		for _, alloc := range m.allocations {
			if among(alloc) && slices.Contains(alloc.planner.ports, port+slot-alloc.Slot) {
				return alloc, port + slot
			}
		}
	}
	return nil, 0
}

// freeSlot returns the slot, which is the offset added to each port, for one more daemon on the host.
// It skips the slots of the service's own daemons. A port that another service holds rules the host out,
// since clients expect the ports that the spec gives.
func (p *planner) freeSlot(m *machine) (int, obstacle) {
	if len(p.ports) == 0 {
		return 0, obstacle{}
	}
	own := map[int]bool{}
	for _, alloc := range m.allocations {
		if alloc.planner == p && staying(alloc) {
			for _, port := range p.ports {
				own[port+alloc.Slot] = true
			}
		}
	}
	for slot := 0; slot+p.ports[len(p.ports)-1] <= maxPort; slot++ {
		if slices.ContainsFunc(p.ports, func(port int) bool { return own[port+slot] }) {
			continue
		}
		if alloc, port := p.portHolder(m, slot, staying); alloc != nil {
			return 0, has(fmt.Sprintf("port %d in use by %s", port, alloc.Service), "add a host, or choose another port")
		}
		return slot, obstacle{}
	}
	return 0, has("no further port", "choose a lower port")
}

// inTheWay returns an allocation that has to be gone before the daemon can be added to its host, or nil.
func (p *planner) inTheWay(d *allocation) *allocation {
	cand := d.candidate
	if cand.load-cand.OtherLoad == len(cand.allocations) {
		return nil // none is leaving
	}
	// A daemon that moves back to a host would share its folder with the one being removed there.
	if i := slices.IndexFunc(cand.allocations, func(alloc *allocation) bool { return alloc.Going() && alloc.Name == d.Name }); i >= 0 {
		return cand.allocations[i]
	}
	if alloc, _ := p.portHolder(cand.machine, d.Slot, leaving); alloc != nil {
		return alloc
	}
	if p.hostCap > 0 {
		var own []*allocation
		for _, alloc := range cand.allocations {
			if alloc.leaving && alloc.planner == p {
				own = append(own, alloc)
			}
		}
		if len(own) > 0 && cand.count+len(own) >= p.hostCap {
			return own[0]
		}
	}
	if alloc, _ := p.sysctlRival(cand.machine, leaving); alloc != nil {
		return alloc
	}
	return cmp.Or(p.rival(cand.machine, leaving), p.holderOfRoom(cand.machine))
}
