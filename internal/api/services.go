package api

import (
	"cmp"
	"context"
	"errors"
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
	return apiv1.ServiceDetail{
		Service: renderService(view, svc), View: view.Seq,
		Daemons: renderDaemons(view, view.Services[in.Name].Members), Pending: renderPending(view.Plan.For(in.Name)),
	}, nil
}

func findService(state store.State, name string) (spec.Service, error) {
	svc, ok := state.Services.Get(name)
	if !ok {
		return svc, unknown("service", name, state.Services.Keys())
	}
	return svc, nil
}

// admit returns a new service of the name, as its driver accepts it, with fresh facts to plan on.
func admit(ctx context.Context, name string) (spec.Service, error) {
	svc, err := spec.NewService(name)
	if err != nil {
		return svc, invalid(err)
	}
	fleet := callOf(ctx).fleet
	if err := fleet.Refresh(ctx, svc.Type); err != nil {
		return svc, err
	}
	return fleet.Admit(ctx, svc)
}

// serviceOr returns the stored service of the same name as fresh, or else fresh.
func (d *draft) serviceOr(fresh spec.Service) (svc spec.Service, err error) {
	d.service = fresh.Name()
	svc, exists := d.Services.Get(fresh.Name())
	if !exists {
		svc = fresh
	}
	if svc.Deleting {
		err = invalidf("%s is being deleted; wait until it is gone", svc.Name())
	}
	return svc, err
}

func (d *draft) putService(svc spec.Service) {
	old, exists := d.Services.Get(svc.Name())
	if !exists {
		d.SetStatus(d.now, svc.Name(), spec.ServiceNew, "accepted")
	}
	if !reflect.DeepEqual(old, svc) {
		d.Services.Put(svc)
		d.record(store.Event{Type: "SpecChanged", Service: svc.Name(), Message: "placement " + cmp.Or(svc.Placement.String(), "default")})
	}
}

func (a *API) updateService(ctx context.Context, in *serviceInput) (out apiv1.Change, err error) {
	given, err := editPlacement(spec.Placement{}, in.Body)
	if err != nil {
		return out, err
	}
	fresh, err := admit(ctx, in.Name)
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
		if svc.Placement, err = editPlacement(svc.Placement, in.Body); err != nil {
			return err
		}
		d.subject, d.explicit = svc.Name(), given.Count != nil
		d.putService(svc)
		return nil
	})
	if err != nil || in.DryRun {
		return out, err
	}
	return out, callOf(ctx).fleet.Retry(ctx, out.Subject)
}

func editPlacement(p spec.Placement, edit apiv1.ServiceEdit) (_ spec.Placement, err error) {
	if edit.Placement != nil {
		if p, err = spec.ParsePlacement(*edit.Placement); err != nil {
			return p, invalid(err)
		}
		if edit.Count != nil && p.Count != nil && *edit.Count != *p.Count || edit.Label != nil && p.HasLabel() && *edit.Label != p.Label.String() {
			return p, invalidf("placement %q disagrees with the count or label given beside it", *edit.Placement)
		}
	}
	if edit.Count != nil {
		if err := spec.ValidateCount(*edit.Count); err != nil {
			return p, invalid(err)
		}
		p.Count = edit.Count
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

func (a *API) removeService(ctx context.Context, in *deleteInput) (apiv1.Change, error) {
	return a.change(ctx, in.ChangeParams, func(d *draft) error {
		svc, err := findService(*d.State, in.Name)
		if err != nil {
			return err
		}
		d.subject, d.service, d.explicit = in.Name, in.Name, true
		if svc.Deleting {
			return nil
		}
		if !in.Yes && !in.DryRun {
			return needsYes("this would delete %s and its %d daemons", in.Name, len(d.before.For(in.Name).Daemons))
		}
		svc.Deleting = true
		d.Services.Put(svc)
		d.record(store.Event{Type: "SpecChanged", Service: in.Name, Message: "deleted"})
		return nil
	})
}
