package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/orchd/orchd/internal/backup"
	"github.com/orchd/orchd/internal/client"
)

// savedBackup is the result of cluster backup.
type savedBackup struct {
	File      string    `json:"file"`
	Bytes     int64     `json:"bytes"`
	ClusterID string    `json:"cluster_id"`
	Created   time.Time `json:"created"`
	KeyID     string    `json:"key_id,omitempty"`
}

// describeKeyID allows for a server of the first release, which names no key.
func describeKeyID(id string) string {
	if id == "" {
		return ""
	}
	return ", whose ID is " + id
}

func (a *app) newBackup() *cobra.Command {
	cmd := &cobra.Command{
		Use: "backup [FILE]", Short: "Write the state and the artifacts to one file", Args: arguments(0, 1),
		Long: `Write the state and the artifacts to one file, by default orchd-TIME.backup. An older file
of that name is replaced only by a whole one. Secrets stay encrypted: to restore it, you
need sealing.key from a server's data folder, as it is now, which is not in the file.`,
	}
	return a.connected(cmd, func(ctx context.Context, c *client.Client, args []string) error {
		path := append(args, time.Now().UTC().Format("orchd-20060102-150405.backup"))[0]
		if path == "-" {
			return usage(errors.New("name a file: a backup is read back and checked before it counts"))
		}
		file, err := createPrivate(path)
		if err != nil {
			return usage(err)
		}
		defer file.Cleanup() //nolint:errcheck // only a temporary file is at stake
		if err := c.Backup(ctx, file.File); err != nil {
			return err
		}
		info, err := file.Stat()
		if err != nil {
			return err
		}
		checked, err := backup.Open(file, info.Size())
		if err != nil {
			return fmt.Errorf("the backup that arrived is not kept: %w", err)
		}
		if err := file.CloseAtomicallyReplace(); err != nil {
			return err
		}
		return a.print(savedBackup{path, info.Size(), checked.ClusterID, checked.Created, checked.KeyID}, func(t *table) {
			t.row(fmt.Sprintf("wrote %s, %d bytes; it can be restored only with the cluster's sealing.key%s", path, info.Size(), describeKeyID(checked.KeyID)))
		})
	})
}
