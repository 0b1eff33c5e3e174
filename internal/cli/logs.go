package cli

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/client"
)

const (
	logPoll = 500 * time.Millisecond
	// maxTail is the most lines that the API gives of one daemon at a time.
	maxTail = 10_000
	// maxLogged is the most daemons whose logs are read together.
	maxLogged = 200
	logTime   = "2006-01-02 15:04:05.000"
)

// logFlags are those of every command that shows logs.
type logFlags struct {
	follow, timestamps bool
	tail               int
	since              moment
	// host narrows a service's daemons.
	host string
}

// logLine is a line with where and when it was printed. Time is nil if that is not known.
type logLine struct {
	Daemon string     `json:"daemon"`
	Time   *time.Time `json:"time"`
	Line   string     `json:"line"`
}

// showingLogs gives a command the flags, and has it show the logs of the source that its argument names.
func (a *app) showingLogs(cmd *cobra.Command, sourceOf func(context.Context, *client.Client, string) (logSource, error)) *cobra.Command {
	var f logFlags
	cmd.Args = arguments(1, 1)
	flags := cmd.Flags()
	flags.BoolVarP(&f.follow, "follow", "f", false, "keep printing new lines; as JSON, one value a line")
	flags.IntVarP(&f.tail, "tail", "n", 200, "how many lines of each daemon to start with, at most 10000; --since raises the default to that")
	flags.BoolVarP(&f.timestamps, "timestamps", "t", false, "show each line's time, as a service's logs always do")
	flags.StringVar(&f.host, "host", "", "of a service, only the daemons on this host")
	f.since.define(cmd)
	return a.connected(cmd, func(ctx context.Context, c *client.Client, args []string) error {
		source, err := sourceOf(ctx, c, args[0])
		if err != nil {
			return err
		}
		if !f.since.IsZero() && !flags.Changed("tail") {
			f.tail = maxTail
		}
		reader := &logReader{app: a, client: c, flags: f, source: source, daemons: map[string]*daemonLog{}}
		return reader.show(ctx)
	})
}

// logSource names one service or one daemon.
type logSource struct{ service, daemon string }

func (a *app) newDaemonLogs() *cobra.Command {
	cmd := &cobra.Command{Use: "logs DAEMON", Short: "Show what a daemon has printed, with secrets masked"}
	return a.showingLogs(cmd, func(_ context.Context, _ *client.Client, name string) (logSource, error) {
		return logSource{daemon: name}, nil
	})
}

func (a *app) newServiceLogs() *cobra.Command {
	cmd := &cobra.Command{
		Use: "logs SERVICE", Short: "Show what all of its daemons have printed, in order of time",
		Example: "  orchctl service logs web --since 10m -f",
	}
	return a.showingLogs(cmd, func(_ context.Context, _ *client.Client, name string) (logSource, error) {
		return logSource{service: name}, nil
	})
}

func (a *app) newLogs() *cobra.Command {
	cmd := &cobra.Command{
		Use: "logs SERVICE|DAEMON", Short: "Show what a service or a daemon has printed",
		Example: "  orchctl logs web --since 10m\n  orchctl logs web.h1.0 -f -t",
	}
	return a.showingLogs(cmd, func(ctx context.Context, c *client.Client, name string) (logSource, error) {
		isDaemon, err := namesDaemon(ctx, c, name)
		if isDaemon {
			return logSource{daemon: name}, err
		}
		return logSource{service: name}, err
	})
}

// linesOf pairs the lines of an answer with their times. A server of an earlier release sends none.
func linesOf(daemon string, logs apiv1.Logs) []logLine {
	lines := make([]logLine, len(logs.Lines))
	for i, text := range logs.Lines {
		lines[i] = logLine{Daemon: daemon, Line: text}
		if i < len(logs.Times) {
			lines[i].Time = logs.Times[i]
		}
	}
	return lines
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
