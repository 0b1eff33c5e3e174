package reconciler

import (
	"context"
	"slices"
	"time"

	"github.com/orchd/orchd/internal/backoff"
	"github.com/orchd/orchd/internal/disruption"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/status"
)

const (
	// Refresh waits this long for hosts in trouble, which may never answer, and for a driver.
	hostRefreshWait   = 750 * time.Millisecond
	driverRefreshWait = 8 * time.Second
	// The gate needs an observation of a host that is no older than recent.
	recent = 500 * time.Millisecond
	// gateRefreshWait is enough to find that a host is lost.
	gateRefreshWait = 30 * time.Second
)

// Refresh observes again what a plan is most likely to have wrong: hosts in trouble, which may have
// been mended, and the roles of a driver's daemons. It waits for nothing if there is none of that.
func (r *Reconciler) Refresh(ctx context.Context, driver string) error {
	view, err := r.LatestView(ctx)
	if err != nil {
		return err
	}
	if troubled := r.troubledHosts(view, driver); len(troubled) > 0 {
		if _, err := r.observeHosts(ctx, hostRefreshWait, func() []*host { return r.hostsNamed(troubled) }); err != nil {
			return err
		}
	}
	return r.RefreshRoles(ctx, driver)
}

// troubledHosts names those that cannot be worked on, or lack a program that a service or the driver needs.
func (r *Reconciler) troubledHosts(view *status.View, driver string) []string {
	needed := slices.Clone(*r.usedPrograms.Load())
	if drv := r.drivers[driver]; drv != nil {
		needed = append(needed, drv.defaults.Program)
	}
	return view.TroubledHosts(needed)
}

func (r *Reconciler) hostsNamed(names []string) (hosts []*host) {
	for _, name := range names {
		if h := r.hosts[name]; h != nil {
			hosts = append(hosts, h)
		}
	}
	return hosts
}

// RefreshRoles is the part of Refresh that a read may ask for. Reads come often, and sshd bans a source whose logins keep failing.
func (r *Reconciler) RefreshRoles(ctx context.Context, driver string) error {
	drv := r.drivers[driver]
	state, _ := r.cfg.Store.Watch()
	if drv == nil || drv.reporter == nil || drv.defaults.Health != spec.HealthFromDriver && state.Outages.Len() == 0 {
		return nil
	}
	briefly, cancel := context.WithTimeout(ctx, driverRefreshWait)
	defer cancel()
	if r.observeDriver(briefly, drv) == nil {
		return nil
	}
	// A driver that is slow to answer leaves the roles as they were last seen.
	return r.settle(ctx)
}

// ObserveAll returns once the views reflect a new observation of every host that answers in time.
func (r *Reconciler) ObserveAll(ctx context.Context) error {
	_, err := r.observeHosts(ctx, gateRefreshWait, func() (usable []*host) {
		for _, h := range r.hosts {
			if h.usable() {
				usable = append(usable, h)
			}
		}
		return usable
	})
	return err
}

// Retry ends the back-off of the services' failed work. It does not wait for the loop, but any later View reflects it.
func (r *Reconciler) Retry(_ context.Context, names []string) error {
	r.request(func() {
		for _, name := range names {
			r.retryService(name)
		}
		for name := range r.cleanupPaused {
			if h := r.hosts[name]; h != nil {
				h.cleanup = backoff.Backoff{}
				r.hostQueue.add(name)
			}
		}
		clear(r.cleanupPaused)
	})
	return nil
}

func (r *Reconciler) retryService(name string) {
	svc := r.services[name]
	if svc == nil {
		return
	}
	for _, d := range svc.daemons {
		d.Retry()
		clear(r.hosts[d.Host].unsent)
		r.hosts[d.Host].retryPreparations()
	}
	svc.gate.attempts = backoff.Backoff{}
	if svc.setup != nil {
		svc.setup.attempts = backoff.Backoff{}
	}
	r.serviceQueue.add(name)
}

// observeService returns once the views reflect the health of the service's daemons as of now.
// That of daemons with checks of their own is observed only if pollHosts is set.
func (r *Reconciler) observeService(ctx context.Context, svc spec.Service, pollHosts bool) error {
	if drv := r.drivers[svc.DriverName()]; svc.Traits().Health == spec.HealthFromDriver && drv.reporter != nil {
		return r.observeDriver(ctx, drv)
	}
	if !pollHosts {
		return r.settle(ctx)
	}
	inTime, err := r.observeHosts(ctx, gateRefreshWait, func() (hosts []*host) {
		for _, d := range r.state.DaemonsOf(svc.Name()) {
			if h := r.hosts[d.Host]; h.usable() && (h.busy || time.Since(h.recheckedAt) > recent) {
				hosts = append(hosts, h)
			}
		}
		return hosts
	})
	if err == nil && !inTime {
		return &disruption.Refusal{Reason: "a host of " + svc.Name() + " is too busy to say how its daemons are"}
	}
	return err
}

// observeHosts polls the hosts that choose returns on the loop's goroutine. It returns once
// the views reflect their answers, or those that came within the limit.
func (r *Reconciler) observeHosts(ctx context.Context, limit time.Duration, choose func() []*host) (inTime bool, err error) {
	var answers []<-chan struct{}
	r.request(func() {
		for _, h := range choose() {
			answers = append(answers, r.askHost(h))
		}
	})
	if _, err := r.View(ctx); err != nil {
		return false, err
	}
	briefly, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	inTime = true
	for _, answer := range answers {
		inTime = inTime && r.await(briefly, answer) == nil
	}
	return inTime, r.settle(ctx)
}

// observeDriver returns once the views reflect a new health report.
func (r *Reconciler) observeDriver(ctx context.Context, drv *driver) error {
	var answer <-chan struct{}
	r.request(func() {
		answer = drv.ask()
		r.driverQueue.add(drv.name)
	})
	if _, err := r.View(ctx); err != nil {
		return err
	}
	if err := r.await(ctx, answer); err != nil {
		return err
	}
	return r.settle(ctx)
}

// request has the loop run work and sync at once. Any later View reflects both.
func (r *Reconciler) request(work func()) {
	r.inbox.request(func() {
		work()
		r.syncSoon()
		r.restUntil = time.Time{}
	})
}

// settle returns once the views reflect every write and observation so far.
func (r *Reconciler) settle(ctx context.Context) error {
	r.request(func() {})
	_, err := r.View(ctx)
	return err
}
