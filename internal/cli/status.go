package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/client"
	"github.com/orchd/orchd/internal/words"
)

func (a *app) newStatus() *cobra.Command {
	cmd := &cobra.Command{Use: "status", Short: "Sum up servers, hosts and services, and list what is wrong", Args: arguments(0, 0)}
	check := cmd.Flags().Bool("check", false, "exit 3 if there is a problem")
	return a.connected(cmd, func(ctx context.Context, c *client.Client, _ []string) error {
		s, err := c.Status(ctx)
		if err != nil {
			return err
		}
		if err := a.print(s, func(t *table) { drawStatus(t, s) }); err != nil || !*check || len(s.Problems) == 0 {
			return err
		}
		return notReached(errors.New("the status has " + words.Count(len(s.Problems), "problem")))
	})
}

func drawStatus(t *table, s apiv1.Status) {
	var healthy, ready, wanted int
	for _, server := range s.Cluster.Servers {
		if server.Healthy {
			healthy++
		}
	}
	for _, svc := range s.Services {
		ready, wanted = ready+svc.Ready, wanted+svc.Wanted
	}
	t.row("servers", fmt.Sprintf("%d of %d healthy, led by %s", healthy, len(s.Cluster.Servers), cmp.Or(s.Cluster.Leader, "none")))
	hosts := fmt.Sprintf("%d of %d online", s.HostsOnline, s.Hosts)
	for _, status := range slices.Sorted(maps.Keys(s.HostsByStatus)) {
		hosts += fmt.Sprintf(", %d %s", s.HostsByStatus[status], strings.Replace(status, "maintenance", "in maintenance", 1))
	}
	t.row("hosts", hosts)
	t.row("services", fmt.Sprintf("%d, with %d of %d daemons ready", len(s.Services), ready, wanted))
	for _, storage := range s.Storage {
		drawStorage(t, storage)
	}
	for _, op := range s.Operations {
		t.row(fmt.Sprint("operation ", op.ID), fmt.Sprintf("%s: %s, %d of %d done", op.Kind, op.State, op.Done, op.Total))
	}
	t.row()
	if len(s.Problems) == 0 {
		t.row("no problems")
	} else {
		t.row("PROBLEM", "FOR", "CAUSE")
	}
	for _, p := range s.Problems {
		t.row(p.Subject, age(p.Since), p.Message)
		t.row(" ", " ", "next: "+p.Next)
	}
	for _, warning := range s.Warnings {
		t.row("warning: " + warning)
	}
}

func (a *app) newEvents() *cobra.Command {
	cmd := &cobra.Command{Use: "events", Short: "List what has happened, oldest first", Args: arguments(0, 0)}
	follow := cmd.Flags().BoolP("follow", "f", false, "keep printing new events; as JSON, one object a line")
	service := cmd.Flags().String("service", "", "only those of this service")
	return a.connected(cmd, func(ctx context.Context, c *client.Client, _ []string) error {
		events, err := c.Events(ctx, *service, 0, false)
		if err != nil {
			return err
		}
		if *follow {
			return a.followEvents(ctx, c, *service, events)
		}
		return a.printEvents(events)
	})
}

func (a *app) followEvents(ctx context.Context, c *client.Client, service string, events []apiv1.Event) (err error) {
	var last uint64
	for ctx.Err() == nil {
		if errors.Is(err, client.ErrNoServer) {
			a.notef("%v", err)
		} else if err != nil {
			return err
		}
		for _, e := range events {
			if last = e.Seq; a.format == formatJSON {
				err = a.printJSON(e, "")
			} else {
				err = a.printEvents([]apiv1.Event{e})
			}
			if err != nil {
				return err
			}
		}
		events, err = c.Events(ctx, service, last, true)
	}
	return nil
}

// printEvents pads the type, so that lines printed apart still align.
func (a *app) printEvents(events []apiv1.Event) error {
	return a.print(events, func(t *table) {
		for _, e := range events {
			subject := cmp.Or(e.Daemon, e.Service, e.Host, "cluster")
			if e.Repeats > 0 {
				e.Message += fmt.Sprintf(" (%d times)", e.Repeats+1)
			}
			t.row(fmt.Sprintf("%s  %-16s  %s: %s", e.Time.Local().Format(time.DateTime), e.Type, subject, e.Message))
		}
	})
}
