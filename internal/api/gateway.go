package api

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/pki"
	"github.com/orchd/orchd/internal/store"
)

const (
	healthPath  = "/v1/health"
	clusterPath = "/v1/cluster"
	joinPath    = "/v1/cluster/join"
	// forwardedHeader stops two servers that each take the other for the leader from passing a request in circles.
	forwardedHeader = "Orchd-Forwarded"
	// A request waits leaderWait for an election to end.
	leaderWait = 1500 * time.Millisecond
	leaderPoll = 50 * time.Millisecond
)

var errNoLeader = errors.New("there is no leader: a majority of the servers must be up and able to reach each other")

// call is what handlers know of the request beyond its parameters.
type call struct {
	// actor names the caller in events.
	actor string
	// trusted callers hold a server's certificate or came through its socket.
	trusted bool
	// request identifies a write across retries; it is empty without an idempotency key.
	request string
	key     string
	// fleet is nil only for the routes that answer without a leader.
	fleet Fleet
}

type callKey struct{}

func callOf(ctx context.Context) call {
	c, _ := ctx.Value(callKey{}).(call)
	return c
}

func (a *API) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == healthPath {
		a.mux.ServeHTTP(w, r)
		return
	}
	fleet, leader := a.awaitLeader(r.Context())
	if fleet == nil && leader.Name != "" && r.Header.Get(forwardedHeader) == "" {
		a.forward(w, r, leader)
		return
	}
	// Without a leader a server may not have seen a token yet, so it cannot call one wrong.
	c, err := a.authenticate(r)
	switch {
	case fleet == nil && (err != nil || r.URL.Path != clusterPath):
		writeProblem(w, http.StatusServiceUnavailable, errNoLeader)
	case err != nil:
		w.Header().Set("WWW-Authenticate", "Bearer")
		writeProblem(w, http.StatusUnauthorized, err)
	default:
		c.fleet = fleet
		a.mux.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), callKey{}, c)))
	}
}

// awaitLeader returns the fleet if this server leads, or else the server that does, or neither.
func (a *API) awaitLeader(ctx context.Context) (Fleet, store.Member) {
	ctx, cancel := context.WithTimeout(ctx, leaderWait)
	defer cancel()
	for {
		if fleet := a.cfg.Fleet(); fleet != nil && a.cfg.Store.VerifyLeader() == nil {
			return fleet, store.Member{}
		}
		if leader := a.cfg.Store.Leader(); leader.Name != "" && leader.Name != a.cfg.Name {
			return nil, leader
		}
		select {
		case <-ctx.Done():
			return nil, store.Member{}
		case <-time.After(leaderPoll):
		}
	}
}

// forward lends this server's certificate only to callers that are trusted already.
// Anyone else's token is for the leader to check.
func (a *API) forward(w http.ResponseWriter, r *http.Request, leader store.Member) {
	proxy := httputil.ReverseProxy{
		Transport: a.cfg.Peers.Transport(isTrusted(r)),
		Rewrite: func(p *httputil.ProxyRequest) {
			p.SetURL(&url.URL{Scheme: "https", Host: leader.Address})
			p.Out.Header.Set(forwardedHeader, a.cfg.Name)
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			writeProblem(w, http.StatusServiceUnavailable, fmt.Errorf("the leader, %s, does not answer: %w", leader.Name, err))
		},
	}
	proxy.ServeHTTP(w, r)
}

func isTrusted(r *http.Request) bool {
	_, local := r.Context().Value(http.LocalAddrContextKey).(*net.UnixAddr)
	return local || pki.IsPeer(r.TLS)
}

func (a *API) authenticate(r *http.Request) (call, error) {
	c := call{trusted: isTrusted(r), key: r.Header.Get(apiv1.IdempotencyHeader)}
	identity := "local"
	switch {
	case pki.IsPeer(r.TLS):
		c.actor = "the administrator of " + r.TLS.PeerCertificates[0].Subject.CommonName
	case c.trusted:
		c.actor = "the administrator of " + a.cfg.Name
	default:
		token, err := a.findToken(r)
		if err != nil {
			return c, err
		}
		c.actor, identity = "token "+cmp.Or(token.Name, token.ID), token.ID
	}
	if c.key != "" {
		c.request = pki.Hash(strings.Join([]string{identity, c.key, r.Method, r.URL.RequestURI()}, "\n"))
	}
	return c, nil
}

func (a *API) findToken(r *http.Request) (store.Token, error) {
	scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	token, known := a.cfg.Store.State().Tokens.Get(pki.Hash(secret))
	switch {
	case !strings.EqualFold(scheme, "Bearer") || secret == "":
		return token, errors.New("a token is needed: make one on a server with orchctl token create")
	case !known:
		return token, errors.New("the token is unknown, expired or revoked")
	case token.Expired(time.Now()):
		return token, fmt.Errorf("the token expired at %s", token.Expires.Format(time.RFC3339))
	case (token.Role == store.RoleJoin) != (r.URL.Path == joinPath):
		return token, fmt.Errorf("a token with role %s is not good for this", token.Role)
	}
	return token, nil
}

func writeProblem(w http.ResponseWriter, code int, err error) {
	w.Header().Set("Content-Type", "application/problem+json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(huma.NewError(code, err.Error())) // the client may have gone
}
