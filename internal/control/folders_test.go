package control

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/lifecycle"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/store"
)

func folderOn(host string, obstacle spec.Obstacle) setup {
	return func(c *cluster) { c.fleet.obstacles[host] = obstacle }
}

func TestDataFolders(t *testing.T) {
	occupied := spec.Obstacle{Occupied: true}
	unusable := spec.Obstacle{Refusal: "it is a link"}
	waiting := given{
		running(db),
		storedDaemon("db.h1.0", func(d *spec.Daemon) { d.Data = spec.DataUnclaimed }),
		daemonSeen("db.h1.0", func(d *lifecycle.Status) { d.Installed = false }),
	}
	testRules(t, map[string]rule{
		"files in a new daemon's folder": {
			given: given{folderOn("h1", occupied)}, when: apply(db), asks: "files that orchd did not make, in h1:", warnings: []string{"db.h1.0 takes them as its data"},
			then: func(c *cluster, _ Result) { assert.Len(c.t, c.service("db").GivenFolders, 1) },
		},
		"are asked about once": {given: given{folderOn("h1", occupied), did(apply(db))}, when: apply(db), events: none},
		"and with the write's other question": {
			given: given{running(web), folderOn("h3", occupied)}, when: apply(placed(db, "hosts: [h3]"), placed(web, "count: 1")), asks: "1 of its 2 daemons, and this would give daemons files",
		},
		"a service with no data has no folder": {given: given{folderOn("h1", unusable)}, when: apply(web), warnings: none},
		"a daemon's own data is no obstacle":   {given: given{running(db), folderOn("h1", occupied)}, when: apply(db), events: none},
		"nor is retired data":                  {given: given{running(db), running(placed(db, "count: 0")), folderOn("h1", occupied)}, when: apply(db), events: []string{"SpecChanged db"}},
		"a folder that the host refuses":       {given: given{folderOn("h2", unusable)}, when: apply(db), refused: refusal{Invalid, "db.h2.1 cannot have its data folder on h2: it is a link"}},
		"also for a daemon that the write assigns": {
			given: given{running(db), folderOn("h3", unusable)}, when: addDaemon("db", "h3", ""), refused: refusal{Invalid, "cannot have its data folder on h3"},
		},
		"but not for one that is waiting already": {given: append(waiting, folderOn("h1", unusable)), when: apply(db), events: none},
		"a waiting daemon is given its folder by a write that states its spec": {
			given: append(waiting, folderOn("h1", occupied)), when: scale("db", 2), asks: "files that orchd did not make", events: []string{"DataGiven db.h1.0"},
			then: func(c *cluster, _ Result) { assert.Equal(c.t, spec.DataMade, c.daemon("db.h1.0").Data) },
		},
		"and by no other": {given: append(waiting, folderOn("h1", occupied)), when: call((*Control).ResumeService, "db"), events: none},
		"a purge that the host refuses is not asked about": {
			given: given{running(db), folderOn("h1", unusable)}, when: removeService(RemoveRequest{Name: "db", Purge: true}), refused: refusal{Conflict, "the data of db.h1.0 on h1 cannot be deleted"},
		},
		"a removal that keeps the data does not ask the host": {
			given: given{running(db), folderOn("h1", unusable)}, when: removeDaemon(RemoveRequest{Name: "db.h1.0"}), steps: []string{"remove db.h1.0"},
		},
		"a purge of data that is not there": {
			given: given{running(db), folderOn("h1", spec.Obstacle{Missing: true})}, when: removeDaemon(RemoveRequest{Name: "db.h1.0", Purge: true}),
			asks: "delete its data", warnings: []string{"has held data and is not there"},
		},
	})
}

func TestAnOperationThatEndsAMaintenanceGivesNoFolderAway(t *testing.T) {
	for _, obstacle := range []spec.Obstacle{{Occupied: true}, {Refusal: "it is a link"}} {
		c := rule{given: given{did(enterMaintenance("h3")), did(apply(placed(db, "hosts: [h3]"))), folderOn("h3", obstacle)}}.setUp(t)
		task := spec.Task{Operation: 1, Number: 1, Action: spec.RebootHost, Host: "h3", Stage: spec.TaskRebooting, Holds: true}
		require.NoError(t, c.store.Update(t.Context(), func(state *store.State) error {
			state.Tasks.Put(task)
			return nil
		}))
		require.NoError(t, c.StartHost(t.Context(), spec.Operation{ID: 1}, task, task))
		assert.Empty(t, c.service("db").GivenFolders)
	}
}
