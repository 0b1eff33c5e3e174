package reconciler

import (
	"errors"
	"maps"
	"time"

	"github.com/orchd/orchd/internal/backoff"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/status"
)

// longestSetupPause limits the back-off between attempts.
const longestSetupPause = 15 * time.Second

// setup is the memory of what a services.Configurer does for a service as a whole. A new leader has it done again.
type setup struct {
	// The goal is these options, or with dismantle, nothing left.
	options   map[string]string
	dismantle bool
	// A quiet one only clears options that an earlier leader left, so the service does not wait for it.
	quiet bool

	busy, done bool
	// tried is set once an attempt has ended.
	tried    bool
	attempts backoff.Backoff
}

// assessSetup takes in a new goal, and returns how far the service is from it. It returns nil if there is nothing to do.
func (r *Reconciler) assessSetup(svc *service) *status.Setup {
	if svc.driver.configurer == nil {
		return nil
	}
	options := svc.policy.Options
	dismantle := svc.spec.Deleting && len(svc.daemons) == 0
	s := svc.setup
	current := s != nil && s.dismantle == dismantle && maps.Equal(s.options, options)
	if s == nil || !current && !s.busy {
		s = &setup{options: options, dismantle: dismantle, quiet: s == nil && len(options) == 0 && !dismantle}
		svc.setup, current = s, true
	}
	// What an orphan of the service still uses is left as it is.
	skipped := svc.spec.SkipHooks || dismantle && r.orphans.services[svc.name]
	switch failure := s.attempts.Err; {
	case current && s.done || skipped:
		return nil
	case current && s.quiet:
		return &status.Setup{Progress: spec.Done}
	case svc.policy.Paused:
		return &status.Setup{Progress: spec.Blocked}
	case errors.Is(failure, spec.ErrUnavailable):
		return &status.Setup{Progress: spec.Blocked, Reason: failure.Error()}
	case failure != nil:
		return &status.Setup{Progress: spec.Failed, Reason: failure.Error()}
	}
	return &status.Setup{Progress: spec.Working}
}

// awaitsSetup has daemons start with their options, but lets none stay down for one that is refused.
func (svc *service) awaitsSetup() bool {
	return svc.setup != nil && len(svc.policy.Options) > 0 && !svc.setup.tried
}

func (r *Reconciler) dispatchSetup(svc *service, now time.Time) {
	s := svc.setup
	if !svc.owesSetup || s.busy || s.done || svc.policy.Paused || svc.standing.Holds {
		return
	}
	if !s.attempts.Due(now) {
		r.serviceQueue.addAt(svc.name, s.attempts.At)
		return
	}
	work := svc.driver.configurer.Configure
	if s.dismantle {
		work = svc.driver.configurer.Dismantle
	}
	s.busy = true
	stored := svc.spec
	r.spawn(func() func() {
		err := work(r.term, r.fleet, stored)
		return func() {
			s.busy = false
			s.tried = true
			s.done = err == nil
			s.attempts.Record(err, time.Now(), longestSetupPause)
			r.serviceQueue.add(svc.name)
		}
	})
}
