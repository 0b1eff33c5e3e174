package control

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/orchd/orchd/internal/autobackup"
	"github.com/orchd/orchd/internal/parallel"
	"github.com/orchd/orchd/internal/store"
)

// Server is one orchd, as this one sees it.
type Server struct {
	store.Member
	// Answers is set if it can be reached, and Healthy if it also knows a leader.
	Answers, Healthy bool
	// Format is the newest that it reads, or 0 if it has not just said so.
	Format int
	// Backups is nil unless it has reported on them.
	Backups *autobackup.Report
}

// ProbeServers asks each server how it is, and lists them by name. It needs no leader.
func (c *Control) ProbeServers(ctx context.Context) []Server {
	members := c.cfg.Store.Members()
	servers := make([]Server, len(members))
	parallel.For(len(members), func(i int) { servers[i] = c.probe(ctx, members[i]) })
	return servers
}

func (c *Control) probe(ctx context.Context, m store.Member) Server {
	if m.Name == c.cfg.Name {
		return Server{Member: m, Answers: true, Healthy: c.cfg.Store.Leader().Name != "", Format: store.Format}
	}
	healthy, format, err := c.cfg.Peers.Probe(ctx, m)
	return Server{Member: m, Answers: err == nil, Healthy: healthy, Format: format}
}

// ServersByHeartbeat is ProbeServers for a leader, which knows from its heartbeats and need not wait for a frozen server.
func (c *Control) ServersByHeartbeat() []Server {
	return mapSlice(c.cfg.Store.Members(), func(m store.Member) Server {
		if !c.cfg.Store.SilentSince(m.Name).IsZero() {
			return Server{Member: m}
		}
		return Server{Member: m, Answers: true, Healthy: true, Backups: c.lastBackupReport(m.Name)}
	})
}

// RemoveServer takes a server out of the cluster, unless that would cost the quorum. A leader that is to go
// hands over and returns NotLeader, so that the caller asks the next. A retry finishes a removal that was cut short.
func (c *Control) RemoveServer(ctx context.Context, caller Caller, name string) error {
	c.membership.Lock()
	defer c.membership.Unlock()
	servers := c.ProbeServers(ctx)
	state := c.cfg.Store.State()
	inRaft := slices.ContainsFunc(servers, func(s Server) bool { return s.Name == name })
	_, admitted := state.Servers.Get(name)
	_, done := replayed(state, caller)
	switch {
	case done && (admitted || !inRaft):
		return nil // it is gone, or has joined again since
	case !inRaft && !admitted:
		return notFound("server", name, state.Servers.Keys())
	}
	if err := checkQuorumWithout(servers, name); err != nil {
		return err
	}
	if name == c.cfg.Name {
		next, err := c.nextLeader(servers, "")
		if err != nil {
			return err
		}
		return c.handOver(next)
	}
	// The state forgets the server before Raft does, so that it cannot announce itself again.
	_, err := c.write(ctx, caller, func(tx *transaction) error {
		tx.subject = name
		tx.RemoveServer(name)
		tx.record(store.Event{Type: "ServerRemoved", Message: "server " + name})
		return nil
	})
	if err != nil {
		return err
	}
	return c.cfg.Store.RemoveMember(name)
}

// checkQuorumWithout requires a healthy majority of the voters that would be left.
func checkQuorumWithout(servers []Server, name string) error {
	voters := filter(servers, func(s Server) bool { return s.Voter && s.Name != name })
	healthy := filter(voters, func(s Server) bool { return s.Healthy })
	switch {
	case len(voters) == 0:
		return conflictf("%s is the cluster's only voter", name)
	case 2*len(healthy) <= len(voters):
		return conflictf("without %s, %d of %d voters would be healthy, which is no quorum; mend or remove the others first", name, len(healthy), len(voters))
	}
	return nil
}

// TransferLeader hands the lead to the named server, or without a name, to the first other healthy voter.
// Having done so it returns NotLeader. The caller's retry then reaches the new leader, which returns nil.
func (c *Control) TransferLeader(ctx context.Context, caller Caller, to string) error {
	c.membership.Lock()
	defer c.membership.Unlock()
	if earlier, done := replayed(c.cfg.Store.State(), caller); done {
		to = earlier.Subject
	}
	next, err := c.nextLeader(c.ProbeServers(ctx), to)
	if err != nil || next.Name == c.cfg.Name {
		return err
	}
	// The choice is recorded first, so that a retry does not choose again.
	_, err = c.write(ctx, caller, func(tx *transaction) error {
		tx.subject = next.Name
		tx.record(store.Event{Type: "LeadTransferring", Message: "from " + c.cfg.Name + " to " + next.Name})
		return nil
	})
	if err != nil {
		return err
	}
	return c.handOver(next)
}

// nextLeader returns the named server if it can lead, or without a name, the first other that can.
func (c *Control) nextLeader(servers []Server, name string) (store.Member, error) {
	canLead := func(s Server) bool { return s.Voter && s.Healthy }
	if name == "" {
		for _, s := range servers {
			if s.Name != c.cfg.Name && canLead(s) {
				return s.Member, nil
			}
		}
		return store.Member{}, conflictf("no other server is a healthy voter")
	}
	i := slices.IndexFunc(servers, func(s Server) bool { return s.Name == name })
	switch {
	case i < 0:
		return store.Member{}, notFound("server", name, mapSlice(servers, func(s Server) string { return s.Name }))
	case !canLead(servers[i]):
		return store.Member{}, conflictf("%s is not a healthy voter", name)
	}
	return servers[i].Member, nil
}

// handOver always returns an error: on success, one of kind NotLeader.
func (c *Control) handOver(to store.Member) error {
	if err := c.cfg.Store.Transfer(to); err != nil && !errors.Is(err, store.ErrNotLeader) {
		return errorf(Unavailable, "%s did not take the lead: %v", to.Name, err)
	}
	return fmt.Errorf("%w: it has handed over to %s", store.ErrNotLeader, to.Name)
}
