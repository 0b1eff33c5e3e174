package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/client"
	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/inventory/importer"
)

// hostImport is one run of host import.
type hostImport struct {
	enrolment
	options  importer.Options
	defaults func() apiv1.HostEdit
}

func (a *app) newHostImport() *cobra.Command {
	cmd := &cobra.Command{
		Use: "import FILE|-", Short: "Check and enrol the hosts of an Ansible inventory, a CSV file, specs or a list", Args: arguments(1, 1),
		Long: `Check and enrol the hosts of an Ansible inventory, a CSV file, host specs or a list of names.
The good ones are enrolled, and each bad one is listed with its fix. Running it again
changes what the file has changed, and removes no host or label. Flags, and then your
ssh config, fill in what the file does not say.`,
		Example: `  orchctl host import inventory.ini --print
  orchctl host import inventory.ini --user ops --rack-from location
  ansible-inventory --list | orchctl host import -`,
	}
	run := &hostImport{enrolment: enrolment{logins: a.loginFlags(cmd), positions: map[string]string{}}, defaults: labelledHostFlags(cmd)}
	cmd.Flags().StringVar(&run.options.RackFrom, "rack-from", "", "the variable or column that has the rack")
	printOnly := cmd.Flags().Bool("print", false, "show the hosts, and contact nothing")
	a.changing(cmd, change{
		report: run.report, shortfall: run.shortfall,
		send: func(ctx context.Context, c *client.Client, args []string, o client.ChangeOptions) (apiv1.Change, error) {
			if run.files == nil {
				if err := run.read(ctx, c, args[0]); err != nil {
					return apiv1.Change{}, err
				}
			}
			return run.send(ctx, c, o)
		},
	})
	enrol := cmd.RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if !*printOnly {
			return enrol(cmd, args)
		}
		a.parsed = true
		if err := run.read(cmd.Context(), nil, args[0]); err != nil {
			return err
		}
		return run.printHosts()
	}
	return cmd
}

func (r *hostImport) read(ctx context.Context, c *client.Client, file string) error {
	data, err := r.readInput(file, maxSpecFile)
	if err != nil {
		return usage(err)
	}
	found, err := importer.Read(file, data, r.options)
	if err != nil {
		return usage(err)
	}
	// The answer to a question cannot come from where the hosts did.
	r.Terminal = r.Terminal && file != "-"
	for _, warning := range found.Warnings {
		r.notef("warning: %s", warning)
	}
	if err := r.load(ctx, c); err != nil {
		return err
	}
	for _, problem := range found.Problems {
		r.reject(cmp.Or(problem.Host, "?"), problem.Message+" ("+problem.Position+")")
	}
	for _, entry := range found.Entries {
		if r.positions[entry.Host.Name] = entry.Position; entry.Host.Status != "" {
			r.notef("warning: %s: status is left out; orchctl apply sets it", entry.Position)
		}
		if !entry.Host.Capacity.IsZero() || !entry.Host.Reserved.IsZero() {
			r.notef("warning: %s: capacity and reserved are left out; orchctl apply sets them", entry.Position)
		}
		r.add(entry.Host.Name, editOf(entry.Host, r.defaults()))
	}
	return nil
}

// editOf puts what a file says of a host over the defaults.
func editOf(h inventory.Host, edit apiv1.HostEdit) apiv1.HostEdit {
	edit.Addr, edit.HostKey = unlessZero(h.Addr), cmp.Or(h.SSH.HostKey, edit.HostKey)
	edit.Rack, edit.Datacenter = cmp.Or(unlessZero(h.Rack), edit.Rack), cmp.Or(unlessZero(h.Datacenter), edit.Datacenter)
	edit.User, edit.Port = cmp.Or(unlessZero(h.SSH.User), edit.User), cmp.Or(unlessZero(h.SSH.Port), edit.Port)
	edit.Jump, edit.NoSudo = cmp.Or(unlessZero(h.SSH.Jump), edit.Jump), cmp.Or(unlessZero(h.SSH.NoSudo), edit.NoSudo)
	edit.Supervisor = cmp.Or(unlessZero(string(h.Supervisor)), edit.Supervisor)
	edit.Labels, edit.Taints = slices.Concat(edit.Labels, h.Labels.Strings()), slices.Clone(edit.Taints)
	for _, taint := range h.Taints {
		edit.Taints = append(edit.Taints, taint.String())
	}
	return edit
}

// printHosts shows them as a cluster with no hosts would enrol them.
func (r *hostImport) printHosts() error {
	hosts := []apiv1.Host{}
	for _, given := range r.request.Hosts {
		if h, err := given.Edit.Fields().Apply(inventory.NewHost(given.Name)); err != nil {
			r.reject(given.Name, err.Error())
		} else {
			hosts = append(hosts, apiv1.NewHost(h, apiv1.ReachUnknown))
		}
	}
	var problems []error
	for _, check := range r.all() {
		problems = append(problems, usage(fmt.Errorf("%s: %s", check.Name, check.Problem)))
	}
	return errors.Join(errors.Join(problems...), r.print(hosts, func(t *table) {
		t.row("NAME", "LOGIN", "JUMP", "RACK", "LABELS")
		for _, h := range hosts {
			t.row(h.Name, inventory.Hop{User: h.SSH.User, Addr: h.Addr, Port: h.SSH.Port}, h.SSH.Jump, rackOf(h), labelsOf(h))
		}
	}))
}
