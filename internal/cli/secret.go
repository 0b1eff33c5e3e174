package cli

import (
	"bytes"
	"context"
	"errors"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/client"
)

func (a *app) newSecret() *cobra.Command {
	return group("secret", "Store values that specs use and never show", a.newSecretSet(), a.newSecretList(), a.newSecretRemove())
}

func (a *app) newSecretSet() *cobra.Command {
	cmd := &cobra.Command{
		Use: "set NAME", Short: "Store a secret, from standard input or a file",
		Long: `Store a secret. A single line on standard input loses its line ending. Anything
longer, and a file, is stored byte for byte.

Daemons that have it in env, in a TLS certificate, or in a file with no on_change
are restarted in turn, through the gate.`,
		Example: `  openssl rand -hex 16 | orchctl secret set db-password
  orchctl secret set tls-key --from-file key.pem`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) > 1 || len(args) == 1 && strings.Contains(args[0], "=") {
				return errors.New("a value is not taken as an argument, where the process list would show it; pipe it in, or use --from-file")
			}
			return arguments(1, 1)(cmd, args)
		},
	}
	file := cmd.Flags().String("from-file", "-", "read the value from this file")
	noRestart := func(flags *pflag.FlagSet, o *client.ChangeOptions) {
		flags.BoolVar(&o.NoRestart, "no-restart", false, "leave those daemons running with the old value, as stale; a file's own on_change still holds")
	}
	return a.changing(cmd, change{
		done: "stored", flags: []optionFlag{noRestart},
		verify: func(ctx context.Context, c *client.Client, accepted apiv1.Change) error {
			return checkNotOverwritten(ctx, c, accepted, func(e apiv1.Event) bool {
				return e.Type == "SecretSet" && strings.HasPrefix(e.Message, accepted.Subject+",")
			})
		},
		send: func(ctx context.Context, c *client.Client, args []string, o client.ChangeOptions) (apiv1.Change, error) {
			value, err := a.readSecret(*file)
			if err != nil {
				return apiv1.Change{}, usage(err)
			}
			return c.SetSecret(ctx, args[0], value, o)
		},
	})
}

func (a *app) readSecret(file string) ([]byte, error) {
	if file == "-" && a.Terminal {
		return a.askHidden("Value"), nil
	}
	value, err := a.readInput(file, apiv1.MaxSecret)
	line, ended := bytes.CutSuffix(value, []byte("\n"))
	switch isOneLine := ended && !bytes.ContainsAny(line, "\n\x00"); {
	case isOneLine && file == "-":
		value = bytes.TrimSuffix(line, []byte("\r"))
	case isOneLine:
		a.notef("warning: %s is one line, and its line ending is a part of the value; on standard input it would lose that", file)
	}
	if err == nil && len(value) == 0 {
		err = errors.New("the value is empty")
	}
	return value, err
}

func (a *app) newSecretList() *cobra.Command {
	cmd := &cobra.Command{Use: "ls", Short: "List the secrets, without their values", Args: arguments(0, 0)}
	return a.connected(cmd, func(ctx context.Context, c *client.Client, _ []string) error {
		secrets, err := c.Secrets(ctx)
		if err != nil {
			return err
		}
		return a.print(secrets, func(t *table) {
			t.row("NAME", "VERSION", "AGE", "USED BY")
			for _, s := range secrets {
				t.row(s.Name, s.Version, age(s.Updated), strings.Join(s.UsedBy, ","))
			}
		})
	})
}

func (a *app) newSecretRemove() *cobra.Command {
	return a.changing(&cobra.Command{Use: "rm NAME", Short: "Delete a secret that nothing uses", Args: arguments(1, 1)}, change{
		send: func(ctx context.Context, c *client.Client, args []string, o client.ChangeOptions) (apiv1.Change, error) {
			return c.RemoveSecret(ctx, args[0], o)
		},
	})
}
