package store

import (
	"cmp"
	"slices"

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
