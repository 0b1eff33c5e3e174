package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/client"
	"github.com/orchd/orchd/internal/scheduler"
	"github.com/orchd/orchd/internal/spec"
)

// Each answer has every daemon of the service, so a large one is asked for less often.
const (
	restPerDaemon = 300 * time.Microsecond
	longestRest   = 2 * time.Second
)

// goal reads from a service how far a change to subject has come, and why.
type goal func(subject string, svc apiv1.ServiceDetail) (spec.Progress, string)

func serviceSettles(_ string, svc apiv1.ServiceDetail) (spec.Progress, string) {
	if svc.State == spec.ServiceDeleting && svc.Progress == spec.Done {
		return spec.Working, svc.Name + " is being deleted"
	}
	return svc.Progress, headline(svc)
}

// isDone is for a change that has happened once it is accepted.
func isDone(string, apiv1.ServiceDetail) (spec.Progress, string) { return spec.Done, "" }

// driverIsDone does not depend on the service's daemons.
func driverIsDone(_ string, svc apiv1.ServiceDetail) (spec.Progress, string) {
	if svc.Activity == nil {
		return spec.Done, ""
	}
	return svc.Activity.Progress, svc.Name + ": " + svc.Activity.Reason
}

// daemonStarts does not depend on the other daemons, unless this one was placed elsewhere after all.
func daemonStarts(subject string, svc apiv1.ServiceDetail) (spec.Progress, string) {
	for _, d := range svc.Daemons {
		if d.Name == subject && d.State != spec.DaemonRemoving {
			return d.Progress, d.Name + ": " + d.Reason
		}
	}
	return serviceSettles(subject, svc)
}

func daemonStops(subject string, svc apiv1.ServiceDetail) (spec.Progress, string) {
	if i := slices.IndexFunc(svc.Daemons, func(d apiv1.Daemon) bool { return d.Name == subject }); i >= 0 {
		return hasStopped(svc.Daemons[i])
	}
	return spec.Done, "" // it has been removed meanwhile
}

func serviceStops(_ string, svc apiv1.ServiceDetail) (spec.Progress, string) {
	if !svc.Stopped {
		return spec.Blocked, svc.Name + " has been started again; orchctl audit shows by whom"
	}
	all, why := spec.Done, ""
	if svc.State != spec.ServiceStopped && svc.State != spec.ServiceDeleting {
		all = spec.Working
	}
	for _, d := range svc.Daemons {
		if progress, reason := hasStopped(d); all.And(progress) != all {
			all, why = progress, reason
		}
	}
	return all, why
}

func hasStopped(d apiv1.Daemon) (spec.Progress, string) {
	switch {
	case !d.Stopped && d.State != spec.DaemonRemoving:
		return spec.Blocked, d.Name + " has been started again; orchctl audit shows by whom"
	case d.State == spec.DaemonStopped && d.Progress == spec.Blocked:
		return spec.Done, ""
	}
	return d.Progress, d.Name + ": " + d.Reason
}

func daemonGoes(subject string, svc apiv1.ServiceDetail) (spec.Progress, string) {
	for _, d := range svc.Daemons {
		if d.Name == subject && d.State == spec.DaemonRemoving {
			return d.Progress, d.Name + ": " + d.Reason
		}
	}
	// It may have been kept by its hook, be an orphan that has yet to stop, or have left data that is being deleted.
	kept := slices.ContainsFunc(svc.Daemons, func(d apiv1.Daemon) bool { return d.Name == subject })
	pending := func(d apiv1.Data) bool { return d.Fate == spec.Purge || d.Fate == spec.Fenced && d.Daemon == subject }
	if kept || slices.ContainsFunc(svc.Data, pending) {
		return serviceSettles(subject, svc)
	}
	return spec.Done, ""
}

func daemonIsReplaced(subject string, svc apiv1.ServiceDetail) (spec.Progress, string) {
	progress, why := serviceSettles(subject, svc)
	for _, d := range svc.Daemons {
		if d.Name == subject && d.HookError != "" && progress != spec.Working {
			return spec.Failed, d.Name + " stays: " + d.HookError
		}
	}
	return progress, why
}

// await follows the services of a change until nothing more will happen by itself, and returns those that still exist.
func (a *app) await(ctx context.Context, c *client.Client, accepted apiv1.Change, reached goal, timeout time.Duration) ([]apiv1.ServiceDetail, error) {
	if timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, timeout, fmt.Errorf("timed out after %v", timeout))
		defer cancel()
	}
	defer a.endLive()
	services := []apiv1.ServiceDetail{}
	var errs []error
	claims := map[string]*apiv1.Claim{}
	for _, claim := range accepted.Claims {
		claims[claim.Service] = &claim
	}
	for _, name := range accepted.Services {
		w := watcher{app: a, client: c, name: name, accepted: accepted, claim: claims[name], goal: reached}
		err := w.follow(ctx)
		if w.claim != nil && isRolledBack(*w.claim, w.last) {
			err = rolledBack(w.last, err)
		}
		errs = append(errs, err)
		if w.last.Name != "" {
			services = append(services, w.last)
		}
	}
	err := errors.Join(errs...)
	if err == nil {
		return services, checkSpecsStand(ctx, c, accepted)
	}
	if slices.ContainsFunc(errs, func(err error) bool { return err != nil && exitCode(err) == exitFailed }) {
		err = &exitError{err, exitFailed} // a failure in one service outranks a wait in another
	}
	return services, err
}

// rolledBack is a failure, however the way back went.
func rolledBack(svc apiv1.ServiceDetail, wayBack error) error {
	back := svc.RolledBack
	text := fmt.Sprintf("revision %d of %s failed, and is rolled back to %d: %s", back.Revision, svc.Name, svc.Revision, back.Cause)
	if len(back.Log) > 0 {
		text += "\nits log ended:" + indent(back.Log)
	}
	if wayBack != nil {
		text += "\n" + wayBack.Error()
	}
	return errors.New(text)
}

// watcher follows one service and shows what changes in it.
type watcher struct {
	*app
	client   *client.Client
	name     string
	accepted apiv1.Change
	// claim is nil if the change asks nothing of this service's spec.
	claim *apiv1.Claim
	goal  goal
	last  apiv1.ServiceDetail
	shown map[string]string
	// activity is the last that was shown.
	activity string
}

// checkClaim returns an error if a later write has superseded the change.
func (w *watcher) checkClaim(ctx context.Context, svc apiv1.ServiceDetail) error {
	if w.claim == nil && slices.Contains(w.accepted.Rollouts, w.name) {
		// The answer to a retry has no claims, nor has that of an earlier release. The revision that is first seen stands in.
		w.claim = &apiv1.Claim{Service: w.name, Revision: svc.Revision}
		if svc.RolledBack != nil {
			w.claim.Revision = svc.RolledBack.Revision
		}
	}
	if w.claim == nil {
		return nil
	}
	if why := whySuperseded(*w.claim, svc); why != "" {
		return supersededError(ctx, w.client, w.accepted, w.name, why)
	}
	return nil
}

func (w *watcher) follow(ctx context.Context) error {
	w.shown = map[string]string{}
	for _, step := range w.accepted.Plan.Steps {
		if step.Service == w.name && step.Action == string(scheduler.Remove) {
			w.shown[step.Daemon+" on "+step.Host] = ""
		}
	}
	why := "no word of " + w.name + " yet"
	for {
		svc, err := w.client.Service(ctx, w.name, w.last.View)
		switch {
		case err != nil && ctx.Err() != nil:
			return notReached(fmt.Errorf("%w; the change goes on: %s", context.Cause(ctx), why))
		case errors.Is(err, client.ErrNoServer):
			w.show("waiting", "the change is accepted, but no server leads now")
			continue
		case err != nil && client.StatusOf(err) != http.StatusNotFound:
			return err
		}
		live := w.showLive(progressOf(svc)...)
		w.showDaemons(svc.Daemons, live)
		w.showActivity(svc)
		w.last = svc
		if err := w.checkClaim(ctx, svc); err != nil {
			return err
		}
		if svc.Name == "" {
			return nil // the service has been deleted
		}
		var progress spec.Progress
		switch progress, why = w.goal(w.accepted.Subject, svc); progress {
		case spec.Working:
			time.Sleep(min(time.Duration(len(svc.Daemons))*restPerDaemon, longestRest))
		case spec.Done:
			return nil
		case spec.Blocked:
			return notReached(errors.New(why + hostReasons(svc.Pending)))
		case spec.Failed:
			return errors.New(why + journals(svc.Daemons))
		}
	}
}

// progressOf is the service's meter, and a line for each daemon that is not simply running.
func progressOf(svc apiv1.ServiceDetail) []spans {
	current := 0
	var busy, waiting []spans
	for _, d := range svc.Daemons {
		line := spans{{"  ", unstyled}, signs[d.State], {" " + d.Name + " on " + d.Host + "  ", unstyled}, {cmp.Or(d.Reason, string(d.State)), faint}}
		switch {
		case (d.State == spec.DaemonRunning || d.State == spec.DaemonCompleted) && d.Revision == svc.Revision:
			current++
		case d.State == spec.DaemonRunning:
		case d.Progress == spec.Working:
			busy = append(busy, line)
		default:
			waiting = append(waiting, line)
		}
	}
	text := fmt.Sprintf("%s: %d ready, %d wanted", svc.State, svc.Ready, svc.Wanted)
	if current < svc.Ready {
		text += fmt.Sprintf(", %d at revision %d", current, svc.Revision)
	}
	// Daemons that have yet to go count against the bar too.
	head := append(spans{{svc.Name + " ", bold}}, meter(min(current, svc.Wanted), max(svc.Wanted, len(svc.Daemons)), text)...)
	return slices.Concat([]spans{head}, busy, waiting)
}

// showDaemons leaves out those that were running all along and, above a live block, the states that pass.
func (w *watcher) showDaemons(daemons []apiv1.Daemon, live bool) {
	delete(w.shown, "waiting")
	gone := maps.Clone(w.shown)
	for _, d := range daemons {
		subject := d.Name + " on " + d.Host
		delete(gone, subject)
		switch text := strings.TrimSuffix(fmt.Sprintf("%s (%s)", d.State, d.Reason), " ()"); {
		case live && d.State != spec.DaemonRunning && d.State != spec.DaemonFailed:
			w.shown[subject] = text
		case w.shown[subject] != "" || d.State != spec.DaemonRunning:
			w.show(subject, text)
		}
	}
	for _, subject := range slices.Sorted(maps.Keys(gone)) {
		w.show(subject, "removed")
		delete(w.shown, subject)
	}
}

// showActivity leaves one that is held up to the error which ends the wait.
func (w *watcher) showActivity(svc apiv1.ServiceDetail) {
	if a := svc.Activity; a != nil && a.Progress == spec.Working && a.Reason != "" && a.Reason != w.activity {
		w.activity = a.Reason
		w.notef("%s: %s", svc.Name, a.Reason)
	}
}

func (w *watcher) show(subject, text string) {
	if w.shown[subject] != text {
		w.shown[subject] = text
		w.notef("%s: %s", subject, text)
	}
}

func hostReasons(pending []apiv1.Pending) (text string) {
	for _, p := range pending {
		text += indent(p.Reasons[1:]) + "\nany of these could help:" + indent(p.Fixes)
	}
	return text
}

func journals(daemons []apiv1.Daemon) (text string) {
	for _, d := range daemons {
		if len(d.Log) > 0 {
			text += fmt.Sprintf("\nthe log of %s on %s ends:%s", d.Name, d.Host, indent(d.Log))
		}
	}
	return text
}

func indent(lines []string) string { return strings.Join(append([]string{""}, lines...), "\n  ") }
