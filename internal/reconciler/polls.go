package reconciler

import (
	"hash/crc32"
	"time"

	"github.com/orchd/orchd/internal/lifecycle"
)

const (
	// At most one host in pollShare, or leastPolls hosts, are being polled for no reason but the time.
	// It is a quarter of that while changes wait for their limiter.
	pollShare  = 32
	leastPolls = 16
	slowPoll   = time.Second
	// leastPollPause comes between two polls of a host, however much news it has.
	leastPollPause = 50 * time.Millisecond
)

// pollInterval is that of the daemon which needs the shortest.
func pollInterval(daemons []*daemon, now time.Time) time.Duration {
	interval := lifecycle.RestPoll
	for _, d := range daemons {
		interval = min(interval, d.PollInterval(now))
	}
	return interval
}

// spread is a part of the span that is fixed for the host, so that hosts which are due together drift apart.
func (h *host) spread(span time.Duration) time.Duration {
	const parts = 1 << 16
	return span / parts * time.Duration(crc32.ChecksumIEEE([]byte(h.Name))%parts)
}

// schedulePoll sets when a usable host is next observed.
func (r *Reconciler) schedulePoll(h *host, now time.Time) {
	interval := pollInterval(h.daemons, now)
	if interval >= lifecycle.IdlePoll {
		interval -= h.spread(interval / 5)
	}
	due := earliest(h.ended.Add(interval), latest(h.pollBy, h.ended.Add(leastPollPause)))
	r.pollQueue.remove(h.Name)
	r.pollQueue.addAt(h.Name, due)
}

// pollBy has the host observed at that time, if not sooner. One that is busy or in trouble has a round trip coming, which schedules it.
func (r *Reconciler) pollBy(h *host, at time.Time) {
	h.pollBy = earliest(h.pollBy, at)
	if r.hosts[h.Name] == h && h.usable() && !h.busy {
		r.schedulePoll(h, time.Now())
	}
}

// hearNews may be called on any goroutine.
func (r *Reconciler) hearNews(h *host) {
	if h.newsPosted.Swap(true) {
		return
	}
	r.inbox.post(func() {
		h.newsPosted.Store(false)
		r.pollBy(h, time.Time{})
	})
}

// startPolls starts those that are due, the most overdue first, and returns when it should be called again.
// They need no sync, unless they find something.
func (r *Reconciler) startPolls() (next time.Time) {
	now := time.Now()
	r.polls.expire(now)
	limit := max(leastPolls, len(r.hosts)/pollShare)
	if r.changes.refused {
		limit /= 4
	}
	for name, due := r.pollQueue.first(now); due; name, due = r.pollQueue.first(now) {
		if admitted, free := r.polls.take(r.hosts[name], limit, now); !admitted {
			return free
		}
		r.roundTrip(r.hosts[name], hostWork{})
	}
	return r.pollQueue.next()
}
