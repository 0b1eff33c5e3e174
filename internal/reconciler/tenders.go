package reconciler

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/orchd/orchd/internal/lifecycle"
	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
)

// leastPassPause comes between two passes, however much is written.
const leastPassPause = 100 * time.Millisecond

// tending is the memory of a services.Tender's passes. It lasts while the driver has a service.
type tending struct {
	services.Tending
	ctx context.Context
	end context.CancelFunc

	poller
	report services.Report
	// writes counts those that concern the cluster, and seen is what it was when the pass that made the report began.
	writes, seen uint64
}

// isBehind reports whether the report is older than a write that concerns the cluster.
func (t *tending) isBehind() bool { return !t.polled || t.seen != t.writes }

// tendingOf is nil unless the service belongs to a cluster that is being tended.
func (r *Reconciler) tendingOf(svc *service) *tending {
	if drv := r.drivers[svc.policy.Cluster]; drv != nil {
		return drv.tending
	}
	return nil
}

// followClusters tells the tenders of writes that are no service's own.
func (r *Reconciler) followClusters(before, after store.State) {
	sameRecords := after.Records.Same(before.Records)
	sameHosts := after.Hosts.Same(before.Hosts) && after.Outages.Same(before.Outages)
	if sameRecords && sameHosts && after.Cluster.Paused == before.Cluster.Paused {
		return
	}
	for _, drv := range r.drivers {
		r.noteClusterWrite(drv.name)
		// A driver's settings may come from its records.
		if !sameRecords && drv.follower != nil {
			drv.settings.ask()
			r.driverQueue.add(drv.name)
		}
	}
}

// noteClusterWrite begins or ends the tending of a cluster as its service comes or goes, and has a pass follow.
func (r *Reconciler) noteClusterWrite(cluster string) {
	drv := r.drivers[cluster]
	if drv == nil || drv.tender == nil || drv.tending == nil && len(drv.services) == 0 {
		return
	}
	switch {
	case len(drv.services) == 0:
		drv.tending.end()
		drv.tending = nil
		r.listStorage()
	case drv.tending == nil:
		t := new(tending)
		t.ctx, t.end = context.WithCancel(r.term)
		t.Tending = drv.tender.NewTending(steward{fleet: r.fleet, r: r, driver: drv, tending: t.ctx})
		drv.tending = t
	default:
		drv.tending.writes++
	}
	r.askTender(drv)
	r.queueCluster(cluster)
}

func (r *Reconciler) askTender(drv *driver) {
	if drv.tending != nil {
		drv.tending.ask()
		r.driverQueue.add(drv.name)
	}
}

func (r *Reconciler) queueCluster(cluster string) {
	for _, drv := range r.drivers {
		if drv.defaults.Cluster == cluster {
			r.queueDriver(drv)
		}
	}
}

// dispatchTending starts a pass if one is due. A new leader's first waits until the hosts have answered.
func (r *Reconciler) dispatchTending(drv *driver, now time.Time) {
	t := drv.tending
	if t.report.Again == 0 && t.asked == nil {
		return
	}
	due := latest(t.gentlyDueAt(t.report.Again), t.ended.Add(leastPassPause))
	if r.warmingUp() {
		due = latest(due, now.Add(leastPassPause))
	}
	if !r.driverIsDue(drv, due, now) {
		return
	}
	end, writes := t.begin(), t.writes
	r.spawn(func() func() {
		// The steward answers from the published view, and this sync has yet to publish its own.
		if _, err := r.View(t.ctx); err != nil {
			return end // the tending is over
		}
		report := t.Pass(t.ctx)
		report.Storage.Observed = now
		return func() {
			end()
			t.report, t.seen = report, writes
			r.listStorage()
			r.queueCluster(drv.name)
		}
	})
}

func (r *Reconciler) listStorage() {
	r.facts.Storage = nil
	for _, name := range slices.Sorted(maps.Keys(r.drivers)) {
		if t := r.drivers[name].tending; t != nil && t.report.Storage.Service != "" {
			r.facts.Storage = append(r.facts.Storage, t.report.Storage)
		}
	}
}

// standingOf is zero for a service for which its cluster's driver has no work.
func (r *Reconciler) standingOf(svc *service) services.Standing {
	t := r.tendingOf(svc)
	if t == nil {
		return services.Standing{}
	}
	standing := t.report.Services[svc.name]
	if t.isBehind() {
		// The write may have ended what it was stuck on.
		if standing.Progress != spec.Working && !standing.Holds {
			standing.Reason = ""
		}
		standing.Progress = spec.Working
	}
	// The report cannot say whether to hold a service that is newer than itself.
	if !t.polled || t.seen < svc.joinedCluster {
		standing = services.Standing{Holds: true}
		if svc.name == svc.policy.Cluster {
			standing.Reason = "looking at the cluster"
		}
	}
	if standing.Holds {
		standing.Progress = cmp.Or(standing.Progress, spec.Working)
		standing.Reason = cmp.Or(standing.Reason, "waiting for "+svc.policy.Cluster)
	}
	return standing
}

// withStanding adds the service's standing to what its own driver has yet to set up, which may be nil.
func (r *Reconciler) withStanding(own *status.Setup, svc *service) *status.Setup {
	standing := svc.standing
	if standing.Progress == "" {
		return own
	}
	setup := status.Setup{Progress: standing.Progress, Reason: standing.Reason}
	if own != nil && own.Progress == spec.Working && !standing.Holds && standing.Reason == "" {
		setup = *own
	}
	setup.Behind = r.tendingOf(svc).isBehind()
	return &setup
}

// awaitedOf says what the daemon's provisioning waits for.
func (r *Reconciler) awaitedOf(d *daemon) lifecycle.Awaited {
	if standing := d.service.standing; standing.Holds {
		return lifecycle.Awaited{Progress: standing.Progress, Reason: standing.Reason}
	}
	return lifecycle.Awaited{}
}

// stopsWait reports whether the driver of the service's cluster has yet to get that ready for a stop.
func (r *Reconciler) stopsWait(svc *service) bool {
	t := r.tendingOf(svc)
	return t != nil && (t.isBehind() || t.report.Services[svc.name].DefersStops)
}
