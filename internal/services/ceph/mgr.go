package ceph

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/yamlfile"
)

const mgrProgram = "ceph-mgr"

var mgrCaps = []string{"mon", "profile mgr", "osd", "allow *", "mds", "allow *"}

// MgrConfig is the config of the mgr service.
type MgrConfig struct{ Common }

// Driver implements spec.Config.
func (MgrConfig) Driver() string { return TypeMgr }

// Traits implements spec.Config.
func (c MgrConfig) Traits() spec.Traits {
	t := coreTraits(mgrProgram, mgrPackages, "not in Ceph's map of managers")
	t.Networks = c.Networks
	t.DefaultCount = 2
	t.NamedAfterHost = true
	t.Vital = true
	t.LeftBehind = "its keys stay in Ceph"
	return t
}

// WithLive implements spec.LiveConfig.
func (MgrConfig) WithLive(other spec.Config) spec.Config { return MgrConfig{commonOf(other)} }

// Mgr drives Ceph's managers.
type Mgr struct{ follower }

// ZeroConfig implements services.Driver.
func (Mgr) ZeroConfig() spec.Config { return MgrConfig{} }

// ReadConfig implements services.Driver.
func (Mgr) ReadConfig(doc services.Document) spec.Config {
	var c MgrConfig
	r := newReader(doc, &c.Common)
	r.read(yamlfile.Fields{})
	r.refuseID()
	return c
}

// Export implements services.Exporter.
func (Mgr) Export(of spec.Config) services.Exported { return exported(commonOf(of), struct{}{}) }

// EditConfig implements services.Editor.
func (Mgr) EditConfig(svc spec.Service, data json.RawMessage) (spec.Config, error) {
	return MgrConfig{commonOf(svc.Config)}, checkNoEdit(svc, data)
}

// Render implements services.Driver.
func (Mgr) Render(scope *services.Scope) (spec.Process, error) {
	p := render(scope.Target)
	p.Command = foregroundWithLogFile(scope.Target, mgrProgram)
	return p, nil
}

// Admit implements services.Admitter.
func (Mgr) Admit(ctx context.Context, fleet services.Fleet, svc spec.Service, stored *spec.Service) (spec.Service, error) {
	return svc, admitCore(ctx, fleet, svc, stored)
}

// AdmitName implements services.Admitter.
func (Mgr) AdmitName(context.Context, services.Fleet, string) error { return errNamedAfterHost }

// Provision implements services.Provisioner. A manager looks for modules only at its start, so its host gets orchd's first.
func (Mgr) Provision(ctx context.Context, fleet services.Fleet, _ spec.Service, targets []services.Target) (processes []spec.Process, err error) {
	cluster, err := readCluster(fleet)
	if err != nil {
		return nil, err
	}
	for _, t := range targets {
		if cluster.Orch.Token != "" {
			if err := installOrchModule(ctx, fleet, t.Host.Name, cluster.Orch.Token); err != nil {
				return nil, err
			}
		}
	}
	keys, err := prepare(ctx, fleet, targets, mgrCaps)
	for _, t := range targets {
		processes = append(processes, keys.process(t, cephUser, "mgr_data = "+t.Dir()))
	}
	return processes, err
}

func readMgrMap(ctx context.Context, fleet services.Fleet) (m mgrMap, err error) {
	err = askCeph(ctx, fleet, []command{{"mgr", "dump"}}, &m)
	return m, err
}

// Health implements services.HealthReporter.
func (Mgr) Health(ctx context.Context, fleet services.Fleet) (map[string]spec.Health, error) {
	m, err := readMgrMap(ctx, fleet)
	if err != nil {
		return nil, err
	}
	health := map[string]spec.Health{}
	for _, name := range m.names() {
		h := spec.Health{Alive: true, Ready: true, Role: "standby", Detail: "standby"}
		if name == m.Active {
			h = spec.Health{Alive: true, Ready: m.Available, Active: true, Role: "active", Detail: "active"}
		}
		if !h.Ready {
			h.Detail += ", loading its modules"
		}
		health[TypeMgr+"."+name] = h
	}
	return health, nil
}

// OkToStop implements services.StopChecker.
func (Mgr) OkToStop(ctx context.Context, fleet services.Fleet, members []services.Member) error {
	var m mgrMap
	var osds osdMap
	if err := askCeph(ctx, fleet, []command{{"mgr", "dump"}, {"osd", "dump"}}, &m, &osds); err != nil {
		return err
	}
	stays := func(name string) bool {
		return !slices.ContainsFunc(members, func(member services.Member) bool { return idOf(member.Name) == name })
	}
	if !slices.ContainsFunc(m.names(), stays) {
		return errors.New("there is no other manager in Ceph's map to take over")
	}
	return checkOneDisruption(fleet, osds, members)
}

// Suspend implements services.Suspender.
func (Mgr) Suspend(ctx context.Context, fleet services.Fleet, _ spec.Service, daemons []spec.Daemon) error {
	return failManagers(ctx, fleet, daemons)
}

// failManagers has a standby take over from those that have stopped. The monitors would wait half a minute for them.
func failManagers(ctx context.Context, fleet services.Fleet, daemons []spec.Daemon) error {
	m, err := readMgrMap(ctx, fleet)
	for _, d := range daemons {
		if err == nil && slices.Contains(m.names(), idOf(d.Name)) {
			_, err = runCeph(ctx, fleet, fleet.Change, command{"mgr", "fail", idOf(d.Name)})
		}
	}
	if err != nil {
		return fmt.Errorf("cannot tell Ceph that the manager has stopped: %w", err)
	}
	return nil
}

// Release implements services.Provisioner.
func (Mgr) Release(ctx context.Context, fleet services.Fleet, _ spec.Service, daemons []services.Gone) error {
	if isUnformed(fleet) {
		return nil
	}
	var stopped []spec.Daemon
	for _, d := range daemons {
		stopped = append(stopped, d.Daemon)
		if !d.Abandoned {
			if err := removeOrchAccess(ctx, fleet, d.Host); err != nil {
				return err
			}
		}
	}
	if err := deleteKeys(ctx, fleet, daemons); err != nil {
		return err
	}
	return failManagers(ctx, fleet, stopped)
}
