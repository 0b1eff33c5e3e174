package api

import (
	"context"
	"net/http"
	"slices"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/scheduler"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/store"
)

type daemonQuery struct {
	Service string `query:"service"`
	Host    string `query:"host"`
	Type    string `query:"type" doc:"Only daemons of this service type, with their roles read afresh."`
}

type daemonInput struct {
	NameParam
	ChangeParams
	Body apiv1.NewDaemon
}

func (a *API) routeDaemons() {
	route(a, http.MethodGet, "/v1/daemons", "list-daemons", "List the daemons", listDaemons)
	route(a, http.MethodPost, "/v1/services/{name}/daemons", "add-daemon", "Add one daemon on a host, and raise the count", a.addDaemon)
	route(a, http.MethodDelete, "/v1/daemons/{name}", "remove-daemon", "Remove one daemon, and lower the count", a.removeDaemon)
}

func listDaemons(ctx context.Context, in *daemonQuery) ([]apiv1.Daemon, error) {
	fleet := callOf(ctx).fleet
	if in.Type != "" {
		if err := fleet.Refresh(ctx, in.Type); err != nil {
			return nil, err
		}
	}
	view, err := fleet.View(ctx)
	if err == nil && in.Service != "" {
		_, err = findService(view.State, in.Service)
	}
	if err == nil && in.Host != "" {
		_, err = findHost(view.State, in.Host)
	}
	if err != nil {
		return nil, err
	}
	passes := func(filter, value string) bool { return filter == "" || filter == value }
	return renderDaemons(view, view.State.Daemons.Where(func(d spec.Daemon) bool {
		return passes(in.Service, d.Service) && passes(in.Host, d.Host) && passes(in.Type, spec.TypeOf(d.Service))
	})), nil
}

func (a *API) addDaemon(ctx context.Context, in *daemonInput) (out apiv1.Change, err error) {
	if in.Body.Name != "" {
		if err := spec.ValidateGivenName(in.Body.Name); err != nil {
			return out, invalid(err)
		}
	}
	fresh, err := admit(ctx, in.Name)
	if err != nil {
		return out, err
	}
	return a.change(ctx, in.ChangeParams, func(d *draft) error {
		svc, err := d.serviceOr(fresh)
		if err != nil {
			return err
		}
		if _, err := findHost(*d.State, in.Body.Host); err != nil {
			return err
		}
		wanted := d.before.For(svc.Name()).Wanted
		if have := countOrdinals(*d.State, svc.Name()); have > wanted {
			return invalidf("%s is still shrinking from %d daemons to %d; set its count first", svc.Name(), have, wanted)
		}
		if err := spec.ValidateCount(wanted + 1); err != nil {
			return invalid(err)
		}
		svc.Placement.Count = new(wanted + 1)
		d.putService(svc)
		daemon, err := scheduler.Pin(d.facts.Input(*d.State), svc.Name(), in.Body.Host, in.Body.Name)
		if err != nil {
			return invalid(err)
		}
		if taken, _ := findDaemon(*d.State, daemon.Name); taken.ID != 0 {
			return invalidf("%s exists already, on %s", taken.Name, taken.Host)
		}
		d.subject = d.Assign(d.now, daemon, "requested by "+d.actor).Name
		return nil
	})
}

func findDaemon(state store.State, name string) (spec.Daemon, error) {
	var names []string
	for d := range state.Daemons.All() {
		if d.Name == name {
			return d, nil
		}
		names = append(names, d.Name)
	}
	return spec.Daemon{}, unknown("daemon", name, names)
}

// holders returns the assignments of the daemon's ordinal that are not on their way out: two, during a move.
func holders(state store.State, d spec.Daemon) []spec.Daemon {
	return state.Daemons.Where(func(other spec.Daemon) bool {
		return other.Service == d.Service && other.Ordinal == d.Ordinal && other.Phase != spec.PhaseRemoving &&
			(d.Phase != spec.PhaseRemoving || other.Name == d.Name)
	})
}

func countOrdinals(state store.State, service string) int {
	ordinals := map[int]bool{}
	for d := range state.Daemons.All() {
		if d.Service == service && d.Phase != spec.PhaseRemoving {
			ordinals[d.Ordinal] = true
		}
	}
	return len(ordinals)
}

// removeDaemon asks the gate before it writes, so a refusal leaves nothing to happen later.
func (a *API) removeDaemon(ctx context.Context, in *deleteInput) (out apiv1.Change, err error) {
	state := a.cfg.Store.State()
	if out, done := replayed(ctx, state); done {
		return out, nil
	}
	target, err := findDaemon(state, in.Name)
	if err != nil {
		return out, err
	}
	leaving := holders(state, target)
	commit := func() (err error) {
		out, err = a.change(ctx, in.ChangeParams, func(d *draft) error { return d.dismiss(target, leaving, in.AcceptDowntime) })
		return err
	}
	if in.AcceptDowntime || len(leaving) == 0 {
		err = commit()
	} else {
		err = callOf(ctx).fleet.Gate(ctx, leaving, commit)
	}
	return out, err
}

func (d *draft) dismiss(target spec.Daemon, asked []spec.Daemon, gateSkipped bool) error {
	d.subject, d.service, d.explicit = target.Name, target.Service, true
	leaving := holders(*d.State, target)
	if len(leaving) == 0 {
		return nil
	}
	if !slices.EqualFunc(leaving, asked, func(a, b spec.Daemon) bool { return a.ID == b.ID }) {
		return invalidf("%s has just moved; try again", target.Name)
	}
	svc, _ := d.Services.Get(target.Service)
	// Removing one of too many only does what was wanted already.
	wanted := d.before.For(svc.Name()).Wanted
	if countOrdinals(*d.State, svc.Name()) <= wanted {
		wanted--
	}
	svc.Placement.Count = &wanted
	d.putService(svc)
	for _, daemon := range leaving {
		if gateSkipped {
			d.record(store.DaemonEvent(daemon, "DowntimeAccepted", "the gate was skipped"))
		}
		d.Dismiss(d.now, daemon, "requested by "+d.actor)
	}
	return nil
}
