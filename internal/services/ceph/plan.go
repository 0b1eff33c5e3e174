package ceph

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/scheduler"
	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/words"
)

// Plan implements services.Planner. It gives a new cluster its identity, lists the disks that the drive groups
// take, and starts the removal of the OSDs on hosts that are drained.
func (Cluster) Plan(ctx context.Context, fleet services.Fleet, draft services.Draft) (effects services.Effects, err error) {
	cluster, tended, err := tendedCluster(fleet)
	if err != nil || !tended {
		return effects, err
	}
	if cluster.FSID == "" {
		if err := planCluster(ctx, fleet, &effects); err != nil {
			return effects, asSpecError(err)
		}
	}
	groups := slices.DeleteFunc(slices.Clone(draft.Services), func(svc spec.Service) bool { return svc.DriverName() != TypeOSD })
	statesCluster := slices.ContainsFunc(draft.Services, func(svc spec.Service) bool { return svc.DriverName() == TypeCluster })
	if len(groups) > 0 || statesCluster {
		if err := planDriveGroups(ctx, fleet, cluster, groups, &effects); err != nil {
			return effects, asSpecError(err)
		}
	}
	if statesCluster && cluster.Formed {
		effects.Warnings = append(effects.Warnings, warnOfNewFileSystems(ctx, fleet)...)
	}
	if err := planDrains(ctx, fleet, cluster, draft.Hosts, &effects); err != nil {
		return effects, asSpecError(err)
	}
	return effects, checkMonitorAddresses(fleet, cluster, draft)
}

// asSpecError blames an error on the request, unless it may pass by itself.
func asSpecError(err error) error {
	if err == nil || errors.Is(err, spec.ErrUnavailable) {
		return err
	}
	return &services.SpecError{Err: err}
}

// planCluster refuses to found one beside a cluster that an _admin host knows of.
func planCluster(ctx context.Context, fleet services.Fleet, effects *services.Effects) error {
	for _, host := range fleet.Labelled(adminLabel) {
		text, err := readHostFile(ctx, fleet, host, adminConfPath)
		if err != nil {
			return fmt.Errorf("cannot tell whether there is a cluster already: %w", err)
		}
		if fsid := globalOptions(text)["fsid"]; fsid != "" {
			return fmt.Errorf("%s on %s names cluster %s, so orchd founds no other; take that over with orchctl ceph adopt, or move the file away", adminConfPath, host, fsid)
		}
	}
	for _, kind := range []string{TypeMDS, TypeRGW, TypeNFS} {
		if daemons := fleet.Daemons(kind); len(daemons) > 0 {
			return fmt.Errorf("%s belongs to a cluster that exists, so orchd founds no other; take that over with orchctl ceph adopt", daemons[0].Name)
		}
	}
	cluster := &clusterRecord{FSID: uuid.NewString(), Orch: orchState{Wanted: true}}
	cluster.makeKeys(cipherAES)
	effects.Writes = append(effects.Writes, putOf(cluster))
	effects.Events = append(effects.Events, services.Event{Type: "CephCreated", Service: TypeCluster, Message: "cluster " + cluster.FSID})
	return nil
}

// warnOfNewFileSystems lets a misspelt name be seen in a dry run. A cluster that does not answer may need this very write, so that is no obstacle.
func warnOfNewFileSystems(ctx context.Context, fleet services.Fleet) (warnings []string) {
	ctx, cancel := context.WithTimeout(ctx, recheckWait)
	defer cancel()
	wanted := clusterConfig(fleet).FileSystems
	var existing []named
	if len(wanted) == 0 || askCeph(ctx, fleet, []command{{"fs", "ls"}}, &existing) != nil {
		return nil
	}
	for _, name := range wanted {
		if !slices.Contains(existing, named{name}) {
			warnings = append(warnings, fmt.Sprintf("%s: there is no file system %s, so it is made, with two pools", TypeCluster, name))
		}
	}
	return warnings
}

// checkMonitorAddresses finds a new cluster's want of a public_network before anything is installed.
func checkMonitorAddresses(fleet services.Fleet, cluster *clusterRecord, draft services.Draft) error {
	i := slices.IndexFunc(draft.Services, func(svc spec.Service) bool { return svc.DriverName() == TypeMon })
	if i < 0 || cluster.Formed {
		return nil
	}
	for _, name := range receivers(fleet, draft.Services[i]) {
		host, _ := fleet.Host(name)
		if _, err := monAddr(fleet, draft.Services[i], host.Host); err != nil {
			return &services.SpecError{Err: fmt.Errorf("mon: %w", err)}
		}
	}
	return nil
}

// receivers names the hosts that the service's placement allows a new daemon on, whether or not they answer.
func receivers(fleet services.Fleet, svc spec.Service) []string {
	var hosts []scheduler.Host
	for _, h := range fleet.Hosts() {
		if h.Status != inventory.Offline {
			hosts = append(hosts, scheduler.Host{Host: h.Host})
		}
	}
	return scheduler.Receivers(hosts, svc)
}

// layOutGroups probes the groups' hosts once, and gives a disk that several groups match to the first.
func layOutGroups(ctx context.Context, fleet services.Fleet, groups []spec.Service) (layouts []*layout, err error) {
	hostsOf := map[string][]string{}
	var names []string
	for _, svc := range groups {
		if !svc.Unmanaged && !svc.Deleting && !osdConfig(svc).Data.IsZero() {
			hostsOf[svc.Name()] = receivers(fleet, svc)
			names = append(names, hostsOf[svc.Name()]...)
		}
	}
	hosts, err := probeHosts(ctx, fleet, spec.SortedSet(names))
	for _, svc := range groups {
		for _, host := range hosts {
			if !slices.Contains(hostsOf[svc.Name()], host.Host) {
				continue
			}
			l := newLayout(host, svc)
			if host.err != nil {
				l.warnf("the disks of %s are left out, since they cannot be probed: %v", host.Host, host.err)
			} else {
				l.addOSDs(l.selectData())
			}
			layouts = append(layouts, l)
		}
	}
	return layouts, cmp.Or(err, checkNoSharedDisk(hosts))
}

// checkNoSharedDisk refuses a disk that two hosts see, as on a SAN, and that one plan gives to both.
func checkNoSharedDisk(hosts []*hostDisks) error {
	owners := map[string]string{}
	for _, h := range hosts {
		for _, d := range h.disks {
			if users := h.users(d); !hasWWN(d) || len(users) == 0 || users[0].Host != h.Host || !users[0].isNew() {
				continue
			}
			if other, shared := owners[d.ID]; shared && other != h.Host {
				return fmt.Errorf("%s and %s both see disk %s; leave it out on one of them", other, h.Host, d.ID)
			}
			owners[d.ID] = h.Host
		}
	}
	return nil
}

func planDriveGroups(ctx context.Context, fleet services.Fleet, cluster *clusterRecord, groups []spec.Service, effects *services.Effects) error {
	layouts, err := layOutGroups(ctx, fleet, groups)
	if err != nil {
		return err
	}
	osds, err := readOSDs(fleet)
	if err != nil {
		return err
	}
	for _, svc := range groups {
		for _, o := range osds {
			if o.Service == svc.Name() && o.isNew() && o.Failure != "" {
				planRetry(o, effects)
			}
		}
	}
	for _, l := range layouts {
		osds = append(osds, l.added...)
	}
	for _, svc := range groups {
		if err := checkGroupHasDisks(svc, osds, layouts, effects); err != nil {
			return err
		}
	}
	addLayouts(layouts, effects)
	return checkFailureDomain(fleet, cluster, osds, effects)
}

// planRetry has an OSD whose preparation has failed tried again.
func planRetry(o *osdRecord, effects *services.Effects) {
	o.Failure, o.Attempts = "", min(o.Attempts, 1)
	effects.Writes = append(effects.Writes, putOf(o))
	effects.Steps = append(effects.Steps, services.Step{Action: "add", Service: o.Service, Daemon: "osd", Host: o.Host, Reason: "another try on " + o.describe()})
	effects.Questions = append(effects.Questions, fmt.Sprintf("this would try again to make an OSD of %s: %s", o.Host, o.describe()))
	effects.Watch = append(effects.Watch, o.Service)
}

// checkGroupHasDisks refuses a group that names disks and gets none. One that describes them may be waiting for some.
func checkGroupHasDisks(svc spec.Service, osds []*osdRecord, layouts []*layout, effects *services.Effects) error {
	group := osdConfig(svc)
	if svc.Unmanaged || group.Data.IsZero() || slices.ContainsFunc(osds, func(o *osdRecord) bool { return o.Service == svc.Name() }) {
		return nil
	}
	var causes []string
	for _, l := range layouts {
		if l.service == svc.Name() {
			causes = append(causes, l.warnings...)
		}
	}
	if len(group.Data.Paths) > 0 && len(causes) > 0 {
		return fmt.Errorf("%s would get no disk:\n  %s", svc.Name(), strings.Join(causes, "\n  "))
	}
	effects.Warnings = append(effects.Warnings, svc.Name()+": no disk that it selects is available; orchctl device ls says why")
	return nil
}

// addLayouts lists every disk in the question, so that a yes is to exactly those.
func addLayouts(layouts []*layout, effects *services.Effects) {
	var lines []string
	var hosts []*disksRecord
	for _, l := range layouts {
		effects.Warnings = append(effects.Warnings, l.warnings...)
		for _, o := range slices.Concat(l.added, l.replaced) {
			effects.Writes = append(effects.Writes, putOf(o))
		}
		for _, o := range l.added {
			lines = append(lines, o.Host+": "+o.describe())
			effects.Steps = append(effects.Steps, services.Step{Action: "add", Service: o.Service, Daemon: "osd", Host: o.Host, Reason: "on " + o.describe()})
			effects.Events = append(effects.Events, services.Event{Type: "OSDPlanned", Service: o.Service, Host: o.Host, Message: o.describe()})
			effects.Watch = append(effects.Watch, o.Service)
		}
		if len(l.added) > 0 && !slices.Contains(hosts, l.disksRecord) {
			hosts = append(hosts, l.disksRecord)
		}
	}
	for _, record := range hosts {
		record.Plans++
		effects.Writes = append(effects.Writes, putOf(record))
	}
	if len(lines) > 0 {
		question := fmt.Sprintf("this would make %s, and write to these disks:\n  %s\n ", words.Count(len(lines), "OSD"), strings.Join(lines, "\n  "))
		effects.Questions = append(effects.Questions, strings.TrimSpace(question))
	}
}

// checkFailureDomain refuses a failure_domain of which the OSDs are in fewer than a pool has copies.
func checkFailureDomain(fleet services.Fleet, cluster *clusterRecord, osds []*osdRecord, effects *services.Effects) error {
	config := clusterConfig(fleet)
	domain := cmp.Or(config.FailureDomain, cluster.FailureDomain, bucketHost)
	count, outside := countDomains(fleet, osds, new(crushTree), domain)
	if len(outside) > 0 {
		effects.Warnings = append(effects.Warnings, fmt.Sprintf("pools keep one copy in each %s, so the OSDs of %s, which are in none, get no data", domain, words.Abridge(outside, 5)))
	}
	if len(osds) == 0 || count >= config.copies() {
		return nil
	}
	shortage := fmt.Sprintf("pools have %d copies, one in each %s, and the OSDs are in %s", config.copies(), domain, words.Count(count, domain))
	switch {
	case config.FailureDomain != "" && config.FailureDomain != cluster.FailureDomain:
		return errors.New(shortage + "; add disks, or change failure_domain or osd_pool_default_size")
	case !cluster.HasStorage:
		effects.Warnings = append(effects.Warnings, shortage+", so no file system or gateway starts yet")
	}
	return nil
}

// planDrains removes the OSDs of the hosts that the write drains. Their disks are left as they are.
func planDrains(ctx context.Context, fleet services.Fleet, cluster *clusterRecord, hosts []inventory.Host, effects *services.Effects) error {
	drained := func(o *osdRecord) bool {
		return slices.ContainsFunc(hosts, func(h inventory.Host) bool { return h.Name == o.Host && h.Status == inventory.Draining })
	}
	osds, err := readOSDs(fleet)
	osds = slices.DeleteFunc(osds, func(o *osdRecord) bool { return !drained(o) || o.Removal != nil && o.State != osdReturning })
	if err != nil || len(osds) == 0 {
		return err
	}
	return planRemoval(ctx, fleet, cluster, osds, removal{ByDrain: true}, effects)
}
