package control

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/store"
)

func TestANewLeaderTakesOnlyTheWritesThatNeedNoObservation(t *testing.T) {
	scale := func(service string, count int) verb {
		return call((*Control).UpdateService, UpdateServiceRequest{Name: service, Count: &count})
	}
	label := func(host, edit string) verb {
		return func(c *cluster, opts Options) (Result, error) {
			return c.EditHost(t.Context(), c.caller, opts, HostRequest{Name: host, Edit: inventory.HostEdit{Labels: []string{edit}}}, Trust{})
		}
	}
	labelled := func(placement string) given {
		return given{did(label("h1", "web")), did(label("h2", "web")), running(placed(web, placement))}
	}
	yes := Options{Yes: true}
	for name, test := range map[string]struct {
		given given
		when  verb
		opts  Options
		early bool
	}{
		"a higher count":              {given: given{running(web)}, when: scale("web", 3), early: true},
		"a lower count":               {given: given{running(db)}, when: scale("db", 1), early: true},
		"a label that selects none":   {given: given{running(web, db, mds)}, when: label("h1", "note"), early: true},
		"a label that adds a daemon":  {given: labelled("label: web"), when: label("h3", "web"), early: true},
		"one that costs a daemon":     {given: labelled("label: web"), when: label("h2", "web-"), opts: yes},
		"one that moves a daemon":     {given: labelled("count: 2, label: web"), when: label("h2", "web-")},
		"a new data folder":           {given: given{running(db)}, when: scale("db", 3)},
		"a question":                  {given: given{running(web)}, when: scale("web", 400), opts: yes},
		"a driver's service":          {given: given{running(mds)}, when: scale("mds.fs", 3)},
		"a daemon that finds no host": {given: given{running(placed(web, "count: 1, label: none"))}, when: label("h1", "note")},
		"a dry run":                   {given: given{running(web)}, when: scale("web", 3), opts: Options{DryRun: true}},
		"accepted downtime":           {given: given{running(web)}, when: scale("web", 1), opts: Options{AcceptDowntime: true}},
	} {
		t.Run(name, func(t *testing.T) {
			var results []Result
			for _, warmingUp := range []bool{false, true} {
				c := newCluster(t, store.Format)
				for _, step := range test.given {
					step(c)
				}
				c.fleet.warmingUp = warmingUp
				result, err := test.when(c, test.opts)
				require.NoError(t, err)
				assert.Equal(t, warmingUp && test.early, c.fleet.warmingUp, "whether it did without a view")
				result.LastEvent = 0 // a batch of labels gives none
				results = append(results, result)
			}
			assert.Equal(t, results[0], results[1], "the answer is that of a leader which has seen its hosts")
		})
	}
}
