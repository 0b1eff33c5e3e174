package api

import (
	"cmp"
	"context"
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

func (a *API) editHost(ctx context.Context, in *hostInput, enrol bool) (apiv1.Change, error) {
	return repeatIfOutdated(func() (apiv1.Change, error) { return a.checkAndEditHost(ctx, in, enrol) })
}

func (a *API) checkAndEditHost(ctx context.Context, in *hostInput, enrol bool) (out apiv1.Change, err error) {
	state, given := a.cfg.Store.State(), apiv1.NamedHost{Name: in.Name, Edit: in.Body}
	old, host, err := editedHost(state, given, enrol)
	if err != nil {
		return out, err
	}
	if e := in.Body; !enrol && reflect.DeepEqual(e, apiv1.HostEdit{Labels: e.Labels, Taints: e.Taints}) {
		return a.fold(ctx, in.ChangeParams, func(d *draft) error {
			d.subject = in.Name
			return d.editHost(given, checkedHost{}, false)
		})
	}
	checker, err := newChecker(ctx, state, in.Body.Trust)
	if err != nil {
		return out, err
	}
	checked, err := checker.check(ctx, old, host, in.Body.HostKey, enrol)
	if err != nil {
		return out, err
	}
	return a.change(ctx, in.ChangeParams, func(d *draft) error {
		d.subject = in.Name
		return d.editHost(given, checked, enrol)
	})
}

// editHost makes the edit again on the latest state, and takes the rest from the check. If it fails, it has written nothing.
func (d *draft) editHost(given apiv1.NamedHost, checked checkedHost, enrol bool) error {
	_, edited, err := editedHost(*d.State, given, enrol)
	if err != nil {
		return err
	}
	if err := d.whyOutdated(edited.Name, checked); err != nil {
		return err
	}
	if checked.online {
		edited.Addr, edited.SSH, edited.Supervisor, edited.Dir = checked.Addr, checked.SSH, checked.Supervisor, checked.Dir
		edited.Addresses = checked.Addresses
	}
	checked.Host = edited
	if err := cmp.Or(d.checkNames(checked), d.checkMove(edited)); err != nil {
		return invalid(err)
	}
	d.putHost(checked)
	return nil
}

// checkMove refuses an edit that would lose track of what is on the host.
func (d *draft) checkMove(h inventory.Host) error {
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
	return nil
}

func (d *draft) putHost(h checkedHost) {
	old, _ := d.Hosts.Get(h.Name)
	if h.online && d.facts.Hosts[h.Name].State != status.HostOnline {
		if !d.ownsHosts {
			d.facts.Hosts, d.ownsHosts = maps.Clone(d.facts.Hosts), true
		}
		d.facts.Hosts[h.Name] = status.Host{State: status.HostOnline}
	}
	for _, warning := range h.Warnings {
		d.warnf("%s: %s", h.Name, warning)
	}
	if reflect.DeepEqual(old, h.Host) {
		return
	}
	d.Hosts.Put(h.Host)
	d.record(hostEvent(old, h.Host))
	if old.Addr != h.Addr || old.SSH != h.SSH {
		d.OweRekey(h.Host)
	}
	if h.repinned {
		d.shareJumpKeys(h.Host)
	}
}

// shareJumpKeys gives the keys of a host's jump hosts to the others that are reached through them.
func (d *draft) shareJumpKeys(from inventory.Host) {
	known := from.Hops()
	for other := range d.Hosts.All() {
		hops := other.Hops()
		for i := range min(len(hops), len(known)) - 1 {
			if inventory.PathOf(hops[:i+1]) == inventory.PathOf(known[:i+1]) {
				hops[i].HostKey = known[i].HostKey
			}
		}
		other.Pin(hops)
		d.Hosts.Put(other)
	}
}

func editedHost(state store.State, in apiv1.NamedHost, enrol bool) (old, host inventory.Host, err error) {
	old, err = findHost(state, in.Name)
	switch {
	case err == nil:
		host = old
	case enrol:
		host = inventory.NewHost(in.Name)
	default:
		return old, host, err
	}
	if host, err = in.Edit.Apply(host); err != nil {
		return old, host, invalid(err)
	}
	if in.Edit.Jump != nil {
		host.SSH.Jump = spellOutJump(state, host)
	}
	return old, host, nil
}

// spellOutJump puts an enrolled host's login in place of its bare name.
func spellOutJump(state store.State, h inventory.Host) string {
	first, rest, _ := strings.Cut(h.SSH.Jump, ",")
	named, enrolled := state.Hosts.Get(first)
	if !enrolled || first == h.Name {
		return h.SSH.Jump
	}
	return strings.TrimSuffix(strings.Join(list(named.Hops(), inventory.Hop.String), ",")+","+rest, ",")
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
		hops := h.Hops()
		for _, hop := range hops[:len(hops)-1] {
			message += fmt.Sprintf(", jump host %s with key %s", hop, pki.Fingerprint(hop.HostKey))
		}
	}
	return store.Event{Type: kind, Host: h.Name, Message: message}
}
