package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/client"
	"github.com/orchd/orchd/internal/spec"
)

func (a *app) newOperation() *cobra.Command {
	act := func(action string) operationSender {
		return func(ctx context.Context, c *client.Client, id int, o client.ChangeOptions) (apiv1.Change, error) {
			return c.ActOnOperation(ctx, id, action, o)
		}
	}
	pause := &cobra.Command{Use: "pause [OPERATION]", Short: "Begin no more hosts, and wait for those that are under way"}
	cancel := &cobra.Command{
		Use: "cancel [OPERATION]", Short: "End an operation, and put its hosts back in service",
		Long: `End an operation, and put its hosts back in service. A command that is running and a reboot that has been asked
for are waited for. A host that has failed is left as it is.`,
	}
	cmd := group("operation", "Follow, pause, resume and cancel reboots and upgrades",
		a.newOperationList(), a.newOperationShow(), a.newOperationWatch(), a.newOperationLogs(), a.newOperationResume(),
		a.actingOnOperation(pause, operationFlags(pause), spec.OperationPaused, act("pause")),
		a.actingOnOperation(cancel, operationFlags(cancel), spec.OperationCancelled, act("cancel")))
	cmd.Long = cmd.Short + ". OPERATION is an ID. By default it is the one that has not ended, or else the newest."
	return cmd
}

// operationFlags defines those of a command that waits for an operation.
func operationFlags(cmd *cobra.Command) *changeFlags {
	f := watchFlags(cmd)
	f.defineCommon(cmd.Flags())
	return f
}

func watchFlags(cmd *cobra.Command) *changeFlags {
	f := new(changeFlags)
	cmd.Flags().DurationVar(&f.timeout, "timeout", 0, "how long to wait; the operation goes on afterwards (default: no limit)")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if f.timeout < 0 {
			return fmt.Errorf("--timeout %v is negative", f.timeout)
		}
		return nil
	}
	return f
}

// onOperation gives a command its action, for the operation that its first argument names.
func (a *app) onOperation(cmd *cobra.Command, run func(ctx context.Context, c *client.Client, id int, rest []string) error) *cobra.Command {
	if cmd.Args == nil {
		cmd.Args = arguments(0, 1)
	}
	return a.connected(cmd, func(ctx context.Context, c *client.Client, args []string) error {
		if len(args) == 0 {
			id, err := defaultOperation(ctx, c)
			if err != nil {
				return err
			}
			return run(ctx, c, id, nil)
		}
		id, err := strconv.Atoi(args[0])
		if err != nil {
			return usage(fmt.Errorf("%q is not the ID of an operation; orchctl operation ls lists them", args[0]))
		}
		return run(ctx, c, id, args[1:])
	})
}

// defaultOperation is the one that has not ended, or else the newest.
func defaultOperation(ctx context.Context, c *client.Client) (id int, err error) {
	all, err := c.Operations(ctx)
	open := slices.DeleteFunc(slices.Clone(all), func(op apiv1.Operation) bool { return op.Ended != nil })
	switch {
	case err != nil:
		return 0, err
	case len(all) == 0:
		return 0, usage(errors.New("there is no operation"))
	case len(open) > 1:
		return 0, usage(fmt.Errorf("%d operations are open, so give the ID of one; orchctl operation ls lists them", len(open)))
	case len(open) == 1:
		return open[0].ID, nil
	}
	return all[len(all)-1].ID, nil
}

func (a *app) newOperationList() *cobra.Command {
	cmd := &cobra.Command{Use: "ls", Short: "List the operations that have not ended, and the last ten that have", Args: arguments(0, 0)}
	return a.connected(cmd, func(ctx context.Context, c *client.Client, _ []string) error {
		all, err := c.Operations(ctx)
		if err != nil {
			return err
		}
		return a.print(all, func(t *table) {
			t.row("ID", "KIND", "STATE", "DONE", "AGE", "REASON")
			for _, op := range all {
				t.row(op.ID, op.Kind, op.State, fmt.Sprintf("%d/%d", op.Done, op.Total), age(op.Started), op.Reason)
			}
		})
	})
}

func (a *app) newOperationShow() *cobra.Command {
	cmd := &cobra.Command{Use: "show [OPERATION]", Short: "Show an operation, and how far each host or daemon has come"}
	return a.onOperation(cmd, func(ctx context.Context, c *client.Client, id int, _ []string) error {
		op, err := c.Operation(ctx, id)
		if err != nil {
			return err
		}
		return a.print(op, func(t *table) { drawOperation(t, op) })
	})
}

func describeOperation(op apiv1.Operation) string {
	return strings.TrimSuffix(fmt.Sprintf("operation %d (%s): %s, %d of %d done: %s", op.ID, op.Kind, op.State, op.Done, op.Total, op.Reason), ": ")
}

func drawOperation(t *table, op apiv1.OperationDetail) {
	t.text(describeOperation(op.Operation))
	t.row()
	t.row("started", age(op.Started)+" ago, by "+op.By)
	for _, setting := range [][2]string{{"command", op.Command}, {"window", op.Window}, {"version", op.Version}, {"ungated", strings.Join(op.Ungated, ", ")}} {
		if setting[1] != "" {
			t.row(setting[0], setting[1])
		}
	}
	if op.IfRequired {
		t.row("reboots", "only if required")
	}
	t.row()
	t.row("WAVE", "GROUP", "ACTION", "ON", "STATE", "EXIT", "REASON")
	// Within a group, the tasks may have begun in another order than they were planned in.
	turn := func(task apiv1.Task) int { return cmp.Or(task.Wave, math.MaxInt) }
	for _, task := range slices.SortedStableFunc(slices.Values(op.Tasks), func(a, b apiv1.Task) int { return cmp.Compare(turn(a), turn(b)) }) {
		var wave string
		if task.Wave > 0 {
			wave = strconv.Itoa(task.Wave)
		}
		t.row(wave, task.Group, task.Action, task.Subject, task.State, exitText(task.Exit), task.Reason)
	}
}

func (a *app) newOperationWatch() *cobra.Command {
	cmd := &cobra.Command{Use: "watch [OPERATION]", Short: "Show an operation's progress until it ends or stops"}
	f := watchFlags(cmd)
	return a.onOperation(cmd, func(ctx context.Context, c *client.Client, id int, _ []string) error {
		return a.followOperation(ctx, c, id, *f, spec.OperationSucceeded)
	})
}

func (a *app) newOperationLogs() *cobra.Command {
	cmd := &cobra.Command{
		Use: "logs [OPERATION [HOST]]", Short: "Show what the command has printed on a host, or its last lines on each", Args: arguments(0, 2),
	}
	return a.onOperation(cmd, func(ctx context.Context, c *client.Client, id int, host []string) error {
		outputs, err := c.OperationLogs(ctx, id, strings.Join(host, ""))
		if err != nil {
			return err
		}
		return a.print(outputs, func(*table) {
			for _, output := range outputs {
				if len(host) == 0 {
					a.printLines([]string{"== " + output.Host})
				}
				if output.Warning != "" {
					a.notef("warning: these are only the last lines of %s that the servers have: %s", output.Host, output.Warning)
				}
				a.printLines(output.Lines)
			}
		})
	})
}

func (a *app) newOperationResume() *cobra.Command {
	cmd := &cobra.Command{
		Use: "resume [OPERATION]", Short: "Let an operation go on, and try what has failed again",
		Long: `Let an operation go on, and try what has failed again. A command that has failed runs again. One whose outcome is
not known runs again only with --run-again.`,
	}
	var req apiv1.Resume
	f := operationFlags(cmd)
	cmd.Flags().StringSliceVar(&req.Skip, "skip", nil, "leave this host of a reboot as it is; may be repeated")
	cmd.Flags().BoolVar(&req.RunAgain, "run-again", false, "start the command once more where it is not known how it has ended")
	cmd.Flags().BoolVar(&f.AcceptDowntime, "accept-downtime", false, "skip the gate for the services that hold it up, after a question; this is recorded")
	return a.actingOnOperation(cmd, f, spec.OperationSucceeded, func(ctx context.Context, c *client.Client, id int, o client.ChangeOptions) (apiv1.Change, error) {
		return c.ResumeOperation(ctx, id, req, o)
	})
}

type operationSender func(ctx context.Context, c *client.Client, id int, o client.ChangeOptions) (apiv1.Change, error)

func (a *app) actingOnOperation(cmd *cobra.Command, f *changeFlags, goal spec.OperationState, send operationSender) *cobra.Command {
	return a.onOperation(cmd, func(ctx context.Context, c *client.Client, id int, _ []string) error {
		accepted, err := a.confirmed(ctx, f.ChangeOptions, func(o client.ChangeOptions) (apiv1.Change, error) { return send(ctx, c, id, o) })
		if err != nil {
			return err
		}
		for _, warning := range accepted.Plan.Warnings {
			a.notef("warning: %s", warning)
		}
		if f.DryRun {
			return a.print(accepted.Plan, func(t *table) {
				t.row(fmt.Sprintf("%s of operation %d would be accepted; nothing was changed", cmd.Name(), id))
			})
		}
		return a.followOperation(ctx, c, id, *f, goal)
	})
}
