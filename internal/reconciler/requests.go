package reconciler

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
)

// How long Refresh waits for hosts in trouble, which may never answer, and for a driver.
const (
	hostRefreshWait   = 750 * time.Millisecond
	driverRefreshWait = 8 * time.Second
	// The gate needs a look at a host that is no older than recent. gateRefreshWait is enough to find that one is lost.
	recent          = 500 * time.Millisecond
	gateRefreshWait = 30 * time.Second
)

// views hands the latest view to other goroutines.
type views struct {
	mu     sync.Mutex
	latest *status.View
	seq    uint64
	next   chan struct{}
}

func newViews() *views {
	// Starting from the clock keeps a client from mistaking a new leader's view for one that it has.
	return &views{seq: uint64(time.Now().UnixMicro()), next: make(chan struct{})}
}

func (v *views) publish(view *status.View) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.seq++
	view.Seq = v.seq
	close(v.next)
	v.latest, v.next = view, make(chan struct{})
}

func (v *views) watch() (*status.View, <-chan struct{}) {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.latest, v.next
}

// View returns a view that reflects every write made before the call.
func (r *Reconciler) View(ctx context.Context) (*status.View, error) { return r.NextView(ctx, 0) }

// NextView is View, but waits for one other than the view with this Seq.
func (r *Reconciler) NextView(ctx context.Context, seen uint64) (*status.View, error) {
	state, _ := r.cfg.Store.Watch()
	for {
		view, next := r.views.watch()
		if view != nil && view.State.Version >= state.Version && view.Seq != seen {
			return view, nil
		}
		if err := r.await(ctx, next); err != nil {
			return nil, err
		}
	}
}

// Admit has the service's driver check it.
func (r *Reconciler) Admit(ctx context.Context, svc spec.Service) (spec.Service, error) {
	driver, ok := r.cfg.Drivers(svc.DriverName()).(services.Admitter)
	if !ok {
		return svc, nil
	}
	view, err := r.View(ctx)
	if err != nil {
		return svc, err
	}
	if stored, exists := view.State.Services.Get(svc.Name()); exists {
		return driver.Admit(ctx, r.fleet, svc, &stored)
	}
	return driver.Admit(ctx, r.fleet, svc, nil)
}

// Preview lists what the service's driver would change outside the hosts.
func (r *Reconciler) Preview(ctx context.Context, svc spec.Service) ([]string, error) {
	if driver, ok := r.cfg.Drivers(svc.DriverName()).(services.Configurer); ok {
		return driver.Preview(ctx, r.fleet, svc)
	}
	return nil, nil
}

// AdmitName has the driver check a name that an operator chose for a daemon.
func (r *Reconciler) AdmitName(ctx context.Context, daemon string) error {
	if driver, ok := r.cfg.Drivers(spec.TypeOf(daemon)).(services.Admitter); ok {
		return driver.AdmitName(ctx, r.fleet, daemon)
	}
	return nil
}

// Refresh looks again at what a plan is most likely to have wrong: hosts in
// trouble, which may have been mended, and the roles of a type's daemons.
func (r *Reconciler) Refresh(ctx context.Context, kind string) error {
	var answers []<-chan struct{}
	err := r.onLoop(ctx, func() {
		for _, h := range r.hosts {
			if h.err != nil || len(h.report.Lacks) > 0 {
				answers = append(answers, h.ask())
			}
		}
	})
	if err != nil {
		return err
	}
	r.awaitBriefly(ctx, answers, hostRefreshWait)
	return r.RefreshRoles(ctx, kind)
}

// RefreshRoles is the part of Refresh that a read may ask for. Reads come often, and sshd bans a source whose logins keep failing.
func (r *Reconciler) RefreshRoles(ctx context.Context, kind string) error {
	state, _ := r.cfg.Store.Watch()
	if _, ok := r.cfg.Drivers(kind).(services.HealthReporter); ok && (r.cfg.Drivers(kind).ZeroConfig().Traits().Health == spec.HealthFromDriver || state.Outages.Len() > 0) {
		briefly, cancel := context.WithTimeout(ctx, driverRefreshWait)
		defer cancel()
		_ = r.observeNow(briefly, kind)
	}
	return r.onLoop(ctx, func() {})
}

// ObserveAll returns once the views reflect a new look at every host that answers in time.
func (r *Reconciler) ObserveAll(ctx context.Context) error {
	var answers []<-chan struct{}
	err := r.onLoop(ctx, func() {
		for _, h := range r.hosts {
			if h.usable() {
				answers = append(answers, h.ask())
			}
		}
	})
	if err != nil {
		return err
	}
	r.awaitBriefly(ctx, answers, gateRefreshWait)
	return r.onLoop(ctx, func() {})
}

// Retry ends the back-off of the services' failed daemons and of their turns at the gate.
func (r *Reconciler) Retry(ctx context.Context, services []string) error {
	return r.onLoop(ctx, func() {
		for _, d := range r.daemons {
			if slices.Contains(services, d.Service) {
				d.retry()
				clear(r.hosts[d.Host].unsent)
			}
		}
		for _, h := range r.hosts {
			h.tidyAt, h.tidyErr = time.Time{}, nil
		}
		for _, service := range services {
			if attempt := r.gates[service]; attempt != nil {
				*attempt = gateAttempt{busy: attempt.busy}
			}
			if s := r.setups[service]; s != nil {
				s.err, s.retryAt = nil, time.Time{}
			}
		}
	})
}

// observeService returns once the views reflect a new look at the health of the service's daemons.
// That of daemons with checks of their own is looked at only if onHosts is set.
func (r *Reconciler) observeService(ctx context.Context, service string, onHosts bool) error {
	state, _ := r.cfg.Store.Watch()
	if svc, _ := state.Services.Get(service); svc.Traits().Health == spec.HealthFromDriver {
		return r.observeNow(ctx, svc.DriverName())
	}
	var answers []<-chan struct{}
	err := r.onLoop(ctx, func() {
		for _, d := range r.daemons {
			if h := r.hosts[d.Host]; onHosts && d.Service == service && h.usable() && time.Since(h.began) > recent {
				answers = append(answers, h.ask())
			}
		}
	})
	if err != nil {
		return err
	}
	if !r.awaitBriefly(ctx, answers, gateRefreshWait) && r.term.Err() == nil {
		return &status.Refusal{Reason: "a host of " + service + " is too busy to say how its daemons are"}
	}
	return r.onLoop(ctx, func() {})
}

// awaitBriefly reports whether all the observations came in time.
func (r *Reconciler) awaitBriefly(ctx context.Context, answers []<-chan struct{}, limit time.Duration) bool {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	for _, answer := range answers {
		if r.await(ctx, answer) != nil {
			return false
		}
	}
	return true
}

// observeNow returns once the views reflect a new observation by the driver.
func (r *Reconciler) observeNow(ctx context.Context, kind string) error {
	var answer <-chan struct{}
	if err := r.onLoop(ctx, func() { answer = r.driverNamed(kind).ask() }); err != nil {
		return err
	}
	if err := r.await(ctx, answer); err != nil {
		return err
	}
	return r.onLoop(ctx, func() {})
}

// onLoop runs work on the loop's goroutine, and returns once the views reflect it.
func (r *Reconciler) onLoop(ctx context.Context, work func()) error {
	passed := make(chan (<-chan struct{}), 1)
	select {
	case r.inbox <- func() { work(); r.stale, r.restUntil = true, time.Time{}; passed <- r.afterPass }:
		return r.await(ctx, <-passed)
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-r.term.Done():
		return store.ErrNotLeader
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
