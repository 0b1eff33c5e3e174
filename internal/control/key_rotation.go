package control

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/orchd/orchd/internal/parallel"
	"github.com/orchd/orchd/internal/pki"
	"github.com/orchd/orchd/internal/store"
)

// A rotation of the sealing key and the CA takes two verbs, so that its caller trusts the new CA before the old one ends.
// PrepareRotation makes the keys, in the leader's memory alone. RotateKeys has each server store them, and then seals
// the state anew in one write. Until that commits, nothing uses them. After it, each server switches by itself.
//
// The keys travel only over a connection to a server's own key, and are never stored under an earlier key.

// RotationRequest says what goes with a rotation.
type RotationRequest struct {
	// KeepSSHKey leaves the cluster's SSH key as it is.
	KeepSSHKey bool
	// RevokeTokens revokes every token but the caller's.
	RevokeTokens bool
}

// RotationPlan is what a rotation would do.
type RotationPlan struct {
	// CAPEM is the new CA, and CAPin its pin. A dry run has neither.
	CAPEM, CAPin string
	// Present get the keys at once, and Absent when they return.
	Present, Absent []store.Member
	// Revoked has the tokens that end with it.
	Revoked       []store.Token
	RotatesSSHKey bool
	Warnings      []string
}

// preparedRotation is the last that this server has prepared. It is zero once RotateKeys has taken it.
type preparedRotation struct {
	keys    pki.Keys
	request RotationRequest
	present []store.Member
	// members and servers are those that the plan was made for.
	members []store.Member
	servers store.Table[store.Server]
}

// PrepareRotation plans a rotation, asks its questions, and makes the keys. It changes nothing that a server uses.
func (c *Control) PrepareRotation(ctx context.Context, caller Caller, opts Options, req RotationRequest) (RotationPlan, error) {
	if obstacle := c.UpgradeFormat(ctx); obstacle != nil {
		return RotationPlan{}, fmt.Errorf("rotating the keys needs format %d, which every server has to read first:\n  %w", store.Format, obstacle)
	}
	c.membership.Lock()
	defer c.membership.Unlock()
	if _, err := c.RecordOwnKeys(ctx); err != nil {
		return RotationPlan{}, err
	}
	state, members := c.cfg.Store.State(), c.cfg.Store.Members()
	plan, err := c.planRotation(ctx, state, members)
	if err != nil {
		return RotationPlan{}, err
	}
	plan.Revoked = state.Tokens.Where(req.revokes(caller))
	plan.RotatesSSHKey = !req.KeepSSHKey && state.Cluster.RetiredKey == nil
	plan.Warnings = rotationWarnings(state, req, plan)

	tx := &transaction{opts: opts}
	tx.ask("every other client will need the new CA, and the backups made so far will open only with a copy of the present sealing.key")
	for _, m := range plan.Absent {
		tx.ask("%s does not answer, and the new keys will go to whoever returns to %s with its data folder: if that may be in the wrong hands, run orchctl cluster remove %[1]s first",
			m.Name, m.Address)
	}
	if err := tx.unanswered(); err != nil || opts.DryRun {
		return plan, err
	}
	keys, err := pki.NewKeys(state.Cluster.ID, state.Cluster.Keys.Serial+1, time.Now())
	if err != nil {
		return RotationPlan{}, err
	}
	*c.prepared = preparedRotation{keys: keys, request: req, present: plan.Present, members: members, servers: state.Servers}
	plan.CAPEM, plan.CAPin = keys.CA.CertPEM, keys.CA.Pin()
	return plan, nil
}

// planRotation sorts the servers into those that prove their own key now, and those that can do so later.
func (c *Control) planRotation(ctx context.Context, state store.State, members []store.Member) (plan RotationPlan, err error) {
	failures := make([]error, len(members))
	parallel.For(len(members), func(i int) { _, failures[i] = c.cfg.Couriers.Ask(ctx, members[i]) })
	for i, m := range members {
		switch server, _ := state.Servers.Get(m.Name); {
		case server.Own.Pin == "":
			return plan, conflictf("%s has no key of its own on record, so nothing would tell it from an impostor; start it, or run orchctl cluster remove %[1]s", m.Name)
		case failures[i] == nil && state.HasCurrentKey(server):
			plan.Present = append(plan.Present, m)
		default:
			plan.Absent = append(plan.Absent, m)
		}
	}
	isVoter := func(m store.Member) bool { return m.Voter }
	if present, all := len(filter(plan.Present, isVoter)), len(filter(members, isVoter)); 2*present <= all {
		return plan, conflictf("only %d of %d voters could take the new keys, which is no quorum: %v", present, all, cmp.Or(failures...))
	}
	return plan, nil
}

// revokes says which tokens end. A join token pins the old CA, and a cluster's token is itself in the state.
func (req RotationRequest) revokes(caller Caller) func(store.Token) bool {
	return func(t store.Token) bool {
		return t.Role == store.RoleJoin || t.Role == store.RoleCluster || req.RevokeTokens && t.ID != caller.Token
	}
}

// rotationWarnings name what an old data folder still gives away, and only an operator can replace.
func rotationWarnings(state store.State, req RotationRequest, plan RotationPlan) (warnings []string) {
	switch {
	case req.KeepSSHKey:
		warnings = append(warnings, "an old data folder has the cluster's SSH key, and so is root on the hosts until orchctl ssh rotate")
	case !plan.RotatesSSHKey:
		warnings = append(warnings, "the SSH key is not replaced, since its last rotation has not ended: end that with orchctl ssh rotate, and then run that again")
	}
	for _, key := range state.Cluster.SSHKeys[1:] {
		warnings = append(warnings, "an old data folder has the imported SSH key "+pki.Fingerprint(key.Public)+": take it off the hosts, and run orchctl ssh rm")
	}
	if state.Secrets.Len() > 0 {
		warnings = append(warnings, "an old data folder has the secrets' values: change each in orchctl secret ls")
	}
	if state.Records.Len() > 0 {
		warnings = append(warnings, "an old data folder has the keys of the storage cluster that orchd looks after, which stay as they are")
	}
	for _, token := range plan.Revoked {
		if token.Role == store.RoleCluster {
			warnings = append(warnings, "token "+token.Name+" is revoked: orchd replaces it for the managers that it runs, and for others you enable it again")
		}
	}
	return warnings
}

// RotateKeys carries out the prepared rotation whose CA has the pin. After a Conflict nothing has changed, and the caller may prepare another.
func (c *Control) RotateKeys(ctx context.Context, caller Caller, caPin string) error {
	c.membership.Lock()
	defer c.membership.Unlock()
	state := c.cfg.Store.State()
	if caPin != "" && state.Cluster.Keys.CAPin == caPin {
		return nil
	}
	prepared := *c.prepared
	if caPin == "" || prepared.keys.CA.Pin() != caPin {
		return conflictf("the leader has not prepared the keys with that CA, or has prepared others since")
	}
	// Keys that a server may have seen are never used for a second attempt: it may have been removed by then.
	*c.prepared = preparedRotation{}
	changedServers := conflictf("the servers have changed since the rotation was prepared")
	if !state.Servers.Same(prepared.servers) || !slices.Equal(c.cfg.Store.Members(), prepared.members) {
		return changedServers
	}
	ownPins, err := c.offerKeys(ctx, prepared)
	if err != nil {
		return err
	}
	_, err = c.write(ctx, caller, func(tx *transaction) error {
		if !tx.Servers.Same(prepared.servers) {
			return changedServers
		}
		return tx.rotateKeys(caller, prepared, ownPins)
	})
	return err
}

// offerKeys returns the pins of the servers' new own keys, by name.
func (c *Control) offerKeys(ctx context.Context, prepared preparedRotation) (map[string]string, error) {
	pins, failures := make([]string, len(prepared.present)), make([]error, len(prepared.present))
	parallel.For(len(pins), func(i int) { pins[i], failures[i] = c.cfg.Couriers.Offer(ctx, prepared.present[i], prepared.keys) })
	byName := map[string]string{}
	for i, m := range prepared.present {
		if failures[i] != nil {
			return nil, conflictf("%s did not take the new keys: %v", m.Name, failures[i])
		}
		byName[m.Name] = pins[i]
	}
	return byName, nil
}

func (tx *transaction) rotateKeys(caller Caller, prepared preparedRotation, ownPins map[string]string) error {
	old, err := tx.sealingKey()
	if err != nil {
		return err
	}
	for server := range tx.Servers.All() {
		pin, hasKeys := ownPins[server.Name]
		switch {
		case hasKeys:
			server.Own = store.OwnKey{Pin: pin, Serial: prepared.keys.CA.Serial()}
			tx.Servers.Put(server)
		case slices.ContainsFunc(prepared.members, func(m store.Member) bool { return m.Name == server.Name }):
			tx.Await(server, old)
		default:
			tx.Servers.Delete(server.Name)
			tx.record(store.Event{Type: "ServerRemoved", Message: "server " + server.Name + ", which had not finished joining"})
		}
	}
	if err := tx.Rotate(tx.now, old, prepared.keys); err != nil {
		return err
	}
	keys := &tx.Cluster.Keys
	tx.subject = keys.ID
	tx.record(store.Event{Type: "KeysRotated", Message: fmt.Sprintf("from sealing key %s to %s, with CA %s", old.ID(), keys.ID, keys.CAPin)})
	for _, token := range tx.Tokens.Where(prepared.request.revokes(caller)) {
		tx.Tokens.Delete(token.Key())
		tx.record(store.Event{Type: "TokenRevoked", Message: "token " + cmp.Or(token.Name, token.ID) + ", with the rotation of the keys"})
	}
	switch {
	case prepared.request.KeepSSHKey:
		return nil
	case tx.Cluster.RetiredKey != nil:
		keys.ExposedSSHKey = tx.Cluster.SSHKeys[0].Public
		return nil
	}
	err = tx.rotateSSHKey(tx.Cluster.SSHKeys[0].Type())
	tx.subject = keys.ID
	return err
}
