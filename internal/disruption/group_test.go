package disruption

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/orchd/orchd/internal/spec"
)

func TestWhatCountsAgainstMaxUnavailable(t *testing.T) {
	for _, tc := range []struct {
		name    string
		traits  spec.Traits
		members members
		want    int
	}{
		{"ready", stateful, members{ready}, 0},
		{"failed, restarting or out of reach", stateless, members{dead, restarting, unreachable}, 3},
		{"not yet known to its peers", stateful, members{planned, preparing}, 0},
		{"joining or starting", stateful, members{joining, starting}, 2},
		{"ready, with a deferred stop", stateful, members{stopDeferred}, 1},
		{"lost and stateless", okToStop, members{lost}, 0},
		{"lost and stateful", stateful, members{lost}, 1},
		{"still stopping, in a quorum", stateful, members{leaving}, 1},
		{"stopped for good, in a quorum", stateful, members{removing}, 0},
		{"still stopping, with no quorum", stateless, members{leaving}, 0},
		{"a move with one of its two ready", stateless, members{starting, ordinalZero}, 0},
		{"a move with neither ready", stateless, members{dead, all(starting, ordinalZero)}, 1},
	} {
		t.Run(tc.name, func(t *testing.T) {
			assert.Len(t, groupOf(tc.traits, 1, tc.members).down(), tc.want)
		})
	}
}

func TestWhatAMemberIsDoing(t *testing.T) {
	for _, tc := range []struct {
		name                                 string
		is                                   condition
		workable, mayServe, serves, changing bool
	}{
		{name: "ready", is: ready, workable: true, mayServe: true, serves: true},
		{name: "in maintenance", is: maintained, mayServe: true, serves: true},
		{name: "dead", is: dead, workable: true},
		{name: "failing its check", is: failsCheck, workable: true, mayServe: true},
		{name: "out of reach", is: unreachable, mayServe: true, serves: true},
		{name: "out of reach and never installed", is: all(unreachable, func(m *Member) { m.Installed = false }), mayServe: true},
		{name: "planned and out of reach", is: all(planned, offline)},
		{name: "joining", is: joining, workable: true, changing: true},
		{name: "starting", is: starting, workable: true, mayServe: true, changing: true},
		{name: "failed to start", is: failedStart, workable: true, mayServe: true},
		{name: "leaving", is: leaving, workable: true, mayServe: true, changing: true},
		{name: "being removed", is: removing, workable: true, mayServe: true, changing: true},
		{name: "waiting for its host to remove it", is: all(removing, offline), serves: true},
	} {
		t.Run(tc.name, func(t *testing.T) {
			m := groupOf(stateful, 1, members{tc.is}).Members[0]
			assert.Equal(t, tc.workable, m.Workable(), "Workable")
			assert.Equal(t, tc.mayServe, m.MayServe(), "MayServe")
			assert.Equal(t, tc.serves, m.Serves(), "Serves")
			assert.Equal(t, tc.changing, m.Changing(), "Changing")
		})
	}
}

func TestNothingIsKnownOfAStranger(t *testing.T) {
	stranger := spec.Daemon{ID: 9}
	assert.Equal(t, Member{Daemon: stranger}, groupOf(stateful, 1, members{ready}).Member(stranger))
}

func TestSite(t *testing.T) {
	for _, tc := range []struct {
		name    string
		members members
		want    string
	}{
		{"its own folder, though it is down", members{dead, ready}, "d0"},
		{"else the oldest ready peer", members{unreachable, dead, ready, ready}, "d2"},
		{"else none", members{unreachable, dead}, ""},
	} {
		t.Run(tc.name, func(t *testing.T) {
			g := groupOf(stateful, 1, tc.members)
			site, found := g.Site(g.Members[0].Daemon)
			assert.Equal(t, tc.want, site.Name)
			assert.Equal(t, tc.want != "", found)
		})
	}
}
