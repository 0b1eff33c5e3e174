package control

import (
	"maps"
	"reflect"
	"slices"

	"github.com/orchd/orchd/internal/scheduler"
	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
)

// trialOf renders the daemons of a plan, as they would be once it is carried out.
func trialOf(state store.State, plan *status.View, secrets services.Secrets) *services.Trial {
	planned := func(service string) []spec.Daemon { return plan.PlanOf(service).Daemons }
	return services.NewTrial(state, planned, secrets)
}

func (tx *transaction) trialBefore() *services.Trial {
	return trialOf(tx.base, tx.before, tx.secretsOf(tx.baseVault))
}

func (tx *transaction) trialAfter() *services.Trial {
	return trialOf(*tx.State, tx.after, tx.secretsOf(tx.vault))
}

// checkTemplates renders the daemons that a new spec, count or label would give other text, so that a write
// which breaks a template, as by a missing key, changes nothing.
func (tx *transaction) checkTemplates() error {
	changed := filter(spec.SortedSet(tx.services), tx.hasNewSpecOrDaemons)
	relabelled := filter(tx.servicesOnRelabelledHosts(), func(name string) bool { return !slices.Contains(changed, name) })
	if len(changed)+len(relabelled) == 0 {
		return nil
	}
	warnings, err := tx.trialAfter().Try(slices.Concat(changed, relabelled))
	if err != nil && len(relabelled) > 0 {
		// A service that is broken already does not keep its hosts from being edited.
		relabelled = filter(relabelled, tx.renderedBefore)
		warnings, err = tx.trialAfter().Try(slices.Concat(changed, relabelled))
	}
	if err != nil {
		return tx.masked(err)
	}
	tx.warnings = append(tx.warnings, warnings...)
	return nil
}

func (tx *transaction) hasNewSpecOrDaemons(service string) bool {
	was, _ := tx.base.Services.Get(service)
	is, _ := tx.Services.Get(service)
	grows := len(tx.after.PlanOf(service).Daemons) > len(tx.before.PlanOf(service).Daemons)
	return is.Config != nil && (grows || !reflect.DeepEqual(was.Config, is.Config))
}

// servicesOnRelabelledHosts lists those that may render otherwise, since a driver can read a host's labels.
func (tx *transaction) servicesOnRelabelledHosts() (names []string) {
	relabelled := map[string]bool{}
	for _, h := range tx.Hosts.ChangedFrom(tx.base.Hosts) {
		if old, existed := tx.base.Hosts.Get(h.Name); existed && !maps.Equal(old.Labels, h.Labels) {
			relabelled[h.Name] = true
		}
	}
	if len(relabelled) == 0 {
		return nil
	}
	onRelabelled := func(d spec.Daemon) bool { return relabelled[d.Host] }
	for svc := range tx.Services.All() {
		if svc.Config != nil && slices.ContainsFunc(tx.after.PlanOf(svc.Name()).Daemons, onRelabelled) {
			names = append(names, svc.Name())
		}
	}
	return names
}

func (tx *transaction) renderedBefore(service string) bool {
	_, err := tx.trialBefore().Try([]string{service})
	return err == nil
}

// fileRestarts previews the restarts that files with on_change: restart would ask for.
func (tx *transaction) fileRestarts() (restarts []Step) {
	candidates := tx.Services.Where(restartsForFiles)
	if len(candidates) == 0 {
		return nil
	}
	before := tx.trialBefore()
	after := tx.trialAfter()
	for _, svc := range candidates {
		plan := tx.after.PlanOf(svc.Name())
		for _, d := range plan.Daemons {
			_, exists := tx.base.Daemons.Get(d.Key())
			hasStep := slices.ContainsFunc(plan.Steps, func(s scheduler.Step) bool { return s.Daemon.ID == d.ID })
			if exists && !hasStep && !slices.Equal(before.RestartFiles(d), after.RestartFiles(d)) {
				restarts = append(restarts, newStep(scheduler.Update, d, "a file with on_change: restart changes"))
			}
		}
	}
	return restarts
}

func restartsForFiles(svc spec.Service) bool {
	return !svc.Unmanaged && svc.Traits().HasRestartFiles
}
