package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/orchd/orchd/internal/client"
)

func (a *app) newAudit() *cobra.Command {
	cmd := &cobra.Command{Use: "audit", Short: "List who changed what, oldest first", Args: arguments(0, 0)}
	last := cmd.Flags().IntP("tail", "n", 0, "only this many, the newest (default: all that are kept)")
	return a.connected(cmd, func(ctx context.Context, c *client.Client, _ []string) error {
		entries, err := c.Audit(ctx, *last)
		if err != nil {
			return err
		}
		return a.print(entries, func(t *table) {
			for _, e := range entries {
				t.text(fmt.Sprintf("%s  %s: %s %s%s", e.Time.Local().Format(time.DateTime), e.Actor, e.Action, e.Subject, indent(e.Changes)))
			}
		})
	})
}
