package cli

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/spf13/cobra"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/client"
)

func (a *app) newCluster() *cobra.Command {
	return group("cluster", "See, add, remove and back up orchd servers, and rotate their keys",
		a.newClusterStatus(), a.newJoinToken(), a.newClusterRemove(), a.newTransferLeader(), a.newBackup(),
		a.newKeys(), a.newRotateKeys(), a.newTrust())
}

func (a *app) newClusterStatus() *cobra.Command {
	cmd := &cobra.Command{Use: "status", Short: "List the servers and their newest backups; exits 1 if none leads", Args: arguments(0, 0)}
	return a.connected(cmd, func(ctx context.Context, c *client.Client, _ []string) error {
		cluster, err := c.Cluster(ctx)
		if err != nil {
			return err
		}
		if cluster.Leader == "" {
			err = errors.New("there is no leader")
		}
		return errors.Join(err, a.printCluster(cluster, nil))
	})
}

func (a *app) printCluster(cluster apiv1.Cluster, err error) error {
	if err != nil {
		return err
	}
	return a.print(cluster, func(t *table) {
		t.row("NAME", "ADDRESS", "VOTER", "HEALTHY", "LEADER", "READS FORMAT", "NEWEST BACKUP")
		for _, s := range cluster.Servers {
			format := ""
			if s.Format != 0 {
				format = fmt.Sprint(s.Format)
			}
			t.row(s.Name, s.Address, s.Voter, s.Healthy, s.Name == cluster.Leader, format, describeBackups(s.Backups))
		}
	})
}

func describeBackups(b *apiv1.Backups) string {
	switch {
	case b == nil:
		return "-"
	case b.IntervalSeconds == 0:
		return "off"
	}
	text := "none yet"
	if !b.Newest.IsZero() {
		text = age(b.Newest) + " ago"
	}
	if b.TooOld {
		text += ", too old"
	}
	if b.Failure != "" {
		text += ", failing"
	}
	return text
}

func (a *app) newClusterRemove() *cobra.Command {
	cmd := &cobra.Command{
		Use: "remove SERVER", Aliases: []string{"rm"}, Short: "Take a server out, unless that would cost the quorum", Args: arguments(1, 1),
		Long: "Take a server out, unless that would cost the quorum. One that runs stops by itself.\nIts certificate is refused, but its data folder still holds the cluster's keys: wipe that,\nor run cluster rotate-keys.",
	}
	return a.connected(cmd, func(ctx context.Context, c *client.Client, args []string) error {
		return a.printCluster(c.RemoveServer(ctx, args[0]))
	})
}

func (a *app) newTransferLeader() *cobra.Command {
	cmd := &cobra.Command{Use: "transfer-leader [SERVER]", Short: "Hand the lead to this server, or to any other", Args: arguments(0, 1)}
	return a.connected(cmd, func(ctx context.Context, c *client.Client, args []string) error {
		return a.printCluster(c.TransferLeader(ctx, append(args, "")[0]))
	})
}

func (a *app) newJoinToken() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "join-token",
		Short: "Print a token for orchd serve --join",
		Long:  "Print a token for orchd serve --join. Until it expires, whoever has it can get the\ncluster's keys, and so be root on every host.",
		Args:  arguments(0, 0),
	}
	ttl := cmd.Flags().Duration("ttl", time.Hour, "how long it is good for")
	return a.connected(cmd, func(ctx context.Context, c *client.Client, _ []string) error {
		if *ttl <= 0 {
			return usage(fmt.Errorf("--ttl %v is not above zero", *ttl))
		}
		token, err := c.CreateJoinToken(ctx, apiv1.NewToken{TTLSeconds: wholeSeconds(*ttl)})
		if err != nil {
			return err
		}
		return a.print(token, func(t *table) { t.row(token.Secret) })
	})
}

// wholeSeconds rounds away from zero, which would mean never.
func wholeSeconds(d time.Duration) int64 {
	return int64(math.Copysign(math.Ceil(d.Abs().Seconds()), float64(d)))
}
