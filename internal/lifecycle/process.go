package lifecycle

import (
	"cmp"
	"time"

	"github.com/orchd/orchd/internal/crashlog"
	"github.com/orchd/orchd/internal/hostapi"
	"github.com/orchd/orchd/internal/spec"
)

const (
	// A daemon that has died crashLoop times, never staying up for steadyAfter, is in
	// a crash loop. It then has to be ready for loopProof before it counts as ready.
	crashLoop   = 3
	steadyAfter = 30 * time.Second
	loopProof   = 10 * time.Second
	// unhealthyGrace is how long a process that has been ready may fail its check before it counts as failed.
	unhealthyGrace = 10 * time.Second

	// A daemon is polled between these intervals: often just after it has
	// stopped being ready, or has been started, and then less and less.
	fastestPoll  = 200 * time.Millisecond
	stoppingPoll = 500 * time.Millisecond
	// IdlePoll is the longest interval for a daemon that is not at rest.
	IdlePoll = 5 * time.Second
	// RestPoll is the interval for one that is. Its host says when it changes, so a poll only catches what that has missed.
	RestPoll = time.Minute
)

// process is what has been observed of a daemon's processes over time.
type process struct {
	// seen has no ID if the daemon was not on its host. seenAt is when that poll began.
	seen   hostapi.Observed
	seenAt time.Time
	// upSince is when its pid was first seen, and wasReady whether that process has ever been ready.
	upSince  time.Time
	wasReady bool
	// passingSince starts an unbroken run of good checks. It is proven once that has lasted for min_ready.
	passingSince time.Time
	proven       bool
	// failingSince starts an unbroken run of failed checks, in a service that restarts its daemons for that.
	failingSince time.Time
	// doubted is set once this leader has seen it other than ready.
	doubted      bool
	unreadySince time.Time

	// crashes counts its deaths since it was last steady.
	crashes int
	// crash says how the last one went, and cause is the line of its output that says why.
	crash, cause string
	// log is the end of what its latest process has printed.
	log []string
}

func (p *process) running() bool { return p.seen.State == hostapi.Running }

func (p *process) down() bool { return p.seen.State == hostapi.Crashed || p.seen.State == hostapi.Dead }

func (p *process) restarts() int {
	if p.down() {
		return max(p.seen.Deaths-1, 0)
	}
	return max(p.seen.Deaths, 0)
}

// absent reports whether nothing of the daemon was on its host.
func (p *process) absent() bool { return p.seen.ID == 0 }

// stoppedForGood reports whether it has no process, and would get none at a boot.
func (p *process) stoppedForGood() bool {
	return p.absent() || !p.seen.Enabled && p.seen.State == hostapi.Stopped
}

// observe reports whether the process has died since the last observation.
func (p *process) observe(seen hostapi.Observed, polledAt, now time.Time) (died bool) {
	before := p.seen
	first := p.seenAt.IsZero()
	p.seen, p.seenAt = seen, polledAt
	if seen.PID != before.PID {
		p.upSince = now
		p.passingSince, p.failingSince = time.Time{}, time.Time{}
		p.wasReady, p.proven = false, false
		p.doubted = p.doubted || !first
	}
	if p.running() && now.Sub(p.upSince) >= steadyAfter {
		p.crashes, p.crash = 0, ""
	}
	deaths := seen.Deaths - before.Deaths
	p.keepOutput(deaths > 0)
	if deaths <= 0 || first && !p.down() {
		return false
	}
	p.crashes += deaths
	p.crash = cmp.Or(seen.Ended, p.crash, "exited")
	return !first
}

func (p *process) keepOutput(died bool) {
	log := p.seen.Log
	if len(log) > 0 || p.down() {
		p.log = log
	}
	if p.down() || died {
		p.cause = ""
	}
	if p.down() && len(log) > 0 {
		p.cause = crashlog.Cause(log)
	}
}

// forgetProcesses drops what is known of those before orchd's own stop.
func (p *process) forgetProcesses() { *p = process{seenAt: p.seenAt, doubted: true} }

func (d *Daemon) crashLooping() bool { return d.crashes >= crashLoop && d.whole() && !d.reinstall }

// checked takes in whether the daemon runs and passes its check.
func (d *Daemon) checked(passing bool, now time.Time) {
	if !passing {
		d.passingSince = time.Time{}
		d.proven = false
		d.doubted = true
		return
	}
	if d.passingSince.IsZero() {
		d.passingSince = now
	}
	if proof := d.proof(); proof == 0 || !d.seenAt.Before(d.passingSince.Add(proof)) {
		d.proven, d.wasReady = true, true
	}
}

// proof is how long the daemon has to keep passing. A new leader believes one that was ready before its time.
func (d *Daemon) proof() time.Duration {
	switch {
	case d.crashes >= crashLoop:
		return max(d.policy.Update.ReadyFor(), loopProof)
	case d.doubted || d.Starting() || d.Failing:
		return d.policy.Update.ReadyFor()
	}
	return 0
}

// PollInterval is short while a daemon that is on its host has only just become unready.
func (d *Daemon) PollInterval(now time.Time) time.Duration {
	// Only the leader can make a check in the daemon's own protocol.
	if d.AtRest() && d.wanted.Process.Health.Exchange == nil {
		return RestPoll
	}
	interval := IdlePoll
	if d.stopping {
		interval = stoppingPoll
	}
	if d.unreadySince.IsZero() || d.absent() || d.Stage == spec.StageRemoving {
		return interval
	}
	since := d.unreadySince
	if d.passingSince.After(since) {
		since = d.passingSince
	}
	return min(interval, max(fastestPoll, now.Sub(since)/8))
}

// AtRest reports whether another observation that finds the same would change nothing about the daemon.
func (d *Daemon) AtRest() bool {
	return (d.proven || d.policy.RunsToEnd) && d.unreadySince.IsZero() && d.crashes == 0 && !d.stopping && !d.Unverified
}

// Proving reports whether the daemon passes its check, and has yet to do so for min_ready.
func (d *Daemon) Proving() bool { return !d.passingSince.IsZero() && !d.proven }

// WantsLog reports whether the next poll should fetch the end of the daemon's output.
func (d *Daemon) WantsLog() bool {
	return !d.unreadySince.IsZero() && !d.absent() && d.passingSince.IsZero()
}

// Seen is the latest observation. It has no ID if the daemon was not on its host.
func (d *Daemon) Seen() hostapi.Observed { return d.seen }
