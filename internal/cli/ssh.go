package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/client"
	"github.com/orchd/orchd/internal/pki"
)

func (a *app) newSSH() *cobra.Command {
	return group("ssh", "Manage the keys that orchd logs in to hosts with",
		a.connected(&cobra.Command{
			Use: "pubkey", Short: "Print the key to install on hosts", Args: arguments(0, 0),
			Example: "  orchctl ssh pubkey | ssh root@h1 'cat >> .ssh/authorized_keys'",
		}, a.printPubkey),
		a.connected(&cobra.Command{
			Use: "import FILE", Short: "Also log in with an existing private key, which the cluster stores encrypted", Args: arguments(1, 1),
			Example: "  orchctl ssh import ~/.ssh/id_ed25519",
		}, a.importKey),
		a.connected(&cobra.Command{Use: "ls", Short: "List the keys", Args: arguments(0, 0)},
			func(ctx context.Context, c *client.Client, _ []string) error { return a.printKeys(c.SSHKeys(ctx)) }),
		a.connected(&cobra.Command{Use: "rm FINGERPRINT", Short: "Forget an imported key", Args: arguments(1, 1)},
			func(ctx context.Context, c *client.Client, args []string) error {
				return a.printKeys(c.RemoveSSHKey(ctx, args[0]))
			}),
	)
}

func (a *app) printPubkey(ctx context.Context, c *client.Client, _ []string) error {
	keys, err := c.SSHKeys(ctx)
	if err != nil {
		return err
	}
	return a.print(keys[0], func(t *table) { t.row(keys[0].Public + " orchd") })
}

func (a *app) importKey(ctx context.Context, c *client.Client, args []string) error {
	file, err := os.ReadFile(args[0])
	if err != nil {
		return usage(err)
	}
	key, err := pki.ReadSSHKeyFile(file, nil)
	if a.Terminal && errors.Is(err, pki.ErrPassphrase) {
		key, err = pki.ReadSSHKeyFile(file, a.askHidden("Passphrase"))
	}
	if errors.Is(err, pki.ErrPassphrase) {
		err = fmt.Errorf("%w; run this in a terminal to type it", err)
	}
	if err != nil {
		return usage(fmt.Errorf("%s: %w", args[0], err))
	}
	return a.printKeys(c.ImportSSHKey(ctx, key))
}

func (a *app) printKeys(keys []apiv1.SSHKey, err error) error {
	if err != nil {
		return err
	}
	return a.print(keys, func(t *table) {
		t.row("FINGERPRINT", "GENERATED")
		for _, key := range keys {
			t.row(key.Fingerprint, key.Generated)
		}
	})
}
