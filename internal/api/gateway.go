package api

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httputil"
	"net/url"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/localsock"
	"github.com/orchd/orchd/internal/store"
)

const (
	healthPath  = "/v1/health"
	clusterPath = "/v1/cluster"
	joinPath    = "/v1/cluster/join"
	// forwardedHeader stops two servers that each take the other for the leader from forwarding a request in circles.
	forwardedHeader = "Orchd-Forwarded"
	// localUserHeader names the Unix user behind a forwarded request. It counts only from a server of the cluster.
	localUserHeader = "Orchd-Local-User"
	// A request waits leaderWait for an election to end.
	leaderWait = 1500 * time.Millisecond
	leaderPoll = 20 * time.Millisecond
)

func (a *API) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	done := a.limitAnonymousBody(w, r)
	defer done()
	if answered := allowOtherPages(w, r); answered || a.serveOwn(w, r) {
		return
	}
	timeout := leaderWait
	stale := r.Method == http.MethodGet && r.URL.Query().Get("stale") == "true"
	if stale {
		timeout = 0
	}
	switch fleet, leader := a.awaitLeader(r.Context(), timeout); {
	case fleet != nil:
		if err := a.serve(w, r, fleet); err != nil {
			writeProblem(w, err.GetStatus(), err)
		}
	case leader.Name != "" && r.Header.Get(forwardedHeader) == "":
		a.forward(w, r, leader)
	case stale || needsNoLeader(r.URL.Path):
		w.Header().Set(apiv1.StaleHeader, a.cfg.Name)
		// This server may not have seen a token yet, so it cannot call one wrong.
		if err := a.stale.serve(w, r, staleFleet{store: a.cfg.Store}); err != nil {
			writeProblem(w, http.StatusServiceUnavailable, fmt.Errorf("there is no leader, and as far as %s knows, %w", a.cfg.Name, err))
		}
	default:
		a.refuseLeaderless(w, r)
	}
}

// serve returns, unwritten, why the caller may not make the request.
func (a *API) serve(w http.ResponseWriter, r *http.Request, fleet Fleet) huma.StatusError {
	c, err := a.authorize(r)
	if err != nil {
		return err
	}
	c.fleet = fleet
	c.control = a.cfg.Control.WithFleet(fleet)
	a.mux.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), callKey{}, c)))
	return nil
}

// refuseLeaderless tells an election, which is worth waiting for, from a lost majority.
func (a *API) refuseLeaderless(w http.ResponseWriter, r *http.Request) {
	voters, reached := 0, 0
	for _, s := range a.cfg.Control.ProbeServers(r.Context()) {
		if s.Voter {
			voters++
		}
		if s.Voter && s.Answers {
			reached++
		}
	}
	if 2*reached > voters || voters == 0 {
		writeProblem(w, http.StatusServiceUnavailable, errors.New("there is no leader yet: the servers are electing one"))
		return
	}
	w.Header().Set(apiv1.NoQuorumHeader, "true")
	writeProblem(w, http.StatusServiceUnavailable, fmt.Errorf("there is no leader and no quorum: %s reaches %d of the %d servers, itself included, and needs %d",
		a.cfg.Name, reached, voters, voters/2+1))
}

// awaitLeader returns the fleet if this server leads, or else the server that does, or neither.
func (a *API) awaitLeader(ctx context.Context, timeout time.Duration) (Fleet, store.Member) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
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
	if err := refusePeer(a.cfg.Store.State(), r); err != nil {
		// It has been removed, or this server is behind. Only the leader can tell which, and this status sends the caller on to it.
		writeProblem(w, http.StatusServiceUnavailable, fmt.Errorf("as far as %s knows, %w; ask the leader, %s", a.cfg.Name, err, leader.Name))
		return
	}
	ctx, cancel := context.WithCancelCause(r.Context())
	defer cancel(nil)
	// A leader that is frozen or cut off is replaced long before its connection times out.
	go func() {
		for ctx.Err() == nil {
			select {
			case <-ctx.Done():
			case <-time.After(leaderPoll):
				if now := a.successorOf(leader); now != "" {
					cancel(fmt.Errorf("%s leads now", now))
				}
			}
		}
	}()
	proxy := httputil.ReverseProxy{
		Transport: a.cfg.Peers.Transport(isTrusted(r)), ErrorLog: slog.NewLogLogger(a.cfg.Log.Handler(), slog.LevelDebug),
		Rewrite: func(p *httputil.ProxyRequest) {
			p.SetURL(&url.URL{Scheme: "https", Host: leader.Address})
			p.Out.Header.Set(forwardedHeader, a.cfg.Name)
			p.Out.Header.Set(localUserHeader, localsock.User(r.Context()))
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			if a.successorOf(leader) != "" {
				w.Header().Set(apiv1.NewLeaderHeader, "true")
			}
			writeProblem(w, http.StatusServiceUnavailable, fmt.Errorf("the leader, %s, does not answer: %w", leader.Name, err))
		},
	}
	proxy.ServeHTTP(w, r.WithContext(ctx))
}

// successorOf names the server that leads in the other's place. It is empty if this one knows of none.
func (a *API) successorOf(leader store.Member) string {
	if now := a.cfg.Store.Leader().Name; now != leader.Name {
		return now
	}
	return ""
}

func writeProblem(w http.ResponseWriter, code int, err error) {
	if code == http.StatusUnauthorized {
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	w.Header().Set("Content-Type", "application/problem+json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(huma.NewError(code, err.Error())) // the client may have gone
}
