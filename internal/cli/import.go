package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/client"
	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/inventory/importer"
	"github.com/orchd/orchd/internal/sshconfig"
)

// hostImport is one run of host import.
type hostImport struct {
	enrolment
	options  importer.Options
	defaults func() apiv1.HostEdit
	// sshConfigs has the files that an inventory has ssh read in place of the operator's, by path.
	sshConfigs map[string]*sshconfig.Files
}

func (a *app) newHostImport() *cobra.Command {
	cmd := &cobra.Command{
		Use: "import FILE|DIR|-", Short: "Check and enrol the hosts of an Ansible inventory, a CSV file, specs or a list", Args: arguments(1, 1),
		Long: `Check and enrol the hosts of an Ansible inventory or a folder of them, a CSV file, host specs
or a list of names. The good ones are enrolled, and each bad one is listed with its fix.
Running it again changes what the file has changed, and removes no host or label. What the
file does not say comes from flags, then Ansible's SSH arguments, then your ssh config.`,
		Example: `  orchctl host import inventory.ini --print
  orchctl host import inventory.ini --user ops --rack-from location
  ansible-inventory --list | orchctl host import -`,
	}
	run := &hostImport{enrolment: enrolment{logins: a.loginFlags(cmd), positions: map[string]string{}}, defaults: labelledHostFlags(cmd)}
	run.sshConfigs = map[string]*sshconfig.Files{}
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
	found, err := r.parse(file)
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
		if err := r.addEntry(entry); err != nil {
			r.reject(entry.Host.Name, err.Error())
		}
	}
	return nil
}

func (r *hostImport) parse(path string) (importer.Result, error) {
	r.options.Getenv = r.Getenv
	r.options.HasDefaultRack = r.defaults().Rack != nil
	read := func(path string) ([]byte, error) { return r.readInput(path, maxSpecFile) }
	if info, err := os.Stat(path); err == nil && info.IsDir() && path != "-" {
		return importer.ReadFolder(path, read, r.options)
	}
	data, err := read(path)
	if err != nil {
		return importer.Result{}, err
	}
	return importer.Read(path, data, r.options)
}

func (r *hostImport) addEntry(entry importer.Entry) (err error) {
	edit := editOf(entry.Host, r.defaults())
	fallback := entry.Fallback
	if fallback.UnknownWay != "" && edit.Jump == nil {
		return fmt.Errorf(`%s; give the jump host with --jump, or --jump "" if the servers reach the host directly`, fallback.UnknownWay)
	}
	edit.User = cmp.Or(edit.User, unlessZero(fallback.User))
	edit.Port = cmp.Or(edit.Port, unlessZero(fallback.Port))
	edit.Jump = cmp.Or(edit.Jump, unlessZero(fallback.Jump))
	files := r.files
	if fallback.SSHConfig != "" {
		files, err = cached(r.sshConfigs, fallback.SSHConfig, func() (*sshconfig.Files, error) {
			options := r.logins.options
			options.ConfigFile = fallback.SSHConfig
			return sshconfig.Load(options)
		})
	}
	if err == nil {
		r.add(files, entry.Host.Name, edit)
	}
	return err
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
	byPath := map[string]string{}
	for _, given := range r.request.Hosts {
		h, err := given.Edit.Fields().Apply(inventory.NewHost(given.Name))
		if err != nil {
			r.reject(given.Name, err.Error())
			continue
		}
		path := inventory.PathOf(h.Hops())
		if first := byPath[path]; first != "" {
			r.notef("warning: %s and %s are both %s, so only the first would be enrolled", first, h.Name, h.Endpoint())
		} else {
			byPath[path] = h.Name
		}
		hosts = append(hosts, apiv1.NewHost(h, apiv1.ReachUnknown))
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
