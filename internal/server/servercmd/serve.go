package servercmd

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/coreos/go-systemd/v22/daemon"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/orchd/orchd/internal/api/apiv1"
	"github.com/orchd/orchd/internal/localsock"
	"github.com/orchd/orchd/internal/server"
	"github.com/orchd/orchd/internal/yamlfile"
)

const (
	defaultConfigFile = "/etc/orchd/orchd.yaml"
	// gcPercent is half of Go's: most of a leader's heap is connections that live for long, and need no room to double.
	gcPercent = 50
)

func newServe() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run one server",
		Long: `Run one server. With a new data folder and no --join, it starts a new cluster.

Each setting is taken from its flag, else from a variable such as ORCHD_DATA_DIR,
else from a key such as data_dir in the config file.`,
		Args: cobra.NoArgs,
	}
	load := addSettings(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		cfg, err := load()
		if err != nil {
			return err
		}
		return serve(cmd.Context(), cfg)
	}
	return cmd
}

// addSettings gives a command a flag for each setting but the unused ones, and returns a reader of them all.
func addSettings(cmd *cobra.Command, unused ...string) func() (server.Config, error) {
	var cfg server.Config
	var configFile string
	var logs logSettings
	var backups backupSettings
	settings := pflag.NewFlagSet("settings", pflag.ContinueOnError)
	settings.StringVar(&cfg.DataDir, "data-dir", localsock.DefaultDataDir(), "folder for the state, the keys and the local socket (default: "+localsock.SystemDataDir+" for root, else ~/.local/state/orchd)")
	settings.Lookup("data-dir").DefValue = "" // the help is the same for every user
	settings.StringVar(&cfg.Name, "name", "", "this server's name, fixed at its first start (default: the short host name)")
	settings.StringVar(&cfg.Listen, "listen", ":"+apiv1.DefaultPort, "address for the API and Raft")
	settings.StringVar(&cfg.Advertise, "advertise", "", "HOST or HOST:PORT at which others reach this server (default: the host name)")
	settings.StringVar(&cfg.Join, "join", "", "token from orchctl cluster join-token; ORCHD_JOIN keeps it out of the process list")
	backups.addTo(settings)
	logs.addTo(settings, "info")

	settings.VisitAll(func(flag *pflag.Flag) {
		if !slices.Contains(unused, flag.Name) {
			cmd.Flags().AddFlag(flag)
		}
	})
	cmd.Flags().StringVar(&configFile, "config", "", "config file (default "+defaultConfigFile+", if it exists)")
	return func() (_ server.Config, err error) {
		if err := fillSettings(settings, cmp.Or(configFile, os.Getenv("ORCHD_CONFIG"))); err != nil {
			return cfg, &server.SettingError{Err: err}
		}
		if cfg.Backups, err = backups.parse(); err != nil {
			return cfg, err
		}
		cfg.Log, err = logs.logger(cmd.ErrOrStderr())
		return cfg, err
	}
}

// fillSettings gives each flag that was not set its value from the environment or the file.
func fillSettings(settings *pflag.FlagSet, configFile string) error {
	fields := yamlfile.Fields{}
	settings.VisitAll(func(flag *pflag.Flag) {
		key := strings.ReplaceAll(flag.Name, "-", "_")
		fromEnv := os.Getenv("ORCHD_" + strings.ToUpper(key))
		if !flag.Changed && fromEnv != "" {
			_ = flag.Value.Set(fromEnv) // a string flag takes any text
		}
		fields[key] = func(n yamlfile.Node) {
			if text := n.String(); !flag.Changed && fromEnv == "" {
				_ = flag.Value.Set(text)
			}
		}
	})
	err := yamlfile.ReadSettings(cmp.Or(configFile, defaultConfigFile), fields)
	if configFile == "" && errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func serve(ctx context.Context, cfg server.Config) error {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
	s, err := server.Start(ctx, cfg)
	if err != nil {
		return err
	}
	if _, err := daemon.SdNotify(true, daemon.SdNotifyReady); err != nil {
		cfg.Log.Warn("cannot tell systemd that the server is ready", "error", err)
	}
	return errors.Join(s.Wait(ctx), s.Close())
}
