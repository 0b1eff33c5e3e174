package disruption

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/orchd/orchd/internal/spec"
)

func TestNeedsNoGate(t *testing.T) {
	for _, tc := range []struct {
		name   string
		traits spec.Traits
		is     condition
		want   bool
	}{
		{"planned", stateful, planned, true},
		{"preparing", stateful, preparing, true},
		{"joining", stateful, joining, false},
		{"ready", stateless, ready, false},
		{"only out of reach", stateless, unreachable, false},
		{"lost and stateless", stateless, lost, true},
		{"lost and stateful", stateful, lost, false},
	} {
		t.Run(tc.name, func(t *testing.T) {
			g := groupOf(tc.traits, 1, members{tc.is})
			assert.Equal(t, tc.want, g.NeedsNoGate(g.Members[0].Daemon))
		})
	}
}

func TestWhyNotDepart(t *testing.T) {
	const waitsForOthers = "d0 moves once the other daemons are ready"
	midway := func(m *Member) { m.Midway = true }
	uninstalled := func(m *Member) { m.Installed = false }
	// It is d0 that departs. If it moves, d1 is its successor.
	for _, tc := range []struct {
		name                    string
		traits                  spec.Traits
		members                 members
		moves, exclusive, alone bool
		want                    string
	}{
		{name: "surplus, with another down", members: members{ready, dead}},
		{name: "surplus, with another of its quorum down", traits: stateful, members: members{ready, dead}, want: d1IsDead},
		{name: "surplus, while another joins", traits: stateful, members: members{ready, joining}, want: d1Joins},
		{name: "midway through joining", members: members{all(joining, midway)}, want: "d0 finishes joining before it leaves"},
		{name: "alive and out of reach", members: members{all(unreachable, alive)}, want: d0OutOfReach},
		{name: "its successor is ready", members: members{ready, ready}, moves: true},
		{name: "its successor is not", members: members{ready, starting}, moves: true, want: "d0 stops once d1 is ready"},
		{name: "never installed, it waits for no successor", members: members{all(starting, uninstalled), starting}, moves: true},
		{name: "exclusive, it goes before its successor", members: members{ready, planned}, moves: true, exclusive: true, alone: true},
		{name: "exclusive, and itself down", members: members{dead, ready}, exclusive: true, alone: true},
		{name: "exclusive, with another down", members: members{ready, dead}, exclusive: true, alone: true, want: waitsForOthers},
		{name: "exclusive, with another departing", members: members{ready, ready}, exclusive: true, want: waitsForOthers},
	} {
		t.Run(tc.name, func(t *testing.T) {
			g := groupOf(tc.traits, 1, tc.members)
			departure := Departure{Daemon: g.Members[0].Daemon, Exclusive: tc.exclusive, Alone: tc.alone}
			if tc.moves {
				departure.Successor = &g.Members[1].Daemon
			}
			assert.Equal(t, tc.want, g.WhyNotDepart(departure))
		})
	}
}
