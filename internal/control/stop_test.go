package control

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/spec"
)

func TestStopAndStart(t *testing.T) {
	stopOne, startOne := call((*Control).StopDaemon, "web.h1.0"), call((*Control).StartDaemon, "web.h1.0")
	stopAll, startAll := call((*Control).StopService, "web"), call((*Control).StartService, "web")
	both := []string{"update web.h1.0", "update web.h2.1"}
	const job = "job: {}\n" + web
	testRules(t, map[string]rule{
		"a daemon passes the gate": {
			given: given{running(web)}, when: stopOne, events: []string{"DaemonStopRequested web.h1.0"}, steps: both[:1], then: askedGateAbout("web.h1.0"),
		},
		"once":                        {given: given{running(web), did(stopOne)}, when: stopOne, events: none},
		"not if the gate refuses":     {given: given{running(web), gateRefuses}, when: stopOne, refused: refusal{Conflict, "the gate says no"}},
		"not on a silent host":        {given: given{running(web), offline("h1")}, when: stopOne, refused: refusal{Invalid, "cannot be stopped now"}},
		"not during a pause":          {given: given{running(web), did(pauseFleet)}, when: stopAll, refused: refusal{Conflict, "the fleet is paused"}},
		"not a job":                   {given: given{running(job)}, when: stopAll, refused: refusal{Invalid, "orchctl job cancel web"}},
		"a restart does not start it": {given: given{running(web), did(stopOne)}, when: call((*Control).RestartDaemon, RestartDaemonRequest{Name: "web.h1.0"}), refused: refusal{Invalid, "daemon start"}},
		"nor does the end of a maintenance": {
			given: given{running(web), did(stopOne), did(enterMaintenance("h1"))}, when: call((*Control).ExitMaintenance, []string{"h1"}), steps: none,
			then: func(c *cluster, _ Result) { assert.True(c.t, c.daemon("web.h1.0").Stopped) },
		},
		"a start counts as a restart until it is ready": {
			given: given{running(web), did(stopOne)}, when: startOne, steps: both[:1],
			then: func(c *cluster, _ Result) { assert.Equal(c.t, spec.StageRestarting, c.daemon("web.h1.0").Stage) },
		},

		"a service stops at once": {given: given{running(web)}, when: stopAll, events: []string{"StopRequested web"}, steps: both},
		"and starts only as one":  {given: given{running(web), did(stopAll)}, when: startOne, refused: refusal{Invalid, "orchctl service start web"}},
		"with all its daemons":    {given: given{running(web), did(stopAll)}, when: startAll, events: []string{"StartRequested web"}, steps: both},
		"a start with no stop":    {given: given{running(web)}, when: startAll, events: none},
		"an apply leaves it so":   {given: given{running(web), did(stopAll)}, when: apply(web), then: func(c *cluster, _ Result) { assert.True(c.t, c.service("web").Stopped) }},
		"a new daemon is born so": {
			given: given{running(web), did(stopAll)}, when: call((*Control).AddDaemon, AddDaemonRequest{Service: "web", Host: "h3"}),
			then: func(c *cluster, _ Result) { assert.True(c.t, c.daemon("web.h3.2").Stopped) },
		},
	})
}

func TestADrainLeavesWhatRunsOnTheWholeFleet(t *testing.T) {
	everywhere := func(text string) setup { return running(placed(text, "host_pattern: '*'")) }
	drain, remove := call((*Control).Drain, []string{"h1"}), call((*Control).RemoveHost, "h1")
	testRules(t, map[string]rule{
		"it stays":                     {given: given{everywhere(web)}, when: drain, steps: none, warnings: []string{"h1 keeps what runs on every host"}},
		"unless only some hosts match": {given: given{running(placed(web, "hosts: [h1, h2]"))}, when: drain, steps: []string{"remove web.h1.0"}},
		"and goes with its host": {
			given: given{everywhere(web), did(drain)}, when: remove, steps: []string{"remove web.h1.0"},
			then: func(c *cluster, _ Result) { assert.Equal(c.t, inventory.Offline, c.host("h1").Status) },
		},
		"which has to be drained": {given: given{everywhere(web)}, when: remove, refused: refusal{Invalid, "orchctl host drain h1"}},
		"and to answer":           {given: given{everywhere(web), did(drain), offline("h1")}, when: remove, refused: refusal{Invalid, "add --offline"}},
	})
}

func TestAWriteWarnsOnlyOfItsOwnServices(t *testing.T) {
	c := rule{given: given{running(placed(db, "count: 5, hosts: [h1, gone], max_per_host: 1")), storedHost("h3", func(h *inventory.Host) { h.Rack = "" })}}.setUp(t)
	for _, opts := range []Options{{DryRun: true}, {}} {
		result, err := apply(placed(web, "hosts: [h2, absent]"))(c, opts)
		assert.NoError(t, err)
		assert.Equal(t, []string{"web: host absent is not in the inventory"}, result.Plan.Warnings)
		assert.Empty(t, result.Plan.Pending)
	}
}
