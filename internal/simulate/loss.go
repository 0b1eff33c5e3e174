package simulate

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/scheduler"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/words"
)

// Loss names the racks and hosts to do without.
type Loss struct{ Racks, Hosts []string }

// lose carries out the plan, and then takes the hosts away. They stay in the inventory, as dead hosts do.
func (f *fleet) lose(loss Loss, plan scheduler.Plan) error {
	lost, err := f.lostHosts(loss)
	for i, h := range f.Hosts {
		if lost[h.Name] {
			f.Hosts[i].Unavailable = "lost"
		}
	}
	// A successor takes a fresh ordinal, so data holds its own and that is not reused.
	for i := range f.Volumes {
		f.Volumes[i].Fate = spec.Fenced
	}
	f.Daemons = f.Daemons[:0]
	for _, planned := range plan.Services {
		svc := f.services[planned.Service]
		for _, step := range planned.Steps {
			if step.Action == scheduler.Remove {
				f.holdOrdinal(svc, step.Daemon)
			}
		}
		gone := 0
		for _, d := range planned.Daemons {
			if !lost[d.Host] {
				f.run(d, true, false)
				continue
			}
			gone++
			f.out.AddStep(scheduler.Remove, d, "lost with "+d.Host)
			f.holdOrdinal(svc, d)
		}
		if gone > 0 {
			f.out.Warnings = append(f.out.Warnings, lossWarning(svc, gone, len(planned.Daemons)))
		}
	}
	return err
}

func (f *fleet) lostHosts(loss Loss) (map[string]bool, error) {
	inRacks, err := inventory.InRacks(slices.Collect(maps.Values(f.hosts)), loss.Racks)
	for _, name := range loss.Hosts {
		if _, known := f.hosts[name]; !known {
			err = errors.Join(err, fmt.Errorf("unknown host %q%s", name, words.DidYouMean(name, slices.Sorted(maps.Keys(f.hosts)))))
		}
	}
	lost := map[string]bool{}
	for _, name := range slices.Concat(inRacks, loss.Hosts) {
		lost[name] = true
	}
	return lost, err
}

// holdOrdinal leaves the data of a stateful daemon that goes, so that no other takes its ordinal.
func (f *fleet) holdOrdinal(svc spec.Service, d spec.Daemon) {
	if svc.Traits().Stateful {
		f.Volumes = append(f.Volumes, spec.Volume{Service: d.Service, Ordinal: d.Ordinal, Host: d.Host, Fate: spec.Fenced})
	}
}

func lossWarning(svc spec.Service, gone, total int) string {
	warning := fmt.Sprintf("%s: it would lose %d of its %d daemons", svc.Name(), gone, total)
	_, replaced := svc.Grace()
	switch {
	case svc.Traits().Stateful:
		return warning + " and their data; each successor needs orchctl daemon replace"
	case !replaced:
		return warning + "; with replace_after: never, each successor needs orchctl daemon replace"
	}
	return warning
}
