package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/client"
	"github.com/orchd/orchd/internal/services/ceph"
)

func (a *app) newCeph() *cobra.Command {
	adopt := &cobra.Command{
		Use: "adopt", Short: "Take over a cluster that runs from packages", Args: arguments(0, 0),
		Long: `Take over a cluster that runs from Ceph's own systemd units. Enrol its hosts first, and label
one that has ceph.conf and the admin keyring _admin. No data moves, and each daemon restarts
once, through the gate.`,
		Example: "  orchctl ceph adopt --dry-run",
	}
	enableOrch := &cobra.Command{
		Use: "enable-orch", Short: "Make orchd the backend of ceph orch", Args: arguments(0, 0),
		Long: "Make orchd the backend of ceph orch, by a manager module. Running it again gives the module a new token.",
	}
	moveBuckets := &cobra.Command{Use: "move-buckets", Short: "Move hosts in CRUSH to the racks that the inventory has them in", Args: arguments(0, 0)}
	return group("ceph", "Look after a whole Ceph cluster",
		a.newCephStatus(), a.newCephExec(), a.newCephUpgrade(),
		a.changing(adopt, change{done: "adopted", plain: true, send: sendToCeph(ceph.CommandAdopt, noRequest)}),
		a.changing(enableOrch, change{done: "enabled", plain: true, send: sendToCeph(ceph.CommandEnableOrch, noRequest)}),
		a.changing(moveBuckets, change{done: "as the inventory has it", send: sendToCeph(ceph.CommandMoveBuckets, noRequest)}))
}

func noRequest([]string) (struct{}, error) { return struct{}{}, nil }

// sendToCeph sends a command of the driver's own, with the request that the arguments make.
func sendToCeph[Request any](command string, request func(args []string) (Request, error)) sender {
	return func(ctx context.Context, c *client.Client, args []string, o client.ChangeOptions) (apiv1.Change, error) {
		req, err := request(args)
		if err != nil {
			return apiv1.Change{}, usage(err)
		}
		return client.CommandDriver(ctx, c, ceph.TypeCluster, command, req, o)
	}
}

func (a *app) newCephStatus() *cobra.Command {
	cmd := &cobra.Command{Use: "status", Short: "Show Ceph's health, daemons and capacity, as it sees them now", Args: arguments(0, 0)}
	return a.connected(cmd, func(ctx context.Context, c *client.Client, _ []string) error {
		s, err := client.QueryDriver[ceph.Status](ctx, c, ceph.TypeCluster, ceph.QueryStatus, "")
		if err != nil {
			return err
		}
		return a.print(s, func(t *table) { drawCephStatus(t, s) })
	})
}

func drawCephStatus(t *table, s ceph.Status) {
	list := func(names []string) string { return cmp.Or(strings.Join(names, ", "), "none") }
	t.row("health", s.Health)
	for _, check := range s.Checks {
		t.row(" ", check.Code+": "+check.Message)
	}
	t.row("cluster", s.FSID)
	t.row("monitors", fmt.Sprintf("%d of %d in quorum: %s", len(s.Quorum), len(s.Monitors), list(s.Quorum)))
	t.row("managers", fmt.Sprintf("%s active; standing by: %s", cmp.Or(s.Manager, "none"), list(s.Standbys)))
	t.row("OSDs", fmt.Sprintf("%d, with %d up and %d in", s.OSDs, s.OSDsUp, s.OSDsIn))
	t.row("file systems", list(s.FileSystems))
	var groups []string
	for _, state := range slices.Sorted(maps.Keys(s.PGs)) {
		groups = append(groups, fmt.Sprint(s.PGs[state], " ", state))
	}
	t.row("pools", fmt.Sprintf("%d; placement groups: %s", s.Pools, list(groups)))
	t.row("used", size(float64(s.Used))+" of "+size(float64(s.Total)))
	if len(s.Racks) > 0 {
		t.row()
		t.row("RACK", "OSDS", "UP", "USED", "SIZE")
	}
	for _, rack := range s.Racks {
		t.row(rack.Name, rack.OSDs, rack.OSDsUp, size(float64(rack.Used)), size(float64(rack.Total)))
	}
}

func (a *app) newCephExec() *cobra.Command {
	cmd := &cobra.Command{
		Use: "exec -- ARGS...", Short: "Run the ceph command as the cluster's administrator", Args: arguments(1, math.MaxInt),
		Long: `Run the ceph command on one of the cluster's hosts, as its administrator. It has no input, and
150 seconds. The audit log has its first two words. The exit code is 1 if it fails.`,
		Example: "  orchctl ceph exec -- osd tree",
	}
	return a.connected(cmd, func(ctx context.Context, c *client.Client, args []string) error {
		answer, err := client.CommandDriver(ctx, c, ceph.TypeCluster, ceph.CommandExec, ceph.Exec{Args: args}, client.ChangeOptions{})
		if err != nil {
			return err
		}
		out := answer.Output
		if out == nil {
			return errors.New("the server's answer has no output")
		}
		err = a.printOutput(out, out.Stdout, out.Stderr)
		if err == nil && out.Status != 0 {
			err = fmt.Errorf("ceph exited with status %d", out.Status)
		}
		return err
	})
}

// forScreen keeps a host's output from acting on a terminal, and leaves it as it is for a program.
func (a *app) forScreen(text string) string {
	if file, isFile := a.Stdout.(*os.File); isFile && term.IsTerminal(int(file.Fd())) {
		return printableLines(text)
	}
	return text
}
