package control

import (
	"context"
	"fmt"
	"time"

	"github.com/orchd/orchd/internal/parallel"
	"github.com/orchd/orchd/internal/pki"
	"github.com/orchd/orchd/internal/store"
)

// Couriers ask a server about its keys, and bring it new ones. They deal only with
// what answers at the member's address, with the current CA and any own key that is on record.
type Couriers interface {
	Ask(ctx context.Context, server store.Member) (KeyReport, error)
	// Offer returns once the server has stored the keys, with the pin of the own key that it has made for them.
	Offer(ctx context.Context, server store.Member, keys pki.Keys) (ownPin string, err error)
}

// KeyReport is a server's word on its keys.
type KeyReport struct {
	// Own is its own key for the CA with which it has answered.
	Own store.OwnKey
	// Settled is set if it uses the state's keys, and has nothing left of earlier ones.
	Settled bool
}

// KeyState is how far a server has come with the last rotation.
type KeyState string

// The states.
const (
	// KeysCurrent is a server that uses the cluster's keys, and has nothing left of earlier ones.
	KeysCurrent KeyState = "current"
	// KeysSwitching has the keys, and has yet to use them or to delete the earlier ones.
	KeysSwitching KeyState = "switching"
	// KeysAwaited has missed a rotation, and gets the keys when it returns.
	KeysAwaited KeyState = "awaited"
	// KeysUnreachable was given the keys, and does not answer now.
	KeysUnreachable KeyState = "unreachable"
)

// ServerKeys is one server's part in KeyStatus.
type ServerKeys struct {
	store.Member
	State KeyState
}

// KeyStatus says which keys the cluster has, and which servers have them.
type KeyStatus struct {
	Serial       int
	ID           string
	CAPEM, CAPin string
	Rotated      time.Time
	Servers      []ServerKeys
}

// caOf returns the CA that goes with the state.
func (c *Control) caOf(state store.State) pki.SealedCA {
	if state.Cluster.Keys.Serial > 0 {
		return state.Cluster.Keys.CA
	}
	return c.cfg.CA
}

// keysOf returns the keys that go with the state.
func (c *Control) keysOf(state store.State) (pki.Keys, error) {
	sealing, err := state.Cluster.SealingKey(c.cfg.Sealing)
	return pki.Keys{Sealing: sealing, CA: c.caOf(state)}, err
}

// KeyStatus asks each server.
func (c *Control) KeyStatus(ctx context.Context) (KeyStatus, error) {
	state := c.cfg.Store.State()
	keys, err := c.keysOf(state)
	if err != nil {
		return KeyStatus{}, err
	}
	members := c.cfg.Store.Members()
	servers := make([]ServerKeys, len(members))
	parallel.For(len(members), func(i int) {
		server, _ := state.Servers.Get(members[i].Name)
		report, err := c.cfg.Couriers.Ask(ctx, members[i])
		servers[i].Member = members[i]
		switch {
		case err != nil && server.Awaited():
			servers[i].State = KeysAwaited
		case err != nil:
			servers[i].State = KeysUnreachable
		case report.Settled && !server.Awaited():
			servers[i].State = KeysCurrent
		default:
			servers[i].State = KeysSwitching
		}
	})
	return KeyStatus{
		Serial: state.Cluster.Keys.Serial, ID: keys.Sealing.ID(), CAPEM: keys.CA.CertPEM, CAPin: keys.CA.Pin(),
		Rotated: state.Cluster.Keys.Rotated, Servers: servers,
	}, nil
}

// RecordOwnKeys stores the own key of each server that has none on record for the current CA: a new one, one that has
// been upgraded, or one that has missed a rotation. It reports whether any is left that did not answer.
func (c *Control) RecordOwnKeys(ctx context.Context) (left bool, err error) {
	before := c.cfg.Store.State()
	if before.Format() == 1 {
		return false, nil
	}
	for _, member := range c.cfg.Store.Members() {
		asked, admitted := before.Servers.Get(member.Name)
		if !admitted || before.HasCurrentKey(asked) {
			continue
		}
		report, silent := c.cfg.Couriers.Ask(ctx, member)
		if silent != nil {
			left = true
			continue
		}
		err := c.update(ctx, func(state *store.State) error {
			server, _ := state.Servers.Get(member.Name)
			if server.Instance != asked.Instance || state.HasCurrentKey(server) || report.Own.Serial != state.Cluster.Keys.Serial {
				return nil
			}
			if server.Awaited() {
				state.Record(time.Now(), store.Event{Type: "ServerGotKeys", Message: "server " + server.Name + " is back, and has the keys that it missed"})
			}
			server.Own, server.Ticket = report.Own, nil
			state.Servers.Put(server)
			return nil
		})
		if err != nil {
			return true, err
		}
	}
	return left, nil
}

// checkRotation names what the last rotation has yet to reach.
func (dg *diagnoser) checkRotation() {
	state := dg.view.State
	keys := state.Cluster.Keys
	for _, server := range state.Servers.Where(store.Server.Awaited) {
		dg.add(Problem{
			Subject: "server " + server.Name,
			Message: "it has missed a rotation of the keys, and gets them when it returns to its address",
			Since:   keys.Rotated,
			Next:    fmt.Sprintf("start it, or if its disk may be in the wrong hands, orchctl cluster remove %s and rotate again", server.Name),
		})
	}
	if keys.ExposedSSHKey != "" && keys.ExposedSSHKey == state.Cluster.SSHKeys[0].Public {
		dg.add(Problem{
			Subject: "SSH key",
			Message: "it is from before the rotation of the keys, so an old data folder has it",
			Since:   keys.Rotated,
			Next:    "orchctl ssh rotate, once no account trusts the retired key",
		})
	}
}
