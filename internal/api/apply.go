package api

import (
	"context"
	"net/http"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/control"
)

// diffPath changes nothing. It takes a POST for the sake of its body.
const diffPath = "/v1/diff"

type applyInput struct {
	ChangeParams
	Body apiv1.Apply
}

type deleteInput struct {
	ChangeParams
	Purge bool `query:"purge" doc:"Delete their data too."`
	Body  apiv1.Services
}

type exportQuery struct {
	Service string `query:"service" doc:"Only this service."`
}

func (a *API) routeApply() {
	routeChange(a, http.MethodPost, "/v1/apply", "apply", "Replace the specs of the hosts and services that the files name", apply)
	routeChange(a, http.MethodPost, diffPath, "diff", "Say what an apply would change, without contacting a host or using a secret", diff)
	routeChange(a, http.MethodPost, "/v1/delete", "delete", "Delete those of the named services that exist", deleteServices)
	route(a, http.MethodGet, "/v1/export", "export", "Write the hosts and services as specs", a.export)
}

func applyRequest(body apiv1.Apply) control.ApplyRequest {
	return control.ApplyRequest{
		Files:           list(body.Files, func(f apiv1.SpecFile) control.SpecFile { return control.SpecFile(f) }),
		SkipUnsupported: body.SkipUnsupported,
		Trust:           parseTrust(body.Trust),
		MaxRemove:       body.MaxRemove,
		Variables:       body.Variables,
		Set:             body.Set,
		Prune:           body.Prune,
	}
}

func apply(ctx context.Context, c call, in *applyInput) (control.Result, error) {
	return c.control.Apply(ctx, c.caller, in.options(), applyRequest(in.Body))
}

func diff(ctx context.Context, c call, in *struct{ Body apiv1.Apply }) (control.Result, error) {
	return c.control.Diff(ctx, c.caller, applyRequest(in.Body))
}

func deleteServices(ctx context.Context, c call, in *deleteInput) (control.Result, error) {
	return c.control.RemoveServices(ctx, c.caller, in.options(), in.Body.Services, control.RemoveRequest{Purge: in.Purge})
}

func (a *API) export(_ context.Context, _ call, in *exportQuery) (apiv1.Export, error) {
	state := a.cfg.Store.State()
	if in.Service == "" {
		return apiv1.Export{YAML: control.Export(state)}, nil
	}
	text, err := control.ExportService(state, in.Service)
	return apiv1.Export{YAML: text}, err
}
