package api

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/scheduler"
	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/services/drivers"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/store"
)

// What a write would lead to, beyond the planner's steps.

func trialOf(state store.State, plan scheduler.Plan, vault *store.Vault) *services.Trial {
	planned := func(service string) []spec.Daemon { return plan.For(service).Daemons }
	return services.NewTrial(state, planned, vault, drivers.Of)
}

// tryTemplates renders the daemons that a new spec, count or host would give other text, so that a missing key changes nothing.
func (d *draft) tryTemplates(base store.State, plan scheduler.Plan) error {
	var changed, moved []string
	relabelled := map[string]bool{}
	for _, h := range d.Hosts.ChangedFrom(base.Hosts) {
		before, existed := base.Hosts.Get(h.Name)
		relabelled[h.Name] = existed && !maps.Equal(before.Labels, h.Labels)
	}
	for svc := range d.Services.All() {
		name := svc.Name()
		was, _ := base.Services.Get(name)
		switch daemons := plan.For(name).Daemons; {
		case svc.Spec == nil:
		case slices.Contains(d.services, name) && (!reflect.DeepEqual(was.Spec, svc.Spec) || len(daemons) > len(d.before.For(name).Daemons)):
			changed = append(changed, name)
		case slices.ContainsFunc(daemons, func(daemon spec.Daemon) bool { return relabelled[daemon.Host] }):
			moved = append(moved, name)
		}
	}
	if len(changed)+len(moved) == 0 {
		return nil
	}
	warnings, err := trialOf(*d.State, plan, d.vault).Try(slices.Concat(changed, moved))
	if err != nil && len(moved) > 0 {
		// A service that is broken already does not keep its hosts from being edited.
		moved = slices.DeleteFunc(moved, func(name string) bool {
			_, err := trialOf(base, d.before, d.vaultBefore).Try([]string{name})
			return err != nil
		})
		warnings, err = trialOf(*d.State, plan, d.vault).Try(slices.Concat(changed, moved))
	}
	if d.warnings = append(d.warnings, warnings...); err != nil {
		return errors.New(d.vault.Mask(err.Error()))
	}
	return nil
}

// checkPorts refuses new ports that another daemon has on the same host, since a rollout moves nothing.
func (d *draft) checkPorts(base store.State, plan scheduler.Plan) error {
	type socket struct {
		host string
		port int
	}
	changed := slices.DeleteFunc(slices.Clone(d.rollouts), func(name string) bool {
		was, existed := base.Services.Get(name)
		is, _ := d.Services.Get(name)
		return !existed || maps.Equal(was.Traits().Ports, is.Traits().Ports)
	})
	if len(changed) == 0 {
		return nil
	}
	holders := map[socket]spec.Daemon{}
	for svc := range d.Services.All() {
		for _, daemon := range plan.For(svc.Name()).Daemons {
			for _, port := range slices.Sorted(maps.Values(svc.Traits().PortsAt(daemon.Slot))) {
				other, taken := holders[socket{daemon.Host, port}]
				if taken && other.Name != daemon.Name && (slices.Contains(changed, other.Service) || slices.Contains(changed, daemon.Service)) {
					return fmt.Errorf("%s and %s would both have port %d on %s; move one of them first", other.Name, daemon.Name, port, daemon.Host)
				}
				holders[socket{daemon.Host, port}] = daemon
			}
		}
	}
	return nil
}

// askAboutTakeover lists the daemons that orchd did not start, and asks before new ones would take their work.
func (d *draft) askAboutTakeover(base store.State, plan scheduler.Plan) {
	var displaced []string
	for _, name := range spec.SortedSet(d.services) {
		svc, _ := d.Services.Get(name)
		was, existed := base.Services.Get(name)
		// Daemons that are pending now start unasked later, so it is what is wanted that counts.
		grows := plan.For(name).Wanted > d.before.For(name).Wanted || !existed && svc.Placement.OnEveryHost() || was.Ceph.Shared && !svc.Ceph.Shared
		binds := grows && svc.Traits().Health == spec.HealthFromDriver && !svc.Ceph.Shared
		if binds && d.facts.Foreign[svc.Type] == nil && len(base.DaemonsOf(name)) == 0 {
			d.ask("Ceph did not say whether the daemons of %s would displace one that orchd did not start", name)
		}
		for _, other := range renderForeign(d.view, svc.Type) {
			if binds && d.facts.Foreign[svc.Type][other.Name].Yields && other.Service == name {
				displaced = append(displaced, other.Name)
				d.warnf("%s: %s; the new daemons are bound to its file system, so they displace it, with one failover", other.Name, other.Reason)
			} else if grows || d.params.DryRun {
				d.warnf("%s: %s", other.Name, other.Reason)
			}
		}
	}
	d.warnings = slices.Compact(d.warnings)
	if len(displaced) > 0 {
		d.ask("the new daemons would displace %s, which orchd did not start, with a failover", strings.Join(displaced, ", "))
	}
}

// addFileRestarts adds the restarts that files with on_change: restart would ask for.
func (d *draft) addFileRestarts(out *apiv1.Plan, base store.State, plan scheduler.Plan) {
	var before, after *services.Trial
	for svc := range d.Services.All() {
		if !slices.ContainsFunc(svc.Generic().Files, func(f spec.FileTemplate) bool { return f.OnChange == spec.Restart }) || svc.Unmanaged {
			continue
		}
		if before == nil {
			before, after = trialOf(base, d.before, d.vaultBefore), trialOf(*d.State, plan, d.vault)
		}
		steps := plan.For(svc.Name()).Steps
		for _, daemon := range plan.For(svc.Name()).Daemons {
			_, exists := base.Daemons.Get(daemon.Key())
			if exists && !slices.ContainsFunc(steps, func(s scheduler.Step) bool { return s.Daemon.ID == daemon.ID }) && !slices.Equal(before.RestartFiles(daemon), after.RestartFiles(daemon)) {
				out.AddStep(scheduler.Update, daemon, "a file with on_change: restart changes")
			}
		}
	}
}
