package reconciler

import (
	"errors"
	"time"

	"github.com/orchd/orchd/internal/lifecycle"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
)

const (
	// warmUp is how long planning waits for a host's first answer. Without
	// it, new daemons would crowd onto whichever hosts answered first.
	warmUp = 3 * time.Second

	// After a sync, the loop gathers news for restFactor times as long as the sync took to work out. So a large
	// change has fewer and larger commits, and a small one does not wait.
	restFactor  = 4
	longestRest = 2 * time.Second

	// commitRetry is the pause after a commit that has failed.
	commitRetry = time.Second
)

func (r *Reconciler) syncSoon() { r.syncAt = time.Time{} }

func (r *Reconciler) nextSync() time.Time {
	due := earliest(r.syncAt, r.hostQueue.next(), r.serviceQueue.next(), r.driverQueue.next())
	if due.Before(r.restUntil) {
		return r.restUntil
	}
	return due
}

// sync commits what follows from the news, and then starts the work that is due.
// It returns a channel that closes at the first write which it has not seen.
func (r *Reconciler) sync() (changed <-chan struct{}) {
	began := time.Now()
	// Even a fleet at rest gets a new view now and then, for those who watch what is not in it.
	r.syncAt = began.Add(lifecycle.IdlePoll)
	var working time.Duration
	var plans int
	defer func() {
		r.restUntil = latest(r.restUntil, time.Now().Add(min(restFactor*working, longestRest)))
		if r.cfg.Synced != nil {
			r.cfg.Synced(time.Since(began), plans)
		}
	}()

	for wrote := true; wrote; {
		var state store.State
		state, changed = r.cfg.Store.Watch()
		working += r.refresh(state)
		if len(r.view.Replanned) > 0 {
			plans++
		}
		if r.warmingUp() {
			r.dispatch(false)
			return changed
		}
		var err error
		if wrote, err = r.commit(); err != nil {
			r.retryCommit(err)
			return changed
		}
	}
	r.dispatch(true)
	r.views.publish(r.view, r.inbox.served)
	return changed
}

// refresh brings the memory and the view up to date with the state and the queued keys, and returns how long that took.
// It holds no lock of the store's, so no write waits for it.
func (r *Reconciler) refresh(state store.State) time.Duration {
	now := time.Now()
	r.follow(state, now)
	for _, name := range r.hostQueue.take(now) {
		r.assessHost(name)
	}
	r.assessLoss(now)
	r.assessOrphans()
	for _, name := range r.serviceQueue.take(now) {
		r.assessService(name, now)
	}
	r.assessForeign()

	r.view = r.view.Next(state, r.facts, r.news)
	r.uncommitted.services.Add(r.view.Replanned...)
	r.undispatched.services.Add(r.view.Replanned...)
	took := time.Since(now)
	if r.news.Fleet {
		r.view.FleetPlanCost = took
	}
	r.news = status.News{Services: store.Names{}}
	return took
}

// retryCommit has the loop rest first, since the keys that this sync has not dispatched are still due.
func (r *Reconciler) retryCommit(err error) {
	if !errors.Is(err, store.ErrNotLeader) && r.term.Err() == nil {
		r.cfg.Log.Error("cannot store the plan", "error", err)
	}
	r.syncSoon()
	r.restUntil = time.Now().Add(commitRetry)
}

// warmingUp reports whether a host or driver has yet to give its first answer, and may still do so in time.
func (r *Reconciler) warmingUp() bool {
	var until time.Time
	for name := range r.unpolled {
		if _, down := r.state.Outages.Get(name); !down {
			until = latest(until, r.hosts[name].born.Add(warmUp))
		}
	}
	for _, drv := range r.drivers {
		if drv.awaited() {
			until = latest(until, drv.born.Add(warmUp))
		}
	}
	if !time.Now().Before(until) {
		return false
	}
	r.syncAt = earliest(r.syncAt, until)
	return true
}

// dispatch starts the work that is due for the keys of this sync. Until the fleet is warm, nothing is joined or put to the gate.
func (r *Reconciler) dispatch(warm bool) {
	now := time.Now()
	// A write that has landed since the plan may have taken something back. What it concerns waits for the next sync.
	current, _ := r.cfg.Store.Watch()
	late := current.ChangesSince(r.state)
	if late.Everything {
		return
	}
	for name := range r.undispatched.services {
		if svc := r.services[name]; svc != nil && !late.Services[name] {
			r.dispatchService(svc, warm, now)
		}
	}
	if warm {
		r.undispatched.services = store.Names{}
	}
	r.dispatchHosts(late, now)
	for _, name := range r.driverQueue.take(now) {
		r.dispatchDriver(r.drivers[name], late, now)
	}
}

// dispatchService starts the service's own work, and passes the rest on to its hosts and its driver.
func (r *Reconciler) dispatchService(svc *service, warm bool, now time.Time) {
	for _, d := range svc.daemons {
		r.undispatched.hosts.Add(d.Host)
	}
	for _, volume := range r.state.VolumesOf(svc.name) {
		r.undispatched.hosts.Add(volume.Host)
	}
	if svc.driver.hasOwnWork() {
		r.driverQueue.add(svc.driver.name)
	}
	r.dispatchSetup(svc, now)
	r.dispatchOutputs(svc, now)
	if warm {
		r.dispatchMemberStep(svc, now)
		r.dispatchGate(svc, now)
	}
}
