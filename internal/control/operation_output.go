package control

import (
	"context"
	"errors"

	"github.com/orchd/orchd/internal/hostapi"
	"github.com/orchd/orchd/internal/parallel"
	"github.com/orchd/orchd/internal/spec"
)

// How many lines are asked of one host, and of each of several.
const (
	linesOfOneHost  = 10_000
	linesOfEachHost = 20
)

// CommandOutput is what an operation's command has printed on one host, in its latest run.
type CommandOutput struct {
	Host  string
	Lines []string
	// Warning is set if the host could not be asked, so that the lines are only those which the state has.
	Warning string
}

// OperationOutput has all that one host has kept, or without a host, the last lines of each on which the command has begun.
func (c *Control) OperationOutput(ctx context.Context, id int, host string) ([]CommandOutput, error) {
	view, err := c.fleet.View(ctx)
	if err != nil {
		return nil, err
	}
	op, err := FindOperation(view.State, id)
	if err != nil {
		return nil, err
	}
	tasks := filter(view.State.TasksOf(op), func(t spec.Task) bool { return t.Run.Begun && (host == "" || t.Host == host) })
	switch {
	case op.Script == nil:
		return nil, invalidf("%s has no command", op.Name())
	case host != "" && len(tasks) == 0:
		return nil, errorf(NotFound, "%s has not run its command on a host %q", op.Name(), host)
	}
	lines := linesOfEachHost
	if host != "" {
		lines = linesOfOneHost
	}
	outputs := make([]CommandOutput, len(tasks))
	parallel.For(len(tasks), func(i int) {
		task := tasks[i]
		outputs[i] = CommandOutput{Host: task.Host, Lines: task.Run.Output}
		if host == "" && task.Run.Exit != nil {
			return
		}
		state, err := c.fleet.HostCommand(ctx, task.Host, hostapi.Command{Token: op.RunToken(task), Lines: lines})
		if err == nil && state.Run == hostapi.CommandNotStarted {
			err = errors.New("the host no longer has it")
		}
		if err != nil {
			outputs[i].Warning = err.Error()
		} else {
			outputs[i].Lines = state.Output
		}
	})
	return outputs, nil
}
