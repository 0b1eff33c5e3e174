package control

import (
	"errors"
	"fmt"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/quantity"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/words"
)

// A rollout moves nothing, so a new spec has to suit the hosts that its daemons are on.

// checkHostsSuit refuses a revision that one of those cannot run.
func (tx *transaction) checkHostsSuit() error {
	var errs []error
	for _, name := range tx.rollouts {
		svc, _ := tx.Service(name)
		traits := svc.Traits()
		for _, d := range tx.after.PlanOf(name).Daemons {
			if err := tx.checkHostSuits(d, traits); err != nil {
				errs = append(errs, fmt.Errorf("%s cannot run the new spec on %s: %w", d.Name, d.Host, err))
				break
			}
		}
	}
	return errors.Join(errs...)
}

func (tx *transaction) checkHostSuits(d spec.Daemon, traits spec.Traits) error {
	if traits.NeedsSystemd != "" && hostOf(*tx.State, d).Supervisor == inventory.Process {
		return fmt.Errorf("%s needs systemd, and the host has the process supervisor", traits.NeedsSystemd)
	}
	if arch := tx.facts.Host(d.Host).Arch(); arch != "" && !traits.Image.IsZero() {
		if _, err := traits.Image.For(arch); err != nil {
			return err
		}
	}
	if len(traits.Requires.Sysctls) == 0 {
		return nil
	}
	for _, other := range tx.DaemonsOn(d.Host) {
		svc, _ := tx.Service(other.Service)
		theirs := svc.Traits().Requires.Sysctls
		if name := traits.Requires.Sysctls.Conflict(theirs); name != "" && d.ID != 0 {
			return fmt.Errorf("%s there has %s = %s; move one of them first, or change both at once", other.Name, name, theirs[name])
		}
	}
	return nil
}

// warnOfOvercommitment names the hosts that this write leaves with less than their daemons reserve.
func (tx *transaction) warnOfOvercommitment() {
	var names []string
	for _, h := range tx.Hosts.ChangedFrom(tx.base.Hosts) {
		names = append(names, h.Name)
	}
	for _, service := range tx.services {
		if plan := tx.after.PlanOf(service); plan.Resources != tx.before.PlanOf(service).Resources {
			names = append(names, mapSlice(plan.Daemons, func(d spec.Daemon) string { return d.Host })...)
		}
	}
	var overcommitted []string
	for _, name := range spec.SortedSet(names) {
		if over := overcommitment(tx.after, name); !over.IsZero() && over != overcommitment(tx.before, name) {
			overcommitted = append(overcommitted, fmt.Sprintf("%s by %v", name, over))
		}
	}
	if len(overcommitted) > 0 {
		tx.warnf("no daemon is moved, so these hosts are overcommitted: %s", words.Abridge(overcommitted, 5))
	}
}

func overcommitment(view *status.View, host string) quantity.Resources {
	h, _ := view.State.Host(host)
	_, free, known := view.Free(h)
	if !known {
		return quantity.Resources{}
	}
	return quantity.Resources{CPU: max(-free.CPU, 0), Memory: max(-free.Memory, 0)}
}
