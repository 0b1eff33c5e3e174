package api

import (
	"context"
	"fmt"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/lifecycle"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
)

// The three ways for a host to leave: empty, dead, or with its daemons running.

func namesOf(daemons []spec.Daemon) string {
	return strings.Join(list(daemons, func(d spec.Daemon) string { return d.Name }), ", ")
}

func (a *API) removeHost(ctx context.Context, in *NamedChange) (apiv1.Change, error) {
	return a.change(ctx, in.ChangeParams, func(d *draft) error {
		return d.eachHost([]string{in.Name}, func(h inventory.Host) error {
			if daemons := daemonsOn(*d.State, h.Name); len(daemons) > 0 {
				return invalidf("%s still has %s; move them with orchctl host drain %[1]s, or if it is dead, add --offline", h.Name, namesOf(daemons))
			}
			for _, v := range d.Volumes.Where(func(v spec.Volume) bool { return v.Host == h.Name && v.Fate == spec.Retire }) {
				d.ask("this would forget the data of %s in %s", v.Daemon, v.Key())
			}
			d.ForgetHost(h.Name)
			d.record(store.Event{Type: "HostRemoved", Host: h.Name, Message: "removed"})
			return nil
		})
	})
}

// whyNotAbandon refuses to give up a daemon that is known to live, or whose data could be written by two copies.
func (d *draft) whyNotAbandon(daemon spec.Daemon, fenced bool) error {
	svc, _ := d.Services.Get(daemon.Service)
	switch seen := d.facts.Daemons[daemon.ID]; {
	case fenced || daemon.Abandoned:
	case seen.Health.Alive:
		return &status.Refusal{Reason: fmt.Sprintf("%s is alive, though %s cannot be reached; mend SSH, or power the host off", daemon.Name, daemon.Host)}
	case svc.Traits().Stateful && daemon.Introduced() || svc.Spec == nil && !seen.HealthKnown:
		return invalidf("%s may still be running on %s; power the host off or cut it off, and add --host-is-fenced", daemon.Name, daemon.Host)
	}
	return nil
}

func (a *API) retireHosts(ctx context.Context, in *hostsInput) (out apiv1.Change, err error) {
	kinds := list(daemonsOn(a.cfg.Store.State(), in.Body.Hosts...), func(d spec.Daemon) string { return spec.TypeOf(d.Service) })
	if err := refresh(ctx, spec.SortedSet(append(kinds, ""))...); err != nil {
		return out, err
	}
	return a.change(ctx, in.ChangeParams, func(d *draft) error {
		d.explicit = true
		err := d.eachHost(in.Body.Hosts, func(h inventory.Host) error {
			switch seen := d.facts.Hosts[h.Name]; {
			case seen.State == status.HostOnline:
				return invalidf("%s answers, so it is not dead; drain it, or release it", h.Name)
			case seen.State != status.HostOffline && !in.Body.Fenced:
				return invalidf("%s is not known to be dead: %s; if it is, add --host-is-fenced", h.Name, seen.Reason)
			}
			for _, daemon := range daemonsOn(*d.State, h.Name) {
				if err := d.whyNotAbandon(daemon, in.Body.Fenced); err != nil {
					return err
				}
				d.Dismiss(d.now, daemon, lifecycle.Removal{Reason: "its host is retired, by " + d.actor, Abandoned: true})
			}
			d.watchHost(h.Name)
			d.setStatus(h.Name, inventory.Offline)
			return nil
		})
		if daemons := daemonsOn(*d.State, in.Body.Hosts...); err == nil && len(daemons) > 0 {
			d.ask("this would give up %s", namesOf(daemons))
		}
		return err
	})
}

// releaseHosts lowers the counts as rm does, or each daemon would be started a second time elsewhere.
func (a *API) releaseHosts(ctx context.Context, in *hostsInput) (out apiv1.Change, err error) {
	var released []inventory.Host
	out, err = a.change(ctx, in.ChangeParams, func(d *draft) error {
		d.explicit, released = true, nil
		err := d.eachHost(in.Body.Hosts, func(h inventory.Host) error {
			if seen := d.facts.Hosts[h.Name]; seen.State != status.HostOnline {
				return huma.Error502BadGateway(fmt.Sprintf("%s: its fence cannot be cleared: %s", h.Name, seen.Reason))
			}
			if h.Status == inventory.Maintenance {
				return invalidf("the daemons of %s are stopped; run orchctl host maintenance exit %[1]s first", h.Name)
			}
			released = append(released, h)
			return d.release(h)
		})
		d.ask("this would leave the daemons on %s running, with nothing looking after them", d.subject)
		return err
	})
	if err != nil || in.DryRun {
		return out, err
	}
	for _, h := range released {
		if err := callOf(ctx).fleet.ClearFence(ctx, h); err != nil {
			out.Plan.Warnings = append(out.Plan.Warnings, fmt.Sprintf("%s: delete %s/fence by hand: %v", h.Name, h.Dir, err))
		}
	}
	return out, nil
}

func (d *draft) release(h inventory.Host) error {
	for _, daemon := range daemonsOn(*d.State, h.Name) {
		svc, _ := d.Services.Get(daemon.Service)
		if daemon.Going() || len(holders(*d.State, daemon)) > 1 {
			return invalidf("%s is being removed or moved; wait for that to end", daemon.Name)
		}
		if !svc.Placement.OnEveryHost() {
			d.lowerCount(svc)
		}
		if daemon.Fate = spec.Released; svc.Traits().Stateful && daemon.Introduced() {
			d.Volumes.Put(d.VolumeOf(daemon))
		}
		d.Daemons.Delete(daemon.Key())
		d.record(store.DaemonEvent(daemon, "DaemonReleased", "it runs on without orchd"))
	}
	d.ForgetHost(h.Name)
	d.record(store.Event{Type: "HostRemoved", Host: h.Name, Message: "released"})
	return nil
}
