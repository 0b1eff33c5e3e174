package control

import (
	"context"

	"github.com/orchd/orchd/internal/scheduler"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
	"github.com/orchd/orchd/internal/words"
)

// wholeFleet is the subject of a pause or resume that names no service.
const wholeFleet = "the fleet"

func pauseEvent(service string, paused bool) store.Event {
	if paused {
		return store.Event{Type: "Paused", Service: service, Message: "changes wait"}
	}
	return store.Event{Type: "Resumed", Service: service, Message: "changes go on"}
}

// PauseService has changes to a service's daemons wait.
func (c *Control) PauseService(ctx context.Context, caller Caller, opts Options, service string) (Result, error) {
	return c.change(ctx, caller, opts, func(tx *transaction) error { return tx.setPaused(service, true) })
}

// ResumeService lets them go on.
func (c *Control) ResumeService(ctx context.Context, caller Caller, opts Options, service string) (Result, error) {
	return c.change(ctx, caller, opts, func(tx *transaction) error {
		tx.services = []string{service}
		return tx.setPaused(service, false)
	})
}

func (tx *transaction) setPaused(service string, paused bool) error {
	svc, err := FindService(*tx.State, service)
	if err != nil {
		return err
	}
	tx.subject = service
	if svc.Paused != paused {
		svc.Paused = paused
		tx.Services.Put(svc)
		tx.record(pauseEvent(service, paused))
	}
	return nil
}

// Pause has all changes to daemons wait.
func (c *Control) Pause(ctx context.Context, caller Caller, opts Options) (Result, error) {
	return c.change(ctx, caller, opts, func(tx *transaction) error {
		tx.subject = wholeFleet
		if !tx.Cluster.Paused {
			tx.Cluster.Paused = true
			tx.record(pauseEvent("", true))
		}
		return nil
	})
}

// Resume ends a pause of the fleet, and names the services that have something to catch up on.
// After a restore or recovery it asks first, unless nothing would happen.
func (c *Control) Resume(ctx context.Context, caller Caller, opts Options) (Result, error) {
	var driverChanges []string
	if state := c.cfg.Store.State(); state.Cluster.Restored {
		driverChanges = c.previewDrivers(ctx, state)
	}
	return c.change(ctx, caller, opts, func(tx *transaction) error {
		tx.subject = wholeFleet
		tx.warnings = append(tx.warnings, driverChanges...)
		if !tx.Cluster.Paused {
			return nil
		}
		tx.Cluster.Paused = false
		tx.record(pauseEvent("", false))
		for svc := range tx.Services.All() {
			if !svc.Paused && tx.view.Service(svc.Name()).Progress != spec.Done {
				tx.services = append(tx.services, svc.Name())
			}
		}
		tx.previewResume()
		if tx.Cluster.Restored {
			tx.Cluster.Restored = false
			tx.askAboutRestoredState()
		}
		return nil
	})
}

// previewDrivers has a warning for each thing that a driver would put back as the state has it.
func (c *Control) previewDrivers(ctx context.Context, state store.State) (warnings []string) {
	for svc := range state.Services.All() {
		changes, err := c.fleet.Preview(ctx, svc)
		if err != nil {
			changes = []string{"its options may be newer than the state: " + err.Error()}
		}
		for _, change := range changes {
			warnings = append(warnings, svc.Name()+": "+change)
		}
	}
	return warnings
}

// previewResume lists what the reconciler will do besides the plan, and what it cannot know or will leave alone.
func (tx *transaction) previewResume() {
	for d := range tx.Daemons.All() {
		if due := tx.facts.Daemon(d).Outstanding; due.Kind != "" && !tx.Paused(d.Service) {
			tx.extraSteps = append(tx.extraSteps, newStep(scheduler.Action(due.Kind), d, due.Why))
		}
	}
	for h := range tx.Hosts.All() {
		seen := tx.facts.Host(h.Name)
		for _, v := range seen.Leftovers {
			tx.extraSteps = append(tx.extraSteps, Step{Action: scheduler.Remove, Service: v.Service, Daemon: v.Daemon, Host: h.Name, Reason: "it was given up before"})
		}
		for _, o := range seen.Departing {
			tx.extraSteps = append(tx.extraSteps, Step{Action: scheduler.Remove, Service: o.Service, Daemon: o.Daemon, Host: h.Name, Reason: "it has no assignment"})
		}
		if seen.State != status.HostOnline && tx.Cluster.Restored {
			tx.warnf("%s may have daemons that are newer than the state: %s", h.Name, seen.Reason)
		}
	}
	for v := range tx.Volumes.All() {
		if v.Fate == spec.Purge && !tx.Paused(v.Service) {
			tx.warnf("the data of %s in %s is deleted, as was asked for", v.Daemon, v.Key())
		}
	}
	for _, orphan := range tx.view.Orphans {
		tx.warnf("%s on %s has no assignment and is left alone; orchctl daemon adopt or rm settles that", orphan.Daemon, orphan.Host)
	}
}

func (tx *transaction) askAboutRestoredState() {
	steps := len(tx.extraSteps)
	for _, name := range tx.base.ServiceNames() {
		steps += len(tx.before.PlanOf(name).Steps)
	}
	if steps+len(tx.warnings) > 0 {
		tx.ask("the state may be older than the hosts: orchctl resume --dry-run has %s and %s", words.Count(steps, "step"), words.Count(len(tx.warnings), "warning"))
	}
}
