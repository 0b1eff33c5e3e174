package servercmd

import (
	"fmt"
	"io"
	"log/slog"

	"github.com/spf13/pflag"

	"github.com/orchd/orchd/internal/server"
)

// logSettings are plain text until they are used, since they may come from a variable or a file.
type logSettings struct{ format, level string }

func (l *logSettings) addTo(flags *pflag.FlagSet, level string) {
	flags.StringVar(&l.format, "log-format", "text", "text or json")
	flags.StringVar(&l.level, "log-level", level, "debug, info, warn or error")
}

func (l *logSettings) logger(out io.Writer) (*slog.Logger, error) {
	var level slog.Level
	if level.UnmarshalText([]byte(l.level)) != nil {
		return nil, &server.SettingError{Err: fmt.Errorf("--log-level is debug, info, warn or error, not %q", l.level)}
	}
	switch options := (&slog.HandlerOptions{Level: level}); l.format {
	case "text":
		return slog.New(slog.NewTextHandler(out, options)), nil
	case "json":
		return slog.New(slog.NewJSONHandler(out, options)), nil
	}
	return nil, &server.SettingError{Err: fmt.Errorf("--log-format is text or json, not %q", l.format)}
}
