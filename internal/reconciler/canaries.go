package reconciler

import (
	"fmt"
	"time"

	"github.com/orchd/orchd/internal/disruption"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
)

// watchCanaries stores since when they have been ready, so that a new leader carries on counting, and promotes them once that is long enough.
func (r *rollout) watchCanaries() {
	wait, automatic := r.svc.Update.PromoteAfter()
	switch {
	case r.anyMember(func(m disruption.Member) bool { return m.Unchecked }):
	case !automatic || !r.summary.Release.CanariesReady || r.group.Paused != "":
		r.row.CanariesReady = time.Time{}
	case r.row.CanariesReady.IsZero(), r.row.CanariesReady.After(r.now): // the latter is from a clock that was ahead
		r.row.CanariesReady = r.now
	case !r.now.Before(r.row.CanariesReady.Add(wait)):
		r.svc.Promoted = true
		message := fmt.Sprintf("revision %d, whose canaries have been ready for %v", r.svc.Revision, wait)
		r.state.Record(r.now, store.Event{Type: "Promoted", Service: r.svc.Name(), Message: message})
	}
}

// promotionTime is when the service's canaries will have been ready for long enough. It is zero if that time is not to come.
func promotionTime(view *status.View, service string) (at time.Time) {
	if !view.Service(service).Release.CanariesReady {
		return at
	}
	svc, _ := view.State.Service(service)
	wait, _ := svc.Update.PromoteAfter()
	rollouts := view.State.RolloutsOf(service)
	if len(rollouts) == 0 {
		return at
	}
	if due := rollouts[len(rollouts)-1].CanariesReady.Add(wait); due.After(time.Now()) {
		return due
	}
	return at
}
