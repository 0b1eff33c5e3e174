package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/client"
	"github.com/orchd/orchd/internal/words"
)

func (a *app) newStatus() *cobra.Command {
	cmd := &cobra.Command{
		Use: "status [SERVICE]", Short: "Sum up the fleet or one service, and list what is wrong", Args: arguments(0, 1),
		Long: `Sum up servers, hosts and services, and list what is wrong, causes first. For one service, show its
daemons, its latest events and the problems that concern it.`,
	}
	check := cmd.Flags().Bool("check", false, "exit 3 if there is a problem")
	return a.connected(cmd, func(ctx context.Context, c *client.Client, args []string) error {
		s, err := c.Status(ctx)
		if err != nil {
			return err
		}
		problems := s.Problems
		if len(args) > 0 {
			problems, err = a.showServiceStatus(ctx, c, args[0], problems)
		} else {
			err = a.print(s, func(t *table) { drawStatus(t, s) })
		}
		if err != nil || !*check || len(problems) == 0 {
			return err
		}
		return notReached(errors.New("the status has " + words.Count(len(problems), "problem")))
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
	drawProblems(t, s.Problems)
	for _, warning := range s.Warnings {
		t.row("warning: " + warning)
	}
}

// shownAffected is how many daemons are listed below a host's problem, unless the table is wide.
const shownAffected = 10

func drawProblems(t *table, problems []apiv1.Problem) {
	if len(problems) == 0 {
		t.row("no problems")
		return
	}
	t.row("PROBLEM", "FOR", "CAUSE")
	for _, p := range problems {
		t.row(p.Subject, age(p.Since), p.Message)
		t.row(" ", " ", "next: "+p.Next)
		drawAffected(t, p.Affected)
	}
}

// drawAffected gives a line of its own only to a daemon about which something can be done.
func drawAffected(t *table, affected []apiv1.Affected) {
	shown := shownAffected
	if t.wide {
		shown = len(affected)
	}
	var others []string
	for i, a := range affected {
		if a.Next != "" && i < shown {
			t.row(" ", " ", "affects "+a.Daemon+": "+a.Next)
		} else {
			others = append(others, a.Daemon)
		}
	}
	if len(others) > 0 {
		t.row(" ", " ", "affects "+words.Abridge(others, shown))
	}
}

// serviceStatus is the result of status for one service.
type serviceStatus struct {
	apiv1.ServiceDetail
	Problems []apiv1.Problem `json:"problems"`
}

// showServiceStatus returns the problems that concern the service.
func (a *app) showServiceStatus(ctx context.Context, c *client.Client, name string, all []apiv1.Problem) ([]apiv1.Problem, error) {
	svc, err := c.Service(ctx, name, 0)
	if err != nil {
		return nil, err
	}
	events, err := c.Events(ctx, client.EventFilter{Service: name})
	if err != nil {
		return nil, err
	}
	problems := problemsOf(name, all)
	return problems, a.print(serviceStatus{svc, problems}, func(t *table) {
		t.row(headline(svc))
		t.row()
		drawDaemons(t, svc.Daemons)
		drawLatestEvents(t, events)
		t.row()
		drawProblems(t, problems)
		for _, warning := range svc.Warnings {
			t.row("warning: " + warning)
		}
	})
}

// problemsOf keeps the service's own problems, those of its hosts, and those that hold up every service.
func problemsOf(service string, all []apiv1.Problem) []apiv1.Problem {
	subjects := []string{"cluster", "fleet", service, "service " + service, "job " + service}
	own := []apiv1.Problem{}
	for _, p := range all {
		p.Affected = slices.DeleteFunc(p.Affected, func(a apiv1.Affected) bool { return a.Service != service })
		if len(p.Affected) > 0 || slices.Contains(subjects, p.Subject) {
			own = append(own, p)
		}
	}
	return own
}
