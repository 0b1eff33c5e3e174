package reconciler

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/sshexec"
)

// These put a verb's questions to the drivers.

// Admit has the service's driver check it, as part of a write that states the draft.
func (r *Reconciler) Admit(ctx context.Context, svc spec.Service, draft services.Draft) (spec.Service, error) {
	admitter := r.drivers[svc.DriverName()].admitter
	if admitter == nil {
		return svc, nil
	}
	// The driver needs connections to the hosts that have just been enrolled.
	view, err := r.View(ctx)
	if err != nil {
		return svc, err
	}
	if stored, exists := view.State.Service(svc.Name()); exists {
		return admitter.Admit(ctx, r.fleet.with(draft), svc, &stored)
	}
	return admitter.Admit(ctx, r.fleet.with(draft), svc, nil)
}

// AdmitName has the driver check a name that an operator chose for a daemon.
func (r *Reconciler) AdmitName(ctx context.Context, driver, daemon string) error {
	if admitter := r.drivers[driver].admitter; admitter != nil {
		return admitter.AdmitName(ctx, r.fleet, daemon)
	}
	return nil
}

// Preview lists what the service's driver would change outside the hosts.
func (r *Reconciler) Preview(ctx context.Context, svc spec.Service) ([]string, error) {
	if configurer := r.drivers[svc.DriverName()].configurer; configurer != nil {
		return configurer.Preview(ctx, r.fleet, svc)
	}
	return nil, nil
}

// Plan returns what each services.Planner adds to a write that states the draft.
func (r *Reconciler) Plan(ctx context.Context, draft services.Draft) (all []services.Effects, err error) {
	for _, name := range slices.Sorted(maps.Keys(r.drivers)) {
		if planner, plans := r.drivers[name].Driver.(services.Planner); plans {
			effects, err := planner.Plan(ctx, r.fleet.with(draft), draft)
			if err != nil {
				return nil, err
			}
			all = append(all, effects)
		}
	}
	return all, nil
}

// Query has a services.Commander answer a question.
func (r *Reconciler) Query(ctx context.Context, driver, name, host string) (json.RawMessage, error) {
	commander, err := r.commander(ctx, driver)
	if err != nil {
		return nil, err
	}
	return commander.Query(ctx, r.fleet, name, host)
}

// Command returns what a command of a services.Commander would do.
func (r *Reconciler) Command(ctx context.Context, driver string, command services.Command) (services.Effects, error) {
	commander, err := r.commander(ctx, driver)
	if err != nil {
		return services.Effects{}, err
	}
	effects, err := commander.Command(ctx, r.fleet, command)
	if act := effects.Then; act != nil {
		// No write tells the driver's tender of what this changes.
		effects.Then = func(ctx context.Context) (*sshexec.Reply, error) {
			defer r.request(func() { r.askTender(r.drivers[driver]) })
			return act(ctx)
		}
	}
	return effects, err
}

// commander returns once the driver has connections to the hosts that have just been enrolled.
func (r *Reconciler) commander(ctx context.Context, driver string) (services.Commander, error) {
	if drv := r.drivers[driver]; drv != nil {
		if commander, commands := drv.Driver.(services.Commander); commands {
			_, err := r.View(ctx)
			return commander, err
		}
	}
	return nil, &services.SpecError{Err: fmt.Errorf("there is no driver %q with commands of its own", driver)}
}
