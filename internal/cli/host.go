package cli

import (
	"context"
	"errors"
	"math"
	"strings"

	"github.com/spf13/cobra"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/client"
	"github.com/orchd/orchd/internal/inventory"
)

func (a *app) newHost() *cobra.Command {
	return group("host", "Enrol, label and look after hosts", append(a.statusCommands(hostScope),
		a.newHostAdd(), a.newHostImport(), a.newHostCheck(), a.newHostSet(), a.newHostLabel(), a.newHostTaint(), a.newHostList(), a.newHostShow(), a.newHostRemove(), a.newHostRelease(),
		a.newHostExec(), a.newHostReboot())...)
}

// hostFlags defines the flags that describe a host, and returns a reader of those that were given.
func hostFlags(cmd *cobra.Command) func() apiv1.HostEdit {
	flags := cmd.Flags()
	rack := flags.String("rack", "", "the host's rack")
	datacenter := flags.String("datacenter", "", "the rack's datacenter")
	user := flags.String("user", "", "SSH user; any but root needs sudo without a password, or --no-sudo (default root)")
	port := flags.Int("port", 0, "SSH port (default 22)")
	jump := flags.String("jump", "", `jump host, as [USER@]HOST[:PORT] or an enrolled host's name; commas make a chain, and "" is none`)
	hostKey := flags.String("host-key", "", "the host key to pin, as a SHA256: fingerprint or a public key")
	noSudo := flags.Bool("no-sudo", false, "run daemons as the SSH user, under the process supervisor")
	supervisor := flags.String("supervisor", "", "systemd or process (default: systemd, where it runs and orchd is root)")
	return func() apiv1.HostEdit {
		return apiv1.HostEdit{
			Rack: given(cmd, "rack", rack), Datacenter: given(cmd, "datacenter", datacenter),
			User: given(cmd, "user", user), Port: given(cmd, "port", port), Jump: given(cmd, "jump", jump), HostKey: *hostKey,
			NoSudo: given(cmd, "no-sudo", noSudo), Supervisor: given(cmd, "supervisor", supervisor),
		}
	}
}

// labelledHostFlags is hostFlags with labels and taints.
func labelledHostFlags(cmd *cobra.Command) func() apiv1.HostEdit {
	described := hostFlags(cmd)
	labels := cmd.Flags().StringSlice("label", nil, "KEY or KEY=VALUE; may be repeated")
	taints := cmd.Flags().StringSlice("taint", nil, "KEY[=VALUE]:EFFECT; may be repeated")
	return func() apiv1.HostEdit {
		edit := described()
		edit.Labels, edit.Taints = *labels, *taints
		return edit
	}
}

// editingHost gives a command whose first argument is a host the edit that it makes of the others.
func (a *app) editingHost(cmd *cobra.Command, edit func(rest []string) apiv1.HostEdit) *cobra.Command {
	return a.changing(cmd, change{
		report: a.reportHost,
		send: func(ctx context.Context, c *client.Client, args []string, o client.ChangeOptions) (apiv1.Change, error) {
			return c.EditHost(ctx, args[0], edit(args[1:]), o)
		},
	})
}

func (a *app) newHostSet() *cobra.Command {
	cmd := &cobra.Command{
		Use: "set HOST", Short: "Change where a host is or how it is reached",
		Example: "  orchctl host set h1 --rack r2",
	}
	cmd.Args = cobra.MatchAll(arguments(1, 1), needsOneOf("addr", "rack", "datacenter", "user", "port", "jump", "host-key", "jump-key", "no-sudo", "supervisor"))
	described := hostFlags(cmd)
	addr := cmd.Flags().String("addr", "", "the host's address")
	login := a.loginFlags(cmd)
	return a.changing(cmd, change{
		report: a.reportHost,
		send: func(ctx context.Context, c *client.Client, args []string, o client.ChangeOptions) (apiv1.Change, error) {
			edit := described()
			edit.Addr = given(cmd, "addr", addr)
			if err := login.forHost(ctx, c, args[0], &edit); err != nil {
				return apiv1.Change{}, err
			}
			return c.EditHost(ctx, args[0], edit, o)
		},
	})
}

func needsOneOf(flags ...string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, _ []string) error {
		for _, flag := range flags {
			if cmd.Flags().Changed(flag) {
				return nil
			}
		}
		return errors.New("give at least one of --" + strings.Join(flags, ", --"))
	}
}

func (a *app) newHostLabel() *cobra.Command {
	label := func(use, short, suffix string) *cobra.Command {
		return a.editingHost(&cobra.Command{Use: use, Short: short, Args: arguments(2, math.MaxInt)}, func(labels []string) (edit apiv1.HostEdit) {
			for _, label := range labels {
				edit.Labels = append(edit.Labels, label+suffix)
			}
			return edit
		})
	}
	cmd := label("label HOST KEY[=VALUE]... KEY-...", "Set labels, or remove those followed by '-'", "")
	cmd.Example = "  orchctl host label h1 mds disk=ssd rgw-"
	cmd.AddCommand(label("add HOST LABEL...", "Set labels", ""), label("rm HOST LABEL...", "Remove labels", "-"))
	return cmd
}

func (a *app) newHostTaint() *cobra.Command {
	return a.editingHost(&cobra.Command{
		Use: "taint HOST KEY[=VALUE]:EFFECT... KEY-...", Short: "Set taints, or remove those followed by '-'",
		Example: "  orchctl host taint h1 dedicated=ceph:NoSchedule", Args: arguments(2, math.MaxInt),
	}, func(taints []string) apiv1.HostEdit { return apiv1.HostEdit{Taints: taints} })
}

func (a *app) newHostList() *cobra.Command {
	cmd := &cobra.Command{Use: "ls", Short: "List the hosts", Args: arguments(0, 0)}
	return a.connected(cmd, func(ctx context.Context, c *client.Client, _ []string) error {
		hosts, err := c.Hosts(ctx)
		if err != nil {
			return err
		}
		return a.print(hosts, func(t *table) {
			t.wideRow([]any{"NAME", "ADDR", "RACK", "LABELS", "TAINTS", "DAEMONS", "FREE"}, []any{"OS", "ARCH", "CPUS", "MEMORY", "DISKS"}, "STATUS")
			for _, h := range hosts {
				t.wideRow([]any{h.Name, h.Addr, rackOf(h), labelsOf(h), strings.Join(h.Taints, ","), len(h.Daemons), resourcesCell(h.Free)}, factCells(h.Facts), statusOf(h))
			}
		})
	})
}

func (a *app) newHostShow() *cobra.Command {
	cmd := &cobra.Command{Use: "show HOST", Short: "Show one host", Args: arguments(1, 1)}
	return a.connected(cmd, func(ctx context.Context, c *client.Client, args []string) error {
		h, err := c.Host(ctx, args[0])
		if err != nil {
			return err
		}
		return a.print(h, func(t *table) {
			t.row("name", h.Name)
			t.row("status", statusOf(h))
			t.row("address", h.Addr)
			t.row("user", h.SSH.User)
			t.row("port", h.SSH.Port)
			t.row("jump", h.SSH.Jump)
			t.row("host key", h.SSH.Fingerprint)
			t.row("supervisor", h.Supervisor)
			t.row("folder", h.Dir)
			t.row("rack", rackOf(h))
			t.row("labels", labelsOf(h))
			t.row("taints", strings.Join(h.Taints, ","))
			t.row("daemons", strings.Join(h.Daemons, ","))
			drawResources(t, h)
			drawFacts(t, h.Facts)
		})
	})
}

func (a *app) reportHost(ctx context.Context, c *client.Client, out outcome) error {
	h, err := c.Host(ctx, out.Subject)
	if err != nil {
		return err
	}
	return a.print(h, func(t *table) {
		facts := []string{"rack " + rackOf(h)}
		if len(h.Labels) > 0 {
			facts = append(facts, "labels "+labelsOf(h))
		}
		if len(h.Taints) > 0 {
			facts = append(facts, "taints "+strings.Join(h.Taints, ","))
		}
		t.row(h.Name + ": " + strings.Join(append(facts, "supervisor "+h.Supervisor, "host key "+h.SSH.Fingerprint), "; "))
	})
}

func rackOf(h apiv1.Host) string {
	return inventory.Host{Rack: h.Rack, Datacenter: h.Datacenter}.RackID().String()
}

func labelsOf(h apiv1.Host) string { return strings.Join(inventory.Labels(h.Labels).Strings(), ",") }

func statusOf(h apiv1.Host) string {
	if h.Status != h.Reach && h.Reach != apiv1.ReachOnline {
		h.Status += ", " + h.Reach
	}
	return strings.TrimSuffix(h.Status+": "+h.Reason, ": ")
}
