package api

import (
	"context"
	"net/http"
	"time"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/control"
	"github.com/orchd/orchd/internal/store"
)

type tokenInput struct {
	WriteParams
	Body apiv1.NewToken
}

func (in *tokenInput) request() control.TokenRequest {
	return control.TokenRequest{Name: in.Body.Name, Role: store.Role(in.Body.Role), TTL: time.Duration(in.Body.TTLSeconds) * time.Second}
}

func (a *API) routeTokens() {
	route(a, http.MethodGet, "/v1/tokens", "list-tokens", "List the tokens", a.listTokens)
	route(a, http.MethodPost, "/v1/tokens", "create-token", "Make an API token", createToken)
	route(a, http.MethodPost, "/v1/cluster/join-tokens", "create-join-token", "Make a token for orchd serve --join", createJoinToken)
	route(a, http.MethodDelete, "/v1/tokens/{name}", "revoke-token", "Revoke a token by ID or name, and list the rest", a.revokeToken)
}

func (a *API) listTokens(context.Context, call, *struct{}) ([]apiv1.Token, error) {
	return list(control.Tokens(a.cfg.Store.State(), time.Now()), renderToken), nil
}

func createToken(ctx context.Context, c call, in *tokenInput) (apiv1.IssuedToken, error) {
	issued, err := c.control.CreateToken(ctx, c.caller, in.request())
	return renderIssuedToken(issued), err
}

func createJoinToken(ctx context.Context, c call, in *tokenInput) (apiv1.IssuedToken, error) {
	issued, err := c.control.CreateJoinToken(ctx, c.caller, in.request())
	return renderIssuedToken(issued), err
}

func (a *API) revokeToken(ctx context.Context, c call, in *NamedWrite) ([]apiv1.Token, error) {
	if err := c.control.RevokeToken(ctx, c.caller, in.Name); err != nil {
		return nil, err
	}
	return a.listTokens(ctx, c, nil)
}

func renderToken(t store.Token) apiv1.Token {
	return apiv1.Token{ID: t.ID, Name: t.Name, Role: string(t.Role), Created: t.Created, Expires: t.Expires}
}

func renderIssuedToken(t control.IssuedToken) apiv1.IssuedToken {
	return apiv1.IssuedToken{Token: renderToken(t.Token), Secret: t.Secret, Servers: t.Servers, CA: t.CA}
}
