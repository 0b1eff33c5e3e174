package servercmd

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"github.com/orchd/orchd/internal/dev"
	"github.com/orchd/orchd/internal/server"
	"github.com/orchd/orchd/internal/words"
)

func newDev() *cobra.Command {
	var cfg dev.Config
	var logs logSettings
	cmd := &cobra.Command{
		Use: "dev --dir DIR", Short: "Run a sandbox: one server and embedded SSH hosts, on loopback",
		Long: `Run a sandbox: one server and embedded SSH hosts h1, h2 and so on, each on its own
loopback address. It needs neither root nor Docker. The daemons are real processes
that run as you, with nothing to confine them, and are stopped when it ends.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if cfg.Dir == "" || cfg.Hosts < 1 || cfg.Hosts > dev.MaxHosts || cfg.Racks < 1 {
				return &server.SettingError{Err: fmt.Errorf("give --dir, --hosts from 1 to %d, and --racks of at least 1", dev.MaxHosts)}
			}
			// Under nohup the signal is caught and dropped, since daemons would inherit its being ignored.
			ctx, stop := cmd.Context(), func() {}
			if signal.Ignored(syscall.SIGHUP) {
				signal.Notify(make(chan os.Signal, 1), syscall.SIGHUP)
			} else {
				ctx, stop = signal.NotifyContext(ctx, syscall.SIGHUP)
			}
			defer stop()
			if cfg.Log, err = logs.logger(cmd.ErrOrStderr()); err != nil {
				return err
			}
			fleet, err := dev.Start(ctx, cfg)
			if err != nil {
				return err
			}
			fmt.Fprintf(cmd.OutOrStdout(), "The sandbox runs, with %s; Ctrl-C stops it. In another shell:\n  export ORCHCTL_CONFIG=%s\n", words.Count(cfg.Hosts, "host"), shellescape.Quote(fleet.Config()))
			return errors.Join(fleet.Wait(ctx), fleet.Close())
		},
	}
	cmd.Flags().StringVar(&cfg.Dir, "dir", "", "folder for the server's and the hosts' files")
	cmd.Flags().IntVar(&cfg.Hosts, "hosts", 6, "how many hosts")
	cmd.Flags().IntVar(&cfg.Racks, "racks", 3, "how many racks they are dealt to")
	logs.addTo(cmd.Flags(), "error")
	return cmd
}
