package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/client"
	"github.com/orchd/orchd/internal/pki"
)

func (a *app) newKeys() *cobra.Command {
	cmd := &cobra.Command{Use: "keys", Short: "Name the sealing key and the CA, and say which servers have them", Args: arguments(0, 0)}
	return a.connected(cmd, func(ctx context.Context, c *client.Client, _ []string) error {
		keys, err := c.Keys(ctx)
		if err != nil {
			return err
		}
		return a.print(keys, func(t *table) { describeKeys(t, keys) })
	})
}

func describeKeys(t *table, keys apiv1.Keys) {
	rotated := "never"
	if !keys.Rotated.IsZero() {
		rotated = keys.Rotated.Local().Format(time.DateTime)
	}
	t.text(fmt.Sprintf("sealing key:     %s\nCA fingerprint:  %s\nrotated:         %s", keys.KeyID, keys.CAFingerprint, rotated))
	t.row("SERVER", "ADDRESS", "KEYS")
	for _, s := range keys.Servers {
		t.row(s.Name, s.Address, s.State)
	}
}

// trustedCA is the result of cluster trust.
type trustedCA struct {
	File          string `json:"file"`
	CAFingerprint string `json:"ca_fingerprint"`
}

func (a *app) newTrust() *cobra.Command {
	cmd := &cobra.Command{
		Use: "trust FINGERPRINT", Short: "Put the cluster's new CA in the config file", Args: arguments(1, 1),
		Long: `Put the cluster's new CA in the config file, in place of the old, after cluster rotate-keys.
The token stays. Take the fingerprint from whoever rotated the keys, or from orchctl
cluster keys on a server: the old CA cannot vouch for the new one.`,
	}
	return a.connected(cmd, func(ctx context.Context, c *client.Client, args []string) error {
		pin, err := pki.ParsePin(args[0])
		if err != nil {
			return usage(err)
		}
		file, _ := c.ConfigFile()
		if file == "" {
			return usage(errors.New("the local socket needs no CA; name a config file with --config"))
		}
		ca, err := c.FetchCA(ctx, pin)
		if err != nil {
			return err
		}
		if err := client.SaveCA(file, ca); err != nil {
			return err
		}
		return a.print(trustedCA{file, pin}, func(t *table) { t.row(file + " trusts only the CA " + pin) })
	})
}
