package api

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/orchd/orchd/internal/control"
)

// DriverParams name one of a driver's own questions or commands.
type DriverParams struct {
	Driver string `path:"driver" maxLength:"32"`
	Name   string `path:"name" maxLength:"64"`
}

type driverQuery struct {
	DriverParams
	Host string `query:"host" doc:"Only about this host."`
}

type driverInput struct {
	DriverParams
	ChangeParams
	Body json.RawMessage
}

func (a *API) routeDrivers() {
	const one = "/v1/drivers/{driver}/{name}"
	route(a, http.MethodGet, one, "query-driver", "Ask a driver one of its own questions", queryDriver)
	routeChange(a, http.MethodPost, one, "command-driver", "Run one of a driver's own commands", commandDriver)
}

func queryDriver(ctx context.Context, c call, in *driverQuery) (json.RawMessage, error) {
	return c.control.QueryDriver(ctx, in.Driver, in.Name, in.Host)
}

func commandDriver(ctx context.Context, c call, in *driverInput) (control.Result, error) {
	return c.control.CommandDriver(ctx, c.caller, in.options(), control.DriverRequest{Driver: in.Driver, Command: in.Name, Body: in.Body})
}
