package control

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/status"
)

// checkStoppedServices comes before the others, since a stop may be the cause of their trouble.
func (dg *diagnoser) checkStoppedServices() {
	for _, svc := range dg.view.State.Services.Where(func(svc spec.Service) bool { return svc.Stopped && !svc.Deleting }) {
		name := svc.Name()
		stored, _ := dg.view.State.Statuses.Get(name)
		dg.add(Problem{Subject: "service " + name, Message: "an operator has stopped it", Since: stored.Since, Next: "orchctl service start " + name})
		dg.told[name] = true
	}
}

func (dg *diagnoser) checkService(svc spec.Service) {
	name := svc.Name()
	summary := dg.view.Service(name)
	// The trouble of a before_rollout shows in its service.
	if svc.Owner != "" {
		return
	}
	if svc.Job != nil && dg.checkJob(svc) && summary.Progress == spec.Failed {
		return
	}
	if svc.Paused {
		dg.add(Problem{Subject: "service " + name, Message: summary.Reason, Since: dg.lastEvent("Paused", name), Next: "orchctl service resume " + name})
		return
	}
	dg.checkStaleDaemons(name, summary)
	stored, _ := dg.view.State.Statuses.Get(name)
	stuck := summary.Progress == spec.Blocked || summary.Progress == spec.Failed
	unwell := stored.State == spec.ServiceDegraded || stored.State == spec.ServiceFailed
	if !stuck && !unwell || dg.view.Leaderless || dg.told[name] {
		return
	}
	p := Problem{Subject: "service " + name, Message: summary.Reason, Since: stored.Since}
	own := filter(summary.Members, func(d spec.Daemon) bool { return !dg.explained[d.ID] })
	p.Next = cmp.Or(dg.adviseRelease(svc), dg.adviseService(svc, own))
	if p.Next == "" && dg.isExplained(summary, own) {
		return
	}
	p.Next = cmp.Or(p.Next, "orchctl service explain "+name)
	// A reason may end in the same advice, for those who read it outside status.
	p.Message = strings.TrimSuffix(p.Message, "; run "+p.Next)
	dg.add(p)
}

// isExplained reports whether all of a service's trouble is listed below other problems. own has its daemons that are not listed.
func (dg *diagnoser) isExplained(summary status.Service, own []spec.Daemon) bool {
	isStuck := func(d spec.Daemon) bool {
		progress := dg.view.Daemon(d).Progress
		return progress == spec.Blocked || progress == spec.Failed
	}
	setup := dg.view.ServiceFacts(summary.Plan.Service).Setup
	setupIsStuck := setup != nil && setup.Progress == spec.Failed
	return len(own) < len(summary.Members) && !slices.ContainsFunc(own, isStuck) && summary.Plan.Pending == 0 && !setupIsStuck
}

// checkStaleDaemons reports the daemons that run with former inputs.
func (dg *diagnoser) checkStaleDaemons(service string, summary status.Service) {
	stale := filter(summary.Members, func(d spec.Daemon) bool { return dg.view.Daemon(d).InputsChanged && !d.Going() })
	if len(stale) == 0 {
		return
	}
	who := stale[0].Name + " is"
	next := "orchctl daemon restart " + stale[0].Name
	if len(stale) > 1 {
		who = fmt.Sprintf("%s and %d more are", stale[0].Name, len(stale)-1)
		next = "orchctl service restart " + service
	}
	if summary.Progress == spec.Working {
		next = "wait for the change that is under way, and then if need be " + next
	}
	dg.add(Problem{Subject: "service " + service, Message: who + " stale: a secret, or the host's address or rack, has changed since the start", Next: next})
}

// adviseService says what to run about the most pressing cause of a service's trouble, or returns "" if it knows none.
func (dg *diagnoser) adviseService(svc spec.Service, members []spec.Daemon) string {
	view := dg.view
	first := func(match func(spec.Daemon) bool) (spec.Daemon, bool) {
		if i := slices.IndexFunc(members, match); i >= 0 {
			return members[i], true
		}
		return spec.Daemon{}, false
	}
	if d, found := first(func(d spec.Daemon) bool { return d.HookError != "" }); found {
		return "mend the hook and apply again, or orchctl daemon rm " + d.Name + " --skip-hooks"
	}
	if d, found := first(func(d spec.Daemon) bool { return view.Daemon(d).DataMissing }); found {
		replace := ""
		if mayBeReplaced(svc) {
			replace = ", or orchctl daemon replace " + d.Name
		}
		return "bring the data back" + replace + ", or orchctl daemon restart " + d.Name + " --accept-data-loss"
	}
	if d, found := first(func(d spec.Daemon) bool { return view.Daemon(d).State == spec.DaemonFailed }); found {
		next := "orchctl daemon logs " + d.Name
		if view.Daemon(d).StepFailed {
			next = "mend that, and " + d.Name + " is tried again"
		}
		if svc.Good != 0 && svc.Good != svc.Revision {
			next += ", or orchctl service rollback " + svc.Name()
		}
		return next
	}
	if d, found := first(func(d spec.Daemon) bool { return d.StopDeferred }); found {
		return fmt.Sprintf("leave %s running until %s has stopped, or orchctl host maintenance exit %[1]s", d.Host, d.Name)
	}
	if d, found := first(func(d spec.Daemon) bool { return d.Stopped }); found {
		return "orchctl daemon start " + d.Name
	}
	if d, found := first(func(d spec.Daemon) bool { return view.Daemon(d).Ready() && view.Daemon(d).Progress == spec.Failed }); found {
		return "mend what goes into its files; until then, " + d.Name + " runs with those that it has"
	}
	if view.ServiceFacts(svc.Name()).Refusal != "" {
		return "orchctl service update " + svc.Name() + " --accept-downtime, if that is acceptable"
	}
	return ""
}

func (dg *diagnoser) warnAboutService(svc spec.Service) {
	dg.Warnings = append(dg.Warnings, dg.view.PlanOf(svc.Name()).Warnings...)
	if rack, held, members := dg.view.RackMajority(svc); held > 0 {
		dg.warnf("%s: rack %s holds a majority, %d of its %d members, so the loss of that rack could cost it its quorum", svc.Name(), rack, held, members)
	}
	if svc.RolledBack != nil {
		dg.warnf("%s: revision %d was rolled back: %s", svc.Name(), svc.RolledBack.Revision, svc.RolledBack.Cause)
	}
}
