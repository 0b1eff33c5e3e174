package api

import (
	"context"
	"net/http"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/scheduler"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/store"
)

type daemonQuery struct {
	Service string `query:"service"`
	Host    string `query:"host"`
	Type    string `query:"type" doc:"Only daemons of this service type, with their roles read afresh."`
	Refresh bool   `query:"refresh" doc:"Look at every host first."`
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
	route(a, http.MethodPost, "/v1/daemons/{name}/restart", "restart-daemon", "Restart one daemon", a.restartDaemon)
	route(a, http.MethodPost, "/v1/daemons/{name}/replace", "replace-daemon", "Put a new daemon on another host in this one's place", a.replaceDaemon)
	route(a, http.MethodPost, "/v1/daemons/{name}/adopt", "adopt-daemon", "Give a daemon that runs with no assignment one", a.adoptDaemon)
	route(a, http.MethodGet, "/v1/daemons/{name}/logs", "get-logs", "Read what a daemon has printed", a.daemonLogs)
}

func listDaemons(ctx context.Context, in *daemonQuery) ([]apiv1.Daemon, error) {
	fleet := callOf(ctx).fleet
	if in.Refresh {
		if err := fleet.ObserveAll(ctx); err != nil {
			return nil, err
		}
	}
	if in.Type != "" {
		if err := fleet.RefreshRoles(ctx, in.Type); err != nil {
			return nil, err
		}
	}
	view, err := fleet.View(ctx)
	if err == nil && in.Service != "" && len(view.Foreign[in.Type]) == 0 {
		_, err = findService(view.State, in.Service)
	}
	if err == nil && in.Host != "" {
		_, err = findHost(view.State, in.Host)
	}
	if err != nil {
		return nil, err
	}
	passes := func(filter, value string) bool { return filter == "" || filter == value }
	daemons := renderDaemons(ctx, view, view.State.Daemons.Where(func(d spec.Daemon) bool {
		return passes(in.Service, d.Service) && passes(in.Host, d.Host) && passes(in.Type, spec.TypeOf(d.Service))
	}))
	for _, d := range renderForeign(view, in.Type) {
		// A standby could take over in any file system.
		if in.Host == "" && (d.Service == "" || passes(in.Service, d.Service)) {
			daemons = append(daemons, d)
		}
	}
	return daemons, nil
}

func (a *API) addDaemon(ctx context.Context, in *daemonInput) (out apiv1.Change, err error) {
	if in.Body.Name != "" {
		if err := spec.ValidateGivenName(in.Body.Name); err != nil {
			return out, invalid(err)
		}
	}
	if out, done := replayed(ctx, a.cfg.Store.State()); done {
		return out, nil
	}
	fresh, err := a.admit(ctx, in.Name, in.Body.Ceph)
	if err == nil && in.Body.Name != "" {
		err = callOf(ctx).fleet.AdmitName(ctx, fresh.Name()+"."+in.Body.Name)
	}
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
		svc.SetCount(wanted + 1)
		svc.Ceph = editCeph(svc.Ceph, in.Body.Ceph)
		if err := d.putSpec(svc); err != nil {
			return invalid(err)
		}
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
		return other.Service == d.Service && other.Ordinal == d.Ordinal && !other.Going() && (!d.Going() || other.Name == d.Name)
	})
}

func countOrdinals(state store.State, service string) int {
	ordinals := map[int]bool{}
	for d := range state.Daemons.All() {
		if d.Service == service && !d.Going() {
			ordinals[d.Ordinal] = true
		}
	}
	return len(ordinals)
}
