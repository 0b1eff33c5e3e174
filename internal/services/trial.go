package services

import (
	"errors"
	"fmt"
	"slices"

	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/spec/tmpl"
	"github.com/orchd/orchd/internal/words"
)

// maxTried bounds the work for one service, whose every daemon may list all the others.
const maxTried = 200

// maxTriedSteps bounds that for all the services. Past it, a mistake shows only when its daemon is started.
const maxTriedSteps = 10 * tmpl.MaxSteps

// Trial renders daemons as they would be once a plan has been carried out: all joined, and on their service's current spec.
type Trial struct {
	state endState
	world *World
}

// NewTrial takes the hosts and services of the state. planned lists a service's daemons at the end of the plan.
func NewTrial(state State, planned func(service string) []spec.Daemon, secrets Secrets) *Trial {
	end := endState{State: state, planned: planned}
	return &Trial{state: end, world: NewWorld(end, secrets)}
}

// endState is a State in which no service has a revision, so that each daemon runs the current spec.
type endState struct {
	State
	planned func(service string) []spec.Daemon
}

func (endState) RevisionsOf(string) []spec.Revision { return nil }

func (s endState) DaemonsOf(service string) []spec.Daemon {
	daemons := slices.Clone(s.planned(service))
	for i := range daemons {
		daemons[i] = settled(daemons[i])
	}
	return daemons
}

func settled(d spec.Daemon) spec.Daemon {
	d.Stage = spec.StageDeployed
	return d
}

// RestartFiles returns the daemon's files that ask for a restart when they change.
func (t *Trial) RestartFiles(d spec.Daemon) []spec.File {
	svc, _ := t.state.Service(d.Service)
	return t.world.Render(Of(svc), settled(d), nil).Process.FilesWith(spec.Restart)
}

// Try renders the daemons of the named services, and returns each service's first mistake.
func (t *Trial) Try(names []string) (warnings []string, err error) {
	budget := &tmpl.Budget{Limit: maxTriedSteps}
	for _, name := range names {
		svc, _ := t.state.Service(name)
		driver := Of(svc)
		warnings = append(warnings, t.warnOfUnknownServices(driver, svc)...)
		planned := t.state.planned(name)
		for _, d := range planned[:min(len(planned), maxTried)] {
			if budget.Exhausted() {
				untried := fmt.Sprintf("the templates of %s and of the daemons after it were not tried: the limit is %d steps", d.Name, maxTriedSteps)
				return append(warnings, untried), err
			}
			// A list that is too short may yet grow.
			if mistake := t.try(driver, settled(d), budget); mistake != nil && !errors.Is(mistake, tmpl.ErrOutOfRange) {
				err = errors.Join(err, fmt.Errorf("%s: %w", d.Name, mistake))
				break
			}
		}
	}
	return warnings, err
}

func (t *Trial) warnOfUnknownServices(driver Driver, svc spec.Service) (warnings []string) {
	verifier, verifies := driver.(Verifier)
	if !verifies {
		return nil
	}
	for _, other := range verifier.Mentions(svc) {
		if _, known := t.state.Service(other); !known {
			others := slices.DeleteFunc(slices.Clone(t.state.ServiceNames()), func(name string) bool { return name == svc.Name() })
			suggestion := words.DidYouMean(other, others)
			warnings = append(warnings, fmt.Sprintf("%s: its templates list the members of %s%s, which is no service", svc.Name(), other, suggestion))
		}
	}
	return warnings
}

func (t *Trial) try(driver Driver, d spec.Daemon, budget *tmpl.Budget) error {
	scope := t.world.Scope(d)
	_, err := driver.Render(scope)
	budget.Spent += scope.Steps.Spent
	if verifier, verifies := driver.(Verifier); verifies && err == nil {
		scope = t.world.Scope(d)
		err = verifier.Verify(scope)
		budget.Spent += scope.Steps.Spent
	}
	return err
}
