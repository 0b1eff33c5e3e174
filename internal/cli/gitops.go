package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"

	"github.com/spf13/cobra"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/client"
)

// setFlags make the files' services a named set.
type setFlags struct {
	cmd   *cobra.Command
	name  string
	prune bool
}

func newSetFlags(cmd *cobra.Command) *setFlags {
	f := &setFlags{cmd: cmd}
	cmd.Flags().StringVar(&f.name, "set", "", "put the files' services in the set of this name")
	cmd.Flags().BoolVar(&f.prune, "prune", false, "delete the set's services that the files no longer have; their data is kept")
	return f
}

// check refuses a prune with any folder that is empty, as after a checkout that has failed, even if the others have specs.
func (f *setFlags) check(paths []string) error {
	if f.name == "" && f.cmd.Flags().Changed("set") {
		return errors.New("--set is empty")
	}
	if !f.prune {
		return nil
	}
	for _, path := range paths {
		if names, err := listSpecFiles([]string{path}); err == nil && len(names) == 0 {
			return fmt.Errorf("%s has no spec file, and --prune takes no empty folder", path)
		}
	}
	return nil
}

func (a *app) newDiff() *cobra.Command {
	cmd := &cobra.Command{
		Use: "diff -f FILE|DIR|-", Short: "Show what an apply would change",
		Long: `Show what an apply would change. It exits 0 if nothing would, and 3 if something would.
A viewer's token is enough: it contacts no host, and uses no secret's value.`,
		Example: "  orchctl diff -f services/ --set shop --prune",
	}
	files, set := newSpecFlags(cmd), newSetFlags(cmd)
	return a.connected(cmd, func(ctx context.Context, c *client.Client, args []string) error {
		specs, err := a.readForCluster(ctx, files, set, args, newLocalFiles())
		if err != nil {
			return err
		}
		change, err := c.Diff(ctx, specs.request)
		switch {
		case err != nil:
			return err
		case change.Changed:
			return errors.Join(a.printPlan(change.Plan), notReached(errors.New("an apply would change the above")))
		}
		return a.print(apiv1.NewPlan(), func(t *table) { t.row("nothing would change") })
	})
}

func (a *app) newDelete() *cobra.Command {
	cmd := &cobra.Command{
		Use: "delete -f FILE|DIR|-", Short: "Delete the services that spec files name",
		Long: `Delete the services that spec files name, all of them or none. Their data is kept
without --purge. Hosts are left enrolled.`,
	}
	files := newSpecFlags(cmd)
	var names []string
	return a.changing(cmd, change{
		flags: []optionFlag{purgeFlag}, done: "gone",
		send: func(ctx context.Context, c *client.Client, args []string, o client.ChangeOptions) (_ apiv1.Change, err error) {
			if names == nil {
				if names, err = a.readServiceNames(files, args); err != nil {
					return apiv1.Change{}, err
				}
				a.keepAnswersFrom(files, args)
			}
			return c.RemoveServices(ctx, names, o)
		},
	})
}

func (a *app) readServiceNames(files *specFlags, args []string) (names []string, err error) {
	specs, err := a.readSpecs(files, args, newLocalFiles())
	if errors.Is(err, fs.ErrNotExist) && len(args) > 0 && !strings.ContainsAny(args[0], "./") {
		return nil, usage(fmt.Errorf("%w; delete takes spec files; for a service, run orchctl service rm %s", err, args[len(args)-1]))
	}
	if err != nil {
		return nil, err
	}
	for _, svc := range specs.set.Services {
		names = append(names, svc.Value.Name())
	}
	switch {
	case len(names) == 0:
		return nil, usage(errors.New("the files have no service; orchctl host rm removes a host"))
	case len(specs.set.Hosts) > 0:
		a.notef("warning: the files' hosts stay enrolled; orchctl host rm removes one")
	}
	return names, nil
}
