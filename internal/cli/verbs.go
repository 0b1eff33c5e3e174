package cli

import (
	"context"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/client"
)

// The three verbs are the same for every type of service; a type only says how its arguments name things.

// updating takes any further flags from define, which returns a reader of them.
func (a *app) updating(cmd *cobra.Command, service func(args []string) string, define ...func(*cobra.Command) func() apiv1.CephEdit) *cobra.Command {
	ceph := func() apiv1.CephEdit { return apiv1.CephEdit{} }
	for _, flags := range define {
		ceph = flags(cmd)
	}
	changes := []string{"count", "label", "placement", "accept-downtime"}
	cmd.Flags().VisitAll(func(flag *pflag.Flag) { changes = append(changes, flag.Name) })
	cmd.Args = cobra.MatchAll(cmd.Args, needsOneOf(changes...))
	count := cmd.Flags().Int("count", 0, "how many daemons to run")
	label := cmd.Flags().String("label", "", `use only hosts with this KEY or KEY=VALUE; "" for no such limit`)
	placement := cmd.Flags().String("placement", "", `replace the count and the choice of hosts: "3 label:mds", "h1,h2", "h*", "regex:h[1-3]", "count-per-host:2 label:rgw"`)
	return a.changing(cmd, change{
		send: func(ctx context.Context, c *client.Client, args []string, o client.ChangeOptions) (apiv1.Change, error) {
			edit := apiv1.ServiceEdit{Count: given(cmd, "count", count), Label: given(cmd, "label", label), Placement: given(cmd, "placement", placement)}
			edit.Ceph = ceph()
			return c.UpdateService(ctx, service(args), edit, o)
		},
	})
}

// adding takes further flags as updating does.
func (a *app) adding(cmd *cobra.Command, service func(args []string) string, define ...func(*cobra.Command) func() apiv1.CephEdit) *cobra.Command {
	ceph := func() apiv1.CephEdit { return apiv1.CephEdit{} }
	for _, flags := range define {
		ceph = flags(cmd)
	}
	var daemon apiv1.NewDaemon
	cmd.Args = cobra.MatchAll(cmd.Args, needsOneOf("host"))
	cmd.Flags().StringVar(&daemon.Host, "host", "", "the host to put it on")
	cmd.Flags().StringVar(&daemon.Name, "name", "", "call it SERVICE.NAME instead of SERVICE.HOST.ORDINAL")
	return a.changing(cmd, change{
		goal: daemonStarts,
		send: func(ctx context.Context, c *client.Client, args []string, o client.ChangeOptions) (apiv1.Change, error) {
			daemon.Ceph = ceph()
			return c.AddDaemon(ctx, service(args), daemon, o)
		},
	})
}

func (a *app) removing(cmd *cobra.Command, daemon func(arg string) string, flags ...optionFlag) *cobra.Command {
	return a.changing(cmd, change{
		goal: daemonGoes, flags: flags,
		send: func(ctx context.Context, c *client.Client, args []string, o client.ChangeOptions) (apiv1.Change, error) {
			return c.RemoveDaemon(ctx, daemon(args[0]), o)
		},
	})
}
