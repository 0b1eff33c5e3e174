package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/spf13/cobra"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/client"
	"github.com/orchd/orchd/internal/pki"
	"github.com/orchd/orchd/internal/yamlfile"
)

func (a *app) newSSH() *cobra.Command {
	return group("ssh", "Manage the keys that orchd logs in to hosts with",
		a.connected(&cobra.Command{
			Use: "pubkey", Short: "Print the key to install on hosts", Args: arguments(0, 0),
			Example: "  orchctl ssh pubkey | ssh root@h1 'cat >> .ssh/authorized_keys'",
		}, a.printPubkey),
		a.connected(&cobra.Command{
			Use: "import FILE", Short: "Also log in with an existing private key, or with a certificate", Args: arguments(1, 1),
			Long: `Also log in with an existing private key, which the cluster stores encrypted, and with
FILE-cert.pub if that is there. FILE may also be a user certificate for a key that
the cluster has, such as its own.`,
			Example: "  orchctl ssh import ~/.ssh/id_ed25519",
		}, a.importKey),
		a.newRotate(), a.newStrict(),
		a.connected(&cobra.Command{Use: "ls", Short: "List the keys", Args: arguments(0, 0)},
			func(ctx context.Context, c *client.Client, _ []string) error { return a.printKeys(c.SSHKeys(ctx)) }),
		a.connected(&cobra.Command{Use: "rm FINGERPRINT", Short: "Forget an imported or retired key, or the certificate of the cluster's own", Args: arguments(1, 1)},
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
	if _, err := pki.ParseUserCertificate(yamlfile.ToUTF8(file)); err == nil {
		return a.printKeys(c.ImportSSHKey(ctx, apiv1.NewSSHKey{Certificate: yamlfile.ToUTF8(file)}))
	}
	data, _ := os.ReadFile(args[0] + "-cert.pub") // most keys have none
	certificate := yamlfile.ToUTF8(data)
	if ends := pki.ExpiryOf(certificate); !ends.IsZero() && ends.Before(time.Now()) {
		a.notef("warning: %s-cert.pub has expired, and is left out", args[0])
		certificate = ""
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
	return a.printKeys(c.ImportSSHKey(ctx, apiv1.NewSSHKey{Private: string(key), Certificate: certificate}))
}

func (a *app) printKeys(keys []apiv1.SSHKey, err error) error {
	if err != nil {
		return err
	}
	return a.print(keys, func(t *table) {
		t.row("FINGERPRINT", "GENERATED", "NOTE")
		for _, key := range keys {
			t.row(key.Fingerprint, key.Generated, noteOn(key))
		}
	})
}

func noteOn(key apiv1.SSHKey) string {
	switch {
	case key.Retired:
		return "retired, and kept until every host has the new key"
	case !key.Expires.IsZero():
		return "has a certificate until " + key.Expires.Local().Format(time.DateTime)
	case key.Certified:
		return "has a certificate"
	}
	return ""
}

func (a *app) newStrict() *cobra.Command {
	cmd := &cobra.Command{
		Use: "strict [on|off]", Short: "Trust no host key on first use, whoever enrols the host",
		Args: cobra.MatchAll(arguments(0, 1), cobra.OnlyValidArgs), ValidArgs: []string{"on", "off"},
	}
	return a.connected(cmd, func(ctx context.Context, c *client.Client, args []string) error {
		var set *apiv1.SSHPolicy
		if len(args) > 0 {
			set = &apiv1.SSHPolicy{Strict: args[0] == "on"}
		}
		policy, err := c.SSHPolicy(ctx, set)
		if err != nil {
			return err
		}
		return a.print(policy, func(t *table) { t.row(map[bool]string{true: "on", false: "off"}[policy.Strict]) })
	})
}
