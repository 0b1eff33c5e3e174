package simhost

import (
	"bytes"
	"slices"
	"strconv"
	"sync"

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

func (j *journal) read(query wire.LogQuery) *wire.Log {
	j.mu.Lock()
	defer j.mu.Unlock()
	if query.OfAttempt {
		return &wire.Log{Text: lastLines(j.text[j.lastRun:], query.Last)}
	}
	log := &wire.Log{Text: lastLines(j.text, query.Last), Cursor: strconv.Itoa(len(j.text))}
	if from, err := strconv.Atoi(query.Cursor); err == nil && from >= 0 && from <= len(j.text) {
		log.Text = j.text[from:]
	}
	return log
}

func lastLines(text []byte, count int) []byte {
	lines := slices.Collect(bytes.Lines(text))
	return bytes.Join(lines[max(len(lines)-count, 0):], nil)
}
