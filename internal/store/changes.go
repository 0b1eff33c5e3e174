package store

import (
	"maps"
	"strconv"

	"github.com/orchd/orchd/internal/immutable"
	"github.com/orchd/orchd/internal/spec"
)

// journalLength is how many versions back a state knows what has changed.
const journalLength = 1024

// Names is a set of them.
type Names map[string]bool

// Changes say whom the writes between two states concern, so that work can follow change.
type Changes struct {
	// Everything is set if the cluster's own settings have changed, or if the writes are not known.
	Everything bool
	// Services have another spec, status, revision, rollout, run, daemon, volume or given secret.
	Services Names
	// Inventory has the hosts that were added, edited or removed.
	Inventory Names
	// Hosts have another daemon, volume, outage or list of orphans.
	Hosts   Names
	Secrets Names
}

func newChanges() Changes {
	return Changes{Services: Names{}, Inventory: Names{}, Hosts: Names{}, Secrets: Names{}}
}

func (c *Changes) add(other Changes) {
	c.Everything = c.Everything || other.Everything
	maps.Copy(c.Services, other.Services)
	maps.Copy(c.Inventory, other.Inventory)
	maps.Copy(c.Hosts, other.Hosts)
	maps.Copy(c.Secrets, other.Secrets)
}

// ChangesSince returns what concerns the writes, committed or not, that lead from an earlier state to this one.
// It may name more than has changed, but never less.
func (s State) ChangesSince(earlier State) Changes {
	changes := newChanges()
	changes.Everything = earlier.Version > s.Version || !s.Cluster.runsAlike(earlier.Cluster)
	for version := earlier.Version + 1; version <= s.Version && !changes.Everything; version++ {
		committed, known := s.journal.versions.Get(journalKey(version))
		changes.add(committed)
		changes.Everything = changes.Everything || !known
	}
	if s.Version == earlier.Version && !s.Differs(earlier) {
		return changes
	}
	changes.add(concerned(earlier, s, s.export(false)))
	changes.add(concerned(s, earlier, earlier.export(false)))
	return changes
}

// runsAlike reports whether daemons are treated the same under both settings.
func (c Cluster) runsAlike(other Cluster) bool {
	return c.Paused == other.Paused && c.Format == other.Format && c.Generation == other.Generation
}

// journal has what each of the latest versions concerned. It is kept in memory only.
type journal struct{ versions immutable.Map[Changes] }

func journalKey(version uint64) string { return strconv.FormatUint(version, 10) }

// after returns the journal of the state that a committed change leads to. A snapshot starts a new one.
func (j journal) after(before, after State, c change) journal {
	if after.Version != before.Version+1 {
		return journal{}
	}
	j.versions = j.versions.With(journalKey(after.Version), concerned(before, after, c))
	if after.Version > journalLength {
		j.versions = j.versions.Without(journalKey(after.Version - journalLength))
	}
	return j
}

// concerned goes through the rows of a change, each as it was before and as it is after.
func concerned(before, after State, c change) Changes {
	changes := newChanges()
	placed := func(service, host string) {
		changes.Services[service] = true
		changes.Hosts[host] = true
	}
	eachVersion(c.Daemons.keys(), before.Daemons, after.Daemons, func(d spec.Daemon) { placed(d.Service, d.Host) })
	eachVersion(c.Volumes.keys(), before.Volumes, after.Volumes, func(v spec.Volume) { placed(v.Service, v.Host) })
	eachVersion(c.Revisions.keys(), before.Revisions, after.Revisions, func(r spec.Revision) { changes.Services[r.Service] = true })
	eachVersion(c.Rollouts.keys(), before.Rollouts, after.Rollouts, func(r spec.Rollout) { changes.Services[r.Service] = true })
	eachVersion(c.Runs.keys(), before.Runs, after.Runs, func(r spec.Run) { changes.Services[r.Service] = true })
	eachVersion(c.Given.keys(), before.Given, after.Given, func(g GivenSecret) { changes.Services[g.Service] = true })
	changes.Services.Add(c.Services.keys()...)
	changes.Services.Add(c.Statuses.keys()...)
	changes.Inventory.Add(c.Hosts.keys()...)
	changes.Hosts.Add(c.Outages.keys()...)
	changes.Hosts.Add(c.Orphans.keys()...)
	changes.Secrets.Add(c.Secrets.keys()...)
	return changes
}

func eachVersion[T Row](keys []string, before, after Table[T], visit func(T)) {
	for _, key := range keys {
		for _, table := range []Table[T]{before, after} {
			if row, found := table.Get(key); found {
				visit(row)
			}
		}
	}
}

// Add puts the names in the set.
func (n Names) Add(names ...string) {
	for _, name := range names {
		n[name] = true
	}
}

// keys lists those of the rows that are put or deleted.
func (d delta[T]) keys() []string {
	keys := append([]string{}, d.Delete...)
	for _, row := range d.Put {
		keys = append(keys, row.Key())
	}
	return keys
}
