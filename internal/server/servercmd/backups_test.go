package servercmd

import (
	"testing"
	"time"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/orchd/orchd/internal/autobackup"
	"github.com/orchd/orchd/internal/server"
)

func TestBackupSettings(t *testing.T) {
	load := func(file string) (server.Config, error) {
		cmd := &cobra.Command{}
		load := addSettings(cmd)
		require.NoError(t, cmd.ParseFlags([]string{"--config", configFile(t, file)}))
		return load()
	}
	for file, want := range map[string]autobackup.Settings{
		"":                     {Interval: 6 * time.Hour, Keep: 8},
		"backup_interval: off": {},
		"{backup_interval: 30m, backup_keep: 2, backup_dir: /b}": {Interval: 30 * time.Minute, Keep: 2, Dir: "/b"},
	} {
		cfg, err := load(file)
		require.NoError(t, err, file)
		assert.Equal(t, want, cfg.Backups, file)
	}
	for _, file := range []string{"backup_interval: 0", "backup_interval: 6", "backup_interval: daily", "backup_keep: 0", "backup_keep: all"} {
		_, err := load(file)
		require.ErrorAs(t, err, new(*server.SettingError), file)
		assert.ErrorContains(t, err, "off", file)
	}
}
