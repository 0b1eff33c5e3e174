package control

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/orchd/orchd/internal/lifecycle"
	"github.com/orchd/orchd/internal/services/servicestest"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
)

func init() { servicestest.Register() }

// The specs of package servicestest's cluster.
const (
	yard = "service_type: yard\n"
	// keepers has keeper.h1 and keeper.h2.
	keepers = "service_type: keeper\nplacement: {count: 2}\n"
	shelves = "service_type: shelf\nservice_id: a\nplacement: {host_pattern: '*'}\n"
	doors   = "service_type: door\nplacement: {count: 2}\n"
)

// shelfOnH1 applies shelves, and has their driver place shelf.0.
func shelfOnH1(c *cluster) {
	running(shelves)(c)
	c.edit(func(s *store.State) {
		s.Assign(time.Now(), spec.Daemon{Name: "shelf.0", Service: "shelf.a", Host: "h1", Revision: 1, Stage: spec.StageDeployed}, "")
	})
}

func keepsItsPlacement(c *cluster, _ Result) {
	assert.Equal(c.t, spec.Placement{HostPattern: spec.HostPattern{Pattern: "*"}}, c.service("shelf.a").Placement)
}

func TestDaemonsThatTheirDriverPlaces(t *testing.T) {
	up := given{shelfOnH1}
	instead := refusal{Invalid, "shelf.a: its driver places its daemons"}
	orphaned := func(stateful bool) setup {
		found := store.Orphan{Volume: spec.Volume{ID: 9, Daemon: "shelf.7", Service: "shelf.a", Host: "h2", Ordinal: 7}, Revision: 1, Stateful: stateful}
		return hostSeen("h2", status.Host{Unassigned: status.Unassigned{Orphans: []store.Orphan{found}}})
	}
	adopt := call((*Control).AdoptDaemon, "shelf.7")
	testRules(t, map[string]rule{
		"are not scaled":     {given: up, when: scale("shelf.a", 2), refused: instead},
		"are not added":      {given: up, when: addDaemon("shelf.a", "h2", ""), refused: instead},
		"are not removed":    {given: up, when: removeDaemon(RemoveRequest{Name: "shelf.0"}), refused: instead},
		"are not replaced":   {given: up, when: replaceDaemon(ReplaceDaemonRequest{Name: "shelf.0"}), refused: instead},
		"are not rebalanced": {given: up, when: call((*Control).Rebalance, "shelf.a"), refused: instead},
		"are restarted":      {given: up, when: call((*Control).RestartService, "shelf.a"), steps: []string{"update shelf.0"}},

		"an orphan is adopted under its name": {
			given: given{shelfOnH1, orphaned(true)}, when: adopt, steps: none, events: []string{"DaemonAdopted shelf.7"}, then: keepsItsPlacement,
		},
		"unless it was started with no data": {given: given{shelfOnH1, orphaned(false)}, when: adopt, refused: refusal{Invalid, "stateful: false"}},
	})
}

func TestAVitalServiceKeepsADaemon(t *testing.T) {
	up := given{running(keepers)}
	vital := refusal{Invalid, "would leave keeper with no daemon"}
	testRules(t, map[string]rule{
		"a count of 0":           {given: up, when: scale("keeper", 0), refused: vital},
		"with downtime accepted": {given: up, when: scale("keeper", 0), opts: Options{AcceptDowntime: true, Yes: true}, refused: vital},
		"a label that none has":  {given: up, when: apply(placed(keepers, "label: none")), refused: vital},
		"its last label goes":    {given: given{did(label("h1", "k")), running(placed(keepers, "label: k"))}, when: label("h1", "k-"), refused: vital},
		"its last daemon goes":   {given: given{running(placed(keepers, "count: 1"))}, when: removeDaemon(RemoveRequest{Name: "keeper.h1"}), refused: vital},
		"a count of 1":           {given: up, when: scale("keeper", 1), opts: Options{Yes: true}, then: hasCount("keeper", 1)},
		"it has never had one":   {when: apply(placed(keepers, "count: 0")), steps: none},
		"another may go to zero": {given: given{running(doors)}, when: scale("door", 0), opts: Options{Yes: true}, then: hasCount("door", 0)},
	})
}

func TestADriverHasASayInTheRemovalOfItsService(t *testing.T) {
	up := given{running(keepers)}
	remove := removeService(RemoveRequest{Name: "keeper"})
	testRules(t, map[string]rule{
		"it refuses before any question": {given: up, when: remove, refused: refusal{Invalid, "the yard needs its keepers"}},
		"it hears of accepted downtime":  {given: up, when: remove, opts: Options{AcceptDowntime: true}, asks: "delete keeper"},
		"it hears of a purge":            {given: up, when: removeService(RemoveRequest{Name: "keeper", Purge: true}), asks: "all their data"},
	})
}

func TestReplacingAMemberThatCopiesItsData(t *testing.T) {
	replace := replaceDaemon(ReplaceDaemonRequest{Name: "keeper.h1"})
	replaced := func(goesNow bool, successorsOrdinal int) check {
		return func(c *cluster, _ Result) {
			assert.Equal(c.t, goesNow, c.daemon("keeper.h1").Going())
			assert.Equal(c.t, successorsOrdinal, c.daemon("keeper.h3").Ordinal)
		}
	}
	failsAfterFirstView := func(c *cluster) {
		views := 0
		c.fleet.daemons["keeper.h1"] = func(d *lifecycle.Status) {
			views++
			if views > 1 {
				d.State = spec.DaemonUnknown
			}
		}
	}
	lost := given{running(keepers), offline("h1"), down("keeper.h1")}
	testRules(t, map[string]rule{
		"one that serves stays for its successor": {given: given{running(keepers), gateRefuses}, when: replace, then: replaced(false, 0)},
		"one that does not leaves first":          {given: given{running(keepers), down("keeper.h1")}, when: replace, then: replaced(true, 2)},
		"if the gate agrees":                      {given: given{running(keepers), down("keeper.h1"), gateRefuses}, when: replace, refused: refusal{Conflict, "the gate says no"}},
		"which was not asked while it served":     {given: given{running(keepers), failsAfterFirstView}, when: replace, refused: refusal{Conflict, "run this again"}},
		"unless it is the only one": {
			given: given{running(placed(keepers, "count: 1")), down("keeper.h1")}, when: replace, refused: refusal{Invalid, "nobody to get the data from"},
		},
		"one out of reach needs a fence": {given: lost, when: replace, refused: refusal{Invalid, "--host-is-fenced"}},
		"and then leaves first":          {given: lost, when: replaceDaemon(ReplaceDaemonRequest{Name: "keeper.h1", HostIsFenced: true}), then: replaced(true, 2)},
	})
}
