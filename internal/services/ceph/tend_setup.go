package ceph

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/words"
)

const (
	// racksForRule is how many have to have OSDs for pools to keep one copy in each by default.
	racksForRule = 3
	// settleWait is how long a new cluster gets to reach good health, once all of its daemons run.
	settleWait = 2 * time.Minute
)

// keepOptions puts those of the ceph, mon and mgr services into effect. A new leader does so again.
func (p *pass) keepOptions(ctx context.Context) error {
	for _, kind := range []string{TypeCluster, TypeMon, TypeMgr} {
		svc := spec.Service{Type: kind}
		if stored := p.fleet.Services(kind); len(stored) > 0 && !stored[0].Deleting {
			svc = stored[0]
		}
		wanted := optionsOf(svc)
		applied, known := p.configured[kind]
		nothingToUndo := !p.cluster.Built && len(wanted) == 0 && len(applied) == 0
		if known && maps.Equal(applied, wanted) || nothingToUndo || p.fleet.Paused(kind) {
			continue
		}
		if err := (base{}).Configure(ctx, p.fleet, svc); err != nil {
			p.stumble(kind, unknownOption(ctx, p.fleet, svc, err))
			continue
		}
		p.configured[kind] = wanted
	}
	return nil
}

// wantedDomain is the failure domain of the rule that new pools should get. It is empty while Ceph's default is to stay.
func (p *pass) wantedDomain() string {
	if _, chosenByHand := p.config.Options["osd_pool_default_crush_rule"]; chosenByHand {
		return ""
	}
	if p.config.FailureDomain != "" {
		if count, _ := countDomains(p.fleet, p.osds, &p.seen.tree, p.config.FailureDomain); count >= p.config.copies() {
			return p.config.FailureDomain
		}
		return ""
	}
	racks, rackless := countDomains(p.fleet, p.osds, &p.seen.tree, bucketRack)
	if !p.cluster.Adopted && racks >= max(racksForRule, p.config.copies()) && len(rackless) == 0 {
		return bucketRack
	}
	return ""
}

// keepRule makes the default rule for new pools. It goes by the OSDs that are planned, so it is there before the first pool.
// Pools that exist keep their rule, since another would move their data.
func (p *pass) keepRule(ctx context.Context) error {
	domain := p.wantedDomain()
	if domain == "" || domain == p.cluster.FailureDomain {
		return nil
	}
	name := ruleName(domain)
	var rule crushRule
	if _, err := runCeph(ctx, p.fleet, p.fleet.Change, command{"osd", "crush", "rule", "create-replicated", name, defaultRoot, domain}); err != nil {
		return fmt.Errorf("cannot make CRUSH rule %s: %w", name, err)
	}
	if err := askCeph(ctx, p.fleet, []command{{"osd", "crush", "rule", "dump", name}}, &rule); err != nil {
		return err
	}
	if rule.domain() != domain {
		return fmt.Errorf("CRUSH rule %s exists, and does not keep one copy in each %s; rename it", name, domain)
	}
	commands := []command{{"config", "set", "global", "osd_pool_default_crush_rule", fmt.Sprint(rule.ID)}}
	// Ceph 16's manager makes a pool before there is any OSD.
	for _, pool := range p.seen.osds.Pools {
		if !p.cluster.HasStorage && pool.Rule == 0 && p.seen.status.PGMap.Objects == 0 {
			commands = append(commands, command{"osd", "pool", "set", pool.Name, "crush_rule", name})
		}
	}
	if _, err := runCeph(ctx, p.fleet, p.fleet.Change, commands...); err != nil {
		return fmt.Errorf("cannot make CRUSH rule %s the default: %w", name, err)
	}
	return p.editCluster(ctx, func(c *clusterRecord) { c.FailureDomain = domain })
}

func ruleName(domain string) string { return "replicated_" + domain }

// keepFlags has noout on the hosts whose OSDs orchd stops, and takes back only the flags that it has set.
func (p *pass) keepFlags(ctx context.Context) error {
	var wanted []string
	for _, d := range p.fleet.Daemons(TypeOSD) {
		isAway := d.Maintenance || d.Stopped || d.Restarting() && !d.Failed
		if bucket := p.seen.tree.above(d.Name, bucketHost); isAway && !d.Going() && bucket != "" {
			wanted = append(wanted, bucket)
		}
	}
	hasFlag := func(bucket string) bool { return slices.Contains(p.seen.osds.BucketFlags[bucket], "noout") }
	toSet := slices.DeleteFunc(spec.SortedSet(wanted), hasFlag)
	if len(toSet) > 0 {
		if p.noOutErr = p.setNoOut(ctx, toSet); p.noOutErr != nil {
			return p.noOutErr
		}
	}
	isOver := func(bucket string) bool { return !slices.Contains(wanted, bucket) }
	if !slices.ContainsFunc(p.cluster.NoOut, isOver) {
		return nil
	}
	if toUnset := slices.DeleteFunc(slices.Clone(p.cluster.NoOut), func(bucket string) bool { return !isOver(bucket) || !hasFlag(bucket) }); len(toUnset) > 0 {
		if _, err := runCeph(ctx, p.fleet, p.fleet.Change, append(command{"osd", "unset-group", "noout"}, toUnset...)); err != nil {
			return fmt.Errorf("cannot unset noout: %w", err)
		}
	}
	return p.editCluster(ctx, func(c *clusterRecord) { c.NoOut = slices.DeleteFunc(c.NoOut, isOver) })
}

func (p *pass) setNoOut(ctx context.Context, buckets []string) error {
	if err := p.editCluster(ctx, func(c *clusterRecord) { c.NoOut = spec.SortedSet(append(c.NoOut, buckets...)) }); err != nil {
		return err
	}
	if _, err := runCeph(ctx, p.fleet, p.fleet.Change, append(command{"osd", "set-group", "noout"}, buckets...)); err != nil {
		return fmt.Errorf("cannot set noout: %w", err)
	}
	return nil
}

// deferStops keeps the OSDs running while the monitors answer, and have not taken the flag. With no quorum, nothing marks an OSD out.
func (p *pass) deferStops() {
	if p.noOutErr == nil {
		return
	}
	for _, svc := range p.groups {
		p.stumble(svc.Name(), p.noOutErr)
		standing := p.report.Services[svc.Name()]
		standing.DefersStops = true
		p.report.Services[svc.Name()] = standing
	}
}

// awaitedStorage says what a first pool waits for. It is zero once there are OSDs enough.
func (p *pass) awaitedStorage() services.Standing {
	if p.cluster.HasStorage {
		return services.Standing{}
	}
	up := slices.DeleteFunc(slices.Clone(p.osds), func(o *osdRecord) bool {
		info, _ := p.seen.osds.byUUID(o.UUID)
		return info.Up == 0
	})
	domain := cmp.Or(p.cluster.FailureDomain, bucketHost)
	count, _ := countDomains(p.fleet, up, &p.seen.tree, domain)
	coming := slices.ContainsFunc(p.osds, func(o *osdRecord) bool {
		progress, _ := p.fleet.Progress(o.Service)
		return o.isLive() && o.Failure == "" && p.hasGroup(o) && !slices.Contains(up, o) && progress == spec.Working
	})
	switch {
	case coming:
		return services.Standing{Progress: spec.Working, Reason: fmt.Sprintf("waiting for the OSDs: %d of %d are up", len(up), len(p.osds))}
	case count < p.config.copies():
		reason := fmt.Sprintf("pools need OSDs in %s, and %d have any that is up", words.Count(p.config.copies(), domain), count)
		return services.Standing{Progress: spec.Blocked, Reason: reason}
	}
	return services.Standing{}
}

// missingFileSystems are those of the spec that Ceph does not have, as far as this pass knows.
func (p *pass) missingFileSystems() []string {
	if p.seen.status.FSID == "" && p.cluster.Built {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(p.config.FileSystems), func(name string) bool { return slices.Contains(p.seen.fileSystems, named{name}) })
}

// keepFileSystems makes those that are missing, with pools named as Ceph's volumes are. It never removes one.
func (p *pass) keepFileSystems(ctx context.Context) error {
	if awaited := p.awaitedStorage(); awaited.Reason != "" {
		if len(p.config.FileSystems) > 0 || awaited.Progress == spec.Working {
			p.note(TypeCluster, awaited.Progress, "%s", awaited.Reason)
		}
		return nil
	}
	if err := p.editCluster(ctx, func(c *clusterRecord) { c.HasStorage = true }); err != nil {
		return err
	}
	for _, name := range p.missingFileSystems() {
		meta, data := "cephfs."+name+".meta", "cephfs."+name+".data"
		commands := []command{{"osd", "pool", "create", meta}, {"osd", "pool", "create", data}, {"fs", "new", name, meta, data}}
		if _, err := runCeph(ctx, p.fleet, p.fleet.Change, commands...); err != nil {
			return fmt.Errorf("cannot make file system %s: %w", name, err)
		}
		p.seen.fileSystems = append(p.seen.fileSystems, named{name})
		if err := p.fleet.Note(ctx, services.Event{Type: "FileSystemCreated", Service: TypeCluster, Message: name}); err != nil {
			return err
		}
	}
	return nil
}

// hold keeps the service from starting daemons, and gives the standing as the reason.
func (p *pass) hold(service string, standing services.Standing) {
	standing.Holds = true
	p.report.Services[service] = standing
}

// holdServices keeps each service from starting daemons until the cluster has what those need.
func (p *pass) holdServices() {
	own, waits := p.report.Services[TypeCluster]
	for _, kind := range []string{TypeMgr, TypeMDS, TypeRGW, TypeNFS} {
		for _, svc := range p.fleet.Services(kind) {
			switch {
			case svc.Deleting:
			case waits && (!p.cluster.Formed || p.awaitsMonitors()):
				p.hold(svc.Name(), own)
			case kind == TypeMgr:
			case !p.cluster.HasStorage:
				p.hold(svc.Name(), cmp.Or(p.awaitedStorage(), own))
			case p.hasNoOSDUpYet():
				p.hold(svc.Name(), services.Standing{Progress: spec.Working, Reason: "waiting for the OSDs: none is up"})
			case kind == TypeMDS && slices.Contains(p.missingFileSystems(), svc.ID):
				p.hold(svc.Name(), own)
			}
		}
	}
}

// holdForLastMonitor keeps a new cluster's other daemons from starting while a monitor is on its way into the quorum.
// Its entry takes an election. Ceph can lose the answer to what a starting daemon sends meanwhile, and then reports SLOW_OPS for good.
func (p *pass) holdForLastMonitor() {
	if progress, _ := p.fleet.Progress(TypeMon); p.cluster.Built || progress != spec.Working {
		return
	}
	monitors := p.fleet.Daemons(TypeMon)
	late := slices.IndexFunc(monitors, services.Daemon.NeverReady)
	if late < 0 {
		return
	}
	for _, kind := range daemonTypes {
		for _, svc := range p.fleet.Services(kind) {
			if kind == TypeMon || svc.Deleting {
				continue
			}
			p.note(svc.Name(), spec.Working, "waiting for %s to join the quorum", monitors[late].Name)
			p.hold(svc.Name(), p.report.Services[svc.Name()])
		}
	}
}

// hasNoOSDUpYet reports whether a cluster that was stopped has none up yet, and some are on their way.
func (p *pass) hasNoOSDUpYet() bool {
	isUp := func(o osdInfo) bool { return o.Up == 1 }
	isComing := func(svc spec.Service) bool {
		progress, _ := p.fleet.Progress(svc.Name())
		return progress == spec.Working || p.report.Services[svc.Name()].Progress == spec.Working
	}
	answered := p.seen.status.FSID != ""
	return answered && !slices.ContainsFunc(p.seen.osds.OSDs, isUp) && slices.ContainsFunc(p.groups, isComing)
}

// settle has the first setup of a cluster last until its services have all started, and Ceph finds itself healthy.
func (p *pass) settle(ctx context.Context) error {
	if _, busy := p.report.Services[TypeCluster]; busy || p.cluster.Built || !p.cluster.HasStorage {
		return nil
	}
	for _, kind := range daemonTypes {
		for _, svc := range p.fleet.Services(kind) {
			if progress, reason := p.fleet.Progress(svc.Name()); progress == spec.Working && p.isStarting(svc) {
				p.settlingSince = time.Time{}
				p.note(TypeCluster, spec.Working, "waiting for %s: %s", svc.Name(), reason)
				return nil
			}
		}
	}
	p.settlingSince = cmp.Or(p.settlingSince, time.Now())
	if health := p.seen.status.Health; health.Status != healthOK && time.Since(p.settlingSince) < settleWait {
		p.note(TypeCluster, spec.Working, "waiting for Ceph's health: %s", strings.Join(slices.Sorted(maps.Keys(health.Checks)), ", "))
		return nil
	}
	return p.editCluster(ctx, func(c *clusterRecord) { c.Built = true })
}

// isStarting reports whether the service has a daemon that has never been ready. Its progress alone would also count the wait for this pass.
func (p *pass) isStarting(svc spec.Service) bool {
	return slices.ContainsFunc(p.fleet.Daemons(svc.DriverName()), func(d services.Daemon) bool { return d.Service == svc.Name() && d.NeverReady() })
}
