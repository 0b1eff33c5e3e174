package reconciler

import (
	"cmp"
	"strings"
	"time"

	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/supervisor"
)

const (
	// A daemon that has died crashLoop times, never staying up for steadyAfter, is in
	// a crash loop. It then has to be ready for loopProof before it counts as ready.
	crashLoop   = 3
	steadyAfter = 30 * time.Second
	loopProof   = 10 * time.Second
	// unhealthyGrace is how long a process that has been ready may fail its check before it counts as failed.
	unhealthyGrace = 10 * time.Second
)

// life is what has been seen of a daemon's processes over time.
type life struct {
	// seen has no ID if the daemon was not on its host. seenAt is when that look began.
	seen   supervisor.Observed
	seenAt time.Time
	// upSince is when its pid was first seen, and wasReady whether that process has ever been ready.
	upSince  time.Time
	wasReady bool
	// passingSince starts an unbroken run of good checks. It is proven once that has lasted for min_ready.
	passingSince time.Time
	proven       bool
	// doubted is set once this leader has seen it other than ready.
	doubted      bool
	unreadySince time.Time

	// crashes counts its deaths since it was last steady. crash says how the last one went, and lastLine what it printed last.
	crashes  int
	crash    string
	lastLine string
	// log is the end of what its latest process has printed.
	log []string
}

func (l *life) down() bool {
	return l.seen.State == supervisor.Crashed || l.seen.State == supervisor.Dead
}

// observed takes in a look at the host, and reports whether the process has died since the last.
func (l *life) observed(seen supervisor.Observed, began time.Time) (died bool) {
	before, first := l.seen, l.seenAt.IsZero()
	l.seen, l.seenAt = seen, began
	if seen.PID != before.PID {
		l.upSince, l.wasReady, l.passingSince, l.proven = time.Now(), false, time.Time{}, false
		l.doubted = l.doubted || !first
	}
	if seen.State == supervisor.Running && time.Since(l.upSince) >= steadyAfter {
		l.crashes, l.crash = 0, ""
	}
	deaths := seen.Deaths - before.Deaths
	if len(seen.Log) > 0 || l.down() {
		l.log = seen.Log
	}
	if l.down() || deaths > 0 {
		l.lastLine = ""
	}
	if l.down() && len(seen.Log) > 0 {
		l.lastLine = strings.TrimSpace(seen.Log[len(seen.Log)-1])
	}
	if deaths <= 0 || first && !l.down() {
		return false
	}
	l.crashes += deaths
	l.crash = cmp.Or(seen.Ended, l.crash, "exited")
	return !first
}

// restarted forgets the processes before orchd's own stop.
func (l *life) restarted() {
	*l = life{seenAt: l.seenAt, doubted: true}
}

func (d *daemon) crashLooping() bool { return d.crashes >= crashLoop && d.whole() && !d.reinstall }

// checked takes in whether the daemon runs and passes its check.
func (d *daemon) checked(passing bool) {
	switch {
	case !passing:
		d.passingSince, d.proven, d.doubted = time.Time{}, false, true
		return
	case d.passingSince.IsZero():
		d.passingSince = time.Now()
	}
	if proof := d.proof(); proof == 0 || !d.seenAt.Before(d.passingSince.Add(proof)) {
		d.proven, d.wasReady = true, true
	}
}

// proof is how long the daemon has to keep passing. A new leader believes one that was ready before its time.
func (d *daemon) proof() time.Duration {
	switch {
	case d.crashes >= crashLoop:
		return max(d.svc.Update.ReadyFor(), loopProof)
	case d.doubted || d.Starting():
		return d.svc.Update.ReadyFor()
	}
	return 0
}

// pollInterval is short while a daemon that is on its host has only just become unready.
func pollInterval(daemons []*daemon) time.Duration {
	interval := idlePoll
	for _, d := range daemons {
		if d.stopping {
			interval = min(interval, stopPoll)
		}
		if d.unreadySince.IsZero() || d.seen.ID == 0 || d.Stage == spec.StageRemoving {
			continue
		}
		since := d.unreadySince
		if d.passingSince.After(since) {
			since = d.passingSince
		}
		interval = min(interval, max(fastestPoll, time.Since(since)/8))
	}
	return interval
}
