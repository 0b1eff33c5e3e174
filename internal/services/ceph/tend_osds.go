package ceph

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/words"
)

// newDisksLast is how long until the drive groups' hosts are probed again.
const newDisksLast = 2 * time.Minute

// tendOSDs takes each OSD one step on. What writes to a host's disks is a job, of which each host has one at a time.
func (p *pass) tendOSDs(ctx context.Context) {
	for _, o := range p.osds {
		switch {
		case o.State == osdRemoved:
			p.stumble(TypeCluster, p.dropIfDone(ctx, o))
		case !p.hasGroup(o) && o.Removal == nil:
			p.stumble(TypeCluster, p.callOff(ctx, o))
		case o.Failure != "" && o.Removal != nil:
			p.note(o.Service, spec.Failed, "%s: %s; orchctl osd rm %s tries again, with or without --zap", o.name(), o.Failure, o.UUID)
		case o.Failure != "":
			p.note(o.Service, spec.Failed, "%s: %s; orchctl osd add tries again, and osd rm %s gives it up", o.name(), o.Failure, o.UUID)
		case p.fleet.Paused(o.Service):
			if o.State != osdActive {
				p.note(o.Service, spec.Blocked, "changes are paused")
			}
		default:
			p.stumble(o.Service, p.tendOSD(ctx, o))
		}
	}
	p.watchForDisks()
}

// hasGroup reports whether the OSD's service exists, and is not being deleted.
func (p *pass) hasGroup(o *osdRecord) bool {
	return slices.ContainsFunc(p.groups, func(svc spec.Service) bool { return svc.Name() == o.Service && !svc.Deleting })
}

// callOff keeps a later group of the same name from writing to the disks of one that is deleted. OSDs that are made stay as they are.
func (p *pass) callOff(ctx context.Context, o *osdRecord) error {
	switch {
	case o.State == osdPlanned && !o.Reuses:
		return p.fleet.Write(ctx, deletionOf(o))
	case o.isNew() && o.Failure == "":
		return o.fail(ctx, p.fleet, errors.New("its drive group was deleted"))
	}
	return nil
}

func (p *pass) tendOSD(ctx context.Context, o *osdRecord) error {
	if o.shouldRun() && p.hasGroup(o) {
		if err := p.assign(ctx, o); err != nil {
			return err
		}
	}
	switch o.State {
	case osdPlanned, osdPreparing:
		p.prepareLater(o)
	case osdDraining:
		return p.drain(ctx, o)
	case osdReturning:
		return p.restore(ctx, o)
	case osdStopping:
		return p.destroy(ctx, o)
	case osdClearing:
		return p.clearLater(ctx, o)
	}
	return nil
}

// assign gives the OSD a daemon, unless its host is gone or it has yet to be taken over.
func (p *pass) assign(ctx context.Context, o *osdRecord) error {
	host, enrolled := p.fleet.Host(o.Host)
	if _, assigned := p.daemons[o.name()]; assigned || p.cluster.Adoption.awaits(o.name()) {
		return nil
	}
	if !enrolled || host.Status == inventory.Offline {
		if o.Removal == nil {
			p.addProblem(fmt.Sprintf("%s was on %s, which is not enrolled", o.name(), o.Host), fmt.Sprint("orchctl osd rm ", o.ID))
		}
		return nil
	}
	d := spec.Daemon{Name: o.name(), Service: o.Service, Ordinal: o.ID, Host: o.Host, Stage: spec.StageStarting}
	if err := p.fleet.Assign(ctx, d, "its disk is there: "+o.describe()); err != nil {
		return err
	}
	p.note(o.Service, spec.Working, "starting %s", o.name())
	return nil
}

// onItsHost runs work for the OSD as its host's job, once that is free and the host can be worked on.
func (p *pass) onItsHost(o *osdRecord, doing string, work func(context.Context) error) {
	switch host, enrolled := p.fleet.Host(o.Host); {
	case !enrolled:
		p.note(o.Service, spec.Blocked, "%s waits for %s, which is not enrolled; orchctl osd rm %s gives it up", o.name(), o.Host, o.UUID)
	case !host.Online:
		p.note(o.Service, spec.Blocked, "%s waits for %s, which cannot be reached", o.name(), o.Host)
	case host.Status == inventory.Maintenance:
		p.note(o.Service, spec.Blocked, "%s waits for the end of the maintenance of %s", o.name(), o.Host)
	case p.hostsAtWork[o.Host] != "":
		p.note(o.Service, p.hostsAtWork[o.Host], "%s waits for its turn on %s", o.name(), o.Host)
	default:
		job := p.jobs.ensure(diskJob(o.Host), o.UUID+doing, 0, work)
		if job.err != nil {
			p.hostsAtWork[o.Host] = spec.Blocked
			p.note(o.Service, spec.Blocked, "%s %s: %v", doing, o.name(), job.err)
		} else {
			p.hostsAtWork[o.Host] = spec.Working
			p.note(o.Service, spec.Working, "%s %s", doing, o.name())
		}
	}
}

func diskJob(host string) string { return "disks of " + host }

// prepareLater waits for the default rule, and for the host's bucket to be where a new OSD will expect it.
func (p *pass) prepareLater(o *osdRecord) {
	if domain := p.wantedDomain(); domain != "" && domain != p.cluster.FailureDomain {
		own := p.report.Services[TypeCluster]
		p.note(o.Service, own.Progress.And(spec.Blocked), "waiting for CRUSH rule %s", ruleName(domain))
		return
	}
	place := p.places()[o.Host]
	var moves []command
	if place.isMisplaced(&p.seen.tree) && p.holdsNoOSD(place.Host) {
		moves = []command{place.hostMove().command()}
	}
	p.onItsHost(o, "preparing", func(ctx context.Context) error { return prepareOSD(ctx, p.fleet, o.UUID, place, moves) })
}

func (p *pass) holdsNoOSD(bucket string) bool { return len(p.seen.tree.node(bucket).Children) == 0 }

// places has that of each host. One whose OSDs are in a bucket already keeps that.
func (p *pass) places() map[string]crushPlace {
	if p.knownPlaces == nil {
		p.knownPlaces = placesOf(p.fleet, p.osds, &p.seen.tree)
	}
	return p.knownPlaces
}

func placesOf(fleet services.Fleet, osds []*osdRecord, tree *crushTree) map[string]crushPlace {
	places := crushPlaces(fleet.Hosts(), tree)
	for _, o := range osds {
		place, enrolled := places[o.Host]
		if bucket := tree.above(o.name(), bucketHost); enrolled && o.shouldRun() && bucket != "" {
			place.Host = bucket
			places[o.Host] = place
		}
	}
	return places
}

// misplacedHosts names those with OSDs whose bucket is not where the inventory has them.
func misplacedHosts(osds []*osdRecord, places map[string]crushPlace, tree *crushTree) (hosts []string) {
	for _, o := range osds {
		if place, enrolled := places[o.Host]; enrolled && o.shouldRun() && place.isMisplaced(tree) {
			hosts = append(hosts, o.Host)
		}
	}
	return spec.SortedSet(hosts)
}

// newDisks is what the last look for disks that no plan has listed has found.
type newDisks struct {
	mu    sync.Mutex
	found []string
}

// watchForDisks reports the disks that a drive group would take, and takes them for one that has opted in.
func (p *pass) watchForDisks() {
	groups := slices.DeleteFunc(slices.Clone(p.groups), func(svc spec.Service) bool { return p.fleet.Paused(svc.Name()) })
	if len(groups) == 0 || !p.cluster.Built || slices.ContainsFunc(p.osds, func(o *osdRecord) bool { return o.isNew() && o.Failure == "" }) {
		return
	}
	goal := fmt.Sprint(len(p.osds), len(p.fleet.Hosts()))
	for _, svc := range groups {
		goal += string(services.EncodeJSON(svc.Config)) + svc.Placement.String()
	}
	job := p.jobs.ensure("new disks", goal, newDisksLast, func(ctx context.Context) error { return p.lookForDisks(ctx, groups) })
	if job.err != nil {
		p.warnf("cannot look for new disks: %v", job.err)
	}
	p.newDisks.mu.Lock()
	defer p.newDisks.mu.Unlock()
	if found := p.newDisks.found; job.done && len(found) > 0 {
		p.warnf("a drive group selects %s, which no plan has listed; apply its spec again, or run orchctl osd add", words.Abridge(found, 5))
	}
}

func (t *tending) lookForDisks(ctx context.Context, groups []spec.Service) error {
	var optedIn, others []spec.Service
	for _, svc := range groups {
		if osdConfig(svc).UseNewDisks {
			optedIn = append(optedIn, svc)
		} else {
			others = append(others, svc)
		}
	}
	if err := t.takeNewDisks(ctx, optedIn); err != nil {
		return err
	}
	layouts, err := layOutGroups(ctx, t.fleet, others)
	var found []string
	for _, l := range layouts {
		for _, o := range l.added {
			found = append(found, o.Host+":"+o.Volumes[0].Path)
		}
	}
	t.newDisks.mu.Lock()
	defer t.newDisks.mu.Unlock()
	t.newDisks.found = slices.Compact(found)
	return err
}

func (t *tending) takeNewDisks(ctx context.Context, groups []spec.Service) error {
	layouts, err := layOutGroups(ctx, t.fleet, groups)
	if err != nil {
		return err
	}
	var effects services.Effects
	if addLayouts(layouts, &effects); len(effects.Writes) == 0 {
		return nil
	}
	if err := t.fleet.Write(ctx, effects.Writes...); err != nil {
		return err
	}
	for _, e := range effects.Events {
		e.Message += ", since its drive group has use_new_disks"
		if err := t.fleet.Note(ctx, e); err != nil {
			return err
		}
	}
	return nil
}
