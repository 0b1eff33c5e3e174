package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/client"
)

// latestEvents is how many a service or a daemon is shown with.
const latestEvents = 5

func (a *app) newEvents() *cobra.Command {
	cmd := &cobra.Command{
		Use: "events [SERVICE]", Short: "List what has happened, oldest first", Args: arguments(0, 1),
		Example: "  orchctl events -n 20\n  orchctl events --host h1 --since 2h",
	}
	var filter client.EventFilter
	var since moment
	follow := cmd.Flags().BoolP("follow", "f", false, "keep printing new events; as JSON, one object a line")
	last := cmd.Flags().UintP("tail", "n", 0, "only this many, the newest (default: all that are kept)")
	cmd.Flags().StringVar(&filter.Service, "service", "", "only those of this service")
	cmd.Flags().StringVar(&filter.Host, "host", "", "only those of this host and its daemons")
	since.define(cmd)
	return a.connected(cmd, func(ctx context.Context, c *client.Client, args []string) (err error) {
		if filter.Service, err = serviceNamed(filter.Service, args); err != nil {
			return err
		}
		events, err := c.Events(ctx, filter)
		if err != nil {
			return err
		}
		if len(events) == 0 {
			a.warnOfUnknownNames(ctx, c, filter)
		} else {
			filter.After = events[len(events)-1].Seq
		}
		events = slices.DeleteFunc(events, func(e apiv1.Event) bool { return e.Time.Before(since.Time) })
		if cmd.Flags().Changed("tail") {
			events = events[uint(len(events))-min(*last, uint(len(events))):]
		}
		if *follow {
			return a.followEvents(ctx, c, filter, events)
		}
		return a.printEvents(events)
	})
}

// warnOfUnknownNames is no error, since a service or host may be about to be added.
func (a *app) warnOfUnknownNames(ctx context.Context, c *client.Client, filter client.EventFilter) {
	if filter.Service == "" && filter.Host == "" {
		return
	}
	if _, err := c.Daemons(ctx, client.DaemonFilter{Service: filter.Service, Host: filter.Host}); isNotFound(err) {
		a.notef("warning: %v", err)
	}
}

func (a *app) followEvents(ctx context.Context, c *client.Client, filter client.EventFilter, events []apiv1.Event) (err error) {
	filter.Wait = true
	for ctx.Err() == nil {
		if errors.Is(err, client.ErrNoServer) {
			a.notef("%v", err)
		} else if err != nil {
			return err
		}
		for _, e := range events {
			filter.After = max(filter.After, e.Seq)
			if a.format == formatJSON {
				err = a.printJSON(e, "")
			} else {
				err = a.printEvents([]apiv1.Event{e})
			}
			if err != nil {
				return err
			}
		}
		events, err = c.Events(ctx, filter)
	}
	return nil
}

func (a *app) printEvents(events []apiv1.Event) error {
	return a.print(events, func(t *table) { drawEvents(t, events) })
}

// drawEvents pads the type, so that lines printed apart still align.
func drawEvents(t *table, events []apiv1.Event) {
	for _, e := range events {
		subject := cmp.Or(e.Daemon, e.Service, e.Host, "cluster")
		if e.Repeats > 0 {
			e.Message += fmt.Sprintf(" (%d times)", e.Repeats+1)
		}
		t.row(fmt.Sprintf("%s  %-16s  %s: %s", e.Time.Local().Format(time.DateTime), e.Type, subject, e.Message))
	}
}

func drawLatestEvents(t *table, events []apiv1.Event) {
	if len(events) > 0 {
		t.row()
		drawEvents(t, events[max(len(events)-latestEvents, 0):])
	}
}
