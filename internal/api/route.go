package api

import (
	"context"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/control"
	"github.com/orchd/orchd/internal/store"
)

// maxBody bounds a request, other than the upload of an artifact.
const maxBody = 16 << 20

// call is what a handler knows of its request beyond the parameters.
type call struct {
	caller control.Caller
	role   store.Role
	// session is set if the caller is a browser that has one in place of the token itself.
	session session
	// control and fleet are nil for the routes that need no token. Without a leader, fleet has observed nothing.
	control *control.Control
	fleet   Fleet
}

// callKey carries a call from the gateway, through the mux, to the route.
type callKey struct{}

func callOf(ctx context.Context) call {
	c, _ := ctx.Value(callKey{}).(call)
	return c
}

type response[T any] struct{ Body T }

// route registers a handler, and turns its errors into HTTP's.
func route[In, Out any](a *API, method, path, id, summary string, handle func(context.Context, call, *In) (Out, error)) {
	huma.Register(a.routes, a.describe(method, path, id, summary), func(ctx context.Context, in *In) (*response[Out], error) {
		out, err := handle(ctx, callOf(ctx), in)
		if err != nil {
			return nil, toHTTP(err)
		}
		return &response[Out]{out}, nil
	})
}

// routeChange is route for a verb that may change daemons.
func routeChange[In any](a *API, method, path, id, summary string, handle func(context.Context, call, *In) (control.Result, error)) {
	route(a, method, path, id, summary, func(ctx context.Context, c call, in *In) (apiv1.Change, error) {
		result, err := handle(ctx, c, in)
		return renderChange(result), err
	})
}

// namedVerb is a method of control.Control that takes one name.
type namedVerb func(*control.Control, context.Context, control.Caller, control.Options, string) (control.Result, error)

// routeNamed is routeChange for a verb that needs only the name in the path.
func routeNamed(a *API, method, path, id, summary string, verb namedVerb) {
	routeChange(a, method, path, id, summary, func(ctx context.Context, c call, in *NamedChange) (control.Result, error) {
		return verb(c.control, ctx, c.caller, in.options(), in.Name)
	})
}

// describe also notes who may call the operation.
func (a *API) describe(method, path, id, summary string) huma.Operation {
	op := operation{id: id, role: roleFor(method, path)}
	a.operations[method+" "+path] = op
	described := huma.Operation{Method: method, Path: path, OperationID: id, Summary: summary, MaxBodyBytes: maxBody, BodyReadTimeout: time.Minute}
	if !needsNoToken(path) {
		described.Description = "Needs role " + string(op.role) + "."
	}
	return described
}
