package cli

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"
	"github.com/spf13/cobra"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/client"
)

func (a *app) newToken() *cobra.Command {
	return group("token", "Make, list and revoke API tokens",
		a.newTokenCreate(),
		a.connected(&cobra.Command{Use: "ls", Short: "List the tokens", Args: arguments(0, 0)},
			func(ctx context.Context, c *client.Client, _ []string) error { return a.printTokens(c.Tokens(ctx)) }),
		a.connected(&cobra.Command{Use: "revoke ID|NAME", Short: "Revoke a token, and list the rest", Args: arguments(1, 1)},
			func(ctx context.Context, c *client.Client, args []string) error {
				return a.printTokens(c.RevokeToken(ctx, args[0]))
			}),
	)
}

type tokenOptions struct {
	name, role, configOut string
	ttl                   time.Duration
	servers               []string
}

func (a *app) newTokenCreate() *cobra.Command {
	var o tokenOptions
	cmd := &cobra.Command{
		Use: "create", Short: "Make a token",
		Long: `Make a token. A viewer reads. An operator also changes hosts, services and secrets, and
since a spec can run anything, is root on every host. An admin also manages tokens,
servers, SSH keys and backups.`,
		Example: "  sudo orchctl token create --name laptop --config-out orchctl.yaml", Args: arguments(0, 0),
	}
	cmd.Flags().StringVar(&o.name, "name", "", "what events and the audit trail call it")
	cmd.Flags().StringVar(&o.role, "role", "admin", "viewer, operator or admin")
	cmd.Flags().DurationVar(&o.ttl, "ttl", 0, "how long it is good for (default: until it is revoked)")
	cmd.Flags().StringVar(&o.configOut, "config-out", "", "write a config file for orchctl instead of printing the token")
	cmd.Flags().StringSliceVar(&o.servers, "server", nil, "address to put in that file; may be repeated (default: every server's)")
	return a.connected(cmd, func(ctx context.Context, c *client.Client, _ []string) error { return a.createToken(ctx, c, o) })
}

func (a *app) createToken(ctx context.Context, c *client.Client, o tokenOptions) (err error) {
	for i, server := range o.servers {
		if o.servers[i], err = client.ParseServer(server); err != nil {
			return usage(err)
		}
	}
	// The file is opened first, so that a bad path does not leave a token that nobody has.
	var file *renameio.PendingFile
	if o.configOut != "" {
		if file, err = createPrivate(o.configOut); err != nil {
			return usage(err)
		}
		defer file.Cleanup() //nolint:errcheck // only a temporary file is at stake
	}
	token, err := c.CreateToken(ctx, apiv1.NewToken{Name: o.name, Role: o.role, TTLSeconds: wholeSeconds(o.ttl)})
	if err != nil {
		return err
	}
	if o.servers != nil {
		token.Servers = o.servers
	}
	if file == nil {
		return a.print(token, func(t *table) { t.row(token.Secret) })
	}
	text, err := client.Config{Servers: token.Servers, Token: token.Secret, CA: token.CA}.YAML()
	if err == nil {
		_, err = file.Write(text)
	}
	if err == nil {
		err = file.CloseAtomicallyReplace()
	}
	if err != nil {
		return err
	}
	return a.print(token.Token, func(t *table) { t.row("wrote " + o.configOut + " with token " + token.ID) })
}

func createPrivate(path string) (*renameio.PendingFile, error) {
	if info, err := os.Lstat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	return renameio.NewPendingFile(path, renameio.WithStaticPermissions(0o600), renameio.WithTempDir(filepath.Dir(path)))
}

func (a *app) printTokens(tokens []apiv1.Token, err error) error {
	if err != nil {
		return err
	}
	return a.print(tokens, func(t *table) {
		t.row("ID", "NAME", "ROLE", "AGE", "EXPIRES")
		for _, token := range tokens {
			expires := "never"
			if !token.Expires.IsZero() {
				expires = token.Expires.Local().Format(time.DateTime)
			}
			t.row(token.ID, token.Name, token.Role, age(token.Created), expires)
		}
	})
}
