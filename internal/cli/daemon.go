package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/client"
)

func first(args []string) string { return args[0] }

func (a *app) newDaemon() *cobra.Command {
	return group("daemon", "See and act on one daemon",
		a.newDaemonList("ls"), a.newDaemonShow(),
		a.adding(&cobra.Command{Use: "add SERVICE --host HOST", Short: "Add one daemon on a host, and raise the count", Args: arguments(1, 1)}, first),
		a.removing(&cobra.Command{
			Use: "rm DAEMON", Short: "Remove one daemon, and lower the count", Args: arguments(1, 1),
			Long: "Remove one daemon, and lower the count. With --purge, DAEMON may be one that is gone and has left data.",
		}, func(name string) string { return name }, purgeFlag, skipHooksFlag),
		a.changing(&cobra.Command{Use: "restart DAEMON", Short: "Restart one daemon, if the gate agrees", Args: arguments(1, 1)},
			change{goal: daemonStarts, flags: []optionFlag{acceptDataLossFlag}, send: actOnDaemon("restart")}),
		a.changing(&cobra.Command{
			Use: "stop DAEMON", Short: "Stop one daemon until it is started, if the gate agrees", Args: arguments(1, 1),
			Long: `Stop one daemon until it is started, if the gate agrees. It keeps its place and its data, and stays
stopped through a reboot. It counts against max_unavailable, so it holds up its service's rollouts.`,
		}, change{goal: daemonStops, done: "stopped", plain: true, send: actOnDaemon("stop")}),
		a.changing(&cobra.Command{Use: "start DAEMON", Short: "Start a daemon that was stopped", Args: arguments(1, 1)},
			change{goal: daemonStarts, send: actOnDaemon("start")}),
		a.changing(&cobra.Command{
			Use: "replace DAEMON", Short: "Put a new daemon on another host in this one's place", Args: arguments(1, 1),
			Long: `Put a new daemon on another host in this one's place. The successor of a stateful
daemon has a fresh ordinal and no data; the old data is set aside.`,
		}, change{goal: daemonIsReplaced, flags: []optionFlag{fencedFlag, skipHooksFlag}, send: actOnDaemon("replace")}),
		a.changing(&cobra.Command{
			Use: "adopt DAEMON", Short: "Take over a daemon that runs with no assignment", Args: arguments(1, 1),
			Long: `Take over a daemon that runs with no assignment, such as one that is newer than a restored
backup. The count rises if it has to. If the daemon runs something other than its
service's spec, it is restarted through the gate.`,
		}, change{goal: isDone, done: "adopted", plain: true, send: actOnDaemon("adopt")}),
		a.newDaemonLogs(), a.newDaemonExec())
}

func acceptDataLossFlag(flags *pflag.FlagSet, o *client.ChangeOptions) {
	flags.BoolVar(&o.AcceptDataLoss, "accept-data-loss", false, "if its data is missing, start it on an empty folder; this is recorded")
}

func actOnDaemon(action string) sender {
	return func(ctx context.Context, c *client.Client, args []string, o client.ChangeOptions) (apiv1.Change, error) {
		return c.ActOnDaemon(ctx, args[0], action, o)
	}
}

func (a *app) newDaemonShow() *cobra.Command {
	cmd := &cobra.Command{Use: "show DAEMON", Short: "Show a daemon's state, place, use of its host and latest events", Args: arguments(1, 1)}
	return a.connected(cmd, func(ctx context.Context, c *client.Client, args []string) error {
		d, err := c.Daemon(ctx, args[0])
		if err != nil {
			return err
		}
		events, err := c.Events(ctx, client.EventFilter{Daemon: d.Name})
		if err != nil {
			return err
		}
		return a.print(d, func(t *table) {
			drawDaemon(t, d)
			drawLatestEvents(t, events)
			t.text(journals([]apiv1.Daemon{d}))
		})
	})
}

// drawDaemon leaves out what the daemon does not have.
func drawDaemon(t *table, d apiv1.Daemon) {
	optional := func(name, value string) {
		if value != "" {
			t.row(name, value)
		}
	}
	t.row("name", d.Name)
	t.row("service", d.Service)
	t.row("host", d.Host)
	t.row("rack", d.Rack)
	t.row("state", d.State)
	optional("reason", reasonOf(d))
	optional("role", d.Role)
	t.row("revision", d.Revision)
	if d.PID != 0 {
		t.row("pid", d.PID)
	}
	for i, cell := range usageCells(d) {
		optional([]string{"started", "restarts", "cpu", "memory"}[i], fmt.Sprint(cell))
	}
	for _, name := range slices.Sorted(maps.Keys(d.Ports)) {
		t.row("port "+name, d.Ports[name])
	}
	optional("why there", d.Why)
	optional("misplaced", d.Misplaced)
	optional("hook error", d.HookError)
}
