package api

import (
	"context"
	"errors"

	"github.com/orchd/orchd/internal/hostapi"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
)

// staleStore is a server's own copy of the state, for reads while there is no leader.
type staleStore struct{ Store }

func (s staleStore) State() store.State { return s.Stale() }

func (s staleStore) Watch() (store.State, <-chan struct{}) {
	_, changed := s.Store.Watch()
	return s.Stale(), changed
}

// staleFleet has seen no host. Only writes call the methods that it leaves out, and none comes here.
type staleFleet struct {
	Fleet
	store Store
}

// leaderless reports whether the call is answered from this server's own copy of the state.
func (c call) leaderless() bool {
	_, stale := c.fleet.(staleFleet)
	return stale
}

func (f staleFleet) View(context.Context) (*status.View, error) {
	return status.Unobserved(f.store.Stale(), "not observed: there is no leader"), nil
}

// NextView has no news to wait for.
func (f staleFleet) NextView(ctx context.Context, seen uint64) (*status.View, error) {
	if seen != 0 {
		return nil, store.ErrNotLeader
	}
	return f.View(ctx)
}

func (staleFleet) RefreshRoles(context.Context, string) error { return nil }

func (staleFleet) ObserveAll(context.Context) error { return store.ErrNotLeader }

func (staleFleet) Usage(string, int) (usage hostapi.Usage, known bool) { return usage, false }

func (staleFleet) Logs(context.Context, spec.Daemon, hostapi.LogQuery) (hostapi.Log, error) {
	return hostapi.Log{}, errNoLogin
}

func (staleFleet) AttemptOutput(context.Context, spec.Daemon) ([]string, error) {
	return nil, errNoLogin
}

func (staleFleet) HostCommand(context.Context, string, hostapi.Command) (hostapi.CommandState, error) {
	return hostapi.CommandState{}, errNoLogin
}

var errNoLogin = errors.New("only a leader logs in to hosts, and there is none")
