package server

import (
	"context"
	"slices"
	"time"

	"github.com/orchd/orchd/internal/pki"
	"github.com/orchd/orchd/internal/store"
)

const (
	// keyRetry is how soon a step of a rotation is tried again, and a server that is down asked again.
	keyRetry = time.Second
	// ownKeyWait bounds how long a new server waits for the leader to record its own key.
	ownKeyWait = 10 * time.Second
)

// followRotations takes this server through its part of each rotation. Every step follows from
// the state and the keyring alone, so a server that was stopped at any of them goes on from there.
func (s *Server) followRotations() {
	var warned string
	for {
		state, stateChanged := s.store.Watch()
		held, keysChanged := s.keys.watch()
		var retry <-chan time.Time
		if err := s.stepRotation(state.Cluster.Keys, held); err != nil && s.running.Err() == nil {
			stateChanged, retry = nil, time.After(keyRetry)
			if err.Error() != warned {
				warned = err.Error()
				s.log.Warn("cannot finish the rotation of the keys", "error", err)
			}
		}
		select {
		case <-s.running.Done():
			return
		case <-stateChanged:
		case <-keysChanged:
		case <-retry:
		}
	}
}

func (s *Server) stepRotation(committed store.Keys, held heldKeys) error {
	if len(held.former) == 0 || committed.ID != held.current.Sealing.ID() {
		return s.adoptCommittedKeys()
	}
	if err := s.store.Scrub(); err != nil {
		return err
	}
	if err := s.keys.forgetBefore(committed.Serial); err != nil {
		return err
	}
	s.log.Info("deleted the former keys, and the log and snapshots that were sealed with them", "key", committed.ID)
	return nil
}

// adoptCommittedKeys switches to the state's keys, if they are among the offered ones.
func (s *Server) adoptCommittedKeys() error {
	for _, offered := range s.keys.now().offered {
		if offered.Sealing.ID() == s.store.State().Cluster.Keys.ID {
			return s.adopt(offered)
		}
	}
	return nil
}

// adopt switches to the keys, and ends the connections that were made under the old CA.
func (s *Server) adopt(next pki.Credentials) error {
	s.adopting.Lock()
	defer s.adopting.Unlock()
	if s.keys.now().current.Sealing == next.Sealing {
		return nil
	}
	if err := s.keys.adopt(next); err != nil {
		return err
	}
	s.network.Redial(s.certs.PeerTLS())
	s.peers.renew()
	s.admission.review()
	s.log.Info("using new keys", "key", next.Sealing.ID(), "ca", next.CA.Pin())
	return nil
}

// awaitKeys holds back a leader that has a rotation in its log and was not given the keys. It reports whether it has them.
func (s *Server) awaitKeys(term context.Context) bool {
	for {
		_, changed := s.keys.watch()
		if _, err := s.store.State().Cluster.SealingKey(s.keys); err == nil {
			return true
		}
		select {
		case <-term.Done():
			return false
		case <-changed:
		}
	}
}

// recordOwnKeys keeps each server's own key on record, until the term ends.
func (s *Server) recordOwnKeys(term context.Context) {
	for {
		_, changed := s.store.Watch()
		var retry <-chan time.Time
		if left, err := s.control.RecordOwnKeys(term); left || err != nil {
			changed, retry = nil, time.After(keyRetry)
		}
		select {
		case <-term.Done():
			return
		case <-changed:
		case <-retry:
		}
	}
}

// awaitOwnKey gives the leader time to record a new server's own key, so that a join which has ended has that too.
func (s *Server) awaitOwnKey(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, ownKeyWait)
	defer cancel()
	for ctx.Err() == nil {
		state, changed := s.store.Watch()
		if own, _ := state.Servers.Get(s.id.Name); state.Format() == 1 || state.HasCurrentKey(own) {
			return
		}
		select {
		case <-ctx.Done():
		case <-changed:
		}
	}
}

// supplyAwaited brings the keys to the servers that have missed a rotation. Every server
// does so, and not only the leader, since there may be no quorum without them.
func (s *Server) supplyAwaited() {
	for {
		state, changed := s.store.Watch()
		var retry <-chan time.Time
		for _, server := range state.Servers.Where(store.Server.Awaited) {
			changed, retry = nil, time.After(keyRetry)
			// Raft's list knows of a removal even while a restarted server's state is still behind.
			members := s.store.Members()
			i := slices.IndexFunc(members, func(m store.Member) bool { return m.Name == server.Name })
			if keys := s.keys.now().current.Keys; i >= 0 && server.Name != s.id.Name && keys.Sealing.ID() == state.Cluster.Keys.ID {
				if err := s.deliver(server, members[i].Address, keys); err != nil {
					s.log.Debug("cannot bring the keys to a server", "server", server.Name, "error", err)
				}
			}
		}
		select {
		case <-s.running.Done():
			return
		case <-changed:
		case <-retry:
		}
	}
}
