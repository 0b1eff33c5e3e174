package store

import (
	"fmt"
	"time"

	"github.com/orchd/orchd/internal/spec"
)

// keptOperations is how many of those that have ended are kept.
const keptOperations = 10

// Operation returns the one with the ID.
func (s State) Operation(id int) (spec.Operation, bool) {
	return s.Operations.Get(spec.Operation{ID: id}.Key())
}

// OpenOperations lists those that have not ended, oldest first.
func (s State) OpenOperations() []spec.Operation { return s.Operations.Where(spec.Operation.Open) }

// TasksOf lists an operation's tasks, in order.
func (s State) TasksOf(op spec.Operation) []spec.Task { return s.Tasks.Under(op.Key() + "/") }

// BeginOperation stores one with its tasks, and numbers them all. It forgets the oldest of those that have ended.
func (s *State) BeginOperation(now time.Time, op spec.Operation, tasks []spec.Task) spec.Operation {
	for earlier := range s.Operations.All() {
		op.ID = earlier.ID
	}
	op.ID++
	op.State = spec.OperationRunning
	op.Started = now.UTC()
	s.Operations.Put(op)
	for i, task := range tasks {
		task.Operation, task.Number = op.ID, i+1
		s.Tasks.Put(task)
	}
	ended := s.Operations.Where(func(op spec.Operation) bool { return !op.Open() })
	for _, old := range ended[:max(len(ended)-keptOperations, 0)] {
		for _, task := range s.TasksOf(old) {
			s.Tasks.Delete(task.Key())
		}
		s.Operations.Delete(old.Key())
	}
	return op
}

// SetOperationState returns the event for the change, which is the caller's to record.
func (s *State) SetOperationState(now time.Time, op spec.Operation, to spec.OperationState, reason string) Event {
	op.State, op.Reason = to, reason
	op.HeldUp, op.Opens = time.Time{}, time.Time{}
	if !op.Open() {
		op.Ended = now.UTC()
	}
	s.Operations.Put(op)
	event := Event{Type: "Operation" + string(to), Message: fmt.Sprintf("%s (%s)", op.Name(), op.Kind())}
	if reason != "" {
		event.Message += ": " + reason
	}
	return event
}

// restoreOperations cancels them, since the hosts may be any number of waves ahead of the state. It leaves each host as the state has it.
func (s *State) restoreOperations(now time.Time) {
	const reason = "the state was restored, so it is not known how far it has come"
	for _, op := range s.OpenOperations() {
		for _, task := range s.TasksOf(op) {
			if task.UnderWay() {
				task.Failed, task.Reason = true, reason
				s.Tasks.Put(task)
			}
		}
		s.Record(now, s.SetOperationState(now, op, spec.OperationCancelling, reason))
	}
}
