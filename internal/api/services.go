package api

import (
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/control"
	"github.com/orchd/orchd/internal/spec"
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

func (in *removeInput) request() control.RemoveRequest {
	return control.RemoveRequest{Name: in.Name, Purge: in.Purge, SkipHooks: in.SkipHooks}
}

func (a *API) routeServices() {
	const one = "/v1/services/{name}"
	route(a, http.MethodGet, "/v1/services", "list-services", "List the services", listServices)
	route(a, http.MethodGet, one, "get-service", "Show a service and its daemons", getService)
	routeChange(a, http.MethodPatch, one, "update-service", "Create or change a service; the name mds means that of the only file system", updateService)
	routeChange(a, http.MethodDelete, one, "remove-service", "Delete a service and its daemons", removeService)
}

func listServices(ctx context.Context, c call, _ *struct{}) ([]apiv1.Service, error) {
	view, err := c.fleet.View(ctx)
	if err != nil {
		return nil, err
	}
	return renderServices(view), nil
}

func getService(ctx context.Context, c call, in *serviceQuery) (apiv1.ServiceDetail, error) {
	waiting, cancel := context.WithTimeout(ctx, longPoll)
	defer cancel()
	view, err := c.fleet.NextView(waiting, in.After)
	if errors.Is(err, context.DeadlineExceeded) {
		view, err = c.fleet.View(ctx)
	}
	if err != nil {
		return apiv1.ServiceDetail{}, err
	}
	svc, err := control.FindService(view.State, in.Name)
	if err != nil {
		return apiv1.ServiceDetail{}, err
	}
	plan := view.PlanOf(in.Name)
	return apiv1.ServiceDetail{
		Service:    renderService(view, svc),
		Activity:   (*apiv1.Activity)(view.ServiceFacts(in.Name).Setup),
		Daemons:    renderDaemons([]apiv1.Daemon{}, c, view, in.Name, view.Service(in.Name).Members),
		Pending:    apiv1.PendingOf(plan),
		Warnings:   notNil(plan.Warnings),
		Data:       list(view.State.VolumesOf(in.Name), renderData),
		RolledBack: svc.RolledBack,
		View:       view.Seq,
	}, nil
}

func renderData(v spec.Volume) apiv1.Data {
	return apiv1.Data{Daemon: v.Daemon, Ordinal: v.Ordinal, Host: v.Host, Path: v.Path, Fate: v.Fate}
}

func updateService(ctx context.Context, c call, in *serviceInput) (control.Result, error) {
	return c.control.UpdateService(ctx, c.caller, in.options(), control.UpdateServiceRequest{
		Name:       in.Name,
		Placement:  in.Body.Placement,
		Count:      in.Body.Count,
		Label:      in.Body.Label,
		ConfigEdit: in.Body.Ceph.ForDriver(),
	})
}

func removeService(ctx context.Context, c call, in *removeInput) (control.Result, error) {
	return c.control.RemoveService(ctx, c.caller, in.options(), in.request())
}
