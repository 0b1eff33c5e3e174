package generic

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/orchd/orchd/internal/scheduler"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/spec/tmpl"
	"github.com/orchd/orchd/internal/suggest"
)

// maxTried bounds the work for one service, whose every daemon may list all the others.
const maxTried = 200

// TryPlan renders the named services' daemons as the plan leaves them, and returns
// each service's first mistake. It fills in the input's Revisions and Daemons.
func TryPlan(in Input, plan scheduler.Plan, names []string) (warnings []string, err error) {
	specs := map[string]spec.Generic{}
	var revisions []spec.Revision
	var daemons []spec.Daemon
	for svc := range in.Services {
		specs[svc.Name()] = svc.Generic()
		revisions = append(revisions, spec.Revision{Service: svc.Name(), Spec: svc.Generic()})
		for _, d := range plan.For(svc.Name()).Daemons {
			daemons = append(daemons, settled(d))
		}
	}
	in.Revisions, in.Daemons = slices.Values(revisions), slices.Values(daemons)
	w := NewWorld(in)
	for _, name := range names {
		for _, other := range UsesOf(specs[name]).Services {
			if _, known := specs[other]; !known {
				warnings = append(warnings, fmt.Sprintf("%s: its templates list the members of %s%s, which is no service", name, other,
					suggest.DidYouMean(other, slices.Sorted(maps.Keys(specs)))))
			}
		}
		planned := plan.For(name).Daemons
		for _, d := range planned[:min(len(planned), maxTried)] {
			// A list that is too short may yet grow.
			if mistake := w.try(settled(d), specs[name].Hooks); mistake != nil && !errors.Is(mistake, tmpl.ErrOutOfRange) {
				err = errors.Join(err, fmt.Errorf("%s: %w", d.Name, mistake))
				break
			}
		}
	}
	return warnings, err
}

func settled(d spec.Daemon) spec.Daemon {
	d.Revision, d.Member = 0, spec.Joined
	return d
}

func (w *World) try(d spec.Daemon, hooks spec.Hooks) error {
	err := w.Describe(d, nil).Err
	for _, hook := range hooks.All() {
		if err == nil {
			_, err = w.Hook(d, hook.Name, hook.Command)
		}
	}
	return err
}
