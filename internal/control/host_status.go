package control

import (
	"cmp"
	"context"
	"strings"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/store"
)

// inService is the status of a host that has none set.
const inService inventory.Status = ""

// Cordon gives the hosts no more daemons.
func (c *Control) Cordon(ctx context.Context, caller Caller, opts Options, hosts []string) (Result, error) {
	return c.changeStatus(ctx, caller, opts, hosts, inventory.Cordoned)
}

// Drain moves the daemons off the hosts, but for those of a service that runs on the whole fleet.
func (c *Control) Drain(ctx context.Context, caller Caller, opts Options, hosts []string) (Result, error) {
	return repeatIfOutdated(func() (Result, error) {
		if result, done := replayed(c.cfg.Store.State(), caller); done {
			return result, nil
		}
		var draft services.Draft
		for _, name := range spec.SortedSet(hosts) {
			if h, enrolled := c.cfg.Store.State().Host(name); enrolled {
				h.Status = inventory.Draining
				draft.Hosts = append(draft.Hosts, h)
			}
		}
		effects, err := c.fleet.Plan(ctx, draft)
		if err != nil {
			return Result{}, err
		}
		return c.changeStatus(ctx, caller, opts, hosts, inventory.Draining, effects...)
	})
}

// Uncordon ends a cordon or a drain.
func (c *Control) Uncordon(ctx context.Context, caller Caller, opts Options, hosts []string) (Result, error) {
	return c.changeStatus(ctx, caller, opts, hosts, inService)
}

func (c *Control) changeStatus(ctx context.Context, caller Caller, opts Options, hosts []string, to inventory.Status, effects ...services.Effects) (Result, error) {
	if err := c.refresh(ctx, hostsOnly); err != nil {
		return Result{}, err
	}
	return c.change(ctx, caller, opts, func(tx *transaction) error {
		tx.losses.statelessOK = true
		if err := tx.addEffects(effects...); err != nil {
			return err
		}
		return tx.eachHost(hosts, func(h inventory.Host) error {
			if h.Status == inventory.Maintenance || h.Status == inventory.Offline {
				return invalidf("%s has status %s; orchctl host maintenance exit %[1]s ends a maintenance", h.Name, h.Status)
			}
			tx.setHostStatus(h.Name, to)
			if to == inventory.Draining {
				tx.watchServicesOn(h.Name)
				if staying := filter(daemonsOn(*tx.State, h.Name), tx.staysThroughDrain); len(staying) > 0 {
					tx.warnf("%s keeps what runs on every host, until orchctl host rm: %s", h.Name, namesOf(staying))
				}
			}
			return nil
		})
	})
}

func (tx *transaction) staysThroughDrain(d spec.Daemon) bool {
	svc, _ := tx.Service(d.Service)
	return svc.StaysThroughDrain()
}

// eachHost runs an edit on each of the hosts, which have to be enrolled. They are the write's subject.
func (tx *transaction) eachHost(names []string, edit func(inventory.Host) error) error {
	tx.subject = strings.Join(names, ", ")
	for _, name := range spec.SortedSet(names) {
		h, err := FindHost(*tx.State, name)
		if err != nil {
			return err
		}
		if err := edit(h); err != nil {
			return err
		}
	}
	return nil
}

func (tx *transaction) watchServicesOn(host string) {
	for _, d := range daemonsOn(*tx.State, host) {
		tx.services = append(tx.services, d.Service)
	}
}

// setHostStatus has a host that enters maintenance remember its status, to which it returns afterwards.
func (tx *transaction) setHostStatus(name string, to inventory.Status) {
	h, _ := tx.Hosts.Get(name)
	if h.Status == to {
		return
	}
	if inMaintenance(h) {
		tx.startAfterMaintenance(name)
		tx.RestartOutage(name, tx.now)
	}
	h.Before = inService
	if to == inventory.Maintenance {
		h.Before = h.Status
	}
	h.Status = to
	tx.Hosts.Put(h)
	tx.record(store.Event{Type: "HostStatusSet", Host: name, Message: cmp.Or(string(to), "in service")})
}
