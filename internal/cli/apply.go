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
What the files do not name is left as it is.`,
		Example: "  orchctl apply -f examples/nats.yaml --dry-run",
	}
	paths, skip := fileFlag(cmd), skipFlag(cmd)
	maxRemove := cmd.Flags().Int("max-remove", 0, "allow this many daemons fewer without asking, and refuse more")
	login := a.loginFlags(cmd)
	var specs *specFiles
	local := newLocalFiles()
	return a.changing(cmd, change{
		done: "applied",
		send: func(ctx context.Context, c *client.Client, args []string, o client.ChangeOptions) (out apiv1.Change, err error) {
			if specs == nil {
				local.ctx = ctx
				context.AfterFunc(ctx, local.close)
				if specs, err = a.readSpecs(paths(args), *skip, local); err != nil {
					return out, err
				}
				if err := specs.set.ForCluster(); err != nil {
					return out, usage(err)
				}
				if err := login.forSpecs(ctx, specs.set.Hosts); err != nil {
					return out, err
				}
				// The answer to a question cannot come from where the specs did.
				a.Terminal = a.Terminal && !slices.Contains(paths(args), "-")
			}
			if !o.DryRun {
				if err := a.upload(ctx, c, local.uploads); err != nil {
					return out, err
				}
			}
			return c.Apply(ctx, apiv1.Apply{Files: specs.files, SkipUnsupported: *skip, Trust: login.trust, MaxRemove: given(cmd, "max-remove", maxRemove)}, o)
		},
	})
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
	paths, skip := fileFlag(cmd), skipFlag(cmd)
	var loss simulate.Loss
	cmd.Flags().StringArrayVar(&loss.Racks, "without-rack", nil, "show what the loss of this rack would lead to; may be repeated")
	cmd.Flags().StringArrayVar(&loss.Hosts, "without-host", nil, "the same for a host")
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		a.parsed = true
		specs, err := a.readSpecs(paths(args), *skip, newLocalFiles())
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
