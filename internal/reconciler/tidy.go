package reconciler

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
	"github.com/orchd/orchd/internal/supervisor"
)

// These keep a host that makes strays up from flooding the events and the state.
const (
	maxStrayEvents = 20
	maxSighted     = 100
	maxStrayNames  = 512
)

// unassigned lists this cluster's daemons on the host that have no assignment: those
// that can simply be removed, and those that may hold data or are newer than the state.
func (r *Reconciler) unassigned(state store.State, h *host) (stateless []spec.Volume, kept []store.Stray) {
	unclaimed := func(id spec.DaemonID) bool {
		return len(state.Volumes.Where(func(known spec.Volume) bool { return known.ID == id && known.Fate != spec.Released })) == 0
	}
	if !h.reported {
		last, _ := state.Sightings.Get(h.Name)
		return nil, slices.DeleteFunc(slices.Clone(last.Strays), func(s store.Stray) bool { return r.daemons[s.ID] != nil || !unclaimed(s.ID) })
	}
	for name, seen := range h.report.Daemons {
		if r.daemons[seen.ID] != nil {
			continue
		}
		v := spec.Volume{ID: seen.ID, Daemon: name, Service: seen.Service, Ordinal: seen.Ordinal, Host: h.Name}
		if seen.Stateless && state.Assigned(seen.ID) {
			stateless = append(stateless, v)
		} else if unclaimed(v.ID) {
			v.Fate = spec.Released
			kept = append(kept, store.Stray{Volume: v, Revision: seen.Revision, Epoch: seen.Epoch, Slot: seen.Slot, Stateful: !seen.Stateless})
		}
	}
	slices.SortFunc(kept, func(a, b store.Stray) int { return cmp.Or(cmp.Compare(a.ID, b.ID), cmp.Compare(a.Daemon, b.Daemon)) })
	return stateless, kept
}

// recordSightings stores the strays for the next leader.
func recordSightings(state *store.State, view *status.View) {
	for _, host := range state.Sightings.Keys() {
		if _, enrolled := state.Hosts.Get(host); !enrolled {
			state.Sightings.Delete(host)
		}
	}
	for _, host := range state.Hosts.Keys() {
		strays := slices.DeleteFunc(slices.Clone(view.Hosts[host].Strays), func(s store.Stray) bool { return len(s.Daemon)+len(s.Service) > maxStrayNames })
		if len(strays) > 0 {
			state.Sightings.Put(store.Sighting{Host: host, Strays: strays[:min(len(strays), maxSighted)]})
		} else {
			state.Sightings.Delete(host)
		}
	}
}

// addTidying adds the work that belongs to no assignment.
func (r *Reconciler) addTidying(batch *supervisor.Batch, view *status.View, h *host, volumes []spec.Volume, usedArtifacts map[string]bool) {
	if !r.due(h.tidyAt) {
		return
	}
	state, strays := view.State, slices.Clone(view.Hosts[h.Name].Leftovers)
	for _, v := range volumes {
		_, runs := h.report.Find(spec.Daemon{ID: v.ID, Name: v.Daemon})
		switch {
		case r.disposed[v.Key()] == v:
		case v.Fate == spec.Fenced:
			strays = append(strays, v)
		case v.Fate == spec.Purge && runs:
			strays = append(slices.DeleteFunc(strays, func(stray spec.Volume) bool { return stray.ID == v.ID }), v)
		case v.Fate == spec.Purge && !state.Paused(v.Service):
			batch.Purge = append(batch.Purge, v)
		}
	}
	for _, v := range strays {
		if svc, _ := state.Services.Get(v.Service); !svc.Paused && (!svc.Unmanaged || v.Fate != "") {
			batch.Remove = append(batch.Remove, v)
		}
	}
	for _, hash := range slices.Sorted(maps.Keys(h.report.Artifacts)) {
		if !usedArtifacts[hash] {
			batch.Prune = append(batch.Prune, hash)
		}
	}
}

// tidied takes in the outcome of that work.
func (r *Reconciler) tidied(h *host, batch supervisor.Batch) {
	var failure error
	tried, removed := len(batch.Prune) > 0, 0
	done := func(v spec.Volume, name string) {
		if h.report.Stopping[name] {
			h.tidyAt = time.Now().Add(idlePoll)
			return
		}
		err := h.failure(name)
		if _, remains := h.report.Find(spec.Daemon{ID: v.ID, Name: v.Daemon}); err == nil && remains {
			err = fmt.Errorf("%s is still there", v.Daemon)
		}
		if tried, failure = true, cmp.Or(failure, err); err != nil {
			return
		}
		if v.Fate != "" {
			r.disposed[v.Key()] = v
		}
		if name != v.Daemon {
			return
		}
		if removed++; removed <= maxStrayEvents {
			r.events = append(r.events, store.Event{Type: "StrayRemoved", Service: v.Service, Daemon: v.Daemon, Host: h.Name, Message: "it had no assignment"})
		} else {
			h.tidyAt = time.Now().Add(maxBackoff)
		}
	}
	for _, v := range batch.Remove {
		if r.daemons[v.ID] == nil {
			done(v, v.Daemon)
		}
	}
	for _, v := range batch.Purge {
		done(v, supervisor.PurgeName(v))
	}
	if slices.ContainsFunc(batch.Prune, func(hash string) bool { return h.report.Artifacts[hash] }) {
		h.tidyAt = time.Now().Add(maxBackoff)
	}
	if tried {
		if h.tidyErr = failure; failure != nil {
			h.tidyAt = time.Now().Add(maxBackoff)
		}
	}
}

// recordDisposed brings the volumes in line with what has been done to them.
func (r *Reconciler) recordDisposed(state *store.State, now time.Time) {
	for _, key := range slices.Sorted(maps.Keys(r.disposed)) {
		v := r.disposed[key]
		if stored, _ := state.Volumes.Get(key); stored != v {
			delete(r.disposed, key)
			continue
		}
		state.Volumes.Delete(key)
		if v.InOwnFolder() && v.Fate == spec.Fenced {
			continue
		}
		event := store.Event{Type: "DataDeleted", Service: v.Service, Daemon: v.Daemon, Host: v.Host, Message: v.Path}
		if v.Fate == spec.Fenced {
			v.Path, v.Fate = v.Aside(), spec.SetAside
			state.Volumes.Put(v)
			event.Type, event.Message = "DataSetAside", v.Path
		}
		state.Record(now, event)
	}
}
