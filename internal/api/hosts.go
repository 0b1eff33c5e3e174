package api

import (
	"context"
	"net/http"
	"slices"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/control"
	"github.com/orchd/orchd/internal/inventory"
)

type hostInput struct {
	NameParam
	ChangeParams
	Body apiv1.HostEdit
}

type hostsInput struct {
	ChangeParams
	Body apiv1.Hosts
}

func (a *API) routeHosts() {
	const one = "/v1/hosts/{name}"
	route(a, http.MethodGet, "/v1/hosts", "list-hosts", "List the hosts", listHosts)
	route(a, http.MethodGet, one, "get-host", "Show a host", getHost)
	routeChange(a, http.MethodPut, one, "add-host", "Check a host, and enrol or change it", addHost)
	routeChange(a, http.MethodPatch, one, "edit-host", "Change an enrolled host", editHost)
	routeNamed(a, http.MethodDelete, one, "remove-host", "Forget a host that has no daemons", (*control.Control).RemoveHost)
}

// hostsVerb is a method of control.Control that takes the names of hosts.
type hostsVerb func(*control.Control, context.Context, control.Caller, control.Options, []string) (control.Result, error)

func (a *API) routeHostActions() {
	const actions = "/v1/host-actions/"
	action := func(name, summary string, verb hostsVerb) {
		routeChange(a, http.MethodPost, actions+name, name, summary, func(ctx context.Context, c call, in *hostsInput) (control.Result, error) {
			return verb(c.control, ctx, c.caller, in.options(), in.Body.Hosts)
		})
	}
	action("cordon", "Give hosts no more daemons", (*control.Control).Cordon)
	action("drain", "Move the daemons off hosts", (*control.Control).Drain)
	action("uncordon", "End a cordon or a drain", (*control.Control).Uncordon)
	action("enter-maintenance", "Stop the daemons on hosts, and keep their slots", (*control.Control).EnterMaintenance)
	action("exit-maintenance", "Start them again", (*control.Control).ExitMaintenance)
	action("release", "Forget hosts, and leave their daemons running", (*control.Control).ReleaseHosts)
	routeChange(a, http.MethodPost, actions+"retire", "retire", "Give up dead hosts and their daemons", retireHosts)
}

func listHosts(ctx context.Context, c call, _ *struct{}) ([]apiv1.Host, error) {
	view, err := c.fleet.View(ctx)
	if err != nil {
		return nil, err
	}
	return renderHosts(view, slices.Collect(view.State.Hosts.All())), nil
}

func getHost(ctx context.Context, c call, in *NameParam) (apiv1.Host, error) {
	view, err := c.fleet.View(ctx)
	if err != nil {
		return apiv1.Host{}, err
	}
	host, err := control.FindHost(view.State, in.Name)
	if err != nil {
		return apiv1.Host{}, err
	}
	return renderHosts(view, []inventory.Host{host})[0], nil
}

func addHost(ctx context.Context, c call, in *hostInput) (control.Result, error) {
	return c.control.AddHost(ctx, c.caller, in.options(), parseHost(in.Name, in.Body), parseTrust(in.Body.Trust))
}

func editHost(ctx context.Context, c call, in *hostInput) (control.Result, error) {
	return c.control.EditHost(ctx, c.caller, in.options(), parseHost(in.Name, in.Body), parseTrust(in.Body.Trust))
}

func retireHosts(ctx context.Context, c call, in *hostsInput) (control.Result, error) {
	return c.control.RetireHosts(ctx, c.caller, in.options(), control.RetireRequest(in.Body))
}

func parseHost(name string, edit apiv1.HostEdit) control.HostRequest {
	return control.HostRequest{Name: name, Edit: edit.Fields(), HostKey: edit.HostKey}
}

func parseTrust(given apiv1.Trust) control.Trust {
	trust := control.Trust{JumpKeys: given.JumpKeys, Strict: given.Strict}
	for _, known := range given.Known {
		trust.Known = append(trust.Known, control.KnownHost(known))
	}
	return trust
}
