package scheduler

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/spec"
)

func TestPinIgnoresDefaultLabelsButNoRule(t *testing.T) {
	w := newWorld(t, "h1 r1 web, h2 r2, h3 r2 k:NoSchedule, h4 r1")
	w.place("web", "count: 1, spread: strict, max_per_host: 1")
	d, err := Pin(w.Input, "web", "h2", "")
	require.NoError(t, err)
	assert.Equal(t, "web.h2.1", d.Name)
	assert.True(t, d.Pinned)

	for host, why := range map[string]string{
		"h1": "is at the limit of 1 per host", "h3": "has taint k:NoSchedule",
		"h4": "is in a rack that would pass max_skew 1", "h9": "is gone from the inventory",
	} {
		_, err = Pin(w.Input, "web", host, "")
		assert.EqualError(t, err, host+" may not receive a daemon of web: it "+why)
	}
	_, err = Pin(w.Input, "db", "h1", "")
	assert.EqualError(t, err, "unknown service db")

	w.Daemons[0].Stage = spec.StageRemoving
	_, err = Pin(w.Input, "web", "h1", "")
	assert.EqualError(t, err, "h1 may not receive a daemon of web until web.h1.0 is gone")
}

func TestPinReusesOnlyAnOrdinalWithDataOnItsHost(t *testing.T) {
	w := newWorld(t, threeByTwo)
	w.run("db", "h1 h2")
	w.place("db", "count: 0", stateful)
	for host, ordinal := range map[string]int{"h2": 1, "h3": 2} {
		d, err := Pin(w.Input, "db", host, "main")
		require.NoError(t, err)
		assert.Equal(t, ordinal, d.Ordinal)
		assert.Equal(t, "db.main", d.Name)
	}
}

func TestReplace(t *testing.T) {
	for part, want := range map[string]string{port80: "web.h4.0", stateful: "web.h4.1"} {
		w := newWorld(t, threeByTwo)
		w.run("web", "h3")
		w.set("web", "count: 1", part)
		d, err := Replace(w.Input, w.Daemons[0].Daemon, part != stateful)
		require.NoError(t, err)
		assert.Equal(t, want, d.Name)
	}
}

func TestReplaceRefuses(t *testing.T) {
	w := newWorld(t, "h1 r1, h2 r1 cordoned")
	w.place("web", "count: 1")
	_, err := Replace(w.Input, w.Daemons[0].Daemon, true)
	assert.EqualError(t, err, "web.h1.0 has nowhere to go: 0/2 hosts fit: 1 is cordoned, 1 is the one that it leaves")
	w.Daemons[0].Stage = spec.StageLeaving
	_, err = Replace(w.Input, w.Daemons[0].Daemon, true)
	assert.EqualError(t, err, "web.h1.0 is on its way out already")
}

func TestRebalance(t *testing.T) {
	for _, s := range []scenario{
		{"balanced", threeByTwo, "h2 h4 h6", "count: 3", ""},
		{"hosts", "h1 r1, h2 r1", "h1 h1", "count: 2", "web.h2.1"},
		{"racks", threeByTwo, "h1 h2 h3", "count: 3", "web.h5.1"},
		{"datacenters", "h1 a/r1, h2 a/r2, h3 b/r3", "h1 h2", "count: 2", "web.h3.1"},
		{"hosts before racks", "h1 r1, h2 r1, h3 r1, h4 r2", "h1 h2 h4 h4", "count: 4", "web.h3.3"},
		{"groups that span datacenters", "h1 a/r1 pdu=x, h2 b/r1 pdu=x, h3 a/r1 pdu=y", "h1 h3", "count: 2, spread_by: pdu", "web.h2.0"},
		{"racks before hosts when strict", "h1 r1, h2 r1, h3 r1, h4 r2", "h1 h2 h3 h4", "count: 4, spread: strict", "web.h4.2"},
		{"onto the default label", "h1 r1, h2 r2 web", "h1 h2", "count: 2", "web.h2.0"},
		{"not onto a cordoned host", "h1 r1, h2 r2 cordoned", "h1 h1", "count: 2", ""},
		{"not off a host in maintenance", "h1 r1 maintenance, h2 r2", "h1 h1", "count: 2", ""},
		{"beside an excess with nowhere to go", "h1 r1, h2 r2, h3 r2", "h1 h1 h1 h2 h2", "count: 5, max_per_rack: 2", "web.h3.4"},
	} {
		t.Run(s.name, func(t *testing.T) {
			w := newWorld(t, s.hosts)
			w.run("web", s.running)
			w.set("web", s.placement)
			successors, err := Rebalance(w.Input, "web")
			require.NoError(t, err)
			var names []string
			for _, d := range successors {
				names = append(names, d.Name)
			}
			assert.Equal(t, s.want, strings.Join(names, " "))
		})
	}
}

func TestRebalanceLeavesAPinnedDaemon(t *testing.T) {
	w := newWorld(t, "h1 r1, h2 r2, h3 r3")
	w.run("web", "h1 h1 h1")
	w.set("web", "count: 3")
	w.Daemons[1].Pinned, w.Daemons[2].Pinned = true, true
	successors, err := Rebalance(w.Input, "web")
	require.NoError(t, err)
	require.Len(t, successors, 1)
	assert.Equal(t, "web.h2.0", successors[0].Name)
}

func TestRebalanceRefuses(t *testing.T) {
	w := newWorld(t, threeByTwo)
	w.place("db", "count: 1", stateful)
	w.place("api", "count: 1")
	w.service("api").Unmanaged = true
	w.set("web", "count: 1")
	for service, want := range map[string]string{
		"db": "db is stateful, so its daemons stay with their data", "api": "api is unmanaged",
		"web": "web is still adding or removing daemons", "www": "unknown service www",
	} {
		_, err := Rebalance(w.Input, service)
		assert.EqualError(t, err, want)
	}
}
