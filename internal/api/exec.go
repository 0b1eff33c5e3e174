package api

import (
	"context"
	"encoding/json"
	"net/http"
	"reflect"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/control"
)

const linesOfJSON = "application/x-ndjson"

// ExecParams are taken by the routes that run a command.
type ExecParams struct {
	WriteParams
	DryRun bool `query:"dry_run" doc:"Return the hosts and run nothing."`
}

type hostExecInput struct {
	ExecParams
	Body apiv1.HostExec
}

type daemonExecInput struct {
	NameParam
	ExecParams
	Body apiv1.Exec
}

func (a *API) routeExec() {
	huma.Register(a.routes, a.describeExec("/v1/host-actions/exec", "exec-on-hosts", "Run a command on hosts, at most once"),
		func(ctx context.Context, in *hostExecInput) (*huma.StreamResponse, error) {
			req := control.ExecRequest{HostSelection: control.HostSelection(in.Body.HostSelection), Parallel: in.Body.Parallel}
			return exec(ctx, in.ExecParams, in.Body.Exec, req)
		})
	huma.Register(a.routes, a.describeExec("/v1/daemons/{name}/exec", "exec-as-daemon", "Run a command as a daemon, at most once"),
		func(ctx context.Context, in *daemonExecInput) (*huma.StreamResponse, error) {
			return exec(ctx, in.ExecParams, in.Body, control.ExecRequest{Daemon: in.Name})
		})
}

func (a *API) describeExec(path, id, summary string) huma.Operation {
	op := a.describe(http.MethodPost, path, id, summary)
	schema := a.routes.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[apiv1.ExecLine](), true, "")
	op.Responses = map[string]*huma.Response{"200": {Description: "One object a line", Content: map[string]*huma.MediaType{linesOfJSON: {Schema: schema}}}}
	return op
}

// exec streams its answer, since a command on many hosts may take longer than a client waits for one.
func exec(ctx context.Context, params ExecParams, command apiv1.Exec, req control.ExecRequest) (*huma.StreamResponse, error) {
	c := callOf(ctx)
	req.Argv, req.Timeout = command.Command, time.Duration(command.Timeout)
	execution, err := c.control.Exec(ctx, c.caller, control.Options{DryRun: params.DryRun}, req)
	if err != nil {
		return nil, toHTTP(err)
	}
	return &huma.StreamResponse{Body: func(out huma.Context) {
		out.SetHeader("Content-Type", linesOfJSON)
		send := func(line apiv1.ExecLine) {
			_ = json.NewEncoder(out.BodyWriter()).Encode(line) // a client that has gone ends the context
			if flusher, flushes := out.BodyWriter().(http.Flusher); flushes {
				flusher.Flush()
			}
		}
		send(apiv1.ExecLine{Hosts: execution.Hosts})
		if !params.DryRun {
			execution.Run(ctx, func(outcome control.ExecOutcome) { send(apiv1.ExecLine{Result: renderExec(outcome)}) })
		}
	}}, nil
}

func renderExec(outcome control.ExecOutcome) *apiv1.ExecResult {
	out := &apiv1.ExecResult{Host: outcome.Host, Stdout: outcome.Stdout, Stderr: outcome.Stderr, Cut: outcome.Cut}
	if outcome.Err != nil {
		out.Error = outcome.Err.Error()
	} else {
		out.Exit = &outcome.Status
	}
	return out
}
