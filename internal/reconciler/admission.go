package reconciler

import (
	"context"

	"github.com/orchd/orchd/internal/spec"
)

// Admit has the service's driver check it.
func (r *Reconciler) Admit(ctx context.Context, svc spec.Service) (spec.Service, error) {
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
		return admitter.Admit(ctx, r.fleet, svc, &stored)
	}
	return admitter.Admit(ctx, r.fleet, svc, nil)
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
