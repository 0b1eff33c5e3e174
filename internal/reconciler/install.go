package reconciler

import (
	"errors"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/scheduler"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/supervisor"
)

// A new process may die of a reload signal that it does not handle yet. It gets
// none before earliestReload, nor before latestReload unless it is ready.
const (
	earliestReload = time.Second
	latestReload   = 5 * time.Second
)

// chore is what has to be done on the host for a daemon to be as it is assigned.
type chore struct {
	supervisor.Install
	// why is empty if there is nothing to do.
	why string
	// repair is set if someone or something has undone orchd's work.
	repair bool
	// records is set if only orchd's own files are behind. Nothing waits for those while they may not be written.
	records bool
}

// whole reports whether the host has the install that the assignment calls for.
func (d *daemon) whole() bool {
	return d.seen.Digest.All != "" && (d.seen.Revision == d.Revision || d.seen.Revision == d.Found) && d.seen.Epoch == d.Epoch
}

func (d *daemon) chore() (c chore) {
	seen, runs := d.seen, d.Joined()
	c.Daemon, c.Start, c.repair = d.Daemon, runs, !d.Starting()
	switch {
	case seen.ID == 0:
		c.why, c.Unpack = "it is not on its host", true
	case seen.State == supervisor.Changing:
		// A start now would cancel someone's stop, or the host's shutdown.
	case !d.whole() && d.Restarting() && seen.Digest.All != "":
		c.why, c.Stop = "it is due to restart", true
	case !d.whole():
		c.why, c.Stop = "its files are incomplete", true
	case d.diverged() && seen.State == supervisor.Running:
		// Its restart is the gate's to allow.
	case d.diverged():
		c.why, c.Stop = "it is down, with a spec that the state does not have", true
	case d.reinstall:
		c.why, c.repair = "an operator asked for another try", false
	case len(seen.Drift) > 0:
		c.why = strings.Join(seen.Drift[:min(len(seen.Drift), 3)], ", ") + " was changed or deleted"
		c.Reread = slices.ContainsFunc(seen.Drift, path.IsAbs)
		c.Start = runs && (c.Reread || seen.State != supervisor.Crashed)
	case runs && seen.State == supervisor.Stopped:
		c.why = "it is stopped"
	case runs && !seen.Enabled:
		c.why = "its unit is disabled"
	case runs && seen.State == supervisor.Dead:
		c.why, c.repair = "it has ended", false
	case (!d.provisioned || seen.Format > 1) && d.described.Err == nil && d.digest().All != seen.Digest.All:
		c.why, c.Start, c.repair = "its files have changed", false, false
	case seen.Revision != d.Revision:
		c.why, c.Start, c.repair = "its manifest has another number for the same revision", false, false
	case d.lagging:
		c.why, c.Start, c.repair = "the settings of its cluster have changed", false, false
	case seen.Format < d.format || seen.Inputs == "" || seen.Guard != d.data.history:
		c.why, c.Start, c.repair, c.records = "orchd's records of it on its host are behind", false, false, true
	}
	// Starting a unit that is backing off would wait for the back-off.
	c.Stop = c.Stop || c.Start && (seen.State == supervisor.Crashed || d.reinstall && d.down())
	if p := d.process(); p != nil && c.why != "" {
		c.complete(*p, d)
	}
	return c
}

// complete fills in what depends on the daemon's files.
func (c *chore) complete(p spec.Process, d *daemon) {
	digestAs := d.digestAs
	c.Process, c.Format, c.Digest = p, d.format, digestAs(d.format)
	c.Inputs, c.Data = d.inputs.digest, d.data.history
	drifted := func(file string) bool { return slices.Contains(d.seen.Drift, file) }
	c.Unpack = c.Unpack || c.Stop || slices.ContainsFunc(p.Artifacts, func(a spec.Artifact) bool { return drifted(a.Path) })
	if !c.Stop && d.seen.State == supervisor.Running {
		wanted := digestAs(d.seen.Format)
		if wanted.Restart != d.seen.Digest.Restart {
			// The process goes on with the files that it started with, until the gate lets it restart.
			c.Digest.Restart = d.seen.Digest.Restart
		}
		c.Reload = wanted.Reload != d.seen.Digest.Reload ||
			slices.ContainsFunc(p.Files, func(f spec.File) bool { return f.OnChange == spec.Reload && drifted(f.Path) })
	}
}

// stale reports whether the daemon runs with an older text of a file that asks for a restart, or has diverged.
func (d *daemon) stale() bool {
	if d.diverged() {
		return true
	}
	return d.described.Err == nil && d.whole() && d.seen.State == supervisor.Running && d.seen.Digest.Restart != d.digest().Restart
}

func (r *Reconciler) pausedFor(d *daemon) bool { return r.paused || d.svc.Paused }

// held says what keeps orchd from installing or repairing the daemon, other than its host being out of reach.
func (r *Reconciler) held(d *daemon) string {
	switch {
	case r.hosts[d.Host].Status == inventory.Maintenance:
		return "its host is in maintenance"
	case r.pausedFor(d):
		return "changes are paused"
	case d.svc.Unmanaged && !d.Starting() && d.seen.State != supervisor.Dead && (d.provisioned || !d.chore().records):
		return "its service is unmanaged"
	case d.elder != nil:
		return "waiting for " + d.elder.Name + " on " + d.elder.Host + " to go"
	case d.Reached() == spec.StagePlanned:
		return "waiting for its turn to join"
	case d.awaitsData():
		return "its data is missing"
	}
	return r.awaitsOthers(d)
}

// foreseen is the daemon's chore as a dry run shows it.
func (r *Reconciler) foreseen(d *daemon) status.Chore {
	h := r.hosts[d.Host]
	switch {
	case d.Going():
		return status.Chore{Action: scheduler.Remove, Why: "its removal has passed the gate"}
	case h.usable() && h.Status == inventory.Maintenance && !d.parked():
		return status.Chore{Action: scheduler.Update, Why: "it stops, since its host is in maintenance"}
	case !h.usable() || h.Status == inventory.Maintenance || d.svc.Unmanaged && !d.Starting() || r.awaitsOthers(d) != "" || d.awaitsData():
		return status.Chore{}
	}
	switch c := d.chore(); {
	case c.why == "" || c.records:
		return status.Chore{}
	case d.seen.ID == 0:
		return status.Chore{Action: scheduler.Add, Why: c.why}
	case !c.Stop && d.seen.State == supervisor.Running:
		return status.Chore{Action: scheduler.Update, Why: c.why + "; it is not restarted"}
	default:
		return status.Chore{Action: scheduler.Update, Why: c.why}
	}
}

// choreDue returns a chore that may be done now, as far as the daemon goes.
func (r *Reconciler) choreDue(d *daemon) (c chore, due bool) {
	if d.Stage == spec.StageRemoving || d.Abandoned || r.held(d) != "" {
		return c, false
	}
	c = d.chore()
	tooSoon := c.Reload && (!r.due(d.upSince.Add(earliestReload)) || !d.proven && !r.due(d.upSince.Add(latestReload)))
	return c, c.why != "" && !tooSoon && r.due(d.retryAt)
}

// installed takes in the outcome of an install. One that seems to change nothing is not repeated at once.
func (d *daemon) installed(sent supervisor.Install, seen supervisor.Observed, failure error) {
	switch {
	case failure != nil:
	case seen.Digest != sent.Digest || seen.Inputs != sent.Inputs:
		failure = errors.New("cannot install it: the host does not show the files")
	case sent.Start && (seen.State == supervisor.Stopped || !seen.Enabled):
		failure = errors.New("cannot start it: it is stopped")
	}
	d.prepared, d.reinstall, d.installedAt, d.lagging = nil, false, time.Now(), false
	if d.attempted(failure); failure != nil {
		return
	}
	if len(seen.Drift) > 0 {
		d.retryAt = time.Now().Add(idlePoll)
	}
	looping := d.seen.State == supervisor.Dead && !sent.Stop
	if sent.Stop || d.seen.ID == 0 {
		d.restarted()
	}
	if sent.Start && seen.PID != d.seen.PID || sent.Stop || d.seen.ID == 0 {
		if d.startedAt = time.Now(); !looping {
			d.unreadySince = d.startedAt
		}
	}
}
