package control

import (
	"reflect"
	"slices"

	"github.com/orchd/orchd/internal/scheduler"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
)

// All of a write's planning is in this file.

// planBefore returns the plan for the state that a write starts from. The view has it, unless the state is newer.
func planBefore(view *status.View, state store.State) scheduler.Plan {
	if state.Version == view.State.Version {
		return view.Plan
	}
	return scheduler.Schedule(view.Input(state))
}

// schedulerInput is the state as edited so far.
func (tx *transaction) schedulerInput() scheduler.Input { return tx.facts.Input(*tx.State) }

// planService is for an edit that has to see a service's plan before it ends.
func (tx *transaction) planService(name string) scheduler.ServicePlan {
	return scheduler.Schedule(tx.schedulerInput()).For(name)
}

// plan sets tx.after and tx.affected, unless the write wants more daemons than a cluster may have.
func (tx *transaction) plan() error {
	input := tx.schedulerInput()
	baseInput := func() scheduler.Input { return tx.facts.Input(tx.base) }
	if err := scheduler.CheckWanted(input, baseInput); err != nil {
		return invalid(err)
	}
	tx.after = scheduler.Schedule(input)
	for _, after := range tx.after.Services {
		before := tx.before.For(after.Service)
		named := slices.Contains(tx.services, after.Service)
		if named || after.Pending != before.Pending || !reflect.DeepEqual(after.Steps, before.Steps) {
			tx.affected = append(tx.affected, after.Service)
		}
	}
	return nil
}
