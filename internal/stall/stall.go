// Package stall notices a transfer that makes no progress. A slow one may take as long as it needs.
package stall

import (
	"io"
	"time"
)

// Timer fires once nothing has been read for its limit.
type Timer struct {
	timer *time.Timer
	limit time.Duration
}

// After starts one, which calls stalled on a goroutine of its own.
func After(limit time.Duration, stalled func()) Timer {
	return Timer{time.AfterFunc(limit, stalled), limit}
}

// Stop keeps it from firing, until the next read.
func (t Timer) Stop() { t.timer.Stop() }

// Watch returns a reader that sets the timer back whenever it has read something.
func (t Timer) Watch(from io.Reader) io.Reader { return reader{from, t} }

type reader struct {
	from io.Reader
	Timer
}

func (r reader) Read(buffer []byte) (int, error) {
	n, err := r.from.Read(buffer)
	if n > 0 {
		r.timer.Reset(r.limit)
	}
	return n, err
}
