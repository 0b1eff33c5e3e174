package api

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"reflect"
	"strings"
	"sync"

	"github.com/danielgtaylor/huma/v2"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/control"
)

type enrolInput struct {
	ChangeParams
	Body apiv1.Enrolment
}

type checksInput struct {
	Body apiv1.HostChecks
}

func (a *API) routeEnrolments() {
	routeChecks(a, "/v1/host-enrolments", "enrol-hosts", "Check many hosts at once, and enrol or change the good ones", enrolHosts)
	routeChecks(a, "/v1/host-checks", "check-hosts", "Check enrolled hosts again, and change nothing", checkHosts)
}

func enrolHosts(ctx context.Context, c call, in *enrolInput, progress control.Progress) (apiv1.HostsReport, error) {
	req := control.ImportRequest{
		Hosts:   list(in.Body.Hosts, func(h apiv1.NamedHost) control.HostRequest { return parseHost(h.Name, h.Edit) }),
		Trust:   parseTrust(in.Body.Trust),
		Recheck: in.Body.Recheck,
	}
	report, result, err := c.control.ImportHosts(ctx, c.caller, in.options(), req, progress)
	return apiv1.HostsReport{Hosts: list(report, renderCheck), Change: renderChange(result)}, err
}

func checkHosts(ctx context.Context, c call, in *checksInput, progress control.Progress) (apiv1.HostsReport, error) {
	report, err := c.control.CheckHosts(ctx, in.Body.Hosts, progress)
	return apiv1.HostsReport{Hosts: list(report, renderCheck)}, err
}

// routeChecks registers a route that answers with a JSON value a line, since checking a fleet takes a while.
func routeChecks[In any](a *API, path, id, summary string, handle func(context.Context, call, *In, control.Progress) (apiv1.HostsReport, error)) {
	const lines = "application/x-ndjson"
	op := a.describe(http.MethodPost, path, id, summary)
	schema := a.routes.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[apiv1.CheckLine](), true, "")
	op.Responses = map[string]*huma.Response{"200": {Description: "One value a line.", Content: map[string]*huma.MediaType{lines: {Schema: schema}}}}
	huma.Register(a.routes, op, func(ctx context.Context, in *In) (*huma.StreamResponse, error) {
		return &huma.StreamResponse{Body: func(out huma.Context) {
			out.SetHeader("Content-Type", lines)
			stream := &checkStream{w: out.BodyWriter()}
			report, err := handle(ctx, callOf(ctx), in, stream.sendCheck)
			if err != nil {
				refusal := toHTTP(err)
				stream.send(apiv1.CheckLine{Refused: &apiv1.Refusal{Status: refusal.GetStatus(), Detail: refusal.Error()}})
				return
			}
			stream.send(apiv1.CheckLine{Done: &report})
		}}, nil
	})
}

// checkStream sends each line at once. It is safe for concurrent use.
type checkStream struct {
	mu sync.Mutex
	w  io.Writer
}

func (s *checkStream) sendCheck(check control.HostCheck) {
	s.send(apiv1.CheckLine{Checked: new(renderCheck(check))})
}

func (s *checkStream) send(line apiv1.CheckLine) {
	s.mu.Lock()
	defer s.mu.Unlock()
	_ = json.NewEncoder(s.w).Encode(line) // the request's context ends if the client has gone
	if flusher, ok := s.w.(http.Flusher); ok {
		flusher.Flush()
	}
}

func renderCheck(check control.HostCheck) apiv1.HostCheck {
	out := apiv1.HostCheck{Name: check.Name, OK: check.Err == nil, Warnings: notNil(check.Warnings), Fingerprint: check.Fingerprint}
	if check.Err != nil {
		out.Problem = strings.TrimPrefix(toHTTP(check.Err).Error(), check.Name+": ")
	}
	return out
}
