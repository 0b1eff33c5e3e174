package ceph

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/words"
)

// adoption is one that is under way.
type adoption struct {
	// Daemons are those that have yet to be taken over, in order.
	Daemons []string `json:"daemons"`
	// Services are unmanaged until then, so that the scheduler starts nothing in their place.
	Services       []string `json:"services,omitempty"`
	AcceptDowntime bool     `json:"accept_downtime,omitempty"`
	// Settings is a ceph.conf that has yet to be stored in the monitors.
	Settings string `json:"settings,omitempty"`
}

// awaits may be called on nil.
func (a *adoption) awaits(daemon string) bool { return a != nil && slices.Contains(a.Daemons, daemon) }

// adoptedRecord is a daemon that ran from one of Ceph's own units.
type adoptedRecord struct {
	asRead
	Daemon  string `json:"daemon"`
	Service string `json:"service"`
	Ordinal int    `json:"ordinal"`
	Host    string `json:"host"`
	// Unit is empty once it has been retired.
	Unit string `json:"unit,omitempty"`
	// UUID is that of an OSD.
	UUID string `json:"uuid,omitempty"`
	// Settings are those of its ceph.conf that the monitors do not hold for it.
	Settings map[string]string `json:"settings,omitempty"`
}

func (a *adoptedRecord) key() string { return adoptedKeys + a.Daemon + "/" }

// adopter works out one adoption.
type adopter struct {
	fleet   services.Fleet
	ceph    foreignCluster
	cluster *clusterRecord
	surveys []*hostSurvey

	daemons []*adoptedRecord
	osds    []*osdRecord
	// services are the new ones, by name.
	services map[string]*spec.Service
	effects  services.Effects
	errs     []error
}

// planAdoption takes over what runs from Ceph's own units and has no daemon in orchd yet. So it can be repeated.
func planAdoption(ctx context.Context, fleet services.Fleet, acceptDowntime bool) (services.Effects, error) {
	a := &adopter{fleet: fleet, services: map[string]*spec.Service{}}
	var err error
	if a.cluster, err = readCluster(fleet); err != nil {
		return a.effects, err
	}
	a.effects.Subject, a.effects.Watch = TypeCluster, []string{TypeCluster}
	if pending := a.cluster.Adoption; pending != nil && len(fleet.Services(TypeCluster)) > 0 {
		pending.AcceptDowntime = acceptDowntime
		a.effects.Writes = []services.RecordWrite{putOf(a.cluster)}
		a.noteDowntime(acceptDowntime)
		return a.effects, nil
	}
	if a.ceph, err = readForeignCluster(ctx, fleet); err != nil {
		return a.effects, err
	}
	if err := a.takeIdentity(); err != nil {
		return a.effects, err
	}
	a.surveys = surveyHosts(ctx, fleet)
	a.findMonitorsAndManagers()
	if err := a.findOSDs(ctx); err != nil {
		return a.effects, err
	}
	a.findMDS()
	a.findGateways()
	if len(a.errs) > 0 {
		return a.effects, fmt.Errorf("nothing is adopted, since:\n%w", errors.Join(append(a.errs, a.unsurveyed()...)...))
	}
	a.finish(acceptDowntime)
	return a.effects, nil
}

func (a *adopter) noteDowntime(accepted bool) {
	if accepted {
		a.effects.Events = append(a.effects.Events, services.Event{Type: "DowntimeAccepted", Service: TypeCluster, Message: "the adoption skips the gate"})
	}
}

func (a *adopter) takeIdentity() error {
	c, keys := a.cluster, a.ceph.keys
	if c.FSID != "" {
		if err := c.checkFSID(a.ceph.status.FSID); err != nil {
			return err
		}
	} else {
		c.FSID, c.Adopted = a.ceph.status.FSID, true
		c.Formed, c.HasStorage, c.Built = true, true, true
	}
	for _, entity := range []string{monEntity, adminEntity, bootstrapEntity} {
		if keys[entity] == "" {
			return fmt.Errorf("the cluster has no key for %s, which orchd needs", entity)
		}
	}
	c.MonKey, c.AdminKey, c.BootstrapKey = keys[monEntity], keys[adminEntity], keys[bootstrapEntity]
	return nil
}

func (a *adopter) unsurveyed() (errs []error) {
	for _, s := range a.surveys {
		if s.err != nil {
			errs = append(errs, s.err)
		}
	}
	return errs
}

// runsInOrchd reports whether the daemon has an assignment.
func (a *adopter) runsInOrchd(daemon string) bool {
	return slices.ContainsFunc(a.fleet.Daemons(spec.TypeOf(daemon)), func(d services.Daemon) bool { return d.Name == daemon })
}

// hostOf returns the survey of the host on which the daemon's unit runs for this cluster, or nil.
func (a *adopter) hostOf(daemon string) *hostSurvey {
	for _, s := range a.surveys {
		if s.units[daemon] != "" && s.conf["global"]["fsid"] == a.cluster.FSID && spec.IsDaemonName(daemon) {
			return s
		}
	}
	return nil
}

// add notes a daemon, and places its service on its host. A service that orchd has already is not changed.
func (a *adopter) add(daemon string, on *hostSurvey, service spec.Service) *adoptedRecord {
	name := service.Name()
	exists := slices.ContainsFunc(a.fleet.Services(service.DriverName()), func(svc spec.Service) bool { return svc.Name() == name })
	if a.services[name] == nil && !exists {
		a.services[name] = &service
	}
	record := &adoptedRecord{Daemon: daemon, Service: name, Host: on.host, Unit: on.units[daemon], Settings: effectiveSettings(on.conf, daemon)}
	if svc := a.services[name]; svc != nil && svc.Type != TypeOSD {
		record.Ordinal = valueOf(svc.Placement.Count)
		svc.Placement.Count = new(record.Ordinal + 1)
		svc.Placement.Hosts = spec.SortedSet(append(svc.Placement.Hosts, on.host))
		svc.Unmanaged = true
	}
	for _, option := range []string{"mon_data", "osd_data"} {
		if folder := record.Settings[option]; strings.HasPrefix(option, spec.TypeOf(daemon)) && !isUsualFolder(folder, daemon) {
			a.errs = append(a.errs, fmt.Errorf("%s has %s = %s, and orchd uses Ceph's usual folders", daemon, option, folder))
		}
	}
	a.daemons = append(a.daemons, record)
	return record
}

func isUsualFolder(folder, daemon string) bool {
	spelledOut := strings.NewReplacer("$cluster", "ceph", "$id", idOf(daemon), "$type", spec.TypeOf(daemon)).Replace(folder)
	return folder == "" || strings.TrimSuffix(spelledOut, "/") == "/var/lib/ceph/"+spec.TypeOf(daemon)+"/ceph-"+idOf(daemon)
}

func (a *adopter) warnf(format string, args ...any) {
	a.effects.Warnings = append(a.effects.Warnings, fmt.Sprintf(format, args...))
}

// findMonitorsAndManagers takes the leader and the active one last, so that each role moves once.
func (a *adopter) findMonitorsAndManagers() {
	var names []string
	for _, m := range slices.Backward(a.ceph.quorum.MonMap.Mons) {
		names = append(names, TypeMon+"."+m.Name)
	}
	for _, name := range a.ceph.managers.names() {
		names = append(names, TypeMgr+"."+name)
	}
	a.refuseUnmapped(names)
	configs := map[string]spec.Config{TypeMon: MonConfig{}, TypeMgr: MgrConfig{}}
	for _, name := range names {
		kind := spec.TypeOf(name)
		switch on := a.hostOf(name); {
		case a.runsInOrchd(name):
		case len(a.fleet.Services(kind)) > 0:
			a.warnf("%s is left alone, since orchd has a %s service already", name, kind)
		case on == nil:
			a.errs = append(a.errs, fmt.Errorf("no enrolled host runs %s as ceph-%s@%s.service, with this cluster's %s", name, kind, idOf(name), adminConfPath))
		case kind == TypeMon && !on.stores[idOf(name)]:
			a.errs = append(a.errs, fmt.Errorf("the store of %s is not in %s%s", name, monStores, idOf(name)))
		case slices.ContainsFunc(a.daemons, func(d *adoptedRecord) bool { return d.Service == kind && d.Host == on.host }):
			a.errs = append(a.errs, fmt.Errorf("%s runs more than one %s", on.host, kind))
		default:
			a.add(name, on, spec.Service{Type: kind, Revision: 1, Config: configs[kind]})
		}
	}
}

// refuseUnmapped is for a monitor or manager that is still starting, and would otherwise be left behind.
func (a *adopter) refuseUnmapped(mapped []string) {
	for _, s := range a.surveys {
		for _, name := range slices.Sorted(maps.Keys(s.units)) {
			kind := spec.TypeOf(name)
			if (kind == TypeMon || kind == TypeMgr) && a.hostOf(name) == s && !slices.Contains(mapped, name) {
				a.errs = append(a.errs, fmt.Errorf("%s runs on %s, and is not in Ceph's map; wait until it is, or stop it", name, s.host))
			}
		}
	}
}

func (a *adopter) finish(acceptDowntime bool) {
	c, effects := a.cluster, &a.effects
	if len(a.fleet.Services(TypeCluster)) == 0 {
		c.Connection = takeConnection(a.daemons)
		config := ClusterConfig{PublicNetwork: strings.Join(splitNetworks(c.Connection[publicNetwork]), ",")}
		config.ClusterNetwork = strings.Join(splitNetworks(takeCommon(a.daemons, TypeOSD, "cluster_network")), ",")
		delete(c.Connection, publicNetwork)
		effects.Services = append(effects.Services, spec.Service{Type: TypeCluster, Revision: 1, Config: config})
	}
	pending := &adoption{AcceptDowntime: acceptDowntime, Settings: sharedSettings(a.daemons, a.ceph.options)}
	for _, name := range slices.Sorted(maps.Keys(a.services)) {
		effects.Services = append(effects.Services, *a.services[name])
		if a.services[name].Unmanaged {
			pending.Services = append(pending.Services, name)
		}
	}
	var monitors []services.Daemon
	for _, d := range a.daemons {
		pending.Daemons = append(pending.Daemons, d.Daemon)
		effects.Writes = append(effects.Writes, putOf(d))
		effects.Steps = append(effects.Steps, services.Step{Action: "update", Service: d.Service, Daemon: d.Daemon, Host: d.Host, Reason: "it restarts once, in place of " + d.Unit})
		if d.Service == TypeMon {
			monitors = append(monitors, services.Daemon{Daemon: spec.Daemon{Name: d.Daemon, Host: d.Host}})
		}
	}
	for _, o := range a.osds {
		effects.Writes = append(effects.Writes, putOf(o))
	}
	c.Monitors, c.MonEpoch = stayingMonitors(a.ceph.quorum, c.Monitors, monitors), a.ceph.quorum.MonMap.Epoch
	for _, s := range a.surveys {
		if s.conf["global"]["fsid"] == c.FSID {
			c.ConfHosts = spec.SortedSet(append(c.ConfHosts, s.host))
		}
	}
	if len(a.daemons) > 0 {
		c.Adoption = pending
		a.ask(acceptDowntime)
	}
	effects.Writes = append(effects.Writes, putOf(c))
}

func (a *adopter) ask(acceptDowntime bool) {
	summary := fmt.Sprintf("%s of cluster %s", words.Count(len(a.daemons), "daemon"), a.cluster.FSID)
	a.effects.Questions = append(a.effects.Questions, "this would take over "+summary+", and restart each once, in turn")
	a.effects.Events = append(a.effects.Events, services.Event{Type: "CephAdopting", Service: TypeCluster, Message: summary})
	a.noteDowntime(acceptDowntime)
	if !acceptDowntime && (len(a.ceph.quorum.MonMap.Mons) < 3 || len(a.ceph.managers.names()) == 1) {
		a.warnf("with fewer than three monitors or two managers, the gate lets none of them stop; add --accept-downtime")
	}
	if names := slices.Sorted(maps.Keys(settingNames(a.cluster.Adoption.Settings))); len(names) > 0 {
		a.warnf("these settings of ceph.conf are stored in the monitors, as far as Ceph allows, and otherwise stay with their daemons: %s", strings.Join(names, ", "))
	}
}
