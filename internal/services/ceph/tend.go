package ceph

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
)

// The time from one pass to the next, when nothing is written.
const (
	busyPause    = time.Second
	waitingPause = 3 * time.Second
	idlePause    = 20 * time.Second
)

// tending is one leader's memory of the cluster. Only passes use it, apart from the jobs.
type tending struct {
	fleet services.Steward
	jobs  jobs
	// configured has, by service, the options that this leader has put into effect.
	configured map[string]map[string]string
	// settlingSince is when the first setup had nothing left to do but wait for good health.
	settlingSince time.Time
	newDisks      newDisks
	// refusedSince has when the gate first refused each daemon that is to be adopted.
	refusedSince map[string]time.Time
}

// NewTending implements services.Tender.
func (Cluster) NewTending(fleet services.Steward) services.Tending {
	return &tending{
		fleet: fleet, jobs: jobs{fleet: fleet, all: map[string]*job{}},
		configured: map[string]map[string]string{}, refusedSince: map[string]time.Time{},
	}
}

// pass is one look at the cluster, and the work that follows from it.
type pass struct {
	*tending
	config  ClusterConfig
	cluster *clusterRecord
	osds    []*osdRecord
	groups  []spec.Service
	// daemons are those of every type, by name.
	daemons map[string]services.Daemon
	seen    observation
	report  services.Report
	// noOutErr is why the flag could not be set.
	noOutErr error

	// hostsAtWork has the progress of each that has been given its job. knownPlaces is filled in by places.
	hostsAtWork map[string]spec.Progress
	knownPlaces map[string]crushPlace
}

// observation is what the monitors say.
type observation struct {
	status      clusterStatus
	quorum      quorumStatus
	osds        osdMap
	tree        crushTree
	rules       []crushRule
	fileSystems []named
	// usage is empty while no manager answers.
	usage osdUsage
}

// Pass implements services.Tending.
func (t *tending) Pass(ctx context.Context) services.Report {
	p := &pass{tending: t, config: clusterConfig(t.fleet), cluster: new(clusterRecord), daemons: map[string]services.Daemon{}}
	p.hostsAtWork = map[string]spec.Progress{}
	p.report.Services = map[string]services.Standing{}
	p.report.Storage = spec.Storage{Service: TypeCluster, Grade: spec.GradeUnknown}
	for _, kind := range daemonTypes {
		for _, d := range t.fleet.Daemons(kind) {
			p.daemons[d.Name] = d
		}
	}
	p.stumble(TypeCluster, p.run(ctx))
	p.holdServices()
	p.holdForLastMonitor()
	p.deferStops()
	p.report.Again = p.pause()
	return p.report
}

func (p *pass) run(ctx context.Context) error {
	cluster, err := readCluster(p.fleet)
	if err != nil {
		return err
	}
	p.cluster = cluster
	if p.osds, err = readOSDs(p.fleet); err != nil {
		return err
	}
	// After the records, so that a group is known by the time that its plan is.
	p.groups = p.fleet.Services(TypeOSD)
	if own := p.fleet.Services(TypeCluster); len(own) == 0 || own[0].Deleting {
		return p.forget(ctx, own)
	}
	if err := p.observe(ctx); err != nil {
		p.awaitQuorum(ctx, err)
		p.reportNoQuorum()
		return nil
	}
	if p.cluster, err = p.noteMonitors(ctx); err != nil {
		p.cluster = cluster
		return err
	}
	p.sumUp()
	if p.fleet.Paused(TypeCluster) {
		p.awaitResume()
		return nil
	}
	// A failure of one does not keep the others from their work.
	for _, step := range []func(context.Context) error{p.keepFlags, p.keepRule, p.keepOptions, p.keepOrch, p.keepHosts, p.adopt} {
		p.stumble(TypeCluster, step(ctx))
	}
	p.tendOSDs(ctx)
	p.stumble(TypeCluster, p.keepFileSystems(ctx))
	return p.settle(ctx)
}

func (p *pass) observe(ctx context.Context) error {
	hasStarted := func(d services.Daemon) bool { return d.Joined() }
	if !p.cluster.Formed && !slices.ContainsFunc(p.fleet.Daemons(TypeMon), hasStarted) {
		return errors.New("no monitor has started")
	}
	seen, err := observe(ctx, p.fleet, p.cluster.Built)
	if err != nil {
		return err
	}
	if err := p.cluster.checkFSID(seen.status.FSID); err != nil {
		return err
	}
	p.seen = seen
	return nil
}

// noteMonitors writes nothing while the fleet is paused, as after a restore.
func (p *pass) noteMonitors(ctx context.Context) (*clusterRecord, error) {
	if p.fleet.Paused(TypeCluster) {
		return p.cluster, nil
	}
	return noteMonitors(ctx, p.fleet, p.seen.quorum)
}

// editCluster is the function of that name, for the pass's own copy too.
func (p *pass) editCluster(ctx context.Context, edit func(*clusterRecord)) error {
	cluster, err := editCluster(ctx, p.fleet, edit)
	if err == nil {
		p.cluster = cluster
	}
	return err
}

// note says how far some work for a service has come. Of several reasons, the first of the most pressing kind is shown.
func (p *pass) note(service string, progress spec.Progress, format string, args ...any) {
	standing, noted := p.report.Services[service]
	if !noted || standing.Progress.And(progress) != standing.Progress {
		p.report.Services[service] = services.Standing{Progress: progress, Reason: fmt.Sprintf(format, args...)}
	}
}

// stumble notes an error, which may be nil. The next pass tries again.
func (p *pass) stumble(service string, err error) {
	switch {
	case err == nil:
	case errors.Is(err, services.ErrOvertaken):
		p.note(service, spec.Working, "")
	case errors.Is(err, spec.ErrUnavailable):
		p.note(service, spec.Blocked, "%v", err)
	default:
		p.note(service, spec.Failed, "%v", err)
	}
}

func (p *pass) pause() time.Duration {
	pause := idlePause
	for _, standing := range p.report.Services {
		if standing.Progress == spec.Working && !p.cluster.Built {
			return busyPause
		}
		if standing.Progress != spec.Failed {
			pause = waitingPause
		}
	}
	return pause
}

// awaitsMonitors reports whether they have not answered, and are not expected to yet.
func (p *pass) awaitsMonitors() bool {
	return p.seen.status.FSID == "" && (!p.cluster.Built || p.cluster.awaitsFirst(p.fleet, TypeMon))
}

// awaitQuorum is for a pass that the monitors have not answered. While they start, that is their own progress.
func (p *pass) awaitQuorum(ctx context.Context, cause error) {
	progress, reason := spec.Blocked, cause.Error()
	switch {
	case len(p.fleet.Services(TypeMon)) == 0:
		reason = "there is no mon service; apply one, or run orchctl mon update --count 3"
	case p.awaitsMonitors():
		progress, reason = p.fleet.Progress(TypeMon)
		if progress == spec.Done {
			progress, reason = spec.Working, cause.Error() // their quorum is newer than this pass
		}
		reason = "waiting for the monitors: " + reason
	}
	p.note(TypeCluster, progress, "%s", reason)
	for _, o := range p.osds {
		_, assigned := p.daemons[o.name()]
		switch {
		case o.State == osdRemoved:
		case !p.hasGroup(o) && o.Removal == nil:
			if !p.fleet.Paused(TypeCluster) {
				p.stumble(TypeCluster, p.callOff(ctx, o))
			}
		case o.State != osdActive || !assigned:
			p.note(o.Service, progress, "%s", reason)
		}
	}
}

func (p *pass) awaitResume() {
	for _, o := range p.osds {
		if o.State != osdActive && o.State != osdRemoved {
			p.note(o.Service, spec.Blocked, "changes are paused")
		}
	}
	if !p.cluster.Built || p.cluster.Adoption != nil {
		p.note(TypeCluster, spec.Blocked, "changes are paused")
	}
}

// forget drops the records with a purge. Otherwise they stay, so that the same cluster returns with its services.
func (p *pass) forget(ctx context.Context, own []spec.Service) error {
	p.report.Storage = spec.Storage{}
	if len(own) == 0 || !own[0].Purge {
		return nil
	}
	records, err := p.fleet.Records(TypeCluster + "/")
	if err != nil || len(records) == 0 {
		return err
	}
	if err := removeHostConfs(ctx, p.fleet, p.cluster); err != nil {
		return err
	}
	var deletions []services.RecordWrite
	for _, r := range records {
		deletions = append(deletions, services.RecordWrite{Key: r.Key, Old: r.Value})
	}
	return p.fleet.Write(ctx, deletions...)
}
