package generic

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/orchd/orchd/internal/scheduler"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/spec/tmpl"
	"github.com/orchd/orchd/internal/words"
)

// maxTried bounds the work for one service, whose every daemon may list all the others.
const maxTried = 200

// maxTriedSteps bounds that for all the services. Past it, a mistake shows only when its daemon is started.
const maxTriedSteps = 10 * tmpl.MaxSteps

// Planned is the world as the plan leaves it, with every daemon joined and on its
// service's current spec. It fills in the input's Revisions and Daemons.
func Planned(in Input, plan scheduler.Plan) *World {
	var revisions []spec.Revision
	var daemons []spec.Daemon
	for svc := range in.Services {
		revisions = append(revisions, spec.Revision{Service: svc.Name(), Spec: svc.Generic()})
		for _, d := range plan.For(svc.Name()).Daemons {
			daemons = append(daemons, settled(d))
		}
	}
	in.Revisions, in.Daemons = slices.Values(revisions), slices.Values(daemons)
	return NewWorld(in)
}

// Restarts reports whether a file of the daemon that asks for a restart differs between two Planned worlds.
func Restarts(before, after *World, d spec.Daemon) bool {
	files := func(w *World) []spec.File { return w.Describe(settled(d), nil).Process.FilesWith(spec.Restart) }
	return !slices.Equal(files(before), files(after))
}

// TryPlan renders the named services' daemons in the Planned world, and returns each service's first mistake.
func TryPlan(in Input, plan scheduler.Plan, names []string) (warnings []string, err error) {
	w, specs := Planned(in, plan), map[string]spec.Generic{}
	for svc := range in.Services {
		specs[svc.Name()] = svc.Generic()
	}
	trials := &tmpl.Budget{Limit: maxTriedSteps}
	for _, name := range names {
		for _, other := range specs[name].Uses().Services {
			if _, known := specs[other]; !known {
				warnings = append(warnings, fmt.Sprintf("%s: its templates list the members of %s%s, which is no service", name, other,
					words.DidYouMean(other, slices.Sorted(maps.Keys(specs)))))
			}
		}
		planned := plan.For(name).Daemons
		for _, d := range planned[:min(len(planned), maxTried)] {
			if trials.Exhausted() {
				return append(warnings, fmt.Sprintf("the templates of %s and of the daemons after it were not tried: the limit is %d steps", d.Name, maxTriedSteps)), err
			}
			// A list that is too short may yet grow.
			if mistake := w.try(settled(d), specs[name].Hooks, trials); mistake != nil && !errors.Is(mistake, tmpl.ErrOutOfRange) {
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

func (w *World) try(d spec.Daemon, hooks spec.Hooks, trials *tmpl.Budget) error {
	made := w.Describe(d, nil)
	trials.Spent += made.steps.Spent
	for _, hook := range hooks.All() {
		if made.Err == nil && len(hook.Command) > 0 {
			r := w.newRenderer(d)
			r.hook(hook.Name, hook.Command)
			made = r.Description
			trials.Spent += made.steps.Spent
		}
	}
	return made.Err
}
