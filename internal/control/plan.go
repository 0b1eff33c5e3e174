package control

import (
	"errors"
	"reflect"
	"slices"

	"github.com/orchd/orchd/internal/scheduler"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
)

// All of a write's planning is in this file. It starts from the leader's view, and plans only the services that differ from it.

// errViewLags ends an attempt at a write that concerns something which the leader has yet to take in.
var errViewLags = errors.New("the leader's view is behind the state")

// viewOf returns the view of the state that a write starts from, which may be newer than the leader's.
func viewOf(view *status.View, state store.State) *status.View {
	if state.Version == view.State.Version {
		return view
	}
	return view.Next(state, view.Facts, status.NewsOf(state.ChangesSince(view.State)))
}

// viewLags reports whether the write was judged on observations that are older than the rows which it concerns.
func (tx *transaction) viewLags(refused bool) bool {
	unseen := tx.base.ChangesSince(tx.view.State)
	if unseen.Everything {
		return true
	}
	if len(unseen.Services) == 0 {
		return false
	}
	// An edit that was refused may have ended before it wrote anything that shows whom it concerns.
	if refused {
		return true
	}
	// Any service may have a secret, or a daemon on a host.
	own := tx.ChangesSince(tx.base)
	if own.Everything || len(own.Secrets)+len(own.Inventory) > 0 {
		return true
	}
	own.Services.Add(tx.services...)
	for name := range own.Services {
		if unseen.Services[name] {
			return true
		}
	}
	return false
}

// schedulerInput is the whole fleet as edited so far.
func (tx *transaction) schedulerInput() scheduler.Input { return tx.facts.InputOf(*tx.State) }

// planService is for an edit that has to see a service's plan before it ends.
func (tx *transaction) planService(name string) scheduler.ServicePlan { return tx.summaryOf(name).Plan }

func (tx *transaction) summaryOf(name string) status.Service {
	return tx.before.Next(*tx.State, tx.facts, tx.news()).Service(name)
}

// plan sets tx.after and tx.affected, unless the write wants more daemons than a cluster may have.
func (tx *transaction) plan() (err error) {
	news := tx.news()
	tx.after, err = tx.before.After(*tx.State, tx.facts, news)
	if err != nil {
		return invalid(err)
	}
	for _, name := range spec.SortedSet(slices.Concat(tx.after.Replanned, tx.services)) {
		if _, exists := tx.Service(name); exists && (slices.Contains(tx.services, name) || tx.changesPlanOf(name, news)) {
			tx.affected = append(tx.affected, name)
		}
	}
	return nil
}

// changesPlanOf reports whether the write gives a service other work, so that its caller has to wait for that.
// A service whose rows and hosts it leaves alone may still find the hosts loaded otherwise. That is the same work elsewhere.
func (tx *transaction) changesPlanOf(service string, news status.News) bool {
	before, after := tx.before.PlanOf(service), tx.after.PlanOf(service)
	switch {
	case after.Pending != before.Pending:
		return true
	case news.Fleet || news.Services[service]:
		return !reflect.DeepEqual(after.Steps, before.Steps)
	}
	return !slices.EqualFunc(after.Steps, before.Steps, func(a, b scheduler.Step) bool { return a.Action == b.Action })
}

func (tx *transaction) news() status.News {
	news := status.NewsOf(tx.ChangesSince(tx.base))
	news.Fleet = news.Fleet || tx.assumesHosts
	return news
}
