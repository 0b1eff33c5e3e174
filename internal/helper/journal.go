package helper

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/orchd/orchd/internal/crashlog"
	"github.com/orchd/orchd/internal/helper/hostrules"
	"github.com/orchd/orchd/internal/hostapi/wire"
)

const journalWait = 10 * time.Second

func journal(ctx context.Context, daemon string, out io.Writer, flags ...string) error {
	argv := append([]string{"journalctl", "-q", "-a", "--no-pager", "_SYSTEMD_UNIT=" + unitName(daemon)}, flags...)
	return runTool(ctx, journalWait, out, argv...)
}

func journalTime(t time.Time) string { return fmt.Sprintf("@%d.%06d", t.Unix(), t.Nanosecond()/1000) }

// journalSince returns the end of what the daemon wrote since the file was. It reads backwards, since with --since, -n would give the first lines.
func journalSince(ctx context.Context, daemon, file string, lines int) ([]byte, error) {
	info, err := os.Stat(file)
	if err != nil {
		return nil, unlessMissing(err)
	}
	newestFirst := &headBuffer{limit: wire.MaxLog}
	if err := journal(ctx, daemon, newestFirst, "-o", "cat", "--reverse", "--since", journalTime(info.ModTime()), "-n", strconv.Itoa(lines)); err != nil {
		return nil, err
	}
	found := slices.Collect(bytes.Lines(hostrules.EndedLines(newestFirst.kept)))
	slices.Reverse(found)
	return bytes.Join(found, nil), nil
}

func (s *systemd) lastRun(ctx context.Context, name string) []byte {
	since := s.runFile(name, runPaceEnded)
	if !exists(since) {
		since = s.inDaemon(name, bornFile)
	}
	text, _ := journalSince(ctx, name, since, crashlog.Depth) // a journal that cannot be read says nothing
	return text
}
