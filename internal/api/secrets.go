package api

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/services/generic"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/store"
)

// SecretParam is a secret's name in a route's path.
type SecretParam struct {
	Name string `path:"name" pattern:"^[A-Za-z0-9_][A-Za-z0-9_.-]{0,99}$" patternDescription:"a name of at most 100 letters, digits and _.-"`
}

type secretInput struct {
	SecretParam
	ChangeParams
	Body apiv1.SecretValue
}

type secretQuery struct {
	SecretParam
	ChangeParams
}

func (a *API) routeSecrets() {
	const one = "/v1/secrets/{name}"
	route(a, http.MethodGet, "/v1/secrets", "list-secrets", "List the secrets, without their values", a.listSecrets)
	route(a, http.MethodPut, one, "set-secret", "Store a secret", a.setSecret)
	route(a, http.MethodDelete, one, "remove-secret", "Delete a secret that nothing uses", a.removeSecret)
}

// secretUsers lists, for each secret, the services whose daemons use it or would after a rollback.
func secretUsers(state store.State) map[string][]string {
	users := map[string][]string{}
	for svc := range state.Services.All() {
		daemons, used := state.DaemonsOf(svc.Name()), generic.UsesOf(svc.Generic()).Secrets
		for _, r := range state.RevisionsOf(svc.Name()) {
			if r.Number == svc.Good || slices.ContainsFunc(daemons, func(d spec.Daemon) bool { return d.Revision == r.Number }) {
				used = append(used, generic.UsesOf(r.Spec).Secrets...)
			}
		}
		for _, name := range spec.SortedSet(used) {
			users[name] = append(users[name], svc.Name())
		}
	}
	return users
}

func (a *API) listSecrets(context.Context, *struct{}) ([]apiv1.Secret, error) {
	state := a.cfg.Store.State()
	users := secretUsers(state)
	return list(slices.Collect(state.Secrets.All()), func(s store.Secret) apiv1.Secret {
		return apiv1.Secret{Name: s.Name, Version: s.Version, Updated: s.Updated, UsedBy: notNil(users[s.Name])}
	}), nil
}

func (a *API) setSecret(ctx context.Context, in *secretInput) (apiv1.Change, error) {
	if size := len(in.Body.Value); size == 0 || size > apiv1.MaxSecret {
		return apiv1.Change{}, invalidf("a secret has 1 to %d bytes, not %d", apiv1.MaxSecret, size)
	}
	return a.change(ctx, in.ChangeParams, func(d *draft) error {
		if d.subject = in.Name; !d.SetSecret(d.now, a.cfg.Sealing, in.Name, in.Body.Value) {
			return nil
		}
		d.record(store.Event{Type: "SecretSet", Message: in.Name})
		if d.services = secretUsers(*d.State)[in.Name]; len(d.services) > 0 {
			d.warnf("the daemons of %s get the value in files as their on_change says, and in env at their next restart", strings.Join(d.services, ", "))
		}
		return nil
	})
}

func (a *API) removeSecret(ctx context.Context, in *secretQuery) (apiv1.Change, error) {
	return a.change(ctx, in.ChangeParams, func(d *draft) error {
		if _, ok := d.Secrets.Get(in.Name); !ok {
			return unknown("secret", in.Name, d.Secrets.Keys())
		}
		if users := secretUsers(*d.State)[in.Name]; len(users) > 0 {
			return invalidf("secret %s is used by %s", in.Name, strings.Join(users, ", "))
		}
		d.subject = in.Name
		d.Secrets.Delete(in.Name)
		d.record(store.Event{Type: "SecretRemoved", Message: in.Name})
		return nil
	})
}
