package control

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"reflect"
	"slices"

	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/store"
)

// openService returns the service that an edit starts from: the stored one of the same name as fresh, or else fresh.
// The caller is to watch it, and its removals that a failing hook has stopped get another try.
func (tx *transaction) openService(fresh spec.Service) (spec.Service, error) {
	name := fresh.Name()
	tx.services = append(tx.services, name)
	tx.retryRemovals(name)
	svc, exists := tx.Services.Get(name)
	if !exists {
		svc = fresh
	}
	switch {
	case svc.Owner != "":
		return svc, errOwned(svc)
	case svc.Deleting:
		return svc, invalidf("%s is being deleted; wait until it is gone", name)
	case svc.Config == nil:
		return svc, notFound("service", name, tx.Services.Keys())
	}
	return svc, nil
}

func (tx *transaction) retryRemovals(service string) {
	for _, d := range tx.DaemonsOf(service) {
		if d.HookError != "" {
			d.HookError = ""
			tx.Daemons.Put(d)
		}
	}
}

// putSpec stores a service whose spec may be new, unless that would strand data or lacks a secret.
func (tx *transaction) putSpec(svc spec.Service) error {
	old, _ := tx.Services.Get(svc.Name())
	err := errors.Join(tx.checkStrandsNoData(old, svc), tx.checkSecretsExist(svc), tx.checkDataDir(old, svc), tx.checkWithDriver(svc), tx.checkHookJobName(svc))
	if err != nil {
		return invalid(err)
	}
	svc = tx.Revise(tx.now, svc, tx.actor)
	if svc.Revision != old.Revision {
		svc.RolledBack = nil
		svc.Ungated, svc.Promoted = false, false
		tx.rollouts = append(tx.rollouts, svc.Name())
	}
	tx.putService(svc)
	return nil
}

// putService stores a service whose revision is settled.
func (tx *transaction) putService(svc spec.Service) {
	old, exists := tx.Services.Get(svc.Name())
	if !exists {
		tx.SetStatus(tx.now, svc.Name(), spec.ServiceNew, "accepted")
	}
	if reflect.DeepEqual(old, svc) {
		return
	}
	tx.Services.Put(svc)
	if reflect.DeepEqual(withoutRollback(old), svc) {
		return
	}
	message := fmt.Sprintf("revision %d, placement %s", svc.Revision, cmp.Or(svc.Placement.String(), "default"))
	tx.record(store.Event{Type: "SpecChanged", Service: svc.Name(), Message: message})
}

func withoutRollback(svc spec.Service) spec.Service {
	svc.RolledBack = nil
	return svc
}

func (tx *transaction) checkStrandsNoData(old, svc spec.Service) error {
	name := svc.Name()
	was, is := old.Traits(), svc.Traits()
	var errs []error
	movesData := was.Stateful != is.Stateful || was.DataDir != is.DataDir
	if movesData && len(tx.DaemonsOf(name)) > 0 {
		errs = append(errs, fmt.Errorf("stateful and data_dir cannot change while %s has daemons, since their data would be left behind", name))
	}
	stranded := func(v spec.Volume) bool { return v.Fate == spec.Retire && (!is.Stateful || v.Base != is.DataDir) }
	if slices.ContainsFunc(tx.VolumesOf(name), stranded) {
		errs = append(errs, fmt.Errorf("%s has data from a spec with another stateful or data_dir; restore those, or run orchctl service rm %[1]s --purge", name))
	}
	return errors.Join(errs...)
}

func (tx *transaction) checkSecretsExist(svc spec.Service) error {
	var errs []error
	for _, name := range svc.Secrets() {
		_, err := tx.vault.Value(name)
		errs = append(errs, err)
	}
	return errors.Join(errs...)
}

// checkDataDir refuses a new data_dir that overlaps orchd's own folders, another service's, or data that removed daemons have left.
func (tx *transaction) checkDataDir(old, svc spec.Service) error {
	was, is := old.Traits(), svc.Traits()
	unchanged := was.KeepsData() && was.DataDir == is.DataDir
	if !is.KeepsData() || is.DataDir == "" || unchanged {
		return nil
	}
	root := spec.DataRoot{Service: svc.Name(), Dir: is.DataDir}
	err := root.Check(tx.Hosts.All(), tx.Services.All())
	for v := range tx.Volumes.All() {
		err = cmp.Or(err, root.CheckNesting(spec.DataRoot{Service: v.Service, Dir: path.Dir(v.Path)}))
	}
	return err
}
