package reconciler

import (
	"errors"
	"maps"
	"time"

	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
)

// setup is the loop's memory of what a driver does for a service as a whole. A new leader has it done again.
type setup struct {
	// The goal: this config, or with dismantle, nothing left.
	config    map[string]string
	dismantle bool

	// A quiet one only looks for options that an earlier leader left, so the service does not wait for it.
	quiet bool

	busy, done bool
	err        error
	tries      int
	retryAt    time.Time
}

// assessSetups takes in new goals, and returns the services that have not reached theirs.
func (r *Reconciler) assessSetups(state store.State) map[string]status.Setup {
	inUse, due := map[string]bool{}, map[string]status.Setup{}
	for _, d := range r.daemons {
		inUse[d.Service] = true
	}
	maps.DeleteFunc(r.setups, func(name string, _ *setup) bool { _, stored := state.Services.Get(name); return !stored })
	for _, svc := range state.Services.Where(func(svc spec.Service) bool {
		_, configures := r.cfg.Drivers(svc.DriverName()).(services.Configurer)
		return configures
	}) {
		name := svc.Name()
		s, dismantle := r.setups[name], svc.Deleting && !inUse[name]
		reached := s != nil && s.dismantle == dismantle && maps.Equal(s.config, svc.Traits().Options)
		if s == nil || !reached && !s.busy {
			s, reached = &setup{config: svc.Traits().Options, dismantle: dismantle, quiet: s == nil && len(svc.Traits().Options) == 0 && !dismantle}, true
			r.setups[name] = s
		}
		switch {
		case reached && s.done || svc.SkipHooks || dismantle && r.strays.services[name]:
		case reached && s.quiet:
			due[name] = status.Setup{Progress: spec.Done}
		case state.Paused(name):
			due[name] = status.Setup{Progress: spec.Blocked}
		case errors.Is(s.err, services.ErrUnavailable):
			due[name] = status.Setup{Progress: spec.Blocked, Reason: s.err.Error()}
		case s.err != nil:
			due[name] = status.Setup{Progress: spec.Failed, Reason: s.err.Error()}
		default:
			due[name] = status.Setup{Progress: spec.Working}
		}
	}
	return due
}

// awaitsSetup has daemons start with their options, but lets none stay down for one that Ceph refuses.
func (r *Reconciler) awaitsSetup(svc spec.Service) bool {
	s := r.setups[svc.Name()]
	return s != nil && len(svc.Traits().Options) > 0 && !s.done && s.tries == 0
}

func (r *Reconciler) dispatchSetups(view *status.View) {
	for name, s := range r.setups {
		if _, due := view.Setups[name]; !due || s.busy || s.done || view.State.Paused(name) || !r.due(s.retryAt) {
			continue
		}
		svc, _ := view.State.Services.Get(name)
		work := r.cfg.Drivers(svc.DriverName()).(services.Configurer).Configure
		if s.busy = true; s.dismantle {
			work = r.cfg.Drivers(svc.DriverName()).(services.Configurer).Dismantle
		}
		r.spawn(func() func() {
			err := work(r.term, r.fleet, svc)
			return func() {
				s.tries++
				s.busy, s.done, s.err, s.retryAt = false, err == nil, err, time.Now().Add(backoff(s.tries, 3*idlePoll))
			}
		})
	}
}
