package api

import (
	"context"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/store"
)

func pauseEvent(service string, paused bool) store.Event {
	if paused {
		return store.Event{Type: "Paused", Service: service, Message: "changes wait"}
	}
	return store.Event{Type: "Resumed", Service: service, Message: "changes go on"}
}

func (a *API) pauseService(ctx context.Context, in *NamedChange, paused bool) (apiv1.Change, error) {
	return a.change(ctx, in.ChangeParams, func(d *draft) error {
		svc, err := findService(*d.State, in.Name)
		if d.subject = in.Name; err == nil && svc.Paused != paused {
			svc.Paused = paused
			d.Services.Put(svc)
			d.record(pauseEvent(in.Name, paused))
		}
		if !paused {
			d.services = []string{in.Name}
		}
		return err
	})
}

// pauseFleet, on resuming, names the services that have something to catch up on.
func (a *API) pauseFleet(ctx context.Context, params ChangeParams, paused bool) (apiv1.Change, error) {
	var elsewhere []string
	if state := a.cfg.Store.State(); !paused && state.Cluster.Revived {
		elsewhere = foreseeDrivers(ctx, state)
	}
	return a.change(ctx, params, func(d *draft) error {
		d.warnings = append(d.warnings, elsewhere...)
		if d.subject = "the fleet"; d.Cluster.Paused == paused {
			return nil
		}
		d.Cluster.Paused = paused
		d.record(pauseEvent("", paused))
		if paused {
			return nil
		}
		for svc := range d.Services.All() {
			if !svc.Paused && d.view.Services[svc.Name()].Progress != spec.Done {
				d.services = append(d.services, svc.Name())
			}
		}
		return d.foreseeResume()
	})
}
