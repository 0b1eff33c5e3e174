package store

import (
	"bytes"
	"encoding/json"
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/spec"
)

// committed returns the state after a write, as a store would publish it.
func committed(base State, edit func(*State)) State {
	next := base
	edit(&next)
	c, _ := next.changeFrom(base)
	return base.with(c)
}

// restored returns the state as a server has it that gets it in a snapshot.
func restored(t *testing.T, state State) State {
	data, err := json.Marshal(state.snapshot())
	require.NoError(t, err)
	f := newFSM()
	require.NoError(t, f.Restore(io.NopCloser(bytes.NewReader(data))))
	state, _ = f.watch()
	return state
}

func namesOf(names ...string) Names {
	set := Names{}
	set.Add(names...)
	return set
}

func putOutage(host string) func(*State) {
	return func(s *State) { s.Outages.Put(Outage{Host: host}) }
}

func TestChangesNameWhomAWriteConcerns(t *testing.T) {
	daemon := spec.Daemon{ID: 1, Name: "web.h1.0", Service: "web", Host: "h1", Stage: spec.StageDeployed}
	moved := daemon
	moved.Host = "h2"
	volume := spec.Volume{ID: 2, Service: "db", Host: "h3", Path: "/data"}
	base := committed(State{}, func(s *State) {
		s.Cluster.Format = Format
		s.Hosts.Put(inventory.NewHost("h1"))
		s.Daemons.Put(daemon)
		s.Volumes.Put(volume)
	})
	web := namesOf("web")
	for name, row := range map[string]struct {
		edit func(*State)
		want Changes
	}{
		"nothing":          {func(s *State) { s.Daemons.Put(daemon) }, Changes{}},
		"a token":          {func(s *State) { s.Tokens.Put(Token{Hash: "x"}) }, Changes{}},
		"a service":        {func(s *State) { s.Services.Put(spec.Service{Type: "web", Config: laterConfig{}}) }, Changes{Services: web}},
		"a status":         {func(s *State) { s.Statuses.Put(ServiceStatus{Service: "web"}) }, Changes{Services: web}},
		"a revision":       {func(s *State) { s.Revisions.Put(spec.Revision{Service: "web", Config: laterConfig{}}) }, Changes{Services: web}},
		"a rollout":        {func(s *State) { s.Rollouts.Put(spec.Rollout{Service: "web"}) }, Changes{Services: web}},
		"a given secret":   {func(s *State) { s.GiveUnknownSecret(daemon) }, Changes{Services: web}},
		"a deleted daemon": {func(s *State) { s.Daemons.Delete(daemon.Key()) }, Changes{Services: web, Hosts: namesOf("h1")}},
		"a moved daemon":   {func(s *State) { s.Daemons.Put(moved) }, Changes{Services: web, Hosts: namesOf("h1", "h2")}},
		"a deleted volume": {func(s *State) { s.Volumes.Delete(volume.Key()) }, Changes{Services: namesOf("db"), Hosts: namesOf("h3")}},
		"a new host":       {func(s *State) { s.Hosts.Put(inventory.NewHost("h2")) }, Changes{Inventory: namesOf("h2")}},
		"a deleted host":   {func(s *State) { s.Hosts.Delete("h1") }, Changes{Inventory: namesOf("h1")}},
		"an outage":        {putOutage("h1"), Changes{Hosts: namesOf("h1")}},
		"orphans":          {func(s *State) { s.Orphans.Put(HostOrphans{Host: "h1"}) }, Changes{Hosts: namesOf("h1")}},
		"a secret":         {func(s *State) { s.Secrets.Put(Secret{Name: "key"}) }, Changes{Secrets: namesOf("key")}},
		"a pause":          {func(s *State) { s.Cluster.Paused = true }, Changes{Everything: true}},
		"a generation":     {func(s *State) { s.Cluster.Generation++ }, Changes{Everything: true}},
		"a format":         {func(s *State) { s.Cluster.Format++ }, Changes{Everything: true}},
	} {
		t.Run(name, func(t *testing.T) {
			want := newChanges()
			want.add(row.want)
			edited := base
			row.edit(&edited)
			assert.Equal(t, want, edited.ChangesSince(base), "uncommitted")
			assert.Equal(t, want, base.ChangesSince(edited), "taken back")
			assert.Equal(t, want, committed(base, row.edit).ChangesSince(base), "committed")
		})
	}
}

func TestChangesAddUpOverCommittedAndUncommittedWrites(t *testing.T) {
	first := committed(State{}, putOutage("h1"))
	last := committed(committed(first, putOutage("h2")), putOutage("h3"))
	putOutage("h4")(&last)
	changes := last.ChangesSince(first)
	assert.Equal(t, namesOf("h2", "h3", "h4"), changes.Hosts)
	assert.False(t, changes.Everything)

	changes.Hosts.Add("h9")
	assert.NotContains(t, last.ChangesSince(first).Hosts, "h9", "the caller has its own sets")
	assert.True(t, first.ChangesSince(last).Everything, "a state knows nothing of later ones")
}

func TestWritesBeyondTheJournalConcernEverything(t *testing.T) {
	first := committed(State{}, putOutage("h1"))
	last := committed(first, putOutage("h2"))
	for range journalLength - 1 {
		last = committed(last, putOutage("h3"))
	}
	assert.False(t, last.ChangesSince(first).Everything)
	assert.Equal(t, namesOf("h2", "h3"), last.ChangesSince(first).Hosts)
	assert.True(t, committed(last, putOutage("h4")).ChangesSince(first).Everything)
}

func TestWritesBeforeASnapshotConcernEverything(t *testing.T) {
	first := committed(State{}, putOutage("h1"))
	snapshot := restored(t, committed(first, putOutage("h2")))
	last := committed(snapshot, putOutage("h3"))
	assert.True(t, snapshot.ChangesSince(first).Everything)
	assert.True(t, last.ChangesSince(first).Everything)
	assert.False(t, last.ChangesSince(snapshot).Everything)
	assert.Equal(t, namesOf("h3"), last.ChangesSince(snapshot).Hosts)
}
