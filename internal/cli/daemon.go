package cli

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/client"
)

const (
	logPoll = 500 * time.Millisecond
	// catchUp is how many lines are asked for while a log has been empty, and so has given no cursor.
	catchUp = 1000
)

func first(args []string) string { return args[0] }

func (a *app) newDaemon() *cobra.Command {
	return group("daemon", "Act on one daemon",
		a.adding(&cobra.Command{Use: "add SERVICE --host HOST", Short: "Add one daemon on a host, and raise the count", Args: arguments(1, 1)}, first),
		a.removing(&cobra.Command{
			Use: "rm DAEMON", Short: "Remove one daemon, and lower the count", Args: arguments(1, 1),
			Long: "Remove one daemon, and lower the count. With --purge, DAEMON may be one that is gone and has left data.",
		}, func(name string) string { return name }, purgeFlag, skipHooksFlag),
		a.changing(&cobra.Command{Use: "restart DAEMON", Short: "Restart one daemon, if the gate agrees", Args: arguments(1, 1)},
			change{goal: daemonStarts, flags: []optionFlag{acceptDataLossFlag}, send: actOnDaemon("restart")}),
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

func (a *app) newDaemonLogs() *cobra.Command {
	cmd := &cobra.Command{Use: "logs DAEMON", Short: "Show what a daemon has printed, with secrets masked", Args: arguments(1, 1)}
	follow := cmd.Flags().BoolP("follow", "f", false, "keep printing new lines; as JSON, one string a line")
	last := cmd.Flags().IntP("tail", "n", 200, "how many lines to start with, at most 10000")
	return a.connected(cmd, func(ctx context.Context, c *client.Client, args []string) error {
		logs, err := c.Logs(ctx, args[0], max(*last, 1), "")
		if *last <= 0 {
			logs.Lines = []string{}
		}
		if err != nil {
			return err
		}
		if *follow {
			return a.followLogs(ctx, c, args[0], logs)
		}
		return a.print(logs.Lines, func(*table) { a.printLines(logs.Lines) })
	})
}

// followLogs waits out a host or a leader that is away.
func (a *app) followLogs(ctx context.Context, c *client.Client, daemon string, logs apiv1.Logs) error {
	for away := false; ; {
		a.printLines(logs.Lines)
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(logPoll):
		}
		next, err := c.Logs(ctx, daemon, catchUp, logs.Cursor)
		switch status := client.StatusOf(err); {
		case err == nil:
			logs, away = next, false
		case ctx.Err() != nil:
			logs.Lines = nil
		case status == http.StatusNotFound:
			a.notef("%s has been removed", daemon)
			return nil
		case status != http.StatusBadGateway && !errors.Is(err, client.ErrNoServer):
			return err
		default:
			if !away {
				a.notef("waiting: %v", err)
			}
			logs.Lines, away = nil, true
		}
	}
}

// printLines keeps tabs, which a table would take for columns.
func (a *app) printLines(lines []string) {
	for _, line := range lines {
		if !a.format.isTable() {
			_ = a.printJSON(line, "") // a closed pipe ends the process
			continue
		}
		cells := strings.Split(strings.TrimSuffix(line, "\r"), "\t")
		for i := range cells {
			cells[i] = printable(cells[i])
		}
		fmt.Fprintln(a.Stdout, strings.Join(cells, "\t"))
	}
}
