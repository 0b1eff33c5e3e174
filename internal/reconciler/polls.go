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
)

// pollInterval is that of the daemon which needs the shortest.
func pollInterval(daemons []*daemon, now time.Time) time.Duration {
	interval := lifecycle.IdlePoll
	for _, d := range daemons {
		interval = min(interval, d.PollInterval(now))
	}
	return interval
}

// schedulePoll sets when a usable host is next observed. Each has a period of its own, so that they drift apart.
func (r *Reconciler) schedulePoll(h *host, now time.Time) {
	interval := pollInterval(h.daemons, now)
	if interval == lifecycle.IdlePoll {
		interval -= time.Duration(crc32.ChecksumIEEE([]byte(h.Name))%250) * time.Millisecond
	}
	r.pollQueue.remove(h.Name)
	r.pollQueue.addAt(h.Name, h.ended.Add(interval))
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
