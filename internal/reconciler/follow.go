package reconciler

import (
	"time"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/status"
)

// settingsPoll is how often a driver is asked for the settings that its daemons' files follow.
const settingsPoll = 20 * time.Second

// followedSettings is the loop's memory of a services.Follower's answers.
type followedSettings struct {
	poller
	// digest is the last answer, and askedAt when that question was put.
	digest  string
	askedAt time.Time
}

func (r *Reconciler) pollSettings(drv *driver) {
	follower, follows := drv.Driver.(services.Follower)
	if !follows || !r.pollDue(&drv.settings.poller, settingsPoll) {
		return
	}
	end := drv.settings.begin()
	r.spawn(func() func() {
		digest, err := follower.Settings(r.term, r.fleet)
		return func() {
			end()
			// Without an answer, the daemons keep the files that they have.
			if err == nil {
				drv.settings.digest, drv.settings.askedAt = digest, drv.settings.began
			}
		}
	})
}

// lags reports whether the daemon's files have other settings than its driver has found since they were written.
func (s *followedSettings) lags(d *daemon) bool {
	return s.digest != "" && s.digest != d.seen.Settings && s.askedAt.After(d.installedAt)
}

// owesPark reports whether the daemon has stopped for maintenance, and its driver has yet to hear of that.
func (r *Reconciler) owesPark(d *daemon) bool {
	drv, h := r.driverOf(d.Daemon), r.hosts[d.Host]
	if h.Status != inventory.Maintenance || d.peersTold || d.Going() || d.elder != nil {
		return false
	}
	if _, parks := drv.Driver.(services.Suspender); !parks {
		return false
	}
	if h.usable() {
		return d.parked()
	}
	health := r.healthOf(d)
	return h.checked && !health.unchecked && health.unknown == "" && !health.Alive
}

// park tells the driver of one service's daemons that have stopped for maintenance.
func (r *Reconciler) park(drv *driver, daemons []*daemon, view *status.View) {
	var batch []*daemon
	var stopped []spec.Daemon
	for _, d := range daemons {
		fits := len(batch) == 0 || len(batch) < maxDriverBatch && batch[0].Service == d.Service
		if fits && r.owesPark(d) && !r.pausedFor(d) && r.due(d.retryAt) {
			batch, stopped = append(batch, d), append(stopped, d.Daemon)
		}
	}
	parker, parks := drv.Driver.(services.Suspender)
	if !parks || len(batch) == 0 {
		return
	}
	svc := asOf(view.State, batch[0])
	drv.working = true
	r.spawn(func() func() {
		err := parker.Suspend(r.term, r.fleet, svc, stopped)
		return func() {
			drv.working = false
			for _, d := range batch {
				// What was prepared before has just been undone.
				d.prepared, d.peersTold = nil, err == nil
				d.attempted(err)
			}
		}
	})
}
