package reconciler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/scheduler"
	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
)

const (
	okToStopTimeout = time.Minute
)

// gateAttempt is the loop's memory of one service's turn at the gate.
type gateAttempt struct {
	busy    bool
	refusal string
	tries   int
	retryAt time.Time
}

// gateLocks are held from asking whether daemons may stop until that is committed.
type gateLocks struct {
	mu    sync.Mutex
	locks map[string]chan struct{}
}

func (g *gateLocks) of(name string) chan struct{} {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.locks[name] == nil {
		g.locks[name] = make(chan struct{}, 1)
	}
	return g.locks[name]
}

// Gate calls commit if the daemons may stop now. No other stop in their services is decided in between.
// whyNot has the rules that depend on the cause, and is given one service's daemons at a time.
// Gate returns a *status.Refusal if they may not.
func (r *Reconciler) Gate(ctx context.Context, daemons []spec.Daemon, whyNot func(*status.View, []spec.Daemon) string, commit func() error) error {
	byService := map[string][]spec.Daemon{}
	for _, d := range daemons {
		byService[d.Service] = append(byService[d.Service], d)
	}
	services := slices.Sorted(maps.Keys(byService))
	return r.atGate(ctx, services, true, func(view *status.View) error {
		var passed []spec.Daemon
		for _, service := range services {
			if why := whyNot(view, byService[service]); why != "" {
				return &status.Refusal{Reason: why}
			}
			if err := r.okToStop(ctx, view, byService[service], passed); err != nil {
				return err
			}
			passed = append(passed, byService[service]...)
		}
		return commit()
	})
}

// atGate holds the services' gates and calls decide with a view as of now, since health and roles may have changed.
func (r *Reconciler) atGate(ctx context.Context, services []string, onHosts bool, decide func(*status.View) error) error {
	var gates []string
	state, _ := r.cfg.Store.Watch()
	for _, service := range services {
		svc, _ := state.Services.Get(service)
		gates = append(gates, cmp.Or(svc.Traits().Gate, "service "+service))
	}
	for _, gate := range spec.SortedSet(gates) {
		lock := r.gateLocks.of(gate)
		select {
		case lock <- struct{}{}:
			defer func() { <-lock }()
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	for _, service := range services {
		if err := r.observeService(ctx, service, onHosts); err != nil {
			return err
		}
	}
	view, err := r.View(ctx)
	if err != nil {
		return err
	}
	return decide(view)
}

// okToStop asks about daemons of one service. A driver is told also of those that have passed the gate but may not have stopped yet.
func (r *Reconciler) okToStop(ctx context.Context, view *status.View, daemons, passed []spec.Daemon) (err error) {
	svc, _ := view.State.Services.Get(daemons[0].Service)
	var serving []spec.Daemon
	var names []string
	for _, d := range daemons {
		if why := view.WhyOutOfReach(d); why != "" {
			return &status.Refusal{Reason: why}
		}
		if seen := view.Daemons[d.ID]; seen.Health.Alive || seen.Installed && !seen.HealthKnown && d.Joined() {
			serving, names = append(serving, d), append(names, d.Name)
		}
	}
	switch check := svc.Traits().StopCheck; {
	case len(serving) == 0 || check == spec.NoStopCheck:
	case check == spec.CheckWholeSet:
		err = r.askDriver(ctx, view, svc, append(serving, view.State.Daemons.Where(func(d spec.Daemon) bool {
			host, _ := view.State.Hosts.Get(d.Host)
			other, _ := view.State.Services.Get(d.Service)
			stopping := d.Going() || d.Restarting() || host.Status == inventory.Maintenance || slices.Contains(passed, d)
			return stopping && other.DriverName() == svc.DriverName() && !slices.Contains(names, d.Name)
		})...))
	default:
		for _, d := range serving {
			if why := view.WhyNotAsk(view.Services[d.Service].Members, d); why != "" {
				err = cmp.Or(err, errors.New(why))
			} else {
				err = cmp.Or(err, r.askDriver(ctx, view, svc, []spec.Daemon{d}))
			}
		}
	}
	if err != nil {
		return &status.Refusal{Reason: fmt.Sprintf("%s may not stop: %v", strings.Join(names, ", "), err)}
	}
	return nil
}

func (r *Reconciler) askDriver(ctx context.Context, view *status.View, svc spec.Service, daemons []spec.Daemon) error {
	world := services.NewWorld(view.State, r.cfg.Vault)
	var members []services.Member
	for _, d := range daemons {
		member := services.Member{Daemon: d, World: world}
		if in, found := view.HookSite(d, view.Services[d.Service].Members); found {
			member.Site = site{r.fleet, in, view.Daemons[d.ID].Outdated && in.ID == d.ID, okToStopTimeout}
		}
		members = append(members, member)
	}
	return r.cfg.Drivers(svc.DriverName()).(services.StopChecker).OkToStop(ctx, r.fleet, members)
}

func (r *Reconciler) dispatchGates(view *status.View) {
	for service, attempt := range r.gates {
		if !attempt.busy && !view.Services[service].AtGate() {
			delete(r.gates, service)
		}
	}
	for service, summary := range view.Services {
		if !summary.AtGate() {
			continue
		}
		if r.gates[service] == nil {
			r.gates[service] = &gateAttempt{}
		}
		if attempt := r.gates[service]; !attempt.busy && r.due(attempt.retryAt) {
			// A surplus daemon does not depend on the others, so it waits for none of their hosts.
			svc, _ := view.State.Services.Get(service)
			needsPeers := svc.Traits().HasQuorum() || summary.NextToPark != nil || summary.Gated[0].Action == scheduler.Update || summary.Gated[0].Exclusive
			r.tryGate(service, attempt, needsPeers)
		}
	}
}

func (r *Reconciler) tryGate(service string, attempt *gateAttempt, onHosts bool) {
	attempt.busy = true
	r.spawn(func() func() {
		err := r.atGate(r.term, []string{service}, onHosts, func(view *status.View) error {
			if gated := view.Services[service].Gated; !onHosts && len(gated) > 0 && gated[0].Action == scheduler.Update {
				return nil
			}
			if next := view.Services[service].NextToPark; next != nil {
				return r.passDeferred(view, *next)
			}
			return r.passGated(view, service)
		})
		return func() {
			if err == nil {
				*attempt = gateAttempt{}
				return
			}
			tries := attempt.tries + 1
			if attempt.refusal != err.Error() {
				r.events = append(r.events, store.Event{Type: "GateRefused", Service: service, Message: err.Error()})
			}
			*attempt = gateAttempt{refusal: err.Error(), tries: tries, retryAt: time.Now().Add(backoff(tries, idlePoll))}
		}
	})
}

// passDeferred lets a daemon stop for maintenance if ok_to_stop agrees.
func (r *Reconciler) passDeferred(view *status.View, d spec.Daemon) error {
	if why := view.WhyNotPark([]spec.Daemon{d}); why != "" {
		return &status.Refusal{Reason: why}
	}
	if err := r.okToStop(r.term, view, []spec.Daemon{d}, nil); err != nil {
		return err
	}
	return r.cfg.Store.Update(r.term, func(state *store.State) error {
		if stored, found := state.Daemons.Get(d.Key()); found {
			stored.StopDeferred = false
			state.Daemons.Put(stored)
		}
		return nil
	})
}

// passGated commits all of a service's gated steps if their daemons may stop, or else the first.
func (r *Reconciler) passGated(view *status.View, service string) error {
	svc, _ := view.State.Services.Get(service)
	steps := view.Services[service].Gated
	steps = steps[:min(len(steps), maxDriverBatch)]
	// A hook answers for one daemon, as things stand.
	if svc.Traits().StopCheck == spec.CheckEachStop {
		steps = steps[:min(len(steps), 1)]
	}
	ask := func() error {
		if len(steps) == 0 || svc.Ungated && steps[0].Action == scheduler.Update {
			return nil
		}
		var daemons []spec.Daemon
		for _, step := range steps {
			daemons = append(daemons, step.Daemon)
		}
		return r.okToStop(r.term, view, daemons, nil)
	}
	err := ask()
	if err != nil && len(steps) > 1 {
		steps = steps[:1]
		err = ask()
	}
	if err != nil {
		return err
	}
	// ok-to-stop may have taken a while, and an operator may have asked for something else.
	if view, err = r.View(r.term); err != nil {
		return err
	}
	return r.cfg.Store.Update(r.term, func(state *store.State) error {
		if !slices.Equal(state.DaemonsOf(service), view.Services[service].Members) {
			return nil // the facts are older than the rows; the next pass comes back here
		}
		for _, step := range status.NewView(*state, view.Facts).Services[service].Gated {
			if slices.ContainsFunc(steps, func(asked scheduler.Step) bool { return asked.Action == step.Action && asked.Daemon == step.Daemon }) {
				takeStep(state, view, step, time.Now())
			}
		}
		return nil
	})
}
