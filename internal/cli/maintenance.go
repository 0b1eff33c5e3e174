package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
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
	// endsReady is set if all of their daemons have to be ready in the end.
	endsReady bool
	// awaitsDriver is set if it goes on until a driver that places its own daemons has finished, which may be after those have gone.
	awaitsDriver bool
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
	ch.verify = func(ctx context.Context, c *client.Client, accepted apiv1.Change) error {
		return checkNotOverwritten(ctx, c, accepted, func(e apiv1.Event) bool { return e.Type == "HostStatusSet" && slices.Contains(hosts, e.Host) })
	}
	if action.endsReady {
		ch.settle = func(ctx context.Context, c *client.Client, timedOut func() bool) error {
			return checkReady(ctx, c, hosts, timedOut)
		}
	}
	if action.judge != nil {
		ch.goal = func(_ string, svc apiv1.ServiceDetail) (spec.Progress, string) {
			all, why := spec.Done, []string(nil)
			for _, d := range svc.Daemons {
				if progress, reason := action.judge(d, svc); slices.Contains(hosts, d.Host) && progress != spec.Done {
					all, why = all.And(progress), append(why, d.Name+": "+reason)
				}
			}
			if all == spec.Done && action.awaitsDriver && svc.PlacedBy == apiv1.PlacedByDriver {
				return driverIsDone("", svc)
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
		a.actingOn(s, hostAction{verb: "drain", route: "drain", short: "Move the daemons away, each new one first", done: "drained", judge: drains, awaitsDriver: true}),
		group("maintenance", "Stop the daemons there for a while, and keep their slots",
			a.actingOn(s, hostAction{verb: "enter", route: "enter-maintenance", short: "Ask the gate, and stop the daemons", done: "in maintenance", judge: stopsForMaintenance}),
			a.actingOn(s, hostAction{
				verb: "exit", route: "exit-maintenance", short: "Start the daemons, and wait until they are ready", done: "out of maintenance",
				endsReady: true,
				judge: func(d apiv1.Daemon, svc apiv1.ServiceDetail) (spec.Progress, string) {
					// The driver has to undo what it did for the stop.
					if svc.Activity != nil && svc.Activity.Behind {
						return spec.Working, "waiting for its cluster"
					}
					return becomesReady(d, time.Since(began) < bootWait)
				},
			})),
	}
}

// becomesReady judges a daemon whose maintenance has ended. The maintenance is over whatever
// becomes of the daemon, so one that fails leaves the goal unreached, and fails no command.
func becomesReady(d apiv1.Daemon, mayBeBooting bool) (spec.Progress, string) {
	switch {
	case d.Progress == spec.Working || d.State == spec.DaemonUnknown && mayBeBooting:
		return spec.Working, d.Reason
	case isInService(d):
		return spec.Done, ""
	}
	return spec.Blocked, cmp.Or(d.Reason, string(d.State)) + journals([]apiv1.Daemon{d})
}

// isInService is true of a job's daemon that could run, however its last run went, and of one that is as an operator has left it.
func isInService(d apiv1.Daemon) bool {
	return d.State == spec.DaemonRunning || d.Stopped || d.Job && (d.Progress == spec.Done || d.State == spec.DaemonFailed)
}

// readyPoll is how often checkReady asks about daemons that are starting.
const readyPoll = 250 * time.Millisecond

// checkReady checks the hosts' daemons all at once, since one may have died while those of another service were awaited.
// It waits for one that is starting again, as in a rollout that had been held up by the maintenance.
func checkReady(ctx context.Context, c *client.Client, hosts []string, timedOut func() bool) error {
	for {
		daemons, err := unreadyOn(ctx, c, hosts)
		if err != nil {
			return err
		}
		var unready error
		stuck := false
		for _, d := range daemons {
			unready = errors.Join(unready, notReached(fmt.Errorf("%s is not ready: %s", d.Name, d.Reason)))
			stuck = stuck || d.Progress != spec.Working
		}
		if unready == nil || stuck || timedOut() {
			return unready
		}
		select {
		case <-ctx.Done():
			return unready
		case <-time.After(readyPoll):
		}
	}
}

func unreadyOn(ctx context.Context, c *client.Client, hosts []string) (unready []apiv1.Daemon, err error) {
	for _, host := range spec.SortedSet(hosts) {
		daemons, err := c.Daemons(ctx, client.DaemonFilter{Host: host})
		if err != nil {
			return nil, err
		}
		for _, d := range daemons {
			if !isInService(d) && d.State != spec.DaemonRemoving {
				unready = append(unready, d)
			}
		}
	}
	return unready, nil
}

// drains is never done for a daemon that is still there, unless it is meant to stay.
func drains(d apiv1.Daemon, svc apiv1.ServiceDetail) (spec.Progress, string) {
	if svc.StaysThroughDrain {
		return spec.Done, ""
	}
	if d.Misplaced != "" {
		return svc.Progress.And(spec.Blocked), d.Misplaced
	}
	return svc.Progress.And(spec.Blocked), svc.Reason
}

func stopsForMaintenance(d apiv1.Daemon, _ apiv1.ServiceDetail) (spec.Progress, string) {
	if d.State == spec.DaemonStopped && d.Progress == spec.Blocked {
		return spec.Done, ""
	}
	if d.State == spec.DaemonRunning && d.Progress == spec.Done {
		return spec.Blocked, "it runs, since a later change has ended the maintenance; orchctl audit shows whose"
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
