package reconciler

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/orchd/orchd/internal/disruption"
	"github.com/orchd/orchd/internal/lifecycle"
	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/store"
)

// dispatchMemberStep has the driver join or leave one of the service's daemons at a time.
func (r *Reconciler) dispatchMemberStep(svc *service, now time.Time) {
	if svc.stepping || !slices.ContainsFunc(svc.daemons, (*daemon).AwaitsStep) {
		return
	}
	for i, standing := range r.standings(svc) {
		d := svc.daemons[i]
		action, again := d.NextStep(d.decision, standing, now)
		r.queueServiceAt(svc.name, again)
		switch action {
		case lifecycle.SkipStep:
			d.SkipStep()
			r.serviceQueue.add(svc.name)
		case lifecycle.RunStep:
			r.runMemberStep(d, now)
			return
		}
	}
}

func (r *Reconciler) runMemberStep(d *daemon, now time.Time) {
	svc := d.service
	member := r.memberOf(r.view.Group(svc.name), r.world, d.assignment(), d.BeginStep(now))
	joiner := svc.driver.joiner
	svc.stepping = true
	r.spawn(func() func() {
		err := r.takeMemberStep(joiner, member)
		return func() {
			svc.stepping = false
			if counts := d.EndStep(member.Stage, err, time.Now()); counts && err != nil {
				r.emit(store.DaemonEvent(member.Daemon, "HookFailed", err.Error()))
			}
			r.serviceQueue.add(svc.name)
		}
	})
}

func (r *Reconciler) takeMemberStep(joiner services.Joiner, member services.Member) error {
	switch {
	case joiner == nil:
		return errors.New("its traits name a step for joining or leaving, but its driver is no services.Joiner")
	case member.Going():
		return joiner.Leave(r.term, r.fleet, member)
	}
	return joiner.Join(r.term, r.fleet, member)
}

// memberOf returns a daemon as its driver is asked about it. A command at its site may take as long as the limit.
func (r *Reconciler) memberOf(group disruption.Group, world *services.World, d spec.Daemon, limit time.Duration) services.Member {
	member := services.Member{Daemon: d, World: world}
	if in, found := group.Site(d); found {
		member.Site = site{fleet: r.fleet, in: in, asStarted: in.ID == d.ID && group.Member(d).InputsChanged, limit: limit}
	}
	return member
}

// site implements services.Site.
type site struct {
	fleet *fleet
	in    spec.Daemon
	// asStarted is set if the process there has older inputs than the state, such as a former password.
	asStarted bool
	limit     time.Duration
}

func (s site) Run(ctx context.Context, step string, command spec.Hook) error {
	command.AsStarted = s.asStarted
	machine, err := s.fleet.machine(s.in.Host)
	if err == nil {
		err = machine.RunHook(ctx, s.in, command, s.limit)
	}
	if err != nil {
		return fmt.Errorf("%s fails on %s: %w", step, s.in.Host, err)
	}
	return nil
}
