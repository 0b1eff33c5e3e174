package api

import (
	"cmp"
	"context"
	"crypto/rand"
	"net/http"
	"slices"
	"time"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/pki"
	"github.com/orchd/orchd/internal/store"
)

const joinTokenTTL = time.Hour

type tokenInput struct {
	WriteParams
	Body apiv1.NewToken
}

func (a *API) routeTokens() {
	route(a, http.MethodGet, "/v1/tokens", "list-tokens", "List the tokens", a.listTokens)
	route(a, http.MethodPost, "/v1/tokens", "create-token", "Make an API token", func(ctx context.Context, in *tokenInput) (apiv1.IssuedToken, error) {
		return a.issue(ctx, cmp.Or(store.Role(in.Body.Role), store.RoleAdmin), in.Body, 0)
	})
	route(a, http.MethodPost, "/v1/cluster/join-tokens", "create-join-token", "Make a token for orchd serve --join", a.createJoinToken)
	route(a, http.MethodDelete, "/v1/tokens/{name}", "revoke-token", "Revoke a token by ID or name, and list the rest", a.revokeToken)
}

func renderToken(t store.Token) apiv1.Token {
	return apiv1.Token{ID: t.ID, Name: t.Name, Role: string(t.Role), Created: t.Created, Expires: t.Expires}
}

func (a *API) listTokens(context.Context, *struct{}) ([]apiv1.Token, error) {
	tokens := a.cfg.Store.State().Tokens.Where(func(t store.Token) bool { return !t.Expired(time.Now()) })
	slices.SortFunc(tokens, func(a, b store.Token) int { return a.Created.Compare(b.Created) })
	return list(tokens, renderToken), nil
}

func (a *API) issue(ctx context.Context, role store.Role, in apiv1.NewToken, defaultTTL time.Duration) (out apiv1.IssuedToken, err error) {
	key := cmp.Or(callOf(ctx).key, rand.Text())
	id, err := a.write(ctx, func(d *draft) error {
		for t := range d.Tokens.All() {
			if t.Expired(d.now) {
				d.Tokens.Delete(t.Key())
			} else if in.Name != "" && t.Name == in.Name {
				return invalidf("there is a token named %s already", in.Name)
			}
		}
		token := store.Token{ID: pki.NewID(), Name: in.Name, Role: role, Created: d.now.UTC()}
		token.Hash = pki.Hash(a.cfg.Sealing.TokenSecret(token.ID, key))
		if ttl := cmp.Or(time.Duration(in.TTLSeconds)*time.Second, defaultTTL); ttl > 0 {
			token.Expires = token.Created.Add(ttl)
		}
		d.subject = token.ID
		d.Tokens.Put(token)
		d.record(store.Event{Type: "TokenCreated", Message: string(role) + " token " + cmp.Or(token.Name, token.ID)})
		return nil
	})
	if err != nil {
		return out, err
	}
	out.Secret, out.CA = a.cfg.Sealing.TokenSecret(id, key), a.cfg.CA.CertPEM
	token, _ := a.cfg.Store.State().Tokens.Get(pki.Hash(out.Secret))
	out.Token, out.Servers = renderToken(token), list(a.cfg.Store.Members(), func(m store.Member) string { return m.Address })
	return out, nil
}

func (a *API) createJoinToken(ctx context.Context, in *tokenInput) (apiv1.IssuedToken, error) {
	if in.Body.Role != "" {
		return apiv1.IssuedToken{}, invalidf("a join token takes no role")
	}
	ca, err := pki.ParseCert(a.cfg.CA.CertPEM)
	if err != nil {
		return apiv1.IssuedToken{}, err
	}
	out, err := a.issue(ctx, store.RoleJoin, in.Body, joinTokenTTL)
	out.Secret = pki.JoinToken{Servers: out.Servers, CAPin: pki.Pin(ca), Secret: out.Secret}.Encode()
	return out, err
}

func (a *API) revokeToken(ctx context.Context, in *NamedWrite) ([]apiv1.Token, error) {
	_, err := a.write(ctx, func(d *draft) error {
		found := d.Tokens.Where(func(t store.Token) bool { return t.ID == in.Name || t.Name == in.Name })
		if len(found) == 0 {
			return unknown("token", in.Name, nil)
		}
		d.subject = found[0].ID
		d.Tokens.Delete(found[0].Key())
		d.record(store.Event{Type: "TokenRevoked", Message: "token " + in.Name})
		return nil
	})
	if err != nil {
		return nil, err
	}
	return a.listTokens(ctx, nil)
}
