package reconciler

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/orchd/orchd/internal/backoff"
	"github.com/orchd/orchd/internal/hostapi"
	"github.com/orchd/orchd/internal/lifecycle"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/store"
)

// Garbage is what a host has that belongs to no assignment: leftover daemons, data that is to be deleted, and unused artifacts and roots.

// maxLeftoverEvents keeps a host that makes leftovers up from flooding the events.
const maxLeftoverEvents = 20

func (r *Reconciler) hasGarbage(h *host) bool {
	var batch hostapi.Batch
	r.findGarbage(&batch, h)
	return !batch.Empty()
}

// addGarbage adds the host's to the batch, unless its collection is backing off.
func (r *Reconciler) addGarbage(batch *hostapi.Batch, h *host, now time.Time) {
	if h.cleanup.Due(now) {
		r.findGarbage(batch, h)
	} else {
		r.hostQueue.addAt(h.Name, h.cleanup.At)
	}
}

func (r *Reconciler) findGarbage(batch *hostapi.Batch, h *host) {
	leftovers := slices.Clone(r.facts.Host(h.Name).Leftovers)
	for _, v := range r.state.VolumesOn(h.Name) {
		_, runs := h.report.Find(spec.Daemon{ID: v.ID, Name: v.Daemon})
		switch {
		case h.disposed[v.Key()] == v:
		case v.Fate == spec.Fenced:
			leftovers = append(leftovers, v)
		case v.Fate == spec.Purge && runs:
			leftovers = slices.DeleteFunc(leftovers, func(other spec.Volume) bool { return other.ID == v.ID })
			leftovers = append(leftovers, v)
		case v.Fate == spec.Purge && !r.state.Paused(v.Service):
			batch.Purge = append(batch.Purge, v)
		}
	}
	for _, v := range leftovers {
		if svc, _ := r.state.Service(v.Service); !svc.Paused && (!svc.Unmanaged || v.Fate != "") {
			batch.Remove = append(batch.Remove, v)
		}
	}
	for _, hash := range slices.Sorted(maps.Keys(h.report.Artifacts)) {
		if !r.state.KeepsArtifact(hash) {
			batch.Prune = append(batch.Prune, hash)
		}
	}
	batch.PruneRoots = r.unusedRoots(h)
}

// keepsLeftovers reports whether the service's daemons that have no assignment are left running.
func keepsLeftovers(svc spec.Service) bool { return svc.Paused || svc.Unmanaged }

// queueLeftoversOf queues the hosts that have one of the service's. No row says which those are.
func (r *Reconciler) queueLeftoversOf(service string) {
	for name, seen := range r.facts.Hosts() {
		if slices.ContainsFunc(seen.Leftovers, func(v spec.Volume) bool { return v.Service == service }) {
			r.hostQueue.add(name)
		}
	}
}

// collection is the outcome of one batch's work on garbage.
type collection struct {
	host *host
	// tried is set once any of it has run to an end, and failure is the first that went wrong.
	tried   bool
	failure error
	// pause is how long to leave the host alone.
	pause time.Duration
}

// collected takes in the outcome of the garbage in a batch, from the host's new report.
func (r *Reconciler) collected(h *host, batch hostapi.Batch, now time.Time) {
	c := collection{host: h, tried: len(batch.Prune)+len(batch.PruneRoots) > 0}
	removed := 0
	for _, v := range batch.Remove {
		if r.daemons[v.ID] != nil || !c.isGone(v, v.Daemon) {
			continue
		}
		removed++
		if removed > maxLeftoverEvents {
			c.pause = backoff.Longest
			continue
		}
		r.emit(store.Event{Type: "StrayRemoved", Service: v.Service, Daemon: v.Daemon, Host: h.Name, Message: "it had no assignment"})
	}
	for _, v := range batch.Purge {
		c.isGone(v, hostapi.PurgeName(v))
	}
	unpruned := slices.ContainsFunc(batch.Prune, func(hash string) bool { return h.report.Artifacts[hash] })
	unpruned = unpruned || slices.ContainsFunc(batch.PruneRoots, func(root string) bool { return slices.Contains(h.report.Roots, root) })
	if unpruned || c.failure != nil {
		c.pause = backoff.Longest
	}
	if c.tried {
		h.cleanup.Record(c.failure, now, backoff.Longest)
	}
	if c.pause > 0 {
		h.cleanup.At = now.Add(c.pause)
		r.cleanupPaused.Add(h.Name)
	}
}

// isGone reports whether the work that the report has under the name went well, and notes the volume as disposed of if so.
func (c *collection) isGone(v spec.Volume, name string) bool {
	report := c.host.report
	if report.PutOff[name] {
		c.pause = max(c.pause, lifecycle.IdlePoll)
		return false
	}
	err := failureIn(report, name)
	if _, remains := report.Find(spec.Daemon{ID: v.ID, Name: v.Daemon}); err == nil && remains {
		err = fmt.Errorf("%s is still there", v.Daemon)
	}
	c.tried = true
	c.failure = cmp.Or(c.failure, err)
	if err == nil && v.Fate != "" {
		c.host.disposed[v.Key()] = v
	}
	return err == nil
}

// recordDisposed brings the host's volumes in line with what has been done to them.
func recordDisposed(state *store.State, h *host, now time.Time) {
	for _, key := range slices.Sorted(maps.Keys(h.disposed)) {
		v := h.disposed[key]
		if stored, _ := state.Volumes.Get(key); stored != v {
			continue
		}
		state.Volumes.Delete(key)
		event := store.Event{Type: "DataDeleted", Service: v.Service, Daemon: v.Daemon, Host: v.Host, Message: v.Path}
		if v.Fate == spec.Fenced {
			if v.InOwnFolder() {
				continue
			}
			v.Path, v.Fate = v.Aside(), spec.SetAside
			state.Volumes.Put(v)
			event.Type, event.Message = "DataSetAside", v.Path
		}
		state.Record(now, event)
	}
}

// forgetDisposed drops the notes of volumes that the state no longer has as they were.
func (r *Reconciler) forgetDisposed(h *host) {
	maps.DeleteFunc(h.disposed, func(key string, v spec.Volume) bool {
		stored, _ := r.state.Volumes.Get(key)
		return stored != v
	})
}
