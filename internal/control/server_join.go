package control

import (
	"context"
	"slices"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/pki"
	"github.com/orchd/orchd/internal/store"
)

// A new server joins in two steps. Join gives it the cluster's keys, and once it listens with those, Announce adds it to Raft.

// JoinGrant is what makes a server one of the cluster's.
type JoinGrant struct {
	ClusterID  string
	SealingKey []byte
	CA         pki.SealedCA
	Lineage    string
}

// Join admits a server's data folder under a name that no server in Raft has.
func (c *Control) Join(ctx context.Context, caller Caller, server store.Server) (JoinGrant, error) {
	if err := inventory.ValidateHostName(server.Name); err != nil {
		return JoinGrant{}, invalid(err)
	}
	// No rotation may come between the token's last check and the reading of the keys.
	c.membership.Lock()
	defer c.membership.Unlock()
	state := c.cfg.Store.State()
	if caller.Token != "" && len(state.Tokens.Where(func(t store.Token) bool { return t.ID == caller.Token })) == 0 {
		return JoinGrant{}, errorf(Forbidden, "the join token has been revoked")
	}
	keys, err := c.keysOf(state)
	if err != nil {
		return JoinGrant{}, err
	}
	_, err = c.write(ctx, caller, func(tx *transaction) error {
		if slices.ContainsFunc(c.cfg.Store.Members(), func(m store.Member) bool { return m.Name == server.Name }) {
			return invalidf("the cluster has a server named %s already; choose another --name", server.Name)
		}
		tx.subject = server.Name
		tx.Servers.Put(server)
		tx.record(store.Event{Type: "ServerAdmitted", Message: "server " + server.Name + " was given the cluster's keys"})
		return nil
	})
	if err != nil {
		return JoinGrant{}, err
	}
	return JoinGrant{ClusterID: state.Cluster.ID, SealingKey: keys.Sealing[:], CA: keys.CA, Lineage: c.cfg.Lineage}, nil
}

// Announce adds an admitted server to Raft, or changes its address or gives it a vote.
// instance identifies its data folder. It returns the version of the state to which the server has to catch up.
func (c *Control) Announce(ctx context.Context, caller Caller, member store.Member, instance string) (version uint64, err error) {
	c.membership.Lock()
	defer c.membership.Unlock()
	state := c.cfg.Store.State()
	server, admitted := state.Servers.Get(member.Name)
	if !caller.Trusted || !admitted || server.Instance != instance {
		return 0, errorf(Forbidden, "the cluster does not know this data folder as server %s", member.Name)
	}
	if err := c.checkNewMember(ctx, member, state.Format()); err != nil {
		return 0, err
	}
	before := c.cfg.Store.Members()
	if err := c.cfg.Store.PutMember(member); err != nil {
		return 0, err
	}
	if slices.Equal(before, c.cfg.Store.Members()) {
		return state.Version, nil
	}
	_, err = c.write(ctx, caller, func(tx *transaction) error {
		message := "server " + member.Name + " is at " + member.Address
		if member.Voter {
			message += ", and votes"
		}
		tx.subject = member.Name
		tx.record(store.Event{Type: "ServerSeated", Message: message})
		return nil
	})
	return state.Version, err
}

// checkNewMember takes only a server that answers at its address and reads the state: any other may cost the quorum.
func (c *Control) checkNewMember(ctx context.Context, member store.Member, clusterFormat int) error {
	for _, other := range c.cfg.Store.Members() {
		if other.Name != member.Name && other.Address == member.Address {
			return invalidf("%s is the address of server %s; set --advertise", other.Address, other.Name)
		}
	}
	_, format, err := c.cfg.Peers.Probe(ctx, member)
	if err != nil {
		return errorf(Unavailable, "the leader cannot reach %s at %s; set --advertise: %v", member.Name, member.Address, err)
	}
	if format < clusterFormat {
		return invalidf("%s reads only format %d, and the cluster has format %d; upgrade it first", member.Name, format, clusterFormat)
	}
	return nil
}
