package reconciler

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/orchd/orchd/internal/backoff"
	"github.com/orchd/orchd/internal/hostapi"
	"github.com/orchd/orchd/internal/lifecycle"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/words"
)

// A host gets its packages, users and images beside its round trips, so that a slow mirror or a held lock delays no other daemon.

const (
	// lockPoll is how often a host is asked again while something else holds its package lock.
	lockPoll = 2 * time.Second
	// longestPreparePause keeps a package that does not exist from having the mirrors asked every minute.
	longestPreparePause = 10 * time.Minute
)

// preparation is the memory of one requirement or root on one host. It lasts only while a daemon
// waits for it, so the host is asked anew before each start.
type preparation struct {
	// requires is set for a requirement, and unpack for a root.
	requires spec.Requires
	unpack   hostapi.Unpack

	busy, done bool
	// outcome is the host's last answer about a requirement.
	outcome  hostapi.Outcome
	attempts backoff.Backoff
}

// preparer is the loop's memory of what one host is getting ready for.
type preparer struct {
	// requirements and roots are by their names in needs.
	requirements, roots map[string]*preparation
	// The host does one of each at a time.
	installing, unpacking bool
}

// progress takes the words for one that has not begun, which may be nil.
func (p *preparation) progress(doing string) lifecycle.Preparation {
	switch {
	case p == nil:
		return lifecycle.Preparation{Doing: doing}
	case p.done:
		return lifecycle.Preparation{}
	case p.outcome.LockHolder != "":
		return lifecycle.Preparation{Doing: "waiting for the package lock, which " + p.outcome.LockHolder + " holds"}
	case len(p.outcome.Missing) > 0:
		doing = "installing " + words.Abridge(p.outcome.Missing, 5)
	}
	return lifecycle.Preparation{Doing: doing, Failure: lastingFailure(p.attempts)}
}

// prepareHost starts whatever its daemons wait for, now or at their turn in a rollout.
func (r *Reconciler) prepareHost(h *host, now time.Time) {
	r.trackPreparations(h)
	var unchecked, lacking []*preparation
	for _, p := range r.duePreparations(h, h.requirements, now) {
		if len(p.outcome.Missing) == 0 {
			unchecked = append(unchecked, p)
		} else {
			lacking = append(lacking, p)
		}
	}
	if len(unchecked) > 0 {
		r.require(h, unchecked, false)
	}
	if len(lacking) > 0 && !h.installing {
		r.require(h, lacking, true)
	}
	for _, p := range r.duePreparations(h, h.roots, now) {
		if !h.unpacking && h.missingArtifact(p.unpack.Layers) == "" {
			r.unpack(h, p)
		}
	}
}

func (r *Reconciler) trackPreparations(h *host) {
	before := h.preparer
	h.requirements, h.roots = nil, nil
	keep := func(into *map[string]*preparation, name string, known *preparation, n needs) {
		if name == "" || (*into)[name] != nil {
			return
		}
		if *into == nil {
			*into = map[string]*preparation{}
		}
		(*into)[name] = cmp.Or(known, &preparation{requires: n.requires, unpack: n.root})
	}
	track := func(n needs) {
		keep(&h.requirements, n.requirement, before.requirements[n.requirement], n)
		keep(&h.roots, n.root.Root, before.roots[n.root.Root], n)
	}
	for _, d := range h.daemons {
		if d.decision.Prepare && !r.doomed(d) {
			track(r.ownNeeds(d))
		}
		if d.decision.PrepareUpcoming {
			track(r.upcomingNeeds(d))
		}
	}
}

// duePreparations are in order of name. The host is queued for those that are backing off.
func (r *Reconciler) duePreparations(h *host, all map[string]*preparation, now time.Time) (due []*preparation) {
	for _, name := range slices.Sorted(maps.Keys(all)) {
		switch p := all[name]; {
		case p.busy || p.done:
		case p.attempts.Due(now):
			due = append(due, p)
		default:
			r.hostQueue.addAt(h.Name, p.attempts.At)
		}
	}
	return due
}

// require asks a host what it lacks, which is quick, or has it install that.
func (r *Reconciler) require(h *host, batch []*preparation, install bool) {
	var required []spec.Requires
	for _, p := range batch {
		p.busy = true
		required = append(required, p.requires)
	}
	h.installing = h.installing || install
	machine := h.machine
	r.spawn(func() func() {
		outcomes, err := machine.Require(r.term, required, install)
		if err != nil {
			outcomes = slices.Repeat([]hostapi.Outcome{{Failure: fmt.Errorf("cannot see to what it requires: %w", err)}}, len(batch))
		}
		return func() {
			h.installing = h.installing && !install
			for i, p := range batch {
				r.endPreparation(h, p, outcomes[i])
			}
		}
	})
}

func (r *Reconciler) unpack(h *host, p *preparation) {
	p.busy, h.unpacking = true, true
	machine, root := h.machine, p.unpack
	r.spawn(func() func() {
		err := machine.Unpack(r.term, root)
		if err != nil {
			err = fmt.Errorf("cannot unpack the image: %w", err)
		}
		return func() {
			h.unpacking = false
			r.endPreparation(h, p, hostapi.Outcome{Failure: err})
		}
	})
}

func (r *Reconciler) endPreparation(h *host, p *preparation, outcome hostapi.Outcome) {
	now := time.Now()
	p.busy, p.outcome = false, outcome
	switch {
	case outcome.Failure != nil:
		p.outcome = hostapi.Outcome{}
		p.attempts.Record(fmt.Errorf("%s: %w", h.Name, outcome.Failure), now, longestPreparePause)
	case outcome.LockHolder != "":
		p.attempts.At = now.Add(lockPoll)
	case len(outcome.Missing) == 0:
		p.done = true
	}
	r.hostQueue.add(h.Name)
	r.queueServicesOn(h)
}

// doubtPreparations follows an install that has failed, perhaps since someone has undone them.
func (r *Reconciler) doubtPreparations(d *daemon, h *host) {
	n := r.ownNeeds(d)
	delete(h.requirements, n.requirement)
	delete(h.roots, n.root.Root)
}

// retryPreparations ends the back-off of those that have failed.
func (p *preparer) retryPreparations() {
	for _, all := range []map[string]*preparation{p.requirements, p.roots} {
		for _, each := range all {
			each.attempts = backoff.Backoff{}
		}
	}
}

// unusedRoots are those that have been unpacked for a revision which no daemon of the host has or is going to get.
func (r *Reconciler) unusedRoots(h *host) []string {
	return slices.DeleteFunc(slices.Clone(h.report.Roots), func(root string) bool {
		return slices.ContainsFunc(h.daemons, func(d *daemon) bool {
			return r.ownNeeds(d).root.Root == root || r.upcomingNeeds(d).root.Root == root
		})
	})
}
