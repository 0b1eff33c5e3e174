package ceph

import (
	"encoding/json"
	"errors"

	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/yamlfile"
)

const (
	monProgram = "ceph-mon"
	// monStores is what the folder of each monitor's store starts with.
	monStores = "/var/lib/ceph/mon/ceph-"
	monPortV2 = 3300
	monPortV1 = 6789
)

// MonConfig is the config of the mon service.
type MonConfig struct{ Common }

// Driver implements spec.Config.
func (MonConfig) Driver() string { return TypeMon }

// Traits implements spec.Config.
func (c MonConfig) Traits() spec.Traits {
	t := coreTraits(monProgram, monPackages, "not seen in the quorum yet")
	t.Networks = c.Networks
	t.Ports = map[string]int{"v2": monPortV2, "v1": monPortV1}
	t.DefaultCount = 3
	t.NamedAfterHost = true
	t.Vital = true
	t.Stateful, t.CopiesData, t.DataPrefix = true, true, monStores
	t.JoinStep, t.LeaveStep = "ceph-mon --mkfs", "ceph mon rm"
	return t
}

// WithLive implements spec.LiveConfig. A monitor cannot change its address, so networks are only for new ones.
func (MonConfig) WithLive(other spec.Config) spec.Config { return MonConfig{commonOf(other)} }

// ZeroConfig implements services.Driver.
func (Mon) ZeroConfig() spec.Config { return MonConfig{} }

// ReadConfig implements services.Driver.
func (Mon) ReadConfig(doc services.Document) spec.Config {
	var c MonConfig
	r := newReader(doc, &c.Common)
	r.read(yamlfile.Fields{}, services.Gap{Keys: "crush_locations", Why: "orchd does not set up stretch mode"})
	r.refuseID()
	return c
}

// Export implements services.Exporter.
func (Mon) Export(of spec.Config) services.Exported { return exported(commonOf(of), struct{}{}) }

// EditConfig implements services.Editor.
func (Mon) EditConfig(svc spec.Service, data json.RawMessage) (spec.Config, error) {
	return MonConfig{commonOf(svc.Config)}, checkNoEdit(svc, data)
}

// checkNoEdit is for a type that has neither an ID nor fields of its own.
func checkNoEdit(svc spec.Service, data json.RawMessage) error {
	switch {
	case svc.ID != "":
		return errHasID(svc)
	case data != nil:
		return errors.New(svc.Name() + " has no such fields")
	}
	return nil
}

// Validate implements services.Validator.
func (Mon) Validate(p services.Proposal) (warnings []string, err error) {
	if count := p.Service.Placement.Count; count != nil && *count > 0 && *count%2 == 0 {
		warnings = append(warnings, "mon: an even number of monitors survives no more failures than one fewer would")
	}
	return warnings, nil
}

// CheckRemoval implements services.RemovalChecker.
func (Mon) CheckRemoval(p services.Proposal, acceptDowntime bool) error {
	if p.HasDaemons && !p.Stored.Deleting && !acceptDowntime {
		return errors.New("this would stop every monitor, and with them the whole cluster; --accept-downtime does so")
	}
	return nil
}
