package simhost

import (
	"strconv"
	"strings"
	"sync"

	"github.com/orchd/orchd/internal/helper/hostrules"
	"github.com/orchd/orchd/internal/hostapi/wire"
)

// journal is what a daemon has printed.
type journal struct {
	mu   sync.Mutex
	text []byte
	// lastRun is where the output of its latest process begins.
	lastRun int
}

func (j *journal) Write(data []byte) (int, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.text = append(j.text, data...)
	return len(data), nil
}

func (j *journal) beginRun() {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.lastRun = len(j.text)
}

// all returns bytes that the caller must not change.
func (j *journal) all() []byte {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.text
}

// excerpt is the end of the latest run, as a report has it.
func (j *journal) excerpt(lines int) []byte {
	return hostrules.CutLines(j.read(wire.LogQuery{OfAttempt: true, Last: lines}).Text)
}

// cursorStart comes before an offset, since the API takes only cursors of the form that the real supervisors have.
const cursorStart = "0:"

func (j *journal) read(query wire.LogQuery) *wire.Log {
	j.mu.Lock()
	defer j.mu.Unlock()
	if query.OfAttempt {
		return &wire.Log{Text: tail(j.text[j.lastRun:], query.Last)}
	}
	from, err := strconv.Atoi(strings.TrimPrefix(query.Cursor, cursorStart))
	if err != nil || from < 0 || from > len(j.text) {
		return &wire.Log{Text: tail(j.text, query.Last), Cursor: cursorStart + strconv.Itoa(len(j.text))}
	}
	text := j.text[from:min(len(j.text), from+wire.MaxLog)]
	// A line that is still being written waits for the next call, unless it alone fills this one.
	if ended := hostrules.EndedLines(text); len(ended) > 0 || len(text) < wire.MaxLog {
		text = ended
	}
	return &wire.Log{Text: text, Cursor: cursorStart + strconv.Itoa(from+len(text))}
}

// tail returns as many of the last lines as fit in a reply.
func tail(text []byte, lines int) []byte {
	if len(text) > wire.MaxLog {
		text = hostrules.AfterFirstLine(text[len(text)-wire.MaxLog:])
	}
	return hostrules.LastLines(text, lines)
}
