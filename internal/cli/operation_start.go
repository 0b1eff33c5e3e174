package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"net/http"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/client"
	"github.com/orchd/orchd/internal/services/ceph"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/words"
)

const rebootHelp = `Take hosts through maintenance, a command and a reboot: rack by rack, with as many of a rack at once as the gate
allows, and the first host alone. It is an operation, which goes on without this command, and stops at the first
host that fails. A host with --no-sudo is never rebooted.`

func (a *app) newHostReboot() *cobra.Command {
	cmd := &cobra.Command{
		Use: "reboot HOST...", Short: "Patch and reboot hosts, rack by rack", Long: rebootHelp,
		Example: "  orchctl host reboot --all --run 'apt-get -y upgrade' --if-required",
	}
	var selection apiv1.HostSelection
	selected := selectionFlags(cmd)
	cmd.Args = func(_ *cobra.Command, args []string) (err error) {
		selection, err = selected(args)
		return err
	}
	return a.rebooting(cmd, func([]string) apiv1.HostSelection { return selection })
}

func (a *app) newRackReboot() *cobra.Command {
	cmd := &cobra.Command{Use: "reboot RACK...", Short: "Patch and reboot the hosts of racks, one rack after another", Long: rebootHelp, Args: arguments(1, math.MaxInt)}
	return a.rebooting(cmd, func(racks []string) apiv1.HostSelection { return apiv1.HostSelection{Racks: racks} })
}

func (a *app) rebooting(cmd *cobra.Command, selection func(args []string) apiv1.HostSelection) *cobra.Command {
	ifRequired := cmd.Flags().Bool("if-required", false, "reboot only where the system asks for it")
	window := cmd.Flags().String("window", "", `begin no host outside these hours, such as "Sat 02:00-06:00"; UTC unless a time zone follows`)
	return a.starting(cmd, func(ctx context.Context, c *client.Client, args []string, req apiv1.OperationRequest, o client.ChangeOptions) (apiv1.OperationPlan, error) {
		if cmd.Flags().Changed("window") && strings.TrimSpace(*window) == "" {
			return apiv1.OperationPlan{}, usage(errors.New("--window is empty"))
		}
		return c.Reboot(ctx, apiv1.Reboot{HostSelection: selection(args), OperationRequest: req, IfRequired: *ifRequired, Window: *window}, o)
	})
}

func (a *app) newCephUpgrade() *cobra.Command {
	cmd := &cobra.Command{
		Use: "upgrade --run COMMAND", Short: "Upgrade the cluster, in Ceph's order", Args: arguments(0, 0),
		Long: `Upgrade the cluster: monitors, managers, OSDs rack by rack, metadata servers, and gateways. The command brings a
host's packages up to date. orchd restarts the daemons through the gate, and checks the version of each. It refuses
a cluster that is not healthy, a downgrade, and a jump of more than two releases.`,
		Example: "  orchctl ceph upgrade --run ./next-release.sh --to 18",
	}
	to := cmd.Flags().String("to", "", "the version that the command installs, such as 18 or 18.2.7, so that it is checked before any host is touched")
	return a.starting(cmd, func(ctx context.Context, c *client.Client, _ []string, req apiv1.OperationRequest, o client.ChangeOptions) (apiv1.OperationPlan, error) {
		return c.Upgrade(ctx, apiv1.Upgrade{OperationRequest: req, Driver: ceph.TypeCluster, Version: *to}, o)
	})
}

type starter func(ctx context.Context, c *client.Client, args []string, req apiv1.OperationRequest, o client.ChangeOptions) (apiv1.OperationPlan, error)

// starting gives a command the flags and the steps that all operations share: plan, begin and follow.
func (a *app) starting(cmd *cobra.Command, start starter) *cobra.Command {
	flags := cmd.Flags()
	command := flags.String("run", "", "a line of shell that each host runs as root; ./FILE sends that script, if it is here")
	parallel := flags.Int("parallel", 0, "the most in a wave (default: as many of a rack as the gate allows)")
	runTimeout := flags.Duration("run-timeout", time.Hour, "stop at a host whose command takes longer; the command is left running")
	bootTimeout := flags.Duration("boot-timeout", 15*time.Minute, "stop at a host that is away for longer")
	f := operationFlags(cmd)
	flags.BoolVar(&f.AcceptDowntime, "accept-downtime", false, "skip the gate for the services that it would never let go, and only for those; this is recorded")
	return a.connected(cmd, func(ctx context.Context, c *client.Client, args []string) (err error) {
		req := apiv1.OperationRequest{Command: *command, Parallel: *parallel, RunTimeout: spec.Duration(*runTimeout), BootTimeout: spec.Duration(*bootTimeout)}
		switch {
		case flags.Changed("run") && strings.TrimSpace(*command) == "":
			return usage(errors.New("--run is empty"))
		case *runTimeout <= 0 || *bootTimeout <= 0:
			return usage(errors.New("--run-timeout and --boot-timeout have to be above 0"))
		}
		if req.Script, err = a.localScript(*command); err != nil {
			return usage(err)
		}
		plan, err := a.confirmedStart(ctx, f.ChangeOptions, func(o client.ChangeOptions) (apiv1.OperationPlan, error) { return start(ctx, c, args, req, o) })
		switch {
		case client.StatusOf(err) == http.StatusConflict:
			return fmt.Errorf("%w\n  nothing was changed", err)
		case err != nil:
			return err
		case f.DryRun:
			return a.print(plan, func(t *table) { drawWaves(t, plan) })
		}
		for _, warning := range plan.Warnings {
			a.notef("warning: %s", warning)
		}
		for _, blocker := range plan.Blockers {
			a.notef("warning: %s", describeBlocker(blocker))
		}
		a.notef("operation %d has begun", plan.ID)
		return a.followOperation(ctx, c, plan.ID, *f, spec.OperationSucceeded)
	})
}

// confirmedStart first shows the waves to a person at a terminal, and asks. A script has said all that it wants by its command.
func (a *app) confirmedStart(ctx context.Context, o client.ChangeOptions, start func(client.ChangeOptions) (apiv1.OperationPlan, error)) (apiv1.OperationPlan, error) {
	if !a.Terminal || o.Yes || o.DryRun {
		return start(o)
	}
	plan, err := start(client.ChangeOptions{DryRun: true, AcceptDowntime: o.AcceptDowntime})
	if err != nil {
		return plan, err
	}
	t := newTable(a.Stderr, a.screenOf(a.Stderr))
	drawWaves(t, plan)
	if err := t.out.Flush(); err != nil {
		return plan, err
	}
	if slices.ContainsFunc(plan.Blockers, func(b apiv1.Blocker) bool { return b.Lasting }) {
		return plan, notReached(errors.New("it is blocked, and nothing was changed; where that is the gate, --accept-downtime overrides it"))
	}
	if err := a.askToGoAhead(ctx, "this would begin "+words.Count(len(plan.Waves), "wave")); err != nil {
		return plan, err
	}
	return start(o)
}

// localPath is a command that is nothing but the relative path of a file.
var localPath = regexp.MustCompile(`^\.\.?/[^\s;&|<>$'"` + "`" + `]+$`)

// localScript returns the text of the file that the command names, or "" if it is for the hosts to find.
func (a *app) localScript(command string) (string, error) {
	if !localPath.MatchString(command) {
		a.warnOfCommand(command)
		return "", nil
	}
	script, err := readText(command, "put it on the hosts, and give its absolute path")
	switch {
	case errors.Is(err, fs.ErrNotExist):
		a.notef("%s is not here, so each host looks for it in root's home", command)
		return "", nil
	case err != nil:
		return "", err
	case strings.TrimSpace(script) == "":
		return "", fmt.Errorf("%s is empty", command)
	}
	a.notef("%s is here, so that is what the hosts run", command)
	return script, nil
}

// ownReboot matches a line of shell in which some command restarts the system.
var ownReboot = regexp.MustCompile(`(^|[;&|(]\s*)(sudo\s+)?(reboot|shutdown|systemctl\s+reboot)($|[\s;&|)])`)

func (a *app) warnOfCommand(command string) {
	if ownReboot.MatchString(command) {
		a.notef("warning: a command that reboots leaves no exit status, and stops the operation; leave the reboot to orchd")
	}
	program, _, _ := strings.Cut(command, " ")
	if info, err := os.Stat(program); err == nil && info.Mode().IsRegular() && !path.IsAbs(program) {
		a.notef("warning: %s is here, but the hosts look for their own; only --run ./FILE, with no arguments, sends a script", program)
	}
}

func drawWaves(t *table, plan apiv1.OperationPlan) {
	t.row("WAVE", "GROUP", "ACTION", "ON")
	for i, wave := range plan.Waves {
		on := strings.Join(wave.Subjects, ", ")
		if wave.Server != "" {
			on += " (with orchd server " + wave.Server + ")"
		}
		t.row(i+1, wave.Group, wave.Action, on)
	}
	for _, blocker := range plan.Blockers {
		t.text(describeBlocker(blocker))
	}
	for _, warning := range plan.Warnings {
		t.text("warning: " + warning)
	}
}

func describeBlocker(blocker apiv1.Blocker) string {
	what := "it"
	if blocker.Wave > 0 {
		what = fmt.Sprint("wave ", blocker.Wave)
	}
	if blocker.Lasting {
		return what + " is blocked, so it would be refused: " + blocker.Reason
	}
	return what + " is blocked for now, and would wait: " + blocker.Reason
}
