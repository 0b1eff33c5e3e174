package ceph

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/orchd/orchd/internal/inventory"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/words"
)

var grades = map[string]spec.Grade{healthOK: spec.GradeOK, "HEALTH_WARN": spec.GradeWarning, healthError: spec.GradeError}

func (p *pass) addProblem(message, next string) {
	p.report.Storage.Problems = append(p.report.Storage.Problems, spec.StorageProblem{Message: message, Next: next})
}

func (p *pass) warnf(format string, args ...any) {
	p.report.Storage.Warnings = append(p.report.Storage.Warnings, TypeCluster+": "+fmt.Sprintf(format, args...))
}

// sumUp says how the cluster is, for status, the web page and the metrics.
func (p *pass) sumUp() {
	storage, status := &p.report.Storage, p.seen.status
	if grade, known := grades[status.Health.Status]; known {
		storage.Grade, storage.Health = grade, status.Health.Status
	}
	storage.Capacity = spec.Capacity{Used: status.PGMap.Used, Total: status.PGMap.Total}
	storage.Racks = p.racks()
	for _, check := range status.failing() {
		if check.Severity == healthError {
			p.addProblem(check.Code+": "+check.Message, "orchctl ceph exec -- health detail")
		} else {
			p.warnf("%s: %s", check.Code, check.Message)
		}
	}
	if hosts := misplacedHosts(p.osds, p.places(), &p.seen.tree); len(hosts) > 0 {
		p.addProblem("CRUSH has "+words.Abridge(hosts, 5)+" in another rack or datacenter than the inventory, so copies may share one", "orchctl ceph move-buckets")
	}
	p.warnOfMonitors()
	p.warnOfPools()
	p.warnOfForeignOSDs()
	p.warnOfKeptIDs()
}

// warnOfKeptIDs names the OSDs that were removed with --replace, and have no new disk yet.
func (p *pass) warnOfKeptIDs() {
	for _, o := range p.osds {
		if o.holdsID() && p.isDestroyed(o.ID) {
			p.warnf("%s waits for a new disk in %s; orchctl osd add gives it one, and osd rm %d gives its ID up", o.name(), o.Host, o.ID)
		}
	}
}

// reportNoQuorum stands in for sumUp while the monitors do not answer. Nothing is known of the disks then.
func (p *pass) reportNoQuorum() {
	hosts := p.cluster.monitorHosts()
	if p.awaitsMonitors() || len(hosts) == 0 {
		return
	}
	next := fmt.Sprintf("see that %d of the monitors on %s run and reach each other; docs/ceph-runbooks.md has the steps if too many are lost for good",
		len(hosts)/2+1, strings.Join(hosts, ", "))
	if slices.ContainsFunc(p.fleet.Services(TypeMon), func(svc spec.Service) bool { return svc.Stopped }) {
		next = "orchctl service start " + TypeMon
	}
	p.addProblem("the monitors do not answer, so they may have no quorum", next)
}

// racks counts a disk as up if all the OSDs that have a volume on it are.
func (p *pass) racks() (racks []spec.StorageRack) {
	type disk struct{ host, id string }
	byName, down, usage := map[string]*spec.StorageRack{}, map[string]map[disk]bool{}, p.seen.usage.byID()
	for _, o := range p.osds {
		host, enrolled := p.fleet.Host(o.Host)
		if !o.shouldRun() || !enrolled {
			continue
		}
		name := host.RackID().String()
		if byName[name] == nil {
			byName[name], down[name] = &spec.StorageRack{Name: name}, map[disk]bool{}
		}
		info, _ := p.seen.osds.byUUID(o.UUID)
		for _, v := range o.Volumes {
			key := disk{o.Host, v.Disk + v.Path}
			down[name][key] = down[name][key] || info.Up == 0
		}
		byName[name].Used += usage[o.ID].UsedKiB << 10
		byName[name].Total += usage[o.ID].KiB << 10
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		rack := byName[name]
		for _, isDown := range down[name] {
			rack.Disks++
			if !isDown {
				rack.Up++
			}
		}
		racks = append(racks, *rack)
	}
	return racks
}

// warnOfMonitors is for a rack with exactly half of them. One with more is warned of as for any stateful service.
func (p *pass) warnOfMonitors() {
	counts := map[inventory.RackID]int{}
	for _, m := range p.cluster.Monitors {
		if host, _ := p.fleet.Host(m.Host); host.Rack != "" {
			counts[host.RackID()]++
		}
	}
	for _, rack := range slices.SortedFunc(maps.Keys(counts), inventory.RackID.Compare) {
		if 2*counts[rack] == len(p.cluster.Monitors) {
			p.warnf("rack %s holds half of the monitors, so its loss would cost the quorum", rack)
		}
	}
}

// warnOfPools names those that still have Ceph's first rule, where orchd has since made a wider one the default.
func (p *pass) warnOfPools() {
	domain := p.cluster.FailureDomain
	first := slices.IndexFunc(p.seen.rules, func(r crushRule) bool { return r.ID == 0 })
	if first < 0 || domain != bucketRack && domain != bucketDatacenter || p.seen.rules[first].domain() == domain {
		return
	}
	var pools []string
	for _, pool := range p.seen.osds.Pools {
		if pool.Rule == 0 {
			pools = append(pools, pool.Name)
		}
	}
	if len(pools) > 0 {
		p.warnf("%s may have several copies in one %s; orchctl ceph exec -- osd pool set POOL crush_rule %s moves them", words.Abridge(pools, 5), domain, ruleName(domain))
	}
}

func (p *pass) warnOfForeignOSDs() {
	known := map[string]bool{}
	for _, o := range p.osds {
		known[o.UUID] = true
	}
	var foreign []string
	for _, info := range p.seen.osds.OSDs {
		if !known[info.UUID] && !info.destroyed() {
			foreign = append(foreign, info.name())
		}
	}
	if len(foreign) > 0 {
		p.warnf("orchd has no record of %s; orchctl ceph adopt takes over those that run", words.Abridge(foreign, 5))
	}
}
