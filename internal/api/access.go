package api

import (
	"cmp"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/control"
	"github.com/orchd/orchd/internal/localsock"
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
	case method == http.MethodGet || path == linksPath || path == sessionsPath || path == diffPath:
		return store.RoleViewer
	case strings.HasPrefix(path, "/v1/ssh/"):
		return store.RoleAdmin
	}
	return store.RoleOperator
}

// clusterWrites are the routes that a cluster's token may call beyond a viewer's. Package control limits what they may change.
var clusterWrites = []string{"apply", "update-service", "remove-service"}

// needs is the least role that a token has to have.
func (op operation) needs() store.Role {
	if slices.Contains(clusterWrites, op.id) {
		return store.RoleCluster
	}
	return op.role
}

func isTrusted(r *http.Request) bool {
	_, local := r.Context().Value(http.LocalAddrContextKey).(*net.UnixAddr)
	return local || pki.IsPeer(r.TLS)
}

// refusePeer returns why a caller with a server's certificate is not one of the state's servers.
func refusePeer(state store.State, r *http.Request) huma.StatusError {
	if !pki.IsPeer(r.TLS) {
		return nil
	}
	switch peer := pki.PeerOf(r.TLS); {
	case !state.Knows(peer):
		return huma.Error403Forbidden("the cluster has no server " + peer.Name + " with this certificate")
	case !state.Cluster.Keys.Signed(peer):
		// A true server is about to switch, and its caller may try again.
		return huma.Error503ServiceUnavailable("the cluster's CA is not the one of " + peer.Name + "'s certificate")
	}
	return nil
}

// authorize goes by the route that the mux will choose, however the path is spelt.
func (a *API) authorize(r *http.Request) (call, huma.StatusError) {
	_, pattern := a.mux.Handler(r)
	op, known := a.operations[pattern]
	if !known {
		op.role = store.RoleViewer // the API's description, or no route at all
	}
	c := call{caller: control.Caller{
		Trusted:        isTrusted(r),
		Action:         op.id,
		Request:        r.Method + " " + strings.TrimSuffix(r.URL.RequestURI(), "?"),
		IdempotencyKey: r.Header.Get(apiv1.IdempotencyHeader),
		Retried:        r.Header.Get(apiv1.RetryHeader) != "",
	}}
	state := a.cfg.Store.State()
	switch {
	case pki.IsPeer(r.TLS):
		if err := refusePeer(state, r); err != nil {
			return call{}, err
		}
		c.caller.Actor = administratorOf(pki.PeerOf(r.TLS).Name, r.Header.Get(localUserHeader))
		c.role = store.RoleAdmin
	case c.caller.Trusted:
		c.caller.Actor = administratorOf(a.cfg.Name, localsock.User(r.Context()))
		c.role = store.RoleAdmin
	case claimsSession(bearerOf(r)):
		s, err := a.admitSession(state, r, op.role, time.Now())
		if err != nil {
			return call{}, err
		}
		c.caller.Actor = "a browser with token " + s.token
		c.caller.Token = s.token
		c.session = s
		c.role = store.RoleViewer
	default:
		token, err := admitToken(state, r, op)
		if err != nil {
			return call{}, err
		}
		c.caller.Actor = "token " + cmp.Or(token.Name, token.ID)
		c.caller.Token = token.ID
		c.caller.Cluster = token.Cluster
		c.role = token.Role
	}
	c.caller.Receipt = receiptOf(c.caller, r)
	return c, nil
}

// administratorOf names whoever has used a server's local socket. The Unix user may be unknown.
func administratorOf(server, user string) string {
	if user == "" {
		return "the administrator of " + server
	}
	return fmt.Sprintf("the administrator of %s (user %.100s)", server, user)
}

// receiptOf ties an idempotency key to its token and URL, so that no other caller or write is answered from its receipt.
func receiptOf(caller control.Caller, r *http.Request) string {
	if caller.IdempotencyKey == "" {
		return ""
	}
	return pki.Hash(strings.Join([]string{cmp.Or(caller.Token, "local"), caller.IdempotencyKey, r.Method, r.URL.RequestURI()}, "\n"))
}

// bearerOf returns the request's token or session, or "" if it has neither.
func bearerOf(r *http.Request) string {
	scheme, credential, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return credential
}

// admitToken returns the request's token, if that is good for the route.
func admitToken(state store.State, r *http.Request, op operation) (store.Token, huma.StatusError) {
	needs := op.role
	secret := bearerOf(r)
	token, known := state.Tokens.Get(pki.Hash(secret))
	switch {
	case secret == "":
		return token, huma.Error401Unauthorized("a token is needed: make one on a server with orchctl token create")
	case !known:
		return token, huma.Error401Unauthorized("the token is unknown, expired or revoked")
	case token.Expired(time.Now()):
		return token, huma.Error401Unauthorized("the token expired at " + token.Expires.Format(time.RFC3339))
	case (token.Role == store.RoleJoin) != (needs == store.RoleJoin):
		return token, huma.Error401Unauthorized(fmt.Sprintf("a token with role %s is not good for this", token.Role))
	case !token.Role.Includes(op.needs()):
		return token, huma.Error403Forbidden(fmt.Sprintf("this needs role %s, and token %s has role %s", needs, cmp.Or(token.Name, token.ID), token.Role))
	}
	return token, nil
}
