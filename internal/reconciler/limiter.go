package reconciler

import "time"

// limiter bounds the round trips of one kind that are under way. One that is slow no longer counts, so hung hosts hold
// up no others for long. Slow is also measured against the others, or an overload would be met with still more work.
type limiter struct {
	slow time.Duration
	// usual is a moving average of those that have ended well.
	usual time.Duration
	begun map[*host]time.Time
	// counted is how many are not slow, and free when the first of them will be.
	counted int
	free    time.Time
	// refused is whether a host has been turned away since expire.
	refused bool
}

func newLimiter(slow time.Duration) *limiter {
	return &limiter{slow: slow, begun: map[*host]time.Time{}}
}

// expire frees the places of those that have ended or are slow.
func (l *limiter) expire(now time.Time) {
	l.counted = 0
	l.refused = false
	for _, began := range l.begun {
		l.count(began, now)
	}
}

func (l *limiter) count(began, now time.Time) {
	slowAt := began.Add(max(l.slow, 4*l.usual))
	if !now.Before(slowAt) {
		return
	}
	l.counted++
	if l.counted == 1 || slowAt.Before(l.free) {
		l.free = slowAt
	}
}

// take gives the host a place unless limit are taken, and then says when one will be free at the latest.
func (l *limiter) take(h *host, limit int, now time.Time) (taken bool, free time.Time) {
	if l.counted >= limit {
		l.refused = true
		return false, l.free
	}
	l.begun[h] = now
	l.count(now, now)
	return true, l.free
}

func (l *limiter) end(h *host, err error, now time.Time) {
	if began, had := l.begun[h]; had && err == nil {
		l.usual += (now.Sub(began) - l.usual) / 8
	}
	delete(l.begun, h)
}
