package control

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/store"
	"github.com/orchd/orchd/internal/words"
)

// The rules for the steps of a release: after, before_rollout and canaries. Package status holds the daemons back.

// Promote lets a service's revision go beyond its canaries, once those are ready.
func (c *Control) Promote(ctx context.Context, caller Caller, opts Options, service string) (Result, error) {
	return c.changeService(ctx, caller, opts, service, func(tx *transaction, svc spec.Service) error {
		summary := tx.before.Service(service)
		switch {
		case svc.RolledBack != nil:
			return invalidf("%s has no canaries: revision %d was rolled back: %s", service, svc.RolledBack.Revision, svc.RolledBack.Cause)
		case !svc.TriesCanaries() && !svc.Promoted:
			return invalidf("%s has no canaries to promote; see orchctl service rollouts %[1]s", service)
		case !svc.Promoted && !summary.Release.CanariesReady:
			return conflictf("the canaries of %s are not ready: %s", service, summary.Reason)
		}
		tx.rollouts = append(tx.rollouts, service)
		if !svc.Promoted {
			svc.Promoted = true
			tx.Services.Put(svc)
			tx.record(store.Event{Type: "Promoted", Service: service, Message: fmt.Sprint("revision ", svc.Revision)})
		}
		return nil
	})
}

// assign stores a daemon that an operator has placed. Like one of the scheduler's, it gets no revision that is held back.
func (tx *transaction) assign(d spec.Daemon, reason string) (spec.Daemon, error) {
	svc, _ := tx.Service(d.Service)
	if len(svc.After) > 0 || svc.Traits().BeforeRollout || svc.TriesCanaries() {
		summary := tx.summaryOf(d.Service)
		// A daemon that this write has dismissed is succeeded as what it was.
		summary.Members = tx.base.DaemonsOf(d.Service)
		var mayAdd bool
		if d.Revision, mayAdd = summary.RevisionToAdd(svc); !mayAdd {
			return d, conflictf("revision %d of %s is held back, and there is no other to give a daemon: %s", svc.Revision, svc.Name(), summary.Reason)
		}
	}
	return tx.Assign(tx.now, d, reason), nil
}

// skipCanaries is for a rollback to a revision that has been good.
func (tx *transaction) skipCanaries(service string) {
	if svc, _ := tx.Service(service); svc.TriesCanaries() {
		svc.Promoted = true
		tx.Services.Put(svc)
	}
}

// putSpecAndRetryHook is putSpec for an operator who asks for the revision itself, and so for another try of a before_rollout that has failed.
func (tx *transaction) putSpecAndRetryHook(svc spec.Service) error {
	if err := tx.putSpec(svc); err != nil {
		return err
	}
	svc, _ = tx.Service(svc.Name())
	if revision, _ := tx.Revision(svc.Name(), svc.Revision); revision.Hook == spec.HookFailed {
		revision.Hook, revision.Failure = "", ""
		tx.Revisions.Put(revision)
	}
	return nil
}

func errOwned(job spec.Service) error {
	return invalidf("%s is orchd's own, and lasts only while the before_rollout of %s runs; orchctl job cancel %[1]s ends that", job.Name(), job.Owner)
}

// checkHookJobName keeps the name free under which a service's before_rollout runs.
func (tx *transaction) checkHookJobName(svc spec.Service) error {
	name := svc.Name()
	if taken, exists := tx.Service(spec.HookJobName(name)); exists && taken.Owner == "" && svc.Traits().BeforeRollout {
		return fmt.Errorf("before_rollout runs as the job %s, and a service has that name", taken.Name())
	}
	if last := strings.LastIndex(name, "."); last > 0 && spec.HookJobName(name[:last]) == name {
		if owner, _ := tx.Service(name[:last]); owner.Traits().BeforeRollout {
			return fmt.Errorf("the name %s is that of the job which runs the before_rollout of %s", name, owner.Name())
		}
	}
	return nil
}

// checkOrder refuses a cycle of after through any service that the write has changed, and warns of a name that is no service's.
func (tx *transaction) checkOrder() error {
	cleared := map[string]bool{}
	for _, svc := range tx.Services.ChangedFrom(tx.base.Services) {
		if cycle := findCycle(*tx.State, []string{svc.Name()}, cleared); cycle != nil {
			return fmt.Errorf("after makes a cycle, in which none could start: %s", strings.Join(cycle, " after "))
		}
		for _, name := range svc.After {
			if _, exists := tx.Service(name); !exists && !svc.Deleting {
				tx.warnf("%s: it comes after %s%s, which is no service", svc.Name(), name, words.DidYouMean(name, tx.ServiceNames()))
			}
		}
	}
	return nil
}

// findCycle follows after from the last service of a path. cleared has those from which none can be reached.
func findCycle(state store.State, path []string, cleared map[string]bool) []string {
	last := path[len(path)-1]
	if first := slices.Index(path, last); first < len(path)-1 {
		return path[first:]
	}
	if cleared[last] {
		return nil
	}
	svc, _ := state.Service(last)
	for _, next := range svc.After {
		if cycle := findCycle(state, append(path, next), cleared); cycle != nil {
			return cycle
		}
	}
	cleared[last] = true
	return nil
}

// askAboutDependents asks before a service goes that one which stays names, in its after or in a template.
func (tx *transaction) askAboutDependents() {
	var deleted []string
	for _, svc := range tx.Services.ChangedFrom(tx.base.Services) {
		if old, _ := tx.base.Service(svc.Name()); svc.Deleting && !old.Deleting {
			deleted = append(deleted, svc.Name())
		}
	}
	if len(deleted) == 0 {
		return
	}
	for _, svc := range tx.Services.Where(func(svc spec.Service) bool { return !svc.Deleting && svc.Owner == "" && svc.Config != nil }) {
		var listed []string
		if verifier, verifies := services.Of(svc).(services.Verifier); verifies {
			listed = verifier.Mentions(svc)
		}
		for _, name := range deleted {
			switch {
			case slices.Contains(svc.After, name):
				tx.askAndWarn("%s comes after %s, and could not be released without it", svc.Name(), name)
			case slices.Contains(listed, name):
				tx.askAndWarn("the templates of %s list the members of %s, and would have none", svc.Name(), name)
			}
		}
	}
}

// describeRelease says in a dry run what comes before the restarts that the plan lists.
func (tx *transaction) describeRelease(service string) (notes []string) {
	svc, _ := tx.Service(service)
	revision, _ := tx.Revision(service, svc.Revision)
	if svc.Traits().BeforeRollout && revision.Hook != spec.HookPassed && revision.Good.IsZero() {
		notes = append(notes, fmt.Sprintf("%s: before_rollout runs first, with the files of revision %d", service, svc.Revision))
	}
	if canaries := svc.Update.Canary.Of(tx.after.PlanOf(service).Wanted); svc.TriesCanaries() {
		notes = append(notes, fmt.Sprintf("%s: revision %d is tried on %s before the rest", service, svc.Revision, words.Count(canaries, "daemon")))
	}
	return notes
}
