package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/raft"

	"github.com/orchd/orchd/internal/spec"
)

// Unannounced is the address of a rebuilt cluster's one server until that starts.
const Unannounced = "unannounced"

// idsPerGeneration is how many daemons a cluster may assign for each millisecond until it is next restored.
const idsPerGeneration = 100

// Gap is the daemon IDs after one and up to another, of which the state has no record.
type Gap struct {
	After spec.DaemonID `json:"after"`
	Last  spec.DaemonID `json:"last"`
}

// Encode writes the whole state, as a snapshot has it.
func (s State) Encode() ([]byte, error) { return json.Marshal(s.snapshot()) }

// Decode reverses Encode.
func Decode(data []byte) (State, error) {
	c, err := decodeChange(data)
	return State{}.with(c), err
}

// Assigned reports whether this state has ever had the daemon. Any other is newer than the state.
func (s State) Assigned(id spec.DaemonID) bool {
	return id <= s.Counters.Daemon && !slices.ContainsFunc(s.Cluster.Gaps, func(g Gap) bool { return g.After < id && id <= g.Last })
}

// Restore makes a state that may be out of date that of a new, paused cluster of one server.
// The generation is at least the time in milliseconds, and so above that of any cluster that
// was restored before, even from this same state.
func (s *State) Restore(now time.Time, server Server, leastGeneration uint64, how string) {
	c := &s.Cluster
	c.Generation = max(c.Generation+1, leastGeneration, uint64(max(now.UnixMilli(), 0)))
	gap := Gap{After: s.Counters.Daemon, Last: max(s.Counters.Daemon, spec.DaemonID(c.Generation*idsPerGeneration))}
	c.Gaps, s.Counters.Daemon = append(slices.Clone(c.Gaps), gap), gap.Last
	c.Paused, c.Restored = true, true

	s.Servers = Table[Server]{}
	s.Servers.Put(server)
	for _, token := range s.Tokens.Where(func(t Token) bool { return t.Role == RoleJoin }) {
		s.Tokens.Delete(token.Key())
	}
	// An outage that has ended since would give its host's daemons up too early.
	s.Outages = Table[Outage]{}
	for d := range s.Daemons.All() {
		if d.Unverified = true; d.Fate == spec.Purge {
			d.Fate = spec.SetAside
		}
		s.Daemons.Put(d)
	}
	s.cancelPurges()
	s.restoreRuns(now.UTC())
	s.restoreOperations(now)
	s.Record(now, Event{Type: "ClusterRevived", Message: fmt.Sprintf("%s, on server %s, with generation %d", how, server.Name, c.Generation)})
	s.Audit(now, AuditEntry{Actor: "the administrator of " + server.Name, Action: "revive-cluster", Changes: []string{how}})
}

// cancelPurges keeps the data that was to be deleted: its folder may hold a newer daemon's by now.
func (s *State) cancelPurges() {
	for _, v := range s.Volumes.Where(func(v spec.Volume) bool { return v.Fate == spec.Purge }) {
		v.Fate = spec.Released
		s.Volumes.Put(v)
	}
	for _, svc := range s.Services.Where(func(svc spec.Service) bool { return svc.Purge }) {
		svc.Purge = false
		s.Services.Put(svc)
	}
}

// Rebuild makes the folder that of a cluster of one with this state, in place of any log that it has.
func Rebuild(dir, server string, state State) error {
	disk, err := openDisk(dir, hclog.NewNullLogger(), func(error) {})
	if err != nil {
		return err
	}
	defer disk.Log.Close()
	return disk.Rebuild(server, state)
}

// Rebuild makes the disk that of a cluster of one with this state.
func (d Disk) Rebuild(server string, state State) error {
	config := raft.DefaultConfig()
	config.LocalID, config.Logger = raft.ServerID(server), hclog.NewNullLogger()
	_, transport := raft.NewInmemTransport(Unannounced)
	alone := raft.Configuration{Servers: []raft.Server{{ID: config.LocalID, Address: Unannounced}}}
	// RecoverCluster takes only a folder that has been used.
	if err := raft.BootstrapCluster(config, d.Log, d.Log, d.Snapshots, transport, alone); err != nil && !errors.Is(err, raft.ErrCantBootstrap) {
		return err
	}
	return raft.RecoverCluster(config, settled{newFSM(), state}, d.Log, d.Log, d.Snapshots, transport, alone)
}

// settled is a state machine whose snapshot is decided beforehand.
type settled struct {
	*fsm
	outcome State
}

func (s settled) Snapshot() (raft.FSMSnapshot, error) { return snapshot{s.outcome}, nil }
