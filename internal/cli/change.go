package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/client"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/words"
)

// defaultTimeout outlasts an MDS's deadline, so that the cause is shown rather than a timeout.
const defaultTimeout = 20 * time.Minute

// change is a command that may change daemons.
type change struct {
	// send makes the write.
	send sender
	// flags are those that it has beyond the usual.
	flags []optionFlag
	// done is said of the subject if no service is concerned, or with plain set, in any case. By default, "removed".
	done  string
	plain bool
	// goal says when it has happened. By default, when its services have.
	goal goal
	// verify, if there is one, has the last word once the goal is reached in each service.
	verify func(ctx context.Context, c *client.Client, accepted apiv1.Change) error
	// settle comes last, and may wait until the command has timed out.
	settle func(ctx context.Context, c *client.Client, timedOut func() bool) error
	// report prints the result. By default, the state of its services.
	report func(ctx context.Context, c *client.Client, out outcome) error
	// shortfall, if there is one, says what part of an accepted change was left out.
	shortfall func() error
}

type sender func(ctx context.Context, c *client.Client, args []string, o client.ChangeOptions) (apiv1.Change, error)

type optionFlag func(*pflag.FlagSet, *client.ChangeOptions)

func purgeFlag(flags *pflag.FlagSet, o *client.ChangeOptions) {
	flags.BoolVar(&o.Purge, "purge", false, "delete the data too")
}

func skipHooksFlag(flags *pflag.FlagSet, o *client.ChangeOptions) {
	flags.BoolVar(&o.SkipHooks, "skip-hooks", false, "do not run before_remove; you see to that")
}

func fencedFlag(flags *pflag.FlagSet, o *client.ChangeOptions) {
	flags.BoolVar(&o.HostIsFenced, "host-is-fenced", false, "you have made sure that nothing runs on the unreachable host")
}

// outcome is the result of a change.
type outcome struct {
	Changed  bool                  `json:"changed"`
	Subject  string                `json:"subject"`
	Plan     apiv1.Plan            `json:"plan"`
	Services []apiv1.ServiceDetail `json:"services"`
	// summary is the last line for people, if there is one.
	summary string
}

type changeFlags struct {
	client.ChangeOptions
	detach  bool
	timeout time.Duration
}

// defineCommon defines the flags that mean the same for a change and for an operation.
func (f *changeFlags) defineCommon(flags *pflag.FlagSet) {
	flags.BoolVar(&f.DryRun, "dry-run", false, "show the plan and change nothing")
	flags.BoolVarP(&f.Yes, "yes", "y", false, "do not ask first")
	flags.BoolVar(&f.detach, "detach", false, "return once the change is accepted")
}

// changing gives a command the flags and the steps that all changes share: plan, ask, write, wait and report.
func (a *app) changing(cmd *cobra.Command, ch change) *cobra.Command {
	var f changeFlags
	flags := cmd.Flags()
	f.defineCommon(flags)
	flags.BoolVar(&f.AcceptDowntime, "accept-downtime", false, "stop daemons even if the gate would refuse; this is recorded")
	flags.DurationVar(&f.timeout, "timeout", defaultTimeout, "how long to wait once it is accepted; 0 for no limit")
	for _, define := range ch.flags {
		define(flags, &f.ChangeOptions)
	}
	if ch.goal == nil {
		ch.goal = serviceSettles
	}
	if ch.report == nil {
		ch.report = a.reportServices
	}
	return a.connected(cmd, func(ctx context.Context, c *client.Client, args []string) error {
		if f.timeout < 0 {
			return usage(fmt.Errorf("--timeout %v is negative", f.timeout))
		}
		accepted, err := a.confirmed(ctx, f.ChangeOptions, func(o client.ChangeOptions) (apiv1.Change, error) { return ch.send(ctx, c, args, o) })
		if err != nil {
			return err
		}
		var leftOut error
		if ch.shortfall != nil {
			leftOut = ch.shortfall()
		}
		if f.DryRun {
			return errors.Join(leftOut, a.printPlan(accepted.Plan))
		}
		for _, warning := range accepted.Plan.Warnings {
			a.notef("warning: %s", warning)
		}
		out := outcome{Changed: accepted.Changed, Subject: accepted.Subject, Plan: accepted.Plan, Services: []apiv1.ServiceDetail{}}
		if !f.detach {
			began := time.Now()
			timedOut := func() bool { return f.timeout > 0 && time.Since(began) > f.timeout }
			out.Services, err = a.await(ctx, c, accepted, ch.goal, f.timeout)
			if err == nil && ch.verify != nil {
				err = ch.verify(ctx, c, accepted)
			}
			if err == nil && ch.settle != nil {
				err = ch.settle(ctx, c, timedOut)
			}
		}
		if ctx.Err() != nil || errors.Is(err, client.ErrNoServer) {
			return err
		}
		switch {
		case f.detach:
			out.summary = out.Subject + ": accepted"
		case err == nil && (ch.plain || len(out.Services) == 0):
			out.summary = out.Subject + ": " + cmp.Or(ch.done, "removed")
		}
		if leftOut != nil {
			err = &exitError{errors.Join(leftOut, err), exitFailed}
		}
		return errors.Join(err, ch.report(ctx, c, out))
	})
}

// confirmed sends the write, and again with a yes if the server asks and a person gives one. That answers only the questions which were shown.
func (a *app) confirmed(ctx context.Context, o client.ChangeOptions, send func(client.ChangeOptions) (apiv1.Change, error)) (apiv1.Change, error) {
	accepted, err := send(o)
	switch status := client.StatusOf(err); {
	case status == http.StatusConflict:
		return accepted, fmt.Errorf("%w\n  nothing was changed", err)
	case status != http.StatusPreconditionRequired:
		return accepted, err
	case !a.Terminal:
		return accepted, usage(fmt.Errorf("%w; add --yes to go ahead", err))
	}
	if err := a.askToGoAhead(ctx, err.Error()); err != nil {
		return accepted, err
	}
	o.Yes, o.Confirms = true, err.Error()
	return a.confirmed(ctx, o, send)
}

// askToGoAhead returns nil only for a yes at the terminal.
func (a *app) askToGoAhead(ctx context.Context, question string) error {
	a.endLive()
	fmt.Fprintf(a.Stderr, "%s. Go ahead? [y/N] ", printableLines(question))
	answer := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(a.Stdin).ReadString('\n') // no answer is a no
		answer <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case text := <-answer:
		if slices.Contains([]string{"y", "yes"}, text) {
			return nil
		}
	case <-ctx.Done():
	}
	return usage(errors.New("nothing was changed"))
}

func (a *app) printPlan(plan apiv1.Plan) error {
	return a.print(plan, func(t *table) {
		t.text(strings.Join(plan.Diff, "\n"))
		if len(plan.Steps) == 0 {
			t.row("no daemon would be added, restarted or removed")
		} else {
			t.row("ACTION", "DAEMON", "HOST", "REASON")
		}
		for _, step := range plan.Steps {
			t.row(step.Action, step.Daemon, step.Host, step.Reason)
		}
		t.text(strings.Join(plan.Notes, "\n"))
		for _, r := range plan.Requires {
			t.row(fmt.Sprintf("%s requires on %s: %s", r.Service, words.Abridge(r.Hosts, 10), describeRequirement(r)))
		}
		for _, pending := range plan.Pending {
			t.row(fmt.Sprintf("%s: %d pending: %s", pending.Service, pending.Count, pending.Reasons[0]))
			t.row("  could help: " + strings.Join(pending.Fixes, "; "))
		}
		for _, warning := range plan.Warnings {
			t.row("warning: " + warning)
		}
	})
}

func describeRequirement(r apiv1.Requirement) string {
	var parts []string
	add := func(kind string, names []string) {
		if len(names) > 0 {
			parts = append(parts, kind+" "+strings.Join(names, ", "))
		}
	}
	if slices.Equal(r.Packages.Apt, r.Packages.Dnf) {
		add("packages", r.Packages.Apt)
	} else {
		add("apt packages", r.Packages.Apt)
		add("dnf packages", r.Packages.Dnf)
	}
	add("users", r.Users)
	for _, name := range r.Sysctls.Names() {
		parts = append(parts, "sysctl "+name+" = "+r.Sysctls[name])
	}
	return strings.Join(parts, "; ")
}

func (a *app) reportServices(_ context.Context, _ *client.Client, out outcome) error {
	return a.print(out, func(t *table) {
		for _, svc := range out.Services {
			line := fmt.Sprintf("%s: %s", svc.Name, svc.State)
			switch {
			case svc.Job && svc.State == spec.ServiceRunning && len(svc.Daemons) > 0:
				line = fmt.Sprintf("%s: %s", svc.Name, describeJobDaemons(svc.Daemons))
			case svc.PlacedBy != apiv1.PlacedByNobody:
				line += fmt.Sprintf(", %d of %d ready", svc.Ready, svc.Wanted)
			}
			t.row(line)
		}
		t.text(out.summary)
	})
}
