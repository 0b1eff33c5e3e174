package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/client"
)

// defaultTimeout outlasts an MDS's deadline, so that the cause is shown rather than a timeout.
const defaultTimeout = 20 * time.Minute

// change is a command that may change daemons.
type change struct {
	// send makes the write.
	send func(ctx context.Context, c *client.Client, args []string, o client.ChangeOptions) (apiv1.Change, error)
	// goal says when it has happened. By default, when its services have.
	goal goal
	// report prints the result. By default, the state of its services.
	report func(ctx context.Context, c *client.Client, out outcome) error
}

// outcome is the result of a change.
type outcome struct {
	Changed  bool                  `json:"changed"`
	Subject  string                `json:"subject"`
	Plan     apiv1.Plan            `json:"plan"`
	Services []apiv1.ServiceDetail `json:"services"`
	detached bool
}

type changeFlags struct {
	client.ChangeOptions
	detach  bool
	timeout time.Duration
}

// changing gives a command the flags and the steps that all changes share: plan, ask, write, wait and report.
func (a *app) changing(cmd *cobra.Command, ch change) *cobra.Command {
	var f changeFlags
	flags := cmd.Flags()
	flags.BoolVar(&f.DryRun, "dry-run", false, "show the plan and change nothing")
	flags.BoolVarP(&f.Yes, "yes", "y", false, "do not ask before removing daemons")
	flags.BoolVar(&f.AcceptDowntime, "accept-downtime", false, "stop daemons even if the gate would refuse; this is recorded")
	flags.BoolVar(&f.detach, "detach", false, "return once the change is accepted")
	flags.DurationVar(&f.timeout, "timeout", defaultTimeout, "how long to wait once it is accepted; 0 for no limit")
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
		if f.DryRun {
			return a.printPlan(accepted.Plan)
		}
		for _, warning := range accepted.Plan.Warnings {
			a.notef("warning: %s", warning)
		}
		out := outcome{Changed: accepted.Changed, Subject: accepted.Subject, Plan: accepted.Plan, Services: []apiv1.ServiceDetail{}, detached: f.detach}
		if !f.detach {
			out.Services, err = a.await(ctx, c, accepted, ch.goal, f.timeout)
		}
		if ctx.Err() != nil || errors.Is(err, client.ErrNoServer) {
			return err
		}
		return errors.Join(err, ch.report(ctx, c, out))
	})
}

// confirmed sends the write, and once more with a yes if the server asks and a person gives one.
func (a *app) confirmed(ctx context.Context, o client.ChangeOptions, send func(client.ChangeOptions) (apiv1.Change, error)) (apiv1.Change, error) {
	accepted, err := send(o)
	switch status := client.StatusOf(err); {
	case status == http.StatusConflict:
		return accepted, fmt.Errorf("%w\n  nothing was changed; --accept-downtime overrides this", err)
	case status != http.StatusPreconditionRequired:
		return accepted, err
	case !a.Terminal:
		return accepted, usage(fmt.Errorf("%w; add --yes to go ahead", err))
	}
	fmt.Fprintf(a.Stderr, "%s. Go ahead? [y/N] ", printable(err.Error()))
	answer := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(a.Stdin).ReadString('\n') // no answer is a no
		answer <- strings.ToLower(strings.TrimSpace(line))
	}()
	select {
	case text := <-answer:
		o.Yes = slices.Contains([]string{"y", "yes"}, text)
	case <-ctx.Done():
	}
	if !o.Yes {
		return accepted, usage(errors.New("nothing was changed"))
	}
	return send(o)
}

func (a *app) printPlan(plan apiv1.Plan) error {
	return a.print(plan, func(t *table) {
		if len(plan.Steps) == 0 {
			t.row("no daemon would be added or removed")
		} else {
			t.row("ACTION", "DAEMON", "HOST", "REASON")
		}
		for _, step := range plan.Steps {
			t.row(step.Action, step.Daemon, step.Host, step.Reason)
		}
		for _, pending := range plan.Pending {
			t.row(fmt.Sprintf("%s: %d pending: %s", pending.Service, pending.Count, pending.Reasons[0]))
		}
		for _, warning := range plan.Warnings {
			t.row("warning: " + warning)
		}
	})
}

func (a *app) reportServices(_ context.Context, _ *client.Client, out outcome) error {
	return a.print(out, func(t *table) {
		for _, svc := range out.Services {
			t.row(fmt.Sprintf("%s: %s, %d of %d ready", svc.Name, svc.State, svc.Ready, svc.Wanted))
		}
		switch {
		case out.detached:
			t.row(out.Subject + ": accepted")
		case len(out.Services) == 0:
			t.row(out.Subject + ": removed")
		}
	})
}
