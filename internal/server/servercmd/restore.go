package servercmd

import (
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/orchd/orchd/internal/server"
	"github.com/orchd/orchd/internal/words"
)

// restoring gives a command the settings of serve, so that it finds the same folder.
func restoring(cmd *cobra.Command, run func(server.RestoreTarget, server.Config, []string) (server.Restored, error)) *cobra.Command {
	load := addSettings(cmd, "listen", "advertise", "join", "backup-interval", "backup-keep", "backup-dir", "log-format", "log-level")
	generation := cmd.Flags().Uint64("generation", 0, "take at least this generation, if hosts answer \"fenced\" because a clock was wrong")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		cfg, err := load()
		if err != nil {
			return err
		}
		if *generation > server.MaxGeneration {
			return &server.SettingError{Err: fmt.Errorf("--generation is at most %d", server.MaxGeneration)}
		}
		restored, err := run(server.RestoreTarget{DataDir: cfg.DataDir, Generation: *generation}, cfg, args)
		if err == nil {
			describe(cmd.OutOrStdout(), cfg.DataDir, restored)
		}
		return err
	}
	return cmd
}

func describe(out io.Writer, dir string, r server.Restored) {
	fmt.Fprintf(out, "%s is now server %s, the only one of cluster %s, with generation %d.\n", dir, r.Server, r.ClusterID, r.Generation)
	fmt.Fprintf(out, "It has %s, %s and %s, as of %s.\n",
		words.Count(r.Hosts, "host"), words.Count(r.Services, "service"), words.Count(r.Daemons, "daemon"), r.AsOf.Local().Format(time.DateTime))
	fmt.Fprintf(out, "It has sealing key %s, and the CA %s.\nIf the keys were rotated after that time, these are the old ones: run orchctl cluster rotate-keys.\n", r.KeyID, r.CAPin)
	if r.MissedRotation {
		fmt.Fprintln(out, "warning: a rotation of the keys had begun, and this server's state is from before it")
	}
	for _, hash := range r.Missing {
		fmt.Fprintf(out, "warning: artifact %s is missing; apply its spec again\n", hash)
	}
	fmt.Fprint(out, `It starts paused. Start orchd, and then:
  orchctl resume --dry-run    shows what it would change, and the daemons that are newer than its state
  orchctl token ls            a token that was revoked after that time works again
  orchctl resume
Any other server has to join again, with an empty data folder.
`)
}

func newRestore() *cobra.Command {
	cmd := &cobra.Command{
		Use: "restore BACKUP --key FILE", Short: "Build a new cluster from a backup",
		Long: `Build a new cluster of one server from a backup, in an empty data folder. It takes the
hosts over from any server of the old cluster, and changes nothing until orchctl resume.`,
		Example: "  sudo orchd restore orchd.backup --key sealing.key",
		Args:    cobra.ExactArgs(1),
	}
	key := cmd.Flags().String("key", "", "the sealing.key of the cluster that made the backup")
	return restoring(cmd, func(to server.RestoreTarget, cfg server.Config, args []string) (server.Restored, error) {
		if *key == "" {
			return server.Restored{}, &server.SettingError{Err: errors.New("give --key: the sealing.key from a data folder of the cluster")}
		}
		return server.Restore(to, cfg.Name, args[0], *key)
	})
}

func newRecover() *cobra.Command {
	cmd := restoring(&cobra.Command{
		Use: "recover", Short: "Make a lone survivor a cluster of its own",
		Long: `Make a stopped server a cluster of its own, when a majority of the servers is lost for good.
Writes that it never received are lost, and no other server can return without joining
again. It changes nothing on the hosts until orchctl resume.`,
		Example: "  sudo systemctl stop orchd && sudo orchd recover && sudo systemctl start orchd",
		Args:    cobra.NoArgs,
	}, func(to server.RestoreTarget, _ server.Config, _ []string) (server.Restored, error) {
		return server.Recover(to)
	})
	cmd.Flags().Lookup("name").Hidden = true
	return cmd
}
