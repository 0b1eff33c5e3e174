package api

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/pki"
	"github.com/orchd/orchd/internal/store"
)

// operation is what the gateway knows of a route.
type operation struct {
	id   string
	role store.Role
}

// roleFor returns the least role that may call a route.
func roleFor(method, path string) store.Role {
	switch {
	case path == joinPath:
		return store.RoleJoin
	case strings.HasPrefix(path, "/v1/tokens") || strings.HasPrefix(path, clusterPath+"/"):
		return store.RoleAdmin
	case method == http.MethodGet || path == linksPath || path == sessionsPath:
		return store.RoleViewer
	case strings.HasPrefix(path, "/v1/ssh/"):
		return store.RoleAdmin
	}
	return store.RoleOperator
}

// call is what handlers know of the request beyond its parameters.
type call struct {
	// actor names the caller in events, and token is the ID of its token.
	actor, token string
	role         store.Role
	// pass is set if the caller has that in place of the token itself.
	pass pass
	// trusted callers hold a server's certificate or came through its socket.
	trusted bool
	// action and line are the operation's ID and the request's method and URL.
	action, line string
	// request identifies a write across retries; it is empty without an idempotency key.
	request string
	key     string
	retried bool
	// fleet is nil only for the routes that answer without a leader.
	fleet Fleet
}

type callKey struct{}

func callOf(ctx context.Context) call {
	c, _ := ctx.Value(callKey{}).(call)
	return c
}

func isTrusted(r *http.Request) bool {
	_, local := r.Context().Value(http.LocalAddrContextKey).(*net.UnixAddr)
	return local || pki.IsPeer(r.TLS)
}

// authorize goes by the route that the mux will choose, however the path is spelt.
func (a *API) authorize(r *http.Request) (call, huma.StatusError) {
	_, pattern := a.mux.Handler(r)
	op, known := a.operations[pattern]
	if !known {
		op.role = store.RoleViewer // the API's description, or no route at all
	}
	c := call{
		trusted: isTrusted(r), action: op.id, line: r.Method + " " + strings.TrimSuffix(r.URL.RequestURI(), "?"),
		key: r.Header.Get(apiv1.IdempotencyHeader), retried: r.Header.Get(apiv1.RetryHeader) != "",
	}
	state := a.cfg.Store.State()
	switch {
	case pki.IsPeer(r.TLS):
		name := r.TLS.PeerCertificates[0].Subject.CommonName
		if _, admitted := state.Servers.Get(name); !admitted {
			return c, huma.Error403Forbidden("the cluster has no server " + name)
		}
		c.actor, c.role = "the administrator of "+name, store.RoleAdmin
	case c.trusted:
		c.actor, c.role = "the administrator of "+a.cfg.Name, store.RoleAdmin
	case passIn(r) != "":
		p, err := a.admitPass(state, r, op.role, time.Now())
		if err != nil {
			return c, err
		}
		c.actor, c.token, c.pass = "a browser with token "+p.token, p.token, p
		c.role = store.RoleViewer
	default:
		token, err := findToken(state, r, op.role)
		if err != nil {
			return c, err
		}
		c.actor, c.token = "token "+cmp.Or(token.Name, token.ID), token.ID
		c.role = token.Role
	}
	if c.key != "" {
		c.request = pki.Hash(strings.Join([]string{cmp.Or(c.token, "local"), c.key, r.Method, r.URL.RequestURI()}, "\n"))
	}
	return c, nil
}

func findToken(state store.State, r *http.Request, needs store.Role) (store.Token, huma.StatusError) {
	scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	token, known := state.Tokens.Get(pki.Hash(secret))
	switch {
	case !strings.EqualFold(scheme, "Bearer") || secret == "":
		return token, huma.Error401Unauthorized("a token is needed: make one on a server with orchctl token create")
	case !known:
		return token, huma.Error401Unauthorized("the token is unknown, expired or revoked")
	case token.Expired(time.Now()):
		return token, huma.Error401Unauthorized("the token expired at " + token.Expires.Format(time.RFC3339))
	case (token.Role == store.RoleJoin) != (needs == store.RoleJoin):
		return token, huma.Error401Unauthorized(fmt.Sprintf("a token with role %s is not good for this", token.Role))
	case !token.Role.Includes(needs):
		return token, huma.Error403Forbidden(fmt.Sprintf("this needs role %s, and token %s has role %s", needs, cmp.Or(token.Name, token.ID), token.Role))
	}
	return token, nil
}
