package reconciler

import (
	"maps"
	"slices"
	"time"
)

// turns bounds the round trips of one kind that are under way. One that is slow no longer counts, so hung hosts hold up no others for long.
type turns struct {
	slow  time.Duration
	begun map[*host]time.Time
}

func newTurns(slow time.Duration) turns { return turns{slow, map[*host]time.Time{}} }

// take gives the host a turn unless limit are taken, and then says when one will be free at the latest.
func (t turns) take(h *host, limit int) (taken bool, free time.Time) {
	now := time.Now()
	if len(t.begun) >= limit {
		return false, slices.MinFunc(slices.Collect(maps.Values(t.begun)), time.Time.Compare).Add(t.slow)
	}
	t.begun[h] = now
	return true, now
}

// expire frees the turns of those that are slow.
func (t turns) expire() {
	maps.DeleteFunc(t.begun, func(_ *host, began time.Time) bool { return time.Since(began) >= t.slow })
}

func (t turns) end(h *host) { delete(t.begun, h) }
