package main

import (
	"fmt"
	"slices"
	"time"

	"github.com/orchd/orchd/internal/control"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
)

// status judges what a leader says against the hosts, wherever it has had the time to know.
func (c *checker) status(view *status.View, diagnosis control.Diagnosis) {
	c.hasNoSecret("status", fmt.Append(nil, diagnosis))
	if view.State.Version != c.state.Version {
		return
	}
	for svc := range view.State.Services.All() {
		summary := view.Service(svc.Name())
		hasProblem := slices.ContainsFunc(diagnosis.Problems, func(p control.Problem) bool {
			return p.Subject == "service "+svc.Name() || slices.ContainsFunc(p.Affected, func(a control.Affected) bool { return a.Service == svc.Name() })
		})
		// This is the state for which a command waits, to exit 0.
		isDone := summary.Progress == spec.Done && summary.Target == spec.ServiceRunning
		if svc.Job != nil || !isDone || hasProblem {
			continue
		}
		for _, d := range summary.Members {
			if c.record(c.host(d.Host)).isOver(c.now()) {
				flaw := c.flawOf(view.State, svc, d)
				c.require(flaw == "", ruleStatus, "%s is said to run with no problem, but %s", svc.Name(), flaw)
			}
		}
	}
}

// flawOf says how a daemon differs from what its service wants, or returns "".
func (c *checker) flawOf(state store.State, svc spec.Service, d spec.Daemon) string {
	switch p := c.processOf(d.ID); {
	case p == nil || !p.serves():
		return d.Name + " does not serve"
	case p.version != versionOf(svc):
		return fmt.Sprintf("%s runs %s in place of %s", d.Name, p.version, versionOf(svc))
	case p.token != "" && p.token != c.secretIn(state):
		return d.Name + " has a former secret"
	}
	return ""
}

func (c *checker) secretIn(state store.State) string {
	secret, _ := state.Secrets.Get(secretName)
	values, err := secret.Open(c.cluster.sealing)
	c.require(err == nil, ruleWrites, "the secret does not open: %v", err)
	return values[0]
}

// findUnrest lists each way in which the hosts differ from what is wanted, and each problem that orchd reports.
func (w *world) findUnrest() (unrest []string) {
	view, leader := w.look()
	if view == nil {
		return []string{"there is no leader"}
	}
	state, diagnosis := view.State, leader.control.Diagnose(view, nil)
	w.check.status(view, diagnosis)
	for _, p := range diagnosis.Problems {
		// A job's failed or missed run is a problem until its next.
		if p.Subject != "service "+task && p.Subject != "job "+task {
			unrest = append(unrest, p.Subject+": "+p.Message)
		}
	}
	for _, op := range state.Operations.Where(spec.Operation.Open) {
		unrest = append(unrest, fmt.Sprint(op.Name(), " is ", op.State, ": ", op.Reason))
	}
	for _, v := range state.Volumes.Where(func(v spec.Volume) bool { return v.Fate == spec.Purge || v.Fate == spec.Fenced }) {
		unrest = append(unrest, fmt.Sprint(v.Key(), " still has the fate ", v.Fate))
	}
	if state.Format() != store.Format && !w.cluster.oldRelease {
		unrest = append(unrest, "the state has an old format")
	}
	for h := range state.Hosts.All() {
		if h.Status != "" {
			unrest = append(unrest, fmt.Sprint(h.Name, " is ", h.Status))
		}
	}
	for svc := range state.Services.All() {
		unrest = append(unrest, w.findUnrestIn(view, svc)...)
	}
	for _, p := range w.check.processes {
		if _, assigned := state.Daemons.Get(p.id.Key()); !assigned {
			unrest = append(unrest, p.name+" runs with no assignment")
		}
	}
	return unrest
}

func (w *world) findUnrestIn(view *status.View, svc spec.Service) (unrest []string) {
	if svc.Owner != "" {
		return nil
	}
	summary, daemons := view.Service(svc.Name()), view.State.DaemonsOf(svc.Name())
	if svc.Deleting || len(daemons) != countOf(svc) || summary.Progress != spec.Done {
		unrest = append(unrest, fmt.Sprintf("%s has %d of %d daemons, and is %s: %s", svc.Name(), len(daemons), countOf(svc), summary.Target, summary.Reason))
	}
	if svc.Job != nil {
		if svc.History.Through.After(time.Now().Add(4 * time.Hour)) {
			unrest = append(unrest, fmt.Sprint(svc.Name(), " has no turn before ", svc.History.Through))
		}
		if view.State.LastRun(svc.Name()).Active() {
			unrest = append(unrest, svc.Name()+" is in a run")
		}
		return unrest
	}
	for _, d := range daemons {
		if flaw := w.check.flawOf(view.State, svc, d); flaw != "" {
			unrest = append(unrest, flaw+"; orchd says: "+view.Daemon(d).Reason)
		}
	}
	return unrest
}
