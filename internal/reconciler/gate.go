package reconciler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/orchd/orchd/internal/disruption"
	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/status"
)

// Package disruption has the gate's rules. This file gives them fresh facts, asks the drivers, and keeps two decisions apart.

// okToStopTimeout limits a command that a driver runs for its answer.
const okToStopTimeout = time.Minute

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

// Gate calls commit, with the view that it has judged, if the daemons may stop now. It returns a *disruption.Refusal if they may not.
// No other stop in their services is decided in between.
func (r *Reconciler) Gate(ctx context.Context, request disruption.Request, commit func(judged *status.View) error) error {
	return r.atGate(ctx, request.Services(), true, func(view *status.View) error {
		if err := r.judge(ctx, view, request); err != nil {
			return err
		}
		return commit(view)
	})
}

// atGate holds the services' gates and calls decide with a view as of now, since health and roles may have changed.
// The hosts of daemons that have checks of their own are polled first only if pollHosts is set.
func (r *Reconciler) atGate(ctx context.Context, names []string, pollHosts bool, decide func(*status.View) error) error {
	state, _ := r.cfg.Store.Watch()
	var gates []string
	for _, name := range names {
		svc, _ := state.Service(name)
		gates = append(gates, cmp.Or(svc.Traits().Cluster, "service "+name))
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
	for _, name := range names {
		svc, _ := state.Service(name)
		if err := r.observeService(ctx, svc, pollHosts); err != nil {
			return err
		}
	}
	view, err := r.View(ctx)
	if err != nil {
		return err
	}
	return decide(view)
}

// judge puts a request to the rules and then to the driver, one service after another.
func (r *Reconciler) judge(ctx context.Context, view *status.View, request disruption.Request) error {
	var passed []spec.Daemon
	for _, service := range request.Services() {
		part := request.Of(service)
		if why := view.Group(service).WhyNot(part); why != "" {
			return &disruption.Refusal{Reason: why}
		}
		if err := r.okToStop(ctx, view, request.Cause, part.Now, passed); err != nil {
			return err
		}
		passed = append(passed, part.Now...)
	}
	return nil
}

// okToStop asks the driver about those daemons of one service that serve. passed are others that the same request stops.
func (r *Reconciler) okToStop(ctx context.Context, view *status.View, cause disruption.Cause, daemons, passed []spec.Daemon) error {
	group := view.Group(daemons[0].Service)
	if why := group.WhyOutOfReach(daemons...); why != "" {
		return &disruption.Refusal{Reason: why}
	}
	var serving []spec.Daemon
	var names []string
	for _, d := range daemons {
		if group.Member(d).Serves() {
			serving, names = append(serving, d), append(names, d.Name)
		}
	}
	var err error
	switch check := group.Traits.StopCheck; {
	case len(serving) == 0:
	case check == spec.CheckWholeSet:
		err = r.askDriver(ctx, view, group, cause, serving, passed)
	case check == spec.CheckEachStop:
		err = r.askAboutEach(ctx, view, group, cause, serving)
	}
	if err != nil {
		return &disruption.Refusal{Reason: fmt.Sprintf("%s may not stop: %v", strings.Join(names, ", "), err)}
	}
	return nil
}

// onTheirWayDown lists a driver's daemons, but for the excepted ones, that have passed the gate and may not have stopped yet.
func onTheirWayDown(view *status.View, driver string, except, passed []spec.Daemon) (stopping []spec.Daemon) {
	for _, svc := range view.State.Services.Where(func(svc spec.Service) bool { return svc.DriverName() == driver }) {
		for _, d := range view.Service(svc.Name()).Members {
			host, _ := view.State.Host(d.Host)
			stops := d.Going() || d.Restarting() || d.Stopped || host.Status == inventory.Maintenance
			excepted := slices.ContainsFunc(except, func(other spec.Daemon) bool { return other.Name == d.Name })
			if (stops || isAmong(passed, d)) && !excepted {
				stopping = append(stopping, d)
			}
		}
	}
	return stopping
}

func isAmong(daemons []spec.Daemon, d spec.Daemon) bool {
	return slices.ContainsFunc(daemons, func(other spec.Daemon) bool { return other.ID == d.ID })
}

func (r *Reconciler) askAboutEach(ctx context.Context, view *status.View, group disruption.Group, cause disruption.Cause, daemons []spec.Daemon) error {
	for _, d := range daemons {
		if why := group.WhyNotAsk(d); why != "" {
			return errors.New(why)
		}
		if err := r.askDriver(ctx, view, group, cause, []spec.Daemon{d}, nil); err != nil {
			return err
		}
	}
	return nil
}

// askDriver adds the daemons that are on their way down, for a driver that judges the whole set. passed is as for okToStop.
func (r *Reconciler) askDriver(ctx context.Context, view *status.View, group disruption.Group, cause disruption.Cause, asked, passed []spec.Daemon) error {
	checker := r.drivers[group.Service.DriverName()].stopChecker
	if checker == nil {
		return errors.New("its traits ask for a stop check, but its driver is no services.StopChecker")
	}
	daemons := asked
	if group.Traits.StopCheck == spec.CheckWholeSet {
		daemons = slices.Concat(asked, onTheirWayDown(view, group.Service.DriverName(), asked, passed))
	}
	world := services.NewWorld(view.State, r.cfg.Vault)
	groups := map[string]disruption.Group{group.Service.Name(): group}
	var members []services.Member
	for _, d := range daemons {
		if _, known := groups[d.Service]; !known {
			groups[d.Service] = view.Group(d.Service)
		}
		member := r.memberOf(groups[d.Service], world, d, okToStopTimeout)
		requested := isAmong(asked, d) || isAmong(passed, d)
		member.ForGood = d.Going() || cause == disruption.Removal && requested
		members = append(members, member)
	}
	return checker.OkToStop(ctx, r.fleet, members)
}
