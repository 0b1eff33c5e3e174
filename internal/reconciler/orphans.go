package reconciler

import (
	"cmp"
	"slices"

	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/store"
)

// These keep a host that makes orphans up from flooding the state.
const (
	maxStoredOrphans = 100
	maxOrphanNames   = 512
)

// findUnassigned lists this cluster's daemons on the host that have no assignment: the leftovers,
// which can simply be removed, and the orphans, which may hold data or are newer than the state.
func (r *Reconciler) findUnassigned(h *host) (leftovers []spec.Volume, orphans []store.Orphan) {
	if !h.reported {
		stored, _ := r.state.Orphans.Get(h.Name)
		return nil, slices.DeleteFunc(slices.Clone(stored.Orphans), func(o store.Orphan) bool {
			return r.daemons[o.ID] != nil || r.hasVolume(o.Volume)
		})
	}
	for name, seen := range h.report.Daemons {
		if r.daemons[seen.ID] != nil {
			continue
		}
		v := spec.Volume{ID: seen.ID, Daemon: name, Service: seen.Service, Ordinal: seen.Ordinal, Host: h.Name}
		switch {
		case seen.Stateless && r.state.Assigned(seen.ID):
			leftovers = append(leftovers, v)
		case !r.hasVolume(v):
			v.Fate = spec.Released
			orphans = append(orphans, store.Orphan{Volume: v, Revision: seen.Revision, Epoch: seen.Epoch, Slot: seen.Slot, Stateful: !seen.Stateless})
		}
	}
	slices.SortFunc(leftovers, byAge)
	slices.SortFunc(orphans, func(a, b store.Orphan) int { return byAge(a.Volume, b.Volume) })
	return leftovers, orphans
}

func byAge(a, b spec.Volume) int {
	return cmp.Or(cmp.Compare(a.ID, b.ID), cmp.Compare(a.Host, b.Host), cmp.Compare(a.Daemon, b.Daemon))
}

// hasVolume reports whether the state already says what becomes of that daemon's data.
func (r *Reconciler) hasVolume(of spec.Volume) bool {
	return len(r.state.Volumes.Where(func(known spec.Volume) bool { return known.ID == of.ID && known.Fate != spec.Released })) > 0
}

// orphanIndex finds the orphans that an assignment would collide with.
type orphanIndex struct {
	byHost map[string][]store.Orphan
	// changed is set while the rest is behind byHost.
	changed   bool
	byName    map[string]*spec.Volume
	byOrdinal map[ordinalOf]*spec.Volume
	services  store.Names
}

type ordinalOf struct {
	service string
	ordinal int
}

func (x *orphanIndex) note(host string, orphans []store.Orphan) {
	if slices.Equal(x.byHost[host], orphans) {
		return
	}
	x.changed = true
	x.byHost[host] = orphans
	if len(orphans) == 0 {
		delete(x.byHost, host)
	}
}

// usurperOf returns the orphan that has the daemon's name or ordinal, or nil.
func (x *orphanIndex) usurperOf(d spec.Daemon) *spec.Volume {
	return cmp.Or(x.byName[d.Name], x.byOrdinal[ordinalOf{d.Service, d.Ordinal}])
}

// assessOrphans indexes the orphans of every host anew if any has changed, and queues the services that had or have one.
func (r *Reconciler) assessOrphans() {
	x := &r.orphans
	if !x.changed {
		return
	}
	var all []store.Orphan
	for _, orphans := range x.byHost {
		all = append(all, orphans...)
	}
	slices.SortFunc(all, func(a, b store.Orphan) int { return byAge(a.Volume, b.Volume) })
	*x = orphanIndex{byHost: x.byHost, byName: map[string]*spec.Volume{}, byOrdinal: map[ordinalOf]*spec.Volume{}, services: store.Names{}}
	for _, orphan := range all {
		x.byName[orphan.Daemon] = &orphan.Volume
		x.byOrdinal[ordinalOf{orphan.Service, orphan.Ordinal}] = &orphan.Volume
		x.services.Add(orphan.Service)
	}
	for _, orphan := range slices.Concat(r.facts.Orphans, all) {
		if r.services[orphan.Service] != nil {
			r.serviceQueue.add(orphan.Service)
			r.news.Services.Add(orphan.Service)
		}
	}
	r.facts.Orphans = all
}

// recordOrphans stores a host's orphans for the next leader.
func recordOrphans(state *store.State, host string, orphans []store.Orphan) {
	orphans = slices.DeleteFunc(slices.Clone(orphans), func(o store.Orphan) bool { return len(o.Daemon)+len(o.Service) > maxOrphanNames })
	if len(orphans) == 0 {
		state.Orphans.Delete(host)
		return
	}
	state.Orphans.Put(store.HostOrphans{Host: host, Orphans: orphans[:min(len(orphans), maxStoredOrphans)]})
}
