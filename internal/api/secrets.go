package api

import (
	"context"
	"fmt"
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

func secretsOf(svc spec.Service) []string {
	if svc.Ceph.TLSSecret != "" {
		return []string{svc.Ceph.TLSSecret}
	}
	return generic.UsesOf(svc.Generic()).Secrets
}

// secretUsers lists, for each secret, the services whose daemons use it or would after a rollback.
func secretUsers(state store.State) map[string][]string {
	users := map[string][]string{}
	for svc := range state.Services.All() {
		daemons, used := state.DaemonsOf(svc.Name()), secretsOf(svc)
		for _, r := range state.RevisionsOf(svc.Name()) {
			if r.Number == svc.Good || slices.ContainsFunc(daemons, func(d spec.Daemon) bool { return d.Revision == r.Number }) {
				used = append(used, secretsOf(svc.Running(r))...)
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
	return a.change(ctx, in.ChangeParams, func(d *draft) error {
		if err := d.setSecret(in.Name, in.Body.Value); err != nil {
			return invalid(err)
		}
		d.subject = in.Name
		return nil
	})
}

func (d *draft) setSecret(name string, value []byte) error {
	if len(value) == 0 || len(value) > apiv1.MaxSecret {
		return fmt.Errorf("secret %s has %d bytes, not 1 to %d", name, len(value), apiv1.MaxSecret)
	}
	if !d.SetSecret(d.now, d.sealing, name, value) {
		return nil
	}
	d.record(store.Event{Type: "SecretSet", Message: name})
	if users := secretUsers(*d.State)[name]; len(users) > 0 {
		d.services = append(d.services, users...)
		d.warnf("the daemons of %s get the value of %s at their next restart, or where a file's on_change says so, now", strings.Join(users, ", "), name)
	}
	return nil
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
