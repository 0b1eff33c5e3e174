package reconciler

import (
	"time"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/lifecycle"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
)

// ownWitness is how long a leader has to see an outage for itself, since an earlier leader's clock may have been wrong.
const ownWitness = time.Minute

// mostLost reports whether more than half of the hosts are unreachable, which points at this side
// of the network. Grace periods start anew when that ends, as the hosts may be booting one by one.
func (r *Reconciler) mostLost() bool {
	lost := 0
	for _, h := range r.hosts {
		if h.lost() {
			lost++
		}
	}
	if 2*lost > len(r.hosts) {
		r.mostLostAt = time.Now()
	}
	return 2*lost > len(r.hosts)
}

// pastGrace reports whether the daemon's host has been lost for longer than its service allows.
func (r *Reconciler) pastGrace(state store.State, d *daemon) bool {
	h := r.hosts[d.Host]
	if !h.lost() || h.Status == inventory.Maintenance {
		return false
	}
	grace, ends := d.svc.Grace()
	outage, _ := state.Outages.Get(d.Host)
	return ends && outage.Lost && r.due(outage.Since.Add(grace)) && r.due(h.born.Add(min(grace, ownWitness))) && r.due(r.mostLostAt.Add(grace))
}

// recordLoss gives up a stateless daemon that was on its way out when its host was lost.
func recordLoss(state *store.State, seen status.Daemon, d *daemon, now time.Time) bool {
	giveUp := seen.Lost && d.Going() && !d.Abandoned && !d.gone && !d.svc.Traits().Stateful && !state.Paused(d.Service)
	if giveUp {
		state.Dismiss(now, d.Daemon, lifecycle.Removal{Reason: "its host is lost", Abandoned: true})
	}
	return giveUp
}

// recordRetired forgets the hosts that an operator has given up, once their daemons are.
func recordRetired(state *store.State, now time.Time) {
	for _, h := range state.Hosts.Where(func(h inventory.Host) bool { return h.Status == inventory.Offline }) {
		if len(state.Daemons.Where(func(d spec.Daemon) bool { return d.Host == h.Name })) == 0 {
			state.ForgetHost(h.Name)
			state.Record(now, store.Event{Type: "HostRemoved", Host: h.Name, Message: "retired while offline"})
		}
	}
}
