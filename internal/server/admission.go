package server

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/orchd/orchd/internal/localsock"
	"github.com/orchd/orchd/internal/pki"
	"github.com/orchd/orchd/internal/store"
)

const (
	// peerPrefix begins the paths that are for other servers alone.
	peerPrefix  = "/peer/"
	reviewEvery = time.Second
	// answerGrace lets a refused server have the answers that it is owed, such as that to its own removal. It gets no others meanwhile.
	answerGrace = 5 * time.Second
)

// admission decides which holders of a certificate are this server's peers, and closes the connections of those that no longer are.
type admission struct {
	certs *pki.Identity
	store *store.Store

	mu    sync.Mutex
	conns map[net.Conn]*peerConn
	// lastKey has, by name, the own key that was last admitted.
	lastKey map[string]string
}

type peerConn struct {
	peer pki.Peer
	// grace is how long it stays open after refusedAt.
	grace     time.Duration
	refusedAt time.Time
}

func newAdmission(certs *pki.Identity, st *store.Store) *admission {
	return &admission{certs: certs, store: st, conns: map[net.Conn]*peerConn{}, lastKey: map[string]string{}}
}

// admits is called with mu held. A server with no leader may be far behind, and has to
// hear from a leader that it does not know yet. So it refuses only whom it knows to be out.
func (a *admission) admits(peer pki.Peer) bool {
	state, leader := a.store.State(), a.store.Leader().Name
	switch {
	case !a.certs.Trusts(peer) || peer.Serial < state.Cluster.Keys.Serial || a.store.Stale().Revoked(peer):
		return false
	case state.Knows(peer) || leader == "":
		a.lastKey[peer.Name] = peer.Key
		return true
	}
	return peer.Name == leader && a.lastKey[leader] == peer.Key
}

// track reports whether the peer is admitted, and keeps its connection under review.
func (a *admission) track(conn net.Conn, peer pki.Peer, grace time.Duration) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.conns[conn] == nil {
		a.conns[conn] = &peerConn{peer: peer, grace: grace}
	}
	return a.admits(peer)
}

// noteState is an http.Server's ConnState.
func (a *admission) noteState(conn net.Conn, state http.ConnState) {
	if state == http.StateClosed || state == http.StateHijacked {
		a.mu.Lock()
		defer a.mu.Unlock()
		delete(a.conns, conn)
	}
}

type connKey struct{}

// rememberConn is an http.Server's ConnContext.
func rememberConn(ctx context.Context, conn net.Conn) context.Context {
	return context.WithValue(localsock.WithUser(ctx, conn), connKey{}, conn)
}

// guard keeps a server that is not admitted from the peers' paths. The API judges its own callers, and tells them why.
func (a *admission) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		conn, _ := r.Context().Value(connKey{}).(net.Conn)
		if pki.IsPeer(r.TLS) && !a.track(conn, pki.PeerOf(r.TLS), answerGrace) && strings.HasPrefix(r.URL.Path, peerPrefix) {
			http.Error(w, "the cluster has no server with this certificate", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// admitsToRaft is guard for a connection that has chosen Raft's protocol.
func (a *admission) admitsToRaft(conn *tls.Conn) bool {
	state := conn.ConnectionState()
	return pki.IsPeer(&state) && a.track(conn, pki.PeerOf(&state), 0)
}

// review closes the connections of servers that have been removed, or whose CA has been replaced.
func (a *admission) review() {
	a.mu.Lock()
	defer a.mu.Unlock()
	for conn, open := range a.conns {
		switch {
		case a.admits(open.peer):
			open.refusedAt = time.Time{}
			continue
		case open.refusedAt.IsZero():
			open.refusedAt = time.Now()
		}
		if secure, ok := conn.(*tls.Conn); ok && time.Since(open.refusedAt) >= open.grace {
			secure.NetConn().Close() // TLS's own farewell could block
			delete(a.conns, conn)
		}
	}
}

// run reviews after each write, and in between for changes of leader, until ctx ends.
func (a *admission) run(ctx context.Context) {
	tick := time.NewTicker(reviewEvery)
	defer tick.Stop()
	for {
		_, changed := a.store.Watch()
		a.review()
		select {
		case <-ctx.Done():
			return
		case <-changed:
		case <-tick.C:
		}
	}
}
