package reconciler

import (
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/orchd/orchd/internal/lifecycle"
	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/status"
	"github.com/orchd/orchd/internal/store"
)

// service is the loop's memory of one.
type service struct {
	name string
	spec spec.Service
	// version is that of the state from which spec and daemons were taken.
	version uint64
	policy  lifecycle.Policy
	driver  *driver
	// daemons are oldest first.
	daemons []*daemon
	// reads are its terms in Reconciler.readers.
	reads []string

	// traffic is as of its latest assessment.
	traffic lifecycle.Traffic

	gate  gateAttempt
	setup *setup
	// owesSetup is set while its driver has yet to configure or dismantle something.
	owesSetup bool
	// standing is what the driver of its cluster says of it. joinedCluster numbers the write that made it one of that cluster's.
	standing      services.Standing
	joinedCluster uint64
	// stepping is set while its driver joins or leaves one of its daemons.
	stepping bool
}

// trackService brings the memory of a service and its daemons in line with their rows, and returns it. It returns nil for one that is gone.
func (r *Reconciler) trackService(name string, now time.Time) *service {
	svc := r.services[name]
	if svc != nil && svc.version == r.state.Version {
		return svc
	}
	stored, exists := r.state.Service(name)
	if !exists {
		r.forgetService(name)
		return nil
	}
	if svc == nil {
		svc = &service{name: name}
		r.services[name] = svc
	}
	if svc.driver != nil {
		delete(svc.driver.services, name)
	}
	if keepsLeftovers(svc.spec) && !keepsLeftovers(stored) {
		r.queueLeftoversOf(name)
	}
	concernsCluster := stored.Traits().Cluster != "" && !svc.isAsStored(r.state, stored)
	isNew := svc.driver == nil
	svc.spec, svc.version = stored, r.state.Version
	svc.driver = r.drivers[stored.DriverName()]
	svc.driver.services[name] = svc
	svc.driver.foreignChanged = svc.driver.health != nil || svc.driver.foreignChanged
	r.programs.use(name, svc.policy.Program, stored.Traits().Program)
	svc.policy = lifecycle.Policy{
		Traits: stored.Traits(), Update: stored.Update,
		Paused: r.state.Paused(name), Unmanaged: stored.Unmanaged, SkipRelease: stored.SkipHooks,
		Provisions: svc.driver.provisioner != nil, Suspends: svc.driver.suspender != nil,
	}
	r.trackDaemons(svc, now)
	r.trackRuns(svc)
	r.trackReads(svc)
	if concernsCluster {
		r.noteClusterWrite(svc.policy.Cluster)
	}
	if t := r.tendingOf(svc); t != nil && isNew {
		svc.joinedCluster = t.writes
	}
	return svc
}

// isAsStored reports whether the memory has the service's row, and those of its daemons.
func (svc *service) isAsStored(state store.State, stored spec.Service) bool {
	same := func(d *daemon, assigned spec.Daemon) bool { return d.assignment() == assigned }
	return reflect.DeepEqual(svc.spec, stored) && slices.EqualFunc(svc.daemons, state.DaemonsOf(svc.name), same)
}

func (r *Reconciler) forgetService(name string) {
	svc := r.services[name]
	if svc == nil {
		return
	}
	for _, d := range svc.daemons {
		delete(r.daemons, d.ID)
	}
	r.replaceReads(svc, nil)
	r.programs.use(name, svc.policy.Program, "")
	r.facts.ForgetService(name)
	delete(svc.driver.services, name)
	delete(r.services, name)
	r.noteClusterWrite(svc.policy.Cluster)
}

// trackReads notes what the service's daemons were rendered from, so that a change there queues the service.
func (r *Reconciler) trackReads(svc *service) {
	var reads []string
	for _, d := range svc.daemons {
		for _, listed := range d.rendering.Services() {
			reads = append(reads, readsMembers+listed)
		}
		for _, backend := range d.rendering.Backends() {
			reads = append(reads, readsReady+backend)
		}
		for _, secret := range d.Wanted().Secrets {
			reads = append(reads, readsSecret+secret)
		}
	}
	slices.Sort(reads)
	reads = slices.Compact(reads)
	r.replaceReads(svc, reads)
}

// replaceReads also queues the services that gain or lose this one as a proxy.
func (r *Reconciler) replaceReads(svc *service, reads []string) {
	for _, term := range slices.Concat(svc.reads, reads) {
		backend, isProxy := strings.CutPrefix(term, readsReady)
		if isProxy && slices.Contains(svc.reads, term) != slices.Contains(reads, term) {
			r.serviceQueue.add(backend)
		}
	}
	r.readers = r.readers.Replace(svc.name, svc.reads, reads)
	svc.reads = reads
}

// assessService evaluates a service's daemons. It is planned again only if that finds something new.
func (r *Reconciler) assessService(name string, now time.Time) {
	svc := r.trackService(name, now)
	if svc == nil {
		return
	}
	own := r.assessSetup(svc)
	svc.owesSetup = own != nil
	svc.standing = r.standingOf(svc)
	facts := status.ServiceFacts{
		Daemons: make(map[spec.DaemonID]lifecycle.Status, len(svc.daemons)),
		Refusal: svc.gate.refusal(),
		Setup:   r.withStanding(own, svc),
	}
	svc.traffic = r.trafficOf(svc, now)
	facts.AwaitedProxy = svc.traffic.CatchingUp
	anyReady := false
	for _, d := range svc.daemons {
		d.decision = d.Evaluate(r.surroundings(d, now), now)
		r.queueServiceAt(name, d.decision.Again)
		r.reportLaggingProxy(d)
		anyReady = anyReady || d.decision.Status.Ready()
	}
	for _, d := range svc.daemons {
		if !anyReady && !d.decision.Status.Present {
			d.decision.Status = d.WithoutSite(d.decision.Status)
		}
		facts.Daemons[d.ID] = d.decision.Status
	}
	if !reflect.DeepEqual(facts, r.facts.ServiceFacts(name)) {
		r.facts.SetService(name, facts)
		r.news.Services.Add(name)
	}
	r.uncommitted.services.Add(name)
	r.undispatched.services.Add(name)
}

// queueServiceAt does nothing for the zero time.
func (r *Reconciler) queueServiceAt(name string, at time.Time) {
	if !at.IsZero() {
		r.serviceQueue.addAt(name, at)
	}
}
