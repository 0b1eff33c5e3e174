package reconciler

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/orchd/orchd/internal/lifecycle"
	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
)

const (
	// shortestHook is the time that a hook's last try gets, however near the deadline is.
	shortestHook = 5 * time.Second
	hookPause    = 2 * time.Second
)

// hookAttempt is the loop's memory of the before_add or before_remove that a daemon waits for.
type hookAttempt struct {
	since   time.Time
	tries   int
	retryAt time.Time
	err     error
	done    bool
	gaveUp  bool
}

// awaitedHook has no name if the daemon waits for none.
func (d *daemon) awaitedHook() spec.NamedHook {
	switch traits := d.svc.Traits(); {
	case d.Stage == spec.StageLeaving:
		return spec.NamedHook{Name: cmp.Or(traits.LeaveStep, "before_remove"), Command: strings.Fields(traits.LeaveStep)}
	case d.Stage == spec.StageJoining:
		return spec.NamedHook{Name: cmp.Or(traits.JoinStep, "before_add"), Command: strings.Fields(traits.JoinStep)}
	}
	return spec.NamedHook{}
}

// midway reports whether before_add may have succeeded for a daemon that has yet to be started, with nothing gone wrong.
func (d *daemon) midway() bool {
	unstarted := d.Reached() == spec.StageJoining && d.hook.err == nil || d.Joined() && d.NeverReady() && !d.seen.Enabled
	return unstarted && !d.Unwanted && d.svc.Traits().JoinStep != "" && d.failure == nil && d.process() != nil
}

// placed reports whether the daemon's files are on its host, and up to date.
func (r *Reconciler) placed(d *daemon) bool {
	return r.hosts[d.Host].usable() && d.whole() && !d.awaitsData() && d.seen.Digest.All == d.digest().All
}

// dispatchHooks runs one hook at a time for each service.
func (r *Reconciler) dispatchHooks(view *status.View) {
	for assigned := range view.State.Daemons.All() {
		d := r.daemons[assigned.ID]
		hook := d.awaitedHook()
		if hook.Name == "" || r.hooking[d.Service] || d.hook.done || d.hook.gaveUp {
			continue
		}
		site, found := view.HookSite(assigned, view.Services[d.Service].Members)
		_, usurped := r.strays.usurper(assigned)
		switch {
		case view.State.Paused(d.Service):
			d.hook.since = time.Time{}
		case usurped && d.Stage == spec.StageLeaving && r.hosts[d.Host].usable() && d.seen.ID == 0:
			// It has left since, and the hook would name its successor.
			d.hook.done, r.wakeAt = true, time.Now()
		case len(hook.Command) == 0 || d.Abandoned && view.Plan.For(d.Service).Wanted == 0 || d.Abandoned && !found && d.Fate != spec.Fenced:
			// Nobody is left to be told.
			d.hook.done, r.wakeAt = true, time.Now()
		case !found || d.Stage != spec.StageLeaving && (!r.placed(d) || r.held(d) != "" || doomed(view, d)):
			// A member is not introduced while it could not start.
		case r.due(d.hook.retryAt):
			r.tryHook(d, site, hook)
		}
	}
}

func (r *Reconciler) tryHook(d *daemon, in spec.Daemon, hook spec.NamedHook) {
	r.hooking[d.Service] = true
	if d.hook.since.IsZero() {
		d.hook.since = time.Now()
	}
	subject, world, deadline, outdated := d.Daemon, r.world, r.deadline(d), d.outdated()
	limit := max(time.Until(d.hook.since.Add(deadline)), shortestHook)
	joiner := r.driverOf(subject).Driver.(services.Joiner)
	step := joiner.Join
	if subject.Going() {
		step = joiner.Leave
	}
	r.spawn(func() func() {
		err := step(r.term, r.fleet, services.Member{Daemon: subject, World: world, Site: site{r.fleet, in, outdated && in.ID == subject.ID, limit}})
		return func() {
			delete(r.hooking, subject.Service)
			if d.awaitedHook().Name != hook.Name {
				return
			}
			attempt := &d.hook
			attempt.tries++
			attempt.err, attempt.done, attempt.retryAt = err, err == nil, time.Now().Add(backoff(attempt.tries, hookPause))
			if err == nil {
				return
			}
			r.events = append(r.events, store.DaemonEvent(subject, "HookFailed", err.Error()))
			if !attempt.since.IsZero() && time.Since(attempt.since) >= deadline {
				attempt.err, attempt.gaveUp = fmt.Errorf("after %v, %w", deadline, err), true
			}
		}
	})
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

// recordMember takes a daemon's next step into or out of its service's cluster, and reports whether there was one.
func (r *Reconciler) recordMember(state *store.State, view *status.View, d *daemon, now time.Time) bool {
	next, summary := d.Daemon, view.Services[d.Service]
	var kind, message string
	switch {
	case d.Stage == spec.StageLeaving && d.hook.done:
		next = lifecycle.Fire(next, lifecycle.LeaveDone)
		kind, message = "MemberLeft", "before_remove is done"
	case d.Stage == spec.StageLeaving && d.hook.gaveUp:
		next = lifecycle.Fire(next, lifecycle.LeaveFailed)
		next.Abandoned, next.Fate, next.Unwanted, next.HookError = false, "", true, d.hook.err.Error()
		kind, message = "RemovalStopped", next.HookError
	case d.Going() || state.Paused(d.Service):
		return false
	case d.Unwanted && !view.Plan.For(d.Service).Removes(d.ID):
		next.Unwanted = false
	case d.Bootstrap && d.Deployed() && slices.ContainsFunc(summary.Members, func(other spec.Daemon) bool { return other.ID != d.ID && other.Deployed() }):
		// From now on, a start as the first member would found a second cluster.
		next.Bootstrap = false
	case summary.Next != nil && summary.Next.ID == d.ID:
		next = lifecycle.Fire(next, lifecycle.TurnToJoin)
		next.Bootstrap = isFirst(view.State, summary.Members, d.Service)
	case d.Reached() == spec.StagePreparing && r.placed(d) && !doomed(view, d):
		if d.svc.Traits().JoinStep == "" {
			next = lifecycle.Fire(next, lifecycle.FilesPlacedNoJoin)
		} else {
			next = lifecycle.Fire(next, lifecycle.FilesPlaced)
		}
	case d.Reached() == spec.StageJoining && d.hook.done:
		next = lifecycle.Fire(next, lifecycle.JoinDone)
		kind, message = "MemberJoined", "before_add is done"
	default:
		return false
	}
	state.Daemons.Put(next)
	if kind != "" {
		state.Record(now, store.DaemonEvent(next, kind, message))
	}
	return true
}

// isFirst reports whether a service has no member, running or waiting on a disk.
func isFirst(state store.State, members []spec.Daemon, service string) bool {
	return !slices.ContainsFunc(members, func(d spec.Daemon) bool { return d.Peer() || d.Fate == spec.Retire }) &&
		!slices.ContainsFunc(state.VolumesOf(service), func(v spec.Volume) bool { return v.Fate == spec.Retire || v.Fate == spec.Released })
}
