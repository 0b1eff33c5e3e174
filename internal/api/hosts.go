package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strings"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/pki"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
)

// NameParam is the name in a route's path.
type NameParam struct {
	Name string `path:"name" maxLength:"300"`
}

type hostInput struct {
	NameParam
	ChangeParams
	Body apiv1.HostEdit
}

type deleteInput struct {
	NameParam
	ChangeParams
}

func (a *API) routeHosts() {
	const one = "/v1/hosts/{name}"
	route(a, http.MethodGet, "/v1/hosts", "list-hosts", "List the hosts", listHosts)
	route(a, http.MethodGet, one, "get-host", "Show a host", getHost)
	route(a, http.MethodPut, one, "add-host", "Check a host, and enrol or change it", func(ctx context.Context, in *hostInput) (apiv1.Change, error) {
		return a.editHost(ctx, in, true)
	})
	route(a, http.MethodPatch, one, "edit-host", "Change an enrolled host", func(ctx context.Context, in *hostInput) (apiv1.Change, error) {
		return a.editHost(ctx, in, false)
	})
	route(a, http.MethodDelete, one, "remove-host", "Forget a host that has no daemons", a.removeHost)
}

func listHosts(ctx context.Context, _ *struct{}) ([]apiv1.Host, error) {
	view, err := callOf(ctx).fleet.View(ctx)
	if err != nil {
		return nil, err
	}
	return renderHosts(view, slices.Collect(view.State.Hosts.All())), nil
}

func getHost(ctx context.Context, in *NameParam) (apiv1.Host, error) {
	view, err := callOf(ctx).fleet.View(ctx)
	if err != nil {
		return apiv1.Host{}, err
	}
	host, err := findHost(view.State, in.Name)
	if err != nil {
		return apiv1.Host{}, err
	}
	return renderHosts(view, []inventory.Host{host})[0], nil
}

func findHost(state store.State, name string) (inventory.Host, error) {
	host, ok := state.Hosts.Get(name)
	if !ok {
		return host, unknown("host", name, state.Hosts.Keys())
	}
	return host, nil
}

func (a *API) editHost(ctx context.Context, in *hostInput, enrol bool) (out apiv1.Change, err error) {
	fingerprint, err := parseHostKey(in.Body.HostKey)
	if err != nil {
		return out, err
	}
	old, host, err := editedHost(a.cfg.Store.State(), in, enrol)
	if err != nil {
		return out, err
	}
	if fingerprint != "" && fingerprint != pki.Fingerprint(host.SSH.HostKey) {
		host.SSH.HostKey = ""
	}
	// The login is tried before the write, which must not wait on a host.
	checked := enrol || host.Addr != old.Addr || host.SSH != old.SSH
	if checked {
		if host, err = callOf(ctx).fleet.CheckHost(ctx, host, fingerprint); err != nil {
			return out, hostError(err)
		}
	}
	return a.change(ctx, in.ChangeParams, func(d *draft) error {
		old, edited, err := editedHost(*d.State, in, enrol)
		if err != nil {
			return err
		}
		if checked {
			edited.Addr, edited.SSH = host.Addr, host.SSH
			d.facts.Hosts = maps.Clone(d.facts.Hosts)
			d.facts.Hosts[host.Name] = status.Host{State: status.HostOnline, Lacks: d.facts.Hosts[host.Name].Lacks}
		}
		d.subject = edited.Name
		if !reflect.DeepEqual(old, edited) {
			d.Hosts.Put(edited)
			d.record(hostEvent(old, edited))
		}
		return nil
	})
}

// editedHost returns the stored host, which is zero for a new one, and what the edit makes of it.
func editedHost(state store.State, in *hostInput, enrol bool) (old, host inventory.Host, err error) {
	old, err = findHost(state, in.Name)
	switch {
	case err == nil:
		host = old
	case enrol:
		host = inventory.NewHost(in.Name)
	default:
		return old, host, err
	}
	edit := in.Body
	setIfGiven(&host.Addr, edit.Addr)
	setIfGiven(&host.Rack, edit.Rack)
	setIfGiven(&host.Datacenter, edit.Datacenter)
	setIfGiven(&host.SSH.User, edit.User)
	setIfGiven(&host.SSH.Port, edit.Port)
	var labelErr, taintErr error
	host.Labels, labelErr = host.Labels.Edit(edit.Labels)
	host.Taints, taintErr = inventory.EditTaints(host.Taints, edit.Taints)
	if err := errors.Join(host.Validate(), labelErr, taintErr); err != nil {
		return old, host, invalid(err)
	}
	for other := range state.Hosts.All() {
		if other.Name != host.Name && strings.EqualFold(other.Endpoint(), host.Endpoint()) {
			return old, host, invalidf("%s is enrolled already, as %s", host.Endpoint(), other.Name)
		}
	}
	return old, host, nil
}

func setIfGiven[T any](field, value *T) {
	if value != nil {
		*field = *value
	}
}

// parseHostKey returns the fingerprint of a key given as one, or as a public key.
func parseHostKey(text string) (string, error) {
	text = strings.TrimSpace(text)
	if text == "" || strings.HasPrefix(text, "SHA256:") {
		return strings.TrimRight(text, "="), nil
	}
	if fingerprint := pki.Fingerprint(text); fingerprint != "" {
		return fingerprint, nil
	}
	return "", invalidf("host key %q is neither a SHA256: fingerprint nor a public key", text)
}

func hostEvent(old, h inventory.Host) store.Event {
	kind := "HostChanged"
	if old.Name == "" {
		kind = "HostAdded"
	}
	message := fmt.Sprintf("rack %s, labels %v, taints %v", cmp.Or(h.Rack, inventory.DefaultRack), h.Labels.Strings(), h.Taints)
	if old.Addr != h.Addr || old.SSH != h.SSH {
		message += fmt.Sprintf(", login %s@%s, host key %s", h.SSH.User, h.Endpoint(), pki.Fingerprint(h.SSH.HostKey))
	}
	return store.Event{Type: kind, Host: h.Name, Message: message}
}

func (a *API) removeHost(ctx context.Context, in *deleteInput) (apiv1.Change, error) {
	return a.change(ctx, in.ChangeParams, func(d *draft) error {
		if _, err := findHost(*d.State, in.Name); err != nil {
			return err
		}
		if daemons := d.Daemons.Where(func(daemon spec.Daemon) bool { return daemon.Host == in.Name }); len(daemons) > 0 {
			names := strings.Join(list(daemons, func(daemon spec.Daemon) string { return daemon.Name }), ", ")
			return invalidf("%s still has %s; move them first with orchctl host taint %[1]s leaving:NoExecute", in.Name, names)
		}
		d.subject = in.Name
		d.Hosts.Delete(in.Name)
		d.Outages.Delete(in.Name)
		d.record(store.Event{Type: "HostRemoved", Host: in.Name, Message: "removed"})
		return nil
	})
}
