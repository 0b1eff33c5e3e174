package reconciler

import (
	"slices"
	"time"

	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/status"
)

// maxDriverBatch bounds the daemons in one call to a driver.
const maxDriverBatch = 50

// driver is the loop's memory of one service type.
type driver struct {
	services.Driver
	poller
	health   map[string]spec.Health
	err      error
	settings followedSettings
	// working keeps Prepare, Park and Release apart, so that a key is never made after it was deleted.
	working bool
}

func (r *Reconciler) driverOf(d spec.Daemon) *driver {
	return r.driverNamed(r.daemons[d.ID].svc.DriverName())
}

func (r *Reconciler) driverNamed(name string) *driver {
	if r.drivers[name] == nil {
		r.drivers[name] = &driver{Driver: r.cfg.Drivers(name), poller: poller{born: time.Now()}}
	}
	return r.drivers[name]
}

// awaited reports whether nothing can be said of the daemon before the driver's first observation.
func (drv *driver) awaited(d *daemon) bool {
	return !drv.checked && d.svc.Traits().Health == spec.HealthFromDriver && d.Deployed()
}

func (r *Reconciler) dispatchDrivers(view *status.View) {
	byDriver := map[*driver][]*daemon{}
	for d := range view.State.Daemons.All() {
		byDriver[r.driverOf(d)] = append(byDriver[r.driverOf(d)], r.daemons[d.ID])
	}
	for _, drv := range r.drivers {
		daemons := byDriver[drv]
		needed, interval := len(daemons) > 0, pollInterval(daemons)
		if needed && daemons[0].svc.Traits().Health != spec.HealthFromDriver {
			needed, interval = slices.ContainsFunc(daemons, func(d *daemon) bool { return r.hosts[d.Host].err != nil }), idlePoll
		}
		if _, reports := drv.Driver.(services.HealthReporter); reports && (needed || drv.asked != nil) && r.pollDue(&drv.poller, interval) {
			r.observeDriver(drv)
		}
		if _, provisions := drv.Driver.(services.Provisioner); !provisions {
			continue
		}
		if !drv.working {
			r.release(drv, daemons, view)
		}
		if len(daemons) > 0 {
			r.pollSettings(drv)
		}
		if !drv.working {
			r.park(drv, daemons, view)
		}
		if !drv.working {
			r.prepare(drv, daemons, view)
		}
	}
}

func (r *Reconciler) observeDriver(drv *driver) {
	end := drv.begin()
	r.spawn(func() func() {
		health, err := drv.Driver.(services.HealthReporter).Health(r.term, r.fleet)
		return func() {
			end()
			drv.health, drv.err = health, err
		}
	})
}

// needsPrepare is true of a daemon that has to be installed, and now and then of one that keeps
// crashing, since someone may have taken away what its driver made for it.
func (r *Reconciler) needsPrepare(d *daemon) bool {
	if _, due := r.choreDue(d); due {
		return d.prepared == nil
	}
	crashing := d.crashes > 1 && !d.proven && !d.Going() && r.held(d) == ""
	return crashing && r.due(d.preparedAt.Add(backoff(d.crashes+2, maxBackoff)))
}

// prepare takes the daemons of one service that have to be installed.
func (r *Reconciler) prepare(drv *driver, daemons []*daemon, view *status.View) {
	var batch []*daemon
	var targets []services.Target
	for _, d := range daemons {
		h := r.hosts[d.Host]
		fits := len(batch) == 0 || len(batch) < maxDriverBatch && batch[0].Service == d.Service && batch[0].Revision == d.Revision
		if fits && d.described.Err == nil && h.usable() && r.needsPrepare(d) && !doomed(view, d) && !r.awaitsSetup(d.svc) {
			batch, targets = append(batch, d), append(targets, services.Target{Daemon: d.Daemon, Host: h.Host, Process: d.described.Process})
		}
	}
	if len(batch) == 0 {
		return
	}
	svc := asOf(view.State, batch[0])
	drv.working = true
	var inputs []string
	for _, d := range batch {
		inputs = append(inputs, d.inputs.digest)
	}
	r.spawn(func() func() {
		processes, err := drv.Driver.(services.Provisioner).Provision(r.term, r.fleet, svc, targets)
		return func() {
			drv.working = false
			for i, d := range batch {
				d.preparedAt = time.Now()
				switch {
				case d.Stage == spec.StageRemoving || d.Revision != targets[i].Daemon.Revision || d.inputs.digest != inputs[i]:
				case d.chore().why == "":
					// It was only crashing, and the host starts it again.
				case err != nil:
					d.attempted(err)
				default:
					d.prepared = &processes[i]
				}
			}
		}
	})
}

// release cleans up after daemons that are gone from their hosts.
func (r *Reconciler) release(drv *driver, daemons []*daemon, view *status.View) {
	var batch []*daemon
	var gone []services.Gone
	for _, d := range daemons {
		switch {
		case !d.gone || d.released || r.pausedFor(d):
		case d.svc.SkipHooks:
			d.released, r.wakeAt = true, time.Now()
		case r.strays.byName[d.Name].ID != 0:
			// What bears its name is the stray's.
			d.released, r.wakeAt = true, time.Now()
		case d.elder != nil && (d.elder.Name == d.Name || d.svc.Traits().Exclusive):
			// It never started, and what bears its name or ordinal is the elder's.
			d.released, r.wakeAt = true, time.Now()
		case (len(batch) == 0 || len(batch) < maxDriverBatch && batch[0].Service == d.Service) && r.due(d.retryAt):
			_, usurped := r.strays.usurper(d.Daemon)
			succeeded := usurped || slices.ContainsFunc(daemons, func(other *daemon) bool {
				return other.Service == d.Service && other.Ordinal == d.Ordinal && !other.Going()
			})
			batch, gone = append(batch, d), append(gone, services.Gone{Daemon: d.Daemon, Succeeded: succeeded})
		}
	}
	if len(batch) == 0 {
		return
	}
	svc := asOf(view.State, batch[0])
	drv.working = true
	r.spawn(func() func() {
		err := drv.Driver.(services.Provisioner).Release(r.term, r.fleet, svc, gone)
		return func() {
			drv.working = false
			for _, d := range batch {
				d.released = err == nil
				d.attempted(err)
			}
		}
	})
}
