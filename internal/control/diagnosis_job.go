package control

import (
	"fmt"
	"time"

	"github.com/orchd/orchd/internal/spec"
)

// checkJob reports a missed turn until a run begins, and a failure until a run succeeds. It returns whether there is a failure.
func (dg *diagnoser) checkJob(svc spec.Service) (failed bool) {
	name := svc.Name()
	if missed := svc.History.Missed; !missed.IsZero() {
		dg.add(Problem{
			Subject: "job " + name,
			Message: "its run of " + missed.Format(time.RFC3339) + " was missed: " + svc.History.WhyMissed,
			Since:   missed,
			Next:    "orchctl job run " + name,
		})
	}
	run := dg.view.State.LastEndedRun(name)
	if run.State != spec.RunFailed {
		return false
	}
	dg.add(Problem{
		Subject: "job " + name,
		Message: fmt.Sprintf("run %d failed: %s", run.Number, run.Reason),
		Since:   run.Ended,
		Next:    fmt.Sprintf("orchctl job logs %s --run %d, and then orchctl job run %[1]s", name, run.Number),
	})
	return true
}

// adviseRelease says what to run about a revision that is held back, or returns "".
func (dg *diagnoser) adviseRelease(svc spec.Service) string {
	name := svc.Name()
	revision, _ := dg.view.State.Revision(name, svc.Revision)
	switch release := dg.view.Service(name).Release; {
	case release.CanariesReady:
		return fmt.Sprintf("orchctl service promote %s, or orchctl service rollback %[1]s", name)
	case release.Awaits != "":
		return "orchctl service show " + release.Awaits
	case revision.Hook == spec.HookFailed:
		return fmt.Sprintf("orchctl job logs %s, and then apply again", spec.HookJobName(name))
	}
	return ""
}
