package api

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/orchd/orchd/internal/spec"
)

// putSpec stores a service whose Spec may be new, unless that would strand data or lacks a secret.
func (d *draft) putSpec(svc spec.Service) error {
	name, g := svc.Name(), svc.Traits()
	old, _ := d.Services.Get(name)
	var errs []error
	if was := old.Traits(); len(d.DaemonsOf(name)) > 0 && (was.Stateful != g.Stateful || was.DataDir != g.DataDir) {
		errs = append(errs, fmt.Errorf("stateful and data_dir cannot change while %s has daemons, since their data would be left behind", name))
	}
	if slices.ContainsFunc(d.VolumesOf(name), func(v spec.Volume) bool { return v.Fate == spec.Retire && (!g.Stateful || v.Base != g.DataDir) }) {
		errs = append(errs, fmt.Errorf("%s has data from a spec with another stateful or data_dir; restore those, or run orchctl service rm %[1]s --purge", name))
	}
	for _, secret := range svc.Secrets() {
		_, err := d.vault.Value(secret)
		errs = append(errs, err)
	}
	if g.KeepsData() && (!old.Traits().KeepsData() || old.Traits().DataDir != g.DataDir) {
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

// checkDataDir also minds the data that removed daemons have left.
func (d *draft) checkDataDir(svc spec.Service) error {
	root := spec.DataRoot{Service: svc.Name(), Dir: svc.Traits().DataDir}
	if root.Dir == "" {
		return nil
	}
	err := root.Check(d.Hosts.All(), d.Services.All())
	for v := range d.Volumes.All() {
		err = cmp.Or(err, root.CheckNesting(spec.DataRoot{Service: v.Service, Dir: path.Dir(v.Path)}))
	}
	return err
}
