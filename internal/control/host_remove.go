package control

import (
	"context"
	"fmt"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/lifecycle"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
)

// The three ways for a host to leave: empty, dead, or with its daemons running.

// RemoveHost forgets a host that has no daemons. Those that its drain has left in place are removed first, and it goes with the last of them.
func (c *Control) RemoveHost(ctx context.Context, caller Caller, opts Options, name string) (Result, error) {
	return c.change(ctx, caller, opts, func(tx *transaction) error {
		h, err := FindHost(*tx.State, name)
		if err != nil {
			return err
		}
		daemons := daemonsOn(*tx.State, name)
		mayGo := func(d spec.Daemon) bool { return h.Status == inventory.Draining && tx.staysThroughDrain(d) }
		if others := filter(daemons, func(d spec.Daemon) bool { return !mayGo(d) }); len(others) > 0 {
			return invalidf("%s still has %s; move them with orchctl host drain %[1]s, or if it is dead, add --offline", name, namesOf(others))
		}
		for _, v := range retiredDataOn(*tx.State, name) {
			tx.ask("this would forget the data of %s in %s", v.Daemon, v.Key())
		}
		tx.subject = name
		if len(daemons) > 0 {
			return tx.removeWithDaemons(name, daemons)
		}
		tx.ForgetHost(name)
		tx.record(store.Event{Type: "HostRemoved", Host: name, Message: "removed"})
		return nil
	})
}

func (tx *transaction) removeWithDaemons(host string, daemons []spec.Daemon) error {
	if !tx.view.Answers(host) {
		return invalidf("%s still has %s, and cannot be worked on: %s; if it is dead, add --offline", host, namesOf(daemons), tx.view.Host(host).Reason)
	}
	tx.losses.intended = true
	for _, d := range daemons {
		tx.Dismiss(tx.now, d, lifecycle.Removal{Reason: "its host is removed, by " + tx.actor})
	}
	tx.watchServicesOn(host)
	tx.setHostStatus(host, inventory.Offline)
	return nil
}

// RetireRequest names dead hosts.
type RetireRequest struct {
	Hosts []string
	// Fenced is the operator's word that nothing runs on them.
	Fenced bool
}

// RetireHosts gives up dead hosts and their daemons.
func (c *Control) RetireHosts(ctx context.Context, caller Caller, opts Options, req RetireRequest) (Result, error) {
	kinds := []string{hostsOnly}
	for _, d := range daemonsOn(c.cfg.Store.State(), req.Hosts...) {
		kinds = append(kinds, spec.TypeOf(d.Service))
	}
	if err := c.refresh(ctx, kinds...); err != nil {
		return Result{}, err
	}
	return c.change(ctx, caller, opts, func(tx *transaction) error {
		tx.losses.intended = true
		if err := tx.eachHost(req.Hosts, func(h inventory.Host) error { return tx.retire(h.Name, req.Fenced) }); err != nil {
			return err
		}
		if daemons := daemonsOn(*tx.State, req.Hosts...); len(daemons) > 0 {
			tx.ask("this would give up %s", namesOf(daemons))
		}
		return nil
	})
}

func (tx *transaction) retire(host string, fenced bool) error {
	switch seen := tx.facts.Host(host); {
	case seen.State == status.HostOnline:
		return invalidf("%s answers, so it is not dead; drain it, or release it", host)
	case seen.State != status.HostOffline && !fenced:
		return invalidf("%s is not known to be dead: %s; if it is, add --host-is-fenced", host, seen.Reason)
	}
	for _, d := range daemonsOn(*tx.State, host) {
		if err := tx.checkMayAbandon(d, fenced); err != nil {
			return err
		}
		tx.Dismiss(tx.now, d, lifecycle.Removal{Reason: "its host is retired, by " + tx.actor, Abandoned: true})
	}
	tx.watchServicesOn(host)
	tx.setHostStatus(host, inventory.Offline)
	return nil
}

// ReleaseHosts forgets hosts and leaves their daemons running. It clears their fences, so that another cluster may enrol them.
func (c *Control) ReleaseHosts(ctx context.Context, caller Caller, opts Options, hosts []string) (Result, error) {
	var released []inventory.Host
	result, err := c.change(ctx, caller, opts, func(tx *transaction) error {
		released = nil
		tx.losses.intended = true
		err := tx.eachHost(hosts, func(h inventory.Host) error {
			released = append(released, h)
			return tx.release(h)
		})
		tx.ask("this would leave the daemons on %s running, with nothing looking after them", tx.subject)
		return err
	})
	if err != nil || opts.DryRun {
		return result, err
	}
	for _, h := range released {
		if err := c.fleet.ClearFence(ctx, h); err != nil {
			result.Plan.Warnings = append(result.Plan.Warnings, fmt.Sprintf("%s: delete %s/fence by hand: %v", h.Name, h.Dir, err))
		}
	}
	return result, nil
}

// release lowers the counts as RemoveDaemon does, or each daemon would be started a second time elsewhere.
func (tx *transaction) release(h inventory.Host) error {
	if seen := tx.facts.Host(h.Name); seen.State != status.HostOnline {
		return errorf(Unavailable, "%s: its fence cannot be cleared: %s", h.Name, seen.Reason)
	}
	if inMaintenance(h) {
		return invalidf("the daemons of %s are stopped; run orchctl host maintenance exit %[1]s first", h.Name)
	}
	for _, d := range daemonsOn(*tx.State, h.Name) {
		if isLeavingOrMoving(*tx.State, d) {
			return invalidf("%s is being removed or moved; wait for that to end", d.Name)
		}
		svc, _ := tx.Services.Get(d.Service)
		if !svc.Placement.OnEveryHost() && svc.Traits().PlacedByDriver == "" {
			tx.lowerCount(svc)
		}
		d.Fate = spec.Released
		if svc.Traits().Stateful && d.Introduced() {
			tx.Volumes.Put(tx.VolumeOf(d))
		}
		tx.Daemons.Delete(d.Key())
		tx.record(store.DaemonEvent(d, "DaemonReleased", "it runs on without orchd"))
	}
	tx.ForgetHost(h.Name)
	tx.record(store.Event{Type: "HostRemoved", Host: h.Name, Message: "released"})
	return nil
}
