package reconciler

import (
	"maps"
	"slices"
	"time"

	"github.com/orchd/orchd/internal/lifecycle"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/store"
)

// programs are those that every host is asked whether it has.
type programs struct {
	// users has the services that need each.
	users map[string]store.Names
	// queried adds the drivers' own, so that the first plan of such a service knows its hosts.
	queried []string
	// changed is set while queried is behind users.
	changed bool
}

// use notes that a service needs one program in place of another. Either may be empty.
func (p *programs) use(service, was, now string) {
	if was == now {
		return
	}
	delete(p.users[was], service)
	if was != "" && len(p.users[was]) == 0 {
		delete(p.users, was)
		p.changed = true
	}
	if now == "" {
		return
	}
	if p.users[now] == nil {
		p.users[now] = store.Names{}
		p.changed = true
	}
	p.users[now].Add(service)
}

func (r *Reconciler) listPrograms() {
	used := slices.Sorted(maps.Keys(r.programs.users))
	r.usedPrograms.Store(&used)
	queried := slices.Clone(used)
	for _, drv := range r.drivers {
		if program := drv.defaults.Program; program != "" {
			queried = append(queried, program)
		}
	}
	queried = spec.SortedSet(queried)
	if slices.ContainsFunc(queried, func(program string) bool { return !slices.Contains(r.programs.queried, program) }) {
		// A host watches only for the programs that it has been asked about.
		for _, h := range r.hosts {
			r.pollBy(h, time.Now().Add(h.spread(lifecycle.IdlePoll)))
		}
	}
	r.programs.queried = queried
	r.programs.changed = false
}
