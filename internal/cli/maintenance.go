package cli

import (
	"context"
	"errors"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/client"
	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/spec"
)

// bootWait is how long the end of a maintenance waits for a host that may still be booting.
const bootWait = 3 * time.Minute

// scope turns a command's arguments into hosts.
type scope struct {
	noun  string
	hosts func(ctx context.Context, c *client.Client, args []string) ([]string, error)
}

var (
	hostScope = scope{"HOST", func(_ context.Context, _ *client.Client, args []string) ([]string, error) { return args, nil }}
	rackScope = scope{"RACK", func(ctx context.Context, c *client.Client, racks []string) ([]string, error) {
		enrolled, err := c.Hosts(ctx)
		if err != nil {
			return nil, err
		}
		var hosts []inventory.Host
		for _, h := range enrolled {
			hosts = append(hosts, inventory.Host{Name: h.Name, Rack: h.Rack, Datacenter: h.Datacenter})
		}
		names, err := inventory.InRacks(hosts, racks)
		if err != nil {
			return nil, usage(err)
		}
		return names, nil
	}}
)

// hostAction is a change to some hosts.
type hostAction struct {
	verb, route, short, done string
	// judge says how far one daemon on them has come. Without it, the services have to settle.
	judge func(d apiv1.Daemon, svc apiv1.ServiceDetail) (spec.Progress, string)
}

func (a *app) actingOn(s scope, action hostAction) *cobra.Command {
	var hosts []string
	ch := change{done: action.done, plain: true}
	ch.send = func(ctx context.Context, c *client.Client, args []string, o client.ChangeOptions) (_ apiv1.Change, err error) {
		if hosts, err = s.hosts(ctx, c, args); err != nil {
			return apiv1.Change{}, err
		}
		return c.ActOnHosts(ctx, hosts, action.route, o)
	}
	if action.judge != nil {
		ch.goal = func(_ string, svc apiv1.ServiceDetail) (spec.Progress, string) {
			all, why := spec.Done, []string(nil)
			for _, d := range svc.Daemons {
				if progress, reason := action.judge(d, svc); slices.Contains(hosts, d.Host) && progress != spec.Done {
					all, why = all.And(progress), append(why, d.Name+": "+reason)
				}
			}
			return all, strings.Join(why, "\n")
		}
	}
	return a.changing(&cobra.Command{Use: action.verb + " " + s.noun + "...", Short: action.short, Args: arguments(1, math.MaxInt)}, ch)
}

// statusCommands are the same for hosts and for racks.
func (a *app) statusCommands(s scope) []*cobra.Command {
	began := time.Now()
	return []*cobra.Command{
		a.actingOn(s, hostAction{verb: "cordon", route: "cordon", short: "Place no more daemons there", done: "cordoned"}),
		a.actingOn(s, hostAction{verb: "uncordon", route: "uncordon", short: "End a cordon or a drain", done: "in service"}),
		a.actingOn(s, hostAction{verb: "drain", route: "drain", short: "Move the daemons away, each new one first", done: "drained", judge: drains}),
		group("maintenance", "Stop the daemons there for a while, and keep their slots",
			a.actingOn(s, hostAction{verb: "enter", route: "enter-maintenance", short: "Ask the gate, and stop the daemons", done: "in maintenance", judge: parks}),
			a.actingOn(s, hostAction{
				verb: "exit", route: "exit-maintenance", short: "Start the daemons, and wait until they are ready", done: "out of maintenance",
				judge: func(d apiv1.Daemon, _ apiv1.ServiceDetail) (spec.Progress, string) {
					if d.State == spec.DaemonUnknown && time.Since(began) < bootWait {
						return spec.Working, d.Reason
					}
					return d.Progress, d.Reason
				},
			})),
	}
}

// drains is never done for a daemon that is still there.
func drains(d apiv1.Daemon, svc apiv1.ServiceDetail) (spec.Progress, string) {
	if d.Misplaced != "" {
		return svc.Progress.And(spec.Blocked), d.Misplaced
	}
	return svc.Progress.And(spec.Blocked), svc.Reason
}

func parks(d apiv1.Daemon, _ apiv1.ServiceDetail) (spec.Progress, string) {
	if d.State == spec.DaemonStopped && d.Progress == spec.Blocked {
		return spec.Done, ""
	}
	return d.Progress, d.Reason
}

func (a *app) newHostRelease() *cobra.Command {
	return a.actingOn(hostScope, hostAction{
		verb: "release", route: "release", short: "Forget a host, and leave its daemons running", done: "released",
		judge: func(apiv1.Daemon, apiv1.ServiceDetail) (spec.Progress, string) { return spec.Done, "" },
	})
}

func (a *app) newHostRemove() *cobra.Command {
	cmd := &cobra.Command{
		Use: "rm HOST", Short: "Forget a host that has no daemons, or with --offline, dead hosts",
		Example: "  orchctl host rm --offline --rack r2",
	}
	offline := cmd.Flags().Bool("offline", false, "give up dead hosts and their daemons, which are then placed again")
	racks := cmd.Flags().StringArray("rack", nil, "with --offline: every host of this rack")
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		switch {
		case *offline:
			return arguments(max(0, 1-len(*racks)), math.MaxInt)(cmd, args)
		case len(*racks) > 0:
			return errors.New("--rack needs --offline")
		}
		return arguments(1, 1)(cmd, args)
	}
	return a.changing(cmd, change{
		done: "removed", plain: true, flags: []optionFlag{fencedFlag},
		send: func(ctx context.Context, c *client.Client, args []string, o client.ChangeOptions) (apiv1.Change, error) {
			if !*offline {
				return c.RemoveHost(ctx, args[0], o)
			}
			hosts, err := rackScope.hosts(ctx, c, *racks)
			if err != nil {
				return apiv1.Change{}, err
			}
			return c.ActOnHosts(ctx, append(hosts, args...), "retire", o)
		},
	})
}
