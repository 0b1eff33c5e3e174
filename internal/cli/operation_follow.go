package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/client"
	"github.com/orchd/orchd/internal/spec"
)

const operationPoll = 500 * time.Millisecond

// followOperation shows an operation's progress until that has reached the goal, or needs an operator. It waits out servers that are away,
// since the operation may be rebooting them.
func (a *app) followOperation(ctx context.Context, c *client.Client, id int, f changeFlags, goal spec.OperationState) error {
	began := time.Now()
	progress := operationProgress{app: a}
	var op apiv1.OperationDetail
	for {
		latest, err := c.Operation(ctx, id)
		switch {
		case err == nil:
			op = latest
			if f.detach {
				return a.printOperation(op)
			}
			progress.show(op)
			if isOver, verdict := judgeOperation(op.Operation, goal); isOver {
				return errors.Join(a.printOperation(op), explainOperation(ctx, c, op, verdict))
			}
		case errors.Is(err, client.ErrNoServer):
			progress.say("waiting for a server")
		case ctx.Err() == nil:
			return err
		}
		goesOn := fmt.Sprintf("operation %d goes on; orchctl operation watch %[1]d follows it, and operation cancel %[1]d ends it", id)
		if f.timeout > 0 && time.Since(began) > f.timeout {
			return notReached(fmt.Errorf("timed out at: %s\n  %s", op.Reason, goesOn))
		}
		select {
		case <-ctx.Done():
			return notReached(fmt.Errorf("%w; %s", context.Cause(ctx), goesOn))
		case <-time.After(operationPoll):
		}
	}
}

func (a *app) printOperation(op apiv1.OperationDetail) error {
	return a.print(op, func(t *table) { t.text(describeOperation(op.Operation)) })
}

// judgeOperation lets the tasks that are under way end first, unless those are blocked themselves.
func judgeOperation(op apiv1.Operation, goal spec.OperationState) (isOver bool, verdict error) {
	next := fmt.Sprintf("orchctl operation resume %d lets it go on, and operation cancel %[1]d ends it", op.ID)
	switch {
	case op.Blocked && op.State != spec.OperationFailed:
		return true, notReached(fmt.Errorf("operation %d is blocked, and goes on once that ends: %s", op.ID, op.Reason))
	case len(op.Active) > 0 && !op.Blocked:
		return false, nil
	case op.State == goal, goal == spec.OperationPaused && op.State == spec.OperationFailed:
		return true, nil
	case op.State == spec.OperationFailed:
		return true, fmt.Errorf("operation %d has stopped at %s\n  %s", op.ID, op.Reason, next)
	case op.State == spec.OperationPaused:
		return true, notReached(fmt.Errorf("operation %d is paused; %s", op.ID, next))
	case op.Ended != nil:
		return true, notReached(fmt.Errorf("operation %d is %s", op.ID, op.State))
	case op.Opens != nil:
		return true, notReached(fmt.Errorf("operation %d goes on by itself once its window opens", op.ID))
	}
	return false, nil
}

// explainOperation adds the end of the output of each command that has failed.
func explainOperation(ctx context.Context, c *client.Client, op apiv1.OperationDetail, verdict error) error {
	if verdict == nil || op.State != spec.OperationFailed {
		return verdict
	}
	outputs, _ := c.OperationLogs(ctx, op.ID, "") // the failure is the same without its output
	for _, output := range outputs {
		commandFailed := func(t apiv1.Task) bool {
			return t.Host == output.Host && t.State == apiv1.TaskFailed && t.Exit != nil && (*t.Exit != 0 || t.Action == spec.UpgradeHost)
		}
		if slices.ContainsFunc(op.Tasks, commandFailed) && len(output.Lines) > 0 {
			verdict = fmt.Errorf("%w\nthe output on %s ends:%s", verdict, output.Host, indent(output.Lines[max(len(output.Lines)-failureLines, 0):]))
		}
	}
	return verdict
}

// operationProgress draws a block on a terminal, and otherwise writes a line for each change.
type operationProgress struct {
	*app
	// states has each task's last state, and is nil before the first look.
	states []string
	said   string
}

func (p *operationProgress) show(op apiv1.OperationDetail) {
	block := []spans{meter(op.Done, op.Total, fmt.Sprintf("operation %d: %d of %d", op.ID, op.Done, op.Total))}
	var states []string
	for _, task := range op.Tasks {
		states = append(states, task.State)
		if slices.Contains(op.Active, task.Subject) && task.Wave > 0 && !isSettled(task) {
			block = append(block, spans{{"  " + printable(describeTask(task)), unstyled}})
		}
	}
	waitsForWave := len(op.Active) == 0 && op.State == spec.OperationRunning
	if waitsForWave {
		block = append(block, spans{{"  " + printable(op.Reason), faint}})
	}
	redraws := p.showLive(block...)
	for i, task := range op.Tasks {
		changed := p.states != nil && p.states[i] != task.State
		if changed && (!redraws || isSettled(task)) {
			p.notef("%s", describeTask(task))
		}
	}
	p.states = states
	if waitsForWave && !redraws {
		p.say(op.Reason)
	}
}

func isSettled(task apiv1.Task) bool {
	return slices.Contains([]string{string(spec.TaskDone), string(spec.TaskSkipped), apiv1.TaskFailed}, task.State)
}

func describeTask(task apiv1.Task) string {
	// The word alone would read as "the host is back".
	if task.State == string(spec.TaskRunning) && task.Reason == "" {
		return task.Subject + ": Running the command"
	}
	return strings.TrimSuffix(fmt.Sprintf("%s: %s: %s", task.Subject, task.State, task.Reason), ": ")
}

func (p *operationProgress) say(text string) {
	if text != p.said && text != "" {
		p.notef("%s", text)
	}
	p.said = text
}
