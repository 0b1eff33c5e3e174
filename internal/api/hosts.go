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

// checkedHost is a host that may have just answered.
type checkedHost struct {
	inventory.Host
	online bool
}

// checkHost logs in if the way to the host has changed, or if always is set. The write that follows must not wait on a host.
func checkHost(ctx context.Context, old, h inventory.Host, hostKey string, always bool) (checkedHost, error) {
	fingerprint, err := parseHostKey(hostKey)
	if err != nil {
		return checkedHost{}, err
	}
	if fingerprint != "" && fingerprint != pki.Fingerprint(h.SSH.HostKey) {
		h.SSH.HostKey = ""
	}
	if !always && h.Addr == old.Addr && h.SSH == old.SSH && h.Supervisor == old.Supervisor {
		return checkedHost{Host: h}, nil
	}
	if h.SSH.User != old.SSH.User || h.SSH.Root() != old.SSH.Root() {
		h.Dir = ""
	}
	if h, err = callOf(ctx).fleet.CheckHost(ctx, h, fingerprint); err != nil {
		return checkedHost{}, hostError(err)
	}
	return checkedHost{Host: h, online: true}, nil
}

func (a *API) editHost(ctx context.Context, in *hostInput, enrol bool) (out apiv1.Change, err error) {
	old, host, err := editedHost(a.cfg.Store.State(), in, enrol)
	if err != nil {
		return out, err
	}
	checked, err := checkHost(ctx, old, host, in.Body.HostKey, enrol)
	if err != nil {
		return out, err
	}
	return a.change(ctx, in.ChangeParams, func(d *draft) error {
		_, edited, err := editedHost(*d.State, in, enrol)
		if err != nil {
			return err
		}
		if checked.online {
			edited.Addr, edited.SSH, edited.Supervisor, edited.Dir = checked.Addr, checked.SSH, checked.Supervisor, checked.Dir
			edited.Addresses = checked.Addresses
		}
		d.subject = edited.Name
		if err := errors.Join(d.putHost(checkedHost{edited, checked.online}), d.checkEndpoints()); err != nil {
			return invalid(err)
		}
		return nil
	})
}

func (d *draft) putHost(h checkedHost) error {
	old, _ := d.Hosts.Get(h.Name)
	if old.Status == inventory.Offline {
		return fmt.Errorf("%s is being retired; wait until it is gone", h.Name)
	}
	if old.Supervisor != h.Supervisor || old.Dir != h.Dir {
		holdsData := len(d.Volumes.Where(func(v spec.Volume) bool { return v.Host == h.Name && v.Fate == spec.Retire })) > 0
		if old.Name != "" && (len(daemonsOn(*d.State, h.Name)) > 0 || holdsData && old.Dir != h.Dir) {
			return fmt.Errorf("%s has daemons or their data under %s in %s, so neither can change; drain it first", h.Name, old.Supervisor, old.Dir)
		}
	}
	if h.online && d.facts.Hosts[h.Name].State != status.HostOnline {
		d.facts.Hosts = maps.Clone(d.facts.Hosts)
		d.facts.Hosts[h.Name] = status.Host{State: status.HostOnline}
	}
	if !reflect.DeepEqual(old, h.Host) {
		d.Hosts.Put(h.Host)
		d.record(hostEvent(old, h.Host))
	}
	return nil
}

// checkEndpoints refuses two names for one machine, as far as addresses show that.
func (d *draft) checkEndpoints() error {
	names := map[string]string{}
	for h := range d.Hosts.All() {
		endpoint := strings.ToLower(h.Endpoint())
		if other, taken := names[endpoint]; taken {
			return fmt.Errorf("%s would be enrolled twice, as %s and %s", h.Endpoint(), other, h.Name)
		}
		names[endpoint] = h.Name
	}
	return nil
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
	setIfGiven(&host.SSH.NoSudo, edit.NoSudo)
	if host.SSH.Root() != old.SSH.Root() {
		host.Supervisor = ""
	}
	setIfGiven((*string)(&host.Supervisor), edit.Supervisor)
	var labelErr, taintErr error
	host.Labels, labelErr = host.Labels.Edit(edit.Labels)
	host.Taints, taintErr = inventory.EditTaints(host.Taints, edit.Taints)
	if err := errors.Join(host.Validate(), labelErr, taintErr); err != nil {
		return old, host, invalid(err)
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
