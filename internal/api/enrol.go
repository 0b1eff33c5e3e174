package api

import (
	"context"
	"encoding/json"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/danielgtaylor/huma/v2"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/pki"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/words"
)

type enrolInput struct {
	ChangeParams
	Body apiv1.Enrolment
}

type checksInput struct {
	Body apiv1.HostChecks
}

// progress hears of each host as its check ends.
type progress func(apiv1.HostCheck)

func (a *API) routeEnrolments() {
	streamChecks(a, "/v1/host-enrolments", "enrol-hosts", "Check many hosts at once, and enrol or change the good ones", a.enrolHosts)
	streamChecks(a, "/v1/host-checks", "check-hosts", "Check enrolled hosts again, and change nothing", a.checkEnrolled)
}

// streamChecks registers a route that answers with a JSON value a line, since a fleet takes a while.
func streamChecks[In any](a *API, path, id, summary string, handle func(context.Context, *In, progress) (apiv1.HostsReport, error)) {
	const lines = "application/x-ndjson"
	op := a.describe(http.MethodPost, path, id, summary)
	schema := a.routes.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[apiv1.CheckLine](), true, "")
	op.Responses = map[string]*huma.Response{"200": {Description: "One value a line.", Content: map[string]*huma.MediaType{lines: {Schema: schema}}}}
	huma.Register(a.routes, op, func(ctx context.Context, in *In) (*huma.StreamResponse, error) {
		return &huma.StreamResponse{Body: func(out huma.Context) {
			out.SetHeader("Content-Type", lines)
			var writing sync.Mutex
			send := func(line apiv1.CheckLine) {
				writing.Lock()
				defer writing.Unlock()
				_ = json.NewEncoder(out.BodyWriter()).Encode(line) // ctx ends if the client has gone
				if flusher, ok := out.BodyWriter().(http.Flusher); ok {
					flusher.Flush()
				}
			}
			report, err := handle(ctx, in, func(check apiv1.HostCheck) { send(apiv1.CheckLine{Checked: &check}) })
			if err != nil {
				send(apiv1.CheckLine{Refused: &apiv1.Refusal{Status: toHTTP(err).GetStatus(), Detail: err.Error()}})
			} else {
				send(apiv1.CheckLine{Done: &report})
			}
		}}, nil
	})
}

func renderCheck(name string, h checkedHost, err error) apiv1.HostCheck {
	if err != nil {
		return apiv1.HostCheck{Name: name, Problem: strings.TrimPrefix(err.Error(), name+": "), Warnings: []string{}}
	}
	return apiv1.HostCheck{Name: name, OK: true, Warnings: notNil(h.Warnings), Fingerprint: pki.Fingerprint(h.SSH.HostKey)}
}

// checkAll returns what was found of each host, and the same as a report.
func (a *API) checkAll(ctx context.Context, in apiv1.Enrolment, tell progress) ([]checkedHost, []apiv1.HostCheck, error) {
	state := a.cfg.Store.State()
	checker, err := newChecker(ctx, state, in.Trust)
	if err != nil {
		return nil, nil, err
	}
	hosts, report := make([]checkedHost, len(in.Hosts)), make([]apiv1.HostCheck, len(in.Hosts))
	inParallel(len(hosts), func(i int) {
		given := in.Hosts[i]
		old, host, err := editedHost(state, given, true)
		if err == nil {
			hosts[i], err = checker.check(ctx, old, host, given.Edit.HostKey, in.Recheck)
		}
		report[i] = renderCheck(given.Name, hosts[i], err)
		tell(report[i])
	})
	return hosts, report, context.Cause(ctx)
}

func (a *API) enrolHosts(ctx context.Context, in *enrolInput, tell progress) (out apiv1.HostsReport, err error) {
	given := map[string]bool{}
	for _, h := range in.Body.Hosts {
		if given[h.Name] {
			return out, invalidf("host %s is given twice", h.Name)
		}
		given[h.Name] = true
	}
	hosts, report, err := a.checkAll(ctx, in.Body, tell)
	if err != nil {
		return out, err
	}
	// A retry is not answered from a receipt, which has no report. Doing it again changes nothing.
	c := callOf(ctx)
	c.request = ""
	out.Change, err = a.change(context.WithValue(ctx, callKey{}, c), in.ChangeParams, func(d *draft) error {
		out.Hosts = slices.Clone(report)
		good := 0
		for i, h := range hosts {
			if h.Warnings = nil; !report[i].OK {
				continue
			}
			if err := d.editHost(in.Body.Hosts[i], h, true); err != nil {
				out.Hosts[i] = renderCheck(h.Name, h, err)
			} else {
				good++
			}
		}
		d.subject = words.Count(good, "host")
		return nil
	})
	return out, err
}

func (a *API) checkEnrolled(ctx context.Context, in *checksInput, tell progress) (out apiv1.HostsReport, err error) {
	view, err := callOf(ctx).fleet.View(ctx)
	if err != nil {
		return out, err
	}
	if len(in.Body.Hosts) == 0 {
		in.Body.Hosts = view.State.Hosts.Keys()
	}
	again := apiv1.Enrolment{Recheck: true}
	for _, name := range spec.SortedSet(in.Body.Hosts) {
		if _, err := findHost(view.State, name); err != nil {
			return out, err
		}
		again.Hosts = append(again.Hosts, apiv1.NamedHost{Name: name})
	}
	hosts, report, err := a.checkAll(ctx, again, tell)
	names := namesIn(view.State, view.Facts)
	for i, h := range hosts {
		if report[i].OK {
			report[i] = renderCheck(h.Name, h, names.claim(h.Checked))
		}
	}
	return apiv1.HostsReport{Hosts: report}, err
}
