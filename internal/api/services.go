package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"time"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/store"
)

// longPoll is how long a read waits for news before it answers with what there is.
const longPoll = 20 * time.Second

type serviceQuery struct {
	NameParam
	After uint64 `query:"after" doc:"Wait for a view other than this one."`
}

type serviceInput struct {
	NameParam
	ChangeParams
	Body apiv1.ServiceEdit
}

type removeInput struct {
	NamedChange
	Purge     bool `query:"purge" doc:"Delete the data too."`
	SkipHooks bool `query:"skip_hooks" doc:"Do not run before_remove. For a built-in service, leave Ceph as it is."`
}

func (a *API) routeServices() {
	const one = "/v1/services/{name}"
	route(a, http.MethodGet, "/v1/services", "list-services", "List the services", listServices)
	route(a, http.MethodGet, one, "get-service", "Show a service and its daemons", getService)
	route(a, http.MethodPatch, one, "update-service", "Create or change a service; the name mds means that of the only file system", a.updateService)
	route(a, http.MethodDelete, one, "remove-service", "Delete a service and its daemons", a.removeService)
}

func listServices(ctx context.Context, _ *struct{}) ([]apiv1.Service, error) {
	view, err := callOf(ctx).fleet.View(ctx)
	if err != nil {
		return nil, err
	}
	return renderServices(view), nil
}

func getService(ctx context.Context, in *serviceQuery) (out apiv1.ServiceDetail, err error) {
	fleet := callOf(ctx).fleet
	waiting, cancel := context.WithTimeout(ctx, longPoll)
	defer cancel()
	view, err := fleet.NextView(waiting, in.After)
	if errors.Is(err, context.DeadlineExceeded) {
		view, err = fleet.View(ctx)
	}
	if err != nil {
		return out, err
	}
	svc, err := findService(view.State, in.Name)
	if err != nil {
		return out, err
	}
	plan := view.Plan.For(in.Name)
	return apiv1.ServiceDetail{
		Service: renderService(view, svc), View: view.Seq, RolledBack: svc.RolledBack, Warnings: notNil(plan.Warnings),
		Daemons: renderDaemons(ctx, view, view.Services[in.Name].Members), Pending: apiv1.PendingOf(plan),
		Data: list(view.State.VolumesOf(in.Name), func(v spec.Volume) apiv1.Data {
			return apiv1.Data{Daemon: v.Daemon, Ordinal: v.Ordinal, Host: v.Host, Path: v.Path, Fate: v.Fate}
		}),
	}, nil
}

func findService(state store.State, name string) (spec.Service, error) {
	svc, ok := state.Services.Get(name)
	if !ok {
		return svc, unknown("service", name, state.Services.Keys())
	}
	return svc, nil
}

// admit returns the service of the name, edited and as its driver accepts it, with fresh facts to plan on.
func (a *API) admit(ctx context.Context, name string, edit apiv1.CephEdit) (spec.Service, error) {
	svc, err := spec.NewService(name)
	if err != nil {
		return svc, invalid(err)
	}
	if stored, exists := a.cfg.Store.State().Services.Get(name); exists {
		svc = stored
	} else if svc.Type == spec.RGW {
		svc.Ceph.Zone = svc.ID
	}
	svc.Ceph = editCeph(svc.Ceph, edit)
	if err := svc.Ceph.Validate(svc.Type); err != nil {
		return svc, invalid(err)
	}
	fleet := callOf(ctx).fleet
	if err := fleet.Refresh(ctx, svc.Type); err != nil {
		return svc, err
	}
	return fleet.Admit(ctx, svc)
}

// serviceOr returns the stored service of the same name as fresh, or else fresh. Removals
// that a failing hook has stopped get another try.
func (d *draft) serviceOr(fresh spec.Service) (svc spec.Service, err error) {
	d.services = append(d.services, fresh.Name())
	d.retryRemovals(fresh.Name())
	svc, exists := d.Services.Get(fresh.Name())
	if !exists {
		svc = fresh
	}
	switch {
	case svc.Deleting:
		err = invalidf("%s is being deleted; wait until it is gone", svc.Name())
	case svc.Spec == nil && !svc.IsBuiltIn():
		err = unknown("service", svc.Name(), d.Services.Keys())
	}
	return svc, err
}

func (d *draft) retryRemovals(service string) {
	for _, daemon := range d.DaemonsOf(service) {
		daemon.HookError = ""
		d.Daemons.Put(daemon)
	}
}

func (d *draft) putService(svc spec.Service) {
	old, exists := d.Services.Get(svc.Name())
	if !exists {
		d.SetStatus(d.now, svc.Name(), spec.ServiceNew, "accepted")
	}
	if !reflect.DeepEqual(old, svc) {
		d.Services.Put(svc)
		d.record(store.Event{Type: "SpecChanged", Service: svc.Name(), Message: fmt.Sprintf("revision %d, placement %s", svc.Revision, cmp.Or(svc.Placement.String(), "default"))})
	}
}

func (a *API) updateService(ctx context.Context, in *serviceInput) (out apiv1.Change, err error) {
	given, err := editPlacement(spec.Service{}, in.Body)
	if err != nil {
		return out, err
	}
	fresh, err := a.admit(ctx, in.Name, in.Body.Ceph)
	if err != nil {
		return out, err
	}
	out, err = a.change(ctx, in.ChangeParams, func(d *draft) error {
		svc, err := d.serviceOr(fresh)
		if err != nil {
			return err
		}
		for _, name := range given.Hosts {
			if _, err := findHost(*d.State, name); err != nil && !slices.Contains(svc.Placement.Hosts, name) {
				return err
			}
		}
		if svc.Placement, err = editPlacement(svc, in.Body); err != nil {
			return err
		}
		if err := svc.Placement.Validate(); err != nil {
			return invalid(err)
		}
		d.subject, d.explicit = svc.Name(), given.Count != nil
		d.scope = claimsPlacement
		if svc.Ceph = editCeph(svc.Ceph, in.Body.Ceph); svc.Unmanaged {
			d.warnf("%s is unmanaged, so only daemon add and daemon rm change its daemons", svc.Name())
		}
		if err := d.putSpec(svc); err != nil {
			return invalid(err)
		}
		return nil
	})
	return out, retry(ctx, in.ChangeParams, out, err)
}

// editPlacement keeps the fields that the short form cannot express, such as tolerations.
func editPlacement(svc spec.Service, edit apiv1.ServiceEdit) (p spec.Placement, err error) {
	if p = svc.Placement; edit.Placement != nil {
		short, err := spec.ParsePlacement(*edit.Placement)
		if err != nil {
			return p, invalid(err)
		}
		p.Count, p.CountPerHost, p.Label, p.Hosts, p.HostPattern = short.Count, short.CountPerHost, short.Label, short.Hosts, short.HostPattern
		if edit.Count != nil && (p.CountPerHost > 0 || p.Count != nil && *edit.Count != *p.Count) ||
			edit.Label != nil && p.HasLabel() && *edit.Label != p.Label.String() {
			return p, invalidf("placement %q disagrees with the count or label given beside it", *edit.Placement)
		}
	}
	if edit.Count != nil {
		if err := spec.ValidateCount(*edit.Count); err != nil {
			return p, invalid(err)
		}
		svc.Placement = p
		svc.SetCount(*edit.Count)
		p = svc.Placement
	}
	if edit.Label != nil {
		p.Label = inventory.Label{}
		if *edit.Label != "" {
			if p.Label, err = inventory.ParseLabel(*edit.Label); err != nil {
				return p, invalid(err)
			}
		}
	}
	return p, nil
}
