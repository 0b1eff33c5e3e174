package cli

import (
	"context"
	"errors"
	"io"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/client"
	"github.com/orchd/orchd/internal/simulate"
	"github.com/orchd/orchd/internal/spec/specfile"
)

func (a *app) newApply() *cobra.Command {
	cmd := &cobra.Command{
		Use: "apply -f FILE|DIR|-", Short: "Create or replace the hosts and services in spec files",
		Long: `Create or replace the hosts and services in spec files, all of them or none.
What the files do not name is left as it is, unless --prune removes it from their set.`,
		Example: `  orchctl apply -f examples/nats.yaml --dry-run
  orchctl apply -f services/ --var-file production.yaml --set shop --prune`,
	}
	files, set := newSpecFlags(cmd), newSetFlags(cmd)
	maxRemove := cmd.Flags().Int("max-remove", 0, "allow this many daemons fewer without asking, and refuse more")
	login := a.loginFlags(cmd)
	var specs *specFiles
	local := newLocalFiles()
	return a.changing(cmd, change{
		done: "applied",
		send: func(ctx context.Context, c *client.Client, args []string, o client.ChangeOptions) (out apiv1.Change, err error) {
			if specs == nil {
				if specs, err = a.readForCluster(ctx, files, set, args, local); err != nil {
					return out, err
				}
				if err := login.forSpecs(ctx, specs.set.Hosts); err != nil {
					return out, err
				}
				a.keepAnswersFrom(files, args)
			}
			if !o.DryRun {
				if err := a.upload(ctx, c, local.uploads); err != nil {
					return out, err
				}
			}
			request := specs.request
			request.Trust, request.MaxRemove = login.trust, given(cmd, "max-remove", maxRemove)
			return c.Apply(ctx, request, o)
		},
	})
}

// readForCluster also reads the artifacts and images that the files name, which stay open for as long as ctx lasts.
func (a *app) readForCluster(ctx context.Context, files *specFlags, set *setFlags, args []string, local *localFiles) (*specFiles, error) {
	if err := set.check(files.paths(args)); err != nil {
		return nil, usage(err)
	}
	local.ctx = ctx
	context.AfterFunc(ctx, local.close)
	specs, err := a.readSpecs(files, args, local)
	if err != nil {
		return nil, err
	}
	if err := specs.set.ForCluster(); err != nil {
		return nil, usage(err)
	}
	specs.request.Set, specs.request.Prune = set.name, set.prune
	return specs, nil
}

// keepAnswersFrom keeps a question from being answered by the input that the files came from.
func (a *app) keepAnswersFrom(files *specFlags, args []string) {
	a.Terminal = a.Terminal && !slices.Contains(slices.Concat(files.paths(args), files.variableFiles), "-")
}

func (a *app) upload(ctx context.Context, c *client.Client, artifacts map[string]upload) error {
	for _, hash := range slices.Sorted(maps.Keys(artifacts)) {
		has, err := c.HasArtifact(ctx, hash)
		if err == nil && !has {
			a.notef("uploading %s", artifacts[hash].name)
			err = c.UploadArtifact(ctx, hash, artifacts[hash].name, artifacts[hash].open)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (a *app) newExport() *cobra.Command {
	cmd := &cobra.Command{Use: "export [SERVICE]", Short: "Write the hosts and services as specs", Args: arguments(0, 1)}
	return a.connected(cmd, func(ctx context.Context, c *client.Client, args []string) error {
		export, err := c.Export(ctx, append(args, "")[0])
		if err != nil {
			return err
		}
		if a.format != formatJSON {
			_, err = io.WriteString(a.Stdout, export.YAML)
			return err
		}
		documents, err := documentsOf(export)
		return errors.Join(err, a.print(documents, nil))
	})
}

func documentsOf(export apiv1.Export) ([]specfile.Document, error) {
	set, err := specfile.Read(specfile.Source{Name: "the export", Text: []byte(export.YAML)})
	documents := []specfile.Document{}
	for _, h := range set.Hosts {
		documents = append(documents, specfile.ForHost(h.Value))
	}
	for _, svc := range set.Services {
		documents = append(documents, specfile.ForService(svc.Value))
	}
	return documents, err
}

func (a *app) newSimulate() *cobra.Command {
	cmd := &cobra.Command{
		Use: "simulate -f FILE...", Short: "Plan spec files offline, with no server",
		Long: `Plan spec files offline. It contacts nothing, and reads no artifact, image or secret.
Documents of type daemon say what exists already.`,
		Example: `  orchctl simulate -f hosts.yaml -f services/
  orchctl export | orchctl simulate -f - --without-rack r2`,
	}
	files := newSpecFlags(cmd)
	var loss simulate.Loss
	cmd.Flags().StringArrayVar(&loss.Racks, "without-rack", nil, "show what the loss of this rack would lead to; may be repeated")
	cmd.Flags().StringArrayVar(&loss.Hosts, "without-host", nil, "the same for a host")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		a.parsed = true
		specs, err := a.readSpecs(files, args, newLocalFiles())
		if err != nil {
			return err
		}
		plan, err := simulate.Run(specs.set, loss)
		if err != nil {
			return usage(err)
		}
		return a.printPlan(plan)
	}
	return cmd
}
