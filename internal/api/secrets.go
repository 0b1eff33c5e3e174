package api

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/orchd/orchd/internal/api/apiv1"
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
	NoRestart bool `query:"no_restart" doc:"Leave the daemons that need a restart for the value running, as stale."`
	Body      apiv1.SecretValue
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
		daemons, used := state.DaemonsOf(svc.Name()), svc.Secrets()
		for _, r := range state.RevisionsOf(svc.Name()) {
			if r.Number == svc.Good || slices.ContainsFunc(daemons, func(d spec.Daemon) bool { return d.Revision == r.Number }) {
				used = append(used, svc.Running(r).Secrets()...)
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
		d.subject = in.Name
		if err := d.storeSecret(in.Name, in.Body.Value); err != nil {
			return invalid(err)
		}
		if !in.NoRestart {
			d.rollOutSecret(in.Name)
		} else if stale := d.startedWithOther(in.Name); len(stale) > 0 {
			d.warnf("the daemons of %s are stale until they restart, as with orchctl service restart", strings.Join(stale, ", "))
		}
		return nil
	})
}

// setSecret stores a value, and has it rolled out.
func (d *draft) setSecret(name string, value []byte) error {
	if err := d.storeSecret(name, value); err != nil {
		return err
	}
	d.rollOutSecret(name)
	return nil
}

func (d *draft) storeSecret(name string, value []byte) error {
	if len(value) == 0 || len(value) > apiv1.MaxSecret {
		return fmt.Errorf("secret %s has %d bytes, not 1 to %d", name, len(value), apiv1.MaxSecret)
	}
	if d.SetSecret(d.now, d.sealing, name, value) {
		d.record(store.Event{Type: "SecretSet", Message: name})
	}
	// The same value again waits for what the first time set going.
	d.services = append(d.services, secretUsers(*d.State)[name]...)
	for daemon := range d.Daemons.All() {
		if slices.Contains(d.facts.Daemons[daemon.ID].Secrets, name) && !slices.Contains(d.services, daemon.Service) {
			d.services = append(d.services, daemon.Service)
		}
	}
	return nil
}

// startedWithOther lists the services with a daemon that takes a restart to get the secret's value, and has none coming.
func (d *draft) startedWithOther(name string) (services []string) {
	was, _ := d.view.State.Secrets.Get(name)
	is, _ := d.Secrets.Get(name)
	for daemon := range d.Daemons.All() {
		seen := d.facts.Daemons[daemon.ID]
		svc, _ := d.Services.Get(daemon.Service)
		behind := is.Version != was.Version || seen.Outdated
		if behind && slices.Contains(seen.StartSecrets, name) && daemon.Round == svc.Round && !daemon.Going() {
			services = append(services, daemon.Service)
		}
	}
	return spec.SortedSet(services)
}

// rollOutSecret restarts those services through the gate. An unmanaged one is restarted only by an operator.
func (d *draft) rollOutSecret(name string) {
	for _, service := range d.startedWithOther(name) {
		svc, _ := d.Services.Get(service)
		if svc.Unmanaged {
			d.warnf("%s is unmanaged, so its daemons are stale until orchctl service restart %[1]s", service)
			continue
		}
		svc.Round++
		d.Services.Put(svc)
		d.record(store.Event{Type: "RestartRequested", Service: service, Message: "every daemon, for the new value of secret " + name})
	}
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
