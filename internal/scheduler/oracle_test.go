package scheduler

import (
	"cmp"
	"slices"
	"strings"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/quantity"
	"github.com/orchd/orchd/internal/services/generic"
	"github.com/orchd/orchd/internal/spec"
)

// oracle states the rules for one service a second time, and shares no code with
// the planner. It knows only the selectors and patterns that history makes.
type oracle struct {
	*world
	svc Service
	spec.Placement
}

func (w *world) oracle(service string) oracle {
	return oracle{w, *w.service(service), w.service(service).Placement}
}

func (o oracle) tainted(h *Host, effect inventory.Effect) bool {
	return slices.ContainsFunc(h.Taints, func(taint inventory.Taint) bool {
		return taint.Effect == effect && !slices.ContainsFunc(o.Tolerations, func(t inventory.Toleration) bool {
			return t.Key == taint.Key && cmp.Or(t.Effect, effect) == effect
		})
	})
}

func carries(h *Host, key string) bool { _, has := h.Labels[key]; return has }

func (o oracle) namesHosts() bool {
	return o.Label.Key != "" || o.Selector != "" || o.Hosts != nil || o.HostPattern.Pattern != ""
}

func (o oracle) allowsToStay(h *Host) bool {
	return (o.Label.Key == "" || carries(h, o.Label.Key)) &&
		(o.Selector == "" || !carries(h, strings.TrimPrefix(o.Selector, "!"))) &&
		(o.Hosts == nil || slices.Contains(o.Hosts, h.Name)) &&
		(o.HostPattern.Pattern == "" || strings.Contains(o.HostPattern.Pattern, h.Name[len(h.Name)-1:])) &&
		(o.Racks == nil || slices.Contains(o.Racks, h.Rack)) &&
		h.Status != inventory.Draining && !o.tainted(h, inventory.NoExecute)
}

func (o oracle) open(h *Host) bool {
	return o.allowsToStay(h) && h.Status == "" && h.Unavailable == "" && h.Lacks == nil && !o.tainted(h, inventory.NoSchedule)
}

func (o oracle) offDefaultLabel(h *Host) bool {
	inUse := slices.ContainsFunc(o.world.Hosts, func(other Host) bool { return carries(&other, o.svc.Type) })
	return !o.namesHosts() && inUse && !carries(h, o.svc.Type)
}

func (o oracle) rackOf(h *Host) (rack string, has bool) {
	if o.SpreadBy != "" {
		return h.Labels[o.SpreadBy], carries(h, o.SpreadBy)
	}
	return h.Datacenter + "/" + h.Rack, h.Rack != ""
}

func (o oracle) rack(host string) string { rack, _ := o.rackOf(o.host(host)); return rack }

func (o oracle) wanted() int {
	if o.Count != nil {
		return *o.Count
	}
	if !o.namesHosts() {
		return 1
	}
	wanted := 0
	for _, h := range o.world.Hosts {
		if o.allowsToStay(&h) {
			wanted += max(o.CountPerHost, 1)
		}
	}
	return wanted
}

func (o oracle) perHost() int {
	limit := cmp.Or(o.MaxPerHost, spec.MaxCount)
	switch {
	case slices.Contains(o.Avoid, o.svc.Name()):
		return 1
	case o.Count == nil && o.namesHosts():
		return min(limit, max(o.CountPerHost, 1))
	case o.MaxPerHost == 0 && o.svc.Config.(generic.Config).Ports != nil:
		return 1
	}
	return limit
}

func (o oracle) perRack() int { return cmp.Or(o.MaxPerRack, spec.MaxCount) }

func (o oracle) daemons() []Daemon {
	return slices.DeleteFunc(slices.Clone(o.Daemons), func(d Daemon) bool { return d.Service != o.svc.Name() })
}

func (o oracle) counts() (hosts, racks map[string]int) {
	hosts, racks = map[string]int{}, map[string]int{}
	for _, d := range o.daemons() {
		hosts[d.Host]++
		racks[o.rack(d.Host)]++
	}
	return hosts, racks
}

// emptiest is the count that strict spread measures from.
func (o oracle) emptiest(racks map[string]int) int {
	least := spec.MaxCount
	for _, h := range o.world.Hosts {
		if rack, has := o.rackOf(&h); has && o.allowsToStay(&h) && !o.tainted(&h, inventory.NoSchedule) {
			least = min(least, racks[rack])
		}
	}
	return least
}

// clashes reports whether a daemon in the slot would share its host with one that it may not.
func (o oracle) clashes(host string, slot int, self spec.DaemonID) bool {
	return slices.ContainsFunc(o.Daemons, func(d Daemon) bool {
		if d.Host != host || d.ID == self {
			return false
		}
		other := o.service(d.Service)
		mine, theirs := o.svc.Config.(generic.Config).Ports["http"], other.Config.(generic.Config).Ports["http"]
		wanted, set := o.svc.Traits().Requires.Sysctls["vm.swappiness"], other.Traits().Requires.Sysctls["vm.swappiness"]
		return wanted != "" && set != "" && wanted != set || mine != 0 && theirs != 0 && mine+slot == theirs+d.Slot ||
			slices.Contains(o.Avoid, d.Service) || slices.Contains(other.Placement.Avoid, o.svc.Name())
	})
}

// hasRoom reports whether the host holds so many daemons beside all but self.
func (o oracle) hasRoom(host string, daemons int, self spec.DaemonID) bool {
	h, wanted := o.host(host), quantity.Resources{}.Plus(daemons, o.svc.Traits().Resources)
	cpu, memory := wanted.CPU+h.Reserved.CPU, wanted.Memory+h.Reserved.Memory
	for _, d := range o.Daemons {
		if d.Host == host && d.ID != self {
			cpu += o.service(d.Service).Traits().Resources.CPU
			memory += o.service(d.Service).Traits().Resources.Memory
		}
	}
	hasCPU, hasMemory := cmp.Or(h.Capacity.CPU, h.Size.CPU), cmp.Or(h.Capacity.Memory, h.Size.Memory)
	return (wanted.CPU == 0 || hasCPU == 0 || cpu <= hasCPU) && (wanted.Memory == 0 || hasMemory == 0 || memory <= hasMemory)
}

// fits reports whether the planner could choose the host for one more daemon.
func (o oracle) fits(h *Host) bool {
	hosts, racks := o.counts()
	rack, racked := o.rackOf(h)
	slot := 0
	for slices.ContainsFunc(o.daemons(), func(d Daemon) bool { return d.Host == h.Name && d.Slot == slot }) {
		slot++
	}
	return o.open(h) && !o.offDefaultLabel(h) && hosts[h.Name] < o.perHost() && racks[rack] < o.perRack() && !o.clashes(h.Name, slot, 0) &&
		o.hasRoom(h.Name, 1, 0) &&
		(o.Spread == "" || racked && racks[rack]+1-o.emptiest(racks) <= max(o.MaxSkew, 1))
}

// mayStay is false for every daemon of a host or rack that is over its cap, since any of them may be the excess.
func (o oracle) mayStay(d Daemon) bool {
	hosts, racks := o.counts()
	avoided := slices.ContainsFunc(o.Daemons, func(other Daemon) bool {
		return other.Host == d.Host && other.ID != d.ID && slices.Contains(o.Avoid, other.Service)
	})
	h := o.host(d.Host)
	return o.allowsToStay(h) && !d.Lost && (d.Installed || h.Lacks == nil) && !avoided &&
		hosts[d.Host] <= o.perHost() && racks[o.rack(d.Host)] <= o.perRack()
}
