package status

import (
	"iter"
	"slices"

	"github.com/orchd/orchd/internal/hostapi"
	"github.com/orchd/orchd/internal/immutable"
	"github.com/orchd/orchd/internal/lifecycle"
	"github.com/orchd/orchd/internal/quantity"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/store"
)

// Facts are the observations, which live in the leader's memory only. A copy can be changed without changing the original.
type Facts struct {
	hosts    immutable.Map[Host]
	services immutable.Map[ServiceFacts]
	// unusable has the hosts that are offline or in error, and lacking those without a program, by its name.
	unusable hostSet
	lacking  immutable.Map[hostSet]
	// hostChanges counts the changes to hosts that the scheduler would see.
	hostChanges uint64
	// Orphans are this cluster's daemons that have no assignment and are kept, oldest first.
	Orphans []store.Orphan
	// Foreign has, by driver and name, the daemons that a driver last saw and orchd did not start. It has no entry for one that could not say.
	Foreign map[string]map[string]spec.Health
	// Storage has the clusters that drivers look after, in order of service. It is never changed in place.
	Storage []spec.Storage
	// MostLost is set while more than half of the hosts are unreachable, and so no daemon counts as lost.
	MostLost bool
	// Leaderless facts come from no observation.
	Leaderless bool
}

type hostSet = immutable.Map[struct{}]

// ServiceFacts are what is known of one service beyond its rows.
type ServiceFacts struct {
	Daemons map[spec.DaemonID]lifecycle.Status
	// Refusal is the gate's last answer, if it holds the service up.
	Refusal string
	// AwaitedProxy names a daemon that is about to get the service's current ready list.
	AwaitedProxy string
	// Setup is nil unless its driver has yet to configure or dismantle something.
	Setup *Setup
}

// Setup is how far that has come.
type Setup struct {
	Progress spec.Progress
	Reason   string
	// Behind is set while the driver of its cluster has yet to act on the latest write that concerns that.
	Behind bool
}

// HostState says whether a host can be worked on.
type HostState string

// The host states.
const (
	HostUnknown HostState = "unknown"
	HostOnline  HostState = "online"
	HostOffline HostState = "offline"
	// HostError is for a host that answers but cannot be used, which is not host loss.
	HostError HostState = "error"
)

// Host is what was last seen of a host.
type Host struct {
	State  HostState
	Reason string
	Lacks  []string
	// Machine is as inventory.Checked has it.
	Machine string
	// Facts is nil until the host has answered this leader.
	Facts *hostapi.Facts
	Unassigned
	// CleanupFailure is why the last attempt to remove a leftover or to delete data failed.
	CleanupFailure string
}

// Arch is empty until the host has said.
func (h Host) Arch() string {
	if h.Facts == nil {
		return ""
	}
	return h.Facts.Arch
}

// Size is zero until the host has said.
func (h Host) Size() quantity.Resources {
	if h.Facts == nil {
		return quantity.Resources{}
	}
	return hostapi.SizeOf(*h.Facts)
}

// IsPlacedLike reports whether the scheduler sees the same machine in both, apart from its programs.
func (h Host) IsPlacedLike(other Host) bool {
	return h.State == other.State && h.Arch() == other.Arch() && h.Size() == other.Size()
}

// Unassigned lists this cluster's daemons on a host that have no assignment, oldest first.
type Unassigned struct {
	// Orphans may hold data or are newer than the state, and are kept.
	Orphans []store.Orphan
	// Departing orphans are to be removed. Each may still run, so it keeps its name and ordinal until it is seen to be gone.
	Departing []store.Orphan
	// Leftovers hold no data, and are removed.
	Leftovers []spec.Volume
}

func (u Unassigned) isDeparting(id spec.DaemonID) bool {
	return slices.ContainsFunc(u.Departing, func(o store.Orphan) bool { return o.ID == id })
}

// Host returns what was last seen of one.
func (f Facts) Host(name string) Host {
	host, _ := f.hosts.Get(name)
	return host
}

// Hosts yields what was last seen of each, in order of name.
func (f Facts) Hosts() iter.Seq2[string, Host] { return f.hosts.All() }

// ServiceFacts returns those of one service.
func (f Facts) ServiceFacts(name string) ServiceFacts {
	facts, _ := f.services.Get(name)
	return facts
}

// Daemon returns the status of an assignment. It is zero for one that the leader has yet to take in.
func (f Facts) Daemon(d spec.Daemon) lifecycle.Status { return f.ServiceFacts(d.Service).Daemons[d.ID] }

// SetHost replaces what is known of a host.
func (f *Facts) SetHost(name string, host Host) {
	if before := f.Host(name); !host.IsPlacedLike(before) || !slices.Equal(host.Lacks, before.Lacks) {
		f.hostChanges++
		f.unlistHost(name, before)
		f.listHost(name, host)
	}
	f.hosts = f.hosts.With(name, host)
}

// ForgetHost drops what is known of a host.
func (f *Facts) ForgetHost(name string) {
	f.unlistHost(name, f.Host(name))
	f.hosts = f.hosts.Without(name)
}

func (f *Facts) listHost(name string, host Host) {
	if host.State == HostOffline || host.State == HostError {
		f.unusable = f.unusable.With(name, struct{}{})
	}
	for _, program := range host.Lacks {
		hosts, _ := f.lacking.Get(program)
		f.lacking = f.lacking.With(program, hosts.With(name, struct{}{}))
	}
}

func (f *Facts) unlistHost(name string, host Host) {
	f.unusable = f.unusable.Without(name)
	for _, program := range host.Lacks {
		hosts, _ := f.lacking.Get(program)
		f.lacking = f.lacking.With(program, hosts.Without(name))
	}
}

// TroubledHosts names, in order, those that cannot be worked on or lack one of the programs. It looks at no others.
func (f Facts) TroubledHosts(programs []string) []string {
	sets := []hostSet{f.unusable}
	for _, program := range programs {
		hosts, _ := f.lacking.Get(program)
		sets = append(sets, hosts)
	}
	var names []string
	for _, hosts := range sets {
		for name := range hosts.All() {
			names = append(names, name)
		}
	}
	return spec.SortedSet(names)
}

// SetService replaces what is known of a service. The map of daemons must not be changed afterwards.
func (f *Facts) SetService(name string, facts ServiceFacts) {
	f.services = f.services.With(name, facts)
}

// ForgetService drops what is known of a service.
func (f *Facts) ForgetService(name string) { f.services = f.services.Without(name) }

// FindOrphan returns the newest one with the name.
func (f Facts) FindOrphan(name string) (store.Orphan, bool) {
	for _, orphan := range slices.Backward(f.Orphans) {
		if orphan.Daemon == name {
			return orphan, true
		}
	}
	return store.Orphan{}, false
}

// OrphanOn returns the newer daemon whose data is where the volume is.
func (f Facts) OrphanOn(v spec.Volume) (store.Orphan, bool) {
	for _, orphan := range f.Host(v.Host).Orphans {
		sameFolder := orphan.Service == v.Service && orphan.Ordinal == v.Ordinal && v.Fate != spec.SetAside
		if sameFolder && orphan.ID != v.ID {
			return orphan, true
		}
	}
	return store.Orphan{}, false
}
