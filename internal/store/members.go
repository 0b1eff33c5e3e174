package store

import (
	"cmp"
	"slices"
	"time"

	"github.com/hashicorp/raft"
)

// Member is a server in Raft's configuration.
type Member struct {
	Name    string
	Address string
	Voter   bool
}

// Members lists the servers by name, as this one last heard of them.
func (s *Store) Members() []Member {
	var members []Member
	for _, server := range s.raft.GetConfiguration().Configuration().Servers {
		members = append(members, Member{Name: string(server.ID), Address: string(server.Address), Voter: server.Suffrage == raft.Voter})
	}
	slices.SortFunc(members, func(a, b Member) int { return cmp.Compare(a.Name, b.Name) })
	return members
}

// PutMember adds a server, or changes its address or gives it a vote. It never takes a vote away.
func (s *Store) PutMember(m Member) error {
	add := s.raft.AddNonvoter
	if m.Voter {
		add = s.raft.AddVoter
	}
	return translate(add(raft.ServerID(m.Name), raft.ServerAddress(m.Address), 0, enqueueTimeout).Error())
}

// SilentSince is when a server last answered this one as leader, if it has stopped doing so.
func (s *Store) SilentSince(server string) time.Time {
	s.silence.Lock()
	defer s.silence.Unlock()
	return s.silentSince[raft.ServerID(server)]
}

// noteHeartbeat is a raft.FilterFn that lets nothing through.
func (s *Store) noteHeartbeat(o *raft.Observation) bool {
	s.silence.Lock()
	defer s.silence.Unlock()
	switch news := o.Data.(type) {
	case raft.FailedHeartbeatObservation:
		s.silentSince[news.PeerID] = news.LastContact.UTC()
	case raft.ResumedHeartbeatObservation:
		delete(s.silentSince, news.PeerID)
	}
	return false
}
