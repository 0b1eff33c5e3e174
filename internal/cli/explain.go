package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/client"
	"github.com/orchd/orchd/internal/spec/specfile"
)

func headline(svc apiv1.ServiceDetail) string {
	return fmt.Sprintf("%s is %s: %s", svc.Name, svc.State, svc.Reason)
}

func (a *app) newServiceShow() *cobra.Command {
	cmd := &cobra.Command{Use: "show SERVICE", Short: "Show a service's state, daemons, kept data and spec", Args: arguments(1, 1)}
	return a.connected(cmd, func(ctx context.Context, c *client.Client, args []string) error {
		svc, err := c.Service(ctx, args[0], 0)
		if err != nil {
			return err
		}
		export, err := c.Export(ctx, args[0])
		if err != nil {
			return err
		}
		shown := struct {
			apiv1.ServiceDetail
			Spec *specfile.Document `json:"spec"`
		}{ServiceDetail: svc}
		// A service of which only data is left has no spec that reads back.
		if documents, err := documentsOf(export); err == nil {
			shown.Spec = &documents[0]
		}
		return a.print(shown, func(t *table) {
			t.row(headline(svc))
			if svc.Set != "" {
				t.row("it is in the set " + svc.Set)
			}
			if back := svc.RolledBack; back != nil {
				t.row(fmt.Sprintf("revision %d was rolled back: %s", back.Revision, back.Cause))
			}
			t.row()
			drawDaemons(t, svc.Daemons)
			drawData(t, svc.Data)
			t.row()
			t.text(fmt.Sprintf("# revision %d\n%s", svc.Revision, export.YAML))
		})
	})
}

func drawData(t *table, data []apiv1.Data) {
	if len(data) > 0 {
		t.row()
		t.row("DATA OF", "HOST", "FATE", "PATH")
	}
	for _, d := range data {
		t.row(d.Daemon, d.Host, d.Fate, d.Path)
	}
}

func (a *app) newServiceExplain() *cobra.Command {
	cmd := &cobra.Command{Use: "explain SERVICE", Short: "Say why each daemon is where it is, and why any has no host", Args: arguments(1, 1)}
	return a.connected(cmd, func(ctx context.Context, c *client.Client, args []string) error {
		svc, err := c.Service(ctx, args[0], 0)
		if err != nil {
			return err
		}
		return a.print(svc, func(t *table) {
			t.row(headline(svc))
			if len(svc.Daemons) > 0 {
				t.row()
				t.row("DAEMON", "HOST", "RACK", "STATE", "WHY THERE")
			}
			for _, d := range svc.Daemons {
				t.row(d.Name, d.Host, d.Rack, d.State, d.Why)
			}
			for _, p := range svc.Pending {
				t.text(fmt.Sprintf("\n%d pending: %s%s\nany of these could help:%s", p.Count, p.Reasons[0], indent(p.Reasons[1:]), indent(p.Fixes)))
			}
			for _, warning := range svc.Warnings {
				t.row("warning: " + warning)
			}
		})
	})
}

func (a *app) newServiceHistory() *cobra.Command {
	cmd := &cobra.Command{Use: "history SERVICE", Short: "List a service's kept revisions", Args: arguments(1, 1)}
	diffs := cmd.Flags().Bool("diff", false, "show how each differs from the one before")
	return a.connected(cmd, func(ctx context.Context, c *client.Client, args []string) error {
		revisions, err := c.Revisions(ctx, args[0])
		if err != nil {
			return err
		}
		return a.print(revisions, func(t *table) {
			t.row("REVISION", "AGE", "BY", "DAEMONS", "STATUS")
			for _, r := range revisions {
				t.row(r.Revision, age(r.Created), r.By, r.Daemons, revisionStatus(r))
			}
			for _, r := range revisions {
				if *diffs && len(r.Diff) > 0 {
					t.text(fmt.Sprintf("\nrevision %d:", r.Revision))
					t.text(strings.Join(r.Diff, "\n"))
				}
			}
		})
	})
}

func revisionStatus(r apiv1.Revision) string {
	var words []string
	if r.Current {
		words = append(words, "current")
	}
	if r.Good {
		words = append(words, "good")
	}
	if r.Failure != "" && r.Current {
		words = append(words, "failed: "+r.Failure)
	} else if r.Failure != "" {
		words = append(words, "rolled back: "+r.Failure)
	}
	return strings.Join(words, ", ")
}
