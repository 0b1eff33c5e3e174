package api

import (
	"context"
	"net/http"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/control"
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
	routeChange(a, http.MethodPut, one, "set-secret", "Store a secret", setSecret)
	routeChange(a, http.MethodDelete, one, "remove-secret", "Delete a secret that nothing uses", removeSecret)
}

func (a *API) listSecrets(context.Context, call, *struct{}) ([]apiv1.Secret, error) {
	return list(control.Secrets(a.cfg.Store.State()), func(s control.Secret) apiv1.Secret {
		s.UsedBy = notNil(s.UsedBy)
		return apiv1.Secret(s)
	}), nil
}

func setSecret(ctx context.Context, c call, in *secretInput) (control.Result, error) {
	req := control.SetSecretRequest{Name: in.Name, Value: in.Body.Value, NoRestart: in.NoRestart}
	return c.control.SetSecret(ctx, c.caller, in.options(), req)
}

func removeSecret(ctx context.Context, c call, in *secretQuery) (control.Result, error) {
	return c.control.RemoveSecret(ctx, c.caller, in.options(), in.Name)
}
