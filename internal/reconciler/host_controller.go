package reconciler

import (
	"maps"
	"slices"
	"time"

	"github.com/orchd/orchd/internal/hostapi"
	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/lifecycle"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/store"
)

// At most maxAtOnce hosts are being changed, and as many greeted for the first time. That bounds the
// leader's memory, and leaves it the processor time to keep its lead. Each wave waits for a sync, so
// a fleet that would need more than maxWaves has larger ones.
const (
	maxAtOnce    = 64
	maxWaves     = 16
	slowChange   = 15 * time.Second
	slowGreeting = 2 * time.Second
	// A new leader spreads its logins over greetingGap for each host.
	greetingGap = time.Millisecond
)

// hostWrite stores whether the host answers, what has been done to the data on it, and its orphans.
func (r *Reconciler) hostWrite(name string, now time.Time) write {
	h := r.hosts[name]
	return write{
		edit: func(state *store.State) {
			recordOrphans(state, name, r.view.Host(name).Unassigned)
			if h == nil {
				return
			}
			recordOutage(state, h, now)
			recordDisposed(state, h, now)
			if h.Status == inventory.Offline && len(state.DaemonsOn(name)) == 0 {
				state.ForgetHost(name)
				state.Record(now, store.Event{Type: "HostRemoved", Host: name, Message: "retired, and its daemons are gone"})
			}
		},
		outdated: func(late store.Changes) bool { return late.Everything || late.Inventory[name] },
		done: func(stored bool) {
			r.hostQueue.add(name)
			if stored && h != nil {
				// Their grace periods run from the stored outage.
				r.queueServicesOn(h)
			}
		},
	}
}

func recordOutage(state *store.State, h *host, now time.Time) {
	outage, down := state.Outages.Get(h.Name)
	switch {
	case down && h.usable():
		state.Outages.Delete(h.Name)
		state.Record(now, store.Event{Type: "HostOnline", Host: h.Name, Message: "it answers again"})
	case h.trips.Err != nil && (!down || outage.Lost != h.lost()):
		kind := "HostError"
		if h.lost() {
			kind = "HostOffline"
		}
		state.Outages.Put(store.Outage{Host: h.Name, Since: now, Lost: h.lost()})
		state.Record(now, store.Event{Type: kind, Host: h.Name, Message: h.status().Reason})
	case down && outage.Since.After(now):
		// A clock has been ahead.
		outage.Since = now
		state.Outages.Put(outage)
	}
}

// dispatchHosts serves the hosts of this sync, and those that a limiter has turned away before.
func (r *Reconciler) dispatchHosts(late store.Changes, now time.Time) {
	r.changes.expire(now)
	r.greetings.expire(now)
	names := r.undispatched.hosts
	for name := range r.throttled {
		names.Add(name)
	}
	r.undispatched.hosts, r.throttled = store.Names{}, store.Names{}
	for name := range names {
		if h := r.hosts[name]; h != nil && !late.Inventory[name] {
			r.dispatchHost(h, late, now)
		}
	}
}

// dispatchHost is the host controller. It makes a round trip if there is work or a question for the host, and otherwise schedules a poll.
func (r *Reconciler) dispatchHost(h *host, late store.Changes, now time.Time) {
	r.sendArtifacts(h, now)
	r.prepareHost(h, now)
	if h.busy {
		h.skipped = true
		return
	}
	if !h.polled && now.Before(h.greetAt) {
		r.hostQueue.addAt(h.Name, h.greetAt)
		return
	}
	if !h.polled && !r.admit(r.greetings, h, now) {
		return
	}
	work := r.workFor(h, late, now)
	if !work.batch.Empty() && !r.admit(r.changes, h, now) {
		work = hostWork{}
	}
	switch {
	case !work.batch.Empty() || h.asked != nil:
		r.roundTrip(h, work)
	case h.usable():
		r.schedulePoll(h, now)
	case h.trips.Due(now):
		// A host in trouble may take long to answer, so it takes no place in a limiter.
		r.roundTrip(h, work)
	default:
		r.hostQueue.addAt(h.Name, h.trips.At)
	}
}

// admit gives the host a place in the limiter, or else has it tried again when one is free.
func (r *Reconciler) admit(l *limiter, h *host, now time.Time) bool {
	admitted, free := l.take(h, max(maxAtOnce, len(r.hosts)/maxWaves), now)
	if !admitted {
		r.throttled.Add(h.Name)
		r.syncAt = earliest(r.syncAt, free)
	}
	return admitted
}

// hostWork is one batch, with the action that each daemon has in it.
type hostWork struct {
	batch   hostapi.Batch
	actions map[spec.DaemonID]lifecycle.HostAction
}

func (r *Reconciler) workFor(h *host, late store.Changes, now time.Time) hostWork {
	if !h.usable() || r.state.Cluster.Paused {
		return hostWork{}
	}
	work := hostWork{batch: hostapi.Batch{Format: r.state.Format()}, actions: map[spec.DaemonID]lifecycle.HostAction{}}
	batch := &work.batch
	for _, d := range h.daemons {
		action := d.decision.Host
		switch {
		case action.Kind == lifecycle.NoHostAction || late.Services[d.Service]:
			continue
		case action.Kind == lifecycle.RemoveFromHost:
			batch.Remove = append(batch.Remove, r.state.VolumeOf(d.assignment()))
		case action.Kind == lifecycle.Disable:
			batch.Disable = append(batch.Disable, d.Name)
		case r.doomed(d):
			continue
		default:
			batch.Install = append(batch.Install, r.withPorts(action.Install, h))
		}
		work.actions[d.ID] = action
	}
	if !late.Hosts[h.Name] {
		r.addGarbage(batch, h, now)
	}
	return work
}

// withPorts adds where the daemon is going to listen, as of its own revision.
func (r *Reconciler) withPorts(install hostapi.Install, h *host) hostapi.Install {
	traits := r.state.ServiceOf(install.Daemon).Traits()
	install.Ports = slices.Sorted(maps.Values(traits.PortsAt(install.Daemon.Slot)))
	install.Addr = install.Daemon.SeesHost(h.Host).Addr
	if addr, found := h.AddrIn(traits.Networks); found {
		install.Addr = addr.String()
	}
	return install
}
