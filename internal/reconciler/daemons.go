package reconciler

import (
	"cmp"
	"errors"
	"time"

	"github.com/orchd/orchd/internal/hostapi"
	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/lifecycle"
	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/spec/tmpl"
	"github.com/orchd/orchd/internal/supervisor"
)

// daemon is the loop's memory of one assignment.
type daemon struct {
	*lifecycle.Daemon
	service   *service
	rendering *services.Rendering
	// predecessor is as lifecycle.Surroundings has it.
	predecessor *daemon
	// decision is that of its latest evaluation. Whatever could change it queues the service.
	decision lifecycle.Decision
	// job and output are zero unless its service is a job.
	job    lifecycle.Job
	output attemptOutput
}

// assignment is its stored row.
func (d *daemon) assignment() spec.Daemon { return d.Daemon.Daemon }

// trackDaemons brings the memory of a service's daemons in line with their rows.
func (r *Reconciler) trackDaemons(svc *service, now time.Time) {
	known := map[spec.DaemonID]*daemon{}
	for _, d := range svc.daemons {
		known[d.ID] = d
		delete(r.daemons, d.ID)
	}
	svc.daemons = nil
	byName, byOrdinal := map[string]*daemon{}, map[int]*daemon{}
	for _, assigned := range r.state.DaemonsOf(svc.name) {
		d := known[assigned.ID]
		if d == nil {
			d = r.newDaemon(svc, assigned, now)
		}
		d.Assign(assigned, svc.policy, r.render(d, assigned), now)
		d.predecessor = cmp.Or(byName[d.Name], byOrdinal[d.Ordinal])
		byName[d.Name] = d
		// An abandoned daemon holds its ordinal until its driver has fenced it.
		if svc.policy.Exclusive || d.Abandoned && svc.policy.Provisions {
			byOrdinal[d.Ordinal] = d
		}
		svc.daemons = append(svc.daemons, d)
		r.daemons[d.ID] = d
	}
}

func (r *Reconciler) newDaemon(svc *service, assigned spec.Daemon, now time.Time) *daemon {
	d := &daemon{Daemon: lifecycle.New(assigned, now), service: svc}
	// One that has been adopted is on its host already.
	h := r.hosts[assigned.Host]
	if seen, found := h.report.Find(assigned); found {
		d.Observe(lifecycle.Observation{Seen: seen, PolledAt: h.began}, now)
	}
	return d
}

// render returns what the daemon should be. Its driver is asked again only if something that it read has changed.
func (r *Reconciler) render(d *daemon, assigned spec.Daemon) lifecycle.Wanted {
	host := r.hosts[assigned.Host].Host
	wanted := d.Wanted()
	if rendering := r.world.Render(d.service.driver.Driver, assigned, d.rendering); rendering != d.rendering {
		d.rendering = rendering
		wanted = r.wantedFrom(rendering, assigned, host)
	}
	wanted.Format = min(r.state.Format(), supervisor.ManifestFormat)
	wanted.DataHistory = r.state.HistoryOf(assigned)
	wanted.DataPath = ""
	if policy := d.service.policy; policy.Stateful {
		wanted.DataPath = policy.DataPath(assigned, host)
	}
	return wanted
}

func (r *Reconciler) wantedFrom(rendering *services.Rendering, assigned spec.Daemon, host inventory.Host) lifecycle.Wanted {
	wanted := lifecycle.Wanted{
		Process: rendering.Process, Digest: digestsOf(rendering.Process),
		Secrets: rendering.Secrets(), StartSecrets: rendering.StartSecrets(),
		Inputs: supervisor.InputsOf(host, rendering.StartSecretValues()),
	}
	if rendering.Err != nil {
		wanted.Failure = r.world.Scope(assigned).CannotRender(rendering.Err).Error()
	}
	return wanted
}

// digestsOf hashes the process at most once for each format of manifest.
func digestsOf(process spec.Process) func(format int) hostapi.Digest {
	known := map[int]hostapi.Digest{}
	return func(format int) hostapi.Digest {
		// A daemon that has no manifest yet has format 0.
		format = cmp.Or(format, supervisor.ManifestFormat)
		if _, hashed := known[format]; !hashed {
			known[format] = supervisor.DigestOf(process, format)
		}
		return known[format]
	}
}

func (r *Reconciler) hostOf(d *daemon, now time.Time) lifecycle.Host {
	h := r.hosts[d.Host]
	return lifecycle.Host{
		Polled: h.polled, Usable: h.usable(), Reason: r.facts.Host(h.Name).Reason,
		Maintenance: h.Status == inventory.Maintenance, PastGrace: r.pastGrace(d.service, h, now), OwnAddr: h.report.OwnAddr,
	}
}

func (r *Reconciler) surroundings(d *daemon, now time.Time) lifecycle.Surroundings {
	h := r.hosts[d.Host]
	around := lifecycle.Surroundings{
		On:          r.hostOf(d, now),
		Traffic:     d.service.traffic,
		Job:         d.job,
		Driver:      d.service.driver.reportOn(d.Name),
		Usurper:     r.orphans.inPlaceOf(d.assignment()),
		Departing:   r.departing.inPlaceOf(d.assignment()),
		GateRefusal: d.service.gate.refusal(),
		Awaited:     r.awaitedOf(d),
		StopsWait:   r.stopsWait(d.service),
		Quote:       func(output string) string { return r.cfg.Vault.Quote(d.Name, output) },
	}
	if d.predecessor != nil {
		around.Predecessor = new(d.predecessor.assignment())
	}
	own, upcoming := r.ownNeeds(d), r.upcomingNeeds(d)
	around.MissingArtifact = h.missingArtifact(own.artifacts)
	around.ArtifactFailure = lastingFailure(h.unsent[around.MissingArtifact])
	around.Preparation = h.preparationOf(own)
	around.Upcoming = cmp.Or(h.sendingOf("artifact", upcoming.artifacts), h.preparationOf(upcoming))
	around.AwaitedService = r.awaitedService(d)
	return around
}

// awaitedService names one that has members on their way, if the daemon's templates ask for more of its members than it has.
func (r *Reconciler) awaitedService(d *daemon) string {
	if !errors.Is(d.rendering.Err, tmpl.ErrOutOfRange) || !d.NeverReady() {
		return ""
	}
	for _, name := range d.rendering.Services() {
		if name != d.Service && r.isUnderWay(name) {
			return name
		}
	}
	return ""
}

// isUnderWay is also true for a service that is stored and not planned yet.
func (r *Reconciler) isUnderWay(service string) bool {
	_, stored := r.state.Service(service)
	progress := r.view.Service(service).Progress
	return stored && (progress == spec.Working || progress == "")
}

// doomed reports whether the daemon would start only to be removed.
func (r *Reconciler) doomed(d *daemon) bool {
	return d.Doomed(d.decision.Status, r.view.PlanOf(d.Service).Removes(d.ID))
}
