package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/client"
)

func (a *app) newService() *cobra.Command {
	return group("service", "List and delete services", a.newServiceList(), a.newServiceRemove())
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
		send: func(ctx context.Context, c *client.Client, args []string, o client.ChangeOptions) (apiv1.Change, error) {
			return c.RemoveService(ctx, args[0], o)
		},
	})
}

func (a *app) newPS() *cobra.Command {
	var filter client.DaemonFilter
	cmd := &cobra.Command{Use: "ps", Short: "List the daemons", Args: arguments(0, 0)}
	cmd.Flags().StringVar(&filter.Service, "service", "", "only those of this service")
	cmd.Flags().StringVar(&filter.Host, "host", "", "only those on this host")
	return a.connected(cmd, func(ctx context.Context, c *client.Client, _ []string) error {
		daemons, err := c.Daemons(ctx, filter)
		if err != nil {
			return err
		}
		return a.print(daemons, func(t *table) { drawDaemons(t, daemons) })
	})
}

func drawDaemons(t *table, daemons []apiv1.Daemon) {
	t.row("NAME", "HOST", "RACK", "STATE", "PID", "REASON")
	for _, d := range daemons {
		pid := ""
		if d.PID != 0 {
			pid = fmt.Sprint(d.PID)
		}
		t.row(d.Name, d.Host, d.Rack, d.State, pid, d.Reason)
	}
	for line := range strings.Lines(journals(daemons)) {
		t.row(strings.TrimSuffix(line, "\n"))
	}
}
