package ceph

import (
	"encoding/json"
	"errors"
	"time"

	"github.com/orchd/orchd/internal/services"
	"github.com/orchd/orchd/internal/spec"
	"github.com/orchd/orchd/internal/spec/field"
	"github.com/orchd/orchd/internal/yamlfile"
)

// MDSConfig is the config of an mds service.
type MDSConfig struct {
	Common
	// Shared daemons are bound to no file system.
	Shared bool `json:"shared,omitempty"`
}

func mdsConfig(svc spec.Service) MDSConfig { return spec.ConfigAs[MDSConfig](svc.Config) }

// Driver implements spec.Config.
func (MDSConfig) Driver() string { return TypeMDS }

// Traits implements spec.Config.
func (c MDSConfig) Traits() spec.Traits {
	t := c.traits()
	t.Program = mdsProgram
	t.Requires.Packages = mdsPackages
	t.Health = spec.HealthFromDriver
	t.Unlisted = "not in Ceph's MDS map"
	t.Deadline = 15 * time.Minute // for the replay of a long journal
	return t
}

// WithLive implements spec.LiveConfig.
func (c MDSConfig) WithLive(other spec.Config) spec.Config {
	c.Options = commonOf(other).Options
	return c
}

// ZeroConfig implements services.Driver.
func (MDS) ZeroConfig() spec.Config { return MDSConfig{} }

// FindID implements services.IDFinder.
func (MDS) FindID(yamlfile.Node) (string, error) {
	return "", errors.New("an mds service needs a service_id, which is its file system")
}

// ReadConfig implements services.Driver.
func (MDS) ReadConfig(doc services.Document) spec.Config {
	var c MDSConfig
	newReader(doc, &c.Common).read(yamlfile.Fields{"shared": field.Flag(&c.Shared)})
	return c
}

// Export implements services.Exporter.
func (MDS) Export(of spec.Config) services.Exported {
	c := spec.ConfigAs[MDSConfig](of)
	return exported(c.Common, MDSConfig{Shared: c.Shared})
}

// EditConfig implements services.Editor.
func (MDS) EditConfig(svc spec.Service, data json.RawMessage) (spec.Config, error) {
	return editConfig(data, func(e edit) config {
		c := mdsConfig(svc)
		setIfGiven(&c.Shared, e.Shared)
		return c
	})
}
