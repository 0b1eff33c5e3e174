package reconciler

import (
	"cmp"
	"errors"
	"time"

	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/store"
	"github.com/orchd/orchd/internal/supervisor"
)

// daemon is the loop's memory of one assignment. A new leader starts without it.
type daemon struct {
	spec.Daemon
	// elder is an older assignment of the same name, which has to go before this one starts.
	elder *daemon
	// seen has no ID if the daemon was not on its host.
	seen supervisor.Observed
	// process is what its driver prepared, until that is installed.
	process   *spec.Process
	reinstall bool
	// startedAt is when this leader last installed it. What a driver saw earlier is about another process.
	startedAt time.Time
	// gone is set once a fenced removal found nothing left on the host.
	gone     bool
	released bool

	// failure is why the last attempt to prepare, install, remove or release it failed.
	failure  error
	attempts int
	retryAt  time.Time
	// crash says how it last died, and log what it printed, since it was last ready.
	crash        string
	log          []string
	unreadySince time.Time
	// reported is set between the events that say it failed and that it is ready.
	reported bool
}

// trackDaemons brings the loop's memory in line with the assignments.
func (r *Reconciler) trackDaemons(state store.State) {
	known := r.daemons
	r.daemons = make(map[spec.DaemonID]*daemon, len(known))
	byName := map[string]*daemon{}
	for assigned := range state.Daemons.All() {
		d := cmp.Or(known[assigned.ID], &daemon{unreadySince: time.Now()})
		if assigned.Phase == spec.PhaseRemoving && d.Phase != spec.PhaseRemoving {
			d.process = nil
			d.attempted(nil)
		}
		d.Daemon, d.elder = assigned, byName[assigned.Name]
		r.daemons[d.ID], byName[d.Name] = d, d
	}
}

// missing says what has to be put on the host for the daemon to run; "" if nothing.
func (d *daemon) missing() string {
	switch {
	case d.seen.ID == 0:
		return "it is not on its host"
	case d.seen.State == supervisor.Changing:
		return "" // a start now would cancel someone's stop, or the host's shutdown
	case d.seen.Hash == "":
		return "its unit or files are incomplete"
	case d.seen.State == supervisor.Stopped:
		return "it is stopped"
	case d.reinstall:
		return "an operator asked for another try"
	}
	return ""
}

func (d *daemon) attempted(failure error) {
	d.failure = failure
	if failure == nil {
		d.attempts, d.retryAt = 0, time.Time{}
		return
	}
	d.attempts++
	d.retryAt = time.Now().Add(backoff(d.attempts, maxBackoff))
}

func (d *daemon) installed(seen supervisor.Observed, failure error) {
	d.seen, d.process, d.reinstall, d.crash = seen, nil, false, ""
	if why := d.missing(); failure == nil && why != "" {
		failure = errors.New("cannot start the unit: " + why)
	}
	d.attempted(failure)
	d.startedAt = time.Now()
	if failure == nil {
		d.unreadySince = d.startedAt
	}
}

func (d *daemon) observed(seen supervisor.Observed) {
	if seen.State == supervisor.Crashed || d.seen.ID != 0 && seen.Restarts > d.seen.Restarts {
		d.crash = cmp.Or(seen.Ended, d.crash, "exited")
	}
	if len(seen.Log) > 0 {
		d.log = seen.Log
	}
	d.seen = seen
}

// retry forgets a failure, so that the next attempt is made now and judged afresh.
func (d *daemon) retry() {
	d.reinstall = d.reinstall || d.crash != "" || d.reported
	d.crash = ""
	d.attempted(nil)
}

func (d *daemon) ready() {
	d.crash, d.log, d.unreadySince, d.reinstall = "", nil, time.Time{}, false
	if d.missing() == "" {
		d.attempted(nil)
	}
}

// pollInterval is short while a daemon that is on its host has only just become unready.
func pollInterval(daemons []*daemon) time.Duration {
	interval := idlePoll
	for _, d := range daemons {
		if !d.unreadySince.IsZero() && d.seen.ID != 0 && d.Phase != spec.PhaseRemoving {
			interval = min(interval, max(fastestPoll, time.Since(d.unreadySince)/8))
		}
	}
	return interval
}
