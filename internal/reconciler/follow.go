package reconciler

import (
	"maps"
	"time"

	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
)

// The terms of Reconciler.readers start with one of these.
const (
	readsMembers = "members "
	readsReady   = "ready "
	readsSecret  = "secret "
)

// follow takes in a state, and queues the keys that the writes since the last one concern.
func (r *Reconciler) follow(state store.State, now time.Time) {
	changes := state.ChangesSince(r.state)
	changes.Everything = changes.Everything || r.world == nil
	news := status.NewsOf(changes)
	r.news.Fleet = r.news.Fleet || news.Fleet
	maps.Copy(r.news.Services, news.Services)

	if r.world == nil || state.Version != r.state.Version {
		r.world = services.NewWorld(state, r.cfg.Vault)
	}
	r.followClusters(r.state, state)
	r.state = state
	resyncDue := r.cfg.Resync > 0 && !now.Before(r.resyncAt)
	if changes.Everything || resyncDue {
		r.resyncAt = now.Add(r.cfg.Resync)
		r.news.Fleet = true
		r.nameEverything(changes)
	}

	for name := range changes.Inventory {
		r.trackHost(name, now)
		changes.Hosts.Add(name)
		// Its address, rack and labels are in what its daemons and their peers are rendered from.
		for _, d := range state.DaemonsOn(name) {
			changes.Services.Add(d.Service)
		}
	}
	for name := range changes.Services {
		r.trackService(name, now)
		r.serviceQueue.add(name)
		r.queueReaders(readsMembers + name)
	}
	for name := range changes.Secrets {
		r.queueReaders(readsSecret + name)
	}
	for name := range changes.Hosts {
		r.listDaemonsOn(name)
		r.hostQueue.add(name)
	}
	if r.programs.changed {
		r.listPrograms()
	}
}

// nameEverything adds every host and service to the changes, those that are gone included.
func (r *Reconciler) nameEverything(changes store.Changes) {
	changes.Inventory.Add(r.state.Hosts.Keys()...)
	changes.Inventory.Add(r.state.Orphans.Keys()...)
	changes.Services.Add(r.state.Services.Keys()...)
	for name := range r.hosts {
		changes.Inventory.Add(name)
	}
	for name := range r.services {
		changes.Services.Add(name)
	}
}

func (r *Reconciler) queueReaders(term string) {
	for reader := range r.readers.Keys(term) {
		r.serviceQueue.add(reader)
	}
}
