package lifecycle

import (
	"fmt"
	"time"

	"github.com/orchd/orchd/internal/spec"
)

// A proxy is any daemon whose templates list another service's ready members. A daemon leaves those lists with the write
// that lets it stop. Its stop then waits until the proxies have their new files, and after that for stop.drain.

const (
	// defaultDrain holds for a daemon that has proxies. Any other stops at once.
	defaultDrain = 5 * time.Second
	// longestProxyWait keeps a proxy that cannot be given its files from holding a stop up for ever.
	longestProxyWait = 30 * time.Second
	// ProxyPoll is how often a service that waits for a proxy looks again.
	ProxyPoll = 100 * time.Millisecond
)

// Traffic is what the proxies of a daemon's service are doing.
type Traffic struct {
	// Proxied is set if it has any.
	Proxied bool
	// Lagging names one that may be running with an earlier list, and CatchingUp one of those that is about to get the current.
	Lagging, CatchingUp string
}

// drain is how far a daemon that is out of rotation has come. It is zero for one that is in rotation. A new leader starts it again.
type drain struct {
	// leftAt is when it left the lists, and unlistedAt when no proxy had it any more.
	leftAt, unlistedAt time.Time
}

// runDrain keeps the drain's clocks, and says what a stop that is due waits for.
func (e *evaluation) runDrain() (waits string) {
	if e.InRotation(e.On.Maintenance) || e.policy.Paused {
		e.drain = drain{}
		return ""
	}
	if e.drain.leftAt.IsZero() {
		e.drain.leftAt = e.now
	}
	lagging := e.Traffic.Lagging
	if e.drain.unlistedAt.IsZero() && lagging == "" {
		e.drain.unlistedAt = e.now
	}
	if !e.stopIsDue() {
		return ""
	}
	if e.drain.unlistedAt.IsZero() {
		if e.timer.await(e.drain.leftAt.Add(longestProxyWait)) {
			e.timer.await(e.now.Add(ProxyPoll))
			return "draining: waiting for " + lagging + " to drop it"
		}
		e.gaveUpOn = lagging
		e.drain.unlistedAt = e.now
	}
	if wait := e.drainTime(); e.timer.await(e.drain.unlistedAt.Add(wait)) {
		return fmt.Sprintf("draining for %v", wait)
	}
	return ""
}

// stopIsDue reports whether orchd is to stop a process that may have had traffic.
func (e *evaluation) stopIsDue() bool {
	stops := e.Going() || e.rests() || e.install.stop
	return stops && e.On.Usable && e.running() && !e.NeverReady() && !e.policy.RunsToEnd
}

func (e *evaluation) drainTime() time.Duration {
	switch {
	case e.policy.Drain != nil:
		return time.Duration(*e.policy.Drain)
	case e.Traffic.Proxied:
		return defaultDrain
	}
	return 0
}

// SetUnderWay says what the round trip that is under way does to the daemon.
func (d *Daemon) SetUnderWay(kind HostActionKind) { d.underWay = kind }

// MayLag reports whether the daemon may be running with other files than it now renders to.
func (d *Daemon) MayLag(on Host) bool {
	switch {
	case d.gone || !d.Joined() || d.policy.RunsToEnd:
		return false
	case d.Installing():
		return true
	case d.seenAt.IsZero():
		// Maintenance may be why its host has never answered.
		return !on.Maintenance
	case on.Usable && !d.running(), (on.Maintenance || d.Stopped) && d.stoppedForGood():
		return false
	}
	return !d.rendered() || d.filesChanged()
}

// KeepsUp reports whether nothing keeps a change of the daemon's files from being written.
func (d *Daemon) KeepsUp(on Host) bool {
	isTended := !d.policy.Paused && !d.policy.Unmanaged && d.InRotation(on.Maintenance) && !on.Maintenance
	return isTended && on.Usable && d.rendered() && d.attempts.Err == nil && !d.awaitsData()
}

// withFailing returns the assignment with its place in the ready lists brought up to date. What cannot be observed changes nothing.
func (d *Daemon) withFailing(decided Decision) spec.Daemon {
	next, status := d.Daemon, decided.Status
	switch host := decided.around.On; {
	// Format 1 has no place for it.
	case !decided.around.Traffic.Proxied || d.wanted.Format == 1 || d.policy.RunsToEnd:
		next.Failing = false
	case !host.Usable || d.seenAt.IsZero():
	case d.proven && status.Health.Ready:
		next.Failing = false
	case d.InRotation(host.Maintenance) && status.HealthKnown && !status.Health.Ready:
		next.Failing = true
	}
	return next
}
