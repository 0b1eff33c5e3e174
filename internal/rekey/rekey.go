// Package rekey carries a change of the cluster's SSH key to every host and jump host. The cluster
// offers both keys until the last of them is done, so one that is down is never locked out.
package rekey

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/orchd/orchd/internal/pki"
	"github.com/orchd/orchd/internal/sshexec"
	"github.com/orchd/orchd/internal/store"
)

const (
	parallel = 32
	// An account that is out of reach is tried again after shortRest, or as soon as its host is back.
	shortRest = 30 * time.Second
	longRest  = 15 * time.Minute
)

// Store is the replicated state.
type Store interface {
	Watch() (store.State, <-chan struct{})
	Update(ctx context.Context, edit func(*store.State) error) error
}

// Rotator works for one term of leadership.
type Rotator struct {
	Store   Store
	Pool    *sshexec.Pool
	Sealing pki.Keyring
	Log     *slog.Logger
}

// attempt is the last one on an account.
type attempt struct {
	account string
	// down is whether its host had an outage, and rest how long to wait. That is 0 while it is under way.
	down  bool
	ended time.Time
	rest  time.Duration
}

// Run returns when ctx has ended.
func (r *Rotator) Run(ctx context.Context) {
	var jobs sync.WaitGroup
	defer jobs.Wait()
	attempts, results, busy := map[string]attempt{}, make(chan attempt, parallel), 0
	for {
		state, changed := r.Store.Watch()
		var tick <-chan time.Time
		if state.Cluster.RetiredKey != nil {
			tick = time.After(shortRest / 2)
			routes := routesOf(state)
			r.finish(ctx)
			for owed := range state.Rekeys.All() {
				_, down := state.Outages.Get(owed.Account)
				last, tried := attempts[owed.Account]
				due := !tried || last.rest > 0 && (owed.Failure == "" || last.down && !down || time.Since(last.ended) > last.rest)
				if route := routes[owed.Account]; due && route != nil && busy < parallel {
					attempts[owed.Account] = attempt{}
					busy++
					jobs.Go(func() { results <- r.try(ctx, state.Cluster, attempt{account: owed.Account, down: down}, route) })
				}
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-changed:
		case <-tick:
		case ended := <-results:
			attempts[ended.account] = ended
			busy--
		}
	}
}

func routesOf(state store.State) map[string]sshexec.Route {
	routes := map[string]sshexec.Route{}
	for h := range state.Hosts.All() {
		hops, route := h.Hops(), sshexec.RouteTo(h)
		for i := range hops {
			routes[store.AccountOf(h, hops[:i+1])] = slices.Clone(route[:i+1])
		}
	}
	return routes
}

func (r *Rotator) try(ctx context.Context, cluster store.Cluster, a attempt, route sshexec.Route) attempt {
	tried := slices.Clone(route)
	failure := r.replace(ctx, route, cluster)
	r.update(ctx, func(state *store.State) {
		_, owed := state.Rekeys.Get(a.account)
		host, enrolled := state.Hosts.Get(a.account)
		switch {
		case !owed || state.Cluster.SSHKeys[0].Public != cluster.SSHKeys[0].Public || enrolled && !slices.Equal(sshexec.RouteTo(host), tried):
		case failure == nil:
			state.Rekeys.Delete(a.account)
		default:
			state.Rekeys.Put(store.Rekey{Account: a.account, Failure: failure.Error()})
		}
	})
	if a.ended, a.rest = time.Now(), shortRest; errors.Is(failure, errByHand) || errors.Is(failure, sshexec.ErrLogin) {
		a.rest = longRest
	}
	return a
}

// finish forgets the accounts that are no longer used, and with the last account, the old key.
func (r *Rotator) finish(ctx context.Context) {
	r.update(ctx, func(state *store.State) {
		routes := routesOf(*state)
		for _, unused := range state.Rekeys.Where(func(owed store.Rekey) bool { return routes[owed.Account] == nil }) {
			state.Rekeys.Delete(unused.Key())
		}
		if old := state.Cluster.RetiredKey; old != nil && state.Rekeys.Len() == 0 {
			state.Cluster.RetiredKey = nil
			state.Record(time.Now(), store.Event{Type: "SSHKeyRotated", Message: "no host takes " + pki.Fingerprint(old.Public) + " any more"})
		}
	})
}

// update pauses after a failure, so that what could not be stored is not done again at once.
func (r *Rotator) update(ctx context.Context, edit func(*store.State)) {
	err := r.Store.Update(ctx, func(state *store.State) error { edit(state); return nil })
	if err != nil && ctx.Err() == nil {
		r.Log.Warn("cannot store how far the SSH key's rotation has come", "error", err)
		select {
		case <-ctx.Done():
		case <-time.After(time.Second):
		}
	}
}
