package ceph

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
)

// DefaultNFSPool is the one that Ceph's own tools use.
const DefaultNFSPool = ".nfs"

// NFSConfig is the config of an nfs service.
type NFSConfig struct {
	Common
	// Port is the first on each host, or 0 for the default.
	Port      int    `json:"port,omitempty"`
	Pool      string `json:"pool,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	Export
}

func nfsConfig(svc spec.Service) NFSConfig { return spec.ConfigAs[NFSConfig](svc.Config) }

// Driver implements spec.Config.
func (NFSConfig) Driver() string { return TypeNFS }

// Traits implements spec.Config.
func (c NFSConfig) Traits() spec.Traits {
	t := c.traits()
	t.Program = nfsProgram
	t.Requires.Packages = nfsPackages
	t.Ports = map[string]int{"nfs": cmp.Or(c.Port, 2049)}
	t.DefaultCount = 1
	t.Exclusive = true
	return t
}

// WithLive implements spec.LiveConfig.
func (c NFSConfig) WithLive(other spec.Config) spec.Config {
	c.Options = commonOf(other).Options
	return c
}

// Upgraded implements spec.UpgradableConfig.
func (c NFSConfig) Upgraded() spec.Config {
	c.Export = c.explicit()
	return c
}

func (c NFSConfig) validate() error {
	return errors.Join(
		validateOptionalName("pool", c.Pool),
		validateOptionalName("namespace", c.Namespace),
		c.Common.validate(),
		validatePort(c.Port),
		c.Export.validate(),
	)
}

// radosOf is where an NFS service keeps its shared configuration and recovery state.
func radosOf(svc spec.Service) (pool, namespace string) {
	c := nfsConfig(svc)
	return cmp.Or(c.Pool, DefaultNFSPool), cmp.Or(c.Namespace, svc.ID)
}

// exportID numbers an NFS service's export. Ganesha names its CephFS session by this and the node id, so
// services that shared one would evict each other. It is well above those that Ceph's tools count up from 1.
func exportID(svc spec.Service) int {
	pool, namespace := radosOf(svc)
	return 10000 + int(crc32.ChecksumIEEE([]byte(pool+"/"+namespace))%55000)
}

// ZeroConfig implements services.Driver.
func (*NFS) ZeroConfig() spec.Config { return NFSConfig{} }

// EditConfig implements services.Editor.
func (*NFS) EditConfig(svc spec.Service, data json.RawMessage) (spec.Config, error) {
	return editConfig(data, func(e edit) config {
		c := nfsConfig(svc)
		setIfGiven(&c.Port, e.Port)
		setIfGiven(&c.Pool, e.Pool)
		setIfGiven(&c.Namespace, e.Namespace)
		c.Export = c.edited(e)
		return c
	})
}

// Validate implements services.Validator.
func (*NFS) Validate(p services.Proposal) (warnings []string, err error) {
	name := p.Service.Name()
	export := nfsConfig(p.Service).Export
	if nfsConfig(p.Stored).explicit().Squash == SquashNone && export.Squash == SquashRoot {
		warnings = append(warnings, name+" squashes root from now on, so a client's root loses its rights; squash: none keeps them")
	}
	if export.FS == "" && !p.HasDaemons {
		warnings = append(warnings, fmt.Sprintf("%s names no file system, so it exports only what the object conf-%[1]s says", name))
	}
	return warnings, checkNamespace(p)
}

// checkNamespace refuses two NFS services in one grace table, where their ordinals would clash.
func checkNamespace(p services.Proposal) error {
	pool, namespace := radosOf(p.Service)
	for other := range p.Services {
		switch {
		case other.DriverName() != TypeNFS || other.ID == p.Service.ID:
		case sameRADOS(other, p.Service):
			return fmt.Errorf("%s uses namespace %s of pool %s already", other.Name(), namespace, pool)
		case exportID(other) == exportID(p.Service):
			return fmt.Errorf("namespace %s happens to give the same export id as that of %s; choose another", namespace, other.Name())
		}
	}
	return nil
}
