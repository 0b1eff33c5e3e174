// Package backoff spaces out the attempts at something that keeps failing.
package backoff

import (
	"math/rand/v2"
	"time"
)

// Longest is the usual limit on a delay.
const Longest = time.Minute

// Backoff is the record of the failures in a row of one piece of work. The zero value has none, and is due.
type Backoff struct {
	// Err is the latest failure.
	Err      error
	Failures int
	// At is when the next attempt is due.
	At time.Time
}

// Record takes in the outcome of an attempt. A success forgets the failures before it.
func (b *Backoff) Record(err error, now time.Time, limit time.Duration) {
	if err == nil {
		*b = Backoff{}
		return
	}
	b.Err = err
	b.Failures++
	b.At = After(now, b.Failures, limit)
}

// Due reports whether the next attempt may be made.
func (b Backoff) Due(now time.Time) bool { return !now.Before(b.At) }

// After returns when to try again. The delay doubles from a second up to the limit. Up to a fifth is added, or at the
// limit taken off, so that what failed together does not return together. That jitter follows from the time alone.
func After(failedAt time.Time, failures int, limit time.Duration) time.Time {
	doublings := min(max(failures-1, 0), 10)
	delay := min(time.Second<<doublings, limit)
	random := rand.New(rand.NewPCG(uint64(failedAt.UnixNano()), 0)) //nolint:gosec // it guards nothing
	jitter := time.Duration(random.Float64() * float64(delay) / 5)
	if delay == limit {
		return failedAt.Add(limit - jitter)
	}
	return failedAt.Add(min(delay+jitter, limit))
}
