package helper

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strconv"

	"github.com/orchd/orchd/internal/helper/hostrules"
	"github.com/orchd/orchd/internal/hostapi/wire"
)

const (
	// maxFollowed is how many entries are read after a cursor at a time.
	maxFollowed = 1000
	// maxJournalJSON leaves room for the fields that come with each message.
	maxJournalJSON = 3 * wire.MaxLog
)

// journalEntry is one line of journalctl -o json.
type journalEntry struct {
	Cursor  string         `json:"__CURSOR"`
	Time    int64          `json:"__REALTIME_TIMESTAMP,string"`
	Message journalMessage `json:"MESSAGE"`
}

// journalMessage is a string, or a list of numbers if it is not printable UTF-8.
type journalMessage []byte

func (m *journalMessage) UnmarshalJSON(data []byte) error {
	if bytes.HasPrefix(data, []byte("[")) {
		return json.Unmarshal(data, (*[]byte)(m))
	}
	var text string
	err := json.Unmarshal(data, &text)
	*m = []byte(text)
	return err
}

// readLog has journalctl's own cursor.
func (s *systemd) readLog(ctx context.Context, query wire.LogQuery) (*wire.Log, error) {
	if query.Cursor != "" {
		entries, err := journalEntries(ctx, query.Daemon, "--after-cursor", query.Cursor, "-n", strconv.Itoa(maxFollowed))
		return logOf(entries), err
	}
	// The journal also has the output of any earlier daemon with this name.
	born, err := os.Stat(s.inDaemon(query.Daemon, bornFile))
	if err != nil {
		return &wire.Log{}, unlessMissing(err)
	}
	since := born.ModTime()
	if query.Since.After(since) {
		since = query.Since
	}
	// It reads backwards, since with --since, -n would give the first entries. Even for no lines, it takes one entry to have a cursor.
	entries, err := journalEntries(ctx, query.Daemon, "--reverse", "--since", journalTime(since), "-n", strconv.Itoa(max(query.Last, 1)))
	slices.Reverse(entries)
	log := logOf(entries)
	if query.Last == 0 {
		log = &wire.Log{Cursor: log.Cursor}
	}
	return log, err
}

func journalEntries(ctx context.Context, daemon string, flags ...string) ([]journalEntry, error) {
	printed := &headBuffer{limit: maxJournalJSON}
	if err := journal(ctx, daemon, printed, append(flags, "-o", "json", "--output-fields=MESSAGE")...); err != nil {
		return nil, err
	}
	return parseJournal(hostrules.EndedLines(printed.kept))
}

// parseJournal returns the first entries, as far as their messages fit in a wire.Log.
func parseJournal(text []byte) (entries []journalEntry, err error) {
	size := 0
	for line := range bytes.Lines(text) {
		var entry journalEntry
		if err := json.Unmarshal(line, &entry); err != nil {
			return nil, fmt.Errorf("cannot read the output of journalctl: %w", err)
		}
		if size += len(entry.Message) + 1; size > wire.MaxLog && len(entries) > 0 {
			break
		}
		entry.Message = entry.Message[:min(len(entry.Message), wire.MaxLog-1)]
		entries = append(entries, entry)
	}
	return entries, nil
}

// logOf takes the oldest entry first. One that a daemon has sent to the journal itself may have several lines.
func logOf(entries []journalEntry) *wire.Log {
	log := &wire.Log{}
	for _, entry := range entries {
		log.Text = append(append(log.Text, entry.Message...), '\n')
		log.Times = append(log.Times, slices.Repeat([]int64{entry.Time}, 1+bytes.Count(entry.Message, []byte("\n")))...)
		log.Cursor = entry.Cursor
	}
	return log
}
