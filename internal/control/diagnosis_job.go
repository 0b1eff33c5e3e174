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
		next := "orchctl job run " + name
		if dg.view.State.LastRun(name).Active() {
			next = "orchctl job show " + name
		}
		dg.add(Problem{
			Subject: "job " + name,
			Message: "its run of " + missed.Format(time.RFC3339) + " was missed: " + svc.History.WhyMissed,
			Since:   missed,
			Next:    next,
		})
	}
	failure, failed := dg.view.State.FailureOf(name)
	if !failed {
		return false
	}
	dg.add(Problem{
		Subject: "job " + name,
		Message: fmt.Sprintf("run %d failed: %s", failure.Run, failure.Reason),
		Since:   failure.Since,
		Next:    fmt.Sprintf("orchctl job logs %s --run %d, and then orchctl job run %[1]s", name, failure.Run),
	})
	return true
}

// adviseRelease says what to run about a revision that is held back, or returns "".
func (dg *diagnoser) adviseRelease(svc spec.Service) string {
	name := svc.Name()
	revision, _ := dg.view.State.Revision(name, svc.Revision)
	release := dg.view.Service(name).Release
	_, awaitedExists := dg.view.State.Service(release.Awaits)
	switch {
	case release.CanariesReady:
		return fmt.Sprintf("orchctl service promote %s, or orchctl service rollback %[1]s", name)
	case awaitedExists:
		return "orchctl service show " + release.Awaits
	case release.Awaits != "":
		return fmt.Sprintf("apply %s, or take it out of the after of %s", release.Awaits, name)
	case revision.Hook == spec.HookFailed:
		return fmt.Sprintf("orchctl job logs %s, and then apply again", spec.HookJobName(name))
	}
	return ""
}
