package reconciler

import (
	"maps"
	"slices"
	"time"

	"github.com/orchd/orchd/internal/store"
)

// maxSteps keeps one log entry well under the size that Raft handles best.
const maxSteps = 400

// write is what a controller wants stored for one key. It is worked out from a view, outside the store's lock.
type write struct {
	// edit may be run more than once, and changes nothing but the state.
	edit func(*store.State)
	// outdated reports whether the writes since the view may have taken away its grounds. It is then left to the next sync.
	outdated func(store.Changes) bool
	// done hears whether it has been stored.
	done func(stored bool)
}

// commit stores what the view calls for, as one log entry. It writes nothing for a fleet at rest.
func (r *Reconciler) commit() (wrote bool, err error) {
	now := time.Now().UTC()
	writes := slices.DeleteFunc(r.proposeWrites(now), r.changesNothing)
	stored := make([]bool, len(writes))
	if len(writes)+len(r.events) > 0 {
		err = r.cfg.Store.Update(r.term, func(state *store.State) error {
			before, late := *state, state.ChangesSince(r.state)
			for i, w := range writes {
				stored[i] = w.outdated == nil || !w.outdated(late)
				if stored[i] {
					w.edit(state)
				}
			}
			for _, event := range r.events {
				state.Record(now, event)
			}
			wrote = state.Differs(before)
			return nil
		})
	}
	if err != nil {
		return false, err
	}
	r.events, r.uncommitted = nil, newKeys()
	for i, w := range writes {
		if w.done != nil {
			w.done(stored[i])
		}
	}
	return wrote, nil
}

// proposeWrites asks each controller about the keys of this sync.
func (r *Reconciler) proposeWrites(now time.Time) (writes []write) {
	for _, name := range slices.Sorted(maps.Keys(r.uncommitted.hosts)) {
		writes = append(writes, r.hostWrite(name, now))
	}
	steps := 0
	for _, name := range slices.Sorted(maps.Keys(r.uncommitted.services)) {
		svc := r.services[name]
		if svc == nil {
			continue
		}
		due := r.view.Service(name).Due
		taken := due[:min(len(due), maxSteps-steps)]
		if len(taken) < len(due) {
			r.serviceQueue.add(name)
		}
		steps += len(taken)
		writes = append(writes, r.secretsWrite(svc), r.serviceWrite(svc, taken, now))
	}
	return writes
}

// changesNothing tries a write on a copy of the state, so that the lock is taken only for those that matter.
func (r *Reconciler) changesNothing(w write) bool {
	trial := r.state
	w.edit(&trial)
	return !trial.Differs(r.state)
}
