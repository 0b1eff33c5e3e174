package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/lifecycle"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
)

type hostsInput struct {
	ChangeParams
	Body apiv1.Hosts
}

func (a *API) routeMaintenance() {
	action := func(name, summary string, handle func(context.Context, *hostsInput) (apiv1.Change, error)) {
		route(a, http.MethodPost, "/v1/host-actions/"+name, name, summary, handle)
	}
	setting := func(to inventory.Status) func(context.Context, *hostsInput) (apiv1.Change, error) {
		return func(ctx context.Context, in *hostsInput) (apiv1.Change, error) { return a.setStatus(ctx, in, to) }
	}
	action("cordon", "Give hosts no more daemons", setting(inventory.Cordoned))
	action("drain", "Move the daemons off hosts", setting(inventory.Draining))
	action("uncordon", "End a cordon or a drain", setting(""))
	action("enter-maintenance", "Stop the daemons on hosts, and keep their slots", a.enterMaintenance)
	action("exit-maintenance", "Start them again", a.exitMaintenance)
	action("retire", "Give up dead hosts and their daemons", a.retireHosts)
	action("release", "Forget hosts, and leave their daemons running", a.releaseHosts)
}

func daemonsOn(state store.State, hosts ...string) []spec.Daemon {
	return state.Daemons.Where(func(d spec.Daemon) bool { return slices.Contains(hosts, d.Host) })
}

// eachHost runs an edit on each of the hosts, which have to be enrolled.
func (d *draft) eachHost(names []string, edit func(inventory.Host) error) error {
	d.subject = strings.Join(names, ", ")
	for _, name := range spec.SortedSet(names) {
		h, err := findHost(*d.State, name)
		if err == nil {
			err = edit(h)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// watchHost names the services that have daemons on the host.
func (d *draft) watchHost(host string) {
	for _, daemon := range daemonsOn(*d.State, host) {
		d.services = append(d.services, daemon.Service)
	}
}

func (d *draft) setStatus(name string, to inventory.Status) {
	h, ok := d.Hosts.Get(name)
	if !ok || h.Status == to {
		return
	}
	// Daemons that come out of maintenance are starting, not broken.
	for _, daemon := range daemonsOn(*d.State, name) {
		if h.Status == inventory.Maintenance && daemon.Joined() && !daemon.Going() {
			daemon = lifecycle.BackFromMaintenance(daemon)
			d.Daemons.Put(daemon)
		}
	}
	if h.Before = ""; to == inventory.Maintenance {
		h.Before = h.Status
	}
	h.Status = to
	d.Hosts.Put(h)
	d.record(store.Event{Type: "HostStatusSet", Host: name, Message: cmp.Or(string(to), "in service")})
}

func (a *API) setStatus(ctx context.Context, in *hostsInput, to inventory.Status) (out apiv1.Change, err error) {
	if err := refresh(ctx, ""); err != nil {
		return out, err
	}
	return a.change(ctx, in.ChangeParams, func(d *draft) error {
		d.routine = true
		return d.eachHost(in.Body.Hosts, func(h inventory.Host) error {
			if h.Status == inventory.Maintenance || h.Status == inventory.Offline {
				return invalidf("%s has status %s; orchctl host maintenance exit %[1]s ends a maintenance", h.Name, h.Status)
			}
			if d.setStatus(h.Name, to); to == inventory.Draining {
				d.watchHost(h.Name)
			}
			return nil
		})
	})
}

func (a *API) enterMaintenance(ctx context.Context, in *hostsInput) (apiv1.Change, error) {
	var parking []string
	for _, name := range spec.SortedSet(in.Body.Hosts) {
		h, err := findHost(a.cfg.Store.State(), name)
		if err != nil {
			return apiv1.Change{}, err
		}
		if h.Status != inventory.Maintenance {
			parking = append(parking, name)
		}
	}
	return a.changeParking(ctx, in.ChangeParams, parking, func(d *draft) error {
		return d.eachHost(in.Body.Hosts, func(h inventory.Host) error {
			if err := d.checkMove(h); err != nil {
				return invalid(err)
			}
			d.setStatus(h.Name, inventory.Maintenance)
			d.watchHost(h.Name)
			if in.AcceptDowntime {
				d.stopDeferred(h.Name)
			}
			return nil
		})
	})
}

// stopDeferred skips ok_to_stop for the daemons that still run on a host in maintenance.
func (d *draft) stopDeferred(host string) {
	for _, daemon := range daemonsOn(*d.State, host) {
		if daemon.StopDeferred {
			daemon.StopDeferred = false
			d.Daemons.Put(daemon)
			d.record(store.DaemonEvent(daemon, "DowntimeAccepted", "the gate was skipped"))
		}
	}
}

// splitByHook finds the daemons to ask the gate about now. ok_to_stop answers for one daemon as
// things stand, so of a service that has it, the others are deferred until that one has stopped.
func splitByHook(view *status.View, daemons []spec.Daemon) (asked, deferred []spec.Daemon) {
	taken := map[string]bool{}
	for _, d := range daemons {
		svc, _ := view.State.Services.Get(d.Service)
		hooked := svc.Traits().StopCheck == spec.CheckEachStop && view.MayServe(d)
		if hooked && taken[d.Service] {
			deferred = append(deferred, d)
		} else {
			asked = append(asked, d)
		}
		taken[d.Service] = taken[d.Service] || hooked
	}
	return asked, deferred
}

// stopsLater reports whether the daemon cannot be stopped now, so that the gate has to be asked again when it can.
func stopsLater(view *status.View, d spec.Daemon) bool {
	unreachable := view.Hosts[d.Host].State != status.HostOnline
	return view.State.Format() > 1 && d.Joined() && (unreachable || view.WhyNotWhilePaused(d) != "")
}

// changeParking is change for an edit that puts the hosts in maintenance, if the sites' checks and the gate agree.
func (a *API) changeParking(ctx context.Context, params ChangeParams, hosts []string, edit func(*draft) error) (out apiv1.Change, err error) {
	if len(hosts) == 0 {
		return a.change(ctx, params, edit)
	}
	state := a.cfg.Store.State()
	warnings, veto := askSites(ctx, hosts)
	if veto != nil && !params.AcceptDowntime {
		return out, overridable(veto)
	}
	warnings = append(warnings, a.serversOn(state, hosts)...)
	daemons := slices.DeleteFunc(daemonsOn(state, hosts...), spec.Daemon.Going)
	view, err := callOf(ctx).fleet.View(ctx)
	if err != nil {
		return out, err
	}
	asked, deferred := splitByHook(view, daemons)
	deferred = append(deferred, slices.DeleteFunc(slices.Clone(asked), func(d spec.Daemon) bool { return !stopsLater(view, d) })...)
	whyNot := func(view *status.View, ofService []spec.Daemon) string {
		return view.WhyNotPark(slices.DeleteFunc(slices.Clone(daemons), func(d spec.Daemon) bool { return d.Service != ofService[0].Service }))
	}
	return a.gated(ctx, params, asked, whyNot, func() (apiv1.Change, error) {
		return a.change(ctx, params, func(d *draft) error {
			if now := slices.DeleteFunc(daemonsOn(*d.State, hosts...), spec.Daemon.Going); len(now) > len(daemons) {
				return invalidf("a daemon has just been placed there; try again")
			}
			for _, host := range hosts {
				if params.AcceptDowntime {
					d.record(store.Event{Type: "DowntimeAccepted", Host: host, Message: "the gate was skipped"})
				}
			}
			for _, later := range deferred {
				if daemon, exists := d.Daemons.Get(later.Key()); exists && !params.AcceptDowntime {
					daemon.StopDeferred = true
					d.Daemons.Put(daemon)
				}
			}
			if d.warnings = append(d.warnings, warnings...); veto != nil {
				d.warnf("overridden: %v", veto)
			}
			return edit(d)
		})
	})
}

// askSites runs each host's own check, and says which hosts had none to run.
func askSites(ctx context.Context, hosts []string) (warnings []string, veto error) {
	asked, errs := make([]string, len(hosts)), make([]error, len(hosts))
	inParallel(len(hosts), func(i int) { asked[i], errs[i] = callOf(ctx).fleet.AskSite(ctx, hosts[i], hosts) })
	var unasked []string
	for i, host := range hosts {
		switch {
		case asked[i] != "" && errs[i] != nil:
			veto = errors.Join(veto, fmt.Errorf("%s on %s refuses: %w", asked[i], host, errs[i]))
		case errs[i] != nil:
			warnings = append(warnings, fmt.Sprintf("%s cannot be reached, so its daemons stop only once it can: %v", host, errs[i]))
			fallthrough
		case asked[i] == "":
			unasked = append(unasked, host)
		}
	}
	unchecked := "not checked: OSDs, monitors and anything else that orchd does not run"
	if len(unasked) > 0 {
		unchecked += "; no maintenance-check program ran on " + strings.Join(unasked, ", ")
	} else {
		unchecked += ", beyond what the maintenance-check program looks at"
	}
	return append(warnings, unchecked), veto
}

// serversOn goes by names and addresses, so it misses a server that is known by others.
func (a *API) serversOn(state store.State, hosts []string) (warnings []string) {
	members := a.cfg.Store.Members()
	for _, name := range hosts {
		h, _ := state.Hosts.Get(name)
		for _, m := range members {
			if addr, _, _ := net.SplitHostPort(m.Address); m.Name == h.ShortName() || addr == h.Addr || addr == h.Name {
				warnings = append(warnings, fmt.Sprintf("orchd server %s is on %s; %d of the %d servers have to stay up", m.Name, name, len(members)/2+1, len(members)))
			}
		}
	}
	return warnings
}

func (a *API) exitMaintenance(ctx context.Context, in *hostsInput) (out apiv1.Change, err error) {
	if err := refresh(ctx, ""); err != nil {
		return out, err
	}
	return a.change(ctx, in.ChangeParams, func(d *draft) error {
		d.routine = true
		return d.eachHost(in.Body.Hosts, func(h inventory.Host) error {
			if d.watchHost(h.Name); h.Status == inventory.Maintenance {
				d.setStatus(h.Name, h.Before)
			}
			return nil
		})
	})
}
