package reconciler

import (
	"hash/crc32"
	"slices"
	"time"

	"github.com/orchd/orchd/internal/supervisor"
)

const (
	// At most one host in roundShare, or leastRound hosts, are being looked at for no reason but the time.
	// It is a quarter of that while changes wait for a turn.
	roundShare = 32
	leastRound = 16
	slowLook   = time.Second
	// scanEvery spaces out the search for hosts whose time has come.
	scanEvery = 10 * time.Millisecond
)

// rounds is the looks that are due by the clock. They need no pass, unless they find something.
type rounds struct {
	// programs are looked for on every host.
	programs []string
	// queue has the hosts that were due at the last scan, the most overdue first.
	queue  []*host
	scanAt time.Time
	turns  *turns
}

// schedule sets when the host is next looked at. Each has a period of its own, so that they drift apart.
func (r *Reconciler) schedule(h *host) {
	interval := h.interval(h.daemons)
	if interval == idlePoll && h.usable() {
		interval -= time.Duration(crc32.ChecksumIEEE([]byte(h.Name))%250) * time.Millisecond
	}
	if h.lookAt = h.ended.Add(interval); h.lookAt.Before(r.rounds.scanAt) {
		r.rounds.scanAt = h.lookAt
	}
}

// makeRounds starts the looks that are due, and returns when it should be called again.
func (r *Reconciler) makeRounds() (next time.Time) {
	rs, now := &r.rounds, time.Now()
	waits := func(h *host) bool { return !h.busy && !h.lookAt.IsZero() && r.hosts[h.Name] == h }
	if len(rs.queue) == 0 && !now.Before(rs.scanAt) {
		rs.scanAt = now.Add(idlePoll)
		for _, h := range r.hosts {
			switch {
			case !waits(h):
			case !h.lookAt.After(now):
				rs.queue = append(rs.queue, h)
			case h.lookAt.Before(rs.scanAt):
				rs.scanAt = h.lookAt
			}
		}
		slices.SortFunc(rs.queue, func(a, b *host) int { return a.lookAt.Compare(b.lookAt) })
		rs.scanAt = slices.MaxFunc([]time.Time{rs.scanAt, now.Add(scanEvery)}, time.Time.Compare)
	}
	rs.turns.expire()
	limit := max(leastRound, len(r.hosts)/roundShare)
	if r.changes.refused {
		limit /= 4
	}
	for ; len(rs.queue) > 0; rs.queue = rs.queue[1:] {
		if h := rs.queue[0]; waits(h) && !h.lookAt.After(now) {
			if taken, free := rs.turns.take(h, limit); !taken {
				return free
			}
			r.visit(h, supervisor.Batch{})
		}
	}
	return rs.scanAt
}

// atRest reports whether another look that finds the same would change nothing about the host's daemons.
func (h *host) atRest() bool {
	return !slices.ContainsFunc(h.daemons, func(d *daemon) bool {
		return !d.proven || !d.unreadySince.IsZero() || d.crashes > 0 || d.stopping || d.Unverified
	})
}
