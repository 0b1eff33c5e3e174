package control

import (
	"context"
	"fmt"
	"slices"

	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/store"
	"github.com/orchd/orchd/internal/words"
)

// FindOperation returns the one with the ID, or a NotFound error.
func FindOperation(state store.State, id int) (spec.Operation, error) {
	op, found := state.Operation(id)
	if !found {
		return op, errorf(NotFound, "there is no operation %d; orchctl operation ls lists them", id)
	}
	return op, nil
}

// PauseOperation has it begin no more tasks. Those that are under way go on to their end.
func (c *Control) PauseOperation(ctx context.Context, caller Caller, opts Options, id int) (Result, error) {
	return c.changeOperation(ctx, caller, opts, id, func(tx *transaction, op spec.Operation) error {
		switch op.State {
		case spec.OperationRunning:
			tx.record(tx.SetOperationState(tx.now, op, spec.OperationPaused, ""))
		case spec.OperationPaused, spec.OperationFailed:
		default:
			return invalidf("%s is %s, so there is nothing to pause", op.Name(), op.State)
		}
		return nil
	})
}

// CancelOperation has it begin no more tasks, and put the hosts that it is at work on back in service. One that has failed is left as it is.
func (c *Control) CancelOperation(ctx context.Context, caller Caller, opts Options, id int) (Result, error) {
	return c.changeOperation(ctx, caller, opts, id, func(tx *transaction, op spec.Operation) error {
		switch op.State {
		case spec.OperationSucceeded:
			return invalidf("%s has succeeded already", op.Name())
		case spec.OperationCancelling, spec.OperationCancelled:
		default:
			tx.record(tx.SetOperationState(tx.now, op, spec.OperationCancelling, ""))
		}
		return nil
	})
}

// ResumeRequest says how an operation is to go on.
type ResumeRequest struct {
	ID int
	// Skip names hosts of a reboot that are left as they are.
	Skip []string
	// RunAgain starts a command once more although it is not known how it has ended.
	RunAgain bool
}

// ResumeOperation lets one go on, and tries its failed tasks again. With AcceptDowntime, it also adds to its Ungated, as its start does.
func (c *Control) ResumeOperation(ctx context.Context, caller Caller, opts Options, req ResumeRequest) (Result, error) {
	state := c.cfg.Store.State()
	asRead, err := FindOperation(state, req.ID)
	if err != nil {
		return Result{}, err
	}
	var preview Preview
	if opts.AcceptDowntime && asRead.Open() {
		pending := filter(state.TasksOf(asRead), func(t spec.Task) bool { return t.Stage == spec.TaskPending && !slices.Contains(req.Skip, t.Host) })
		if preview, err = c.preview(ctx, &asRead, operationPlan{UpgradePlan: services.UpgradePlan{Tasks: pending}}, true); err != nil {
			return Result{}, err
		}
	}
	// The downtime is the operation's to take, in its turn.
	opts.AcceptDowntime = false
	return c.changeOperation(ctx, caller, opts, req.ID, func(tx *transaction, op spec.Operation) error {
		if !op.Open() || op.State == spec.OperationCancelling {
			return invalidf("%s is %s, and cannot be resumed; start another", op.Name(), op.State)
		}
		if err := tx.skipHosts(op, req.Skip); err != nil {
			return err
		}
		if err := tx.retryTasks(op, req.RunAgain); err != nil {
			return err
		}
		for _, refusal := range preview.accepted {
			tx.askAndWarn("this would skip the gate for %s until the operation ends, although it says: %s", refusal.service, refusal.Reason)
		}
		tx.recordUngated(op, filter(asRead.Ungated, func(service string) bool { return !slices.Contains(op.Ungated, service) }))
		op.Ungated = spec.SortedSet(slices.Concat(op.Ungated, asRead.Ungated))
		wasRunning := op.State == spec.OperationRunning
		if event := tx.SetOperationState(tx.now, op, spec.OperationRunning, ""); !wasRunning {
			tx.record(event)
		}
		return nil
	})
}

func (c *Control) changeOperation(ctx context.Context, caller Caller, opts Options, id int, edit func(*transaction, spec.Operation) error) (Result, error) {
	return c.change(ctx, caller, opts, func(tx *transaction) error {
		op, err := FindOperation(*tx.State, id)
		if err != nil {
			return err
		}
		tx.subject = op.Name()
		return edit(tx, op)
	})
}

func (tx *transaction) skipHosts(op spec.Operation, hosts []string) error {
	if len(hosts) > 0 && op.Driver != "" {
		return invalidf("an upgrade skips no host, since every daemon has to be new; mend the host, or remove it with its daemons")
	}
	tasks := tx.TasksOf(op)
	for _, host := range spec.SortedSet(hosts) {
		i := slices.IndexFunc(tasks, func(t spec.Task) bool { return t.Host == host })
		switch {
		case i < 0:
			return errorf(NotFound, "%s has no host %q%s", op.Name(), host, words.DidYouMean(host, hostsOf(tasks)))
		case tasks[i].UnderWay():
			return conflictf("%s is at work on %s; only a host that has failed or has yet to begin can be skipped", op.Name(), host)
		case tasks[i].Ended():
			continue
		}
		skipped := tasks[i].At(spec.TaskSkipped, tx.now)
		skipped.Failed, skipped.Reason = false, "by "+tx.actor
		if h, _ := tx.Host(host); skipped.Holds && inMaintenance(h) {
			tx.warnf("%s stays in maintenance, which may hold up the rest; orchctl host maintenance exit %[1]s ends that", host)
		}
		tx.Tasks.Put(skipped)
		tx.record(store.Event{Type: "HostSkipped", Host: host, Message: op.Name() + " leaves it as it is"})
	}
	return nil
}

// retryTasks has each failed task do again what has failed. A command runs again only if it is known to have failed, or to have installed the wrong version.
func (tx *transaction) retryTasks(op spec.Operation, runAgain bool) error {
	for _, task := range filter(tx.TasksOf(op), func(t spec.Task) bool { return t.Failed }) {
		task = task.At(task.Stage, tx.now)
		task.Failed = false
		switch {
		case task.Action == spec.RestartDaemon:
			task.Stage = spec.TaskPending
		case task.Stage != spec.TaskRunning:
		case task.Run.Lost && !runAgain:
			return invalidf("%s", adviseOnLostRun(op, task))
		case task.Run.Succeeded() && task.Action == spec.RebootHost:
		case task.Run.Lost || task.Run.Exit != nil:
			tx.warnf("the command runs again on %s", task.Host)
			task.Run = spec.TaskRun{Retries: task.Run.Retries + 1}
		}
		tx.Tasks.Put(task)
	}
	return nil
}

func adviseOnLostRun(op spec.Operation, task spec.Task) string {
	advice := fmt.Sprintf("it is not known how far the command has come on %s; look at the host and at orchctl operation logs %d %[1]s, and then add --run-again", task.Host, op.ID)
	if op.Driver == "" {
		advice += ", or --skip " + task.Host
	}
	return advice
}
