package reconciler

import (
	"maps"
	"slices"
	"time"

	"github.com/orchd/orchd/internal/lifecycle"
	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/store"
)

// settingsPoll is how often a driver is asked for the settings that its daemons' files follow.
const settingsPoll = 20 * time.Second

// driver is the loop's memory of one.
type driver struct {
	services.Driver
	name string
	// defaults are the traits of a service that sets nothing.
	defaults spec.Traits
	// Each of these is nil if the driver lacks that capability.
	admitter    services.Admitter
	provisioner services.Provisioner
	follower    services.Follower
	suspender   services.Suspender
	configurer  services.Configurer
	joiner      services.Joiner
	stopChecker services.StopChecker
	reporter    services.HealthReporter
	tender      services.Tender

	services map[string]*service
	// poller is that of its health reports. health and err are the last answer.
	poller
	health map[string]spec.Health
	err    error
	// foreignChanged is set while the facts do not have that answer's daemons that orchd did not start.
	foreignChanged bool
	settings       followedSettings
	// working keeps Provision, Suspend and Release apart, so that a key is never made after it was deleted.
	working bool
	// tending is nil unless it is a tender, and has a service.
	tending *tending
}

// followedSettings is the memory of a services.Follower's answers.
type followedSettings struct {
	poller
	// digest is the last answer, and askedAt when that question was put.
	digest  string
	askedAt time.Time
}

func newDriver(d services.Driver) *driver {
	drv := &driver{
		Driver: d, name: services.NameOf(d), defaults: d.ZeroConfig().Traits(),
		services: map[string]*service{}, poller: poller{born: time.Now()},
	}
	drv.admitter, _ = d.(services.Admitter)
	drv.provisioner, _ = d.(services.Provisioner)
	drv.follower, _ = d.(services.Follower)
	drv.suspender, _ = d.(services.Suspender)
	drv.configurer, _ = d.(services.Configurer)
	drv.joiner, _ = d.(services.Joiner)
	drv.stopChecker, _ = d.(services.StopChecker)
	drv.reporter, _ = d.(services.HealthReporter)
	drv.tender, _ = d.(services.Tender)
	return drv
}

// hasOwnWork reports whether the driver is ever called for all of its services at once.
func (drv *driver) hasOwnWork() bool { return drv.provisioner != nil || drv.reporter != nil }

// daemons lists those of all its services, by service and then oldest first.
func (drv *driver) daemons() (daemons []*daemon) {
	for _, name := range slices.Sorted(maps.Keys(drv.services)) {
		daemons = append(daemons, drv.services[name].daemons...)
	}
	return daemons
}

func healthIsFromDriver(d *daemon) bool { return d.service.policy.Health == spec.HealthFromDriver }

// awaited reports whether there is a daemon of which nothing can be said before the driver's first answer.
func (drv *driver) awaited() bool {
	if drv.reporter == nil || drv.polled {
		return false
	}
	return slices.ContainsFunc(drv.daemons(), func(d *daemon) bool { return healthIsFromDriver(d) && d.Deployed() })
}

func (drv *driver) reportOn(daemon string) lifecycle.DriverReport {
	return lifecycle.DriverReport{
		AskedAt: drv.began, Err: drv.err, Health: drv.health[daemon],
		Settings: drv.settings.digest, SettingsAskedAt: drv.settings.askedAt,
	}
}

// dispatchDriver is the driver controller. It polls what the driver knows, and hands it one batch of daemons at a time.
func (r *Reconciler) dispatchDriver(drv *driver, late store.Changes, now time.Time) {
	daemons := drv.daemons()
	if drv.reporter != nil {
		r.pollHealth(drv, daemons, now)
	}
	if drv.follower != nil && len(daemons) > 0 {
		r.pollSettings(drv, now)
	}
	if drv.tending != nil {
		r.dispatchTending(drv, now)
	}
	if !drv.working {
		r.provide(drv, slices.DeleteFunc(daemons, func(d *daemon) bool { return late.Services[d.Service] }))
	}
}

// driverIsDue reports whether the time has come, and otherwise queues the driver for then.
func (r *Reconciler) driverIsDue(drv *driver, at, now time.Time) bool {
	if at.After(now) {
		r.driverQueue.addAt(drv.name, at)
		return false
	}
	return true
}

// queueDriver follows any answer of the driver's.
func (r *Reconciler) queueDriver(drv *driver) {
	r.driverQueue.add(drv.name)
	for name := range drv.services {
		r.serviceQueue.add(name)
	}
}

// pollHealth asks about daemons that have a check of their own only while one of their hosts is in trouble.
func (r *Reconciler) pollHealth(drv *driver, daemons []*daemon, now time.Time) {
	var interval time.Duration
	switch {
	case slices.ContainsFunc(daemons, healthIsFromDriver):
		interval = pollInterval(daemons, now)
	case drv.asked != nil || slices.ContainsFunc(daemons, func(d *daemon) bool { return r.hosts[d.Host].trips.Err != nil }):
		interval = lifecycle.IdlePoll
	default:
		return
	}
	if !r.driverIsDue(drv, drv.gentlyDueAt(interval), now) {
		return
	}
	end := drv.begin()
	r.spawn(func() func() {
		health, err := drv.reporter.Health(r.term, r.fleet)
		return func() {
			end()
			drv.health, drv.err = health, err
			drv.foreignChanged = true
			r.queueDriver(drv)
		}
	})
}

func (r *Reconciler) pollSettings(drv *driver, now time.Time) {
	if !r.driverIsDue(drv, drv.settings.dueAt(settingsPoll), now) {
		return
	}
	end := drv.settings.begin()
	r.spawn(func() func() {
		digest, err := drv.follower.Settings(r.term, r.fleet)
		return func() {
			end()
			// Without an answer, the daemons keep the files that they have.
			if err == nil {
				drv.settings.digest, drv.settings.askedAt = digest, drv.settings.began
			}
			r.queueDriver(drv)
		}
	})
}

// assessForeign lists the daemons in each driver's last answer that have no assignment.
func (r *Reconciler) assessForeign() {
	for _, drv := range r.drivers {
		if !drv.foreignChanged {
			continue
		}
		drv.foreignChanged = false
		foreign := maps.Clone(drv.health)
		maps.DeleteFunc(foreign, func(name string, _ spec.Health) bool { return len(r.state.DaemonsNamed(name)) > 0 })
		byDriver := map[string]map[string]spec.Health{}
		maps.Copy(byDriver, r.facts.Foreign)
		byDriver[drv.name] = foreign
		r.facts.Foreign = byDriver
	}
}
