package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/client"
)

func (a *app) newServiceRollouts() *cobra.Command {
	cmd := &cobra.Command{
		Use: "rollouts [SERVICE]", Short: "List the last rollouts of one service, or of all",
		Example: "  orchctl service rollouts web", Args: arguments(0, 1),
	}
	return a.connected(cmd, func(ctx context.Context, c *client.Client, args []string) error {
		var service string
		if len(args) > 0 {
			service = args[0]
		}
		rollouts, err := c.Rollouts(ctx, service)
		if err != nil {
			return err
		}
		return a.print(rollouts, func(t *table) {
			t.row("SERVICE", "ROLLOUT", "KIND", "REVISION", "STATE", "AGE", "TOOK", "REASON")
			for _, r := range rollouts {
				t.row(r.Service, r.Number, r.Kind, revisionChange(r), r.State, age(r.Started), timeTaken(r), r.Reason)
			}
		})
	})
}

// revisionChange is "1->2" for an update, and the one revision of a deploy or a restart.
func revisionChange(r apiv1.Rollout) string {
	if r.Kind == "update" {
		return fmt.Sprintf("%d->%d", r.From, r.Revision)
	}
	return fmt.Sprint(r.Revision)
}

// timeTaken is empty while the rollout runs.
func timeTaken(r apiv1.Rollout) string {
	if r.Ended.IsZero() {
		return ""
	}
	return timeBetween(r.Started, r.Ended)
}

// timeBetween takes two times that may come from the clocks of different leaders.
func timeBetween(started, ended time.Time) string {
	return max(ended.Sub(started), 0).Round(time.Second).String()
}
