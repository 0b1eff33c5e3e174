package api

import (
	"context"
	"net/http"
	"path"
	"slices"
	"strings"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/scheduler"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/status"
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
		if err := fleet.Refresh(ctx, in.Type); err != nil {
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
	daemons := renderDaemons(view, view.State.Daemons.Where(func(d spec.Daemon) bool {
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
	fresh, err := a.admit(ctx, in.Name, apiv1.CephEdit{})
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

func (a *API) removeDaemon(ctx context.Context, in *removeInput) (out apiv1.Change, err error) {
	state := a.cfg.Store.State()
	if out, done := replayed(ctx, state); done {
		return out, nil
	}
	view, err := callOf(ctx).fleet.View(ctx)
	if err != nil {
		return out, err
	}
	target, err := findDaemon(state, in.Name)
	// A stray that has an assignment's name is what runs under it.
	if _, stray := view.FindStray(in.Name); err != nil || stray && !view.Daemons[target.ID].Present {
		return a.change(ctx, in.ChangeParams, func(d *draft) error { return d.removeRemains(in, err) })
	}
	if old := volumesNamed(state, in.Name); in.Purge && len(old) > 0 {
		return out, invalidf("%s is a daemon, and also names data of an earlier one; to delete that, name its folder: %s", in.Name, foldersOf(old))
	}
	leaving := holders(state, target)
	whyNot := func(view *status.View, _ []spec.Daemon) string {
		svc, _ := view.State.Services.Get(target.Service)
		return view.WhyNotTurn(svc, view.Services[target.Service].Members, target)
	}
	return a.gated(ctx, in.ChangeParams, leaving, whyNot, func() (apiv1.Change, error) {
		return a.change(ctx, in.ChangeParams, func(d *draft) error { return d.dismiss(target, leaving, in) })
	})
}

// lowerCount accounts for a daemon that is about to go. Removing one of too many only does what was wanted already.
func (d *draft) lowerCount(svc spec.Service) (wanted int) {
	if wanted = d.before.For(svc.Name()).Wanted; svc.Placement.Count != nil && !svc.Unmanaged && !svc.Deleting {
		wanted = *svc.Placement.Count
	}
	have := countOrdinals(*d.State, svc.Name())
	if svc.Unmanaged {
		wanted = have
	}
	if have <= wanted {
		wanted--
	}
	svc.SetCount(wanted)
	d.putService(svc)
	return wanted
}

func (d *draft) dismiss(target spec.Daemon, asked []spec.Daemon, in *removeInput) error {
	d.subject, d.services, d.explicit = target.Name, []string{target.Service}, true
	if in.Purge {
		if err := d.confirm("this would stop %s and delete its data in %s", target.Name, d.VolumeOf(target).Key()); err != nil {
			return err
		}
	}
	how := store.Removal{Reason: "requested by " + d.actor, Purge: in.Purge, SkipHooks: in.SkipHooks}
	leaving := holders(*d.State, target)
	if current, exists := d.Daemons.Get(target.Key()); len(leaving) == 0 {
		if exists && (in.Purge || in.SkipHooks) {
			how.Abandoned = current.Abandoned
			d.Dismiss(d.now, current, how)
		}
		return nil
	}
	if !slices.EqualFunc(leaving, asked, func(a, b spec.Daemon) bool { return a.ID == b.ID }) {
		return invalidf("%s has just moved; try again", target.Name)
	}
	svc, _ := d.Services.Get(target.Service)
	how.Last = d.lowerCount(svc) == 0
	for _, daemon := range leaving {
		if in.AcceptDowntime {
			d.record(store.DaemonEvent(daemon, "DowntimeAccepted", "the gate was skipped"))
		}
		d.Dismiss(d.now, daemon, how)
	}
	return nil
}

// removeRemains is for a name without an assignment: a stray that may hold data, or the data of a removed daemon.
func (d *draft) removeRemains(in *removeInput, unknown error) error {
	d.subject = in.Name
	volumes := volumesNamed(*d.State, in.Name)
	if stray, found := d.view.FindStray(in.Name); found {
		v := d.VolumeOf(spec.Daemon{ID: stray.ID, Name: stray.Daemon, Service: stray.Service, Ordinal: stray.Ordinal, Host: stray.Host})
		if known := slices.IndexFunc(volumes, func(v spec.Volume) bool { return v.ID == stray.ID }); known >= 0 {
			v = volumes[known]
		}
		if stray.Stateful && v.InOwnFolder() {
			return invalidf("only the spec of %s says where the data of %s is; apply it first, with count 0", stray.Service, in.Name)
		}
		if v.Fate = spec.Fenced; !in.Purge {
			d.Volumes.Put(v)
			d.record(store.Event{Type: "DaemonRemoving", Service: v.Service, Daemon: v.Daemon, Host: v.Host, Message: "it has no assignment"})
			return nil
		}
		volumes = []spec.Volume{v}
	}
	switch {
	case len(volumes) == 0:
		return unknown
	case !in.Purge:
		return invalidf("%s is removed, but its data is kept; --purge deletes that", in.Name)
	case len(volumes) > 1:
		return invalidf("%s names the data of several daemons; name one folder: %s", in.Name, foldersOf(volumes))
	}
	v := volumes[0]
	d.purge(v)
	d.record(store.Event{Type: "DataDeleting", Service: v.Service, Daemon: v.Daemon, Host: v.Host, Message: v.Path})
	d.services = []string{v.Service}
	return d.confirm("this would delete the data of %s in %s", v.Daemon, v.Key())
}

// folderOf is HOST:FOLDER, which tells a volume from those of other daemons that had the same name.
func folderOf(v spec.Volume) string { return v.Host + ":" + path.Base(v.Path) }

func foldersOf(volumes []spec.Volume) string { return strings.Join(list(volumes, folderOf), ", ") }

func volumesNamed(state store.State, name string) []spec.Volume {
	return state.Volumes.Where(func(v spec.Volume) bool { return v.Daemon == name || folderOf(v) == name })
}
