package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/client"
	"github.com/orchd/orchd/internal/pki"
	"github.com/orchd/orchd/internal/words"
)

const rotationPoll = 200 * time.Millisecond

func (a *app) newRotate() *cobra.Command {
	cmd := &cobra.Command{
		Use: "rotate", Short: "Replace the cluster's own key on every host", Args: arguments(0, 0),
		Long: `Replace the cluster's own key in ~/.ssh/authorized_keys on every host and jump host. The old
key is kept for those that are down, which get the new one when they return; the command
then exits 3. Until all have it, running this again retries them and makes no further key.`,
		Example: "  orchctl ssh rotate --type ecdsa    # for hosts in FIPS mode",
	}
	kind := cmd.Flags().String("type", "", "ed25519 or ecdsa (default: that of the old key)")
	return a.connected(cmd, func(ctx context.Context, c *client.Client, _ []string) error {
		if !slices.Contains([]pki.SSHKeyType{"", pki.Ed25519, pki.ECDSA}, pki.SSHKeyType(*kind)) {
			return usage(fmt.Errorf("--type %q is neither ed25519 nor ecdsa", *kind))
		}
		rotation, err := c.RotateSSHKey(ctx, *kind)
		for err == nil && slices.ContainsFunc(rotation.Pending, func(r apiv1.Rekey) bool { return r.Failure == "" }) {
			a.showLive(spans{{"the new key has yet to reach " + words.Count(len(rotation.Pending), "account"), unstyled}})
			time.Sleep(rotationPoll)
			rotation, err = c.Rotation(ctx)
		}
		if err != nil {
			return err
		}
		if len(rotation.Pending) > 0 {
			err = notReached(errors.New("the old key is kept for these, and they are tried again"))
		}
		a.notef("take a new backup: an older one does not have this key")
		return errors.Join(err, a.print(rotation, func(t *table) {
			t.row("the cluster's key is " + rotation.Key.Fingerprint)
			for _, r := range rotation.Pending {
				t.row(r.Account, r.Failure)
			}
		}))
	})
}
