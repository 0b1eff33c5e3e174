package api

import (
	"context"
	"net/http"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/control"
)

type applyInput struct {
	ChangeParams
	Body apiv1.Apply
}

type exportQuery struct {
	Service string `query:"service" doc:"Only this service."`
}

func (a *API) routeApply() {
	routeChange(a, http.MethodPost, "/v1/apply", "apply", "Replace the specs of the hosts and services that the files name", apply)
	route(a, http.MethodGet, "/v1/export", "export", "Write the hosts and services as specs", a.export)
}

func apply(ctx context.Context, c call, in *applyInput) (control.Result, error) {
	return c.control.Apply(ctx, c.caller, in.options(), control.ApplyRequest{
		Files:           list(in.Body.Files, func(f apiv1.SpecFile) control.SpecFile { return control.SpecFile(f) }),
		SkipUnsupported: in.Body.SkipUnsupported,
		Trust:           parseTrust(in.Body.Trust),
		MaxRemove:       in.Body.MaxRemove,
	})
}

func (a *API) export(_ context.Context, _ call, in *exportQuery) (apiv1.Export, error) {
	state := a.cfg.Store.State()
	if in.Service == "" {
		return apiv1.Export{YAML: control.Export(state)}, nil
	}
	text, err := control.ExportService(state, in.Service)
	return apiv1.Export{YAML: text}, err
}
