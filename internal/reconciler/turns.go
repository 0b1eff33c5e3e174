package reconciler

import "time"

// turns bounds the round trips of one kind that are under way. One that is slow no longer counts, so hung hosts hold
// up no others for long. Slow is also measured against the others, or an overload would be met with still more work.
type turns struct {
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

func newTurns(slow time.Duration) *turns { return &turns{slow: slow, begun: map[*host]time.Time{}} }

func (t *turns) count(began time.Time) {
	if until := began.Add(max(t.slow, 4*t.usual)); time.Now().Before(until) {
		if t.counted++; t.counted == 1 || until.Before(t.free) {
			t.free = until
		}
	}
}

// expire frees the turns of those that have ended or are slow.
func (t *turns) expire() {
	t.counted, t.refused = 0, false
	for _, began := range t.begun {
		t.count(began)
	}
}

// take gives the host a turn unless limit are taken, and then says when one will be free at the latest.
func (t *turns) take(h *host, limit int) (taken bool, free time.Time) {
	if t.counted >= limit {
		t.refused = true
		return false, t.free
	}
	t.begun[h] = time.Now()
	t.count(t.begun[h])
	return true, t.free
}

func (t *turns) end(h *host, err error) {
	if began, had := t.begun[h]; had && err == nil {
		t.usual += (time.Since(began) - t.usual) / 8
	}
	delete(t.begun, h)
}
