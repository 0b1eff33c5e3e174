package reconciler

import (
	"context"
	"sync"
	"time"

	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
)

// views hands the latest view to other goroutines.
type views struct {
	mu     sync.Mutex
	latest published
	seq    uint64
}

type published struct {
	// view is nil until the first sync of a warm fleet.
	view *status.View
	// served counts the requests that it reflects.
	served uint64
	// replaced closes when there is a later one.
	replaced chan struct{}
}

func newViews() *views {
	// Starting from the clock keeps a client from mistaking a new leader's view for one that it has.
	return &views{seq: uint64(time.Now().UnixMicro()), latest: published{replaced: make(chan struct{})}}
}

func (v *views) publish(view *status.View, served uint64) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.seq++
	view.Seq = v.seq
	close(v.latest.replaced)
	v.latest = published{view: view, served: served, replaced: make(chan struct{})}
}

func (v *views) watch() published {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.latest
}

// View returns a view that reflects every write and request made before the call.
func (r *Reconciler) View(ctx context.Context) (*status.View, error) { return r.NextView(ctx, 0) }

// NextView is View, but waits for one other than the view with this Seq.
func (r *Reconciler) NextView(ctx context.Context, seen uint64) (*status.View, error) {
	state, _ := r.cfg.Store.Watch()
	requests := r.inbox.requests()
	return r.awaitView(ctx, func(p published) bool {
		return p.view.State.Version >= state.Version && p.served >= requests && p.view.Seq != seen
	})
}

// LatestView returns the last view, without waiting for a plan that is under way. It waits only
// if that view has other hosts or cluster settings than the state, since nothing can be planned from it then.
func (r *Reconciler) LatestView(ctx context.Context) (*status.View, error) {
	state, _ := r.cfg.Store.Watch()
	return r.awaitView(ctx, func(p published) bool {
		return p.view.State.Version >= state.Version || !status.NewsOf(state.ChangesSince(p.view.State)).Fleet
	})
}

// WarmingUp reports whether the first view has yet to be published.
func (r *Reconciler) WarmingUp() bool { return r.views.watch().view == nil }

func (r *Reconciler) awaitView(ctx context.Context, suits func(published) bool) (*status.View, error) {
	for {
		latest := r.views.watch()
		if latest.view != nil && suits(latest) {
			return latest.view, nil
		}
		if err := r.await(ctx, latest.replaced); err != nil {
			return nil, err
		}
	}
}

func (r *Reconciler) await(ctx context.Context, signal <-chan struct{}) error {
	select {
	case <-signal:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-r.term.Done():
		return store.ErrNotLeader
	}
}
