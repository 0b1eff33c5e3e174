package servercmd

import (
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/pflag"

	"github.com/orchd/orchd/internal/autobackup"
	"github.com/orchd/orchd/internal/server"
	"github.com/orchd/orchd/internal/spec"
)

const (
	shortestBackupInterval = time.Minute
	mostBackups            = 1000
)

// backupSettings are plain text until they are used, since they may come from a variable or a file.
type backupSettings struct{ interval, keep, dir string }

func (b *backupSettings) addTo(flags *pflag.FlagSet) {
	flags.StringVar(&b.interval, "backup-interval", "6h", "time between this server's own backups, or off")
	flags.StringVar(&b.keep, "backup-keep", "8", "how many of them to keep")
	flags.StringVar(&b.dir, "backup-dir", "", "folder for them (default: backups in the data folder)")
}

func (b *backupSettings) parse() (autobackup.Settings, error) {
	keep, err := strconv.Atoi(b.keep)
	if err != nil || keep < 1 || keep > mostBackups {
		err := fmt.Errorf("--backup-keep is a number from 1 to %d, not %q; for no backups, give --backup-interval off", mostBackups, b.keep)
		return autobackup.Settings{}, &server.SettingError{Err: err}
	}
	if b.interval == "off" {
		return autobackup.Settings{}, nil
	}
	var interval spec.Duration
	if interval.UnmarshalText([]byte(b.interval)) != nil || time.Duration(interval) < shortestBackupInterval {
		err := fmt.Errorf("--backup-interval is off, or a duration such as 30m or 24h, from a minute to a year, not %q", b.interval)
		return autobackup.Settings{}, &server.SettingError{Err: err}
	}
	return autobackup.Settings{Interval: time.Duration(interval), Keep: keep, Dir: b.dir}, nil
}
