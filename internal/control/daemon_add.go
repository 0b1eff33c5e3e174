package control

import (
	"context"
	"encoding/json"

	"github.com/orchd/orchd/internal/scheduler"
	"github.com/orchd/orchd/internal/spec"
)

// AddDaemonRequest asks for one more daemon of a service, on a host.
type AddDaemonRequest struct {
	Service, Host string
	// Name, if set, names the daemon SERVICE.NAME.
	Name string
	// ConfigEdit changes the whole service, as in UpdateService.
	ConfigEdit json.RawMessage
}

// AddDaemon assigns one daemon, and raises the service's count by one.
func (c *Control) AddDaemon(ctx context.Context, caller Caller, opts Options, req AddDaemonRequest) (Result, error) {
	if req.Name != "" {
		if err := spec.ValidateGivenName(req.Name); err != nil {
			return Result{}, invalid(err)
		}
	}
	if result, done := replayed(c.cfg.Store.State(), caller); done {
		return result, nil
	}
	fresh, err := c.admitByName(ctx, req.Service, req.ConfigEdit)
	if err != nil {
		return Result{}, err
	}
	if req.Name != "" {
		if err := c.fleet.AdmitName(ctx, fresh.DriverName(), fresh.Name()+"."+req.Name); err != nil {
			return Result{}, err
		}
	}
	return c.change(ctx, caller, opts, func(tx *transaction) error { return tx.addDaemon(fresh, req) })
}

func (tx *transaction) addDaemon(fresh spec.Service, req AddDaemonRequest) error {
	svc, err := tx.openService(fresh)
	if err != nil {
		return err
	}
	if err := checkPlacedByScheduler(svc); err != nil {
		return err
	}
	if _, err := FindHost(*tx.State, req.Host); err != nil {
		return err
	}
	wanted := tx.before.PlanOf(svc.Name()).Wanted
	if have := countOrdinals(*tx.State, svc.Name()); have > wanted {
		return invalidf("%s is still shrinking from %d daemons to %d; set its count first", svc.Name(), have, wanted)
	}
	if err := spec.ValidateCount(wanted + 1); err != nil {
		return invalid(err)
	}
	svc.SetCount(wanted + 1)
	svc, err = editConfig(svc, req.ConfigEdit)
	if err != nil {
		return err
	}
	if err := tx.putSpec(svc); err != nil {
		return err
	}
	d, err := scheduler.Pin(tx.schedulerInput(), svc.Name(), req.Host, req.Name)
	if err != nil {
		return invalid(err)
	}
	if taken, err := FindDaemon(*tx.State, d.Name); err == nil {
		return invalidf("%s exists already, on %s", taken.Name, taken.Host)
	}
	d, err = tx.assign(d, "requested by "+tx.actor)
	tx.subject = d.Name
	return err
}
