package control

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/lifecycle"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
)

func addDaemon(service, host, name string) verb {
	return call((*Control).AddDaemon, AddDaemonRequest{Service: service, Host: host, Name: name})
}

func removeDaemon(req RemoveRequest) verb { return call((*Control).RemoveDaemon, req) }

func replaceDaemon(req ReplaceDaemonRequest) verb { return call((*Control).ReplaceDaemon, req) }

func hasFate(daemon string, fate spec.Fate) check {
	return func(c *cluster, _ Result) { assert.Equal(c.t, fate, c.daemon(daemon).Fate) }
}

// keptData compares the fates of all the data that removed daemons have left.
func keptData(fates ...spec.Fate) check {
	return func(c *cluster, _ Result) {
		volumes := slices.Collect(c.store.State().Volumes.All())
		assert.ElementsMatch(c.t, fates, mapSlice(volumes, func(v spec.Volume) spec.Fate { return v.Fate }))
	}
}

// orphan has a daemon named SERVICE.HOST.ORDINAL run on that host with no assignment.
func orphan(name string, id spec.DaemonID, stateful bool) setup {
	parts := strings.Split(name, ".")
	ordinal, _ := strconv.Atoi(parts[2])
	v := spec.Volume{ID: id, Daemon: name, Service: parts[0], Host: parts[1], Ordinal: ordinal}
	return hostSeen(v.Host, status.Host{Unassigned: status.Unassigned{Orphans: []store.Orphan{{Volume: v, Revision: 1, Stateful: stateful}}}})
}

// setAsideOf9 is data of a daemon that another restored state has started again since.
var setAsideOf9 = spec.Volume{ID: 9, Daemon: "db.h3.2", Service: "db", Ordinal: 2, Host: "h3", Path: "/data/db.2.removed-9", Fate: spec.SetAside}

func absent(daemon string) setup {
	return daemonSeen(daemon, func(d *lifecycle.Status) { d.Present = false })
}

func TestAddDaemon(t *testing.T) {
	up := given{running(web)}
	testRules(t, map[string]rule{
		"raises the count":             {given: up, when: addDaemon("web", "h3", ""), steps: []string{"add web.h3.2"}, then: hasCount("web", 3)},
		"takes a name":                 {given: up, when: addDaemon("web", "h3", "blue"), steps: []string{"add web.blue"}},
		"but no malformed one":         {given: up, when: addDaemon("web", "h3", "a.b"), refused: refusal{Invalid, "malformed"}},
		"nor one that the driver has":  {given: given{running(mds)}, when: addDaemon("mds.fs", "h3", "taken"), refused: refusal{Invalid, "the driver has a mds.fs.taken"}},
		"of which generic has none":    {given: up, when: addDaemon("web", "h3", "taken"), steps: []string{"add web.taken"}},
		"nor one that a daemon has":    {given: given{running(placed(web, "count: 1")), did(addDaemon("web", "h2", "blue"))}, when: addDaemon("web", "h3", "blue"), refused: refusal{Invalid, "web.blue exists already, on h2"}},
		"an unknown host":              {given: up, when: addDaemon("web", "h9", ""), refused: refusal{NotFound, "unknown host"}},
		"an unknown service":           {when: addDaemon("web", "h1", ""), refused: refusal{NotFound, "unknown service"}},
		"a host that takes no daemons": {given: append(up, hostHasStatus("h3", inventory.Cordoned)), when: addDaemon("web", "h3", ""), refused: refusal{Invalid, "cordoned"}},
		"a service that is shrinking":  {given: append(up, did(scale("web", 1))), when: addDaemon("web", "h3", ""), refused: refusal{Invalid, "still shrinking from 2 daemons to 1"}},
	})
}

func TestRemoveDaemon(t *testing.T) {
	remove := func(name string) verb { return removeDaemon(RemoveRequest{Name: name}) }
	purge := func(name string) verb { return removeDaemon(RemoveRequest{Name: name, Purge: true}) }
	replace := replaceDaemon(ReplaceDaemonRequest{Name: "web.h1.0"})
	retired := given{running(db), running(placed(db, "count: 1"))}
	earlierData := stored(func(s *store.State) {
		s.Volumes.Put(spec.Volume{ID: 50, Daemon: "db.h2.1", Service: "db", Ordinal: 1, Host: "h2", Path: "/data/db.1.removed-50", Fate: spec.SetAside})
	})
	testRules(t, map[string]rule{
		"lowers the count":                         {given: given{running(web)}, when: remove("web.h1.0"), steps: []string{"remove web.h1.0"}, events: []string{"SpecChanged web", "DaemonRemoving web.h1.0"}, then: hasCount("web", 1)},
		"unless that is lower already":             {given: given{running(web), did(scale("web", 1))}, when: remove("web.h1.0"), then: hasCount("web", 1)},
		"counts the pending too":                   {given: given{running(placed(web, "count: 5, max_per_host: 1"))}, when: remove("web.h1.0"), then: hasCount("web", 4)},
		"gives a count to a service on every host": {given: given{running(placed(web, "host_pattern: '*'"))}, when: remove("web.h1.0"), then: hasCount("web", 2)},
		"counts an unmanaged service's daemons":    {given: given{running(web), did(apply("unmanaged: true\n" + placed(web, "count: 5")))}, when: remove("web.h1.0"), then: hasCount("web", 1)},
		"takes both daemons of a move":             {given: given{running(web), did(replace)}, when: remove("web.h1.0"), then: askedGateAbout("web.h1.0", "web.h3.0")},
		"but not one that began at the gate": {
			given: given{running(web), func(c *cluster) {
				c.fleet.atGate = func() {
					c.edit(func(s *store.State) { s.Assign(time.Now(), spec.NewDaemon("web", 0, c.host("h3"), ""), "moved") })
				}
			}},
			when: remove("web.h1.0"), refused: refusal{Conflict, "has just moved"},
		},
		"the gate refuses":          {given: given{running(web), gateRefuses}, when: remove("web.h1.0"), refused: refusal{Conflict, "--accept-downtime"}},
		"a quorum with one down":    {given: given{running(db), down("db.h2.1")}, when: remove("db.h1.0"), refused: refusal{Conflict, "max_unavailable is 1"}},
		"a quorum that is paused":   {given: given{running(db), did(pauseFleet)}, when: remove("db.h1.0"), refused: refusal{Conflict, "would stop at the resume"}},
		"downtime is on the record": {given: given{running(web), gateRefuses}, when: remove("web.h1.0"), opts: Options{AcceptDowntime: true}, events: []string{"SpecChanged web", "DowntimeAccepted web.h1.0", "DaemonRemoving web.h1.0"}},
		"keeps the data":            {given: given{running(db)}, when: remove("db.h1.0"), then: hasFate("db.h1.0", spec.Retire)},
		"a purge asks":              {given: given{running(db)}, when: purge("db.h1.0"), asks: "stop db.h1.0 and delete its data", then: hasFate("db.h1.0", spec.Purge)},
		"again changes nothing":     {given: given{running(db), did(remove("db.h1.0"))}, when: remove("db.h1.0"), events: none, then: hasCount("db", 1)},
		"but for new flags":         {given: given{running(db), did(remove("db.h1.0"))}, when: purge("db.h1.0"), asks: "delete its data", then: hasFate("db.h1.0", spec.Purge)},
		"an orphan that once left data is removed from the folder that it has now": {
			given: given{running(db), stored(func(s *store.State) { s.Volumes.Put(setAsideOf9) }), orphan("db.h3.2", 9, true)},
			when:  remove("db.h3.2"), then: keptData(spec.SetAside, spec.Fenced),
		},
		"an unknown name": {when: remove("web.h1.0"), refused: refusal{NotFound, "unknown daemon"}},

		"kept data needs a purge":               {given: retired, when: remove("db.h2.1"), refused: refusal{Invalid, "its data is kept"}},
		"which asks":                            {given: retired, when: purge("db.h2.1"), asks: "delete the data of db.h2.1", then: keptData(spec.Purge)},
		"the data of several daemons":           {given: append(retired, earlierData), when: purge("db.h2.1"), refused: refusal{Invalid, "name one folder"}},
		"is told apart by folder":               {given: append(retired, earlierData), when: purge("h2:db.1.removed-50"), asks: "delete the data", then: keptData(spec.Retire, spec.Purge)},
		"a daemon and earlier data of its name": {given: given{running(db), earlierData}, when: purge("db.h2.1"), refused: refusal{Invalid, "also names data of an earlier one"}},

		"an orphan is fenced":            {given: given{running(db), orphan("db.h3.2", 9, true)}, when: remove("db.h3.2"), events: []string{"DaemonRemoving db.h3.2"}, then: keptData(spec.Fenced)},
		"or purged":                      {given: given{running(db), orphan("db.h3.2", 9, true)}, when: purge("db.h3.2"), asks: "delete the data of db.h3.2", then: keptData(spec.Purge)},
		"in place of an absent namesake": {given: given{running(db), orphan("db.h2.1", 9, true), absent("db.h2.1")}, when: remove("db.h2.1"), then: hasCount("db", 2)},
		"with no spec, its data stays":   {given: given{orphan("db.h3.2", 9, true)}, when: remove("db.h3.2"), warnings: []string{"no spec says where the data", "may still run"}},
		"and cannot be purged":           {given: given{orphan("db.h3.2", 9, true)}, when: purge("db.h3.2"), refused: refusal{Invalid, "apply it first, with count 0"}},
	})
}

func TestRestartDaemon(t *testing.T) {
	restart := func(name string) verb { return call((*Control).RestartDaemon, RestartDaemonRequest{Name: name}) }
	acceptLoss := func(name string) verb {
		return call((*Control).RestartDaemon, RestartDaemonRequest{Name: name, AcceptDataLoss: true})
	}
	missing := daemonSeen("db.h1.0", func(d *lifecycle.Status) { d.State, d.DataMissing = spec.DaemonFailed, true })
	joining := storedDaemon("db.h1.0", func(d *spec.Daemon) { d.Stage = spec.StageJoining })
	const forms = "  hooks: {before_add: [join]}\n"
	testRules(t, map[string]rule{
		"a host that was silent just while the gate polled it": {
			given: given{running(web), func(c *cluster) {
				c.fleet.atPoll = func() { offline("h1")(c) }
				c.fleet.atGate = func() { hostSeen("h1", status.Host{State: status.HostOnline})(c) }
			}},
			when: restart("web.h1.0"), refused: refusal{Conflict, "has just changed state"},
		},
		"keeps its revision": {
			given: given{running(web), did(apply(web + "  user: www\n"))}, when: restart("web.h1.0"), events: []string{"DaemonRestarting web.h1.0"}, warnings: none,
			then: func(c *cluster, result Result) {
				d := c.daemon("web.h1.0")
				assert.Equal(c.t, []int{1, 1}, []int{d.Revision, d.Epoch})
				assert.True(c.t, d.Restarting())
				assert.Equal(c.t, "requested", result.Plan.Steps[0].Reason)
			},
		},
		"over the budget":           {given: given{running(web), down("web.h2.1")}, when: restart("web.h1.0"), refused: refusal{Conflict, "max_unavailable is 1"}},
		"in a paused quorum":        {given: given{running(db), did(pauseFleet)}, when: restart("db.h1.0"), refused: refusal{Conflict, "would stop at the resume"}},
		"downtime is on the record": {given: given{running(web), gateRefuses}, when: restart("web.h1.0"), opts: Options{AcceptDowntime: true}, events: []string{"DowntimeAccepted web.h1.0", "DaemonRestarting web.h1.0"}},
		"on an unreachable host":    {given: given{running(web), offline("h1")}, when: restart("web.h1.0"), refused: refusal{Invalid, "cannot be restarted now"}},
		"before it has joined":      {given: given{running(db), joining}, when: restart("db.h1.0"), refused: refusal{Invalid, "cannot be restarted now"}},
		"while it moves":            {given: given{running(web), did(replaceDaemon(ReplaceDaemonRequest{Name: "web.h1.0"}))}, when: restart("web.h1.0"), refused: refusal{Invalid, "being removed or moved"}},
		"while it leaves":           {given: given{running(web), did(removeDaemon(RemoveRequest{Name: "web.h1.0"}))}, when: restart("web.h1.0"), refused: refusal{Invalid, "being removed or moved"}},
		"an unknown daemon":         {when: restart("web.h1.0"), refused: refusal{NotFound, "unknown daemon"}},

		"missing data keeps it down": {given: given{running(db), missing}, when: restart("db.h1.0"), warnings: []string{"will not start"}},
		"unless the loss is accepted, even before it has joined": {
			given: given{running(db), missing, joining}, when: acceptLoss("db.h1.0"), warnings: []string{"starts on an empty folder"},
			then: func(c *cluster, _ Result) { assert.True(c.t, c.daemon("db.h1.0").AcceptsLoss) },
		},
		"a stateless daemon has none to lose": {given: given{running(web)}, when: acceptLoss("web.h1.0"), refused: refusal{Invalid, "no data to lose"}},
		"alone beside retired data, it could found a second cluster": {
			given: given{running(db + forms), running(placed(db, "count: 1") + forms), missing}, when: acceptLoss("db.h1.0"), refused: refusal{Conflict, "second cluster beside the data of db.h2.1"},
		},
		"or beside a member that is still retiring": {
			given: given{running(db + forms), did(removeDaemon(RemoveRequest{Name: "db.h2.1"})), missing}, when: acceptLoss("db.h1.0"), refused: refusal{Conflict, "beside the data of db.h2.1"},
		},
		"but not with a peer": {
			given: given{running(placed(db, "count: 3") + forms), running(db + forms), missing}, when: acceptLoss("db.h1.0"), warnings: []string{"empty folder"},
		},
		"nor with no other data":     {given: given{running(placed(db, "count: 1") + forms), missing}, when: acceptLoss("db.h1.0"), warnings: []string{"empty folder"}},
		"nor if it forms no cluster": {given: given{running(db), running(placed(db, "count: 1")), missing}, when: acceptLoss("db.h1.0"), warnings: []string{"empty folder"}},
	})
}

func TestReplaceDaemon(t *testing.T) {
	replace := func(name string) verb { return replaceDaemon(ReplaceDaemonRequest{Name: name}) }
	fenced := func(name string) verb { return replaceDaemon(ReplaceDaemonRequest{Name: name, HostIsFenced: true}) }
	alive := daemonSeen("web.h1.0", func(d *lifecycle.Status) { d.Health.Alive = true })
	testRules(t, map[string]rule{
		"a stateless daemon runs on, so the gate is not asked": {given: given{running(web), gateRefuses}, when: replace("web.h1.0"), events: []string{"DaemonAssigned web.h3.0"}},
		"a stateful one leaves first":                          {given: given{running(db)}, when: replace("db.h1.0"), events: []string{"DaemonRemoving db.h1.0", "DaemonAssigned db.h3.2"}, then: askedGateAbout("db.h1.0")},
		"the only member":                                      {given: given{running(placed(db, "count: 1"))}, when: replace("db.h1.0"), asks: "the only member"},
		"while another joins": {
			given: given{running(db), storedDaemon("db.h2.1", func(d *spec.Daemon) { d.Stage = spec.StageJoining })},
			when:  replace("db.h1.0"), opts: Options{AcceptDowntime: true}, refused: refusal{Conflict, "db.h2.1"},
		},
		"with no other host": {given: given{running(placed(web, "count: 3, max_per_host: 1"))}, when: replace("web.h1.0"), refused: refusal{Invalid, "host"}},
		"an unreachable stateless daemon is abandoned": {
			given: given{running(web), offline("h1")}, when: replace("web.h1.0"), then: func(c *cluster, _ Result) { assert.True(c.t, c.daemon("web.h1.0").Abandoned) },
		},
		"unless it is known to live":          {given: given{running(web), offline("h1"), alive}, when: replace("web.h1.0"), refused: refusal{Conflict, "is alive"}},
		"an unreachable member may still run": {given: given{running(db), offline("h1")}, when: replace("db.h1.0"), refused: refusal{Invalid, "--host-is-fenced"}},
		"until its host is fenced":            {given: given{running(db), offline("h1"), gateRefuses}, when: fenced("db.h1.0"), then: hasFate("db.h1.0", spec.Fenced)},
		"so may one whose driver cannot say": {
			given: given{running(mds), offline("h1"), daemonSeen("mds.fs.h1.0", func(d *lifecycle.Status) { d.HealthKnown = false })},
			when:  replace("mds.fs.h1.0"), refused: refusal{Invalid, "--host-is-fenced"},
		},
	})
}

func TestAdoptDaemon(t *testing.T) {
	adopt := func(name string) verb { return call((*Control).AdoptDaemon, name) }
	testRules(t, map[string]rule{
		"raises the count, and restarts nothing": {
			given: given{running(db), orphan("db.h3.2", 9, true)}, when: adopt("db.h3.2"), steps: none, events: []string{"SpecChanged db", "DaemonAdopted db.h3.2"},
			then: func(c *cluster, _ Result) {
				assert.Equal(c.t, spec.DataMade, c.daemon("db.h3.2").Data)
				assert.EqualValues(c.t, 9, c.store.State().Counters.Daemon)
			},
		},
		"takes the place of an absent predecessor": {
			given: given{running(db), absent("db.h2.1"), orphan("db.h3.1", 9, true)}, when: adopt("db.h3.1"), events: []string{"DaemonRemoved db.h2.1", "DaemonAdopted db.h3.1"},
		},
		"keeps a given name": {
			given: given{running(web), hostSeen("h3", status.Host{Unassigned: status.Unassigned{Orphans: []store.Orphan{{Volume: spec.Volume{ID: 9, Daemon: "web.blue", Service: "web", Host: "h3", Ordinal: 2}, Revision: 1}}}})},
			when:  adopt("web.blue"),
			then: func(c *cluster, _ Result) {
				assert.Equal(c.t, "blue", c.daemon("web.blue").GivenName)
				assert.Equal(c.t, spec.DataUnclaimed, c.daemon("web.blue").Data)
			},
		},
		"never lowers the count":                {given: given{running(db), did(scale("db", 5)), orphan("db.h3.2", 9, true)}, when: adopt("db.h3.2"), then: hasCount("db", 5)},
		"leaves the data of others":             {given: given{running(placed(db, "count: 3")), running(placed(db, "count: 1")), orphan("db.h2.1", 9, true)}, when: adopt("db.h2.1"), then: keptData(spec.Retire)},
		"takes over the data that waits for it": {given: given{running(db), running(placed(db, "count: 1")), orphan("db.h2.1", 9, true)}, when: adopt("db.h2.1"), then: keptData()},
		"but not that of data which it once left": {
			given: given{running(db), stored(func(s *store.State) { s.Volumes.Put(setAsideOf9) }), orphan("db.h3.2", 9, true)},
			when:  adopt("db.h3.2"), then: keptData(spec.SetAside),
		},
		"drops the record of its ordinal's earlier data on another host": {
			given: given{running(db), running(placed(db, "count: 1")), orphan("db.h3.1", 9, true)}, when: adopt("db.h3.1"), then: keptData(),
		},
		"a member whose predecessor is there": {given: given{running(db), orphan("db.h3.1", 9, true)}, when: adopt("db.h3.1"), refused: refusal{Invalid, "remove one of the two"}},
		"a daemon that has an assignment":     {given: given{running(db)}, when: adopt("db.h1.0"), events: none},
		"an unknown name":                     {when: adopt("db.h1.0"), refused: refusal{NotFound, "daemon with no assignment"}},
		"a service that the state lacks":      {given: given{orphan("db.h3.2", 9, true)}, when: adopt("db.h3.2"), refused: refusal{Invalid, "apply its spec first"}},
		"a spec that differs in stateful":     {given: given{running(db), orphan("db.h3.2", 9, false)}, when: adopt("db.h3.2"), refused: refusal{Invalid, "stateful: false"}},
		"a name that orchd cannot have given": {given: given{running(db), orphan("db.h3.02", 9, true)}, when: adopt("db.h3.02"), refused: refusal{Invalid, "is not a name"}},
		"an ID that it cannot have given":     {given: given{running(db), orphan("db.h3.2", 1<<60, true)}, when: adopt("db.h3.2"), refused: refusal{Invalid, "has an ID"}},
		"a host that the placement excludes": {
			given: given{running(placed(web, "hosts: [h1, h2]")), orphan("web.h3.2", 9, false)}, when: adopt("web.h3.2"), refused: refusal{Invalid, "may not stay on h3"},
		},
	})
}
