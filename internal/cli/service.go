package cli

import (
	"context"
	"fmt"
	"strconv"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/client"
)

func (a *app) newService() *cobra.Command {
	acting := func(verb, short string, ch change) *cobra.Command {
		ch.send = func(ctx context.Context, c *client.Client, args []string, o client.ChangeOptions) (apiv1.Change, error) {
			return c.ActOnService(ctx, args[0], verb, o)
		}
		return a.changing(&cobra.Command{Use: verb + " SERVICE", Short: short, Args: arguments(1, 1)}, ch)
	}
	to := func(flags *pflag.FlagSet, o *client.ChangeOptions) {
		flags.IntVar(&o.Revision, "to", 0, "the revision (default: the last good one before the current)")
	}
	return group("service", "See and change services",
		a.newServiceList(), a.newServiceShow(), a.newServiceExplain(), a.newServiceHistory(), a.newServiceRollouts(), a.newServiceRemove(),
		a.updating(&cobra.Command{
			Use: "update SERVICE", Short: "Set how many daemons a service has, and where",
			Example: "  orchctl service update web --count 6", Args: arguments(1, 1),
		}, first),
		acting("restart", "Restart the daemons in turn", change{}),
		a.newServiceScale(), a.newServiceLogs(),
		explained(acting("stop", "Stop all of its daemons at once, until it is started", change{goal: serviceStops}), `They keep their places
and their data, and stay stopped through a reboot or an apply. A stateful service, and one that
Ceph says it needs, stops only with --accept-downtime.`),
		acting("start", "Start the daemons that were stopped", change{}),
		acting("promote", "Let a revision go beyond its canaries", change{}),
		acting("rollback", "Go back to an earlier revision; count and placement stay", change{flags: []optionFlag{to}}),
		acting("rebalance", "Make the fewest moves that give the best balance", change{}),
		acting("pause", "Have changes to its daemons wait", change{done: "paused"}),
		acting("resume", "End a pause", change{}))
}

// explained gives a command a long help that goes on from its short one.
func explained(cmd *cobra.Command, more string) *cobra.Command {
	cmd.Long = cmd.Short + ". " + more
	return cmd
}

func (a *app) newServiceScale() *cobra.Command {
	cmd := &cobra.Command{Use: "scale SERVICE COUNT", Short: "Set how many daemons a service has", Example: "  orchctl service scale web 6", Args: arguments(2, 2)}
	return a.changing(cmd, change{
		send: func(ctx context.Context, c *client.Client, args []string, o client.ChangeOptions) (apiv1.Change, error) {
			count, err := strconv.Atoi(args[1])
			if err != nil {
				return apiv1.Change{}, usage(fmt.Errorf("the count %q is not a whole number", args[1]))
			}
			// An update would make a built-in service whose name is misspelt.
			if _, err := c.Service(ctx, args[0], 0); err != nil {
				return apiv1.Change{}, err
			}
			return c.UpdateService(ctx, args[0], apiv1.ServiceEdit{Count: &count}, o)
		},
	})
}

func (a *app) newFleetAction(verb, short, done string) *cobra.Command {
	return a.changing(&cobra.Command{Use: verb, Short: short, Args: arguments(0, 0)}, change{
		done: done, plain: true,
		send: func(ctx context.Context, c *client.Client, _ []string, o client.ChangeOptions) (apiv1.Change, error) {
			return c.ActOnFleet(ctx, verb, o)
		},
	})
}

func (a *app) newServiceList() *cobra.Command {
	cmd := &cobra.Command{Use: "ls", Short: "List the services", Args: arguments(0, 0)}
	return a.connected(cmd, func(ctx context.Context, c *client.Client, _ []string) error {
		services, err := c.Services(ctx)
		if err != nil {
			return err
		}
		return a.print(services, func(t *table) {
			t.row("NAME", "STATE", "FOR", "READY", "PLACEMENT", "REASON")
			for _, s := range services {
				t.row(s.Name, s.State, age(s.Since), fmt.Sprintf("%d/%d", s.Ready, s.Wanted), s.Placement, s.Reason)
			}
		})
	})
}

func (a *app) newServiceRemove() *cobra.Command {
	return a.changing(&cobra.Command{Use: "rm SERVICE", Short: "Delete a service and its daemons", Args: arguments(1, 1)}, change{
		flags: []optionFlag{purgeFlag, skipHooksFlag},
		send: func(ctx context.Context, c *client.Client, args []string, o client.ChangeOptions) (apiv1.Change, error) {
			return c.RemoveService(ctx, args[0], o)
		},
	})
}
