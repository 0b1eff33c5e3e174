package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/client"
)

// A watch rests for watchRest, or for watchRestFactor times as long as the list took, so that it costs a large fleet's leader little.
const (
	watchRest       = time.Second
	watchRestFactor = 4
)

// newDaemonList is both "ps" and "daemon ls".
func (a *app) newDaemonList(name string) *cobra.Command {
	var filter client.DaemonFilter
	cmd := &cobra.Command{
		Use: name + " [SERVICE]", Short: "List the daemons", Args: arguments(0, 1),
		Long: "List the daemons. With -o wide, each has its start time, restarts, CPU and memory too.",
	}
	cmd.Flags().StringVar(&filter.Service, "service", "", "only those of this service")
	cmd.Flags().StringVar(&filter.Host, "host", "", "only those on this host")
	cmd.Flags().BoolVar(&filter.Refresh, "refresh", false, "first compare every host in full, and make every check anew")
	watch := cmd.Flags().BoolP("watch", "w", false, "show the list again whenever it changes; as JSON, one list a line")
	return a.connected(cmd, func(ctx context.Context, c *client.Client, args []string) (err error) {
		if filter.Service, err = serviceNamed(filter.Service, args); err != nil {
			return err
		}
		daemons, err := c.Daemons(ctx, filter)
		if err != nil {
			return err
		}
		if *watch {
			filter.Refresh = false
			return a.watchDaemons(ctx, c, filter, daemons)
		}
		return a.printDaemons(daemons)
	})
}

// serviceNamed returns the service that --service or the one argument names, or "" if neither does.
func serviceNamed(flag string, args []string) (string, error) {
	switch {
	case len(args) == 0:
		return flag, nil
	case flag != "" && flag != args[0]:
		return "", usage(fmt.Errorf("both %s and --service %s are given; keep one", args[0], flag))
	}
	return args[0], nil
}

func (a *app) printDaemons(daemons []apiv1.Daemon) error {
	return a.print(daemons, func(t *table) { drawDaemons(t, daemons) })
}

func drawDaemons(t *table, daemons []apiv1.Daemon) {
	t.wideRow([]any{"NAME", "HOST", "RACK", "STATE", "PID", "REV"}, []any{"STARTED", "RESTARTS", "CPU", "MEMORY"}, "REASON")
	for _, d := range daemons {
		pid := ""
		if d.PID != 0 {
			pid = fmt.Sprint(d.PID)
		}
		var usage []any
		if t.wide {
			usage = usageCells(d)
		}
		t.wideRow([]any{d.Name, d.Host, d.Rack, d.State, pid, d.Revision}, usage, reasonOf(d))
	}
	t.text(journals(daemons))
}

func reasonOf(d apiv1.Daemon) string {
	if d.Stale {
		return strings.TrimSuffix("stale until it restarts; "+d.Reason, "; ")
	}
	return d.Reason
}

// usageCells shows CPU as top does: 100% is one CPU.
func usageCells(d apiv1.Daemon) []any {
	if d.Started == nil {
		return []any{"", d.Restarts, "", ""}
	}
	return []any{d.Started.Local().Format("2006-01-02T15:04:05"), d.Restarts, fmt.Sprintf("%.1f%%", 100*d.CPU), size(float64(d.Memory))}
}

// watchDaemons waits out a leader that is away.
func (a *app) watchDaemons(ctx context.Context, c *client.Client, filter client.DaemonFilter, daemons []apiv1.Daemon) error {
	var shown string
	for rest := watchRest; ; {
		text, err := a.renderWatched(daemons)
		if err != nil {
			return err
		}
		if text != shown {
			a.showWatched(text, shown == "")
			shown = text
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(rest):
		}
		began := time.Now()
		switch next, err := c.Daemons(ctx, filter); {
		case ctx.Err() != nil:
			return nil //nolint:nilerr // an interrupt is how a watch ends
		case errors.Is(err, client.ErrNoServer):
			a.notef("waiting: %v", err)
		case err != nil:
			return err
		default:
			daemons, rest = next, min(max(watchRest, watchRestFactor*time.Since(began)), 10*watchRest)
		}
	}
}

func (a *app) renderWatched(daemons []apiv1.Daemon) (string, error) {
	var text strings.Builder
	apart := &app{Env: a.Env, format: a.format}
	apart.Stdout = &text
	if a.format == formatJSON {
		err := apart.printJSON(daemons, "")
		return text.String(), err
	}
	err := apart.printDaemons(daemons)
	return text.String(), err
}

// showWatched draws a table over the last one on a terminal, and anything else after it.
func (a *app) showWatched(text string, first bool) {
	const clearScreen = "\x1b[H\x1b[2J"
	switch s := a.screenOf(a.Stdout); {
	case a.format == formatYAML:
		text = "---\n" + text
	case a.format == formatJSON:
	case s.redraws:
		lines := strings.SplitAfter(text, "\n")
		if room := max(s.height-2, 2); len(lines) > room+1 {
			lines = append(lines[:room], fmt.Sprintf("and %d more; --service and --host narrow the list\n", len(lines)-1-room))
		}
		text = clearScreen + strings.Join(lines, "")
	case !first:
		text = "\n" + text
	}
	fmt.Fprint(a.Stdout, text)
}
