package server

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/tls"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/orchd/orchd/internal/client"
	"github.com/orchd/orchd/internal/control"
	"github.com/orchd/orchd/internal/pki"
	"github.com/orchd/orchd/internal/store"
)

// Keys are always brought to a server, at its address in Raft. No request fetches them, but for a join.
//
//	GET   asks whether the server has settled on the state's keys
//	POST  offers it the keys of a rotation; the answer is the pin of its new own key
//	PUT   delivers keys that it has missed, with its ticket in place of a certificate

const (
	peerKeysPath = "/peer/keys"
	ticketHeader = "Orchd-Ticket"
	// settledAnswer is the answer to a GET, or else that is empty.
	settledAnswer = "settled"
	maxKeysBody   = 16 << 10
	// offerTimeout allows for the server's writes to its disk.
	offerTimeout = 15 * time.Second
)

// couriers implements control.Couriers.
type couriers struct{ *Server }

func (c couriers) Ask(ctx context.Context, server store.Member) (control.KeyReport, error) {
	if server.Name == c.id.Name {
		// So a rotation is in force on the leader by the time that its caller hears of it.
		if err := c.adoptCommittedKeys(); err != nil {
			return control.KeyReport{}, err
		}
		own, err := c.ownKey()
		return control.KeyReport{Own: own, Settled: c.hasSettled()}, err
	}
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	answer, peer, err := c.call(ctx, http.MethodGet, server, nil)
	return control.KeyReport{Own: store.OwnKey{Pin: peer.Key, Serial: peer.Serial}, Settled: answer == settledAnswer}, err
}

func (c couriers) Offer(ctx context.Context, server store.Member, keys pki.Keys) (ownPin string, err error) {
	if server.Name == c.id.Name {
		return c.takeOffer(keys)
	}
	ctx, cancel := context.WithTimeout(ctx, offerTimeout)
	defer cancel()
	ownPin, _, err = c.call(ctx, http.MethodPost, server, keys.Encode())
	return ownPin, err
}

// call also returns who has answered.
func (c couriers) call(ctx context.Context, method string, server store.Member, body []byte) (answer string, _ pki.Peer, err error) {
	state := c.store.State()
	answered := make(chan pki.Peer, 1)
	config := c.certs.CheckedPeerTLS(func(peer pki.Peer) error {
		if err := checkRecipient(state, server, peer); err != nil {
			return err
		}
		select {
		case answered <- peer:
		default:
		}
		return nil
	})
	if answer, err = sendKeyRequest(ctx, config, method, server.Address, nil, body); err != nil {
		return "", pki.Peer{}, err
	}
	return answer, <-answered, nil
}

// checkRecipient refuses a peer unless it is the server, with the state's CA and any own key that is on record.
func checkRecipient(state store.State, server store.Member, peer pki.Peer) error {
	switch {
	case peer.Name == server.Name && !state.Cluster.Keys.Signed(peer):
		// The handshake has verified the certificate, and a server trusts a second CA only during a rotation.
		return fmt.Errorf("the servers are switching to the keys of another rotation; try again when orchctl cluster keys shows %s as current", server.Name)
	case peer.Name != server.Name || !state.Knows(peer):
		return fmt.Errorf("what answers at %s does not have the keys of server %s", server.Address, server.Name)
	}
	return nil
}

// deliver sends the keys only to a holder of the own key that the server had before it went down.
func (s *Server) deliver(server store.Server, address string, keys pki.Keys) error {
	ticket, err := server.OpenTicket(keys.Sealing)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(s.running, offerTimeout)
	defer cancel()
	_, err = sendKeyRequest(ctx, pki.ServerKeyTLS(server.Own.Pin), http.MethodPut, address, ticket, keys.Encode())
	return err
}

// sendKeyRequest makes a connection of its own, so that config has judged the other end.
func sendKeyRequest(ctx context.Context, config *tls.Config, method, address string, ticket, body []byte) (string, error) {
	req, err := http.NewRequestWithContext(ctx, method, "https://"+address+peerKeysPath, bytes.NewReader(body))
	if err != nil {
		return "", err
	}
	req.Header.Set(ticketHeader, hex.EncodeToString(ticket))
	transport := client.NewTransport(config)
	transport.DisableKeepAlives, transport.ForceAttemptHTTP2, transport.HTTP2 = true, false, nil
	resp, err := transport.RoundTrip(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	answer, err := io.ReadAll(io.LimitReader(resp.Body, maxKeysBody))
	if err == nil && resp.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %.200s", resp.Status, strings.TrimSpace(string(answer)))
	}
	return string(answer), err
}

// ownKey is this server's for the current keys.
func (s *Server) ownKey() (store.OwnKey, error) {
	current := s.keys.now().current
	pin, err := current.OwnPin()
	return store.OwnKey{Pin: pin, Serial: current.CA.Serial()}, err
}

func (s *Server) hasSettled() bool {
	held := s.keys.now()
	return len(held.former) == 0 && held.current.CA.Serial() == s.store.State().Cluster.Keys.Serial
}

// withKeys answers other servers about this one's keys, whoever leads.
func (s *Server) withKeys(api http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != peerKeysPath {
			api.ServeHTTP(w, r)
			return
		}
		_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(headerTimeout)) // both versions of HTTP have deadlines
		answer, err := s.answerAboutKeys(r)
		switch {
		case errors.Is(err, errNotACourier):
			http.Error(w, err.Error(), http.StatusForbidden)
		case err != nil:
			http.Error(w, err.Error(), http.StatusConflict)
		default:
			w.Header().Set("Content-Type", "text/plain")
			_, _ = io.WriteString(w, answer) // the peer may have gone
		}
	})
}

var errNotACourier = errors.New("this is for the cluster's servers, and keys come only from its leader")

func (s *Server) answerAboutKeys(r *http.Request) (string, error) {
	var take func(pki.Keys) (string, error)
	switch {
	case r.Method == http.MethodGet && pki.IsPeer(r.TLS):
		// Who this server is to the caller depends on the CA that it was asked for, which may be one that it is yet to use.
		if s.hasSettled() && s.keys.now().current.CA.Pin() == pki.PeerOf(r.TLS).CA {
			return settledAnswer, nil
		}
		return "", nil
	case r.Method == http.MethodPost && pki.IsPeer(r.TLS) && s.isLeader(pki.PeerOf(r.TLS)):
		take = s.takeOffer
	case r.Method == http.MethodPut && s.expectsDelivery(r.Header.Get(ticketHeader)):
		take = s.takeDelivery
	default:
		return "", errNotACourier
	}
	body, err := io.ReadAll(io.LimitReader(r.Body, maxKeysBody))
	if err != nil {
		return "", err
	}
	keys, err := pki.ParseKeys(body)
	if err != nil {
		return "", err
	}
	return take(keys)
}

func (s *Server) isLeader(peer pki.Peer) bool {
	return peer.Name == s.store.Leader().Name && s.store.State().Knows(peer)
}

// expectsDelivery holds only for a server with no leader: one that has a leader has missed nothing.
func (s *Server) expectsDelivery(ticket string) bool {
	shown, err := hex.DecodeString(ticket)
	return err == nil && s.store.Leader().Name == "" && slices.ContainsFunc(s.keys.now().usable(), func(c pki.Credentials) bool {
		return hmac.Equal(shown, store.Server{Instance: s.id.Instance}.TicketFor(c.Sealing))
	})
}

func (s *Server) takeOffer(keys pki.Keys) (ownPin string, err error) {
	taken, err := s.keys.take(keys)
	if err != nil {
		return "", err
	}
	return taken.OwnPin()
}

// takeDelivery switches at once: the rotation has committed, and this server hears of that only under the new CA.
func (s *Server) takeDelivery(keys pki.Keys) (string, error) {
	taken, err := s.keys.take(keys)
	if err != nil {
		return "", err
	}
	return "", s.adopt(taken)
}
