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
func (tx *transaction) planService(name string) scheduler.ServicePlan {
	return tx.before.Next(*tx.State, tx.facts, tx.news()).PlanOf(name)
}

// plan sets tx.after and tx.affected, unless the write wants more daemons than a cluster may have.
func (tx *transaction) plan() (err error) {
	tx.after, err = tx.before.After(*tx.State, tx.facts, tx.news())
	if err != nil {
		return invalid(err)
	}
	for _, name := range spec.SortedSet(slices.Concat(tx.after.Replanned, tx.services)) {
		before, after := tx.before.PlanOf(name), tx.after.PlanOf(name)
		changed := after.Pending != before.Pending || !reflect.DeepEqual(after.Steps, before.Steps)
		if _, exists := tx.Service(name); exists && (changed || slices.Contains(tx.services, name)) {
			tx.affected = append(tx.affected, name)
		}
	}
	return nil
}

func (tx *transaction) news() status.News {
	news := status.NewsOf(tx.ChangesSince(tx.base))
	news.Fleet = news.Fleet || tx.assumesHosts
	return news
}
