package api

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/spec"
)

// putSpec stores a service whose Spec may be new, unless that would strand data or lacks a secret.
func (d *draft) putSpec(svc spec.Service) error {
	name, g := svc.Name(), svc.Generic()
	old, _ := d.Services.Get(name)
	var errs []error
	if was := old.Generic(); len(d.DaemonsOf(name)) > 0 && (was.Stateful != g.Stateful || was.DataDir != g.DataDir) {
		errs = append(errs, fmt.Errorf("stateful and data_dir cannot change while %s has daemons, since their data would be left behind", name))
	}
	if slices.ContainsFunc(d.VolumesOf(name), func(v spec.Volume) bool { return v.Fate == spec.Retire && (!g.Stateful || v.Base != g.DataDir) }) {
		errs = append(errs, fmt.Errorf("%s has data from a spec with another stateful or data_dir; restore those, or run orchctl service rm %[1]s --purge", name))
	}
	for _, secret := range svc.Secrets() {
		_, err := d.vault.Value(secret)
		errs = append(errs, err)
	}
	if g.KeepsData() && (!old.Generic().KeepsData() || old.Generic().DataDir != g.DataDir) {
		errs = append(errs, d.checkDataDir(svc))
	}
	errs = append(errs, d.checkCeph(svc))
	if err := errors.Join(errs...); err != nil {
		return err
	}
	if svc = d.Revise(d.now, svc, d.actor); svc.Revision != old.Revision {
		svc.RolledBack, svc.Ungated, d.rollouts = nil, false, append(d.rollouts, name)
	}
	d.putService(svc)
	return nil
}

// checkDataDir refuses a place for the service's data where orchd, or the purge of another service, would delete it.
func (d *draft) checkDataDir(svc spec.Service) error {
	root := spec.DataRoot{Service: svc.Name(), Dir: svc.Generic().DataDir}
	if root.Dir == "" {
		return nil
	}
	errs := []error{root.CheckOutside(inventory.SystemDir)}
	for h := range d.Hosts.All() {
		errs = append(errs, root.CheckOutside(h.Dir))
	}
	for other := range d.Services.All() {
		if dir := other.Generic().DataDir; dir != "" && other.Name() != svc.Name() {
			errs = append(errs, root.CheckNesting(spec.DataRoot{Service: other.Name(), Dir: dir}))
		}
	}
	for v := range d.Volumes.All() {
		errs = append(errs, root.CheckNesting(spec.DataRoot{Service: v.Service, Dir: path.Dir(v.Path)}))
	}
	return cmp.Or(errs...)
}
