package reconciler

import (
	"cmp"
	"slices"
	"time"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/store"
	"github.com/orchd/orchd/internal/supervisor"
)

// daemon is the loop's memory of one assignment. A new leader starts without it.
type daemon struct {
	spec.Daemon
	life
	svc spec.Service
	// elder has to be gone before this one starts: it has the same name, or the same ordinal and is exclusive or not yet fenced.
	elder *daemon

	// described is what a generic daemon should run. Any other's driver prepares that anew for each install.
	described   *services.Rendering
	provisioned bool
	// digests are those of described, by the format of manifest, as far as they have been asked for.
	digests  map[int]supervisor.Digest
	prepared *spec.Process
	inputs   inputs
	data     dataFolder
	// format is that of the state, which manifests follow.
	format    int
	check     spec.Check
	reinstall bool
	// startedAt is when this leader last started it. What a driver saw earlier is about another process.
	startedAt time.Time
	// installedAt is when this leader last wrote its files, and preparedAt when its driver was last asked for them.
	installedAt, preparedAt time.Time
	// lagging is set while its files have other settings than its driver has found.
	lagging bool
	// peersTold is set once its driver has heard that it has stopped for maintenance.
	peersTold bool
	// stopping is set while a stop of orchd's own takes its time.
	stopping bool
	// gone is set once a fenced removal found nothing left on the host, or the host is not waited for.
	gone     bool
	released bool
	hook     hookAttempt

	// failure is why the last attempt to prepare, install, remove or release it failed.
	failure  error
	attempts int
	retryAt  time.Time
	// reported is set between the events that say it failed and that it is ready.
	reported bool
}

type ordinalOf struct {
	service string
	ordinal int
}

// trackDaemons brings the loop's memory in line with the assignments.
func (r *Reconciler) trackDaemons(state store.State) {
	if r.world != nil && r.tracked == state.Version {
		return
	}
	known := r.daemons
	r.daemons, r.world, r.tracked = make(map[spec.DaemonID]*daemon, len(known)), services.NewWorld(state, r.cfg.Vault), state.Version
	byName, byOrdinal := make(map[string]*daemon, len(known)), map[ordinalOf]*daemon{}
	for assigned := range state.Daemons.All() {
		d := known[assigned.ID]
		if d == nil {
			d = &daemon{life: life{unreadySince: time.Now()}}
			// One that has been adopted is on its host already.
			if seen, found := r.hosts[assigned.Host].report.Find(assigned); found {
				d.observed(seen, r.hosts[assigned.Host].began)
			}
		}
		d.assign(assigned)
		d.svc, _ = state.Services.Get(d.Service)
		d.elder = byName[d.Name]
		d.format = min(state.Format(), supervisor.ManifestFormat)
		host := r.hosts[d.Host].Host
		d.elder = cmp.Or(d.elder, byOrdinal[ordinalOf{d.Service, d.Ordinal}])
		driver := r.driverNamed(d.svc.DriverName())
		_, d.provisioned = driver.Driver.(services.Provisioner)
		r.describe(driver, d, host)
		if d.Abandoned && d.provisioned || d.svc.Traits().Exclusive {
			byOrdinal[ordinalOf{d.Service, d.Ordinal}] = d
		}
		d.data.history = state.HistoryOf(assigned)
		if g := d.svc.Traits(); g.Stateful {
			d.data.path = g.DataPath(assigned, host)
		}
		r.daemons[d.ID], byName[d.Name] = d, d
	}
}

// describe renders a generic daemon again if anything that it was made from has changed.
func (r *Reconciler) describe(driver *driver, d *daemon, host inventory.Host) {
	before := d.described
	d.described = r.world.Render(driver.Driver, d.Daemon, before)
	if d.described == before {
		return
	}
	d.digests, d.check = map[int]supervisor.Digest{}, d.described.Process.Health
	restartFilesChanged := before != nil && !slices.Equal(before.Process.FilesWith(spec.Restart), d.described.Process.FilesWith(spec.Restart))
	d.takeInputs(r.inputsOf(d, host), restartFilesChanged)
}

// digestAs is that of what a generic daemon should run, as a manifest of the format has it.
func (d *daemon) digestAs(format int) supervisor.Digest {
	if _, known := d.digests[format]; !known {
		d.digests[format] = supervisor.DigestOf(d.described.Process, format)
	}
	return d.digests[format]
}

// digest can be compared with the one on its host.
func (d *daemon) digest() supervisor.Digest { return d.digestAs(d.seen.Format) }

// asOf is the daemon's service as of the daemon's revision.
func asOf(state store.State, d *daemon) spec.Service {
	if revision, kept := state.Revision(d.Service, d.Revision); kept {
		return d.svc.Running(revision)
	}
	return d.svc
}

// assign takes in the stored row. What failed for an earlier goal says nothing of a new one.
func (d *daemon) assign(next spec.Daemon) {
	removing := next.Stage == spec.StageRemoving
	if removing && d.Stage != spec.StageRemoving || next.Revision != d.Revision || next.Epoch != d.Epoch || next.Abandoned != d.Abandoned {
		d.prepared = nil
		d.attempted(nil)
	}
	if next.Restarting() && !d.Restarting() {
		d.proven, d.unreadySince = false, time.Now()
	}
	if next.AcceptsLoss && next.Epoch != d.Epoch {
		d.data.found = ""
	}
	if next.Stage != d.Stage {
		d.hook = hookAttempt{}
	}
	d.Daemon, d.gone = next, d.gone || removing && next.Abandoned
}

// process is what to install, if that is known.
func (d *daemon) process() *spec.Process {
	if !d.provisioned && d.described.Err == nil {
		return &d.described.Process
	}
	return d.prepared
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

// retry forgets a failure, so that the next attempt is made now and judged afresh.
func (d *daemon) retry() {
	d.reinstall = d.reinstall || !d.proven && (d.crashes > 0 || d.reported)
	d.attempted(nil)
	if d.hook.gaveUp {
		d.hook = hookAttempt{}
	}
}
