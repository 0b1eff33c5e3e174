package control

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/orchd/orchd/internal/lifecycle"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
)

func pauseFleet(c *cluster, opts Options) (Result, error) {
	return c.Pause(c.t.Context(), c.caller, opts)
}

func resumeFleet(c *cluster, opts Options) (Result, error) {
	return c.Resume(c.t.Context(), c.caller, opts)
}

var restored = stored(func(s *store.State) { s.Cluster.Paused, s.Cluster.Restored = true, true })

func TestPauseAndResume(t *testing.T) {
	pause, resume := call((*Control).PauseService, "web"), call((*Control).ResumeService, "web")
	purgeOrphan := removeDaemon(RemoveRequest{Name: "db.h3.2", Purge: true})
	const older = "the state may be older than the hosts"
	due := daemonSeen("web.h1.0", func(d *lifecycle.Status) { d.Outstanding.Kind = lifecycle.Updates })
	testRules(t, map[string]rule{
		"a service is paused":    {given: given{running(web)}, when: pause, events: []string{"Paused web"}, then: watches()},
		"once":                   {given: given{running(web), did(pause)}, when: pause, events: none},
		"and resumed":            {given: given{running(web), did(pause)}, when: resume, events: []string{"Resumed web"}, then: watches("web")},
		"an unknown service":     {when: pause, refused: refusal{NotFound, "unknown service"}},
		"the fleet is paused":    {when: pauseFleet, events: []string{"Paused"}},
		"only once":              {given: given{did(pauseFleet)}, when: pauseFleet, events: none},
		"a resume with no pause": {when: resumeFleet, events: none},
		"a resume watches the services that have to catch up": {
			given: given{running(db), did(pauseFleet), did(apply(web)), offline("h3")}, when: resumeFleet, events: []string{"Resumed"}, warnings: none, then: watches("web"),
		},
		"but not one that is paused itself": {given: given{running(web), due, did(pause), did(pauseFleet)}, when: resumeFleet, steps: none, then: watches()},

		"after a restore with nothing to do, it does not ask": {
			given: given{running(web), restored}, when: resumeFleet, then: func(c *cluster, _ Result) { assert.False(c.t, c.store.State().Cluster.Restored) },
		},
		"it asks about planned steps": {given: given{did(apply(web)), restored}, when: resumeFleet, asks: "has 2 steps and 0 warnings"},
		"about work that is due":      {given: given{running(web), due, restored}, when: resumeFleet, asks: older, steps: []string{"update web.h1.0"}},
		"about leftovers":             {given: given{hostSeen("h1", status.Host{Unassigned: status.Unassigned{Leftovers: []spec.Volume{{Daemon: "old"}}}}), restored}, when: resumeFleet, asks: older, steps: []string{"remove old"}},
		"about hosts it cannot see":   {given: given{offline("h1"), restored}, when: resumeFleet, asks: older, warnings: []string{"h1 may have daemons that are newer"}},
		"about data that is to be deleted": {
			given: given{running(db), orphan("db.h3.2", 9, true), did(purgeOrphan), hostSeen("h3", status.Host{}), restored}, when: resumeFleet, asks: older,
			warnings: []string{"the data of db.h3.2 in h3:"},
		},
		"about orphans": {given: given{orphan("db.h3.2", 9, true), restored}, when: resumeFleet, asks: older, warnings: []string{"db.h3.2 on h3 has no assignment"}},
		"about a driver's changes": {
			given: given{running(web), restored, func(c *cluster) { c.fleet.driverChanges = []string{"sets a"} }}, when: resumeFleet, asks: older, warnings: []string{"web: sets a"},
		},
		"and about a driver that cannot say": {
			given: given{running(web), restored, func(c *cluster) { c.fleet.driverErr = spec.ErrUnavailable }}, when: resumeFleet, asks: older, warnings: []string{"its options may be newer"},
		},
	})
}
