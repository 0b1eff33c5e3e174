package api

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/control"
	"github.com/orchd/orchd/internal/hostapi"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/status"
)

type daemonQuery struct {
	Service string `query:"service"`
	Host    string `query:"host"`
	Type    string `query:"type" doc:"Only daemons of this service type, with their roles read afresh."`
	Refresh bool   `query:"refresh" doc:"Look at every host first."`
}

type daemonInput struct {
	NameParam
	ChangeParams
	Body apiv1.NewDaemon
}

type replaceInput struct {
	NamedChange
	Fenced    bool `query:"host_is_fenced" doc:"The operator has made sure that nothing runs on its host."`
	SkipHooks bool `query:"skip_hooks" doc:"Do not run before_remove."`
}

type restartInput struct {
	NamedChange
	AcceptDataLoss bool `query:"accept_data_loss" doc:"If its data is missing, start it on an empty folder."`
}

type logsQuery struct {
	NameParam
	Last   int       `query:"last" default:"200" minimum:"0" maximum:"10000"`
	Since  time.Time `query:"since" doc:"Leave out the lines that are known to be older, by their host's clock."`
	Cursor string    `query:"cursor" maxLength:"300" pattern:"^([0-9]+:[0-9]+|s=[a-z0-9=;]+)?$"`
}

func (a *API) routeDaemons() {
	const one = "/v1/daemons/{name}"
	route(a, http.MethodGet, "/v1/daemons", "list-daemons", "List the daemons", listDaemons)
	routeChange(a, http.MethodPost, "/v1/services/{name}/daemons", "add-daemon", "Add one daemon on a host, and raise the count", addDaemon)
	routeChange(a, http.MethodDelete, one, "remove-daemon", "Remove one daemon, and lower the count", removeDaemon)
	routeChange(a, http.MethodPost, one+"/restart", "restart-daemon", "Restart one daemon", restartDaemon)
	routeChange(a, http.MethodPost, one+"/replace", "replace-daemon", "Put a new daemon on another host in this one's place", replaceDaemon)
	routeNamed(a, http.MethodPost, one+"/stop", "stop-daemon", "Stop one daemon, and keep its place", (*control.Control).StopDaemon)
	routeNamed(a, http.MethodPost, one+"/start", "start-daemon", "Start it again", (*control.Control).StartDaemon)
	routeNamed(a, http.MethodPost, one+"/adopt", "adopt-daemon", "Give a daemon that runs with no assignment one", (*control.Control).AdoptDaemon)
	route(a, http.MethodGet, one, "get-daemon", "Show one daemon", getDaemon)
	route(a, http.MethodGet, one+"/logs", "get-logs", "Read what a daemon has printed", a.getLogs)
}

func addDaemon(ctx context.Context, c call, in *daemonInput) (control.Result, error) {
	req := control.AddDaemonRequest{Service: in.Name, Host: in.Body.Host, Name: in.Body.Name, ConfigEdit: in.Body.Ceph.ForDriver()}
	return c.control.AddDaemon(ctx, c.caller, in.options(), req)
}

func removeDaemon(ctx context.Context, c call, in *removeInput) (control.Result, error) {
	return c.control.RemoveDaemon(ctx, c.caller, in.options(), in.request())
}

func restartDaemon(ctx context.Context, c call, in *restartInput) (control.Result, error) {
	req := control.RestartDaemonRequest{Name: in.Name, AcceptDataLoss: in.AcceptDataLoss}
	return c.control.RestartDaemon(ctx, c.caller, in.options(), req)
}

func replaceDaemon(ctx context.Context, c call, in *replaceInput) (control.Result, error) {
	req := control.ReplaceDaemonRequest{Name: in.Name, HostIsFenced: in.Fenced, SkipHooks: in.SkipHooks}
	return c.control.ReplaceDaemon(ctx, c.caller, in.options(), req)
}

func getDaemon(ctx context.Context, c call, in *NameParam) (apiv1.Daemon, error) {
	view, err := c.fleet.View(ctx)
	if err != nil {
		return apiv1.Daemon{}, err
	}
	d, err := control.FindDaemon(view.State, in.Name)
	if err != nil {
		return apiv1.Daemon{}, err
	}
	return renderDaemons(nil, c, view, d.Service, []spec.Daemon{d})[0], nil
}

func listDaemons(ctx context.Context, c call, in *daemonQuery) ([]apiv1.Daemon, error) {
	view, err := in.view(ctx, c.fleet)
	if err != nil {
		return nil, err
	}
	if err := in.checkNames(view); err != nil {
		return nil, err
	}
	assignments, count := in.assignments(view)
	daemons := make([]apiv1.Daemon, 0, count)
	for _, service := range slices.Sorted(maps.Keys(assignments)) {
		daemons = renderDaemons(daemons, c, view, service, assignments[service])
	}
	for _, d := range control.ForeignDaemons(view.Facts, in.Type) {
		// One of no service could take over in any.
		if in.Host == "" && (d.Service == "" || matches(in.Service, d.Service)) {
			daemons = append(daemons, renderForeign(d))
		}
	}
	return daemons, nil
}

// assignments returns those that the query asks for, by service. Where it can, it takes the view's own lists and copies none.
func (in *daemonQuery) assignments(view *status.View) (byService map[string][]spec.Daemon, count int) {
	byService = map[string][]spec.Daemon{}
	switch {
	case in.Host != "":
		for _, d := range view.State.DaemonsOn(in.Host) {
			byService[d.Service] = append(byService[d.Service], d)
		}
	case in.Service != "":
		byService[in.Service] = view.Service(in.Service).Members
	default:
		for _, service := range view.State.ServiceNames() {
			byService[service] = view.Service(service).Members
		}
	}
	for service, daemons := range byService {
		if matches(in.Service, service) && matches(in.Type, spec.TypeOf(service)) {
			count += len(daemons)
		} else {
			delete(byService, service)
		}
	}
	return byService, count
}

// view is as fresh as the query asks for.
func (in *daemonQuery) view(ctx context.Context, fleet Fleet) (*status.View, error) {
	if in.Refresh {
		if err := fleet.ObserveAll(ctx); err != nil {
			return nil, err
		}
	}
	if in.Type != "" {
		if err := fleet.RefreshRoles(ctx, in.Type); err != nil {
			return nil, err
		}
	}
	return fleet.View(ctx)
}

// checkNames refuses a filter by an unknown host or service. Foreign daemons may have a service that orchd does not.
func (in *daemonQuery) checkNames(view *status.View) error {
	if in.Service != "" && len(view.Foreign[in.Type]) == 0 {
		if _, err := control.FindService(view.State, in.Service); err != nil {
			return err
		}
	}
	if in.Host == "" {
		return nil
	}
	_, err := control.FindHost(view.State, in.Host)
	return err
}

func (a *API) getLogs(ctx context.Context, c call, in *logsQuery) (apiv1.Logs, error) {
	state := a.cfg.Store.State()
	d, err := control.FindDaemon(state, in.Name)
	if err != nil {
		return apiv1.Logs{}, err
	}
	if !mayReadOutput(c.role, state, d) {
		return apiv1.Logs{}, errOutputIsPrivate(d.Name)
	}
	log, err := c.fleet.Logs(ctx, d, hostapi.LogQuery{Last: in.Last, Since: in.Since, Cursor: in.Cursor})
	if err != nil {
		return apiv1.Logs{}, huma.Error502BadGateway(d.Host + ": " + err.Error())
	}
	return apiv1.Logs{Lines: notNil(log.Lines), Times: list(log.Times, unlessZero), Cursor: log.Cursor}, nil
}
