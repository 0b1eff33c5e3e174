package scheduler

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestPendingSaysWhatRulesOutEachHostAndWhatWouldHelp(t *testing.T) {
	w := newWorld(t, threeByTwo)
	w.edit("h1", "mds", "dedicated=apps:NoSchedule")
	w.edit("h2", "mds", "dedicated=apps:NoSchedule")
	plan := w.place("mds.fs", "count: 2, label: mds")
	assert.Equal(t, 2, plan.Pending)
	assert.Equal(t, []string{
		"0/6 hosts fit: 4 lack label mds, 2 have taint dedicated=apps:NoSchedule",
		"h1 has taint dedicated=apps:NoSchedule", "h2 has taint dedicated=apps:NoSchedule",
		"h3 lacks label mds", "h4 lacks label mds", "h5 lacks label mds", "h6 lacks label mds",
	}, plan.PendingReasons)
	assert.Equal(t, []string{"orchctl host label HOST mds", "tolerate dedicated=apps:NoSchedule, or run orchctl host taint HOST dedicated-"}, plan.Fixes)

	w.edit("h3", "mds")
	assert.Equal(t, "+h3.0 +h3.1", steps(w.settle().For("mds.fs")))
}

func TestEachObstacleHasAReasonAndAFix(t *testing.T) {
	for _, c := range []struct{ host, placement, reason, fix string }{
		{"h1 r1", "hosts: [h2]", "is not in the list of hosts", "add a host to placement.hosts"},
		{"h1 r1", `host_pattern: "x*"`, "is outside host pattern x*", "widen placement.host_pattern"},
		{"h1 r1", "selector: a=b", `is outside selector "a=b"`, `label a host so that it matches "a=b"`},
		{"h1 r1", "racks: [r2]", "is not in the list of racks", "add a rack to placement.racks"},
		{"h1 r1 draining", "", "is draining", "orchctl host uncordon HOST"},
		{"h1 r1 cordoned", "", "is cordoned", "orchctl host uncordon HOST"},
		{"h1 r1 maintenance", "", "is in maintenance", "orchctl host maintenance exit HOST"},
		{"h1 r1 offline", "", "is offline", "see orchctl host ls for why a host cannot be used"},
		{"h1 r1 bare", "", "lacks the program serve", "install serve on a host, or name its package in requires"},
		{"h1 r1", "max_per_host: 1", "is at the limit of 1 per host", "add a host, or raise max_per_host"},
		{"h1 r1", "max_per_rack: 1", "is in a rack at its limit of 1", "add a rack, or raise max_per_rack"},
		{"h1 r1", "avoid: [web]", "has a daemon of web, which it may not share a host with", "add a host, or lift the avoid"},
		{"h1 r1", "spread: strict, spread_by: pdu", "has no pdu, which strict spread needs", "give a host a pdu"},
	} {
		plan := newWorld(t, c.host).place("web", "count: 2, "+c.placement)
		assert.Equal(t, []string{"0/1 hosts fit: 1 " + c.reason, "h1 " + c.reason}, plan.PendingReasons)
		assert.Equal(t, []string{c.fix}, plan.Fixes)
	}
}

func TestOnEveryHostOnlyTheHostsThatAreShortHaveAFix(t *testing.T) {
	plan := newWorld(t, "h1 r1 edge, h2 r1 edge cordoned, h3 r1").place("web", "label: edge")
	assert.Equal(t, []string{"orchctl host uncordon HOST"}, plan.Fixes)
}

func TestPendingOnNoHostsAndOnMany(t *testing.T) {
	w := newWorld(t, "")
	assert.Equal(t, []string{"no hosts are enrolled"}, w.place("web", "count: 1, label: edge").PendingReasons)
	for i := range 60 {
		w.addHost(fmt.Sprint("h", i), "r1")
	}
	reasons := w.settle().For("web").PendingReasons
	assert.Len(t, reasons, 1+maxHostReasons)
	assert.Equal(t, "0/60 hosts fit: 60 lack label edge", reasons[0])
}

func TestWarnings(t *testing.T) {
	for _, s := range []scenario{
		{"unknown host", "h1 r1", "", "hosts: [h1, h9]", "host h9 is not in the inventory"},
		{"unknown rack", "h1 r1 web", "", "racks: [r1, r9]", "no host is in rack r9"},
		{"nothing wanted", "h1 r1", "", "label: edge", `no host matches "label:edge", so no daemon is wanted`},
		{"any host", "h1 r1", "", "count: 1", "no host is labelled web, so any host may get its daemons"},
		{"crowded", "h1 r1 web", "", "count: 2", "more than one daemon will run on h1"},
		{"misplaced", "h1 r1", "h1", "count: 1, label: edge", "web.h1.0 is misplaced: h1 lacks label edge, but it has nowhere to go"},
		{"confined by a default label", "h1 r1 web draining, h2 r1", "h1", "count: 1", "web.h1.0 is misplaced: h1 is draining, but it has nowhere to go among the hosts labelled web"},
		{"off the default label", "h1 r1, h2 r1 web", "h1", "count: 1", "not on a host labelled web: web.h1.0; orchctl service rebalance web moves them"},
		{"skewed", threeByTwo, "h1 h2", "count: 2", "the spread is skewed: one rack has 2 daemons and another 0; see orchctl service rebalance web --dry-run"},
	} {
		w := newWorld(t, s.hosts)
		w.run("web", s.running)
		assert.Equal(t, []string{"web: " + s.want}, w.place("web", s.placement).Warnings, s.name)
	}
}

func TestHostsWithoutARackAreWarnedOfOnlyBesideOthers(t *testing.T) {
	assert.Empty(t, newWorld(t, "h1 -, h2 -").settle().Warnings)
	assert.Equal(t, []string{`hosts without a rack count as rack "default": h1`}, newWorld(t, "h1 -, h2 r1").settle().Warnings)
}
