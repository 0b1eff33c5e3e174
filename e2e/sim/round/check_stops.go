package main

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/orchd/orchd/internal/backoff"
	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/sandbox/simhost"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/store"
)

const (
	// noticeTime is the longest that a leader may need to learn of a change on a host, or that it cannot: a silence, with late messages around it.
	noticeTime = silenceLimit + 12*time.Second
	// calmNoticeTime is that with no fault in the way. It allows for the pace of checks, and for min_ready.
	calmNoticeTime = 3 * time.Second
)

// noteOrders finds the stops that a commit has ordered.
func (c *checker) noteOrders(before store.State) {
	if c.state.Daemons.Same(before.Daemons) && c.state.Hosts.Same(before.Hosts) {
		return
	}
	for d := range c.state.Daemons.All() {
		a := c.assignment(d.ID)
		old, existed := before.Daemons.Get(d.Key())
		if !d.Joined() && c.processOf(d.ID) == nil {
			a.downSince = c.now()
		}
		restarts := d.Revision != old.Revision || d.Epoch != old.Epoch
		leaves := d.Going() && !old.Going()
		parks := isParked(c.state, d) && !isParked(before, old)
		if !existed || !restarts && !leaves && !parks {
			continue
		}
		a.ordered = c.now()
		// One that is about to stop already does not pass the gate again.
		if old.Stage == spec.StageDeployed && !isParked(before, old) {
			c.noteGate(d)
		}
	}
}

// noteGate writes down what the gate must have known when it let the daemon go.
func (c *checker) noteGate(d spec.Daemon) {
	svc, _ := c.state.Services.Get(d.Service)
	a, p := c.assignment(d.ID), c.processOf(d.ID)
	a.gated, a.knownDown = nil, nil
	if p == nil || !p.serves() || p.hasLostItsData() || !c.isKnown(p.readyAt, d.Host) || countOf(svc) == 0 || svc.Stopped {
		return
	}
	switch a.gated = p; {
	case d.Going():
		a.cause = simhost.StopsToRemove
	case isParked(c.state, d):
		a.cause = simhost.StopsToDisable
	default:
		a.cause = simhost.StopsToInstall
	}
	for _, peer := range c.state.DaemonsOf(d.Service) {
		if other := c.assignment(peer.ID); other.takenDown || c.isKnown(other.downSince, peer.Host) {
			a.knownDown = append(a.knownDown, peer.ID)
		}
	}
	// Later commands may remove the others before the stop arrives, so this is judged now.
	if a.cause == simhost.StopsToDisable {
		up, down := c.peersOf(d)
		c.require(len(up) > 0, ruleGate, "%s is to stop for maintenance, and no other is ready; these are down: %v", d.Name, down)
	}
}

// isKnown reports whether the leader has had the time to learn of what happened on a host at that moment.
func (c *checker) isKnown(happened moment, host string) bool {
	now := c.now()
	isCalm := c.news.isOver(now) && c.record(c.host(host)).isOver(now)
	return happened < now-noticeTime || isCalm && happened < now-calmNoticeTime
}

// isParked reports whether the daemon is to be stopped for an operator, or for its host's maintenance.
func isParked(state store.State, d spec.Daemon) bool {
	h, _ := state.Hosts.Get(d.Host)
	return d.Stopped || h.Status == inventory.Maintenance && !d.StopDeferred
}

// mayStop judges orchd's stop of a process, just before the signal.
func (c *checker) mayStop(p *process) {
	a, onHost := c.assignment(p.id), c.record(p.host)
	if isUntouched(p.service) && c.isOriginal(p) {
		c.require(onHost.wasUpset || onHost.wasNamed, ruleQuiet, "%s is stopped, and nothing has happened to it or to its host", p.name)
	}
	d, assigned := c.state.Daemons.Get(p.id.Key())
	if !assigned {
		c.require(a.abandoned || c.isRestored, ruleQuiet, "%s is stopped with no assignment, and has never been given up", p.name)
		return
	}
	if !p.serves() {
		return
	}
	isCurrent := strings.Contains(p.manifest, fmt.Sprintf("\nrevision=%d\nepoch=%d\n", d.Revision, d.Epoch))
	isDue := !isCurrent || d.Going() || isParked(c.state, d)
	// An order that has been taken back may still be on its way.
	wasDue := a.ordered != never && a.ordered > p.started-noticeTime
	c.require(isDue || wasDue || c.isRestored, ruleFence, "%s is stopped, and no order for that is in force", p.name)

	if a.gated == p {
		c.passesGate(d, a.cause)
		a.takenDown = true
	}
}

// isOriginal reports whether a process has run since before this round.
func (c *checker) isOriginal(p *process) bool { return p.started < c.roundBegan }

// passesGate judges the stop of a daemon that was well. Every service has a max_unavailable of 1.
func (c *checker) passesGate(d spec.Daemon, why simhost.EventKind) {
	if isStateful(d.Service) || why == simhost.StopsToInstall {
		_, down := c.peersOf(d)
		c.require(len(down) == 0, ruleGate, "%s is stopped while these are down: %v", d.Name, down)
	}
}

// peersOf names the service's other members. One is down if it is so now, and the gate must have known when the stop was ordered.
func (c *checker) peersOf(d spec.Daemon) (maybeUp, down []string) {
	quorum, judged := isStateful(d.Service), c.assignment(d.ID)
	peers := c.state.DaemonsOf(d.Service)
	for _, peer := range peers {
		a, p := c.assignment(peer.ID), c.processOf(peer.ID)
		// A move has two assignments for one ordinal, of which either will do.
		moves := slices.ContainsFunc(peers, func(other spec.Daemon) bool { return other.Ordinal == peer.Ordinal && other.ID != peer.ID })
		// A quorum counts on a member that leaves until its process has ended. Any other service counts on none that leaves or may be lost.
		excused := peer.Going() && (!quorum || p == nil || c.onlyAwaitsHost(peer)) || !quorum && c.record(c.host(peer.Host)).wasUpset
		wasDown := slices.Contains(judged.knownDown, peer.ID) && a.downSince <= judged.ordered
		knownDown := wasDown || quorum && a.takenDown && !c.onlyAwaitsHost(d)
		switch {
		case peer.ID == d.ID:
		case knownDown && peer.Joined() && !moves && !excused:
			down = append(down, peer.Name)
		default:
			maybeUp = append(maybeUp, peer.Name)
		}
	}
	return maybeUp, down
}

// onlyAwaitsHost reports whether the daemon has been removed, on a host that may have been out of reach. It is then no member any more.
func (c *checker) onlyAwaitsHost(d spec.Daemon) bool {
	return d.Stage == spec.StageRemoving && (!c.record(c.host(d.Host)).isOver(c.now()) || !c.news.isOver(c.now()))
}

// refused follows a fault in which a host has refused the leader, which then tries it only now and then.
func (c *checker) refused(h *host) {
	r := c.record(h)
	r.until = max(r.until, c.now()+backoff.Longest+noticeTime)
}

// listsBackends has a proxy keep each daemon of edge that nothing has happened to.
func (c *checker) listsBackends(proxyDaemon, list string) {
	for _, p := range c.running(func(p *process) bool { return p.service == edge && c.isOriginal(p) }) {
		onHost := c.record(p.host)
		c.require(onHost.wasUpset || onHost.wasNamed || strings.Contains(list, p.name+" "), ruleQuiet, "%s no longer lists %s, which is well", proxyDaemon, p.name)
	}
}

// forgetsOnlyTheAbsent judges the assignments that a commit has deleted.
func (c *checker) forgetsOnlyTheAbsent(before store.State) {
	if c.state.Daemons.Same(before.Daemons) {
		return
	}
	for d := range before.Daemons.All() {
		if _, kept := c.state.Daemons.Get(d.Key()); kept {
			continue
		}
		// An orphan that an operator adopts takes the place of an older assignment, whether or not the host of that answers.
		onHost := c.record(c.host(d.Host))
		if d.Abandoned || c.isRestored && !d.Going() {
			c.assignment(d.ID).abandoned = true
			c.require(onHost.wasUpset || c.isRestored || !isUntouched(d.Service), ruleQuiet, "%s is given up, though its host has never been lost", d.Name)
			continue
		}
		c.require(c.processOf(d.ID) == nil, ruleFence, "orchd has forgotten %s, which still runs", d.Name)
		c.assignment(d.ID).forgotten = true
	}
}

func (c *checker) isOnlyCopy(p *process) {
	copies := c.running(func(other *process) bool { return other.service == p.service && other.ordinal == p.ordinal })
	c.require(len(copies) == 0, ruleOneCopy, "%s has started while its ordinal runs as another process", p.name)
}
