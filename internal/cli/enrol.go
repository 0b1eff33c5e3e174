package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/client"
	"github.com/orchd/orchd/internal/inventory/importer"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/sshconfig"
	"github.com/orchd/orchd/internal/words"
)

// progressEvery spaces out the lines that say how many hosts have been checked.
const progressEvery = time.Second

// enrolment is one run over many hosts, of which some may fail.
type enrolment struct {
	*logins
	request apiv1.Enrolment
	// positions says where in a file each host is.
	positions map[string]string
	// rejected are the hosts that were never sent, and checks the server's word on the others.
	rejected, checks []apiv1.HostCheck
}

func (e *enrolment) add(files *sshconfig.Files, name string, edit apiv1.HostEdit) {
	if err := e.complete(files, name, &edit); err != nil {
		e.reject(name, err.Error())
	} else {
		e.request.Hosts = append(e.request.Hosts, apiv1.NamedHost{Name: name, Edit: edit})
	}
}

func (e *enrolment) reject(name, problem string) {
	e.rejected = append(e.rejected, apiv1.HostCheck{Name: name, Problem: problem, Warnings: []string{}})
}

func (e *enrolment) send(ctx context.Context, c *client.Client, o client.ChangeOptions) (apiv1.Change, error) {
	if e.request.Trust = e.trust; len(e.request.Hosts) == 0 {
		return apiv1.Change{Plan: apiv1.NewPlan()}, nil
	}
	report, err := c.EnrolHosts(ctx, e.request, o, e.countChecks(len(e.request.Hosts)))
	e.checks = report.Hosts
	if o.DryRun && err == nil {
		for _, check := range e.all() {
			if !check.OK {
				e.notef("%s: %s", check.Name, check.Problem)
			}
		}
	}
	return report.Change, err
}

func (e *enrolment) all() []apiv1.HostCheck {
	all := append(append([]apiv1.HostCheck{}, e.checks...), e.rejected...)
	for i, check := range all {
		if position := e.positions[check.Name]; !check.OK && position != "" {
			all[i].Problem += " (" + position + ")"
		}
	}
	return all
}

func (e *enrolment) report(context.Context, *client.Client, outcome) error {
	return e.printChecks(e.all(), "enrolled")
}

func (e *enrolment) shortfall() error {
	all := e.all()
	if bad := len(all) - countOK(all); bad > 0 {
		return fmt.Errorf("%d of %d hosts failed; mend them and run this again", bad, len(all))
	}
	return nil
}

func countOK(checks []apiv1.HostCheck) (good int) {
	for _, check := range checks {
		if check.OK {
			good++
		}
	}
	return good
}

// countChecks returns a function that shows how far the checks have come. A retry may report a host again.
func (a *app) countChecks(total int) func(apiv1.HostCheck) {
	var shown time.Time
	failed := map[string]bool{}
	a.showLive(meter(0, total, "checking "+words.Count(total, "host")))
	return func(check apiv1.HostCheck) {
		failed[check.Name] = !check.OK
		bad := len(slices.DeleteFunc(slices.Collect(maps.Values(failed)), func(failed bool) bool { return !failed }))
		text := fmt.Sprintf("checked %d of %d hosts, %d failed", len(failed), total, bad)
		if len(failed) < total && (a.showLive(meter(len(failed), total, text)) || time.Since(shown) < progressEvery) {
			return
		}
		shown = time.Now()
		a.endLive()
		a.notef("%s", text)
	}
}

// printChecks has the good hosts first, so that the bad ones are what stays on the screen.
func (a *app) printChecks(checks []apiv1.HostCheck, good string) error {
	return a.print(checks, func(t *table) {
		for _, check := range checks {
			if check.OK {
				t.row(check.Name, good, "host key "+check.Fingerprint)
			}
		}
		for _, check := range checks {
			for _, warning := range check.Warnings {
				t.row(check.Name, "warning", warning)
			}
		}
		for _, check := range checks {
			if !check.OK {
				t.row(check.Name, "FAILED", check.Problem)
			}
		}
	})
}

func (a *app) newHostAdd() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "add NAME [ADDR]",
		Short: "Check a host, pin its key and enrol it",
		Long: `Check a host, pin its key and enrol it. What is not given comes from your ssh config and
known_hosts. A key that is in neither is trusted, and its fingerprint is printed. For a
host that is enrolled already, it repeats the check and changes only what is given.
NAME and ADDR may hold ranges, which are paired in order.`,
		Example: `  orchctl host add h1 192.0.2.11 --rack r1 --label mds
  orchctl host add 'node[01:20]' --user ops --jump bastion.example.com`,
		Args: arguments(1, 2),
	}
	described, many := labelledHostFlags(cmd), &enrolment{logins: a.loginFlags(cmd), request: apiv1.Enrolment{Recheck: true}}
	var ranged bool
	return a.changing(cmd, change{
		shortfall: many.shortfall,
		report: func(ctx context.Context, c *client.Client, out outcome) error {
			if ranged {
				return many.report(ctx, c, out)
			}
			return a.reportHost(ctx, c, out)
		},
		send: func(ctx context.Context, c *client.Client, args []string, o client.ChangeOptions) (_ apiv1.Change, err error) {
			edit := described()
			if ranged = strings.Contains(args[0], "["); ranged {
				if many.files == nil {
					err = many.addRange(ctx, c, args, edit)
				}
				if err != nil {
					return apiv1.Change{}, err
				}
				return many.send(ctx, c, o)
			}
			edit.Addr = unlessZero(append(args, "")[1])
			if err := many.forHost(ctx, c, args[0], &edit); err != nil {
				return apiv1.Change{}, err
			}
			return c.AddHost(ctx, args[0], edit, o)
		},
	})
}

func (e *enrolment) addRange(ctx context.Context, c *client.Client, args []string, edit apiv1.HostEdit) error {
	names, err := importer.Expand(args[0])
	addrs := make([]string, len(names))
	if err == nil && len(args) > 1 {
		addrs, err = importer.Expand(args[1])
	}
	switch {
	case err != nil:
		return usage(err)
	case len(addrs) != len(names):
		return usage(fmt.Errorf("%s is %d names, and %s is %d addresses", args[0], len(names), args[1], len(addrs)))
	}
	if err := e.load(ctx, c); err != nil {
		return err
	}
	for i, name := range names {
		edit.Addr = unlessZero(addrs[i])
		e.add(e.files, name, edit)
	}
	return nil
}

func (a *app) newHostCheck() *cobra.Command {
	cmd := &cobra.Command{
		Use: "check [HOST...]", Short: "Log in to these hosts, or all, and check them again", Args: arguments(0, math.MaxInt),
		Long: `Log in to these hosts, or all, and check the key, sudo, the supervisor, disk space, the clock,
and that no machine has two names. It changes nothing, and exits 1 if it finds anything.`,
	}
	return a.connected(cmd, func(ctx context.Context, c *client.Client, names []string) error {
		total := len(spec.SortedSet(names))
		if total == 0 {
			hosts, err := c.Hosts(ctx)
			if total = len(hosts); err != nil {
				return err
			}
		}
		report, err := c.CheckHosts(ctx, names, a.countChecks(total))
		if err != nil {
			return err
		}
		if bad := slices.DeleteFunc(slices.Clone(report.Hosts), func(h apiv1.HostCheck) bool { return h.OK && len(h.Warnings) == 0 }); len(bad) > 0 {
			err = fmt.Errorf("%d of %d hosts need attention", len(bad), len(report.Hosts))
		}
		return errors.Join(err, a.printChecks(report.Hosts, "usable"))
	})
}
