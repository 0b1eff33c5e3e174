package helper

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/orchd/orchd/internal/helper/hostrules"
	"github.com/orchd/orchd/internal/hostapi/wire"
)

const (
	journalWait  = 10 * time.Second
	cursorPrefix = "-- cursor: "
	// maxFollowed is how many entries are read after a cursor at a time.
	maxFollowed = 1000
)

func journal(ctx context.Context, daemon string, out io.Writer, flags ...string) error {
	argv := append([]string{"journalctl", "-q", "-a", "--no-pager", "-o", "cat", "_SYSTEMD_UNIT=" + unitName(daemon)}, flags...)
	return runTool(ctx, journalWait, out, argv...)
}

func journalTime(t time.Time) string { return fmt.Sprintf("@%d.%06d", t.Unix(), t.Nanosecond()/1000) }

// journalSince returns the end of what the daemon wrote since the file was. It reads backwards, since with --since, -n would give the first lines.
func journalSince(ctx context.Context, daemon, file string, lines int, flags ...string) ([]byte, error) {
	info, err := os.Stat(file)
	if err != nil {
		return nil, unlessMissing(err)
	}
	newestFirst := &headBuffer{limit: wire.MaxLog}
	flags = append(flags, "--reverse", "--since", journalTime(info.ModTime()), "-n", strconv.Itoa(lines))
	if err := journal(ctx, daemon, newestFirst, flags...); err != nil {
		return nil, err
	}
	found := slices.Collect(bytes.Lines(hostrules.EndedLines(newestFirst.kept)))
	slices.Reverse(found)
	return bytes.Join(found, nil), nil
}

// journalWithCursor returns entries, and the cursor of the last. That is empty if there is none.
func journalWithCursor(ctx context.Context, daemon string, flags ...string) (*wire.Log, error) {
	printed := &tailBuffer{limit: wire.MaxLog}
	if err := journal(ctx, daemon, printed, append(flags, "--show-cursor")...); err != nil {
		return nil, err
	}
	text := printed.wholeLines()
	last := hostrules.LastLines(text, 1)
	cursor, found := bytes.CutPrefix(last, []byte(cursorPrefix))
	if !found {
		return &wire.Log{Text: text}, nil
	}
	return &wire.Log{Text: text[:len(text)-len(last)], Cursor: string(bytes.TrimSpace(cursor))}, nil
}

func (s *systemd) lastRun(ctx context.Context, name string) []byte {
	since := s.runFile(name, runPaceEnded)
	if !exists(since) {
		since = s.inDaemon(name, bornFile)
	}
	text, _ := journalSince(ctx, name, since, wire.LastLines) // a journal that cannot be read says nothing
	return text
}

// readLog has journalctl's own cursor.
func (s *systemd) readLog(ctx context.Context, query wire.LogQuery) (*wire.Log, error) {
	if query.Cursor != "" {
		return journalWithCursor(ctx, query.Daemon, "--after-cursor", query.Cursor, "-n", strconv.Itoa(maxFollowed))
	}
	// journalctl fails, with no word of why, when it is asked for the cursor of no entry.
	last := &headBuffer{limit: 1}
	if err := journal(ctx, query.Daemon, last, "-n", "1"); err != nil || len(last.kept) == 0 {
		return &wire.Log{}, err
	}
	log, err := journalWithCursor(ctx, query.Daemon, "-n", "1")
	if err != nil || log.Cursor == "" {
		return &wire.Log{}, err
	}
	// A cursor does not go with --since, but it holds its entry's time.
	_, rest, _ := strings.Cut(log.Cursor, ";t=")
	hex, _, _ := strings.Cut(rest, ";")
	microseconds, err := strconv.ParseInt(hex, 16, 64)
	if err != nil {
		return nil, fmt.Errorf("journalctl gave the cursor %q, which has no time", log.Cursor)
	}
	log.Text, err = journalSince(ctx, query.Daemon, s.inDaemon(query.Daemon, bornFile), query.Last, "--until", journalTime(time.UnixMicro(microseconds)))
	return log, err
}
