package reconciler

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/orchd/orchd/internal/services/generic"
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
	switch hooks := d.svc.Generic().Hooks; {
	case d.Leaving:
		return spec.NamedHook{Name: "before_remove", Command: hooks.BeforeRemove}
	case d.Member == spec.Joining && d.Phase != spec.PhaseRemoving:
		return spec.NamedHook{Name: "before_add", Command: hooks.BeforeAdd}
	}
	return spec.NamedHook{}
}

// midway reports whether before_add may have succeeded for a daemon that has yet to be started, with nothing gone wrong.
func (d *daemon) midway() bool {
	unstarted := d.Member == spec.Joining && d.hook.err == nil || d.Member == spec.Joined && d.Phase == spec.PhaseAssigned && !d.seen.Enabled
	return unstarted && !d.Unwanted && len(d.svc.Generic().Hooks.BeforeAdd) > 0 && d.failure == nil && d.process() != nil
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
		case usurped && d.Leaving && r.hosts[d.Host].usable() && d.seen.ID == 0:
			// It has left since, and the hook would name its successor.
			d.hook.done, r.wakeAt = true, time.Now()
		case len(hook.Command) == 0 || d.Abandoned && view.Plan.For(d.Service).Wanted == 0 || d.Abandoned && !found && d.Fate != spec.Fenced:
			// Nobody is left to be told.
			d.hook.done, r.wakeAt = true, time.Now()
		case !found || !d.Leaving && (!r.placed(d) || r.held(d) != "" || doomed(view, d)):
			// A member is not introduced while it could not start.
		case r.due(d.hook.retryAt):
			r.tryHook(d, site, hook)
		}
	}
}

func (r *Reconciler) tryHook(d *daemon, site spec.Daemon, hook spec.NamedHook) {
	r.hooking[d.Service] = true
	if d.hook.since.IsZero() {
		d.hook.since = time.Now()
	}
	subject, world, deadline, outdated := d.Daemon, r.world, r.deadline(d), d.outdated()
	limit := max(time.Until(d.hook.since.Add(deadline)), shortestHook)
	r.spawn(func() func() {
		err := r.runHook(r.term, world, hookCall{hook, subject, site, outdated, limit})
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

// hookCall is one run of a hook about a daemon, in the folder of site.
type hookCall struct {
	spec.NamedHook
	subject, site spec.Daemon
	// outdated is set if the subject's process has older inputs than the state, such as a former password.
	outdated bool
	limit    time.Duration
}

func (r *Reconciler) runHook(ctx context.Context, world *generic.World, call hookCall) error {
	rendered, err := world.Hook(call.subject, call.Name, call.Command)
	if err != nil {
		return errors.New(r.cannotRender(call.subject, err))
	}
	rendered.AsStarted = call.outdated && call.site.ID == call.subject.ID
	machine, err := r.fleet.machine(call.site.Host)
	if err == nil {
		err = machine.RunHook(ctx, call.site, rendered, call.limit)
	}
	if err != nil {
		return fmt.Errorf("%s fails on %s: %w", call.Name, call.site.Host, err)
	}
	return nil
}

// recordMember takes a daemon's next step into or out of its service's cluster, and reports whether there was one.
func (r *Reconciler) recordMember(state *store.State, view *status.View, d *daemon, now time.Time) bool {
	next, summary := d.Daemon, view.Services[d.Service]
	var kind, message string
	switch {
	case d.Leaving && d.hook.done:
		next.Leaving, next.Phase = false, spec.PhaseRemoving
		kind, message = "MemberLeft", "before_remove is done"
	case d.Leaving && d.hook.gaveUp:
		next.Leaving, next.Abandoned, next.Fate, next.Unwanted, next.HookError = false, false, "", true, d.hook.err.Error()
		kind, message = "RemovalStopped", next.HookError
	case d.Going() || state.Paused(d.Service):
		return false
	case d.Unwanted && !view.Plan.For(d.Service).Removes(d.ID):
		next.Unwanted = false
	case d.Bootstrap && d.Phase == spec.PhaseDeployed && slices.ContainsFunc(summary.Members, func(other spec.Daemon) bool { return other.ID != d.ID && other.Phase == spec.PhaseDeployed }):
		// From now on, a start as the first member would found a second cluster.
		next.Bootstrap = false
	case summary.Next != nil && summary.Next.ID == d.ID:
		next.Member, next.Bootstrap = spec.Preparing, isFirst(view.State, summary.Members, d.Service)
	case d.Member == spec.Preparing && r.placed(d) && !doomed(view, d):
		if next.Member = spec.Joining; len(d.svc.Generic().Hooks.BeforeAdd) == 0 {
			next.Member = spec.Joined
		}
	case d.Member == spec.Joining && d.hook.done:
		next.Member = spec.Joined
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
