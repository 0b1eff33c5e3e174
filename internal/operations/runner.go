package operations

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/orchd/orchd/internal/control"
	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/parallel"
	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
	"github.com/orchd/orchd/internal/waves"
)

// The rest between two turns: while a task is under way, and while the next wave has to wait. Asking the gate or a cluster costs more.
const (
	busyPause    = 500 * time.Millisecond
	waitingPause = 3 * time.Second
)

// runner carries out one operation.
type runner struct {
	Config
	id int
	// began is when this leader took the operation on.
	began time.Time
	// memories are by task number. No other goroutine uses that of a task in a turn.
	memories map[int]*memory
}

// memory is what a new leader can do without.
type memory struct {
	// rebootSent is when the host was last asked to, and rebootErr what it said.
	rebootSent time.Time
	rebootErr  error
	// failingSince is since when something has been wrong that may yet pass.
	failingSince time.Time
}

func newRunner(cfg Config, id int) *runner {
	return &runner{Config: cfg, id: id, began: time.Now(), memories: map[int]*memory{}}
}

// turn is one look at an operation.
type turn struct {
	*runner
	view  *status.View
	op    spec.Operation
	tasks []spec.Task
}

// wait is what an operation or task is waiting for. The zero value stands for nothing: the next turn has more to do.
type wait struct {
	reason string
	// heldUp is set if it may not come by itself.
	heldUp bool
	// opens is set for a window.
	opens time.Time
}

func working(format string, args ...any) wait { return wait{reason: fmt.Sprintf(format, args...)} }

func heldUp(format string, args ...any) wait {
	return wait{reason: fmt.Sprintf(format, args...), heldUp: true}
}

// waitOn takes an error that the next turn may not meet again. It may be nil.
func waitOn(err error) wait {
	if err == nil || errors.Is(err, control.ErrTaskChanged) || control.KindOf(err) == control.NotLeader {
		return wait{}
	}
	return heldUp("%s", strings.Join(strings.Fields(strings.TrimSuffix(err.Error(), control.OverrideHint)), " "))
}

// run returns when the operation or the term has ended.
func (r *runner) run(term context.Context) {
	for term.Err() == nil {
		state, changed := r.Store.Watch()
		op, exists := state.Operation(r.id)
		if !exists || !op.Open() {
			return
		}
		// One that is at rest has nothing to do until an operator writes.
		var rested <-chan time.Time
		isAtRest := isHalted(op) && !slices.ContainsFunc(state.TasksOf(op), spec.Task.UnderWay)
		if !isAtRest {
			rested, changed = time.After(r.takeTurn(term)), nil
		}
		select {
		case <-term.Done():
		case <-changed:
		case <-rested:
		}
	}
}

func isHalted(op spec.Operation) bool {
	return op.State == spec.OperationPaused || op.State == spec.OperationFailed
}

// takeTurn returns how long to rest before the next.
func (r *runner) takeTurn(ctx context.Context) time.Duration {
	view, err := r.Fleet.View(ctx)
	if err != nil {
		return busyPause
	}
	op, _ := view.State.Operation(r.id)
	t := &turn{runner: r, view: view, op: op, tasks: view.State.TasksOf(op)}
	if underWay := t.tasksWhere(spec.Task.UnderWay); len(underWay) > 0 {
		t.report(ctx, t.advanceAll(ctx, underWay))
		return busyPause
	}
	var waiting wait
	switch op.State {
	case spec.OperationRunning:
		waiting = t.goOn(ctx)
	case spec.OperationCancelling:
		waiting = t.endCancel(ctx)
	}
	if waiting.reason == "" {
		return busyPause
	}
	t.report(ctx, waiting)
	return waitingPause
}

func (t *turn) tasksWhere(match func(spec.Task) bool) []spec.Task {
	return slices.DeleteFunc(slices.Clone(t.tasks), func(task spec.Task) bool { return !match(task) })
}

// advanceAll returns the wait of the first task that is held up, or else of the first that has one.
func (t *turn) advanceAll(ctx context.Context, tasks []spec.Task) (shown wait) {
	steps := make([]*step, len(tasks))
	for i, task := range tasks {
		if t.memories[task.Number] == nil {
			t.memories[task.Number] = new(memory)
		}
		steps[i] = &step{turn: t, memory: t.memories[task.Number], task: task}
	}
	waits := make([]wait, len(tasks))
	parallel.For(len(tasks), func(i int) { waits[i] = steps[i].advance(ctx) })
	for i, w := range waits {
		if w.reason != "" && (shown.reason == "" || w.heldUp && !shown.heldUp) {
			shown = w
			shown.reason = tasks[i].Subject() + ": " + w.reason
		}
	}
	return shown
}

// report stores what the operation waits for, if that has changed. One that has failed keeps its cause.
func (t *turn) report(ctx context.Context, w wait) {
	op := t.op
	if op.State != spec.OperationFailed {
		op.Reason, op.Opens = w.reason, w.opens
	}
	op.HeldUp = time.Time{}
	if w.heldUp {
		op.HeldUp = cmp.Or(t.op.HeldUp, time.Now().UTC())
	}
	unchanged := op.Reason == t.op.Reason && op.HeldUp.Equal(t.op.HeldUp)
	if unchanged || w.reason == "" {
		return
	}
	// The next turn says it again.
	_ = t.editOperation(ctx, func(state *store.State, stored spec.Operation) {
		stored.Reason, stored.HeldUp, stored.Opens = op.Reason, op.HeldUp, op.Opens
		state.Operations.Put(stored)
	})
}

// editOperation makes an edit unless the operation has entered another state since the turn began.
func (t *turn) editOperation(ctx context.Context, edit func(*store.State, spec.Operation)) error {
	return t.Store.Update(ctx, func(state *store.State) error {
		stored, _ := state.Operation(t.id)
		if stored.State != t.op.State {
			return control.ErrTaskChanged
		}
		edit(state, stored)
		return nil
	})
}

func (t *turn) end(ctx context.Context, as spec.OperationState, reason string) wait {
	return waitOn(t.editOperation(ctx, func(state *store.State, stored spec.Operation) {
		state.Record(time.Now(), state.SetOperationState(time.Now(), stored, as, reason))
	}))
}

func (t *turn) upgrader() services.Upgrader { return services.Lookup(t.op.Driver).(services.Upgrader) }

// endCancel follows the end of the last task that was under way.
func (t *turn) endCancel(ctx context.Context) wait {
	if t.op.Driver != "" {
		if t.view.State.Cluster.Paused {
			return fleetIsPaused
		}
		if err := t.upgrader().UndoUpgradeSteps(ctx, t.Fleet.DriverFleet()); err != nil {
			return waitOn(err)
		}
	}
	reason := "the rest is left undone"
	reason += t.listing("the command may still be running on", func(task spec.Task) bool { return task.Run.Begun && task.Run.Exit == nil && !task.Run.Lost })
	reason += t.listing("patched and not rebooted:", func(task spec.Task) bool { return task.Stage == spec.TaskPending && task.Run.Succeeded() })
	reason += t.listing("until another upgrade has ended, there may be other packages on", func(task spec.Task) bool {
		return task.Action == spec.UpgradeHost && task.Run.Begun
	})
	if t.view.State.Cluster.Paused {
		reason += "; no daemon starts until orchctl resume"
	}
	return t.end(ctx, spec.OperationCancelled, reason+t.leftInMaintenance())
}

// listing ends a reason with the tasks that match. It is empty if none does.
func (t *turn) listing(heading string, match func(spec.Task) bool) string {
	tasks := t.tasksWhere(match)
	if len(tasks) == 0 {
		return ""
	}
	return "; " + heading + " " + waves.Subjects(tasks)
}

func (t *turn) leftInMaintenance() string {
	return t.listing("left in maintenance:", func(task spec.Task) bool {
		h, _ := t.view.State.Host(task.Host)
		return task.Holds && h.Status == inventory.Maintenance
	})
}

var fleetIsPaused = heldUp("the fleet is paused; orchctl resume ends that")
