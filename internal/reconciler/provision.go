package reconciler

import (
	"fmt"
	"slices"
	"time"

	"github.com/orchd/orchd/internal/lifecycle"
	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
)

// maxDriverBatch bounds the daemons in one call to a driver.
const maxDriverBatch = 50

// provide starts the driver's next call. It takes back before it hands out, so that a successor starts after its predecessor is fenced.
func (r *Reconciler) provide(drv *driver, daemons []*daemon) {
	if batch := nextBatch(daemons, wants(lifecycle.Release)); len(batch) > 0 {
		r.release(drv, batch)
		return
	}
	if batch := nextBatch(daemons, wants(lifecycle.Suspend)); len(batch) > 0 {
		r.suspend(drv, batch)
		return
	}
	mayProvision := func(d *daemon) bool {
		return d.decision.Driver == lifecycle.Provision && !r.doomed(d) && !d.service.awaitsSetup()
	}
	if batch := nextBatch(daemons, mayProvision); len(batch) > 0 {
		r.provision(drv, batch)
	}
}

func wants(action lifecycle.DriverAction) func(*daemon) bool {
	return func(d *daemon) bool { return d.decision.Driver == action }
}

// nextBatch returns the first daemon that is due, with the others of its service and revision that are.
func nextBatch(daemons []*daemon, due func(*daemon) bool) (batch []*daemon) {
	for _, d := range daemons {
		fits := len(batch) == 0 || batch[0].Service == d.Service && batch[0].Revision == d.Revision
		if fits && len(batch) < maxDriverBatch && due(d) {
			batch = append(batch, d)
		}
	}
	return batch
}

// call runs one of the driver's calls for a batch, which gets its service as of its revision. The function that it returns takes in the outcome.
func (r *Reconciler) call(drv *driver, batch []*daemon, work func(spec.Service) (outcome func(now time.Time))) {
	svc := r.state.ServiceOf(batch[0].assignment())
	drv.working = true
	r.spawn(func() func() {
		outcome := work(svc)
		return func() {
			drv.working = false
			outcome(time.Now())
			r.serviceQueue.add(svc.Name())
			r.driverQueue.add(drv.name)
		}
	})
}

func (r *Reconciler) provision(drv *driver, batch []*daemon) {
	var targets []services.Target
	var wanted []lifecycle.Wanted
	for _, d := range batch {
		targets = append(targets, services.Target{Daemon: d.assignment(), Host: r.hosts[d.Host].Host, Process: d.Wanted().Process})
		wanted = append(wanted, d.Wanted())
	}
	r.call(drv, batch, func(svc spec.Service) func(time.Time) {
		processes, err := drv.provisioner.Provision(r.term, r.fleet, svc, targets)
		if err == nil && len(processes) != len(targets) {
			err = fmt.Errorf("driver %s provisioned %d of %d daemons", drv.name, len(processes), len(targets))
		}
		if err != nil {
			processes = make([]spec.Process, len(targets))
		}
		return func(now time.Time) {
			for i, d := range batch {
				d.Provisioned(targets[i].Daemon, wanted[i], processes[i], err, now)
			}
		}
	})
}

func (r *Reconciler) suspend(drv *driver, batch []*daemon) {
	var stopped []spec.Daemon
	for _, d := range batch {
		stopped = append(stopped, d.assignment())
	}
	r.call(drv, batch, func(svc spec.Service) func(time.Time) {
		err := drv.suspender.Suspend(r.term, r.fleet, svc, stopped)
		return func(now time.Time) {
			for _, d := range batch {
				d.Suspended(err, now)
			}
		}
	})
}

func (r *Reconciler) release(drv *driver, batch []*daemon) {
	var gone []services.Gone
	for _, d := range batch {
		carriesOn := func(other *daemon) bool { return other.Ordinal == d.Ordinal && !other.Going() }
		succeeded := r.orphans.inPlaceOf(d.assignment()) != nil || slices.ContainsFunc(d.service.daemons, carriesOn)
		gone = append(gone, services.Gone{Daemon: d.assignment(), Succeeded: succeeded})
	}
	r.call(drv, batch, func(svc spec.Service) func(time.Time) {
		err := drv.provisioner.Release(r.term, r.fleet, svc, gone)
		return func(now time.Time) {
			for _, d := range batch {
				d.Released(err, now)
			}
		}
	})
}
