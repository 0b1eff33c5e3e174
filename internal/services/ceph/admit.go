package ceph

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
)

// admit makes the checks that all types share, and then the type's own. Those
// of a stored service are skipped while Ceph cannot be asked, so that it can still be scaled.
// So are those of any service while its cluster is being built, or started again.
func admit(ctx context.Context, fleet services.Fleet, svc *spec.Service, stored *spec.Service, check func(context.Context) error) error {
	cluster, tended, err := tendedCluster(fleet)
	if err != nil {
		return err
	}
	if !tended && len(fleet.Labelled(adminLabel)) == 0 {
		return &services.SpecError{Err: errNoAdmin}
	}
	isStarting := !cluster.HasStorage || cluster.awaitsFirst(fleet, TypeMon) || cluster.awaitsFirst(fleet, TypeOSD)
	mayGoUnchecked := stored != nil || tended && isStarting
	if mayGoUnchecked {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, recheckWait)
		defer cancel()
	}
	err = check(ctx)
	if err == nil {
		err = checkOwnership(ctx, fleet, *svc)
	}
	switch {
	case errors.Is(err, spec.ErrUnavailable) && mayGoUnchecked:
		return nil
	case err != nil && !errors.Is(err, spec.ErrUnavailable):
		return &services.SpecError{Err: err}
	}
	return err
}

// admitCore is admit for a service that cannot do without the one that stands for the cluster.
func admitCore(ctx context.Context, fleet services.Fleet, svc spec.Service, stored *spec.Service) error {
	if len(fleet.Services(TypeCluster)) == 0 {
		return &services.SpecError{Err: fmt.Errorf("%s needs a cluster that orchd looks after: apply a document with service_type: ceph for a new one, "+
			"or run orchctl ceph adopt for one that exists; apply --skip-unsupported leaves it out", svc.Name())}
	}
	return admit(ctx, fleet, &svc, stored, func(context.Context) error { return nil })
}

// checkOwnership refuses a service that cephadm manages, and an option that Ceph does not have.
// It reads cephadm's own records from the monitors, which answer even while no manager does.
func checkOwnership(ctx context.Context, fleet services.Fleet, svc spec.Service) error {
	key := "mgr/cephadm/spec." + svc.Name()
	commands := []command{{"config", "dump"}, {"config-key", "dump", key}}
	for _, name := range slices.Sorted(maps.Keys(optionsOf(svc))) {
		commands = append(commands, command{"config", "help", name})
	}
	var options []option
	var records map[string]string
	if err := askCeph(ctx, fleet, commands, &options, &records); err != nil {
		if _, refused := errors.AsType[*refusal](err); refused {
			return unknownOption(ctx, fleet, svc, err)
		}
		return err
	}
	var record struct {
		Spec struct {
			Unmanaged bool `json:"unmanaged"`
		} `json:"spec"`
	}
	_ = json.Unmarshal([]byte(records[key]), &record) // a record that cannot be read counts as managed
	if orchestratorIn(options) == "cephadm" && records[key] != "" && !record.Spec.Unmanaged {
		return fmt.Errorf("cephadm manages %s; mark it unmanaged there, or choose another name", svc.Name())
	}
	return nil
}
