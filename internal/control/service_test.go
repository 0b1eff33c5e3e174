package control

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/lifecycle"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
)

func update(req UpdateServiceRequest) verb { return call((*Control).UpdateService, req) }

func scale(service string, count int) verb {
	return update(UpdateServiceRequest{Name: service, Count: &count})
}

func removeService(req RemoveRequest) verb { return call((*Control).RemoveService, req) }

func rollBackWeb(to int) verb {
	return func(c *cluster, opts Options) (Result, error) {
		return c.RollBack(c.t.Context(), c.caller, opts, "web", to)
	}
}

func hasPlacement(service, want string) check {
	return func(c *cluster, _ Result) { assert.Equal(c.t, want, c.service(service).Placement.String()) }
}

func TestUpdateService(t *testing.T) {
	up := given{running(web)}
	place := func(placement string) verb { return update(UpdateServiceRequest{Name: "web", Placement: &placement}) }
	both := func(placement string, count *int, label *string) verb {
		return update(UpdateServiceRequest{Name: "web", Placement: &placement, Count: count, Label: label})
	}
	testRules(t, map[string]rule{
		"a higher count":                 {given: up, when: scale("web", 3), steps: []string{"add web.h3.2"}, warnings: none},
		"a lower count needs no yes":     {given: up, when: scale("web", 1), steps: []string{"remove web.h2.1"}},
		"a placement that costs daemons": {given: up, when: place("h1"), asks: "leave web with 1 of its 2 daemons"},
		"a label is set":                 {given: given{running(placed(web, "count: 0"))}, when: update(UpdateServiceRequest{Name: "web", Label: new("ssd")}), then: hasPlacement("web", "count:0 label:ssd")},
		"and cleared":                    {given: given{running(placed(web, "count: 0, label: ssd"))}, when: update(UpdateServiceRequest{Name: "web", Label: new("")}), then: hasPlacement("web", "count:0")},
		"a count that agrees":            {given: up, when: both("3", new(3), nil), then: hasCount("web", 3)},
		"a count that disagrees":         {given: up, when: both("3", new(4), nil), refused: refusal{Invalid, "disagrees"}},
		"a label that disagrees":         {given: up, when: both("label:a", nil, new("b")), refused: refusal{Invalid, "disagrees"}},
		"a negative count":               {given: up, when: scale("web", -1), refused: refusal{Invalid, "-1"}},
		"a malformed placement":          {given: up, when: place("label:"), refused: refusal{Invalid, "label"}},
		"a malformed label":              {given: up, when: update(UpdateServiceRequest{Name: "web", Label: new("a b")}), refused: refusal{Invalid, "a b"}},
		"a host that is not enrolled":    {given: up, when: place("h1 h9"), refused: refusal{NotFound, `unknown host "h9"`}},
		"unless it is listed already":    {given: given{running(placed(web, "hosts: [h1, h9]"))}, when: place("h1 h2 h9"), steps: []string{"add web.h2.1"}},
		"a service with no spec":         {given: up, when: scale("wed", 1), refused: refusal{NotFound, `unknown service "wed"`}},
		"a malformed name":               {when: scale("Web!", 1), refused: refusal{Invalid, "Web!"}},
		"an unmanaged service":           {given: given{running("unmanaged: true\n" + web)}, when: scale("web", 3), steps: none, warnings: []string{"web is unmanaged"}},
	})
}

func TestAcceptingDowntime(t *testing.T) {
	force := Options{AcceptDowntime: true}
	move := update(UpdateServiceRequest{Name: "web", Placement: new("h1 h3")})
	moving := given{running(web), did(replaceDaemon(ReplaceDaemonRequest{Name: "web.h2.1"}))}
	testRules(t, map[string]rule{
		"removes at once": {given: given{running(web)}, when: scale("web", 1), opts: force, events: []string{"SpecChanged web", "DowntimeAccepted web.h2.1", "DaemonRemoving web.h2.1"}},
		"ungates a rollout once": {
			given: given{running(web)}, when: apply(web + "  env: {A: b}\n"), opts: force, events: []string{"SpecChanged web", "DowntimeAccepted web"},
			then: func(c *cluster, _ Result) { assert.True(c.t, c.service("web").Ungated) },
		},
		"waits for a successor to be assigned": {given: given{running(web)}, when: move, opts: force, events: []string{"SpecChanged web"}},
		"and to run":                           {given: append(moving, down("web.h3.1")), when: scale("web", 2), opts: force, events: none},
		"and no longer":                        {given: moving, when: scale("web", 2), opts: force, events: []string{"DowntimeAccepted web.h2.1", "DaemonRemoving web.h2.1"}},
	})
}

func TestRemoveService(t *testing.T) {
	remove, purge := removeService(RemoveRequest{Name: "db"}), removeService(RemoveRequest{Name: "db", Purge: true})
	onlyData := given{running(db), did(remove), settled, stored(func(s *store.State) { s.Services.Delete("db") })}
	testRules(t, map[string]rule{
		"asks, and keeps the data": {given: given{running(db)}, when: remove, asks: "delete db and its 2 daemons", warnings: []string{"its data is kept"}, steps: []string{"remove db.h2.1", "remove db.h1.0"}},
		"a purge says so":          {given: given{running(db)}, when: purge, asks: "delete db, its 2 daemons and all their data", warnings: none},
		"again, it asks nothing":   {given: given{running(db), did(remove)}, when: remove, events: none},
		"unless it now purges":     {given: given{running(db), did(remove)}, when: purge, asks: "delete db and all its data, in h1:"},
		"and never takes that back": {
			given: given{running(db), did(purge)}, when: remove, events: none, then: func(c *cluster, _ Result) { assert.True(c.t, c.service("db").Purge) },
		},
		"a daemon that is leaving takes the new flags": {
			given: given{running(db), did(removeDaemon(RemoveRequest{Name: "db.h2.1"}))}, when: purge, asks: "and all their data",
			events: []string{"SpecChanged db", "DaemonRemoving db.h2.1"}, then: hasFate("db.h2.1", spec.Purge),
		},
		"retired data is kept": {
			given: given{running(db), running(placed(db, "count: 1"))}, when: remove, asks: "its 1 daemon", then: keptData(spec.Retire),
		},
		"an unknown service":    {when: remove, refused: refusal{NotFound, `unknown service "db"`}},
		"only data is left":     {given: onlyData, when: remove, refused: refusal{Invalid, "db is deleted, but its data is kept"}},
		"which a purge deletes": {given: onlyData, when: purge, asks: "delete db and all its data, in h1:", then: keptData(spec.Purge, spec.Purge)},
		"or forgets, if its host is gone": {
			given: append(onlyData, stored(func(s *store.State) { s.Hosts.Delete("h1") })), when: purge, asks: "delete db and all its data, in h1:",
			warnings: []string{"h1 is not enrolled"}, then: keptData(spec.Purge),
		},
		"but not under an orphan": {
			given: append(onlyData, func(c *cluster) {
				v := c.store.State().VolumesOf("db")[0]
				v.ID = 99
				c.fleet.hosts["h1"] = status.Host{Unassigned: status.Unassigned{Orphans: []store.Orphan{{Volume: v, Stateful: true}}}}
			}),
			when: purge, refused: refusal{Invalid, "has no assignment"},
		},
	})
}

func TestRollouts(t *testing.T) {
	revision := func(n int) setup { return running(fmt.Sprintf("%s  env: {N: '%d'}\n", web, n)) }
	hasRevision := func(n int) check {
		return func(c *cluster, _ Result) { assert.Equal(c.t, n, c.service("web").Revision) }
	}
	restart := call((*Control).RestartService, "web")
	active := func(daemon string) setup {
		return daemonSeen(daemon, func(d *lifecycle.Status) { d.Health.Active = true })
	}
	testRules(t, map[string]rule{
		"back to the last good revision": {given: given{revision(1), revision(2), revision(3)}, when: rollBackWeb(0), then: hasRevision(2)},
		"past one that never was":        {given: given{revision(1), did(apply(web)), revision(3)}, when: rollBackWeb(0), then: hasRevision(1)},
		"back to a given one":            {given: given{revision(1), revision(2), revision(3)}, when: rollBackWeb(1), then: hasRevision(1)},
		"that is not kept":               {given: given{revision(1)}, when: rollBackWeb(7), refused: refusal{Invalid, "no revision 7"}},
		"with no other good one":         {given: given{revision(1)}, when: rollBackWeb(0), refused: refusal{Invalid, "no other revision that was ever good"}},
		"of an unknown service":          {when: rollBackWeb(0), refused: refusal{NotFound, "unknown service"}},

		"a restart asks the gate about the first daemon": {given: given{running(web)}, when: restart, steps: []string{"update web.h1.0", "update web.h2.1"}, then: askedGateAbout("web.h1.0")},
		"which is a standby":                             {given: given{running(web), active("web.h1.0")}, when: restart, then: askedGateAbout("web.h2.1")},
		"if there is one":                                {given: given{running(web), active("web.h1.0"), active("web.h2.1")}, when: restart, then: askedGateAbout("web.h1.0")},
		"unless one is down":                             {given: given{running(web), down("web.h2.1"), gateRefuses}, when: restart, events: []string{"RestartRequested web"}},
		"a restart that cannot begin":                    {given: given{running(web), gateRefuses}, when: restart, refused: refusal{Conflict, "says no\n  --accept-downtime overrides this"}},
		"a restart of a service that is being deleted":   {given: given{running(web), did(removeService(RemoveRequest{Name: "web"}))}, when: restart, refused: refusal{Invalid, "being deleted"}},

		"a rebalance assigns successors": {
			given: given{hostHasStatus("h2", inventory.Cordoned), hostHasStatus("h3", inventory.Cordoned), running(placed(web, "count: 2, max_per_host: 2")), hostHasStatus("h2", inService)},
			when:  call((*Control).Rebalance, "web"), steps: []string{"add web.h2.1", "remove web.h1.1"},
		},
		"but not of a stateful service": {given: given{running(db)}, when: call((*Control).Rebalance, "db"), refused: refusal{Invalid, "stateful"}},
	})
}

func TestHistoryComparesEachRevisionWithTheOneBefore(t *testing.T) {
	c := rule{given: given{running(web), did(apply(web + "  user: www\n"))}}.setUp(t)
	history, err := History(c.store.State(), "web")
	require.NoError(t, err)
	require.Len(t, history, 2)
	assert.Equal(t, Revision{Revision: history[0].Revision, Daemons: 2}, history[0])
	assert.True(t, history[1].Current)
	assert.Contains(t, history[1].Diff, "+  user: www")
}
