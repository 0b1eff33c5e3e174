package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/client"
	"github.com/orchd/orchd/internal/spec"
)

// specChanged is the type of the event that each write of a service's spec records. Its message ends with who wrote.
const specChanged = "SpecChanged"

// whySuperseded says how a service no longer is what a write asked for, or returns "". A deleted service has no name.
func whySuperseded(claim apiv1.Claim, svc apiv1.ServiceDetail) string {
	deleted := svc.Name == "" || svc.State == spec.ServiceDeleting
	hasDaemon := slices.ContainsFunc(svc.Daemons, func(d apiv1.Daemon) bool { return d.Name == claim.Daemon && d.State != spec.DaemonRemoving })
	switch {
	case claim.Deleted && deleted:
		return ""
	case claim.Deleted:
		return "it has been created again"
	case deleted:
		return "it has been deleted"
	case claim.Revision != 0 && svc.Revision != claim.Revision && !isRolledBack(claim, svc):
		return fmt.Sprintf("revision %d is wanted now, not %d", svc.Revision, claim.Revision)
	case claim.Placement != nil && *claim.Placement != svc.Placement && !hasDaemon:
		return "it has another placement now"
	}
	return ""
}

// isRolledBack reports whether orchd itself has taken back the revision that a write asked for.
func isRolledBack(claim apiv1.Claim, svc apiv1.ServiceDetail) bool {
	return svc.RolledBack != nil && svc.RolledBack.Revision == claim.Revision
}

// supersededError names the last write of the service after the accepted one, if the events still have it.
func supersededError(ctx context.Context, c *client.Client, accepted apiv1.Change, service, why string) error {
	events, _ := c.Events(ctx, client.EventFilter{Service: service, After: accepted.LastEvent}) // the outcome is the same without a name
	for _, e := range slices.Backward(events) {
		if e.Type == specChanged {
			return supersededBy(e, why)
		}
	}
	return notReached(fmt.Errorf("this change to %s was superseded: %s\n  orchctl audit shows by whom", service, why))
}

func supersededBy(write apiv1.Event, why string) error {
	return notReached(fmt.Errorf("this change to %s was superseded: %s\n  the later change: %s", write.Service, why, write.Message))
}

// checkSpecsStand finds the later writes that watching a service does not: those that changed
// neither revision nor placement, and those that came while another service was being watched.
func checkSpecsStand(ctx context.Context, c *client.Client, accepted apiv1.Change) error {
	applied := map[string]bool{}
	for _, claim := range accepted.Claims {
		if claim.WholeSpec {
			applied[claim.Service] = true
		}
	}
	if len(applied) == 0 {
		return nil
	}
	only := ""
	if len(accepted.Claims) == 1 {
		only = accepted.Claims[0].Service
	}
	events, err := c.Events(ctx, client.EventFilter{Service: only, After: accepted.LastEvent})
	for _, e := range slices.Backward(events) {
		if e.Type == specChanged && applied[e.Service] {
			delete(applied, e.Service)
			err = errors.Join(err, supersededBy(e, "it has another spec now"))
		}
	}
	return err
}

// checkNotOverwritten searches for a later write of the same thing, among the events after the accepted one.
func checkNotOverwritten(ctx context.Context, c *client.Client, accepted apiv1.Change, overwrites func(apiv1.Event) bool) error {
	if accepted.LastEvent == 0 {
		return nil // the answer to a retry does not say where the write stands
	}
	events, err := c.Events(ctx, client.EventFilter{After: accepted.LastEvent})
	for _, e := range slices.Backward(events) {
		if overwrites(e) {
			return notReached(fmt.Errorf("this change to %s was superseded\n  the later change: %s", accepted.Subject, e.Message))
		}
	}
	return err
}
